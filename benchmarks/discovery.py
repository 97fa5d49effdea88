"""VR-Claw beside SciPy's neighbor search alone, and RAPID beside FlowSOM."""

import sys

import numpy as np
from scipy.spatial import cKDTree

from benchmarks.catalogs import SCRATCH, gbm
from benchmarks.measure import median_seconds, peak_mb, report, run, shown, timed

OPTIONS = {"time": "os_days", "event": "os_event", "save": False}
FLOWSOM_FITS = 146

TIME_FLOWSOM = """
import sys, time, numpy
from flowsom.models import FlowSOMEstimator
points = numpy.load(sys.argv[1])
times = []
for seed, clusters in enumerate((5, 5, 28, 50)):
    started = time.perf_counter()
    FlowSOMEstimator(xdim=10, ydim=10, n_clusters=clusters, seed=seed).fit_predict(points)
    times.append(time.perf_counter() - started)
print(numpy.mean(times[1:]))
"""


def claw():
    points = gbm().claw("gbm", shuffles=0, **OPTIONS).points
    theirs = timed(lambda: cKDTree(points).query(points, 363))[0]
    both_cores = timed(lambda: cKDTree(points).query(points, 363, workers=-1))[0]
    peak = peak_mb(
        f"import sys, vrquery; vrquery.Catalog(sys.argv[1]).claw('gbm', **{OPTIONS})", gbm().path
    )
    ours = median_seconds(lambda: gbm().claw("gbm", shuffles=0, **OPTIONS), 3)
    report(
        "VR-Claw on the glioblastoma map",
        ours,
        "SciPy's k-d tree query alone",
        theirs,
        f"SciPy on all cores {shown(both_cores)}",
    )
    ours = timed(lambda: gbm().claw("gbm", **OPTIONS))[0]
    report(
        "The same with 999 shuffles",
        ours,
        "SciPy's k-d tree query alone",
        theirs,
        f"peak {peak:.0f} MB",
    )


def rapid():
    points = gbm().rapid("gbm", shuffles=0, reruns=1, **OPTIONS).points
    ours, result = timed(lambda: gbm().rapid("gbm", **OPTIONS))
    np.save(SCRATCH / "map.npy", (points - points.mean(axis=0)) / points.std(axis=0))
    # FlowSOM is under the GPL, so it runs in an environment of its own and is no dependency.
    run(sys.executable, "-m", "venv", SCRATCH / "flowsom")
    run(SCRATCH / "flowsom" / "bin" / "pip", "install", "--no-compile", "flowsom")
    each = float(
        run(
            SCRATCH / "flowsom" / "bin" / "python", "-c", TIME_FLOWSOM, SCRATCH / "map.npy"
        ).split()[-1]
    )
    remark = f"{len(result.populations)} clusters; the peer's time is 146 times the mean of 3 fits"
    report(
        "RAPID with 100 reruns and 999 shuffles",
        ours,
        "146 FlowSOM fits",
        FLOWSOM_FITS * each,
        remark,
    )

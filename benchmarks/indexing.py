"""Reading files and computing neighborhoods."""

import array
import sys

import flowio
import numpy as np

from benchmarks.catalogs import SCRATCH, gbm, gbm_statistics, stored
from benchmarks.measure import median_seconds, report, run
from vrquery.io.fcs import read_fcs
from vrquery.mem.neighbors import find_neighbors
from vrquery.mem.quartiles import neighborhood_statistics

PEAK_OF_READING = """
import sys, pathlib, os
from benchmarks.measure import memory_mb
from vrquery.io.fcs import read_fcs
before = memory_mb(os.getpid())
read_fcs(pathlib.Path(sys.argv[1]), "")
print(memory_mb(os.getpid(), "VmHWM") - before)
"""


def quartiles():
    values, dataset = gbm_statistics()[0], stored(gbm(), "gbm")
    neighbors = find_neighbors(
        np.column_stack([np.concatenate(dataset.column(a)) for a in dataset.info.map])
    )

    def by_sorting():
        found = np.empty((2, *values.shape), np.float32)
        for start in range(0, len(values), 256):  # pieces that fit the cache are NumPy's best
            ranked = np.sort(values[neighbors[start : start + 256]], axis=1)
            low, high = (0.25 * ranked[:, a] + 0.75 * ranked[:, b] for a, b in ((14, 15), (45, 44)))
            found[:, start : start + 256] = (ranked[:, 29] + ranked[:, 30]) / 2, high - low
        return found

    assert np.allclose(by_sorting(), neighborhood_statistics(values, neighbors), atol=1e-5)
    ours = median_seconds(lambda: neighborhood_statistics(values, neighbors))
    report(
        "Neighborhood medians and IQRs, 131,880 x 36",
        ours,
        "NumPy sort",
        median_seconds(by_sorting, 3),
    )


def fcs():
    path = SCRATCH / "large.fcs"
    events = np.random.default_rng(0).random(40 * 10**6, np.float32)
    with path.open("wb") as file:
        flowio.create_fcs(file, array.array("f", events.tobytes()), [f"P{n}" for n in range(40)])
    peak = float(run(sys.executable, "-c", PEAK_OF_READING, path)) * 2**20 / path.stat().st_size
    ours = median_seconds(lambda: read_fcs(path, ""))
    theirs = median_seconds(lambda: flowio.FlowData(str(path)).as_array(), 3)
    report(
        "Read a 1,000,000 x 40 FCS file",
        ours,
        "FlowIO `as_array`",
        theirs,
        f"memory {peak:.2f} times the file",
    )

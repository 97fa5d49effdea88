"""How time and memory grow: with the catalog, and with one sample."""

import statistics

import numpy as np

from benchmarks.catalogs import SCRATCH, gbm, resampled, simulated_cells
from benchmarks.measure import memory_mb, peak_mb, report_alone, serving, shown, timed
from benchmarks.searching import LABELS_PER_CASE, all_scores, label_text, random_labels
from vrquery import Client


def archive():
    """Not in the usual run: it needs 50 GB of disk."""
    building, large = timed(lambda: resampled(100))
    size = sum(path.stat().st_size for path in large.path.rglob("*")) / 1e9
    report_alone("Write 100 million cells", building, f"{size:.0f} GB, with their simulation")
    (small_times, _), (large_times, peak) = _search_times(resampled(10)), _search_times(large)
    for case, seconds in large_times.items():
        growth = f"{seconds / small_times[case]:.1f} times the {shown(small_times[case])}"
        remark = f"{growth} at 10 million; peak {peak:.0f} MB"
        report_alone(f"Search 100 million cells by gRPC: {case}", seconds, remark)


def _search_times(catalog):
    scores = all_scores(gbm())
    cells = scores[:, np.random.default_rng(0).integers(scores.shape[1], size=LABELS_PER_CASE)]
    first, *others = random_labels(scores, 5, LABELS_PER_CASE, seed=0)
    cases = {
        "5 markers, first search": [first],
        "new scores, same markers": [{n: min(round(c[n]), 10) for n in first} for c in cells.T],
        "any 5 of 36 markers": others,
    }
    with serving(catalog) as server, Client(server.address) as client:
        times = {
            case: statistics.median(
                timed(lambda one=one: client.search(label_text(one)))[0] for one in labels
            )
            for case, labels in cases.items()
        }
        return times, memory_mb(server.pid, "VmHWM")


def large_sample():
    adding = "import sys, vrquery; catalog = vrquery.Catalog(sys.argv[1]); "
    adding += "catalog.add(sys.argv[2], name='one', platform='mass')"
    gbm()  # compiles the kernels
    measured = []
    for cells in (200_000, 2_000_000):
        path = SCRATCH / f"{cells}.parquet"
        simulated_cells(cells, seed=0).to_parquet(path)
        measured.append(timed(lambda path=path: peak_mb(adding, path.with_suffix(""), path)))
    (small, _), (large, peak) = measured
    remark = f"{large / small / 10:.2f} times the per-cell time of 200,000 ({shown(small)}); "
    report_alone("Index one sample of 2 million x 36", large, f"{remark}peak {peak:.0f} MB")

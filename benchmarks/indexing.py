"""Reading files and computing neighborhoods."""

import array
from unittest import mock

import flowio
import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from benchmarks.catalogs import SCRATCH, gbm, gbm_statistics, stored
from benchmarks.measure import DATA, GNP, median_seconds, peak_mb, report, timed
from vrquery import Catalog
from vrquery.io.fcs import read_fcs
from vrquery.mem import neighbors as finding
from vrquery.mem.neighbors import find_neighbors
from vrquery.mem.quartiles import neighborhood_statistics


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
    imports = "import pathlib, sys; from vrquery.io.fcs import read_fcs"
    reading = f"{imports}; read_fcs(pathlib.Path(sys.argv[1]), 'large')"
    grown = peak_mb(reading, path) - peak_mb(imports)
    peak = grown * 2**20 / path.stat().st_size
    ours = median_seconds(lambda: read_fcs(path, ""))
    theirs = median_seconds(lambda: flowio.FlowData(str(path)).as_array(), 3)
    report(
        "Read a 1,000,000 x 40 FCS file",
        ours,
        "FlowIO `as_array`",
        theirs,
        f"memory {peak:.2f} times the file",
    )


def neighbors():
    from pynndescent import NNDescent

    markers = gbm().dataset("gbm").markers
    slots = [slot for slot, marker in enumerate(markers) if "(v2)" in marker.channel]
    points = gbm_statistics()[0][:, slots].copy()
    NNDescent(points[:5000], n_neighbors=60)
    theirs = timed(lambda: NNDescent(points, n_neighbors=60).neighbor_graph)[0]
    ours, found = median_seconds(lambda: find_neighbors(points), 3), find_neighbors(points)
    probes = np.random.default_rng(0).choice(len(points), 1000)
    true = (np.argpartition(np.square(points - points[n]).sum(axis=1), 60)[:60] for n in probes)
    recall = np.mean([np.isin(row, found[n]).mean() for n, row in zip(probes, true, strict=True)])
    names = [markers[slot].name for slot in slots]
    approximate = _agreement_with_authors(names)
    with mock.patch.object(finding, "LARGEST_EXACT_SAMPLE", 10**6):
        exact = _agreement_with_authors(names)
    remark = f"recall {recall:.3f}; search F1 {approximate:.3f}, with exact neighbors {exact:.3f}"
    report("Neighbors of 131,880 x 24 cells", ours, "pynndescent", theirs, remark)


def _agreement_with_authors(markers):
    catalog = Catalog(SCRATCH / "pooled")
    catalog.add(DATA / "gbm" / "fcs", name="a", neighbors_on=markers, pooled=True, replace=True)
    authors = pd.read_parquet(DATA / "gbm" / "expected" / "eye-similarity.parquet")
    both = catalog.cells(GNP, threshold=83).merge(authors, on=["sample", "cell"])
    return f1_score(both["gnp"] >= 83, both["match"])

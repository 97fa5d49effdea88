"""The catalogs that benchmarks run on. Large ones are simulated from real neighborhoods."""

import shutil
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import DATA
from vrquery import Catalog
from vrquery.compute import in_parallel
from vrquery.datasets import Sample
from vrquery.indexing.samples import LoadedSample
from vrquery.indexing.workers import write_sample
from vrquery.store.segments import STATISTICS, Origin
from vrquery.store.snapshot import SnapshotReader
from vrquery.store.stored import StoredDataset
from vrquery.store.writer import changing, staging

SAMPLE_CELLS, SAMPLES_PER_DATASET = 100_000, 20
NOISE = 0.05

# Deleted when the process ends.
_SCRATCH = tempfile.TemporaryDirectory(prefix="vrquery-benchmark-")
SCRATCH = Path(_SCRATCH.name)


@cache
def gbm():
    catalog = Catalog(SCRATCH / "gbm")
    options = {"samples": DATA / "gbm" / "samples.csv", "neighbors_on": "tSNE1_2,tSNE2_2"}
    catalog.add(DATA / "gbm" / "fcs", name="gbm", pooled=True, **options)
    return catalog


def stored(catalog, name):
    return SnapshotReader(catalog.path).current().dataset(name)


@cache
def gbm_statistics():
    """Values, medians and IQRs, each cells by markers."""
    dataset = stored(gbm(), "gbm")
    names = [f"{kind}_{slot}" for kind in STATISTICS for slot in range(36)]
    columns = np.hstack([dataset.statistics(n, names) for n in range(28)])
    return columns.reshape(3, 36, -1).transpose(0, 2, 1).copy()


@cache
def resampled(millions):
    """Every sample draws from all 28 tumors, with noise, and is stored by the catalog's writer."""
    needed = 1.1 * millions * 1e6 * gbm_statistics()[:, 0].nbytes
    if shutil.disk_usage(SCRATCH).free < needed:
        raise SystemExit(f"This benchmark needs {needed / 1e9:.0f} GB of free disk.")
    reader = SnapshotReader(SCRATCH / f"resampled-{millions}")
    for n in range(millions * 10**6 // (SAMPLE_CELLS * SAMPLES_PER_DATASET)):
        with staging(reader) as folder:
            written = in_parallel(
                lambda s, n=n, folder=folder: _write(n, s, folder), range(SAMPLES_PER_DATASET)
            )
            changes = {"name": f"d{n}", "samples": tuple(one.info for one in written)}
            info = gbm().dataset("gbm").model_copy(update=changes | {"columns": (), "map": ()})
            with changing(reader) as change:
                change.put(StoredDataset(reader.folder, info, tuple(w.segment for w in written)))
    return Catalog(reader.folder)


def _write(dataset, sample, folder):
    random = np.random.default_rng([dataset, sample])
    drawn = gbm_statistics()[:, random.integers(131_880, size=SAMPLE_CELLS)]
    drawn[1:] += NOISE * random.standard_normal(drawn[1:].shape, np.float32)
    info = Sample(name=f"s{sample}", cells=SAMPLE_CELLS, source_cells=SAMPLE_CELLS)
    loaded = LoadedSample(
        info, Origin(), np.arange(SAMPLE_CELLS), list(range(36)), drawn[0], {}, None
    )
    return write_sample(loaded, drawn[1], abs(drawn[2]), folder / str(sample))


def simulated_cells(count, seed):
    """Real cells drawn with noise, as raw mass cytometry counts."""
    random = np.random.default_rng(seed)
    values = gbm_statistics()[0][random.integers(131_880, size=count)]
    values += (values > 0) * 4 * NOISE * random.standard_normal(values.shape, np.float32)
    return pd.DataFrame(5 * np.sinh(abs(values)), columns=gbm().dataset("gbm").marker_names)

"""Indexes one sample at a time, on threads or on a Dask cluster."""

import hashlib
import os
import warnings
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from vrquery.arrays import Floats
from vrquery.compute import THREADS
from vrquery.datasets import Sample
from vrquery.errors import InputError, listing
from vrquery.indexing.samples import LoadedSample
from vrquery.io.sheets import as_text
from vrquery.mem.neighbors import find_neighbors
from vrquery.mem.ordering import similar_together
from vrquery.mem.quartiles import neighborhood_statistics
from vrquery.store.segments import BLOCK, Segment, write_columns, write_statistics
from vrquery.store.writer import interrupted_folders

# Samples are started side by side until this many cells are under way for each worker.
_CELLS_PER_WORKER = 250_000


@dataclass
class WrittenSample:
    info: Sample
    segment: Segment
    # Whether each metadata column is numeric, and the value of those that never vary.
    columns: dict[str, bool]
    constants: dict[str, str]
    resumed: bool = False


def index_together(
    group: Sequence[LoadedSample], folder: Path
) -> Generator[WrittenSample, None, None]:
    """Neighbors are found across the group, which is one sample unless the dataset is pooled."""
    if not group:
        return
    if odd := [one.info.name for one in group if one.slots != group[0].slots]:
        raise InputError(
            f"--pooled needs the same markers in every sample, but {listing(odd)} and "
            f"{group[0].info.name} differ. Exclude the unshared markers with --panel."
        )
    values = np.concatenate([one.values for one in group]) if group[1:] else group[0].values
    points = [one.points for one in group if one.points is not None]
    statistics = neighborhood_statistics(
        values, find_neighbors(np.concatenate(points) if points else values)
    )
    ends = np.cumsum([len(one.rows) for one in group])[:-1]
    medians, iqrs = (np.split(one, ends) for one in statistics)
    for n, sample in enumerate(group):
        yield write_sample(
            sample, medians[n], iqrs[n], folder / (str(n) if group[1:] else _fingerprint(group[0]))
        )


def index_sample(sample: LoadedSample, folder: Path, interrupted: Sequence[Path]) -> WrittenSample:
    """Takes over the files of an interrupted add, if that had finished this very sample."""
    if not folder.is_dir():
        raise InputError("A worker cannot see the catalog. It must be on a shared file system.")
    stem = _fingerprint(sample) if interrupted else ""
    for other in interrupted:
        with suppress(OSError):
            for theirs, ours in zip(_paths(other / stem), _paths(folder / stem), strict=True):
                os.link(theirs, ours)
            return _described(sample, folder / stem, resumed=True)
    return next(index_together([sample], folder))


def index_each(
    samples: Iterable[LoadedSample], folder: Path, scheduler: str | None
) -> Generator[WrittenSample, None, None]:
    """In order, and with only a few samples in memory at once."""
    interrupted = interrupted_folders(folder.parent.parent)
    running: deque[tuple[int, Future[WrittenSample]]] = deque()
    with _executor(scheduler) as (executor, workers):
        for sample in samples:
            running.append(
                (sample.info.cells, executor.submit(index_sample, sample, folder, interrupted))
            )
            del sample
            while (
                len(running) > workers
                or sum(cells for cells, _ in running) > workers * _CELLS_PER_WORKER
            ):
                yield running.popleft()[1].result()
        yield from (future.result() for _, future in running)


def write_sample(sample: LoadedSample, medians: Floats, iqrs: Floats, stem: Path) -> WrittenSample:
    order = similar_together(medians, BLOCK)
    by_kind = [_transposed(matrix, order) for matrix in (sample.values, medians, iqrs)]
    by_slot = {slot: [kind[n] for kind in by_kind] for n, slot in enumerate(sample.slots)}
    statistics, columns = _paths(stem)
    write_statistics(statistics, sample.rows[order], by_slot, sample.origin)
    write_columns(columns, sample.rows[order], {k: v[order] for k, v in sample.columns.items()})
    return _described(sample, stem)


def _transposed(matrix: Floats, order: np.ndarray) -> Floats:
    """Markers by cells, in pieces that fit the processor's cache."""
    found = np.empty(matrix.shape[::-1], np.float32)
    for start in range(0, len(order), 4096):
        found[:, start : start + 4096] = matrix[order[start : start + 4096]].T
    return found


def _paths(stem: Path) -> tuple[Path, Path]:
    return stem.with_suffix(".parquet"), stem.with_suffix(".columns.parquet")


def _described(sample: LoadedSample, stem: Path, resumed: bool = False) -> WrittenSample:
    statistics, columns = ("/".join(path.parts[-3:]) for path in _paths(stem))
    return WrittenSample(
        sample.info,
        Segment(statistics=statistics, columns=columns),
        {title: values.dtype != object for title, values in sample.columns.items()},
        {k: as_text(v[0]) for k, v in sample.columns.items() if (v == v[0]).all()},
        resumed,
    )


def _fingerprint(sample: LoadedSample) -> str:
    """Of all that goes into a sample's files."""
    digest = hashlib.sha256(
        repr((sample.info.name, sample.origin, sample.slots, list(sample.columns))).encode()
    )
    for values in (sample.values, sample.rows, sample.points, *sample.columns.values()):
        if values is not None:
            digest.update(
                np.ascontiguousarray(
                    pd.util.hash_array(values) if values.dtype == object else values
                ).data
            )
    return digest.hexdigest()[:32]


@contextmanager
def _executor(scheduler: str | None) -> Iterator[tuple[Executor, int]]:
    if scheduler is None:
        with ThreadPoolExecutor(THREADS) as threads:
            yield threads, THREADS
        return
    try:
        from distributed import Client, KilledWorker

        client = Client(scheduler, timeout=20, set_as_default=False)
    except ModuleNotFoundError:
        raise InputError(
            "--scheduler needs Dask. In the project's folder, run: pip install '.[cluster]'"
        ) from None
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from None
    with client, warnings.catch_warnings():
        # Cells travel inside their task, so that it can run again if its worker dies.
        warnings.filterwarnings("ignore", "Sending large graph")
        client.wait_for_workers(1)
        try:
            yield client.get_executor(pure=False), 2 * sum(client.nthreads().values())
        except KilledWorker:
            raise InputError(
                "One sample ended every worker that tried it. Give them more memory."
            ) from None

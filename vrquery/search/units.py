"""The runs of samples that are scanned together, and a bounded cache of their score columns."""

import threading
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from vrquery.arrays import Array, Floats, Integers
from vrquery.compute import in_parallel
from vrquery.search.binding import Panel
from vrquery.search.scan import ScoreColumn
from vrquery.store.scores import ScoreKind, sample_scores
from vrquery.store.segments import BLOCK
from vrquery.store.stored import StoredDataset

_CELLS_PER_UNIT = 4_000_000


class ScanUnit:
    """Samples of one dataset that have the same markers, laid end to end in whole blocks."""

    def __init__(self, dataset: StoredDataset, samples: Sequence[int]) -> None:
        self.dataset = dataset
        self.panel = Panel(dataset.info, dataset.info.samples[samples[0]].markers_missing)
        self.spans: dict[int, tuple[int, int]] = {}
        self.blocks = 0
        for sample in samples:
            cells = dataset.info.samples[sample].cells
            self.spans[sample] = self.blocks, cells
            self.blocks += -(-cells // BLOCK)
        self._starts = np.array([first * BLOCK for first, _ in self.spans.values()])

    def cells_of(self, sample: int) -> slice:
        first, cells = self.spans[sample]
        return slice(first * BLOCK, first * BLOCK + cells)

    def locate(self, positions: Integers) -> list[tuple[int, int]]:
        """The sample of each position, and the cell's stored place in it."""
        which = np.searchsorted(self._starts, positions, side="right") - 1
        samples, places = list(self.spans), positions - self._starts[which]
        return [
            (samples[n], place) for n, place in zip(which.tolist(), places.tolist(), strict=True)
        ]


def units_of(dataset: StoredDataset) -> list[ScanUnit]:
    runs: dict[tuple[str, ...], list[list[int]]] = defaultdict(lambda: [[]])
    filled: dict[tuple[str, ...], int] = defaultdict(int)
    for n, sample in enumerate(dataset.info.samples):
        panel = sample.markers_missing
        if filled[panel] and filled[panel] + sample.cells > _CELLS_PER_UNIT:
            runs[panel].append([])
            filled[panel] = 0
        runs[panel][-1].append(n)
        filled[panel] += sample.cells
    return [ScanUnit(dataset, run) for same_panel in runs.values() for run in same_panel]


class ColumnCache:
    """Keeps what was used last, up to `budget` bytes. Keys start with their dataset."""

    def __init__(self, budget: int) -> None:
        self._budget, self._used = budget, 0
        self._entries: OrderedDict[tuple[Any, ...], Any] = OrderedDict()
        self._units: dict[StoredDataset, list[ScanUnit]] = {}
        self._lock, self._loading = threading.Lock(), threading.Lock()

    def units(self, dataset: StoredDataset) -> list[ScanUnit]:
        with self._lock:
            if dataset not in self._units:
                self._units[dataset] = units_of(dataset)
            return self._units[dataset]

    def retain(self, datasets: Collection[StoredDataset]) -> None:
        """Forgets the datasets that were removed or replaced."""
        with self._lock:
            for gone in self._units.keys() - set(datasets):
                del self._units[gone]
                for key in [key for key in self._entries if key[0] is gone]:
                    self._used -= self._entries.pop(key).nbytes

    def columns(self, unit: ScanUnit, wanted: Sequence[tuple[ScoreKind, int]]) -> list[ScoreColumn]:
        keys = [(unit.dataset, unit, *one) for one in wanted]
        found = self._get(keys)
        if None in found:
            with self._loading:  # so that a burst of one new search reads the files once
                cached = dict(zip(keys, self._get(keys), strict=True))
                fresh = _load(unit, [key[2:] for key, one in cached.items() if one is None])
                for name, column in fresh.items():
                    cached[unit.dataset, unit, *name] = self._put(
                        (unit.dataset, unit, *name), column
                    )
                found = [cached[key] for key in keys]
        return found

    def rows(self, dataset: StoredDataset, sample: int) -> Integers:
        """Each stored cell's row in its source file."""
        return self._array((dataset, sample, "rows"), lambda: dataset.rows(sample))

    def source_order(self, dataset: StoredDataset, sample: int) -> Integers:
        """The stored places of a sample's cells, in the order of its source file."""
        return self._array((dataset, sample, "order"), lambda: self.rows(dataset, sample).argsort())

    def coordinate(self, dataset: StoredDataset, sample: int, column: str) -> Floats:
        return self._array(
            (dataset, sample, "column", column),
            lambda: dataset.column(column, [sample])[0].astype(np.float32),
        )

    def _array(self, key: tuple[Any, ...], read: Callable[[], Array]) -> Array:
        (found,) = self._get([key])
        return np.asarray(self._put(key, read()) if found is None else found)

    def _get(self, keys: Sequence[tuple[Any, ...]]) -> list[Any]:
        with self._lock:
            for key in keys:
                if key in self._entries:
                    self._entries.move_to_end(key)
            return [self._entries.get(key) for key in keys]

    def _put(self, key: tuple[Any, ...], value: ScoreColumn | Array) -> Any:
        with self._lock:
            if key[0] in self._units and key not in self._entries:
                self._entries[key] = value
                self._used += value.nbytes
            while self._used > self._budget:
                self._used -= self._entries.popitem(last=False)[1].nbytes
        return value


def _load(
    unit: ScanUnit, wanted: Sequence[tuple[ScoreKind, int]]
) -> dict[tuple[ScoreKind, int], ScoreColumn]:
    columns = {one: ScoreColumn(unit.blocks) for one in wanted}

    def fill(sample: int) -> None:
        for one, scores in zip(wanted, sample_scores(unit.dataset, sample, wanted), strict=True):
            columns[one].fill(unit.spans[sample][0], scores)

    in_parallel(fill, unit.spans if wanted else ())
    return columns

"""`Catalog`, the way in. It delegates, and imports each part only when it is first used."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vrquery.compute import Progress, no_progress
from vrquery.datasets import Dataset
from vrquery.errors import InputError, NotFoundError
from vrquery.language.library import CellType, Library, type_key
from vrquery.language.query import Query, Scale
from vrquery.search.plan import DatasetPlan, Prepared, plan_datasets, prepare
from vrquery.search.results import CellBatch, SearchResult, cells_frame
from vrquery.search.units import ColumnCache
from vrquery.searcher import Names, Searcher, check_batch_size, check_one_definition
from vrquery.store.snapshot import Snapshot, SnapshotReader
from vrquery.store.stored import StoredDataset

if TYPE_CHECKING:
    import pandas as pd

    from vrquery.arrays import Array
    from vrquery.discovery.results import Discovery, Prognosis
    from vrquery.gating.strategies import Gating, Strategy
    from vrquery.io.label_files import Labels
    from vrquery.io.side_tables import Table
    from vrquery.io.sources import Data
    from vrquery.search.annotations import Annotation
    from vrquery.search.descriptions import Description, OptimizedLabel
    from vrquery.search.populations import Populations

DEFAULT_MEMORY_MB = 2048


class Catalog(Searcher):
    """A folder of indexed datasets. The first `add` creates it.

    It is safe to share between threads, and sees what other processes add. `memory_mb` bounds
    the scores kept in memory between searches.
    """

    def __init__(
        self, path: str | os.PathLike[str], *, memory_mb: float = DEFAULT_MEMORY_MB
    ) -> None:
        self.path = Path(path).expanduser().resolve()
        self._reader = SnapshotReader(self.path)
        self._cache = ColumnCache(int(memory_mb * 2**20))
        self._seen: Snapshot | None = None

    def __repr__(self) -> str:
        return f"Catalog({str(self.path)!r})"

    def open(self, *, create: bool = False) -> None:
        """Checks that the catalog can be read. `create` makes an empty one if there is none."""
        if create and not self._reader.exists():
            from vrquery.store.writer import changing

            self.path.mkdir(parents=True, exist_ok=True)
            with changing(self._reader):
                pass
        self._snapshot()

    def datasets(self, names: Names = None) -> list[Dataset]:
        return [dataset.info for dataset in self._snapshot().choose(names)]

    def labels(self) -> list[CellType]:
        return Library(self._reader.current_or_empty().labels).types()

    def search_many(
        self,
        queries: Sequence[str | Query],
        *,
        datasets: Names = None,
        threshold: float | None = None,
        best: int = 10,
        labels: "Labels | None" = None,
    ) -> list[SearchResult]:
        from vrquery.search.engine import search

        check_batch_size(queries)
        snapshot = self._snapshot()
        plans = [self._plan(snapshot, query, datasets, threshold, labels) for query in queries]
        return [search(*plan, self._cache, best) for plan in plans]

    def stream_cells(
        self,
        query: str | Query,
        *,
        datasets: Names = None,
        threshold: float | None = None,
        labels: "Labels | None" = None,
        coordinates: bool = False,
    ) -> Iterator[CellBatch]:
        from vrquery.search.evaluation import cell_batches

        prepared, plans = self._plan(self._snapshot(), query, datasets, threshold, labels)
        return (b for plan in plans for b in cell_batches(prepared, plan, self._cache, coordinates))

    def annotate(
        self,
        dataset: str,
        labels: "Labels | None" = None,
        *,
        threshold: float | None = None,
        refine: bool = True,
    ) -> "Annotation":
        from vrquery.io.label_files import read_labels
        from vrquery.search.annotate import annotate

        snapshot, named = self._snapshot(), None if labels is None else read_labels(labels)
        return annotate(snapshot.dataset(dataset), named, threshold, refine, snapshot, self._cache)

    def describe(
        self,
        dataset: str,
        *,
        by: str | None = None,
        query: str | Query | None = None,
        scale: Scale = "absolute",
        reference: str | None = None,
        automatic_floor: bool = False,
    ) -> "Description":
        from vrquery.search.describe import describe

        populations = self._populations(dataset, by, query)
        if query is not None and reference is not None:
            populations = populations.beside(self._populations(dataset, None, reference))
            reference = populations.names[1]
        return describe(populations, scale, reference, automatic_floor, query is not None)

    def optimize(
        self,
        dataset: str,
        *,
        column: str | None = None,
        value: str | None = None,
        query: str | Query | None = None,
        max_markers: int = 6,
        seed: int = 0,
    ) -> "OptimizedLabel":
        """The shortest description that recovers a column's `value`, or a query's matches."""
        from vrquery.search.optimize import optimize

        return optimize(*self._population(dataset, column, value, query), max_markers, seed)

    def claw(
        self, dataset: str, *, progress: Progress | None = None, **options: Any
    ) -> "Discovery":
        """Finds cells whose abundance goes with `time` and `event`, a `category` or a `variable`.

        `options` are those of `vrquery claw`. Unless `save` is false, this saves each population's
        label under its name, and each cell's population as a column.
        """
        from vrquery.discovery.running import discover

        return discover("claw", self._reader, self._cache, dataset, options, progress)

    def rapid(
        self, dataset: str, *, progress: Progress | None = None, **options: Any
    ) -> "Discovery":
        """Finds the clusters whose abundance goes with `time` and `event`. Saves as `claw` does."""
        from vrquery.discovery.running import discover

        return discover("rapid", self._reader, self._cache, dataset, options, progress)

    def survival(
        self,
        query: str | Query,
        dataset: str,
        *,
        time: str,
        event: str,
        threshold: float | None = None,
        covariates: Sequence[str] = (),
        patient: str | None = None,
    ) -> "Prognosis":
        """Tests each patient's abundance of what the query finds against survival."""
        from vrquery.discovery.prognosis import search_prognosis
        from vrquery.search.engine import search

        snapshot = self._snapshot()
        prepared, plans = self._plan(snapshot, query, dataset, threshold)
        result = search(prepared, plans, self._cache, best=0)
        return search_prognosis(
            result, prepared.query, snapshot, (time, event), patient, covariates
        )

    def gate(self, dataset: str, **options: Any) -> "Gating":
        from vrquery.gating.designing import design
        from vrquery.gating.options import GateOptions

        return design(self._snapshot(), dataset, GateOptions.checked(options), self._cache)

    def apply_gates(
        self, strategy: "Strategy | str | os.PathLike[str]", dataset: str
    ) -> "pd.DataFrame":
        """Whether each cell of a dataset passes a strategy, or the one saved in a JSON file."""
        from vrquery.gating.designing import apply
        from vrquery.gating.strategies import Strategy

        loaded = strategy if isinstance(strategy, Strategy) else Strategy.load(strategy)
        return cells_frame(apply(loaded, self._snapshot().dataset(dataset), self._cache))

    def gate_stages(
        self, strategy: "Strategy", **population: Any
    ) -> "tuple[Array, list[tuple[Array, Array]]]":
        """For plots: the target cells, and each gate's values and the cells that reach it."""
        from vrquery.gating.designing import stages
        from vrquery.gating.options import GateOptions

        return stages(strategy, self._snapshot(), GateOptions.checked(population), self._cache)

    def sql(self, statement: str) -> "pd.DataFrame":
        """Runs one SELECT. docs/catalog.md lists the tables."""
        from vrquery.store.sql import run_sql

        frame: pd.DataFrame = run_sql(self._snapshot(), self.path, statement).to_pandas()
        return frame

    def cell_values(self, dataset: str, batch: str = "") -> "dict[str, Array]":
        """Each marker's sorted, transformed values in one batch: what calibration is fitted on."""
        from vrquery.indexing.constants import ranked_cell_values

        stored = self._snapshot().dataset(dataset)
        names = stored.info.marker_names
        ranked = ranked_cell_values(stored, batch, list(range(len(names))))
        return {names[slot]: values for slot, values in ranked.items()}

    def add(
        self,
        data: "Data",
        *,
        name: str,
        replace: bool = False,
        progress: Progress | None = None,
        **options: Any,
    ) -> Dataset:
        from vrquery.indexing.adding import add_dataset

        return add_dataset(self._reader, data, name, replace, options, progress)

    def remove(self, dataset: str, *, now: bool = False) -> None:
        """Files stay for ten minutes, for running searches, unless `now` deletes them at once."""
        from vrquery.store.writer import GRACE_SECONDS, changing

        self._snapshot().dataset(dataset)
        with changing(self._reader, grace=0 if now else GRACE_SECONDS) as change:
            change.drop(dataset)

    def remove_samples(self, dataset: str, samples: Sequence[str]) -> Dataset:
        """The other samples' results do not change."""
        from vrquery.indexing.corrections import without_samples

        names = [samples] if isinstance(samples, str) else samples
        return self._revise(dataset, lambda stored, _: without_samples(stored, names))

    def reindex(self, dataset: str) -> Dataset:
        """Refits the scales and the calibration on the samples that the dataset now has."""
        from vrquery.indexing.constants import fit_constants

        return self._revise(dataset, lambda stored, _: fit_constants(stored))

    def verify(self, *, clean: bool = False, progress: Progress | None = None) -> list[str]:
        """Reads every file, and lists the damage. `clean` first deletes all files not in use."""
        from vrquery.store.verification import find_damage
        from vrquery.store.writer import changing

        snapshot = self._snapshot()
        if clean:
            with changing(self._reader, grace=0):
                pass
        return find_damage(snapshot, progress or no_progress)

    def rename_marker(self, dataset: str, old: str, new: str) -> Dataset:
        from vrquery.indexing.corrections import rename_marker

        return self._revise(dataset, lambda stored, _: rename_marker(stored, old, new))

    def set_boundary(
        self, dataset: str, marker: str, value: float, *, batch: str | None = None
    ) -> Dataset:
        """Sets where a marker turns positive, in transformed units."""
        from vrquery.indexing.corrections import set_boundary

        return self._revise(dataset, lambda stored, _: set_boundary(stored, marker, value, batch))

    def update_samples(
        self, dataset: str, table: "Table", *, decimal: str | None = None
    ) -> Dataset:
        """Adds or replaces sample metadata, joined on sample or file name."""
        from vrquery.indexing.corrections import update_samples
        from vrquery.io.side_tables import read_table

        sheet = read_table(table, decimal)
        return self._revise(dataset, lambda stored, _: update_samples(stored, sheet))

    def attach(
        self,
        dataset: str,
        table: "Table",
        *,
        as_map: bool = False,
        replace: bool = False,
        decimal: str | None = None,
    ) -> Dataset:
        """Adds per-cell columns from a table keyed by `sample` and `cell`, as `cells` returns."""
        from vrquery.indexing.corrections import attach_columns, columns_by_sample
        from vrquery.io.side_tables import read_table

        sheet = read_table(table, decimal)
        return self._revise(
            dataset,
            lambda old, folder: attach_columns(
                old, columns_by_sample(old, sheet), folder, replace, as_map
            ),
        )

    def embed(
        self,
        dataset: str,
        *,
        method: str = "tsne",
        markers: Sequence[str] = (),
        seed: int = 0,
        replace: bool = False,
    ) -> Dataset:
        """Stores a new map, as the columns tSNE_1 and tSNE_2, or UMAP_1 and UMAP_2."""
        from vrquery.indexing.corrections import attach_map

        return self._revise(
            dataset, lambda old, folder: attach_map(old, method, markers, seed, folder, replace)
        )

    def save_labels(self, labels: "Labels", *, replace: bool = False) -> list[str]:
        """Makes each `[name]` usable in every later query of this catalog. Returns the names."""
        from vrquery.io.label_files import read_labels
        from vrquery.search.saving import save_labels

        named = read_labels(labels)
        save_labels(self._reader, named, replace)
        return list(named)

    def remove_label(self, name: str) -> None:
        from vrquery.store.writer import changing

        saved = [one for one in self._snapshot().labels if type_key(one) == type_key(name)]
        if not saved:
            raise NotFoundError(f"The catalog has no saved label '{name}'.")
        with changing(self._reader) as change:
            change.set_label(saved[0], None)

    def export(
        self,
        cells: "pd.DataFrame",
        folder: str | os.PathLike[str],
        *,
        format: str | None = None,
        key_added: str = "vrquery",
    ) -> list[Path]:
        """Copies the source files into `folder` with these per-cell results added."""
        from vrquery.indexing.exporting import export_cells

        return export_cells(self._snapshot(), cells, Path(folder), format, key_added)

    def _snapshot(self) -> Snapshot:
        snapshot = self._reader.current()
        if snapshot is not self._seen:
            self._seen = snapshot
            self._cache.retain(snapshot.datasets.values())
        return snapshot

    def _plan(
        self,
        snapshot: Snapshot,
        query: str | Query,
        datasets: Names,
        threshold: float | None = None,
        labels: "Labels | None" = None,
    ) -> tuple[Prepared, list[DatasetPlan]]:
        from vrquery.io.label_files import read_labels

        prepared = prepare(query, snapshot, threshold, read_labels(labels or {}))
        return prepared, plan_datasets(prepared, snapshot.choose(datasets), self._cache)

    def _populations(
        self, dataset: str, column: str | None, query: str | Query | None
    ) -> "Populations":
        from vrquery.search.populations import by_column, by_search

        snapshot = self._snapshot()
        check_one_definition(column, query)
        if query is None:
            return by_column(snapshot.dataset(dataset), column or "")
        return by_search(*self._plan(snapshot, query, [dataset]), self._cache)

    def _population(
        self, dataset: str, column: str | None, value: str | None, query: str | Query | None
    ) -> "tuple[Populations, int]":
        if (column is None) != (value is None):
            raise InputError("Give the column together with the value that marks the population.")
        populations = self._populations(dataset, column, query)
        return populations, 0 if value is None else populations.position(str(value))

    def _revise(self, name: str, edit: Callable[[StoredDataset, Path], StoredDataset]) -> Dataset:
        from vrquery.store.writer import changing, staging

        old = self._snapshot().dataset(name)
        with staging(self._reader) as folder:
            new = edit(old, folder)
            with changing(self._reader) as change:
                return change.revise(old, new).info

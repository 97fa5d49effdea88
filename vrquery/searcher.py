"""What `Catalog` and `Client` have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from vrquery.compute import Progress
from vrquery.datasets import Dataset
from vrquery.errors import InputError, QueryError
from vrquery.language.query import Query, Scale
from vrquery.search.results import CellBatch, SearchResult, cells_frame

if TYPE_CHECKING:
    import pandas as pd

    from vrquery.gating.strategies import Gating
    from vrquery.io.label_files import Labels
    from vrquery.io.sources import Data
    from vrquery.language.library import CellType
    from vrquery.search.annotations import Annotation
    from vrquery.search.descriptions import Description

Names: TypeAlias = str | Sequence[str] | None

MOST_QUERIES_PER_BATCH = 1000


class Searcher(ABC):
    """A catalog of cells, on this machine or behind a server."""

    def search(
        self,
        query: str | Query,
        *,
        datasets: Names = None,
        threshold: float | None = None,
        best: int = 10,
        labels: "Labels | None" = None,
    ) -> SearchResult:
        """Finds the cells that match a query, in all datasets or the named ones.

        With a `threshold`, a cell matches exactly when its similarity is at least that. Without
        one, the label's own or a default applies. `best` is how many of the most similar cells
        to list per dataset. `labels`, a file or a mapping, adds names that the query can use.
        """
        options: dict[str, Any] = {"datasets": datasets, "threshold": threshold, "labels": labels}
        return self.search_many([query], best=best, **options)[0]

    def cells(
        self,
        query: str | Query,
        *,
        datasets: Names = None,
        threshold: float | None = None,
        labels: "Labels | None" = None,
        coordinates: bool = False,
    ) -> "pd.DataFrame":
        """A row for every cell considered: dataset, sample, cell, similarity and match.

        `coordinates` adds x and y, in the tissue or on the map, where a dataset has them.
        """
        options: dict[str, Any] = {"datasets": datasets, "threshold": threshold, "labels": labels}
        return cells_frame(self.stream_cells(query, coordinates=coordinates, **options))

    @abstractmethod
    def search_many(
        self,
        queries: Sequence[str | Query],
        *,
        datasets: Names = None,
        threshold: float | None = None,
        best: int = 10,
        labels: "Labels | None" = None,
    ) -> list[SearchResult]:
        """Several searches of the same revision of the catalog."""

    @abstractmethod
    def stream_cells(
        self,
        query: str | Query,
        *,
        datasets: Names = None,
        threshold: float | None = None,
        labels: "Labels | None" = None,
        coordinates: bool = False,
    ) -> Iterator[CellBatch]:
        """The rows of `cells`, a sample or less at a time."""

    @abstractmethod
    def datasets(self, names: Names = None) -> list[Dataset]:
        """Every dataset, or the named ones, with markers, samples and constants."""

    def dataset(self, name: str) -> Dataset:
        return self.datasets([name])[0]

    @abstractmethod
    def labels(self) -> "list[CellType]":
        """The labels saved in the catalog, then the built-in cell types."""

    @abstractmethod
    def annotate(
        self,
        dataset: str,
        labels: "Labels | None" = None,
        *,
        threshold: float | None = None,
        refine: bool = True,
    ) -> "Annotation":
        """Gives each cell the best of the labels that it matches, or none.

        Without `labels`, uses the library's types that the panel can tell apart. `refine`
        settles close calls by what each label's confident cells look like on all markers.
        """

    @abstractmethod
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
        """MEM labels for each value of the column `by`, or for the cells that `query` finds.

        Relative scores are against all other cells, or against `reference`: a value of the
        column, or a second query.
        """

    @abstractmethod
    def gate(self, dataset: str, **options: Any) -> "Gating":
        """Finds up to five convex gates for a `column` and `value`, a `search` or a `population`.

        `options` are those of `vrquery gate`, with underscores; docs/gating.md explains them.
        """

    @abstractmethod
    def add(
        self,
        data: "Data",
        *,
        name: str,
        replace: bool = False,
        progress: Progress | None = None,
        **options: Any,
    ) -> Dataset:
        """Indexes files, folders, DataFrames or AnnData as one dataset, all or nothing.

        `options` are those of `vrquery add`, with underscores: `platform`, `cofactor`,
        `samples`, `neighbors_on`, `pooled`, `scale_from` and the rest in docs/inputs.md.
        """


def check_batch_size(queries: Sequence[object]) -> None:
    if isinstance(queries, str) or not 0 < len(queries) <= MOST_QUERIES_PER_BATCH:
        raise QueryError(f"A batch is a list of 1 to {MOST_QUERIES_PER_BATCH} queries.")


def check_one_definition(column: str | None, query: object) -> None:
    if (column is None) == (query is None):
        raise InputError("Give either a metadata column or a query to define the cells.")

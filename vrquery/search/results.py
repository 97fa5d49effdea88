"""What a search returns."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pydantic import computed_field

from vrquery.model import Frozen

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

    from vrquery.arrays import Array


class SampleResult(Frozen):
    """`cells` passed the filters. `denominator` is those that the percentage is of."""

    name: str
    cells: int
    matches: int
    denominator: int
    markers_missing: tuple[str, ...] = ()
    metadata: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def percent(self) -> float:
        return 100 * self.matches / self.denominator if self.denominator else 0.0


class MarkerExplanation(Frozen):
    """One term of the label, beside the matching cells' mean score on the label's scale."""

    marker: str
    term: str
    label_score: float
    mean_score: float


class BestCell(Frozen):
    sample: str
    cell: int
    similarity: float
    match: bool


class DatasetResult(Frozen):
    """`label`, `threshold` and `explanation` are those of the query's first label."""

    name: str
    revision: int
    platform: str
    searched: bool
    reason: str = ""
    label: str = ""
    threshold: float = 0
    default_threshold: bool = False
    markers_used: tuple[str, ...] = ()
    markers_missing: tuple[str, ...] = ()
    # Channels whose names are close to a missing marker's.
    near_misses: tuple[str, ...] = ()
    pregate: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    samples: tuple[SampleResult, ...] = ()
    samples_skipped: tuple[str, ...] = ()
    explanation: tuple[MarkerExplanation, ...] = ()
    best_cells: tuple[BestCell, ...] = ()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def cells(self) -> int:
        return sum(sample.cells for sample in self.samples)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def matches(self) -> int:
        return sum(sample.matches for sample in self.samples)

    @property
    def denominator(self) -> int:
        return sum(sample.denominator for sample in self.samples)


class SearchResult(Frozen):
    """Datasets with every marker come first, then those with some, then those not searched."""

    query: str
    datasets: tuple[DatasetResult, ...]

    @property
    def matches(self) -> int:
        return sum(dataset.matches for dataset in self.datasets)

    def to_frame(self) -> "pd.DataFrame":
        """One row per sample, with its metadata."""
        counts = ("cells", "matches", "denominator", "percent")
        return _frame(
            ["dataset", "sample", *counts, "markers_missing"],
            (
                sample.metadata
                | sample.model_dump(include=set(counts))
                | {"dataset": dataset.name, "sample": sample.name}
                | {"markers_missing": " ".join(sample.markers_missing)}
                for dataset in self.datasets
                for sample in dataset.samples
            ),
        )

    def explanation_frame(self) -> "pd.DataFrame":
        rows = ({"dataset": d.name} | m.model_dump() for d in self.datasets for m in d.explanation)
        return _frame(["dataset", *MarkerExplanation.model_fields], rows)

    def best_cells_frame(self) -> "pd.DataFrame":
        rows = ({"dataset": d.name} | c.model_dump() for d in self.datasets for c in d.best_cells)
        return _frame(["dataset", *BestCell.model_fields], rows)

    def compare(self, by: str) -> "pd.DataFrame":
        """Abundance in groups of samples, with a rank test of their difference in each dataset."""
        from vrquery.search.groups import compare_groups

        return compare_groups(self.to_frame(), by)


@dataclass(frozen=True)
class CellBatch:
    """Per-cell results for part of one sample. `columns` starts with `cell`, the source row.

    A `label` column holds positions in `labels`, and -1 for no label.
    """

    dataset: str
    revision: int
    sample: str
    columns: "dict[str, Array]"
    labels: tuple[str, ...] = ()

    def to_arrow(self) -> "pa.Table":
        import numpy as np
        import pyarrow as pa

        def named(codes: "Array", names: Iterable[str]) -> "pa.Array":
            codes = pa.array(codes, pa.int32(), mask=codes < 0)
            return pa.DictionaryArray.from_arrays(codes, pa.array(list(names), pa.string()))

        same = np.zeros(len(self.columns["cell"]), np.int32)
        arrays = {"dataset": named(same, [self.dataset]), "sample": named(same, [self.sample])}
        for name, values in self.columns.items():
            arrays[name] = named(values, self.labels) if name == "label" else pa.array(values)
        return pa.table(arrays)


def no_cells() -> CellBatch:
    """Gives an empty result its columns."""
    import numpy as np

    types = {"cell": np.int64, "similarity": np.float64, "match": np.bool_}
    return CellBatch("", 0, "", {name: np.empty(0, kind) for name, kind in types.items()})


def cells_frame(batches: Iterable[CellBatch]) -> "pd.DataFrame":
    import pyarrow as pa

    tables = [batch.to_arrow() for batch in batches] or [no_cells().to_arrow()]
    frame: pd.DataFrame = pa.concat_tables(tables, promote_options="permissive").to_pandas()
    return frame


def _frame(first: list[str], rows: Iterable[dict[str, object]]) -> "pd.DataFrame":
    import pandas as pd

    frame = pd.DataFrame(list(rows))
    return frame.reindex(columns=list(dict.fromkeys([*first, *frame.columns])))

"""What `annotate` returns."""

from collections.abc import Sized
from dataclasses import dataclass
from typing import TYPE_CHECKING

from vrquery.errors import QueryError
from vrquery.model import Frozen
from vrquery.search.results import CellBatch, cells_frame

if TYPE_CHECKING:
    import pandas as pd


MOST_LABELS = 500


def check_label_count(labels: Sized | None) -> None:
    if labels is not None and not 0 < len(labels) <= MOST_LABELS:
        raise QueryError(f"Annotation takes 1 to {MOST_LABELS} labels, not {len(labels)}.")


class LabelCount(Frozen):
    name: str
    label: str
    searched: bool
    reason: str = ""
    markers_missing: tuple[str, ...] = ()
    cells: int = 0


class SampleCounts(Frozen):
    """`ambiguous` cells have a label, but another fits them almost as well."""

    name: str
    cells: int
    counts: dict[str, int]
    unassigned: int
    ambiguous: int


class AnnotationSummary(Frozen):
    dataset: str
    revision: int
    labels: tuple[LabelCount, ...]
    samples: tuple[SampleCounts, ...]


@dataclass(frozen=True)
class Annotation:
    summary: AnnotationSummary
    batches: tuple[CellBatch, ...]

    def to_frame(self) -> "pd.DataFrame":
        """Cell counts, samples by labels."""
        import pandas as pd

        rows = {
            one.name: one.counts | {"unassigned": one.unassigned} for one in self.summary.samples
        }
        names = [label.name for label in self.summary.labels if label.searched]
        frame = pd.DataFrame.from_dict(rows, orient="index", columns=[*names, "unassigned"])
        return frame.fillna(0).astype(int)

    def cells(self) -> "pd.DataFrame":
        """Each cell's `label`, its `similarity` to it, and whether it is `ambiguous`."""
        return cells_frame(self.batches)

"""A gating strategy, with all that is needed to apply it to files or to other datasets."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BeforeValidator, Field, ValidationError

from vrquery.errors import InputError
from vrquery.model import Frozen

if TYPE_CHECKING:
    import pandas as pd

    from vrquery.search.results import CellBatch


class Quality(Frozen):
    """At the population's true frequency. `cells` is how many the gates keep."""

    cells: int
    precision: float
    recall: float
    f1: float


class Axis(Frozen):
    """Values are asinh(x / cofactor) of the compensated channel, or as they are if that is 0."""

    name: str
    channel: str
    cofactor: float


def _paired(corners: Any) -> Any:
    """gRPC sends corners as x, y, x, y."""
    is_flat = isinstance(corners, Sequence) and all(isinstance(one, float) for one in corners)
    return list(zip(corners[::2], corners[1::2], strict=True)) if is_flat else corners


class GateStep(Quality):
    """The quality is that of this gate together with those before it."""

    markers: tuple[str, str]
    polygon: Annotated[tuple[tuple[float, float], ...], BeforeValidator(_paired)]


class SampleQuality(Quality):
    name: str
    targets: int


class PanelSize(Frozen):
    """The best strategy found on at most `size` markers."""

    size: int
    markers: tuple[str, ...]
    f1: float


class PreGate(Frozen):
    """On one channel, or on the ratio of two."""

    channels: tuple[str, ...]
    comparison: str
    value: str


class Strategy(Quality):
    """`held_out` is from refitting the gates without the cells that it scores."""

    dataset: str
    revision: int
    population: str
    targets: int
    platform: str
    axes: tuple[Axis, ...]
    steps: Annotated[tuple[GateStep, ...], Field(min_length=1)]
    held_out: Quality
    samples: tuple[SampleQuality, ...] = ()
    panel: tuple[PanelSize, ...] = ()
    pregates: tuple[PreGate, ...] = ()
    # The matrix row by row. It is empty if each file has its own.
    spill_channels: tuple[str, ...] = ()
    spillover: tuple[float, ...] = ()
    notes: tuple[str, ...] = ()

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            strategy = cls.model_validate_json(Path(path).read_bytes())
        except (OSError, ValidationError):
            raise InputError(
                f"{path} is not a strategy, as `vrquery gate --output` writes."
            ) from None
        if {name for step in strategy.steps for name in step.markers} - {
            a.name for a in strategy.axes
        }:
            raise InputError(f"A gate in {path} is on a marker that its axes do not list.")
        return strategy

    def save(self, path: str | os.PathLike[str]) -> None:
        """As JSON, which can be loaded again, or as Gating-ML 2.0 if the name ends in .xml."""
        from vrquery.gating.gating_ml import to_gating_ml
        from vrquery.io.tables_out import STRATEGY_SUFFIXES, check_output, replacing

        check_output(path := Path(path), STRATEGY_SUFFIXES)
        text = (
            self.model_dump_json(indent=2) if path.suffix.lower() == ".json" else to_gating_ml(self)
        )
        with replacing(path) as draft:
            draft.write_text(text, encoding="utf-8")


@dataclass(frozen=True)
class Gating:
    """A strategy, and whether it keeps each cell."""

    strategy: Strategy
    batches: "tuple[CellBatch, ...]"

    def cells(self) -> "pd.DataFrame":
        from vrquery.search.results import cells_frame

        return cells_frame(self.batches)

"""Derives a sample's scores, on any scale, from its stored statistics."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from vrquery.arrays import Floats
from vrquery.datasets import Calibration, Dataset
from vrquery.mem import scores
from vrquery.mem.calibration import Levels, calibrated, cell_value
from vrquery.store.stored import StoredDataset

# Numeric labels describe neighborhoods. Signs and words describe the `cell`, which is on the
# calibrated scale too but also weighs the cell's own value.
ScoreKind: TypeAlias = Literal["absolute", "relative", "calibrated", "cell"]

STATISTICS_FOR: dict[ScoreKind, tuple[str, str]] = {
    "absolute": ("median", "iqr"),
    "relative": ("median", "iqr"),
    "calibrated": ("median", "median"),
    "cell": ("median", "value"),
}


def levels_of(one: Calibration) -> Levels:
    return Levels(one.negative, one.boundary, one.positive, one.high, one.kind, one.confidence)


def background(info: Dataset, slot: int, batch: str) -> float | None:
    return None if info.platform == "mass" else info.markers[slot].calibration_in(batch).background


def raw_scores(
    info: Dataset, kind: ScoreKind, slot: int, batch: str, median: Floats, iqr: Floats
) -> Floats:
    """Absolute or relative MEM before scaling."""
    signal, marker = scores.magnitude(median, background(info, slot, batch)), info.markers[slot]
    if kind == "absolute":
        return scores.absolute_raw(signal, iqr, info.iqr_ref)
    return scores.relative_raw(signal, iqr, marker.signal, marker.iqr)


def derive(
    info: Dataset, kind: ScoreKind, slot: int, batch: str, median: Floats, other: Floats
) -> Floats:
    """`median` and `other` are the statistics that `STATISTICS_FOR` names."""
    if kind in ("absolute", "relative"):
        largest = info.largest_absolute if kind == "absolute" else info.largest_relative
        return scores.scaled(raw_scores(info, kind, slot, batch, median, other), largest)
    levels = levels_of(info.markers[slot].calibration_in(batch))
    return calibrated(cell_value(other, median) if kind == "cell" else median, levels)


def sample_scores(
    dataset: StoredDataset, sample: int, wanted: Sequence[tuple[ScoreKind, int]]
) -> list[Floats]:
    """One array for each (kind, marker slot)."""
    inputs = [[f"{name}_{slot}" for name in STATISTICS_FOR[kind]] for kind, slot in wanted]
    names = sorted({name for pair in inputs for name in pair})
    arrays = dict(zip(names, dataset.statistics(sample, names), strict=True))
    batch = dataset.info.samples[sample].batch
    return [
        derive(dataset.info, kind, slot, batch, arrays[median], arrays[other]).astype(np.float32)
        for (kind, slot), (median, other) in zip(wanted, inputs, strict=True)
    ]

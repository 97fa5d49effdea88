"""What the catalog knows about a dataset."""

import re
from typing import Literal, TypeAlias

from vrquery.errors import InputError
from vrquery.model import Frozen

Platform: TypeAlias = Literal["mass", "flow", "imaging", "cite"]
Species: TypeAlias = Literal["human", "mouse", "unknown"]


def check_dataset_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w .+()-]{0,99}(?<! )", name):
        raise InputError(
            "A dataset's name is 1 to 100 letters, digits, spaces and . _ + - ( ), "
            "and starts with a letter or digit."
        )


class Calibration(Frozen):
    """One marker's landmarks in one staining batch, in transformed units."""

    batch: str = ""
    negative: float
    boundary: float
    positive: float
    high: float
    kind: Literal["mixed", "negative", "positive"]
    confidence: float
    # What absolute and relative scores count as no signal. Mass cytometry does not use it.
    background: float
    set_by_user: bool = False


class Marker(Frozen):
    """`name` joins a pooled channel's members with `|`. A cofactor of 0 means no transform."""

    name: str
    channel: str
    cofactor: float
    # Over all cells: the reference for relative scores.
    signal: float = 0
    iqr: float = 0
    calibration: tuple[Calibration, ...] = ()

    def calibration_in(self, batch: str) -> Calibration:
        return next((one for one in self.calibration if one.batch == batch), self.calibration[0])


class Sample(Frozen):
    name: str
    cells: int
    # Before the pre-gate.
    source_cells: int
    batch: str = ""
    compensation: str = ""
    markers_missing: tuple[str, ...] = ()
    drifted: tuple[str, ...] = ()
    metadata: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)


class Column(Frozen):
    """Per-cell metadata."""

    name: str
    numeric: bool


class Dataset(Frozen):
    name: str
    revision: int = 1
    platform: Platform
    species: Species = "unknown"
    transformed: bool = False
    markers: tuple[Marker, ...]
    samples: tuple[Sample, ...]
    columns: tuple[Column, ...] = ()
    # Empty means all markers.
    neighbors_on: tuple[str, ...] = ()
    pooled: bool = False
    # Two columns each, or none.
    map: tuple[str, ...] = ()
    position: tuple[str, ...] = ()
    # Known to be one map of all samples, not one per file.
    map_is_shared: bool = False
    pregate: tuple[str, ...] = ()
    batch_column: str = ""
    scale_from: str = ""
    iqr_ref: float = 0
    largest_absolute: float = 0
    largest_relative: float = 0
    # The size of one arcsinh unit; not 1 only for data that came on another scale.
    unit: float = 1
    # Notes bear on every result. Advice is only on what `add` returns.
    notes: tuple[str, ...] = ()
    advice: tuple[str, ...] = ()

    @property
    def cells(self) -> int:
        return sum(sample.cells for sample in self.samples)

    @property
    def marker_names(self) -> list[str]:
        return [marker.name for marker in self.markers]

    @property
    def sample_columns(self) -> list[str]:
        return list(dict.fromkeys(key for sample in self.samples for key in sample.metadata))

"""What every reader returns: one file's cells, column by column."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from vrquery.arrays import Array

MOST_COLUMNS = 5000


class Channel(NamedTuple):
    """A column's header, or an FCS channel's $PnN and $PnS."""

    name: str
    label: str = ""

    @property
    def title(self) -> str:
        return self.label or self.name


class Amplifier(NamedTuple):
    """How an FCS channel's stored values map to linear ones."""

    gain: float = 1.0
    decades: float = 0.0
    offset: float = 1.0
    steps: float = 1.0

    def linear(self, stored: Array) -> Array:
        if self.decades:
            return np.asarray(self.offset * 10 ** (stored * (self.decades / self.steps)))
        return stored if self.gain == 1 else stored / self.gain


@dataclass(frozen=True)
class CellTable:
    """`columns` hold the values as stored: numbers, or objects that are text or None."""

    name: str
    channels: tuple[Channel, ...]
    columns: Sequence[Array]
    path: Path | None = None
    amplifiers: Mapping[int, Amplifier] = field(default_factory=dict)
    keywords: Mapping[str, str] = field(default_factory=dict)
    # Columns that the format itself marks as annotation, such as an AnnData's obs.
    annotations: frozenset[int] = frozenset()

    @property
    def cells(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @property
    def source(self) -> str:
        """What to call this table in a message."""
        return self.path.name if self.path and self.path.name.startswith(self.name) else self.name

    def is_numeric(self, column: int) -> bool:
        return self.columns[column].dtype.kind in "iuf"

    def linear(self, column: int) -> Array:
        return self.amplifiers.get(column, Amplifier()).linear(self.columns[column])

    def checksum(self) -> int:
        """Tells later whether a file still holds the numbers that were indexed."""
        total = 0
        for n, column in enumerate(self.columns):
            if self.is_numeric(n):
                total = zlib.crc32(np.ascontiguousarray(column).data, total)
        return total

    def take(self, rows: Array) -> Self:
        return replace(self, columns=[column[rows] for column in self.columns])

"""Reads FCS 2.0 to 3.2 and LMD files."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from vrquery.arrays import Array
from vrquery.errors import InputError
from vrquery.io.cell_table import MOST_COLUMNS, Amplifier, CellTable, Channel

_HEADER_BYTES = 58
_MOST_DATA_SETS = 2000
_EVENTS_PER_READ = 2048


def is_fcs(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.match(rb"FCS\d\.\d", file.read(6)))


def read_fcs(path: Path, name: str) -> list[CellTable]:
    """One table per data set. Later ones are named `name#2` and so on."""
    try:
        with path.open("rb") as file:
            return list(_data_sets(file, path, name))
    except _MalformedError as error:
        raise InputError(f"{path.name} is not a readable FCS file: {error}.") from None


class _MalformedError(Exception):
    pass


def _data_sets(file: BinaryIO, path: Path, name: str) -> Iterator[CellTable]:
    start, first = 0, None
    for number in range(1, _MOST_DATA_SETS + 1):
        data_set = _DataSet(file, start, path.stat().st_size)
        first = first or data_set
        # An LMD file repeats its events in a second data set of a newer FCS version.
        if data_set.version == first.version:
            yield data_set.table(path, name if number == 1 else f"{name}#{number}")
        step = data_set.integer("$NEXTDATA", default=0)
        if step == 0 or path.suffix.lower() == ".lmd":
            return
        start += step
    raise _MalformedError(f"it has more than {_MOST_DATA_SETS} data sets")


class _DataSet:
    def __init__(self, file: BinaryIO, start: int, file_size: int) -> None:
        self._file, self._start, self._size = file, start, file_size - start
        header = self._segment(0, _HEADER_BYTES - 1, "header")
        if not re.match(rb"FCS[23]\.\d", header):
            raise _MalformedError("it does not start with FCS2.0 to FCS3.2")
        self.version = header[3:6]
        offsets = [_integer(header[at : at + 8].strip() or b"0") for at in range(10, 42, 8)]
        self._header_span = (offsets[2], offsets[3])
        self.keywords = _parse_keywords(self._segment(offsets[0], offsets[1], "TEXT segment"))
        self._text_end = offsets[1]
        extra = self.integer("$BEGINSTEXT", default=0), self.integer("$ENDSTEXT", default=0)
        if 0 < extra[0] < extra[1] < self._size:
            self.keywords = _parse_keywords(self._segment(*extra, "extra TEXT")) | self.keywords

    def integer(self, keyword: str, default: int | None = None) -> int:
        if value := self.keywords.get(keyword):
            return _integer(value, keyword)
        if default is None:
            raise _MalformedError(f"the keyword {keyword} is missing")
        return default

    def table(self, path: Path, name: str) -> CellTable:
        if self.keywords.get("$MODE", "L").upper() != "L":
            raise _MalformedError("it holds histograms, not a list of events")
        count = self.integer("$PAR")
        if not 0 < count <= MOST_COLUMNS:
            raise _MalformedError(f"it claims {count} channels; 1 to {MOST_COLUMNS} are allowed")
        numbers = range(1, count + 1)
        channels = tuple(
            Channel(self.keywords.get(f"$P{n}N") or f"P{n}", self.keywords.get(f"$P{n}S", ""))
            for n in numbers
        )
        stored = self._read_columns([self._stored_type(n) for n in numbers])
        columns = [self._decode(n, column) for n, column in zip(numbers, stored, strict=True)]
        amplifiers = {n - 1: self._amplifier(n, channels[n - 1]) for n in numbers}
        return CellTable(name, channels, columns, path, amplifiers, self.keywords)

    def _segment(self, first: int, last: int, what: str) -> bytes:
        if not 0 <= first < last <= self._size:
            raise _MalformedError(f"its {what} lies outside the file, which may be truncated")
        self._file.seek(self._start + first)
        return self._file.read(last - first + 1).ljust(last - first + 1)

    def _kind(self, n: int) -> str:
        return (self.keywords.get(f"$P{n}DATATYPE") or self.keywords.get("$DATATYPE", "")).upper()

    def _byte_order(self) -> str:
        order = re.findall(r"\d", self.keywords.get("$BYTEORD", ""))
        if not order or order not in (sorted(order), sorted(order, reverse=True)):
            raise _MalformedError("its $BYTEORD is neither 1,2,3,4 nor 4,3,2,1")
        return "<" if order[0] == "1" else ">"

    def _stored_type(self, n: int) -> np.dtype[np.generic]:
        kind, bits = self._kind(n), self.integer(f"$P{n}B")
        if (kind, bits) in (("F", 32), ("D", 64)):
            return np.dtype(f"{self._byte_order()}f{bits // 8}")
        if kind == "I" and bits in (8, 16, 32, 64):
            return np.dtype(f"{self._byte_order()}u{bits // 8}")
        if kind == "I" and bits in (24, 40, 48, 56):
            return np.dtype((np.uint8, bits // 8))
        if kind == "A" and 0 < bits <= 32:
            return np.dtype(f"S{bits}")
        raise _MalformedError(f"channel {n} has data type '{kind}' with width {bits}")

    def _locate_events(self, event_bytes: int) -> tuple[int, int]:
        """Where the events start and how many there are.

        The header and TEXT both give the span, and either can be wrong or end a byte off.
        The one that fits the event count is believed; if both do, the one right after TEXT.
        """
        text_span = self.integer("$BEGINDATA", default=0), self.integer("$ENDDATA", default=0)
        spans = [span for span in (text_span, self._header_span) if span[0] >= _HEADER_BYTES]
        implied = (spans[0][1] - spans[0][0] + 2) // event_bytes if spans else None
        events = self.integer("$TOT", default=implied)
        if events <= 0:
            return 0, 0
        needed = events * event_bytes
        spare = {span: span[1] - span[0] + 1 - needed for span in spans}
        fitting = {span: abs(over) for span, over in spare.items() if -1 <= over < event_bytes}
        if not fitting:
            raise _MalformedError(f"its DATA segment does not hold the {events} events it claims")
        starts = {span[0] for span, off in fitting.items() if off == min(fitting.values())}
        starts = {start for start in starts if start + needed <= self._size}
        if not starts:
            raise _MalformedError(f"it is truncated: it ends before its {events} events do")
        if len(starts) > 1:
            starts &= {self._text_end + 1}
        if not starts:
            raise _MalformedError("its header and TEXT disagree on where the events start")
        return starts.pop(), events

    def _read_columns(self, types: list[np.dtype[np.generic]]) -> list[Array]:
        """Reads in pieces that fit the processor's cache, so columns come out contiguous."""
        event = np.dtype([(f"p{n}", stored) for n, stored in enumerate(types)])
        start, events = self._locate_events(event.itemsize)
        uniform = len(set(types)) == 1 and not types[0].shape
        if uniform:
            matrix = np.empty((len(types), events), types[0].newbyteorder("="))
            columns = list(matrix)
        else:
            columns = [np.empty(events, stored.newbyteorder("=")) for stored in types]
        self._file.seek(self._start + start)
        for at in range(0, events, _EVENTS_PER_READ):
            count = min(_EVENTS_PER_READ, events - at)
            piece = np.frombuffer(self._file.read(count * event.itemsize), event)
            if uniform:
                rows = piece.view(types[0]).reshape(count, -1).astype(matrix.dtype, copy=False)
                matrix[:, at : at + count] = rows.T
            else:
                for n, column in enumerate(columns):
                    column[at : at + count] = piece[f"p{n}"]
        return columns

    def _decode(self, n: int, column: Array) -> Array:
        if column.dtype.kind == "S":
            try:
                return column.astype(np.float64)
            except ValueError:
                raise _MalformedError(f"channel {n} holds text that is not a number") from None
        if column.ndim == 2:
            places = 256 ** np.arange(column.shape[1], dtype=np.uint64)
            column = column @ (places if self._byte_order() == "<" else places[::-1])
        if column.dtype.kind == "u" and (steps := self._number(f"$P{n}R", 0)) > 1:
            # Bits above the range are flags, not signal.
            bits = min(math.ceil(math.log2(steps)), 8 * column.itemsize)
            column &= column.dtype.type(2**bits - 1)
        return column

    def _number(self, keyword: str, default: float, part: int = 0) -> float:
        try:
            number = float(self.keywords[keyword].split(",")[part])
        except (KeyError, IndexError, ValueError):
            return default
        return number if math.isfinite(number) and number > 0 else default

    def _amplifier(self, n: int, channel: Channel) -> Amplifier:
        # Floats are linear whatever $PnE says: it is often left over from the instrument.
        decades = self._number(f"$P{n}E", 0) if self._kind(n) in ("I", "A") else 0
        if decades:
            steps = self._number(f"$P{n}R", 0)
            if decades > 30 or not steps:
                raise _MalformedError(f"channel {n} has an impossible logarithmic scale")
            return Amplifier(1, decades, self._number(f"$P{n}E", 1, part=1), steps)
        return Amplifier(1 if channel.name.lower() == "time" else self._number(f"$P{n}G", 1))


def _integer(text: str | bytes, what: str = "an offset in the header") -> int:
    try:
        number = int(text)
    except ValueError:
        number = -1
    if number < 0:
        raise _MalformedError(f"{what} is not a whole number")
    return number


def _parse_keywords(segment: bytes) -> dict[str, str]:
    # A doubled delimiter is part of a value; right after a keyword it ends an empty value.
    mark = re.escape(segment[:1])
    pair = rb"([^%b]++)(?:%b|\Z)((?:[^%b]++|%b%b)*+)" % ((mark,) * 5)
    return {
        _text(key).upper(): _text(value.replace(segment[:1] * 2, segment[:1]))
        for key, value in re.findall(pair, segment)
    }


def _text(raw: bytes) -> str:
    return raw.decode("utf-8", errors="replace").strip(" \0\r\n\t")

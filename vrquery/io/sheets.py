"""Reads CSV, TSV, Excel and Parquet files into named columns."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from statistics import median_high
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from vrquery.errors import InputError
from vrquery.io.cell_table import MOST_COLUMNS
from vrquery.io.numbers import with_numbers
from vrquery.io.text import decode

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".tab", ".csv.gz", ".tsv.gz", ".txt.gz")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
PARQUET_SUFFIXES = (".parquet", ".pq")

# Parquet metadata that lists, by position, columns which are never markers.
ANNOTATIONS_KEY = b"vrquery.annotations"

_HEAD_ROWS = 200
_NUMBER_LIKE = re.compile(r"[-+]?[\d.,][-+\d.,eE ]*")
_SUMMARY_ROW = re.compile(r"(?:grand |sub)?totals?:?|sum|mean|average", re.IGNORECASE)


class Sheet(NamedTuple):
    name: str
    headers: list[str]
    columns: list[pa.ChunkedArray]
    annotations: frozenset[int] = frozenset()

    def find(self, *wanted: str) -> int | None:
        """The position of the first of these headers that the sheet has, however it is typed."""
        keys = [header_key(header) for header in self.headers]
        return next((keys.index(key) for key in map(header_key, wanted) if key in keys), None)

    def texts(self, column: int) -> list[str]:
        return [as_text(value) for value in self.columns[column].to_pylist()]


def header_key(header: str) -> str:
    return re.sub(r"[\s_.-]+", "", header).casefold()


def as_text(value: object) -> str:
    if value is None or value != value:
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def read_sheets(path: Path, decimal: str | None = None) -> list[Sheet]:
    """The tables in a file, without title rows and empty rows. Only a workbook has several."""
    from python_calamine import CalamineError

    suffix = path.suffix.lower()
    try:
        if suffix in PARQUET_SUFFIXES:
            import pyarrow.parquet as pq

            table = pq.ParquetFile(path).read()
            marked = re.findall(rb"\d+", (table.schema.metadata or {}).get(ANNOTATIONS_KEY, b""))
            sheets = [Sheet("", table.column_names, table.columns, frozenset(map(int, marked)))]
        elif suffix in WORKBOOK_SUFFIXES:
            sheets = _read_workbook(path, decimal)
        else:
            sheets = _read_delimited(path, decimal)
    except (pa.ArrowException, OSError, csv.Error, CalamineError, InputError) as error:
        raise InputError(f"{path.name} cannot be read: {str(error).rstrip('.')}.") from None
    if not sheets:
        raise InputError(f"{path.name} is empty.")
    return sheets


def _read_workbook(path: Path, decimal: str | None) -> list[Sheet]:
    from python_calamine import CalamineWorkbook

    sheets = []
    with CalamineWorkbook.from_path(path) as workbook:
        for name in workbook.sheet_names:
            cells = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()
            rows = [[as_text(cell) for cell in row] for row in cells]
            if any(map(_filled, rows)):
                at = _header_position(rows[:_HEAD_ROWS])
                body = rows[at + 1 :]
                columns = [
                    pa.chunked_array([[row[n] for row in body]], pa.string())
                    for n in range(len(rows[at]))
                ]
                sheets.append(_tidy(name, rows[at], columns, decimal))
    return sheets


def _read_delimited(path: Path, decimal: str | None) -> list[Sheet]:
    import pyarrow.csv

    with pa.input_stream(path) as stream:
        content = decode(stream.read()).encode()
    lines = re.split(rb"(?<=\n)|(?<=\r)(?!\n)", content[: 1 << 22], maxsplit=4 * _HEAD_ROWS)
    head = [line.decode() for line in lines[:-1] + lines[-1:] * (len(lines) < 4 * _HEAD_ROWS)]
    if not "".join(head).strip():
        return []
    # Commas come last: in a file parted by anything else they can be decimal marks.
    separator = next((mark for mark in "\t;|" if _is_parted(_rows(head, mark))), ",")
    rows = _rows(head, separator)
    if not any(map(_filled, rows)):
        return []
    at = _header_position(rows)
    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    headers = next(islice(reader, at, None))
    body = [row for row in rows[at + 1 :] if _filled(row) and not row[0].startswith("#")]
    width = median_high(map(len, body)) if body else len(headers)
    if width == len(headers) + 1 and any(row[-1].strip() for row in body):
        headers = ["", *headers]  # R leaves the row names without a header
    elif width > len(headers) or not _filled(headers[width:]):
        headers = (headers + [""] * width)[:width]
    names = [str(n) for n in range(len(headers))]
    table = pyarrow.csv.read_csv(
        io.BytesIO(content[len("".join(head[: reader.line_num]).encode()) :] + b"\n"),
        pyarrow.csv.ReadOptions(column_names=names),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, invalid_row_handler=_skip_if_remark
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    return [_tidy("", headers, table.columns, decimal, comma_is_likely=separator == ";")]


def _rows(lines: Iterable[str], separator: str) -> list[list[str]]:
    return list(islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), _HEAD_ROWS))


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _has_number(cells: Iterable[str]) -> bool:
    return any(_NUMBER_LIKE.fullmatch(cell.strip()) for cell in cells)


def _later(rows: Sequence[Sequence[str]]) -> list[Sequence[str]]:
    """The rows that show what the data looks like, being past any title."""
    filled = [row for row in rows if _filled(row)]
    return filled[-max(len(filled) // 2, 3) :]


def _is_parted(rows: Sequence[Sequence[str]]) -> bool:
    later = _later(rows)
    return 2 * sum(len(row) > 1 for row in later) > len(later)


def _header_position(rows: Sequence[Sequence[str]]) -> int:
    """The first row that is as full as the data and as any other row of words."""
    later = _later(rows)
    fields = median_high(map(len, later))
    wordy = [_filled(row) for row in rows if not _has_number(row) and _filled(row) <= fields]
    wanted = max([median_high(map(_filled, later)), *wordy])
    at = next(n for n, row in enumerate(rows) if _filled(row) >= wanted)
    lacks_corner = at > 0 and _filled(rows[at - 1]) >= max(wanted - 1, 2)
    return at - 1 if lacks_corner and _has_number(rows[at][1:]) else at


def _skip_if_remark(row: "pa.csv.InvalidRow") -> str:
    is_remark = row.text.startswith("#") or (row.actual_columns == 1 and row.expected_columns > 2)
    is_cut_short = _has_number([row.text])
    return "skip" if not row.text.strip(' \t,;|"') or (is_remark and not is_cut_short) else "error"


def _is_units(first: Sequence[str], second: Sequence[str]) -> bool:
    """A row with no name and no number, whose words all stand above numbers."""
    below = [under for cell, under in zip(first, second, strict=True) if cell]
    return not first[0] and not _has_number(first) and all(_has_number([one]) for one in below)


def _tidy(
    name: str,
    headers: Sequence[str],
    columns: Sequence[pa.ChunkedArray],
    decimal: str | None,
    comma_is_likely: bool = False,
) -> Sheet:
    if len(columns) > MOST_COLUMNS:
        raise InputError(f"it has {len(columns)} columns, and the limit is {MOST_COLUMNS}")
    headers = [" ".join(header.split()) for header in headers]
    columns = [pc.utf8_trim(column, ' \t\xa0\0"') for column in columns]
    filled = [pc.not_equal(column, "") for column in columns]
    used = [n for n, header in enumerate(headers) if header or pc.any(filled[n]).as_py()]
    is_data = filled[0]
    for is_filled in filled[1:]:
        is_data = pc.or_(is_data, is_filled)
    repeats_header = pc.and_(*(pc.equal(columns[n], headers[n]) for n in (used[0], used[-1])))
    keep = pc.and_not(is_data, repeats_header)
    columns = [columns[n] if pc.all(keep).as_py() else columns[n].filter(keep) for n in used]
    if len(columns[0]) and _SUMMARY_ROW.fullmatch(columns[0][-1].as_py()):
        columns = [column[:-1] for column in columns]
    if len(columns[0]) > 1 and _is_units(*([one[n].as_py() for one in columns] for n in (0, 1))):
        columns = [column[1:] for column in columns]
    headers = [headers[n] or f"column {n + 1}" for n in used]
    return Sheet(name, headers, with_numbers(headers, columns, decimal, comma_is_likely))

"""Writes result tables. A file appears whole or not at all."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from vrquery.errors import InputError

TABLE_SUFFIXES = (".csv", ".parquet")
STRATEGY_SUFFIXES = (".json", ".xml")
FIGURE_SUFFIXES = (".png", ".pdf", ".svg")
# What a spreadsheet would run as a formula. A plain signed number is not one.
_FORMULA = r"^([=@\t\r]|[-+].*[^\d.]|[-+]$)"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    draft = path.with_name(f".{os.getpid()}-{path.name}")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {os.strerror(error.errno or 5)}.") from None
    finally:
        if draft.exists():
            draft.unlink()


def check_output(path: Path, suffixes: tuple[str, ...] = TABLE_SUFFIXES) -> None:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path.name} should end in {' or '.join(suffixes)}.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}.")


def write_tables(path: Path, tables: Iterable[pa.Table]) -> None:
    """One or more tables of the same columns, as CSV or Parquet by the file's extension."""
    check_output(path)
    with replacing(path) as draft, draft.open("wb") as file:
        if path.suffix.lower() == ".csv":
            for n, table in enumerate(tables):
                write_csv(table, file, header=n == 0)
        else:
            _write_parquet(iter(tables), file)


def write_csv(table: pa.Table, file: BinaryIO, header: bool = True) -> None:
    import pyarrow.csv

    names = _as_text(pa.array(table.column_names, pa.string())).to_pylist()
    columns = [_as_text(column.combine_chunks()) for column in table.columns]
    options = pyarrow.csv.WriteOptions(include_header=header)
    pyarrow.csv.write_csv(pa.Table.from_arrays(columns, names), file, options)


def _write_parquet(tables: Iterator[pa.Table], file: BinaryIO) -> None:
    import pyarrow.parquet as pq

    first = next(tables)
    names = [field.name for field in first.schema if pa.types.is_dictionary(field.type)]
    # Without Arrow's schema, dictionary columns read back as plain text everywhere.
    with pq.ParquetWriter(file, first.schema, use_dictionary=names, store_schema=False) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _as_text(column: pa.Array) -> pa.Array:
    """Text that looks like a formula gets a leading apostrophe, and so stays text."""
    if pa.types.is_dictionary(column.type):
        return _as_text(column.dictionary).take(column.indices)
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        return pc.replace_substring_regex(column, _FORMULA, r"'\1")
    return column.cast(pa.string()) if pa.types.is_null(column.type) else column

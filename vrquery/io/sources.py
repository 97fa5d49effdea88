"""Finds the files that a user means, and reads each with the right reader."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, Union

import pandas as pd

from vrquery.errors import InputError, listing
from vrquery.io import frames
from vrquery.io.cell_table import CellTable
from vrquery.io.fcs import is_fcs, read_fcs
from vrquery.io.sheets import PARQUET_SUFFIXES, TEXT_SUFFIXES, WORKBOOK_SUFFIXES, read_sheets
from vrquery.markers.channels import read_channel

if TYPE_CHECKING:
    from anndata import AnnData

Item: TypeAlias = Union[str, os.PathLike[str], pd.DataFrame, "AnnData"]
Data: TypeAlias = Union[Item, Sequence[Item], Mapping[str, Item]]  # noqa: UP007

_FCS_SUFFIXES = (".fcs", ".lmd")
_TABLE_SUFFIXES = (*TEXT_SUFFIXES, *WORKBOOK_SUFFIXES, *PARQUET_SUFFIXES, ".h5ad")


@dataclass(frozen=True)
class Source:
    """One file or in-memory table. It is read on demand, so a dataset need not fit in memory."""

    name: str
    content: Union[Path, pd.DataFrame, "AnnData"]
    layer: str | None = None
    decimal: str | None = None

    def read(self) -> list[CellTable]:
        if isinstance(self.content, pd.DataFrame):
            return [frames.table_from_frame(self.content, self.name)]
        if not isinstance(self.content, Path):
            return [frames.table_from_anndata(self.content, self.name, self.layer)]
        path = self.content
        if _is_fcs_file(path):
            return read_fcs(path, self.name)
        if path.suffix.lower() == ".h5ad":
            return [frames.read_h5ad(path, self.name, self.layer)]
        every = read_sheets(path, self.decimal)
        sheets = [sheet for sheet in every if _names_a_marker(sheet.headers)] or every[:1]
        names = [f"{self.name}#{sheet.name}" for sheet in sheets] if sheets[1:] else [self.name]
        return [frames.table_from_sheet(*pair, path) for pair in zip(sheets, names, strict=True)]


def sample_name(file_name: str) -> str:
    """A file's name less its extension. Extensions such as .001 number the tubes, and stay."""
    known = "|".join(map(re.escape, (*_FCS_SUFFIXES, *_TABLE_SUFFIXES)))
    return re.sub(rf"(?:{known})$", "", file_name, flags=re.IGNORECASE)


def find_sources(
    data: Data,
    default_name: str,
    *,
    layer: str | None = None,
    decimal: str | None = None,
    not_cells: Collection[Path] = (),
) -> tuple[list[Source], list[str]]:
    """The sources in `data`, and notes on what was passed over in its folders."""
    if isinstance(data, Mapping):
        items: list[tuple[str | None, Item]] = [(str(key), item) for key, item in data.items()]
    else:
        many = isinstance(data, Sequence) and not isinstance(data, str)
        items = [(None, item) for item in (data if many else [data])]  # type: ignore[union-attr]
    sources, notes = [], []
    for position, (name, item) in enumerate(items, start=1):
        if isinstance(item, str | os.PathLike):
            paths, passed_over = _files(Path(item).expanduser(), not_cells)
            if passed_over:
                notes.append(f"Not read in {item}: {listing(passed_over)}.")
            name = name if len(paths) == 1 else None
            sources += [Source(name or sample_name(p.name), p, layer, decimal) for p in paths]
        elif isinstance(item, pd.DataFrame) or hasattr(item, "obsm"):
            numbered = default_name if len(items) == 1 else f"{default_name}-{position}"
            sources.append(Source(name or numbered, item, layer, decimal))
        else:
            raise InputError(f"Expected a path, a DataFrame or an AnnData, not {type(item)}.")
    if not sources:
        raise InputError("No files were given.")
    return sources, notes


def _files(path: Path, not_cells: Collection[Path]) -> tuple[list[Path], list[str]]:
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    if not path.is_dir():
        return [path], []
    excluded = {other.resolve() for other in not_cells}
    entries = [
        entry
        for entry in sorted(path.iterdir())
        if not entry.name.startswith((".", "~$")) and entry.resolve() not in excluded
    ]
    files = [entry for entry in entries if entry.is_file()]
    tables = [file for file in files if file.name.lower().endswith(_TABLE_SUFFIXES)]
    # Beside FCS files, tables are metadata; beside other tables, .txt files are notes.
    chosen = (
        [file for file in files if _is_fcs_file(file)]
        or [file for file in tables if file.suffix.lower() != ".txt"]
        or tables
    )
    if not chosen:
        raise InputError(
            f"{path} has no FCS, CSV, TSV, Excel, Parquet or h5ad file directly in it."
        )
    return chosen, [entry.name for entry in entries if entry not in set(chosen)]


def _is_fcs_file(path: Path) -> bool:
    return path.suffix.lower() in _FCS_SUFFIXES or is_fcs(path)


def _names_a_marker(headers: Sequence[str]) -> bool:
    return any(marker.known for header in headers for marker in read_channel(header).markers)

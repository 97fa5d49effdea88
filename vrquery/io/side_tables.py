"""The small tables that come with the cells: sample metadata, the panel, a spillover matrix."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from vrquery.arrays import Floats
from vrquery.errors import InputError, listing
from vrquery.io.frames import as_column
from vrquery.io.sheets import Sheet, read_sheets
from vrquery.io.sources import sample_name

Table: TypeAlias = str | os.PathLike[str] | pd.DataFrame

_NOT_A_MARKER = ("", "-", "none", "exclude", "no")


def read_table(table: Table, decimal: str | None = None) -> Sheet:
    if isinstance(table, pd.DataFrame):
        has_labels = table.index.name is not None or table.index.dtype.kind not in "iu"
        frame = table.reset_index() if has_labels else table
        columns = [pa.chunked_array([pa.array(as_column(one))]) for _, one in frame.items()]
        return Sheet("", [str(header).strip() for header in frame.columns], columns)
    path = Path(table).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    return read_sheets(path, decimal)[0]


def join_samples(
    sheet: Sheet, files: Mapping[str, str], *, every_sample: bool = True
) -> dict[str, dict[str, str]]:
    """Each sample's row of metadata. `files` gives each sample's file, less the extension."""
    if twice := [name for name, n in Counter(map(str.casefold, sheet.headers)).items() if n > 1]:
        raise InputError(f"The samples table has two columns named {listing(twice)}.")
    texts = [sheet.texts(n) for n in range(len(sheet.headers))]
    known = {_name_key(name) for pair in files.items() for name in pair}
    usual = sheet.find("file", "filename", "sample", "samplename", "sampleid")
    key = max(
        range(len(texts)), key=lambda n: (len(known & set(map(_name_key, texts[n]))), n == usual)
    )
    keys = [_name_key(text) for text in texts[key]]
    if not known.intersection(keys):
        raise InputError(
            "No column of the samples table holds the names of the samples or their files. "
            f"The columns are {listing(sheet.headers)}; the samples are {listing(files)}."
        )
    row_of = {name: row for row, name in enumerate(keys)}
    rows = {
        sample: row_of.get(_name_key(sample), row_of.get(_name_key(file)))
        for sample, file in files.items()
    }
    named = list(enumerate(text or "(blank)" for text in texts[key]))
    problems = {
        "Samples without a row": [name for name, row in rows.items() if row is None] * every_sample,
        "Rows without a sample": [text for row, text in named if keys[row] not in known],
        "Names on several rows": [text for row, text in named if row_of[keys[row]] != row],
    }
    if any(problems.values()):
        details = " ".join(
            f"{what}: {listing(names)}." for what, names in problems.items() if names
        )
        raise InputError(f"The samples table does not join on '{sheet.headers[key]}'. {details}")
    others = [n for n, name in enumerate(sheet.headers) if n != key or key != usual]
    return {
        sample: {sheet.headers[n]: texts[n][row] for n in others}
        for sample, row in rows.items()
        if row is not None
    }


def _name_key(name: str) -> str:
    return " ".join(sample_name(re.split(r"[/\\]", name)[-1]).casefold().split()) or name


class PanelRow(NamedTuple):
    """`marker` is empty to exclude the channel, and None to leave it as it was read."""

    channel: str
    label: str
    marker: str | None
    cofactor: float | None


def read_panel(table: Table, decimal: str | None = None) -> list[PanelRow]:
    sheet = read_table(table, decimal)
    channel, marker = sheet.find("channel", "fcs_colname"), sheet.find("marker", "antigen")
    label, cofactor = sheet.find("label"), sheet.find("cofactor")
    if channel is None or (marker is None and cofactor is None):
        raise InputError(
            "A panel table needs the columns channel and marker or cofactor, but this one has "
            f"{listing(sheet.headers)}. `vrquery inspect --write-panel FILE` writes one to edit."
        )
    blank = [""] * len(sheet.columns[0])
    columns = [blank if n is None else sheet.texts(n) for n in (channel, label, marker, cofactor)]
    rows = []
    for name, stain, target, number in zip(*columns, strict=True):
        if number and not (re.fullmatch(r"\d*\.?\d+(e-?\d+)?", number) and float(number) > 0):
            raise InputError(
                f"The panel's cofactor for {name} is '{number}', not a number above 0."
            )
        chosen = None if marker is None else "" if target.lower() in _NOT_A_MARKER else target
        # A leading apostrophe is how our own CSV files keep text from becoming a formula.
        names = name.removeprefix("'"), stain.removeprefix("'")
        rows.append(PanelRow(*names, chosen, float(number) if number else None))
    return rows


class Spillover(NamedTuple):
    """`matrix[i, j]` is the share of channel i's dye that channel j sees."""

    channels: Sequence[str]
    matrix: Floats


def spillover_in(keywords: Mapping[str, str]) -> Spillover | None:
    """The matrix in an FCS file's keywords, if it has a complete one."""
    found = (keywords.get(key) for key in ("$SPILLOVER", "SPILL", "$SPILL", "SPILLOVER"))
    count, *items = (item.strip() for item in next(filter(None, found), "").rstrip(",").split(","))
    if not count.isdecimal() or len(items) <= int(count):  # some instruments write names only
        return None
    size = int(count)
    try:
        return Spillover(items[:size], np.array(items[size:], float).reshape(size, size))
    except ValueError:
        raise InputError(
            f"A file's spillover matrix is not {size} by {size} numbers. "
            "Pass --compensation a CSV file, or none."
        ) from None


def read_spillover(table: Table, decimal: str | None = None) -> Spillover:
    """A square table with channel names above it, and perhaps also down its left side."""
    sheet = read_table(table, decimal)
    size = len(sheet.columns[0])
    headers, columns = sheet.headers[-size:], sheet.columns[-size:]
    if not 0 <= len(sheet.headers) - size <= 1 or any(pa.types.is_string(c.type) for c in columns):
        raise InputError("A compensation table needs one row of numbers for each channel column.")
    names = [header.partition("::")[0].strip() for header in headers]
    matrix = np.column_stack([column.to_numpy() for column in columns]).astype(float)
    rows = [text.partition("::")[0].strip().casefold() for text in sheet.texts(0)]
    if sorted(rows) == sorted(map(str.casefold, names)):
        matrix = matrix[[rows.index(name.casefold()) for name in names]]
    diagonal = matrix.diagonal()
    if not (np.allclose(diagonal, 1, rtol=0.001) or np.allclose(diagonal, 100, rtol=0.001)):
        raise InputError("A spillover matrix has 1 or 100 down its diagonal; this one does not.")
    return Spillover(names, matrix / diagonal[:, None])

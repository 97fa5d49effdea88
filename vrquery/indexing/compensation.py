"""Decides whether a file needs compensation, and applies it. Never twice."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vrquery.errors import InputError, listing
from vrquery.indexing.options import AddOptions
from vrquery.indexing.roles import find_channel
from vrquery.io.cell_table import CellTable
from vrquery.io.side_tables import Spillover, read_spillover, spillover_in
from vrquery.markers.channels import read_channel
from vrquery.mem.transform import compensate, spill_evidence

_WORST_CONDITION = 1e8


class Compensation(NamedTuple):
    """What will be done to one file, in words, and the matrix if there is one to apply."""

    summary: str
    spillover: Spillover | None = None


def plan_compensation(
    tables: Sequence[CellTable], options: AddOptions, transformed: bool
) -> list[Compensation]:
    mode = options.compensation_mode
    if mode == "none":
        return [Compensation("none, as asked")] * len(tables)
    given = None if mode else read_spillover(options.compensation, options.decimal)
    plans = [_by_declaration(table, given, mode, transformed) for table in tables]
    if mode != "auto":
        return plans
    # Programs save compensated values and leave the matrix in, so the values have the last word.
    evidence = [_evidence(table, plan.spillover) for table, plan in zip(tables, plans, strict=True)]
    overall = np.sum(evidence, axis=0)
    for n, own in enumerate(evidence):
        present, removed = own if sum(own) >= 3 else overall
        if plans[n].spillover and 2 * removed > present:
            plans[n] = Compensation("none: the values are already compensated")
    return plans


def linearized(table: CellTable, spillover: Spillover | None) -> CellTable:
    """The table with amplifiers undone and compensation applied."""
    columns = [table.linear(n) for n in range(len(table.columns))]
    if spillover:
        positions = positions_in(table, spillover)
        observed = np.array([columns[n] for n in positions], np.float32)
        for n, values in zip(positions, compensate(observed, spillover.matrix), strict=True):
            columns[n] = values
    return replace(table, columns=columns, amplifiers={})


def _by_declaration(
    table: CellTable, given: Spillover | None, mode: str | None, transformed: bool
) -> Compensation:
    done = ""
    if any("compensated" in read_channel(*channel).tags for channel in table.channels):
        done = "the channels are already compensated"
    elif any(re.fullmatch(r"unmixed.*", value, re.I) for value in table.keywords.values()):
        done = "the channels are already unmixed"
    elif transformed:
        done = "the values are already transformed"
    if done and mode != "auto":
        raise InputError(f"{table.source} cannot be compensated: {done}.")
    spillover = None if done else given or spillover_in(table.keywords)
    if spillover is None:
        if mode == "file":
            raise InputError(f"{table.source} has no spillover matrix.")
        return Compensation(f"none: {done or 'the file has no matrix'}")
    if np.array_equal(spillover.matrix, np.eye(len(spillover.matrix))):
        return Compensation("none: the matrix is the identity")
    positions_in(table, spillover)
    if (
        not np.isfinite(spillover.matrix).all()
        or np.linalg.cond(spillover.matrix) > _WORST_CONDITION
    ):
        raise InputError(f"The spillover matrix for {table.source} cannot be inverted.")
    return Compensation("from the given table" if given else "from the file's matrix", spillover)


def positions_in(table: CellTable, spillover: Spillover) -> list[int]:
    """The matrix names channels in an order of its own, sometimes by number."""
    numbered = {str(n + 1): n for n in range(len(table.channels))}
    channels = [one._replace(name=one.name.partition("::")[0].strip()) for one in table.channels]
    found = {name: find_channel(channels, name) for name in spillover.channels}
    found = {name: numbered.get(name) if n is None else n for name, n in found.items()}
    positions = [n for n in found.values() if n is not None and table.is_numeric(n)]
    if len(set(positions)) < len(spillover.channels):
        lacking = [name for name, n in found.items() if n not in positions] or spillover.channels
        raise InputError(
            f"The spillover matrix names channels that {table.source} does not have once each: "
            f"{listing(lacking)}. Pass --compensation a CSV file, or none if it is compensated."
        )
    return positions


def _evidence(table: CellTable, spillover: Spillover | None) -> tuple[int, int]:
    if spillover is None:
        return 0, 0
    observed = np.array([table.linear(n) for n in positions_in(table, spillover)], float)
    observed = observed[:, np.isfinite(observed).all(axis=0)]
    return spill_evidence(observed, spillover.matrix) if observed.size else (0, 0)

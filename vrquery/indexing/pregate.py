"""Conditions that cells must pass to be indexed."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from vrquery.arrays import Array, Floats, Mask
from vrquery.conditions import as_number, satisfies
from vrquery.errors import InputError, listing
from vrquery.indexing.roles import Role, find_role
from vrquery.io.cell_table import CellTable
from vrquery.markers.non_markers import VIABILITY
from vrquery.mem.calibration import CLEAR_GAP, fit_levels
from vrquery.mem.transform import arcsinh

_COMPARISON = re.compile(r"(.+?)\s*(<=|>=|!=|==?|<|>)\s*([^<>=]+)")
_SIGNED = re.compile(r"(.+?)\s*(?:(\+|pos(?:itive)?|hi(?:gh)?)|-|neg(?:ative)?|low?)", re.I)
_NORMAL_MAD = 1.4826

Glimpses = Sequence[tuple[CellTable, Sequence[Role]]]


class Condition(NamedTuple):
    """On compensated, untransformed values. `column` can be a ratio, `A/B`."""

    column: str
    comparison: str
    value: str
    asked_as: str = ""

    def __str__(self) -> str:
        text = f"{self.column} {self.comparison} {self.value}"
        return f"{self.asked_as} ({text})" if self.asked_as else text


def passes(table: CellTable, roles: Sequence[Role], conditions: Sequence[Condition]) -> Mask:
    passing = np.ones(table.cells, bool)
    for column, comparison, value, _ in conditions:
        passing &= satisfies(_column(table, roles, column), comparison, [value])
    return passing


def plan_pregate(
    texts: Sequence[str], glimpses: Glimpses, platform: str, cofactor_for: Callable[[Floats], float]
) -> list[Condition]:
    """Turns words such as `live` into cutoffs, each found among the cells left by those before."""
    conditions: list[Condition] = []

    def pooled(column: str) -> Floats:
        values = np.concatenate(
            [_column(*one, column)[passes(*one, conditions)] for one in glimpses]
        )
        if values.dtype == object or not np.isfinite(values).any():
            raise InputError(f"--keep finds no numbers in {column} to place a cutoff among.")
        return np.asarray(values[np.isfinite(values)])

    for text in texts:
        if found := _COMPARISON.fullmatch(text):
            column, comparison, value = (part.strip(' "') for part in found.groups())
            if comparison[0] in "<>" and np.isnan(as_number(value)):
                raise InputError(f"--keep '{text}' needs a number after {comparison}.")
            conditions.append(Condition(column, comparison.replace("==", "="), value))
        elif re.fullmatch("singlets?", text, re.IGNORECASE):
            conditions += _singlets(glimpses[0][1], pooled)
        else:
            column, keep_high = _stain(text, glimpses[0][1])
            values = pooled(column)
            cutoff = _cutoff(values, platform, cofactor_for(values))
            conditions.append(Condition(column, ">=" if keep_high else "<", f"{cutoff:.4g}", text))
    return conditions


def _stain(text: str, roles: Sequence[Role]) -> tuple[str, bool]:
    if text.lower() == "live":
        # Calcein marks the living; every other viability stain marks the dead.
        for role in roles:
            if role.reason == VIABILITY:
                return role.channel.title, "calcein" in role.channel.title.lower()
        raise InputError("--keep live needs a viability channel. Name one: --keep 'Dead < 100'.")
    if found := _SIGNED.fullmatch(text):
        return found[1], bool(found[2])
    raise InputError(
        f"--keep cannot read '{text}'. It takes live, singlet, CD45 low, CD45 high, "
        "or a comparison such as 'FSC-A > 30000'."
    )


def _cutoff(values: Floats, platform: str, cofactor: float) -> float:
    """The calibrated boundary. A single population is left whole, on the side where it sits."""
    ranked = np.sort(arcsinh(values, cofactor))
    levels = fit_levels(ranked, platform)
    cutoff = levels.boundary
    if levels.kind != "mixed" or levels.confidence <= CLEAR_GAP:
        low, high = _bulk(ranked)
        cutoff = min(low, levels.negative / 2) if levels.negative > 2.5 else max(high, cutoff)
    return float(np.sinh(cutoff) * cofactor) if cofactor else cutoff


def _singlets(roles: Sequence[Role], pooled: Callable[[str], Floats]) -> list[Condition]:
    if all(find_role(roles, name) is not None for name in ("FSC-A", "FSC-H")):
        return [Condition("FSC-A/FSC-H", "<", f"{_bulk(pooled('FSC-A/FSC-H'))[1]:.4g}", "singlet")]
    for role in roles:
        if role.reason.startswith("DNA"):
            low, high = np.sinh(_bulk(np.arcsinh(pooled(role.channel.title))))
            return [
                Condition(role.channel.title, comparison, f"{limit:.4g}", "singlet")
                for comparison, limit in ((">", low), ("<", high))
            ]
    raise InputError("--keep singlet needs FSC-A and FSC-H, or a DNA channel.")


def _bulk(values: Floats) -> tuple[float, float]:
    """Three robust standard deviations either side of the median."""
    median = float(np.median(values))
    reach = 3 * _NORMAL_MAD * float(np.median(np.abs(values - median)))
    return median - reach, median + reach


def channels_of(table: CellTable, roles: Sequence[Role], name: str) -> list[int]:
    """The channel that a condition names, or the two of its ratio."""
    if (n := find_role(roles, name)) is not None:
        return [n]
    top, bottom = (find_role(roles, part) for part in name.partition("/")[::2])
    if top is None or bottom is None or not (table.is_numeric(top) and table.is_numeric(bottom)):
        channels = listing(role.marker or role.channel.title for role in roles)
        raise InputError(f"--keep names '{name}', which {table.source} lacks. It has: {channels}.")
    return [top, bottom]


def _column(table: CellTable, roles: Sequence[Role], name: str) -> Array:
    top, *bottom = (table.columns[n] for n in channels_of(table, roles, name))
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(top / bottom[0] if bottom else top)

"""Gives each channel of a file its role: one marker, or metadata and the reason why."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from vrquery.errors import InputError, listing
from vrquery.io.cell_table import CellTable, Channel
from vrquery.io.side_tables import PanelRow
from vrquery.markers.channels import REAGENT_TAGS, ChannelReading, read_channel
from vrquery.markers.vocabulary import identify, marker_key

_MEASUREMENT_TAGS = REAGENT_TAGS | {"labelled", "mass", "wavelength", "mean", "median"}
_LESSER_TAGS = ("height", "compartment", "median", "transformed")
_NUMBER = re.compile(r"[-+]?[\d.,]*\d(?:e[-+]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Role:
    """`marker` is empty for metadata. A duplicate has no marker, but its reading still does."""

    channel: Channel
    reading: ChannelReading
    marker: str = ""
    reason: str = ""
    cofactor: float | None = None
    chosen_by_user: bool = False


def find_channel(channels: Sequence[Channel], name: str) -> int | None:
    """The channel of this $PnN, $PnS or header: as typed, or else in any letter case."""
    for fold in (str, str.casefold):
        for position, channel in enumerate(channels):
            if fold(name.strip()) in map(fold, filter(None, channel)):
                return position
    return None


def find_role(roles: Sequence[Role], name: str) -> int | None:
    """The channel of this name, or the one that measures this marker."""
    keys = [marker_key(role.marker) for role in roles]
    if (position := find_channel([role.channel for role in roles], name)) is not None:
        return position
    key = marker_key(identify(name).name)
    return keys.index(key) if key and key in keys else None


def assign_roles(
    table: CellTable, panel: Sequence[PanelRow], reserved: Collection[str]
) -> list[Role]:
    """`reserved` columns were named in options, so they are metadata unless clearly markers."""
    readings = [read_channel(*channel) for channel in table.channels]
    known = [one for one in readings if any(marker.known for marker in one.markers)]
    all_known_are_tagged = bool(known) and all(one.tags & _MEASUREMENT_TAGS for one in known)
    set_aside = {find_channel(table.channels, name) for name in reserved}
    roles = []
    for n, (channel, reading) in enumerate(zip(table.channels, readings, strict=True)):
        reason = reading.reason
        if n in table.annotations:
            reason = "annotation"
        elif not table.is_numeric(n):
            _refuse_stray_text(table, n, reading)
            reason = reason or "text"
        elif reading.markers and reading not in known and not reading.tags & _MEASUREMENT_TAGS:
            is_plain = all_known_are_tagged or not known or n in set_aside
            if is_plain or _looks_like_codes(table, n) or len(reading.name) < 3:
                reason = "nothing shows it to be an antibody"
        role = Role(channel, replace(reading, markers=()) if reason else reading, reason=reason)
        roles.append(_with_panel(role, table, n, panel) or replace(role, marker=role.reading.name))
    return roles


def settle_duplicates(roles: Sequence[Role], brightness: Mapping[Channel, float]) -> list[Role]:
    """Of the channels that name one marker, one is used.

    Area beats height, the whole cell a compartment, mean median, and raw transformed. Of those
    left, the brightest wins. Different phospho sites are different markers.
    """
    rivals = defaultdict(list)
    for n, role in enumerate(roles):
        if role.marker:
            rivals[marker_key(role.marker)].append(n)

    def rank(n: int) -> tuple[object, ...]:
        tags = roles[n].reading.tags
        return *(tag in tags for tag in _LESSER_TAGS), -brightness.get(roles[n].channel, 0)

    settled = list(roles)
    for group in rivals.values():
        sites = {roles[n].reading.site for n in group}
        if len(sites) == len(group) > 1 and not any(roles[n].chosen_by_user for n in group):
            for n in group:
                settled[n] = replace(
                    roles[n], marker=f"{roles[n].marker} {roles[n].reading.site}".strip()
                )
            continue
        best = min(group, key=rank)
        for n in set(group) - {best}:
            reason = f"{roles[n].marker} is taken from {roles[best].channel.name}"
            settled[n] = replace(roles[n], marker="", reason=reason)
    return settled


def check_panel_is_used(panel: Sequence[PanelRow], channels: Iterable[Channel]) -> None:
    seen = set(channels)
    if unused := [row.channel for row in panel if not any(_describes(row, one) for one in seen)]:
        raise InputError(f"The panel table names channels that no file has: {listing(unused)}.")


def metadata_titles(roles: Sequence[Role]) -> dict[int, str]:
    """A distinct column name for each channel that is not a marker."""
    titles: dict[int, str] = {}
    taken = {"_cell"}
    for n, role in enumerate(roles):
        if not role.marker:
            # Labels such as `FSC-Height` or `Time (10 sec.)` only restate the channel's name.
            restated = role.reason in ("time", "scatter")
            first = (role.channel.name if restated else role.channel.title) or f"column {n + 1}"
            choices = (first, role.channel.name, f"{first} ({n + 1})")
            titles[n] = next(one for one in choices if one and one.casefold() not in taken)
            taken.add(titles[n].casefold())
    return titles


def _describes(row: PanelRow, channel: Channel) -> bool:
    def same(one: str, other: str) -> bool:
        return one.casefold().split() == other.casefold().split()

    if row.label:
        return same(row.channel, channel.name) and same(row.label, channel.label)
    return same(row.channel, channel.name) or same(row.channel, channel.title)


def _with_panel(role: Role, table: CellTable, n: int, panel: Sequence[PanelRow]) -> Role | None:
    rows = {row[2:] for row in panel if _describes(row, role.channel)}
    if len(rows) > 1:
        raise InputError(f"The panel table has two different rows for {role.channel.name}.")
    if not rows:
        return None
    marker, cofactor = rows.pop()
    if marker is None:
        return replace(role, marker=role.reading.name, cofactor=cofactor)
    if not marker:
        reading = replace(role.reading, markers=())
        return Role(role.channel, reading, reason=role.reason or "excluded by the panel table")
    if not table.is_numeric(n):
        raise InputError(f"The panel table makes {role.channel.name} a marker, but it holds text.")
    parts = [part.strip() for part in marker.split("|") if marker_key(part)]
    markers = tuple(identify(part) for part in parts if part != "dump")
    reading = ChannelReading(markers, pooled=len(parts) > 1, tags=role.reading.tags)
    return Role(role.channel, reading, reading.name, cofactor=cofactor, chosen_by_user=True)


def _looks_like_codes(table: CellTable, n: int) -> bool:
    """Row numbers, or a few whole numbers that stand for groups."""
    values = table.columns[n]
    distinct = np.unique(values[np.isfinite(values)])
    if len(values) < 50 or (distinct != np.round(distinct)).any():
        return False
    return len(distinct) <= 2 or (
        len(distinct) == len(values) and bool((np.diff(values) > 0).all())
    )


def _refuse_stray_text(table: CellTable, n: int, reading: ChannelReading) -> None:
    """A marker must not vanish because one of its cells holds a remark."""
    texts = [text for text in table.columns[n] if text is not None]
    stray = [text for text in texts if not _NUMBER.fullmatch(text)]
    if texts and len(stray) <= len(texts) / 2 and any(one.known for one in reading.markers):
        raise InputError(
            f"Column {table.channels[n].name} of {table.source} has '{(stray or texts)[0]}' "
            "among its numbers. Correct it, or leave the cell empty and pass --drop-incomplete."
        )

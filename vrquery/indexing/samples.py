"""Turns surveyed files into named samples of transformed cells."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from vrquery.arrays import Array, Floats, Integers
from vrquery.datasets import Sample
from vrquery.errors import InputError, listing
from vrquery.indexing.compensation import Compensation, linearized, positions_in
from vrquery.indexing.pregate import Condition, channels_of, passes
from vrquery.indexing.roles import Role, find_role, metadata_titles
from vrquery.indexing.survey import Glimpse, Survey, split_rows
from vrquery.io.cell_table import CellTable
from vrquery.io.side_tables import join_samples, read_table
from vrquery.markers.vocabulary import marker_key
from vrquery.mem.transform import arcsinh
from vrquery.store.segments import Origin

MOST_SAMPLES = 20_000


@dataclass
class LoadedSample:
    """`values` is cells by `slots`, the dataset's markers that this sample has."""

    info: Sample
    origin: Origin
    rows: Integers
    slots: list[int]
    values: Floats
    columns: dict[str, Array]
    # What to find neighbors on, when that is not all markers.
    points: Floats | None


class SampleLoader:
    """Names are settled at once, so that a bad samples table fails before any indexing."""

    def __init__(self, survey: Survey, neighbors_on: Sequence[str]) -> None:
        self._survey, self._neighbors_on = survey, neighbors_on
        self._slots = {marker_key(marker.name): n for n, marker in enumerate(survey.markers)}
        self._spelling = (
            {name.casefold(): name for name in survey.base.column_names} if survey.base else {}
        )
        self.notes: list[str] = []
        self.identities = _identities(survey)
        for glimpse in survey.glimpses:
            self._neighbor_columns(glimpse.table, glimpse.roles)

    def __iter__(self) -> Iterator[LoadedSample]:
        survey = self._survey
        sources = {id(one.source): one.source for one in survey.glimpses}.values()
        tables = (table for source in sources for table in source.read())
        for glimpse, plan, table in zip(survey.glimpses, survey.compensation, tables, strict=True):
            if (table.channels, table.cells) != (glimpse.table.channels, glimpse.cells):
                raise InputError(f"{table.source} changed while it was being indexed.")
            column = survey.splitting_column(table)
            groups = {"": np.arange(table.cells)} if column is None else split_rows(table, column)
            origin = _origin(glimpse, table, plan, self._slots, survey.pregate)
            table = linearized(table, plan.spillover)
            passing = passes(table, glimpse.roles, survey.pregate)
            for group, rows in groups.items():
                name, metadata = self.identities[table.name, group]
                info = Sample(
                    name=name,
                    cells=0,
                    source_cells=len(rows),
                    compensation=plan.summary,
                    metadata=metadata,
                )
                if loaded := self._load(info, origin, table, glimpse.roles, rows[passing[rows]]):
                    yield loaded
                else:
                    self.notes.append(f"{name} is left out: none of its cells is kept.")

    def _neighbor_columns(self, table: CellTable, roles: Sequence[Role]) -> list[int]:
        found = {name: find_role(roles, name) for name in self._neighbors_on}
        if lacking := [name for name, n in found.items() if n is None or not table.is_numeric(n)]:
            numeric = [
                r.marker or r.channel.title for n, r in enumerate(roles) if table.is_numeric(n)
            ]
            raise InputError(
                f"--neighbors-on names {listing(lacking)}, which {table.source} has no numbers "
                f"for. Its last numeric columns are {listing(numeric[-12:])}."
            )
        return [n for n in found.values() if n is not None]

    def _load(
        self, info: Sample, origin: Origin, table: CellTable, roles: Sequence[Role], rows: Integers
    ) -> LoadedSample | None:
        markers, is_whole = self._survey.markers, len(rows) == table.cells

        def column(n: int) -> Array:
            return table.columns[n] if is_whole else table.columns[n][rows]

        slot_of = {n: self._slots.get(marker_key(role.marker)) for n, role in enumerate(roles)}
        with np.errstate(over="ignore"):
            numbers = {
                n: arcsinh(column(n), markers[slot].cofactor)
                for n, slot in slot_of.items()
                if slot is not None
            }
        # A column without a single value was not measured in this sample.
        slots = {slot_of[n] or 0: n for n, values in numbers.items() if not np.isnan(values).all()}
        slots = dict(sorted(slots.items()))
        axes = self._neighbor_columns(table, roles)
        numbers |= {n: column(n) for n in axes if n not in numbers}
        complete = np.ones(len(rows), bool)
        for n in {*slots.values(), *axes}:
            finite = np.isfinite(numbers[n])
            if not (self._survey.options.drop_incomplete or finite.all()):
                raise InputError(
                    f"{roles[n].channel.title} in {table.source} is missing or infinite for "
                    f"{(~finite).sum()} of {len(rows)} cells, the first being cell "
                    f"{rows[~finite][0]}. Pass --drop-incomplete to leave such cells out."
                )
            complete &= finite
        if not complete.all():
            self.notes.append(f"{info.name}: {(~complete).sum()} incomplete cells are left out.")
            return self._load(info, origin, table, roles, rows[complete])
        if not len(rows) or not slots:
            return None
        missing = tuple(one.name for slot, one in enumerate(markers) if slot not in slots)
        return LoadedSample(
            info.model_copy(update={"cells": len(rows), "markers_missing": missing}),
            origin,
            rows,
            list(slots),
            np.array([numbers[n] for n in slots.values()]).T.copy(),
            {
                self._spelling.setdefault(title.casefold(), title): column(n)
                for n, title in metadata_titles(roles).items()
            },
            np.column_stack([numbers[n] for n in axes]).astype(np.float64) if axes else None,
        )


def _identities(survey: Survey) -> dict[tuple[str, str], tuple[str, dict[str, str]]]:
    """The name and metadata of each (table, group)."""
    options = survey.options
    keys = [(one.table.name, group) for one in survey.glimpses for group in one.groups or [""]]
    if len(keys) > MOST_SAMPLES:
        raise InputError(f"That makes {len(keys)} samples; the limit is {MOST_SAMPLES}.")
    _refuse_repeats([one.table.name for one in survey.glimpses], "Rename the files")
    uses, per_table = Counter(group.casefold() for _, group in keys), Counter(t for t, _ in keys)

    def name_of(table: str, group: str) -> str:
        if not options.sample_column:
            return f"{table}#{group}" if per_table[table] > 1 else table
        return group if uses[group.casefold()] == 1 else f"{table}#{group}"

    files = {name_of(*key): key[0] for key in keys}
    rows: dict[str, dict[str, str]] = {name: {} for name in files}
    if options.samples is not None:
        rows = join_samples(read_table(options.samples, options.decimal), files)
    names = list(files)
    if wanted := options.name_column:
        header = next((h for h in rows[names[0]] if h.casefold() == wanted.casefold()), None)
        if header is None:
            raise InputError(f"--name-column needs a --samples table with a column '{wanted}'.")
        names = [rows[name][header] or name for name in files]
    earlier = [sample.name for sample in survey.base.info.samples] if survey.base else []
    _refuse_repeats([*earlier, *names], "Give each its own name, or remove the old one first")
    return dict(zip(keys, zip(names, (rows[name] for name in files), strict=True), strict=True))


def _refuse_repeats(names: Sequence[str], remedy: str) -> None:
    counts = Counter(map(str.casefold, names))
    if repeated := dict.fromkeys(name for name in names if counts[name.casefold()] > 1):
        raise InputError(f"Several samples would be named {listing(repeated)}. {remedy}.")


def _origin(
    glimpse: Glimpse,
    table: CellTable,
    plan: Compensation,
    slots: dict[str, int],
    pregate: Sequence[Condition],
) -> Origin:
    keyed = {marker_key(role.marker): role.channel.name for role in glimpse.roles if role.marker}
    return Origin(
        path=str(table.path.resolve()) if table.path else "",
        is_fcs=bool(table.keywords),
        table=table.name.removeprefix(glimpse.source.name),
        layer=glimpse.source.layer,
        decimal=glimpse.source.decimal,
        checksum=table.checksum() if table.path else 0,
        channels={
            title: table.channels[n].name
            for n, title in metadata_titles(glimpse.roles).items()
            if not title.isdigit()
        }
        | {str(slots[key]): name for key, name in keyed.items() if key in slots},
        pregates=tuple(
            (
                tuple(
                    table.channels[n].name for n in channels_of(table, glimpse.roles, one.column)
                ),
                one.comparison,
                one.value,
            )
            for one in pregate
        ),
        spill_channels=tuple(table.channels[n].name for n in positions_in(table, plan.spillover))
        if plan.spillover
        else (),
        spillover=plan.spillover.matrix.tolist() if plan.spillover else (),
    )

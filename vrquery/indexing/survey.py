"""A first pass over the files, which settles how the dataset will be read."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from vrquery.arrays import Floats
from vrquery.compute import Progress, checkpoint, no_progress
from vrquery.datasets import Dataset, Marker, Platform
from vrquery.errors import InputError, listing
from vrquery.indexing import detect
from vrquery.indexing.compensation import Compensation, linearized, plan_compensation
from vrquery.indexing.options import AddOptions
from vrquery.indexing.pregate import Condition, plan_pregate
from vrquery.indexing.roles import (
    Role,
    assign_roles,
    check_panel_is_used,
    find_channel,
    settle_duplicates,
)
from vrquery.io.cell_table import CellTable, Channel
from vrquery.io.sheets import as_text
from vrquery.io.side_tables import PanelRow, read_panel
from vrquery.io.sources import Source
from vrquery.markers.channels import read_channel
from vrquery.markers.vocabulary import marker_key
from vrquery.mem import transform
from vrquery.mem.ordering import rows_by_code
from vrquery.store.stored import StoredDataset

MOST_MARKERS = 1000
_GLIMPSED_CELLS, _FEWEST_GLIMPSED_PER_FILE = 200_000, 500
_MOST_MAP_COLUMNS = 3


@dataclass
class Glimpse:
    """A random part of one table, and the little that must be known of all of it."""

    source: Source
    table: CellTable
    cells: int
    roles: list[Role]
    stored_sums: list[float | None]
    groups: list[str] = field(default_factory=list)


class Survey:
    """Each decision is made when first asked for, and raises if the files cannot settle it."""

    def __init__(
        self,
        sources: Sequence[Source],
        options: AddOptions,
        cohort: Dataset | None = None,
        progress: Progress = no_progress,
        base: StoredDataset | None = None,
    ) -> None:
        """`cohort` lends its cofactors; `base`, if appended to, also its names and gates."""
        self.options, self.cohort, self.base = options, cohort, base
        self._panel = [] if options.panel is None else read_panel(options.panel, options.decimal)
        self._cells_per_file = max(_GLIMPSED_CELLS // len(sources), _FEWEST_GLIMPSED_PER_FILE)
        self.glimpses: list[Glimpse] = []
        for done, source in enumerate(sources):
            checkpoint()
            progress("Reading", done, len(sources))
            self.glimpses += [self._glimpse(source, table) for table in source.read()]
        check_panel_is_used(self._panel, (c for one in self.glimpses for c in one.table.channels))
        brightness: dict[Channel, float] = defaultdict(float)
        for one in self.glimpses:
            for channel, total in zip(one.table.channels, one.stored_sums, strict=True):
                brightness[channel] += total or 0
        for one in self.glimpses:
            one.roles = settle_duplicates(one.roles, brightness)

    def _glimpse(self, source: Source, table: CellTable) -> Glimpse:
        options = self.options
        map_like = options.neighbors_on if len(options.neighbors_on) <= _MOST_MAP_COLUMNS else ()
        reserved = [*map_like, *filter(None, (options.sample_column, options.batch))]
        sums = [
            float(values.sum(dtype=np.float64, where=np.isfinite(values)))
            if table.is_numeric(n)
            else None
            for n, values in enumerate(table.columns)
        ]
        part = table
        if table.cells > self._cells_per_file:
            rows = np.random.default_rng(0).choice(table.cells, self._cells_per_file, replace=False)
            part = table.take(np.sort(rows))
        glimpse = Glimpse(
            source,
            part,
            table.cells,
            assign_roles(table, self._panel or self._habits(table), reserved),
            sums,
        )
        if (column := self.splitting_column(table)) is not None:
            glimpse.groups = list(split_rows(table, column))
        return glimpse

    def _habits(self, table: CellTable) -> list[PanelRow]:
        """When appending, channels keep the roles and the corrected names that they have."""
        if not self.base:
            return []
        roles = {column.name: "" for column in self.base.info.columns}
        roles |= {marker.channel: marker.name for marker in self.base.info.markers}
        return [
            PanelRow(*channel, roles[channel.title], None)
            for channel in table.channels
            if roles.get(channel.title)
            or (channel.title in roles and read_channel(*channel).markers)
        ]

    def splitting_column(self, table: CellTable) -> int | None:
        """The column that parts this table into samples. A batch column does too."""
        wanted = self.options.sample_column
        column = find_channel(table.channels, wanted or self.options.batch or "")
        if column is None and wanted:
            columns = listing(channel.title for channel in table.channels)
            raise InputError(f"{table.source} has no column '{wanted}'. It has: {columns}.")
        return column

    def check_files(self) -> None:
        for one in self.glimpses:
            source = one.table.source
            if not one.cells:
                raise InputError(f"{source} has no cells.")
            if detect.is_raw_spectral(one.table, one.roles):
                raise InputError(
                    f"{source} holds raw spectral detectors, each of which sees many dyes. "
                    "Unmix it in the instrument's software, then add the unmixed file."
                )
            if not detect.marker_values(one.table, one.roles):
                raise InputError(
                    f"{source} has no markers. Its channels are "
                    f"{listing(channel.title for channel in one.table.channels)}. To name them, "
                    "edit the table from `vrquery inspect --write-panel` and pass it as --panel."
                )

    @cached_property
    def platform(self) -> Platform:
        if self.options.platform:
            return self.options.platform
        seen = {detect.detect_platform(one.table, one.roles) for one in self.glimpses}
        found = sorted(filter(None, seen)) or ([self.cohort.platform] if self.cohort else [])
        if len(found) != 1:
            cause = (
                f"look like {' and '.join(found)} data" if found else "do not show their platform"
            )
            raise InputError(f"The files {cause}. Pass --platform mass, flow, imaging or cite.")
        return found[0]

    @cached_property
    def transformed(self) -> bool:
        if self.options.transformed is not None or self.options.cofactor:
            return bool(self.options.transformed)
        verdicts = {
            detect.detect_transformed(one.table, values, self.platform): one.table.source
            for one in self.glimpses
            if (values := detect.marker_values(one.table, one.roles))
        }
        if True in verdicts and False in verdicts:
            raise InputError(
                f"{verdicts[True]} looks transformed and {verdicts[False]} looks raw. "
                "If they are alike, pass --transformed or --raw."
            )
        if set(verdicts) == {None} and self.cohort:
            return self.cohort.transformed
        if set(verdicts) == {None}:
            raise InputError(
                "The values could be small raw intensities or already transformed. "
                "Pass --raw or --transformed."
            )
        return True in verdicts

    @cached_property
    def compensation(self) -> list[Compensation]:
        tables = [one.table for one in self.glimpses]
        return plan_compensation(tables, self.options, self.transformed)

    @cached_property
    def _linear(self) -> list[tuple[CellTable, list[Role]]]:
        pairs = zip(self.glimpses, self.compensation, strict=True)
        return [(linearized(one.table, plan.spillover), one.roles) for one, plan in pairs]

    @cached_property
    def pregate(self) -> list[Condition]:
        if self.base:
            return [
                Condition("/".join(names), *rest) for names, *rest in self.base.origin(0).pregates
            ]
        return plan_pregate(
            self.options.keep, self._linear, self.platform, lambda one: self._cofactors([one])[0]
        )

    @cached_property
    def _by_marker(self) -> list[tuple[Role, Floats]]:
        roles: dict[str, Role] = {}
        pieces = defaultdict(list)
        for table, table_roles in self._linear:
            for role, values in zip(table_roles, table.columns, strict=True):
                if role.marker and np.isfinite(values).any():
                    roles.setdefault(marker_key(role.marker), role)
                    pieces[marker_key(role.marker)].append(values[np.isfinite(values)])
        if len(roles) > MOST_MARKERS:
            raise InputError(f"The files have {len(roles)} markers; the limit is {MOST_MARKERS}.")
        return [(role, np.concatenate(pieces[key])) for key, role in roles.items()]

    @cached_property
    def markers(self) -> list[Marker]:
        """Every marker of any file, in order of first appearance."""
        lent = {marker_key(one.name): one for one in self.cohort.markers} if self.cohort else {}
        found = self._cofactors([values for _, values in self._by_marker])
        markers = []
        for (role, _), cofactor in zip(self._by_marker, found, strict=True):
            asked = role.cofactor or self.options.cofactor
            if (model := lent.get(marker_key(role.marker))) and model.cofactor and cofactor:
                if asked and asked != model.cofactor:
                    raise InputError(
                        f"That scale needs its own cofactor for {model.name}, "
                        f"{model.cofactor:g}, not {asked:g}."
                    )
                cofactor = model.cofactor
            chosen = asked or cofactor
            markers.append(Marker(name=role.marker, channel=role.channel.title, cofactor=chosen))
        if self.base:  # its slots stay as they are
            return [
                *self.base.info.markers,
                *(m for m in markers if marker_key(m.name) not in lent),
            ]
        return markers

    @property
    def unit(self) -> float:
        top = detect.brightest([values for _, values in self._by_marker])
        return transform.arcsinh_unit(top) if self.transformed else 1.0

    def _cofactors(self, channels: list[Floats]) -> list[float]:
        has_metals = any("metal" in role.reading.tags for role in self.glimpses[0].roles)
        if self.transformed or not channels:
            return [0.0] * len(channels)
        if self.platform in ("mass", "cite"):
            return [transform.COUNT_COFACTOR] * len(channels)
        if self.platform == "flow":
            found = transform.flow_cofactors(channels)
        elif has_metals:
            found = [transform.IMAGING_MASS_COFACTOR] * len(channels)
        else:
            found = [transform.imaging_cofactor(values) for values in channels]
        # Rounded, so that a panel table written by `inspect` gives the same index.
        return [float(f"{cofactor:.3g}") for cofactor in found]


def split_rows(table: CellTable, column: int) -> dict[str, np.ndarray]:
    """The rows of each sample that a column names, in order of first appearance."""
    import pandas as pd

    codes, names = pd.factorize(table.columns[column])
    if (codes < 0).any():
        raise InputError(
            f"Column {table.channels[column].title} of {table.source} is empty for "
            f"{(codes < 0).sum()} cells, the first being cell {np.argmin(codes)}."
        )
    return dict(zip(map(as_text, names), rows_by_code(codes), strict=True))

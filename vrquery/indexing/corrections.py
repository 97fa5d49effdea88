"""Changes to a dataset that need no reindexing."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from vrquery.arrays import Array
from vrquery.datasets import Column
from vrquery.errors import InputError, NotFoundError, listing
from vrquery.indexing.constants import as_calibration, ranked_cell_values
from vrquery.io.export import KEY_COLUMNS
from vrquery.io.frames import as_column
from vrquery.io.sheets import Sheet
from vrquery.io.side_tables import join_samples
from vrquery.io.sources import sample_name
from vrquery.markers.vocabulary import identify, marker_key
from vrquery.mem import embedding
from vrquery.mem.calibration import with_boundary
from vrquery.store.segments import ROW_KEY, Segment, column_names, read_arrays, write_columns
from vrquery.store.stored import StoredDataset


def rename_marker(dataset: StoredDataset, old: str, new: str) -> StoredDataset:
    info, slot = dataset.info, dataset.slot(old)
    before = info.markers[slot].name
    after = "|".join(identify(part.strip()).name for part in new.split("|"))
    others = [marker_key(name) for name in info.marker_names if name != before]
    if not marker_key(after) or marker_key(after) in others:
        raise InputError(f"'{new}' is empty, or names another marker of {info.name}.")

    def renamed(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(after if name == before else name for name in names)

    markers = list(info.markers)
    markers[slot] = markers[slot].model_copy(update={"name": after})
    samples = tuple(
        one.model_copy(
            update={
                "markers_missing": renamed(one.markers_missing),
                "drifted": renamed(one.drifted),
            }
        )
        for one in info.samples
    )
    return dataset.changed(
        markers=tuple(markers), samples=samples, neighbors_on=renamed(info.neighbors_on)
    )


def set_boundary(
    dataset: StoredDataset, marker: str, value: float, batch: str | None
) -> StoredDataset:
    """`value` is in transformed units. Without `batch`, it is set in every batch."""
    info, slot = dataset.info, dataset.slot(marker)
    batches = list({info.samples[n].batch: 0 for n in dataset.samples_with(slot)})
    if batch is not None and batch not in batches:
        raise InputError(
            f"There is no batch '{batch}'. There are: {listing(filter(None, batches))}."
        )
    calibration = []
    for name in batches:
        old = info.markers[slot].calibration_in(name)
        if batch in (None, name):
            ranked = ranked_cell_values(dataset, name, [slot])[slot]
            reach = 5 * info.unit
            if not (math.isfinite(value) and ranked[0] - reach < value < ranked[-1] + reach):
                raise InputError(
                    f"A boundary is in transformed units, where {info.markers[slot].name} runs "
                    f"from {ranked[0]:.3g} to {ranked[-1]:.3g}; {value:g} is far outside."
                )
            levels = with_boundary(ranked, value, info.unit)
            old = as_calibration(levels, name, background=old.background, set_by_user=True)
        calibration.append(old)
    markers = list(info.markers)
    markers[slot] = markers[slot].model_copy(update={"calibration": tuple(calibration)})
    return dataset.changed(markers=tuple(markers))


def without_samples(dataset: StoredDataset, names: Sequence[str]) -> StoredDataset:
    """The constants stay, and so do the other samples' results."""
    info, gone = dataset.info, {sample_name(name).casefold() for name in names}
    if strangers := gone - {sample.name.casefold() for sample in info.samples}:
        raise NotFoundError(f"{info.name} has no sample {listing(sorted(strangers))}.")
    kept = [n for n, sample in enumerate(info.samples) if sample.name.casefold() not in gone]
    if not kept:
        raise InputError(f"That is every sample of {info.name}. Remove the dataset instead.")
    segments = tuple(dataset.segments[n] for n in kept)
    titles = {title for one in segments for title in column_names(dataset.folder / one.columns)}
    remark = "Pooled neighborhoods still reflect the cells of samples that were removed."
    return replace(dataset, segments=segments).changed(
        samples=tuple(info.samples[n] for n in kept),
        columns=tuple(column for column in info.columns if column.name in titles),
        map=info.map if titles >= set(info.map) else (),
        position=info.position if titles >= set(info.position) else (),
        notes=tuple(dict.fromkeys([*info.notes, *[remark] * info.pooled])),
    )


def update_samples(dataset: StoredDataset, sheet: Sheet) -> StoredDataset:
    """The table's columns are added or replaced. Samples without a row keep what they have."""
    samples = dataset.info.samples
    files = {
        one.name: sample_name(Path(dataset.origin(n).path).name) or one.name
        for n, one in enumerate(samples)
    }
    rows = join_samples(sheet, files, every_sample=False)
    spelling = {name.casefold(): name for name in dataset.info.sample_columns}
    per_cell = {column.name.casefold() for column in dataset.info.columns}
    if clashes := {key for row in rows.values() for key in row if key.casefold() in per_cell}:
        raise InputError(f"{listing(clashes)} is a per-cell column already. Use another name.")
    updated = []
    for one in samples:
        row = {spelling.get(k.casefold(), k): value for k, value in rows.get(one.name, {}).items()}
        updated.append(one.model_copy(update={"metadata": one.metadata | row}))
    return dataset.changed(samples=tuple(updated))


def columns_by_sample(dataset: StoredDataset, sheet: Sheet) -> list[dict[str, Array]]:
    """A table's columns in stored order, joined on `sample` and `cell`."""
    info = dataset.info
    dataset_at, sample_at, cell_at = (sheet.find(name) for name in KEY_COLUMNS)
    keys = {dataset_at, sample_at, cell_at}
    columns = {
        h: as_column(sheet.columns[n].to_pandas())
        for n, h in enumerate(sheet.headers)
        if n not in keys
    }
    if not columns or (len(info.samples) > 1 and None in (sample_at, cell_at)):
        raise InputError("The table needs the columns sample and cell, and at least one to attach.")
    count = len(sheet.columns[0])
    if cell_at is None and count != info.samples[0].source_cells:
        raise InputError(
            f"Without a cell column the table needs a row for each of the source's "
            f"{info.samples[0].source_cells} cells, but it has {count}."
        )
    cells = np.arange(count) if cell_at is None else as_column(sheet.columns[cell_at].to_pandas())
    names = [one.name.casefold() for one in info.samples]
    owners = pd.Series(names[0], range(count))
    if sample_at is not None:
        owners = pd.Series(sheet.texts(sample_at)).str.casefold()
    if dataset_at is not None:
        datasets = pd.Series(sheet.texts(dataset_at)).str.casefold()
        owners = owners[datasets == info.name.casefold()] if datasets.nunique() > 1 else owners
    if strangers := set(owners) - set(names):
        raise InputError(f"{info.name} has no samples named {listing(sorted(strangers))}.")
    rows_of = owners.groupby(owners).groups
    attached, matched = [], 0
    for n, name in enumerate(names):
        rows = np.asarray(rows_of.get(name, []), dtype=np.intp)
        index = pd.Index(cells[rows])
        if index.has_duplicates:
            raise InputError(f"The table has a cell of {info.samples[n].name} on several rows.")
        found = index.get_indexer(pd.Index(dataset.rows(n)))
        matched += (found >= 0).sum()
        taken = np.append(rows, -1)[found]
        attached.append({key: _taken(values, taken) for key, values in columns.items()})
    is_whole = all(one.cells == one.source_cells for one in info.samples)
    if not matched or (is_whole and matched < len(owners)):
        raise InputError(
            f"{len(owners) - matched} rows name cells that {info.name} does not have. "
            "A cell is its row in the source file, counted from 0."
        )
    return attached


def check_new_columns(dataset: StoredDataset, fresh: list[str], overwrite: bool) -> None:
    info, folded = dataset.info, {name.casefold() for name in fresh}
    if len(folded) < len(fresh) or ROW_KEY in folded or "" in folded:
        raise InputError(f"The new columns need names, each its own: {listing(fresh)}.")
    for old in filter(None, map(dataset.find_column, fresh)):
        if old not in info.columns or not overwrite:
            remedy = "Pass --replace to replace it" if old in info.columns else "Use another name"
            raise InputError(f"{info.name} has a column {old.name} already. {remedy}.")


def attach_columns(
    dataset: StoredDataset,
    by_sample: list[dict[str, Array]],
    folder: Path,
    overwrite: bool,
    as_map: bool = False,
) -> StoredDataset:
    info = dataset.info
    fresh: Mapping[str, Array] = by_sample[0]
    folded = {name.casefold() for name in fresh}
    check_new_columns(dataset, list(fresh), overwrite)
    if as_map and [values.dtype != object for values in fresh.values()] != [True, True]:
        raise InputError(f"A map is exactly two columns of numbers, not {listing(fresh)}.")
    segments = []
    for n, (segment, added) in enumerate(zip(dataset.segments, by_sample, strict=True)):
        old_columns = read_arrays(dataset.folder / segment.columns, info.samples[n].cells)
        cells = old_columns.pop(ROW_KEY)
        kept = {name: one for name, one in old_columns.items() if name.casefold() not in folded}
        path = folder / f"{n}.columns.parquet"
        write_columns(path, cells, kept | added)
        segments.append(Segment(statistics=segment.statistics, columns="/".join(path.parts[-3:])))
    columns = [column for column in info.columns if column.name.casefold() not in folded]
    columns += [Column(name=name, numeric=values.dtype != object) for name, values in fresh.items()]
    changed = dataset.changed(columns=tuple(columns), map=tuple(fresh) if as_map else info.map)
    changed = changed.changed(map_is_shared=as_map or info.map_is_shared)
    return replace(changed, segments=tuple(segments))


def _taken(values: Array, rows: Array) -> Array:
    """Row -1 stands for a cell that the table does not have."""
    if (rows >= 0).all():
        return np.asarray(values[rows])
    return np.where(rows >= 0, values[rows], np.array(None if values.dtype == object else np.nan))


def attach_map(
    dataset: StoredDataset,
    method: str,
    markers: Sequence[str],
    seed: int,
    folder: Path,
    overwrite: bool,
) -> StoredDataset:
    """A new map, by default of every marker that all samples have."""
    info, slots = dataset.info, dataset.shared_slots(markers)
    names = [f"{embedding.method_title(method)}_{axis}" for axis in (1, 2)]
    check_new_columns(dataset, names, overwrite)
    embedding.check_size(info.cells, len(slots))
    values = np.concatenate([dataset.values(n, slots) for n in range(len(info.samples))])
    ends = np.cumsum([sample.cells for sample in info.samples])[:-1]
    parts = np.split(embedding.embed(values, method, seed), ends)
    columns = [dict(zip(names, part.T, strict=True)) for part in parts]
    return attach_columns(dataset, columns, folder, overwrite, as_map=True)

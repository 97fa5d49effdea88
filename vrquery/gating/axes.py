"""The channels that gates can use, and their values."""

from collections.abc import Sequence

import numpy as np

from vrquery.arrays import Floats
from vrquery.compute import in_parallel
from vrquery.errors import InputError, listing
from vrquery.gating.options import GateOptions
from vrquery.gating.strategies import Axis
from vrquery.markers.channels import read_channel
from vrquery.markers.vocabulary import identify, marker_key
from vrquery.mem.transform import arcsinh
from vrquery.store.snapshot import Snapshot
from vrquery.store.stored import StoredDataset

MOST_AXES = 200


def axis_named(dataset: StoredDataset, name: str) -> Axis:
    """A marker that every sample has, or a numeric column such as a scatter channel."""
    column = dataset.find_column(name)
    if column and column.numeric:
        channel = dataset.origin(0).channels.get(column.name, column.name)
        return Axis(name=column.name, channel=channel, cofactor=0)
    (slot,) = dataset.shared_slots([name])
    marker = dataset.info.markers[slot]
    return Axis(
        name=marker.name, channel=dataset.origin(0).channels[str(slot)], cofactor=marker.cofactor
    )


def allowed_axes(dataset: StoredDataset, options: GateOptions, snapshot: Snapshot) -> list[Axis]:
    info = dataset.info
    names = list(options.markers) or [info.markers[slot].name for slot in dataset.shared_slots()]
    if options.scatter:
        scatter = [
            c.name for c in info.columns if c.numeric and read_channel(c.name).reason == "scatter"
        ]
        if not scatter:
            raise InputError(f"{info.name} has no scatter channels.")
        names += scatter
    axes = list(dict.fromkeys(axis_named(dataset, name) for name in names))
    if options.surface_only:
        axes = [
            axis
            for axis in axes
            if axis.name not in info.marker_names
            or all(identify(part).surface for part in axis.name.split("|") if part != "dump")
        ]
    if options.shared_with:
        other = snapshot.dataset(options.shared_with)
        shared = set(map(marker_key, [*other.info.marker_names, *other.column_names]))
        axes = [axis for axis in axes if marker_key(axis.name) in shared]
    if not 2 <= len(axes) <= MOST_AXES:
        raise InputError(
            f"Gating takes 2 to {MOST_AXES} markers, and these options leave {len(axes)}: "
            f"{listing(axis.name for axis in axes)}."
        )
    return axes


def axis_values(dataset: StoredDataset, axes: Sequence[Axis]) -> Floats:
    """Axes by cells, in the axes' own units even if this dataset has other cofactors."""
    markers = [axis for axis in axes if not (c := dataset.find_column(axis.name)) or not c.numeric]
    slots = dataset.shared_slots([axis.name for axis in markers]) if markers else []
    ends = np.cumsum([sample.cells for sample in dataset.info.samples])
    found = np.empty((len(axes), ends[-1]), np.float32)

    def read(sample: int) -> None:
        rows = slice(ends[sample] - dataset.info.samples[sample].cells, ends[sample])
        stored = dict(
            zip(markers, dataset.by_marker(sample, slots, ["value"]).items(), strict=True)
        )
        for n, axis in enumerate(axes):
            if axis not in stored:
                found[n, rows] = dataset.column(axis.name, [sample])[0]
                continue
            slot, (values,) = stored[axis]
            own = dataset.info.markers[slot].cofactor
            if bool(own) != bool(axis.cofactor):
                raise InputError(f"Only one of the two datasets has raw values of {axis.name}.")
            found[n, rows] = (
                values if own == axis.cofactor else arcsinh(np.sinh(values) * own, axis.cofactor)
            )

    in_parallel(read, range(len(ends)))
    if incomplete := [
        axis.name for axis, row in zip(axes, found, strict=True) if not np.isfinite(row).all()
    ]:
        raise InputError(
            f"A gate's axis needs a number for every cell, unlike {listing(incomplete)}."
        )
    return found

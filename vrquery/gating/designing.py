"""From a population to a scored gating strategy, and from a strategy to cells."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from vrquery.arrays import Floats, Integers, Mask
from vrquery.errors import InputError, NotFoundError
from vrquery.gating import polygons
from vrquery.gating.axes import allowed_axes, axis_values
from vrquery.gating.fitting import Fitter, Gate, Limits, f_score
from vrquery.gating.options import BETAS, GateOptions
from vrquery.gating.strategies import (
    GateStep,
    Gating,
    PanelSize,
    PreGate,
    Quality,
    SampleQuality,
    Strategy,
)
from vrquery.language.library import type_key
from vrquery.search.populations import EXCLUDED, Populations, by_column, scope_of
from vrquery.search.results import CellBatch
from vrquery.search.units import ColumnCache
from vrquery.store.snapshot import Snapshot
from vrquery.store.stored import StoredDataset

_FEWEST_TARGETS = 10
# Few targets are each held out once; with many, one third is enough.
_FOLDS, _ENOUGH_FOR_ONE_FOLD = 3, 600
_MOST_FITTED = 250_000
# Open sides reach past the data, to keep the brighter cells of other samples.
_HALF_SIDE = 0.75


def design(snapshot: Snapshot, name: str, options: GateOptions, cache: ColumnCache) -> Gating:
    dataset = snapshot.dataset(name)
    populations, target = _find_population(snapshot, dataset, options, cache)
    codes = np.concatenate(populations.codes)
    considered, is_target = codes != EXCLUDED, codes == target
    if is_target.sum() < _FEWEST_TARGETS or is_target.sum() == considered.sum():
        raise InputError(
            f"Gates need at least {_FEWEST_TARGETS} cells to keep and some to leave out, but this "
            f"population has {is_target.sum():,} of the {considered.sum():,} cells."
        )
    axes = allowed_axes(dataset, options, snapshot)
    values = axis_values(dataset, axes)
    lows, spans = values.min(axis=1, keepdims=True), np.ptp(values, axis=1, keepdims=True)
    if not spans.any():
        raise InputError("Every marker is the same in all cells, so no gate can tell them apart.")
    spans[spans == 0] = 1
    generator = np.random.default_rng(options.seed)
    rows = _thinned(np.flatnonzero(considered), is_target, generator)
    scaled = (values[:, rows] - lows) / spans - np.float32(0.5)
    limits = Limits(
        options.max_depth, options.max_vertices, options.max_markers, BETAS[options.favor]
    )
    fitter = Fitter(
        scaled, is_target[rows], _stands_for(rows, considered, is_target), limits, options.seed
    )

    steps, inside = [], considered.copy()
    for gate in fitter.fit():
        pair = list(gate.pair)
        corners = (polygons.clip_square(_HALF_SIDE, gate.edges) + 0.5) * spans[pair].T + lows[
            pair
        ].T
        inside[inside] = polygons.contains(corners, *(values[axis][inside] for axis in pair))
        names = tuple(axes[axis].name for axis in pair)
        steps.append(
            GateStep(markers=names, polygon=corners.tolist(), **_quality(inside, is_target))
        )
    used = {marker for step in steps for marker in step.markers}
    splits = np.cumsum([sample.cells for sample in dataset.info.samples])[:-1]
    by_sample = zip(
        dataset.info.samples, np.split(inside, splits), np.split(is_target, splits), strict=True
    )
    strategy = Strategy(
        dataset=dataset.info.name,
        revision=dataset.info.revision,
        population=populations.names[target],
        targets=int(is_target.sum()),
        platform=dataset.info.platform,
        axes=tuple(axis for axis in axes if axis.name in used),
        steps=tuple(steps),
        held_out=_held_out(fitter, generator),
        samples=tuple(
            SampleQuality(name=sample.name, targets=int(wanted.sum()), **_quality(kept, wanted))
            for sample, kept, wanted in by_sample
        ),
        panel=tuple(_panel(fitter, [axis.name for axis in axes])) if options.panel_design else (),
        **_quality(inside, is_target),
        **_file_settings(dataset),
    )
    return Gating(strategy, tuple(_batches(dataset, inside, considered, cache)))


def apply(strategy: Strategy, dataset: StoredDataset, cache: ColumnCache) -> list[CellBatch]:
    if dataset.info.platform != strategy.platform:
        raise InputError(
            f"The gates were drawn on {strategy.platform} data, and {dataset.info.name} is "
            f"{dataset.info.platform} data. Search for the population's label instead."
        )
    inside = list(_passing(strategy, dataset))[-1][2]
    return list(_batches(dataset, inside, np.ones(len(inside), bool), cache))


def stages(
    strategy: Strategy, snapshot: Snapshot, options: GateOptions, cache: ColumnCache
) -> tuple[Mask, list[tuple[Floats, Mask]]]:
    dataset = snapshot.dataset(strategy.dataset)
    populations, target = _find_population(snapshot, dataset, options, cache)
    codes = np.concatenate(populations.codes)
    reaching = [
        (points, before & (codes != EXCLUDED)) for points, before, _ in _passing(strategy, dataset)
    ]
    return codes == target, reaching


def _passing(strategy: Strategy, dataset: StoredDataset) -> Iterator[tuple[Floats, Mask, Mask]]:
    """For each gate: every cell's two values, and which cells are left before it and after it."""
    values = dict(
        zip((a.name for a in strategy.axes), axis_values(dataset, strategy.axes), strict=True)
    )
    after = np.ones(dataset.info.cells, bool)
    for step in strategy.steps:
        points = np.array([values[name] for name in step.markers])
        before, after = (
            after,
            after & polygons.contains(np.array(step.polygon), points[0], points[1]),
        )
        yield points, before, after


def _find_population(
    snapshot: Snapshot, dataset: StoredDataset, options: GateOptions, cache: ColumnCache
) -> tuple[Populations, int]:
    column, value, query = options.column, options.value, options.search
    if (column is None) != (value is None) or [column, query, options.population].count(None) != 2:
        raise InputError("Give one of: --column with --value, --search, or --population.")
    if options.population:
        saved = {type_key(name): name for name in snapshot.labels}
        value = saved.get(type_key(options.population), options.population)
        column = value.rpartition(" ")[0]
        if not dataset.find_column(column):
            raise NotFoundError(
                f"'{options.population}' was not discovered in {dataset.info.name}. "
                f"To gate the cells that its label finds, pass --search '[{value}]'."
            )
    if column is None or value is None:
        return scope_of(snapshot, dataset.info.name, query, None, cache), 0
    populations = by_column(dataset, column)
    return populations, populations.position(value)


def _thinned(rows: Integers, is_target: Mask, generator: np.random.Generator) -> Integers:
    sides = rows[is_target[rows]], rows[~is_target[rows]]
    drawn = [generator.choice(side, min(len(side), _MOST_FITTED), replace=False) for side in sides]
    return np.sort(np.concatenate(drawn))


def _stands_for(rows: Integers, considered: Mask, is_target: Mask) -> float:
    """How many other cells each drawn one stands for, when a drawn target stands for one."""
    drawn = is_target[rows].sum()
    return float(
        (considered.sum() - is_target.sum()) / (len(rows) - drawn) * drawn / is_target.sum()
    )


def _quality(inside: Mask, is_target: Mask, stray_weight: float = 1) -> dict[str, Any]:
    hits, wanted = int((inside & is_target).sum()), int(is_target.sum())
    found = hits + stray_weight * (int(inside.sum()) - hits)
    shares = {"precision": hits / max(found, 1), "recall": hits / max(wanted, 1)}
    return {"cells": int(inside.sum()), "f1": f_score(hits, found, wanted)} | shares


def _kept(gates: Sequence[Gate], columns: Floats) -> Mask:
    return np.asarray(np.logical_and.reduce([gate.contains(columns) for gate in gates]))


def _held_out(fitter: Fitter, generator: np.random.Generator) -> Quality:
    is_target = fitter.is_target
    folds = np.empty(len(is_target), np.int8)
    folds[np.lexsort((generator.random(len(folds)), is_target))] = np.arange(len(folds)) % _FOLDS
    tested = 1 if is_target.sum() >= _ENOUGH_FOR_ONE_FOLD else _FOLDS
    inside = np.zeros(len(folds), bool)
    for fold in range(tested):
        rest = replace(
            fitter, columns=fitter.columns[:, folds != fold], is_target=is_target[folds != fold]
        )
        inside[folds == fold] = _kept(rest.fit(), fitter.columns[:, folds == fold])
    return Quality(
        **_quality(inside[folds < tested], is_target[folds < tested], fitter.stray_weight)
    )


def _panel(fitter: Fitter, names: Sequence[str]) -> Iterator[PanelSize]:
    best = PanelSize(size=0, markers=(), f1=-1)
    for size in range(2, min(fitter.limits.markers, len(names)) + 1):
        gates = replace(fitter, limits=replace(fitter.limits, markers=size)).fit()
        f1 = _quality(_kept(gates, fitter.columns), fitter.is_target, fitter.stray_weight)["f1"]
        if f1 > best.f1:
            best = PanelSize(
                size=size, markers=tuple({names[a]: 0 for g in gates for a in g.pair}), f1=f1
            )
        yield best.model_copy(update={"size": size})


def _file_settings(dataset: StoredDataset) -> dict[str, Any]:
    """The compensation and pre-gates that stand between the source files and the gates."""
    first, *others = (dataset.origin(n) for n in range(len(dataset.segments)))
    is_shared = all(one.spillover == first.spillover for one in others)
    notes = ["The files name their channels differently; Gating-ML uses the first file's names."]
    return {
        "pregates": [PreGate(channels=c, comparison=how, value=v) for c, how, v in first.pregates],
        "spill_channels": first.spill_channels,
        "spillover": [share for row in first.spillover for share in row] if is_shared else (),
        "notes": notes * any(one.channels != first.channels for one in others),
    }


def _batches(
    dataset: StoredDataset, inside: Mask, considered: Mask, cache: ColumnCache
) -> Iterator[CellBatch]:
    info, start = dataset.info, 0
    for n, sample in enumerate(info.samples):
        order = cache.source_order(dataset, n)
        if len(order := order[considered[start + order]]):
            columns = {
                "cell": cache.rows(dataset, n)[order].astype(np.int64),
                "match": inside[start + order],
            }
            yield CellBatch(info.name, info.revision, sample.name, columns)
        start += sample.cells

"""Gives each cell its best label."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from vrquery.arrays import Array, Floats, Integers, Mask
from vrquery.errors import QueryError, listing
from vrquery.language.library import Library
from vrquery.language.query import Label
from vrquery.mem.discriminant import Discriminant
from vrquery.search.annotations import (
    Annotation,
    AnnotationSummary,
    LabelCount,
    SampleCounts,
    check_label_count,
)
from vrquery.search.evaluation import evaluate_selection, scan_every_cell
from vrquery.search.plan import Prepared, UnitPlan, plan_datasets, prepare
from vrquery.search.results import CellBatch
from vrquery.search.units import ColumnCache, ScanUnit
from vrquery.store.segments import BLOCK
from vrquery.store.snapshot import Snapshot
from vrquery.store.stored import StoredDataset

_AMBIGUOUS_WITHIN = 5.0
_CONFIDENT_SIMILARITY = 72.0
_FEWEST_EXAMPLES, _MOST_EXAMPLES = 5, 5000
# Refinement only chooses among labels this near the best, and a point is worth this much to it.
_REFINED_WITHIN, _LOG_LIKELIHOOD_PER_POINT = 35.0, 0.2


@dataclass(frozen=True)
class _Entrant:
    """One label in one unit: as asked, and at its own threshold."""

    number: int
    prepared: Prepared
    asked: UnitPlan
    own: UnitPlan
    # Its own name and those of the library's types above it.
    lineage: tuple[str, ...]

    def candidates(self, cache: ColumnCache) -> tuple[Integers, Floats, Mask]:
        """The positions that match as asked, their similarities, and all that match by default."""
        selection = self.prepared.query.selection
        if isinstance(selection, Label):
            rule = self.asked.rule_for(selection)
            squares, match = scan_every_cell(rule, self.asked, cache)
            rows = np.flatnonzero(match)
            similarity = rule.similarity(squares[rows])
        else:
            similarity, match = evaluate_selection(selection, self.asked, cache)
            similarity = similarity[rows := np.flatnonzero(match)]
        if self.own is not self.asked:
            match = evaluate_selection(selection, self.own, cache).match
        return rows, similarity.astype(np.float32), match

    @cached_property
    def terms(self) -> frozenset[object]:
        """What the label asks of this panel. A positive level also asks for a positive."""
        label = self.prepared.query.selection
        if not isinstance(label, Label):
            return frozenset([self.prepared.text])
        used = self.asked.labels[id(label)].used
        asked = {(slot, term.level or (label.scale, term.score)) for term, slot in used}
        return frozenset(asked | {(s, "+") for t, s in used if t.level in ("hi", "int", "dim")})


def annotate(
    dataset: StoredDataset,
    labels: Mapping[str, str] | None,
    threshold: float | None,
    refine: bool,
    snapshot: Snapshot,
    cache: ColumnCache,
) -> Annotation:
    """Without `labels`, the library's types that the panel can answer and tell apart."""
    check_label_count(labels)
    types = [one for one in Library().types() if one.occurs_in(dataset.info.species)]
    chosen = labels or {one.name: one.label for one in types if one.source == "model-written"}
    parents = {} if labels else {one.name: one.parent for one in types}
    reports: list[LabelCount] = []
    entrants: dict[ScanUnit, list[_Entrant]] = {}
    for name, text in chosen.items():
        # The library's own definitions are not rewritten by saved labels of the same names.
        known = snapshot if labels else replace(snapshot, labels={})
        prepared = _prepare(name, text, known, threshold, labels or {})
        (asked,) = plan_datasets(prepared, [dataset], cache)
        own = asked
        if threshold is not None:
            (own,) = plan_datasets(replace(prepared, threshold=None), [dataset], cache)
        fresh = [
            _Entrant(len(reports), prepared, *pair, _lineage(name, parents))
            for pair in zip(asked.units, own.units, strict=True)
        ]
        if labels is None:
            fresh = [
                e for e in fresh if all(e.terms != o.terms for o in entrants.get(e.asked.unit, []))
            ]
        for entrant in fresh:
            entrants.setdefault(entrant.asked.unit, []).append(entrant)
        if fresh or labels:
            missing = {
                marker: 0 for plan in asked.units or asked.skipped for marker in plan.missing
            }
            reports.append(
                LabelCount(
                    name=name,
                    label=prepared.text,
                    searched=bool(fresh),
                    reason=asked.reason,
                    markers_missing=tuple(missing),
                )
            )
    if not entrants:
        reasons = listing(f"{one.name} ({one.reason})" for one in reports)
        raise QueryError(f"{dataset.info.name} has the markers for none of the labels: {reasons}.")
    names = tuple(report.name for report in reports)
    batches = [
        batch
        for unit, rivals in entrants.items()
        for batch in _batches(unit, _call(unit, rivals, refine, cache), names, cache)
    ]
    return Annotation(_summary(dataset, reports, batches), tuple(batches))


def _lineage(name: str, parents: Mapping[str, str]) -> tuple[str, ...]:
    return (name, *_lineage(parents[name], parents)) if parents.get(name) else (name,)


def _prepare(
    name: str, text: str, snapshot: Snapshot, threshold: float | None, labels: Mapping[str, str]
) -> Prepared:
    try:
        others = {key: value for key, value in labels.items() if key != name and "[" in text}
        prepared = prepare(text, snapshot, threshold, others)
        if prepared.query.filters or prepared.query.denominator:
            raise QueryError("A label for annotation cannot have 'where' or 'of'.", text)
    except QueryError as error:
        raise QueryError(
            f"In '{name}': {error}", error.text, error.span, error.suggestions
        ) from None
    return prepared


def _call(
    unit: ScanUnit, entrants: list[_Entrant], refine: bool, cache: ColumnCache
) -> tuple[Integers, Floats, Mask]:
    """Each position's label number, its similarity, and whether another label is as close."""
    size = unit.blocks * BLOCK
    best, (top, second) = np.full(size, -1, np.int16), np.full((2, size), -np.inf, np.float32)
    # By label number: the cells that match by default, a bit each, and those it may be given.
    fits: dict[int, Array] = {}
    contenders: dict[int, tuple[Integers, Floats]] = {}
    # Subtypes go first, as a cell that fits one is not given the broader label.
    ordered = sorted(entrants, key=lambda one: (-len(one.lineage), -len(one.terms)))
    for n, entrant in enumerate(ordered):
        rows, similarity, match = entrant.candidates(cache)
        fits[entrant.number], leading = np.packbits(match), top[rows]
        keep = similarity > leading - _REFINED_WITHIN
        if subtypes := [
            fits[other.number]
            for other in ordered[:n]
            if entrant.terms < other.terms or entrant.lineage[0] in other.lineage[1:]
        ]:
            keep &= np.unpackbits(np.bitwise_or.reduce(subtypes))[rows] == 0
        rows, similarity, leading = rows[keep], similarity[keep], leading[keep]
        contenders[entrant.number] = rows.astype(np.int32), similarity
        second[rows] = np.maximum(second[rows], np.minimum(leading, similarity))
        best[rows[similarity > leading]] = entrant.number
        top[rows] = np.maximum(leading, similarity)
    ambiguous = second > top - _AMBIGUOUS_WITHIN
    if refine and (is_close := second > top - _REFINED_WITHIN).any():
        _refine(best, top, is_close, contenders, fits, _own_values(unit))
    return best, np.where(best < 0, np.nan, top), ambiguous


def _refine(
    best: Integers,
    top: Floats,
    is_close: Mask,
    contenders: Mapping[int, tuple[Integers, Floats]],
    fits: Mapping[int, Array],
    cells: Floats,
) -> None:
    """Recalls the close cells in place, by what each label's confident cells look like."""
    examples = {}
    for number, (rows, similarity) in contenders.items():
        sure = rows[(best[rows] == number) & (similarity >= _CONFIDENT_SIMILARITY)]
        sure = sure[np.unpackbits(fits[number])[sure] > 0]
        if len(sure) >= _FEWEST_EXAMPLES:
            examples[number] = cells[sure[:: -(-len(sure) // _MOST_EXAMPLES)]]
    if len(examples) < 2:
        return
    model, merit = Discriminant(examples), np.full(len(best), -np.inf, np.float32)
    # A label with too few cells to learn from neither gains nor loses any.
    cutoff = np.where(is_close & np.isin(best, list(examples)), top - _REFINED_WITHIN, np.inf)
    for number in examples:
        rows, similarity = contenders[number]
        near = similarity > cutoff[rows]
        rows, similarity = rows[near], similarity[near]
        score = model.log_likelihood(number, cells[rows]) + _LOG_LIKELIHOOD_PER_POINT * similarity
        wins = score > merit[rows]
        rows = rows[wins]
        best[rows], merit[rows], top[rows] = number, score[wins], similarity[wins]


def _own_values(unit: ScanUnit) -> Floats:
    """Every marker above its negative level, which evens out staining batches."""
    info = unit.dataset.info
    slots = [slot for slot, name in enumerate(info.marker_names) if name in unit.panel.names]
    cells = np.zeros((unit.blocks * BLOCK, len(slots)), np.float32)
    for sample in unit.spans:
        batch = info.samples[sample].batch
        negatives = np.array(
            [info.markers[s].calibration_in(batch).negative for s in slots], np.float32
        )
        cells[unit.cells_of(sample)] = (unit.dataset.values(sample, slots) - negatives) / info.unit
    return cells


def _batches(
    unit: ScanUnit, calls: tuple[Integers, Floats, Mask], names: tuple[str, ...], cache: ColumnCache
) -> Iterator[CellBatch]:
    dataset, info = unit.dataset, unit.dataset.info
    for sample in unit.spans:
        order = cache.source_order(dataset, sample)
        columns: dict[str, Array] = {"cell": cache.rows(dataset, sample)[order].astype(np.int64)}
        for name, values in zip(("label", "similarity", "ambiguous"), calls, strict=True):
            columns[name] = values[unit.cells_of(sample)][order]
        yield CellBatch(info.name, info.revision, info.samples[sample].name, columns, names)


def _summary(
    dataset: StoredDataset, reports: list[LabelCount], batches: list[CellBatch]
) -> AnnotationSummary:
    counts = np.array(
        [np.bincount(b.columns["label"] + 1, minlength=len(reports) + 1) for b in batches]
    )
    totals = counts.sum(axis=0)[1:].tolist()
    return AnnotationSummary(
        dataset=dataset.info.name,
        revision=dataset.info.revision,
        labels=tuple(
            r.model_copy(update={"cells": n}) for r, n in zip(reports, totals, strict=True)
        ),
        samples=tuple(
            SampleCounts(
                name=batch.sample,
                cells=sum(row),
                counts={r.name: n for r, n in zip(reports, row[1:], strict=True) if r.searched},
                unassigned=row[0],
                ambiguous=int(batch.columns["ambiguous"].sum()),
            )
            for batch, row in zip(batches, counts.tolist(), strict=True)
        ),
    )

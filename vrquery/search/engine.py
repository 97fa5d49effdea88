"""Runs a planned search and sums it up."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vrquery.arrays import Floats, Integers, Mask
from vrquery.compute import checkpoint
from vrquery.errors import QueryError, listing
from vrquery.language.printer import print_term
from vrquery.language.query import Label, Term
from vrquery.markers.vocabulary import marker_key
from vrquery.search.evaluation import evaluate
from vrquery.search.kernel import UNBOUNDED
from vrquery.search.plan import DatasetPlan, Prepared, UnitPlan
from vrquery.search.results import (
    BestCell,
    DatasetResult,
    MarkerExplanation,
    SampleResult,
    SearchResult,
)
from vrquery.search.scan import scan
from vrquery.search.units import ColumnCache

MOST_BEST_CELLS = 1000


class _UnitTally(NamedTuple):
    """Counts per sample, the matches' score sums per term, and the most similar positions."""

    cells: list[int]
    counted: list[int]
    matches: list[int]
    sums: Floats
    best: tuple[Floats, Integers, Mask]


def search(
    prepared: Prepared, plans: Sequence[DatasetPlan], cache: ColumnCache, best: int
) -> SearchResult:
    if not 0 <= best <= MOST_BEST_CELLS:
        raise QueryError(f"A search lists 0 to {MOST_BEST_CELLS} best cells, not {best}.")
    results = [_search_dataset(prepared, plan, cache, best) for plan in plans]
    results.sort(
        key=lambda one: (
            not one.searched,
            bool(one.markers_missing),
            -one.samples[0].percent if one.samples else 0,
        )
    )
    return SearchResult(query=prepared.text, datasets=tuple(results))


def _search_dataset(
    prepared: Prepared, whole: DatasetPlan, cache: ColumnCache, best: int
) -> DatasetResult:
    info, first = whole.dataset.info, prepared.query.labels[0]
    described = whole.units or whole.skipped
    missing = tuple({name: 0 for plan in described for name in plan.missing})
    used = [pair for plan in whole.units for label in plan.labels.values() for pair in label.used]
    result = DatasetResult(
        name=info.name,
        revision=info.revision,
        platform=info.platform,
        searched=bool(whole.units),
        reason=whole.reason,
        markers_used=tuple({term.marker: 0 for term, _ in used}),
        markers_missing=missing,
        near_misses=_near_misses(missing, info.marker_names),
        pregate=info.pregate,
        notes=_notes(prepared, whole, used, missing),
        samples_skipped=tuple(info.samples[n].name for plan in whole.skipped for n in plan.samples),
    )
    if not whole.units:
        return result
    tallies = [(plan, _tally(prepared, whole, plan, cache, best)) for plan in whole.units]
    samples = [
        SampleResult(
            name=info.samples[n].name,
            cells=cells,
            matches=matches,
            denominator=counted,
            markers_missing=lacking,
            metadata=info.samples[n].metadata,
        )
        for plan, tally in tallies
        for lacking in [plan.missing]
        for n, cells, counted, matches in zip(plan.samples, *tally[:3], strict=True)
        if cells
    ]
    if not samples:
        return result.model_copy(update={"searched": False, "reason": "no cell passes the filters"})
    samples.sort(key=lambda one: (bool(one.markers_missing), -one.percent))
    fullest = min(whole.units, key=lambda plan: len(plan.missing))
    return result.model_copy(
        update={
            "label": fullest.labels[id(first)].text,
            "threshold": fullest.rule_for(first).threshold,
            "default_threshold": fullest.rule_for(first).is_default,
            "samples": tuple(samples),
            "explanation": _explanation(first, tallies),
            "best_cells": _best_cells(tallies, cache, best),
        }
    )


def _tally(
    prepared: Prepared, whole: DatasetPlan, plan: UnitPlan, cache: ColumnCache, best: int
) -> _UnitTally:
    checkpoint()
    query, spans = prepared.query, plan.spans
    rule = plan.rule_for(query.labels[0])
    columns = cache.columns(plan.unit, rule.columns)
    if isinstance(query.selection, Label) and not query.denominator and not whole.cell_filters:
        found = scan(columns, rule.probes, rule.limit, rule.allowance, spans, best=best)
        cells = [count for _, count in spans]
        closest = rule.similarity(found.best_distances), found.best_positions, found.best_match
        return _UnitTally(cells, cells, found.counts.tolist(), found.sums, closest)
    outcome = evaluate(prepared, whole, plan, cache)
    found = scan(columns, rule.probes, UNBOUNDED, UNBOUNDED, spans, within=outcome.match)
    cells, counted = (
        [int(np.count_nonzero(mask[plan.unit.cells_of(sample)])) for sample in plan.samples]
        for mask in (outcome.considered, outcome.counted)
    )
    top = np.flatnonzero(outcome.match if outcome.match.any() else outcome.counted)
    if len(top) > best:
        top = np.sort(top[np.argpartition(-outcome.similarity[top], best)[:best]])
    closest = outcome.similarity[top], top, outcome.match[top]
    return _UnitTally(cells, counted, found.counts.tolist(), found.sums, closest)


def _explanation(
    label: Label, tallies: Sequence[tuple[UnitPlan, _UnitTally]]
) -> tuple[MarkerExplanation, ...]:
    sums: dict[Term, float] = defaultdict(float)
    cells: dict[Term, int] = defaultdict(int)
    for plan, tally in tallies:
        for (term, _), total in zip(plan.labels[id(label)].used, tally.sums.tolist(), strict=False):
            sums[term] += total
            cells[term] += sum(tally.matches)
    return tuple(
        MarkerExplanation(
            marker=term.marker,
            term=print_term(term),
            label_score=term.score,
            mean_score=round(total / cells[term], 4),
        )
        for term, total in sums.items()
        if cells[term]
    )


def _best_cells(
    tallies: Sequence[tuple[UnitPlan, _UnitTally]], cache: ColumnCache, best: int
) -> tuple[BestCell, ...]:
    candidates = [
        (similarity, match, plan.unit.dataset, *place)
        for plan, (*_, (similarities, positions, matches)) in tallies
        for similarity, match, place in zip(
            similarities.tolist(), matches.tolist(), plan.unit.locate(positions), strict=True
        )
    ]
    return tuple(
        BestCell(
            sample=dataset.info.samples[sample].name,
            cell=int(cache.rows(dataset, sample)[place]),
            similarity=similarity,
            match=match,
        )
        for similarity, match, dataset, sample, place in sorted(candidates, key=lambda c: -c[0])[
            :best
        ]
    )


def _near_misses(missing: Sequence[str], channels: Sequence[str]) -> tuple[str, ...]:
    if not missing:
        return ()
    from vrquery.markers.suggest import misspellings

    return tuple({found: 0 for name in missing for found in misspellings(name, tuple(channels))})


def _notes(
    prepared: Prepared, whole: DatasetPlan, used: Sequence[tuple[Term, int]], missing: Sequence[str]
) -> tuple[str, ...]:
    info = whole.dataset.info
    notes = [
        f"{term.marker} is answered by {info.markers[slot].name}."
        for term, slot in used
        if marker_key(term.marker) != marker_key(info.markers[slot].name)
    ]
    notes += [
        f"{name} is only in the pooled channel {pool}, which cannot show it to be positive."
        for plan in (whole.units or whole.skipped)
        for name in missing
        if (pool := plan.unit.panel.pool_with(name))
    ]
    if whole.units:
        notes += [
            f"Not searched in {listing(info.samples[n].name for n in plan.samples)}: {plan.reason}."
            for plan in whole.skipped
        ]
        if any(label.scale == "relative" for label in prepared.query.labels):
            notes.append("Relative scores depend on which other cells this dataset holds.")
        notes += info.notes
    return tuple(dict.fromkeys(notes))

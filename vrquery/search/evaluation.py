"""Every cell's similarity and match for a query."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vrquery.arrays import Floats, Mask
from vrquery.compute import checkpoint
from vrquery.conditions import satisfies
from vrquery.language.query import Combination, Contest, Negation, Selection
from vrquery.search.plan import DatasetPlan, Prepared, UnitPlan
from vrquery.search.results import CellBatch
from vrquery.search.rules import Rule
from vrquery.search.scan import scan
from vrquery.search.units import ColumnCache
from vrquery.store.segments import BLOCK


class Outcome(NamedTuple):
    """One entry per position in a scan unit."""

    similarity: Floats
    match: Mask


class UnitOutcome(NamedTuple):
    """`considered` passed the filters; `counted` is also in the denominator, as is any match."""

    similarity: Floats
    match: Mask
    considered: Mask
    counted: Mask


def scan_every_cell(rule: Rule, plan: UnitPlan, cache: ColumnCache) -> tuple[Floats, Mask]:
    """Each position's weighted sum of squares, and whether it matches."""
    checkpoint()
    size = plan.unit.blocks * BLOCK
    distances, match = np.zeros(size, np.float32), np.zeros(size, bool)
    columns = cache.columns(plan.unit, rule.columns)
    scan(
        columns,
        rule.probes,
        rule.limit,
        rule.allowance,
        plan.spans,
        distances=distances,
        match=match,
    )
    return distances, match


def evaluate_selection(selection: Selection, plan: UnitPlan, cache: ColumnCache) -> Outcome:
    """`and` takes the lower similarity, `or` the higher, and `not` 100 less the similarity."""
    match selection:
        case Combination():
            pick, join = (
                (np.minimum, np.logical_and)
                if selection.operator == "and"
                else (np.maximum, np.logical_or)
            )
            similarity, match = evaluate_selection(selection.operands[0], plan, cache)
            for operand in selection.operands[1:]:
                other = evaluate_selection(operand, plan, cache)
                similarity, match = pick(similarity, other.similarity), join(match, other.match)
            return Outcome(similarity, match)
        case Negation():
            similarity, match = evaluate_selection(selection.operand, plan, cache)
            return Outcome(100 - similarity, ~match)
        case Contest():
            similarity, match = evaluate_selection(selection.winner, plan, cache)
            lead = similarity - evaluate_selection(selection.rival, plan, cache).similarity
            return Outcome(similarity, match & (lead > 0) & (lead >= selection.margin))
    rule = plan.rule_for(selection)
    squares, match = scan_every_cell(rule, plan, cache)
    return Outcome(rule.similarity(squares), match)


def evaluate(
    prepared: Prepared, whole: DatasetPlan, plan: UnitPlan, cache: ColumnCache
) -> UnitOutcome:
    query, unit = prepared.query, plan.unit
    considered = np.zeros(unit.blocks * BLOCK, bool)
    for sample in plan.samples:
        considered[unit.cells_of(sample)] = True
    for condition in whole.cell_filters:
        columns = unit.dataset.column(condition.column, plan.samples)
        for sample, values in zip(plan.samples, columns, strict=True):
            considered[unit.cells_of(sample)] &= satisfies(
                values, condition.operator, condition.values
            )
    counted = considered
    if query.denominator:
        counted = considered & evaluate_selection(query.denominator, plan, cache).match
    similarity, match = evaluate_selection(query.selection, plan, cache)
    return UnitOutcome(similarity, match & counted, considered, counted)


def sample_outcomes(
    prepared: Prepared, whole: DatasetPlan, cache: ColumnCache
) -> Iterator[tuple[int, UnitOutcome]]:
    """For each searched sample, in stored order."""
    for plan in whole.units:
        outcome = evaluate(prepared, whole, plan, cache)
        for sample in plan.samples:
            yield sample, UnitOutcome._make(one[plan.unit.cells_of(sample)] for one in outcome)


def cell_batches(
    prepared: Prepared, whole: DatasetPlan, cache: ColumnCache, coordinates: bool = False
) -> Iterator[CellBatch]:
    """With `coordinates`, also each cell's place in the tissue or else on the map, as x and y."""
    dataset, info = whole.dataset, whole.dataset.info
    axes = dict(zip("xy", info.position or info.map, strict=False)) if coordinates else {}
    for sample, outcome in sample_outcomes(prepared, whole, cache):
        checkpoint()
        order = cache.source_order(dataset, sample)
        if whole.cell_filters:
            order = order[outcome.considered[order]]
        columns = {
            "cell": cache.rows(dataset, sample)[order].astype(np.int64),
            "similarity": outcome.similarity[order],
            "match": outcome.match[order],
        }
        for axis, name in axes.items():
            columns[axis] = cache.coordinate(dataset, sample, name)[order]
        yield CellBatch(info.name, info.revision, info.samples[sample].name, columns)

"""How well each threshold on a similarity recovers known cells."""

import numpy as np

from vrquery.arrays import Array, Floats
from vrquery.search.evaluation import evaluate_selection
from vrquery.search.plan import plan_datasets, prepare
from vrquery.search.populations import EXCLUDED, Populations
from vrquery.search.units import ColumnCache
from vrquery.store.snapshot import Snapshot

STEPS_PER_POINT = 2


def recovery(similarity: Floats, wanted: Floats, unwanted: Floats) -> tuple[Floats, Floats, Floats]:
    """Precision, recall and F1 at each step from 100 downward. Cells count by their weights."""
    steps = np.ceil((100 - similarity) * STEPS_PER_POINT).astype(np.intp)
    hits, strays = (
        np.cumsum(np.bincount(steps, weights, 100 * STEPS_PER_POINT + 2))
        for weights in (wanted, unwanted)
    )
    found = np.maximum(hits + strays, 1e-9)
    return hits / found, hits / max(hits[-1], 1e-9), 2 * hits / (found + hits[-1])


def best_step(f1: Floats) -> int:
    """The middle of the best stretch, which leaves a margin on both sides."""
    best = np.flatnonzero(f1 >= f1.max() - 5e-4)
    return min(int(best[len(best) // 2]), 100 * STEPS_PER_POINT)


def best_threshold(
    label: str, populations: Populations, target: int, snapshot: Snapshot, cache: ColumnCache
) -> tuple[float, float]:
    """The threshold at which a label best recovers one population, and its F1 there."""
    prepared = prepare(label, snapshot, threshold=0)
    similarity: list[Array] = [np.empty(0)]
    codes: list[Array] = [np.empty(0)]
    for plan in plan_datasets(prepared, [populations.dataset], cache)[0].units:
        found = evaluate_selection(prepared.query.selection, plan, cache).similarity
        similarity += [found[plan.unit.cells_of(sample)] for sample in plan.samples]
        codes += [populations.codes[sample] for sample in plan.samples]
    is_target, is_counted = np.concatenate(codes) == target, np.concatenate(codes) != EXCLUDED
    f1 = recovery(np.concatenate(similarity), is_target * 1.0, (is_counted & ~is_target) * 1.0)[2]
    return 100 - best_step(f1) / STEPS_PER_POINT, float(f1[best_step(f1)])

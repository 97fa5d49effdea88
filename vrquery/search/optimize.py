"""Finds a short description, and its threshold, that recovers a known population."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vrquery.arrays import Floats, Mask
from vrquery.compute import checkpoint, in_parallel
from vrquery.errors import InputError
from vrquery.language.printer import print_selection
from vrquery.language.query import LEVEL_SCORES, Label, Level, Term
from vrquery.mem import scores
from vrquery.search.descriptions import OptimizedLabel
from vrquery.search.populations import EXCLUDED, Populations
from vrquery.search.rules import make_rule
from vrquery.search.scan import ScoreColumn, scan
from vrquery.search.thresholds import STEPS_PER_POINT, best_step, recovery
from vrquery.store.scores import sample_scores
from vrquery.store.segments import BLOCK

_FEWEST_CELLS = 10
_HELD_OUT_SHARE = 1 / 3
_FEWEST_SAMPLES_TO_HOLD_OUT = 4
_CELLS_PER_CLASS = 30_000
_LEVELS: tuple[Level, ...] = ("+", "-", "hi", "dim", "lo/-")
_WEIGHTS = (0.25, 0.5, 1.0, 2.0, 4.0)
# What a term must add to F1 to earn its place, and a weight to differ from 1.
_WORTH_A_TERM, _WORTH_A_WEIGHT = 0.003, 0.002

Choice = dict[int, tuple[Level, float]]


class _Cells(NamedTuple):
    """Squared distances to each (marker slot, level), and how many cells each row stands for."""

    squares: dict[tuple[int, Level], Floats]
    wanted: Floats
    unwanted: Floats

    def curve(self, choice: Choice) -> tuple[Floats, Floats, Floats]:
        """Precision, recall and F1 at thresholds from 100 downward."""
        total = sum(weight * self.squares[slot, level] for slot, (level, weight) in choice.items())
        mean_square = np.asarray(total) / sum(weight for _, weight in choice.values())
        return recovery(scores.similarity(mean_square, "calibrated"), self.wanted, self.unwanted)

    def f1(self, choice: Choice) -> float:
        return float(self.curve(choice)[2].max()) if choice else 0.0


def optimize(populations: Populations, target: int, max_markers: int, seed: int) -> OptimizedLabel:
    if max_markers < 1:
        raise InputError("A label needs at least one marker.")
    info, generator = populations.dataset.info, np.random.default_rng(seed)
    codes = np.concatenate(populations.codes)
    wanted, unwanted = codes == target, (codes != target) & (codes != EXCLUDED)
    if min(wanted.sum(), unwanted.sum()) < _FEWEST_CELLS:
        raise InputError(
            f"Optimizing needs {_FEWEST_CELLS} cells in the population and as many outside it; "
            f"there are {wanted.sum()} and {unwanted.sum()}."
        )
    held_out, held_samples = _hold_out(populations, wanted, unwanted, generator)
    training, testing = (
        _draw(populations, wanted & part, unwanted & part, generator)
        for part in (~held_out, held_out)
    )
    choice = _select(training, max_markers)
    fitted = training.curve(choice)[2]
    step = best_step(fitted)
    threshold = 100 - step / STEPS_PER_POINT
    terms = [_term(info.markers[slot].name, *chosen) for slot, chosen in choice.items()]
    terms.sort(key=lambda term: -term.score)
    precision, recall, f1 = (float(curve[step]) for curve in testing.curve(choice))
    return OptimizedLabel(
        dataset=info.name,
        revision=info.revision,
        population=populations.names[target],
        label=print_selection(Label(parts=tuple(terms), scale="calibrated", threshold=threshold)),
        threshold=threshold,
        precision=precision,
        recall=recall,
        f1=f1,
        training_f1=float(fitted[step]),
        held_out_samples=held_samples,
    )


def _term(marker: str, level: Level, weight: float = 1) -> Term:
    return Term(marker=marker, score=LEVEL_SCORES[level], level=level, weight=weight)


def _hold_out(
    populations: Populations, wanted: Mask, unwanted: Mask, generator: np.random.Generator
) -> tuple[Mask, tuple[str, ...]]:
    """Whole samples if enough have the population, and otherwise a share of each class."""
    samples = populations.dataset.info.samples
    owners = np.repeat(np.arange(len(samples)), [one.cells for one in samples])
    counts = np.bincount(owners[wanted], minlength=len(samples))
    if (counts >= _FEWEST_CELLS).sum() >= _FEWEST_SAMPLES_TO_HOLD_OUT:
        # Every third sample by abundance, so that both parts have rich and poor ones.
        held = np.sort(np.argsort(-counts, kind="stable")[1 :: round(1 / _HELD_OUT_SHARE)])
        mask = np.isin(owners, held)
        if (unwanted & mask).any() and (unwanted & ~mask).any():
            return mask, tuple(samples[n].name for n in held)
    mask = np.zeros(len(wanted), bool)
    for rows in map(np.flatnonzero, (wanted, unwanted)):
        mask[generator.choice(rows, round(len(rows) * _HELD_OUT_SHARE), replace=False)] = True
    return mask, ()


def _draw(
    populations: Populations, wanted: Mask, unwanted: Mask, generator: np.random.Generator
) -> _Cells:
    """At most so many cells of each class, weighted back to their true frequencies."""
    dataset, info = populations.dataset, populations.dataset.info
    stands_for = np.zeros(len(wanted), np.float32)
    for rows in map(np.flatnonzero, (wanted, unwanted)):
        drawn = generator.choice(rows, min(len(rows), _CELLS_PER_CLASS), replace=False)
        stands_for[drawn] = len(rows) / len(drawn)
    rows = np.flatnonzero(stands_for)
    slots = [slot for slot in dataset.shared_slots() if "|" not in info.markers[slot].name]
    by_sample = np.split(stands_for > 0, np.cumsum([one.cells for one in info.samples])[:-1])
    pieces = in_parallel(
        lambda n: np.array(sample_scores(dataset, n, [("cell", slot) for slot in slots]))[
            :, by_sample[n]
        ],
        [n for n, drawn in enumerate(by_sample) if drawn.any()],
    )
    squares = {}
    for slot, values in zip(slots, np.concatenate(pieces, axis=1), strict=True):
        column = ScoreColumn(-(-len(rows) // BLOCK))
        column.fill(0, values)
        for level in _LEVELS:
            rule = make_rule([(_term(info.markers[slot].name, level), slot)], "calibrated", 0, info)
            found, match = (
                np.zeros(column.codes.size, np.float32),
                np.zeros(column.codes.size, bool),
            )
            scan(
                [column], rule.probes, rule.limit, 0, [(0, len(rows))], distances=found, match=match
            )
            squares[slot, level] = found[: len(rows)]
    weights = stands_for[rows].astype(np.float64)
    return _Cells(squares, weights * wanted[rows], weights * unwanted[rows])


def _select(cells: _Cells, max_markers: int) -> Choice:
    """Adds the most useful term, revisits the earlier ones, and stops when little is gained."""

    def best_of(candidates: Sequence[Choice]) -> Choice:
        checkpoint()
        return candidates[int(np.argmax(in_parallel(lambda one: _merit(cells, one), candidates)))]

    def extended(choice: Choice) -> list[Choice]:
        return [
            choice | {slot: (level, 1.0)} for slot, level in cells.squares if slot not in choice
        ]

    best: Choice = {}
    choice: Choice = {}
    while len(choice) < max_markers and extended(choice) and len(choice) <= len(best) + 1:
        choice = best_of(extended(choice))
        for slot in list(choice)[:-1]:
            choice = best_of([choice, *extended({k: v for k, v in choice.items() if k != slot})])
        for slot, (level, _) in list(choice.items()) * (len(choice) > 1):
            choice = best_of([choice | {slot: (level, weight)} for weight in _WEIGHTS])
        if not best or _merit(cells, choice) > _merit(cells, best):
            best = choice
    return best


def _merit(cells: _Cells, choice: Choice) -> float:
    """F1 less the price of complexity. Plain signs are preferred, as they travel best."""
    frills = sum((weight != 1) + (level not in "+-") for level, weight in choice.values())
    return cells.f1(choice) - _WORTH_A_TERM * len(choice) - _WORTH_A_WEIGHT * frills

"""Chooses a sequence of gates: adds the most useful one, then refits each given the others."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from vrquery.arrays import Floats, Integers, Mask
from vrquery.compute import checkpoint, in_parallel, slices
from vrquery.gating.edges import NO_EDGE, NORMALS, fit_edges, screen_pairs

_EDGES = 6
_FINALISTS = 6
_SCREENED_TARGETS, _SCREENED_OTHERS = 400, 1200
_FITTED_TARGETS, _FITTED_OTHERS = 4000, 12_000
# The cost of an edge in target cells, and the least in F-score; and a gate's in edges.
_CELLS_PER_EDGE, _LEAST_PRICE, _EDGES_PER_GATE = 0.6, 0.0003, 1.0
_BLUR = 0.12


@dataclass(frozen=True)
class Limits:
    gates: int
    vertices: int
    markers: int
    beta: float


@dataclass(frozen=True)
class Gate:
    pair: tuple[int, int]
    directions: Integers
    offsets: Floats
    merit: float = 0

    @property
    def edges(self) -> list[tuple[Floats, float]]:
        pairs = zip(self.directions, self.offsets, strict=True)
        return [(NORMALS[direction], offset) for direction, offset in pairs if direction != NO_EDGE]

    def contains(self, columns: Floats) -> Mask:
        inside = np.ones(columns.shape[1], bool)
        for (a, b), offset in self.edges:
            inside &= columns[self.pair[0]] * a + columns[self.pair[1]] * b <= np.float32(offset)
        return inside


def f_score(hits: float, found: float, wanted: float, beta: float = 1) -> float:
    return (1 + beta**2) * hits / max(found + beta**2 * wanted, 1e-9)


@dataclass
class Fitter:
    """`columns` is axes by cells, from -0.5 to 0.5. Each other cell counts as `stray_weight`."""

    columns: Floats
    is_target: Mask
    stray_weight: float
    limits: Limits
    seed: int

    def __post_init__(self) -> None:
        self._generator = np.random.default_rng(self.seed)
        self._wanted, beta = int(self.is_target.sum()), self.limits.beta
        self._price = max(_CELLS_PER_EDGE / max(self._wanted, 30), _LEAST_PRICE)
        blur = _BLUR / max(self._wanted, 30) ** 0.5
        self._goal = np.array([beta**2 * self._wanted, 1 + beta**2, self._price, blur])
        self._masks: dict[int, tuple[Gate, Mask]] = {}

    def fit(self) -> list[Gate]:
        gates: list[Gate] = []
        while len(gates) < self.limits.gates:
            checkpoint()
            longer = self._polished([*gates, self._best_gate(gates)])
            if gates and self._merit(longer) <= self._merit(gates):
                break
            gates = longer
        # An early gate was chosen without the later ones, and another pair may now serve better.
        for n in range(len(gates) if len(gates) > 1 else 0):
            others = gates[:n] + gates[n + 1 :]
            swapped = self._polished([*gates[:n], self._best_gate(others), *gates[n + 1 :]])
            gates = max(gates, swapped, key=self._merit)
        gates = [gate for gate in gates if gate.edges] or gates[:1]
        return self._ordered(self._polished(gates, bins=2048))

    def _inside(self, gates: list[Gate]) -> Mask:
        inside = np.ones(len(self.is_target), bool)
        for gate in gates:
            if id(gate) not in self._masks:
                self._masks[id(gate)] = gate, gate.contains(self.columns)
            inside &= self._masks[id(gate)][1]
        return inside

    def _score(self, gates: list[Gate]) -> float:
        inside = self._inside(gates)
        hits = int(np.count_nonzero(inside & self.is_target))
        found = hits + self.stray_weight * (int(np.count_nonzero(inside)) - hits)
        return f_score(hits, found, self._wanted, self.limits.beta)

    def _merit(self, gates: list[Gate]) -> float:
        edges = sum(len(gate.edges) + _EDGES_PER_GATE for gate in gates)
        return self._score(gates) - self._price * edges

    def _draw(
        self, inside: Mask, most_targets: int, most_others: int
    ) -> tuple[Integers, Floats, int]:
        """Rows, targets first; how many cells each stands for; and the number of targets."""
        rows, weights = [], []
        for side, most in ((self.is_target, most_targets), (~self.is_target, most_others)):
            found = np.flatnonzero(inside & side)
            drawn = (
                found
                if len(found) <= most
                else self._generator.choice(found, most, replace=False, shuffle=False)
            )
            rows.append(drawn)
            weights.append(np.full(len(drawn), len(found) / max(len(drawn), 1), np.float32))
        weights[1] *= self.stray_weight
        return np.concatenate(rows), np.concatenate(weights), len(rows[0])

    def _best_gate(self, others: list[Gate]) -> Gate:
        used = {axis for gate in others for axis in gate.pair}
        every = combinations(range(len(self.columns)), 2)
        pairs = np.array([pair for pair in every if len(used.union(pair)) <= self.limits.markers])
        inside = self._inside(others)
        rows, weights, targets = self._draw(inside, _SCREENED_TARGETS, _SCREENED_OTHERS)
        inputs = weights, targets, self._goal * [1, 1, 1, 0], self.limits.vertices - 4
        columns = np.ascontiguousarray(self.columns[:, rows])
        merits = in_parallel(
            lambda part: screen_pairs(columns, pairs[part], *inputs), slices(len(pairs), 64)
        )
        finalists = pairs[np.argsort(-np.concatenate(merits), kind="stable")[:_FINALISTS]].tolist()
        drawn = self._draw(inside, _FITTED_TARGETS, _FITTED_OTHERS)
        blanks = [Gate((a, b), np.full(_EDGES, NO_EDGE), np.zeros(_EDGES)) for a, b in finalists]
        return max(
            in_parallel(lambda gate: self._refitted(gate, drawn, 2, 256), blanks),
            key=lambda g: g.merit,
        )

    def _refitted(
        self, gate: Gate, drawn: tuple[Integers, Floats, int], stride: int, bins: int
    ) -> Gate:
        rows, weights, targets = drawn
        directions, offsets = gate.directions.copy(), gate.offsets.copy()
        x, y = (self.columns[axis][rows] for axis in gate.pair)
        shape = stride, bins, 3, self.limits.vertices - 4
        merit = fit_edges(x, y, weights, targets, self._goal, *shape, directions, offsets)
        return Gate(gate.pair, directions, offsets, merit)

    def _polished(self, gates: list[Gate], bins: int = 256) -> list[Gate]:
        gates, more = list(gates), 1 if bins == 256 else 8
        for n in [*range(len(gates))] * 2:
            inside = self._inside(gates[:n] + gates[n + 1 :])
            drawn = self._draw(inside, more * _FITTED_TARGETS, more * _FITTED_OTHERS)
            gates[n] = self._refitted(gates[n], drawn, 1, bins)
        self._masks = {id(gate): self._masks[id(gate)] for gate in gates if id(gate) in self._masks}
        return gates

    def _ordered(self, gates: list[Gate]) -> list[Gate]:
        """The most telling gate first, and none after the best score."""
        ordered: list[Gate] = []
        while gates:
            ordered.append(max(gates, key=lambda gate: self._score([*ordered, gate])))
            gates = [gate for gate in gates if gate is not ordered[-1]]
        scores = [self._score(ordered[: n + 1]) for n in range(len(ordered))]
        return ordered[: int(np.argmax(scores)) + 1]

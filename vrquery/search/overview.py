"""The little that a picture of a search needs: a histogram and a sample of the cells."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from vrquery.arrays import Array, Integers
from vrquery.search.results import CellBatch

BINS = 100


@dataclass
class Overview:
    """One dataset. `histogram` has a bin per similarity point."""

    histogram: Integers = field(default_factory=lambda: np.zeros(BINS, np.int64))
    parts: list[tuple[str, dict[str, Array]]] = field(default_factory=list)

    def points(self, sample: str | None = None) -> dict[str, Array]:
        """x, y, similarity and match, the most similar last so that they are drawn on top."""
        chosen = [columns for name, columns in self.parts if sample in (None, name)]
        if not chosen:
            return {}
        joined = {key: np.concatenate([part[key] for part in chosen]) for key in chosen[0]}
        placed = np.flatnonzero(np.isfinite(joined["x"] + joined["y"]))
        order = placed[np.argsort(joined["similarity"][placed], kind="stable")]
        return {key: values[order] for key, values in joined.items()}


def overviews(batches: Iterable[CellBatch], most_points: int) -> dict[str, Overview]:
    """Points are thinned evenly as they arrive, so memory does not grow with the catalog."""
    found: dict[str, Overview] = {}
    steps: dict[str, int] = {}
    for batch in batches:
        overview = found.setdefault(batch.dataset, Overview())
        bins = np.minimum(batch.columns["similarity"].astype(np.intp), BINS - 1)
        overview.histogram += np.bincount(bins, minlength=BINS)
        if "x" in batch.columns:
            step = steps.setdefault(batch.dataset, 1)
            columns = {key: batch.columns[key] for key in ("x", "y", "similarity", "match")}
            overview.parts.append((batch.sample, _thinned(columns, step)))
            while sum(len(part["x"]) - 1 for _, part in overview.parts) > most_points:
                overview.parts = [(name, _thinned(part, 2)) for name, part in overview.parts]
                steps[batch.dataset] *= 2
    return found


def _thinned(columns: dict[str, Array], step: int) -> dict[str, Array]:
    return {key: values[::step].copy() for key, values in columns.items()}

"""The little that a picture of a search needs: a histogram and a sample of the cells."""

from collections.abc import Iterable, Mapping

import numpy as np

from vrquery.arrays import Array
from vrquery.search.results import CellBatch

BINS = 100


class Overview:
    """One dataset. `histogram` has a bin per similarity point."""

    def __init__(self) -> None:
        self.histogram = np.zeros(BINS, np.int64)
        self._parts: list[dict[str, Array]] = []
        self._step = 1

    def add_points(self, batch: CellBatch, most_points: int) -> None:
        """Thins evenly as cells arrive, so that memory does not grow with the dataset."""
        columns = {key: batch.columns[key] for key in ("x", "y", "similarity", "match")}
        self._parts.append(_thinned(columns, self._step))
        while sum(len(part["x"]) - 1 for part in self._parts) > most_points:
            self._parts = [_thinned(part, 2) for part in self._parts]
            self._step *= 2

    def points(self) -> dict[str, Array]:
        """x, y, similarity and match, the most similar last so that they are drawn on top."""
        if not self._parts:
            return {}
        joined = {key: np.concatenate([p[key] for p in self._parts]) for key in self._parts[0]}
        placed = np.flatnonzero(np.isfinite(joined["x"] + joined["y"]))
        order = placed[np.argsort(joined["similarity"][placed], kind="stable")]
        return {key: values[order] for key, values in joined.items()}


def overviews(
    batches: Iterable[CellBatch], most_points: int, one_sample: Mapping[str, str]
) -> dict[str, Overview]:
    """`one_sample` names, for datasets whose samples are separate tissues, the one to draw."""
    found: dict[str, Overview] = {}
    for batch in batches:
        overview = found.setdefault(batch.dataset, Overview())
        bins = np.minimum(batch.columns["similarity"].astype(np.intp), BINS - 1)
        overview.histogram += np.bincount(bins, minlength=BINS)
        if "x" in batch.columns and one_sample.get(batch.dataset, batch.sample) == batch.sample:
            overview.add_points(batch, most_points)
    return found


def _thinned(columns: dict[str, Array], step: int) -> dict[str, Array]:
    return {key: values[::step].copy() for key, values in columns.items()}

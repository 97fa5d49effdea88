"""A regularized quadratic discriminant: what each label's confident cells look like."""

from collections.abc import Mapping

import numpy as np

from vrquery.arrays import Floats

_RIDGE = 0.01
# At most this much of a class's covariance is its own; the rest is the pooled one.
_OWN_SHARE = 0.6
_CELLS_PER_MARKER = 5


def _covariance(cells: Floats) -> Floats:
    centered = cells - cells.mean(axis=0)
    return np.asarray(centered.T @ centered, np.float64) / (len(cells) - 1)


class Discriminant:
    def __init__(self, examples: Mapping[int, Floats]) -> None:
        """`examples` holds each class's cells, by markers."""
        scatter = {key: _covariance(cells) for key, cells in examples.items()}
        sizes = [len(cells) for cells in examples.values()]
        pooled = np.average(list(scatter.values()), axis=0, weights=sizes)
        pooled += _RIDGE * np.eye(len(pooled))
        self._classes = {}
        for key, cells in examples.items():
            own = _OWN_SHARE * len(cells) / (len(cells) + _CELLS_PER_MARKER * len(pooled))
            root = np.linalg.cholesky(own * scatter[key] + (1 - own) * pooled)
            whitening = np.linalg.inv(root).T.astype(np.float32)
            self._classes[key] = cells.mean(axis=0), whitening, np.log(root.diagonal()).sum()

    def log_likelihood(self, key: int, cells: Floats) -> Floats:
        mean, whitening, log_volume = self._classes[key]
        whitened = (cells - mean) @ whitening
        return np.asarray(-0.5 * np.einsum("ij,ij->i", whitened, whitened) - log_volume)

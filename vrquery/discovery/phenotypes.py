"""Absolute MEM labels of many clusterings of the same cells, and matching by them."""

import numpy as np

from vrquery.arrays import Floats, Integers
from vrquery.datasets import Dataset
from vrquery.mem import scores
from vrquery.mem.groups import ranked_statistics

# Two labels this similar are taken for one phenotype.
SAME_PHENOTYPE = 92.0


class Phenotypes:
    """`values` is cells by markers, above background. Each marker is sorted once."""

    def __init__(self, values: Floats, info: Dataset) -> None:
        self._info = info
        self._orders = np.argsort(values.T, axis=1).astype(np.int32)
        self._ranked = np.take_along_axis(values.T, self._orders, axis=1)

    def statistics(self, codes: Integers, groups: int) -> Floats:
        """Medians and IQRs, each groups by markers."""
        codes = codes.astype(np.int16 if groups < 2**15 else np.int32)
        pairs = zip(self._ranked, self._orders, strict=True)
        return np.stack(
            [ranked_statistics(ranked, codes[order], groups) for ranked, order in pairs], -1
        )

    def labels(self, codes: Integers, groups: int) -> Floats:
        median, iqr = self.statistics(codes, groups)
        signal = scores.magnitude(median, None if self._info.platform == "mass" else 0.0)
        raw = scores.absolute_raw(signal, iqr, self._info.iqr_ref)
        return scores.scaled(raw, self._info.largest_absolute)


def same_phenotype(first: Floats, second: Floats) -> np.ndarray:
    """For each label of `first` and each of `second`."""
    mean_square = np.square(first[:, None] - second[None]).mean(axis=2)
    return scores.similarity(mean_square, "absolute") >= SAME_PHENOTYPE

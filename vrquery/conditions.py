"""Compares a column with values that a user typed. Filters and pre-gates share this."""

import operator
from collections.abc import Sequence

import numpy as np

from vrquery.arrays import Array, Mask

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def as_number(text: object) -> float:
    """NaN for anything that is not a number."""
    try:
        return float(str(text))
    except ValueError:
        return np.nan


def satisfies(values: Array, comparison: str, wanted: Sequence[str]) -> Mask:
    """Text ignores letter case, numbers compare as numbers, and a missing value never passes."""
    if values.dtype == object:
        verdicts = {text: _text_satisfies(text, comparison, wanted) for text in set(values)}
        return np.fromiter(map(verdicts.__getitem__, values), bool, len(values))
    numbers = [as_number(text) for text in wanted]
    if comparison in _ORDERINGS:
        return np.asarray(_ORDERINGS[comparison](values, numbers[0]))
    is_listed = np.logical_or.reduce([values == number for number in numbers])
    return np.asarray(is_listed if comparison in ("=", "in") else ~is_listed & (values == values))


def _text_satisfies(text: str | None, comparison: str, wanted: Sequence[str]) -> bool:
    if text is None:
        return False
    if comparison in _ORDERINGS:
        return bool(_ORDERINGS[comparison](as_number(text), as_number(wanted[0])))
    is_listed = any(
        text.casefold() == one.casefold() or as_number(text) == as_number(one) for one in wanted
    )
    return is_listed == (comparison in ("=", "in"))

"""Compares abundance between groups of samples."""

import numpy as np
import pandas as pd
from scipy import stats

from vrquery.errors import NotFoundError, listing


def compare_groups(samples: pd.DataFrame, by: str) -> pd.DataFrame:
    """Mann-Whitney for two groups and Kruskal-Wallis for more. The sample is the unit."""
    column = next((name for name in samples if str(name).casefold() == by.casefold()), None)
    if column is None:
        raise NotFoundError(f"The samples have no column '{by}'. They have: {listing(samples)}.")
    usable = samples[samples[column].fillna("").ne("") & samples["denominator"].gt(0)]
    rows = []
    for dataset, part in usable.groupby("dataset", sort=False):
        groups = {name: one["percent"].to_numpy() for name, one in part.groupby(part[column])}
        p_value = _p_value(list(groups.values()))
        rows += [
            (dataset, name, len(percents), np.median(percents), percents.mean(), p_value)
            for name, percents in groups.items()
        ]
    columns = ["dataset", "group", "samples", "median_percent", "mean_percent", "p_value"]
    return pd.DataFrame(rows, columns=columns)


def _p_value(groups: list[np.ndarray]) -> float:
    """NaN without replicates, when nothing can be inferred."""
    if len(groups) < 2 or min(map(len, groups)) < 2:
        return np.nan
    if np.ptp(np.concatenate(groups)) == 0:
        return 1.0
    return float((stats.mannwhitneyu if len(groups) == 2 else stats.kruskal)(*groups).pvalue)

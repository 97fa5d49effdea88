"""Gates beside a greedy search for thresholds and an RBF SVM."""

import time

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from benchmarks.catalogs import SCRATCH, stored
from benchmarks.measure import DATA, report_alone
from vrquery import Catalog


def greedy_thresholds(values, wanted, unseen):
    """Up to ten cuts, each the one that most raises F1. After each, all are chosen again."""
    signed, unseen = np.hstack([values, -values]), np.hstack([unseen, -unseen])

    def passing(cells, cuts):
        return np.all([cells[:, column] <= level for column, level in cuts], axis=0) | np.zeros(
            len(cells), bool
        )

    def best_cut(others):
        inside = passing(signed, others)
        order = np.argsort(signed[inside], axis=0)
        ranked = np.take_along_axis(signed[inside], order, axis=0)
        found = np.arange(1, inside.sum() + 1)[:, None]
        f1 = 2 * np.cumsum(wanted[inside][order], axis=0) / (found + wanted.sum())
        f1 = f1[:-1] * (ranked[:-1] < ranked[1:])
        row, column = np.unravel_index(f1.argmax(), f1.shape)
        return f1[row, column], (column, ranked[row : row + 2, column].mean())

    cuts, best = [], 0
    while len(cuts) < 10 and (added := best_cut(cuts))[0] > best:
        cuts.append(added[1])
        for n in range(len(cuts)):
            best, cuts[n] = best_cut(cuts[:n] + cuts[n + 1 :])
    return passing(unseen, cuts)


def svm(values, wanted, unseen):
    return SVC().fit(values, wanted).predict(unseen)


def held_out_f1(method, values, wanted):
    found = np.zeros(len(wanted), bool)
    for train, test in StratifiedKFold(3, shuffle=True, random_state=0).split(values, wanted):
        found[test] = method(values[train], wanted[train], values[test])
    return f1_score(wanted, found)


def cpu_seconds(catalog, name, kinds):
    started = time.process_time()
    found = [catalog.gate(name, column="cell_type", value=kind).strategy for kind in kinds]
    return (time.process_time() - started) / len(kinds), found


def gates():
    catalog = Catalog(SCRATCH / "gating")
    for name in ("codex-crc", "cytof-pbmc"):
        table = pd.read_parquet(DATA / "labelled" / f"{name}.parquet")
        markers = catalog.add(table, name=name).markers
        sizes = table["cell_type"].value_counts()
        kinds = list(sizes.index[sizes >= 100])
        cpu_seconds(catalog, name, kinds[:1])
        each, found = cpu_seconds(catalog, name, kinds)
        dataset = stored(catalog, name)
        values, truth = (
            scale(dataset.values(0, range(len(markers))).astype(float)),
            dataset.column("cell_type")[0],
        )
        greedy, by_svm = (
            np.mean([held_out_f1(m, values, truth == k) for k in kinds])
            for m in (greedy_thresholds, svm)
        )
        fitted, held_out = np.mean([(one.f1, one.held_out.f1) for one in found], axis=0)
        remark = f"F1 {fitted:.3f}; held out {held_out:.3f}"
        remark += f", greedy thresholds {greedy:.3f}, RBF SVM {by_svm:.3f}"
        report_alone(f"CPU time to gate a `{name}` population", each, remark)
    random, channels = np.random.default_rng(0), [marker.channel for marker in markers]
    large = table.sample(10**6, replace=True, random_state=0).assign(
        part=np.arange(10**6) // 10_000
    )
    large[channels] *= random.normal(1, 0.02, (10**6, len(channels)))
    catalog.add(large, name="large", sample_column="part")
    slower, found = cpu_seconds(catalog, "large", kinds)
    remark = f"{slower / each:.1f} times as long; F1 {np.mean([s.f1 for s in found]):.3f}"
    report_alone("The same for a million resampled cells", slower, remark)

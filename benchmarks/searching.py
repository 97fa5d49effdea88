"""Searches through gRPC, beside DuckDB and FAISS on the same scores."""

import statistics
import sys

import duckdb
import faiss
import numpy as np
import pyarrow as pa

from benchmarks.catalogs import SAMPLE_CELLS, gbm, resampled, stored
from benchmarks.measure import (
    COMMAND,
    DATA,
    GNP,
    median_seconds,
    report,
    report_alone,
    run,
    serving,
    shown,
    timed,
)
from vrquery import Catalog, Client
from vrquery.compute import in_parallel
from vrquery.language.library import built_in_types
from vrquery.search.kernel import UNBOUNDED
from vrquery.search.scan import Probe, ScoreColumn, scan
from vrquery.store.scores import sample_scores
from vrquery.store.segments import BLOCK

LABELS_PER_CASE = 15


def random_labels(scores, size, count, seed):
    """A random cell's rounded scores: its three brightest markers, and others by chance."""
    random = np.random.default_rng(seed)
    for cell in scores[:, random.integers(scores.shape[1], size=count)].T:
        ranked = np.argsort(-cell)
        slots = np.concatenate([ranked[:3], random.permutation(ranked[3:])])[:size]
        yield {int(slot): min(round(float(cell[slot])), 10) for slot in slots}


def label_text(label):
    names = gbm().dataset("gbm").marker_names
    return " ".join(f'"{names[slot]}"+{score}' for slot, score in label.items())


def all_scores(catalog, samples=20):
    """Markers by cells."""
    wanted = [("absolute", slot) for slot in range(36)]
    datasets = [stored(catalog, one.name) for one in catalog.datasets()]
    return np.hstack([sample_scores(one, n, wanted) for one in datasets for n in range(samples)])


class Peers:
    """Neither's index or table is built on the clock."""

    def __init__(self, scores):
        self.scores, self.database = scores, duckdb.connect()
        samples = (np.arange(scores.shape[1]) // SAMPLE_CELLS).astype(np.int16)
        table = pa.table({"sample": samples} | {f"m{n}": row for n, row in enumerate(scores)})
        self.database.from_arrow(table).create("cells")

    def time_duckdb(self, label, limit):
        squares = " + ".join(f"(m{n} - {s}) * (m{n} - {s})" for n, s in label.items())
        statement = (
            f"SELECT sample, count(*) FROM cells WHERE {squares} <= {limit}::FLOAT GROUP BY 1"
        )
        return timed(lambda: self.database.execute(statement).fetchall())[0]

    def time_faiss(self, label, limit):
        index = faiss.IndexFlatL2(len(label))
        index.add(self.scores[list(label)].T.copy())
        point = np.array([list(label.values())], np.float32)
        return timed(lambda: np.bincount(index.range_search(point, limit)[2] // SAMPLE_CELLS))[0]

    def similarity(self, label):
        return 100 - 10 * np.sqrt(
            sum((self.scores[n] - s) ** 2 for n, s in label.items()) / len(label)
        )


def search():
    catalog = resampled(10)
    peers = Peers(all_scores(catalog))

    def matching(share):
        return lambda similarity: round(float(np.quantile(similarity[::97], 1 - share)), 2)

    cases = {
        # The paper's label matches 8% of its cohort.
        "5 markers": (5, matching(0.08), 0),
        "36 markers": (36, matching(0.08), 0),
        "5 markers, a third of all cells": (5, matching(1 / 3), 0),
        "5 markers, default rule, best cells": (5, lambda _: None, 10),
    }
    with serving(catalog) as server, Client(server.address) as client:
        cold = timed(lambda: client.search(f"{GNP} CD44+0 EGFR+0"))[0]
        client.search(label_text(dict.fromkeys(range(36), 0)))
        for seed, (name, (size, choose, best)) in enumerate(cases.items()):
            times, shares = [], []
            for label in random_labels(peers.scores, size, LABELS_PER_CASE, seed):
                similarity, text = peers.similarity(label), label_text(label)
                threshold = choose(similarity)
                client.datasets(["d0"])  # wakes both processes, as a second query would find them
                ours, result = timed(
                    lambda t=text, v=threshold, b=best: client.search(t, threshold=v, best=b)
                )
                limit = size * ((100 - result.datasets[0].threshold) / 10) ** 2
                times.append(
                    (ours, peers.time_duckdb(label, limit), peers.time_faiss(label, limit))
                )
                shares.append(result.matches / 1e7)
                if threshold:
                    _check_counts(result, similarity, threshold)
            ours, by_duckdb, by_faiss = map(statistics.median, zip(*times, strict=True))
            remark = f"FAISS {shown(by_faiss)}; {statistics.median(shares):.0%} match"
            report(
                f"Search 10 million cells by gRPC: {name}",
                ours,
                "DuckDB in memory",
                by_duckdb,
                remark,
            )
    report_alone("The first search of a new server", cold, "reads and scores 5 markers")


def bandwidth():
    """A scan that skips no block: every cell's distance to 36 markers, from 16-bit scores."""
    cells, random = 10**7, np.random.default_rng(0)
    columns = [ScoreColumn(cells // BLOCK) for _ in range(36)]
    for column in columns:
        column.fill(0, 10 * random.random(cells, np.float32))
    probes = np.array([Probe(5, 5)] * 36, np.float32)
    ours = median_seconds(lambda: scan(columns, probes, 100, UNBOUNDED, [(0, cells)]))
    theirs = median_seconds(lambda: in_parallel(lambda column: column.codes.max(), columns))
    size = sum(column.codes.nbytes for column in columns) / 1e9
    remark = f"{size / ours:.0f} GB/s of {size / theirs:.0f} GB/s"
    report("Scan all of 10 million x 36 scores", ours, "Only reading them", theirs, remark)


def _check_counts(result, similarity, threshold):
    by_sample = similarity.reshape(-1, 20, SAMPLE_CELLS)
    for dataset in result.datasets:
        for sample in dataset.samples:
            cells = by_sample[int(dataset.name[1:]), int(sample.name[1:])]
            assert (
                (cells >= threshold + 0.001).sum()
                <= sample.matches
                <= (cells >= threshold - 0.001).sum()
            )


def startup():
    ours = median_seconds(
        lambda: run(COMMAND, "search", GNP, "--threshold", 83, "--catalog", gbm().path), 9
    )
    theirs = median_seconds(lambda: run(sys.executable, "-c", "import pandas, duckdb, numba"), 9)
    report("`vrquery search`, whole process", ours, "`import pandas, duckdb, numba`", theirs)


def annotation():
    catalog = Catalog(gbm().path.with_name("pbmc"))
    names = catalog.add(DATA / "labelled" / "cytof-pbmc.parquet", name="pbmc").marker_names
    random = np.random.default_rng(0)
    usable = [
        one.label for one in built_in_types() if catalog.search(one.label).datasets[0].searched
    ]
    invented = [
        "{}+ {}+ {}- {}- {}-".format(*random.choice(names, 5, replace=False)) for _ in range(60)
    ]
    labels = {f"type {n}": text for n, text in enumerate((usable + invented)[:60])}
    ours = median_seconds(lambda: catalog.annotate("pbmc", labels))
    theirs = median_seconds(lambda: [catalog.search(text) for text in labels.values()])
    with_cells = median_seconds(lambda: [catalog.cells(text) for text in labels.values()])
    remark = f"with each cell's result they take {shown(with_cells)}"
    report("Annotate 30,000 cells with 60 types", ours, "60 single searches", theirs, remark)

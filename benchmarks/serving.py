"""The service under load, streaming, and the page."""

import multiprocessing
import shutil
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import grpc
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.catalogs import SCRATCH, gbm, resampled
from benchmarks.measure import (
    DATA,
    GNP,
    median_seconds,
    memory_mb,
    report,
    report_alone,
    serving,
    shown,
    timed,
)
from benchmarks.searching import all_scores, label_text, random_labels
from vrquery import Catalog, Client
from vrquery.remote.v1.service_pb2 import SearchRequest
from vrquery.remote.v1.service_pb2_grpc import VrqueryServiceStub

CLIENTS, SECONDS = 32, 60


def _churn(path, stop):
    """Adds and removes one tumor, about every other second."""
    catalog, tumor = Catalog(path), min((DATA / "gbm" / "fcs").iterdir())
    while not stop.wait(1):
        catalog.add(tumor, name="churn")
        stop.wait(1)
        catalog.remove("churn")


def _under_load(search, expected, watch=lambda: 0):
    """Latencies of every search, and `watch` once a second. Any wrong count is an error."""
    deadline = time.perf_counter() + SECONDS
    texts = list(expected)

    def client(first):
        latencies = []
        for n in count(first):
            text = texts[n % len(texts)]
            seconds, found = timed(lambda text=text: search(text))
            counts = {one.name: one.matches for one in found.datasets}
            assert counts | {"churn": expected[text]["churn"]} == expected[text]
            assert counts.get("churn") in (None, expected[text]["churn"])
            latencies.append(seconds)
            if time.perf_counter() > deadline:
                return latencies
        return None

    with ThreadPoolExecutor(CLIENTS) as pool:
        running, watched = [pool.submit(client, 7 * n) for n in range(CLIENTS)], []
        while not all(one.done() for one in running):
            time.sleep(1)
            watched.append(watch())
        return np.concatenate([one.result() for one in running]), watched


def load():
    catalog = resampled(10)
    catalog.add(min((DATA / "gbm" / "fcs").iterdir()), name="churn")
    texts = [label_text(one) for one in random_labels(all_scores(gbm()), 5, 100, seed=0)]
    expected = {t: {d.name: d.matches for d in catalog.search(t).datasets} for t in texts}
    catalog.remove("churn")
    spawning = multiprocessing.get_context("spawn")
    stop = spawning.Event()
    writer = spawning.Process(target=_churn, args=(catalog.path, stop))
    writer.start()
    try:
        local, _ = _under_load(catalog.search, expected)
        with serving(catalog) as server:
            stub = VrqueryServiceStub(grpc.insecure_channel(server.address))
            Client(server.address).search_many(texts)

            def remote_search(text):
                (result,) = stub.Search(SearchRequest(queries=[{"text": text}]))
                return result

            remote, memory = _under_load(remote_search, expected, lambda: memory_mb(server.pid))
    finally:
        stop.set()
        writer.join()
    assert writer.exitcode == 0
    p50, p99 = np.quantile(remote, [0.5, 0.99])
    remark = f"p50 {shown(p50)}, p99 {shown(p99)}; "
    remark += f"{memory[9]:.0f} MB at 10 s, {memory[-1]:.0f} MB at 60 s"
    job = f"Time per search, {CLIENTS} clients and a writer, 10 million cells"
    report(job, SECONDS / len(remote), "In process", SECONDS / len(local), remark)


def streaming():
    catalog = resampled(10)
    query = f"{GNP} where dataset = d0 and sample in ({', '.join(f's{n}' for n in range(10))})"
    table = pa.concat_tables(batch.to_arrow() for batch in catalog.stream_cells(query))
    assert len(table) == 10**6
    with serving(catalog) as server, Client(server.address) as client:
        ours = median_seconds(lambda: list(client.stream_cells(query)), 9)
    theirs = median_seconds(lambda: pq.write_table(table, SCRATCH / "cells.parquet"), 9)
    report("Search and stream a million cells", ours, "Writing them as Parquet", theirs)


# From the click until the counts, and then the map and histogram, have been painted.
TIME_A_CLICK = """async () => {
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const until = async (test) => { while (!test()) await painted(); await painted(); };
  const started = performance.now(), title = document.title;
  document.querySelector("button[type=submit]").click();
  await until(() => document.title !== title);
  const counted = performance.now() - started;
  await until(() => document.getElementById("results").ariaBusy === "false");
  return [counted / 1000, (performance.now() - started) / 1000];
}"""


def page():
    from playwright.sync_api import sync_playwright

    with serving(gbm(), "--web") as server, sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.goto(server.url)
        tab.wait_for_selector("#welcome table")
        times = []
        for label in random_labels(all_scores(gbm()), 5, 10, seed=0):
            tab.fill("#query", label_text(label))
            times.append(tab.evaluate(TIME_A_CLICK))
    counts, whole = map(statistics.median, zip(*times, strict=True))
    remark = f"counts after {shown(counts)}; a new server's first search {shown(times[0][1])}"
    report_alone("The page, from click to map", whole, remark)

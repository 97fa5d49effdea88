"""Appending, removing samples, reindexing, and indexing on a cluster."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

from support import blood_samples, blood_truth, f1
from vrquery import VrqueryError
from vrquery.demo import simulate

QUERIES = ["CD3+7 CD4+6", "CD3+ CD8+", "▲CD20+5 ▼CD3-5"]


def results(searcher, sample, name="a"):
    return [
        list(searcher.cells(f"{q} where sample = {sample}", datasets=name)["similarity"])
        for q in QUERIES
    ]


def test_appending_and_removing_leave_other_samples_as_they_were(catalog, writable):
    samples = blood_samples("flow")
    writable.add({name: samples[name] for name in ("d0", "d1")}, name="a", keep="FSC-A > 7e4")
    catalog.rename_marker("a", "CD19", "CD20")
    before = results(writable, "d0")
    grown = writable.add(
        {"d2": samples["d2"].assign(**{"Comp-BV650-A :: CD2": 1.0}).iloc[:, ::-1]},
        name="a",
        append=True,
    )
    assert [one.markers_missing for one in grown.samples] == [("CD2",), ("CD2",), ()]
    assert results(writable, "d0") == before
    kept = samples["d2"][samples["d2"]["FSC-A"] > 7e4]
    assert f1(writable.cells("CD20+ where sample = d2")["match"], kept["cell_type"] == "B") > 0.98
    catalog.remove_samples("a", ["d1", "D2"])
    assert results(writable, "d0") == before
    assert len(catalog.sql("FROM labels.a")) == catalog.reindex("a").cells == len(before[0])
    assert results(writable, "d0") != before


def test_reindexing_equals_adding_everything_at_once(catalog, shell):
    samples = blood_samples("mass")
    catalog.add({"d0": samples.pop("d0")}, name="a")
    catalog.add(samples, name="a", append=True)
    assert shell.json("reindex", "a", "--catalog", catalog.path)["revision"] == 3
    catalog.add(blood_samples("mass"), name="b")
    for query in QUERIES[:2]:
        assert catalog.cells(query, datasets="a")["similarity"].equals(
            catalog.cells(query, datasets="b")["similarity"]
        )


def test_an_appended_batch_is_calibrated_alone(catalog):
    samples = [one.assign(run=n // 2) for n, one in enumerate(blood_samples("cite").values())]
    for one in samples[2:]:
        one.iloc[:, :8] *= 6
    catalog.add({"d0": samples[0], "d1": samples[1]}, name="a", batch="run")
    catalog.add({"d2": samples[2], "d3": samples[3]}, name="a", append=True)
    assert f1(catalog.cells("CD3+ CD8+")["match"], blood_truth("cite") == "CD8 T") > 0.98


def test_appends_that_cannot_be_right_are_refused(catalog):
    cells = simulate("mass", 99, seed=0)
    catalog.add({"d0": cells}, name="a")
    catalog.add(cells, name="pooled", pooled=True)
    for data, options, cause in [
        (cells, {"name": "pooled"}, "is pooled"),
        ({"D0": cells}, {"name": "a"}, "Several samples"),
        (cells, {"name": "a", "cofactor": 15}, "own cofactor"),
        (simulate("flow", 99, seed=0), {"name": "a"}, "mass data"),
        (cells, {"name": "b"}, "no dataset 'b'"),
    ]:
        with pytest.raises(VrqueryError, match=cause):
            catalog.add(data, append=True, **options)
    assert catalog.dataset("a").revision == 1


def test_a_dask_cluster_gives_the_same_index_though_a_worker_dies(tmp_path, catalog):
    dask, found_at = Path(sys.executable).with_name("dask"), tmp_path / "scheduler.json"
    shared = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        found_at,
    ]
    commands = [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1", "--no-nanny"]] * 2]
    processes = [
        subprocess.Popen([dask, *words, *shared], cwd=tmp_path, stderr=subprocess.DEVNULL)
        for words in commands
    ]

    def kill_a_worker(stage, done, total):
        if (stage, done) == ("Indexing", 4):
            processes[1].kill()

    samples = {str(n): simulate("mass", 1000, seed=n) for n in range(16)}
    try:
        for _ in range(300):
            if found_at.exists() and found_at.read_text().endswith("}"):
                break
            time.sleep(0.1)
        address = json.loads(found_at.read_text())["address"]
        catalog.add(samples, name="a", scheduler=address, progress=kill_a_worker)
        assert processes[1].wait(5) < 0
    finally:
        for process in processes:
            process.kill()
            process.wait()
    catalog.add(samples, name="b")
    frame = catalog.cells(QUERIES[0])
    pd.testing.assert_series_equal(
        *(part["similarity"] for _, part in frame.groupby("dataset", observed=True)),
        check_index=False,
    )

"""Kills, full disks, races and damage. The catalog always opens, and is never wrong."""

import contextlib
import multiprocessing
import os
import resource
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from support import files_in
from vrquery import Catalog
from vrquery.demo import simulate
from vrquery.errors import CatalogError, ExistsError

CELLS = simulate("mass", 400, seed=0)
QUERY = "CD3+7 CD4+6"


def samples(*names):
    return dict.fromkeys(names, CELLS)


def churn(path, ready):
    """`x` only ever has 2 or 4 samples."""
    catalog = Catalog(path)
    for turn in count():
        catalog.add(samples("a", "b"), name="x", replace=True)
        if turn == 0:
            ready.set()
        catalog.add(samples("c", "d"), name="x", append=True)
        catalog.remove_samples("x", ["a", "c"])
        catalog.remove("x")


def survive_kills(catalog, kills):
    catalog.add(CELLS, name="kept")
    expected, seen = catalog.search(QUERY).matches, set()
    spawning, random = multiprocessing.get_context("spawn"), np.random.default_rng(0)
    for _ in range(kills):
        writer = spawning.Process(target=churn, args=(catalog.path, ready := spawning.Event()))
        writer.start()
        assert ready.wait(60)
        time.sleep(random.uniform(0, 0.8))
        assert writer.is_alive()
        writer.kill()
        writer.join()
        fresh = Catalog(catalog.path)
        found = {one.name: one.matches for one in fresh.search(QUERY).datasets}
        assert fresh.verify() == []
        assert (found["kept"], found.get("x", 0) / expected in (0, 2, 4)) == (expected, True)
        seen.add(found.get("x", 0) // expected)
    catalog.add(CELLS, name="x", replace=True)
    assert not list(catalog.path.rglob("unfinished"))
    catalog.verify(clean=True)
    assert len(list(catalog.path.rglob("*.parquet"))) == 4
    return seen


def test_a_few_kills(catalog):
    assert survive_kills(catalog, 3)


@pytest.mark.soak
def test_200_kills(catalog):
    assert survive_kills(catalog, 200) == {0, 2, 4}


@pytest.mark.parametrize("room", [1000, 20_000, 60_000])
def test_a_full_disk_changes_nothing(catalog, room):
    catalog.add(CELLS, name="a")
    before, limits = files_in(catalog.path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(CatalogError, match="was not changed"):
            catalog.add(CELLS, name="a", replace=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert files_in(catalog.path) == before


def test_writers_at_once(catalog):
    def add(name):
        with contextlib.suppress(ExistsError):
            return Catalog(catalog.path).add(CELLS, name=name).name

    with ThreadPoolExecutor(6) as pool:
        added = sorted(filter(None, pool.map(add, "aabbcc")))
    assert added == [one.name for one in catalog.datasets()] == [*"abc"]
    assert (catalog.verify(), len(list(catalog.path.rglob("*.parquet")))) == ([], 6)


def test_an_interrupted_add_resumes(catalog):
    def interrupt(stage, done, total):
        if (stage, done) == ("Indexing", 3):
            raise KeyboardInterrupt

    many = {str(n): simulate("mass", 300, seed=n) for n in range(8)}
    with pytest.raises(KeyboardInterrupt):
        catalog.add(many, name="a", progress=interrupt)
    finished = {path.stat().st_ino for path in catalog.path.rglob("*.parquet")}
    catalog.add(CELLS, name="other")
    many["0"] = CELLS
    assert catalog.add(many, name="a").advice[0].startswith("Resumed")
    assert (
        len(finished & {path.stat().st_ino for path in catalog.path.rglob("*.parquet")})
        >= len(finished) - 2
    )
    catalog.add(many, name="b")
    assert catalog.cells(QUERY, datasets="a")["similarity"].equals(
        catalog.cells(QUERY, datasets="b")["similarity"]
    )
    assert len(list(catalog.path.rglob("*.parquet"))) == 34


def test_damage_is_named_and_never_gives_wrong_numbers(catalog, shell):
    catalog.add(CELLS.iloc[:, :2], name="a")
    expected, random = catalog.cells(QUERY), np.random.default_rng(0)
    path = max(catalog.path.rglob("*.parquet"), key=lambda one: one.stat().st_size)
    whole, refusals = path.read_bytes(), 0
    for at in random.integers(len(whole), size=60):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x10]) + whole[at + 1 :])
        try:
            assert Catalog(catalog.path).cells(QUERY).equals(expected)
        except CatalogError as error:
            refusals += path.name in str(error) and len(catalog.verify()) == 1
    assert refusals > 25
    path.write_bytes(whole[:2500] + b"\xff" + whole[2501:])
    with pytest.raises(CatalogError, match=f"{path.name} is damaged"):
        catalog.sql("SELECT sum(CD3) FROM labels.a")
    path.unlink()
    assert f"{path.name} is missing" in shell.error("verify", "--catalog", catalog.path)
    catalog.remove("a")
    assert "whole" in shell.run("verify", "--catalog", catalog.path).stdout


def test_reading_writes_nothing(blood, tmp_path):
    copy = Catalog(shutil.copytree(blood.path, tmp_path / "copy"))
    paths = [copy.path, *copy.path.rglob("*")]
    for path in paths:
        path.chmod(0o555)
    before = [path.stat().st_mtime_ns for path in paths]
    assert copy.search(QUERY) == blood.search(QUERY)
    assert (copy.verify(), len(copy.sql("FROM labels.mass"))) == ([], 6000)
    assert [path.stat().st_mtime_ns for path in paths] == before


def test_a_search_works_where_no_compiled_code_can_be_cached(blood):
    code = f"import vrquery; print(vrquery.Catalog({str(blood.path)!r}).search({QUERY!r}).matches)"
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator", "HOME": os.devnull}
    assert (
        int(subprocess.check_output([sys.executable, "-c", code], env=os.environ | nowhere))
        == blood.search(QUERY).matches
    )


def test_a_catalog_of_format_1_opens_whole():
    """The folder holds simulated data, and must never be written again."""
    catalog = Catalog(Path(__file__).parent / "catalogs" / "format-1")
    assert catalog.verify() == []
    found = catalog.search("[mine] where group = b").datasets[0]
    assert (found.revision, [(one.name, one.matches) for one in found.samples]) == (
        1,
        [("d1", 56)],
    )
    assert [one.name for one in catalog.describe("blood", by="cell_type").populations][:2] == [
        "B",
        "CD4 T",
    ]

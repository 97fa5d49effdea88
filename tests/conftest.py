import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from support import GBM, add_blood, shared
from vrquery import Catalog, Client
from vrquery_server.access import Access
from vrquery_server.server import Server

settings.register_profile("quick", max_examples=150, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

WRITE_TOKEN = "a-token-for-writing"


@pytest.fixture(autouse=True)
def no_settings_from_outside(monkeypatch):
    for name in [name for name in os.environ if name.startswith("VRQUERY_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def catalog(tmp_path):
    return Catalog(tmp_path / "catalog")


@pytest.fixture(scope="session")
def blood(tmp_path_factory):
    """Simulated blood on four platforms. Tests must not change it."""
    catalog = Catalog(tmp_path_factory.mktemp("blood"))
    for platform in ("mass", "flow", "cite", "imaging"):
        add_blood(catalog, platform)
    return catalog


@pytest.fixture(scope="session")
def gbm(tmp_path_factory):
    """The glioblastoma cohort on the authors' map."""
    catalog = Catalog(tmp_path_factory.mktemp("gbm"))
    catalog.add(
        shared(GBM / "fcs"),
        name="gbm",
        samples=GBM / "samples.csv",
        neighbors_on="tSNE1_2,tSNE2_2",
        pooled=True,
    )
    return catalog


@pytest.fixture(scope="session")
def blood_server(blood):
    with Server(blood, 0, web_port=0) as server:
        yield server


@pytest.fixture(params=["catalog", "client"])
def searcher(request, blood):
    """The blood catalog, locally and through a server."""
    if request.param == "catalog":
        yield blood
    else:
        with Client(request.getfixturevalue("blood_server").address) as client:
            yield client


@pytest.fixture(params=["catalog", "client"])
def writable(request, catalog):
    """An empty catalog, locally and through a server."""
    if request.param == "catalog":
        yield catalog
    else:
        with (
            Server(catalog, 0, Access(write_token=WRITE_TOKEN)) as server,
            Client(server.address, token=WRITE_TOKEN) as client,
        ):
            yield client


class Shell:
    """Runs the installed command in a scratch folder."""

    command = str(Path(sys.executable).with_name("vrquery"))

    def __init__(self, folder):
        self.folder = folder

    def run(self, *words, code=0, **variables):
        done = subprocess.run(
            [self.command, *map(str, words)],
            cwd=self.folder,
            env=os.environ | variables,
            capture_output=True,
            text=True,
        )
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        return done

    def json(self, *words, **variables):
        return json.loads(self.run(*words, "--json", **variables).stdout)

    def error(self, *words, **variables):
        done = self.run(*words, code=2, **variables)
        assert done.stdout == ""
        return done.stderr


@pytest.fixture
def shell(tmp_path):
    return Shell(tmp_path)

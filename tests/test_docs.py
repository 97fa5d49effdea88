"""Every `sh` and `python` block of the docs runs, page by page."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from support import GBM, ROOT, program, shared
from vrquery import Catalog, parse
from vrquery.cli.main import app
from vrquery.demo import simulated_datasets
from vrquery_server.server import Server

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    catalog = Catalog(tmp_path_factory.mktemp("demo"))
    for name, samples in simulated_datasets():
        catalog.add(samples, name=name)
    return catalog


@pytest.mark.parametrize(
    "page", [one for one in PAGES if BLOCK.search(one.read_text())], ids=lambda one: one.stem
)
def test_the_examples_run(page, demo, tmp_path):
    text = page.read_text()
    if "gbm/fcs" in text:
        (tmp_path / "gbm").symlink_to(shared(GBM))
    else:
        shutil.copytree(demo.path, tmp_path / "vrquery-catalog")
    if "\ngrpcurl " in text:
        program("grpcurl")
    (tmp_path / "protos").symlink_to(ROOT / "protos")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    with Server(demo, 0) as server:
        blocks = BLOCK.findall(text.replace("localhost:50051", server.address))
        for language, runner in (("sh", ["bash", "-ec"]), ("python", [sys.executable, "-c"])):
            code = "".join(block for kind, block in blocks if kind == language)
            done = subprocess.run(
                [*runner, code],
                cwd=tmp_path,
                env=os.environ | {"PATH": path},
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0, done.stderr


def test_the_example_queries_parse():
    tables = re.findall(
        r"^\| Example .*?\n\n",
        (ROOT / "docs" / "language.md").read_text(),
        re.MULTILINE | re.DOTALL,
    )
    examples = re.findall(r"^\| `(.*?)` \|", "".join(tables), re.MULTILINE)
    assert len([parse(example) for example in examples]) > 10


def test_every_command_is_documented():
    text = (ROOT / "docs" / "cli.md").read_text()
    assert [name for name in typer.main.get_command(app).commands if f"`{name}`" not in text] == []


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)

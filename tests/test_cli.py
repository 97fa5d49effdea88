import signal
import subprocess
import sys

import pandas as pd
import pytest

from support import blood_samples, fcs_bytes
from vrquery.demo import simulate


@pytest.fixture
def on_blood(blood, monkeypatch):
    monkeypatch.setenv("VRQUERY_CATALOG", str(blood.path))


def test_parse(shell):
    found = shell.json("parse", "sox2+7 pNFkB+0 S10B+4")
    assert (found["scale"], found["text"]) == ("absolute", "SOX2+7 p-NFkB+0 S10B+4")
    assert [(t["marker"], t["score"], t["known"]) for t in found["terms"]][1:] == [
        ("p-NFkB", 0, True),
        ("S10B", 4, False),
    ]
    assert shell.error("parse", "SOX2+7 GFAP+11").endswith("  SOX2+7 GFAP+11\n             ^^^\n")
    assert "empty" in shell.error("parse", "")


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        (["--help"], "pandas duckdb numba numpy"),
        (["parse", "CD3+5"], "pandas duckdb numba numpy"),
        (["search", "CD3+5"], "pandas scipy.linalg matplotlib"),
    ],
)
def test_commands_import_only_what_they_need(shell, on_blood, words, unwanted):
    shell.run(*words)  # a first search may compile
    log = shell.run(*words, PYTHONPROFILEIMPORTTIME="1").stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & set(unwanted.split())


def test_from_files_to_results(shell):
    (shell.folder / "tubes").mkdir()
    for name, cells in blood_samples("mass").items():
        (shell.folder / "tubes" / f"={name}.fcs").write_bytes(
            fcs_bytes(list(cells)[:-1], cells.iloc[:, :-1])
        )
    assert "no catalog" in shell.error("search", "CD3+")
    channels = shell.json("inspect", "tubes", "--write-panel", "panel.csv")["channels"]
    assert [one["markers"] for one in channels][8:] == [["FOXP3"], [], []]
    added = shell.json(
        "add",
        "tubes",
        "--name",
        "a",
        "--panel",
        "panel.csv",
        "--neighbors-on",
        "UMAP1,UMAP2",
        "--pooled",
    )
    assert (added["name"], added["cells"], added["markers"][0]) == ("a", 6000, "CD3")
    assert "exists already" in shell.error("add", "tubes", "--name", "a")
    (found,) = shell.json(
        "search", "CD19+", "--cells", "c.csv", "--plot", "p.png", "--export", "out"
    )["datasets"]
    cells = pd.read_csv(shell.folder / "c.csv")
    assert list(cells) == ["dataset", "sample", "cell", "similarity", "match"]
    assert (cells["match"].sum(), cells["sample"][0]) == (found["matches"], "'=d0")
    assert (shell.folder / "p.png").read_bytes().startswith(b"\x89PNG")
    assert len(list((shell.folder / "out").glob("*.fcs"))) == 4
    shell.run("rename-marker", "a", "CD19", "CD20")
    shell.run("save-label", "mine", "CD20+")
    shell.run("annotate", "--dataset", "a", "--save", "kind")
    assert shell.json("sql", "SELECT count(*) AS n FROM labels.a WHERE kind = 'B cell'")["rows"][0][
        "n"
    ] == pytest.approx(found["matches"], abs=9)
    assert f"{found['matches']:,} of 6,000 cells" in shell.run("search", "[mine]").stdout
    shell.run("remove", "a")
    assert shell.json("list") == {"datasets": []}


def test_annotate_writes_the_contracts_columns(shell, on_blood):
    (shell.folder / "l.txt").write_text("B: CD19+\nT: CD3+\n")
    counts = shell.json(
        "annotate",
        "--dataset",
        "flow",
        "--labels",
        "l.txt",
        "--cells",
        "c.parquet",
        "--plot",
        "p.svg",
    )
    cells = pd.read_parquet(shell.folder / "c.parquet")
    assert cells["label"].value_counts().to_dict() == {
        one["name"]: one["cells"] for one in counts["labels"]
    }
    assert cells["label"].isna().sum() == sum(one["unassigned"] for one in counts["samples"]) > 0


@pytest.mark.parametrize(
    ("words", "printed"),
    [
        (["show", "imaging", "--plot", "p.png"], "Centroid X µm, Centroid Y µm"),
        (["labels", "treg"], "CL:0000815"),
        (["search", "CD3+", "--group-by", "group", "--plot", "p.png"], "median_percent"),
        (["search", "CD3+", "--versus", "CD19+", "--plot", "p.png"], "why they match"),
        (
            [
                "describe",
                "--dataset",
                "mass",
                "--by",
                "cell_type",
                "--delta",
                "B",
                "NK",
                "--similarity",
                "--plot",
                "p.png",
            ],
            "delta MEM",
        ),
        (
            ["describe", "--dataset", "mass", "--by", "cell_type", "--find", "B"],
            "imaging (imaging): ",
        ),
        (["optimize", "--dataset", "mass", "--column", "cell_type", "--value", "NK"], "CD56+ >= "),
        (["compare", "CD3+5", "CD3+7"], "Similarity 80.0"),
    ],
    ids=range(8),
)
def test_printed_results(shell, on_blood, words, printed):
    assert printed in shell.run(*words).stdout
    assert (shell.folder / "p.png").exists() == ("--plot" in words)


def test_a_search_that_nothing_can_answer_writes_no_rows(shell, on_blood):
    assert not shell.json("search", "SOX2+", "--cells", "c.parquet")["datasets"][0]["searched"]
    assert pd.read_parquet(shell.folder / "c.parquet").shape == (0, 5)
    assert "should end in" in shell.error("search", "CD3+", "--cells", "c.xlsx")


def test_names_cannot_drive_the_terminal(shell, catalog):
    catalog.add({"\x1b[2Jé": simulate("mass", 99, seed=0)}, name="a")
    printed = shell.run(
        "--catalog", catalog.path, "search", "CD3+", PYTHONIOENCODING="ascii"
    ).stdout
    assert "[2J\\xe9" in printed
    assert "\x1b" not in printed


def test_the_demo_says_that_it_is_simulated(shell):
    printed = shell.run("demo").stdout
    assert "data is simulated" in printed
    assert printed.count("match at") == 3
    assert list(shell.folder.iterdir()) == []


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGTERM")
def test_serve_answers_the_shell_and_stops_cleanly(shell, blood):
    words = [shell.command, "serve", "--port", "0", "--catalog", blood.path]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = server.stderr.readline().split()[-1]
            assert shell.json("search", "CD3+", "--server", address) == shell.json(
                "search", "CD3+", "--catalog", blood.path
            )
            assert "local catalog only" in shell.error("--server", address, "sql", "SELECT 1")
            assert "in use" in shell.error(
                "serve", "--port", address.split(":")[1], "--catalog", blood.path
            )
        finally:
            server.send_signal(signal.SIGTERM)
        assert server.wait(20) == 0
        assert (
            '"method": "/vrquery.v1.VrqueryService/Search", "status": "OK"' in server.stderr.read()
        )
    assert "No vrquery server" in shell.error("list", "--server", address)

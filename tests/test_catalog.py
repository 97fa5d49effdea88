import shutil

import duckdb
import numpy as np
import pandas as pd
import pytest

from support import add_blood, fcs_bytes, files_in
from vrquery import Catalog, QueryError
from vrquery.demo import simulate
from vrquery.errors import CatalogError, ExistsError, InputError, NotFoundError

CELLS = simulate("mass", 300, seed=0)


def with_gap(value):
    cells = CELLS.copy()
    cells.iloc[7, 0] = value
    return cells


def test_a_missing_catalog_is_an_error_and_is_not_created(catalog):
    for action in (lambda: catalog.search("CD3+"), catalog.datasets, lambda: catalog.remove("a")):
        with pytest.raises(NotFoundError, match="no catalog at"):
            action()
    with pytest.raises(InputError):
        catalog.add(with_gap(np.nan), name="a")
    assert not catalog.path.exists()


@pytest.mark.parametrize(
    ("bad", "options", "cause"),
    [
        (
            with_gap(np.nan),
            {},
            "170Er_CD3 in z.* is missing or infinite for 1 of 300 cells.*cell 7",
        ),
        (with_gap(np.inf), {}, "infinite"),
        (CELLS[["UMAP1", "cell_type"]], {}, "z.* has no markers"),
        (CELLS[:0], {}, "z.* has no cells"),
        ("cut.fcs", {}, "truncated"),
        ("absent.fcs", {}, "no file or folder"),
        (CELLS, {"neighbors_on": "UMAP1,tSNE2"}, "tSNE2"),
        (CELLS, {"cofactor": -1}, "cofactor"),
        (CELLS, {"platfrom": "mass"}, "platfrom"),
        (CELLS, {"batch": "run"}, "--batch"),
        (CELLS.iloc[:, 1:], {"pooled": True}, "same markers"),
    ],
    ids=range(11),
)
def test_a_failed_add_changes_nothing(tmp_path, writable, bad, options, cause):
    (tmp_path / "cut.fcs").write_bytes(fcs_bytes(["CD3"], np.ones((99, 1)))[:-9])
    writable.add(CELLS, name="a")
    before = files_in(tmp_path / "catalog")
    with pytest.raises(InputError, match=cause):
        writable.add(
            {"y": CELLS, "z": tmp_path / bad if isinstance(bad, str) else bad},
            name="a",
            replace=True,
            **options,
        )
    assert files_in(tmp_path / "catalog") == before


def test_incomplete_cells_can_be_left_out(catalog):
    catalog.add(with_gap(np.nan), name="a", drop_incomplete=True)
    assert set(range(300)) - set(catalog.cells("CD3+")["cell"]) == {7}
    assert "1 incomplete cells" in catalog.search("CD3+").datasets[0].notes[0]


@pytest.mark.parametrize("cells", [1, 59])
def test_a_tiny_sample_is_one_neighborhood_and_says_so(catalog, cells):
    catalog.add({"tiny": CELLS[:cells], "usual": CELLS}, name="a")
    stored = catalog.sql(
        """SELECT DISTINCT "CD3 median" AS m FROM statistics.a WHERE sample = 'tiny'"""
    )
    assert list(stored["m"]) == pytest.approx(
        [np.median(np.arcsinh(CELLS.iloc[:cells, 0] / 5))], abs=1e-5
    )
    assert catalog.search("CD3+5").datasets[0].notes[0].endswith("all of it or none: tiny.")


def test_markers_without_any_signal(catalog):
    catalog.add(pd.DataFrame({"CD3": np.zeros(99), "CD4": 0.0}), name="a", platform="mass")
    assert [catalog.search(label).matches for label in ("CD3+0", "CD3+5", "CD3+", "CD3-")] == [
        99,
        0,
        0,
        99,
    ]


def test_a_dataset_is_never_overwritten_unasked(writable):
    writable.add(CELLS, name="Tumor")
    with pytest.raises(ExistsError, match="--replace"):
        writable.add(CELLS[:100], name="tumor")
    assert writable.search("CD3+").datasets[0].cells == 300
    assert writable.add(CELLS[:100], name="tumor", replace=True).revision == 2
    assert [(one.cells, one.revision) for one in writable.search("CD3+").datasets] == [(100, 2)]


@pytest.mark.parametrize("name", ["../out", "/abs", "", "a\nb", ".hidden", "x" * 101])
def test_dataset_names_are_plain(writable, name):
    with pytest.raises(InputError, match="dataset's name"):
        writable.add(CELLS, name=name)


def test_removed_files_outlast_a_running_search(catalog):
    add_blood(catalog, "mass")
    running = catalog.stream_cells("CD3+")
    next(running)
    Catalog(catalog.path).remove("mass")
    assert (len(list(running)), catalog.datasets()) == (3, [])
    catalog.add(CELLS, name="b")
    catalog.remove("b", now=True)
    assert list(catalog.path.rglob("*.parquet")) == []


def test_add_points_to_a_cohort_whose_scale_can_be_borrowed(catalog):
    cohort = add_blood(catalog, "mass")
    alone = simulate("mass", 1500, seed=0)
    assert "--scale-from mass" in catalog.add(alone, name="own").advice[-1]
    assert catalog.add(alone, name="lent", scale_from="mass").markers == cohort.markers
    for label in ("CD3+7 CD4+6", "CD3+ CD4+", "▲CD19+5 ▼CD3-5"):
        in_cohort = catalog.cells(f"{label} where sample = d0", datasets="mass")["similarity"]
        assert catalog.cells(label, datasets="lent")["similarity"].equals(in_cohort)
    with pytest.raises(InputError, match="mass data"):
        catalog.add(simulate("flow", 99, seed=0), name="other", scale_from="mass")


def test_sql_sees_what_a_search_sees(blood):
    rows = blood.sql("SELECT CD3, cell_type FROM labels.mass ORDER BY sample, cell")
    assert np.allclose(
        100 - 10 * rows["CD3"], blood.cells("CD3+0", datasets="mass")["similarity"], atol=1e-3
    )
    assert rows.groupby("cell_type")["CD3"].mean().gt(5).to_dict() == {
        "B": False, "CD4 T": True, "CD8 T": True, "Monocyte": False, "NK": False, "Treg": True,
    }  # fmt: skip
    assert (
        blood.sql("SELECT sum(cells) AS n FROM samples WHERE age > 9 AND \"group\" = 'a'")["n"][0]
        == 12_000
    )


@pytest.mark.parametrize(
    "statement",
    [
        "DROP VIEW samples",
        "COPY (SELECT 1) TO '{0}/out.csv'",
        "SELECT 1; SELECT 2",
        "FROM '{0}/private.csv'",
        "SELEC",
    ],
)
def test_sql_is_read_only_and_stays_in_the_catalog(blood, tmp_path, statement):
    (tmp_path / "private.csv").write_text("a\n1\n")
    with pytest.raises(QueryError):
        blood.sql(statement.format(tmp_path))
    assert not (tmp_path / "out.csv").exists()


def test_odd_names_stay_text_in_a_moved_catalog(tmp_path, catalog):
    name = "x'); --"
    catalog.add({name: CELLS.rename(columns={"cell_type": 'a"b'})}, name="a (1)")
    moved = Catalog(shutil.move(catalog.path, tmp_path / "it's [x]=1"))
    assert moved.sql(
        'SELECT sample, "a""b" FROM labels."a (1)" WHERE cell = 0'
    ).values.tolist() == [[name, CELLS["cell_type"][0]]]
    assert moved.search("CD3+").matches > 0


def test_a_newer_format_is_refused(catalog):
    catalog.add(CELLS, name="a")
    with duckdb.connect(catalog.path / "catalog.duckdb") as database:
        database.execute("UPDATE format SET version = 99")
    for action in (catalog.datasets, lambda: catalog.add(CELLS, name="b")):
        with pytest.raises(CatalogError, match="format version 99.*Upgrade"):
            action()

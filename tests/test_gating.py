import flowkit
import numpy as np
import pandas as pd
import pytest
from matplotlib.path import Path as Polygon

from support import DATA, GBM, add_blood, blood_truth, f1, shared
from vrquery import VrqueryError
from vrquery.demo import simulate

TREG = {"column": "cell_type", "value": "Treg"}


@pytest.fixture
def blurred(catalog):
    """A slanted population that overlaps the rest."""
    random = np.random.default_rng(0)
    values = random.normal(size=(6000, 6))
    wanted = values[:, 0] + values[:, 1] + 0.5 * values[:, 2] + 0.5 * random.normal(size=6000) > 1.8
    table = pd.DataFrame(values, columns=["CD3", "CD4", "CD8", "CD19", "FOXP3", "Ki67"])
    catalog.add(
        table.assign(kind=np.where(wanted, "yes", "no")),
        name="a",
        platform="flow",
        transformed=True,
    )
    return lambda **options: catalog.gate("a", column="kind", value="yes", **options).strategy


def test_the_polygons_select_the_reported_cells(searcher, blood):
    result = searcher.gate("flow", **TREG)
    strategy, inside = result.strategy, np.ones(6000, bool)
    values = blood.sql("FROM statistics.flow ORDER BY sample, cell")
    for step in strategy.steps:
        inside &= Polygon(step.polygon).contains_points(
            values[[f"{name} value" for name in step.markers]]
        )
    assert np.array_equal(inside, result.cells()["match"])
    assert strategy.f1 == pytest.approx(f1(inside, blood_truth("flow") == "Treg"))
    assert min(strategy.f1, strategy.held_out.f1, *(one.f1 for one in strategy.samples)) > 0.97
    assert strategy == blood.gate("flow", **TREG).strategy


def test_purity_and_yield(blurred):
    pure, usual, full = (blurred(favor=favor) for favor in ("purity", "balance", "yield"))
    assert pure.precision > usual.precision > full.precision
    assert pure.recall < usual.recall < full.recall
    assert usual.f1 - 0.08 < usual.held_out.f1 < usual.f1


def test_limits_on_shape_and_panel(blurred):
    (slanted,), (square,) = blurred(max_depth=1).steps, blurred(max_depth=1, max_vertices=4).steps
    assert set(slanted.markers) == set(square.markers) == {"CD3", "CD4"}
    assert (len(square.polygon), len(np.unique(np.round(square.polygon, 5)))) == (4, 4)
    assert slanted.f1 > square.f1 + 0.03
    panel = blurred(panel_design=True).panel
    assert [one.size for one in panel] == [2, 3, 4, 5, 6]
    assert (set(panel[1].markers), panel[1].f1 > panel[0].f1) == ({"CD3", "CD4", "CD8"}, True)


@pytest.mark.parametrize(
    "options", [{"surface_only": True}, {"shared_with": "cite"}, {"markers": "cd25,FSC-A"}]
)
def test_markers_can_be_restricted(searcher, options):
    names = {axis.name for axis in searcher.gate("flow", search="FOXP3+", **options).strategy.axes}
    assert "CD25" in names
    assert "FOXP3" not in names


def test_scatter_can_be_an_axis(blood):
    strategy = blood.gate(
        "flow", search="CD3+ where FSC-A > 0", scatter=True, markers="CD3"
    ).strategy
    assert (set(strategy.steps[0].markers), strategy.f1 > 0.99) == ({"CD3", "FSC-A"}, True)


def test_a_saved_strategy_applies_to_other_samples(catalog, shell):
    add_blood(catalog, "flow")
    later = simulate("flow", 2000, seed=9)
    catalog.add(later, name="later", cofactor=900)
    words = [
        "--dataset",
        "flow",
        "--column",
        "cell_type",
        "--value",
        "CD8 T",
        "--catalog",
        catalog.path,
    ]
    found = shell.json(
        "gate",
        *words,
        "--output",
        "s.json",
        "--output",
        "s.xml",
        "--plot",
        "g.png",
        "--cells",
        "c.csv",
    )
    assert pd.read_csv(shell.folder / "c.csv")["match"].sum() == found["cells"]
    assert {"precision", "recall", "f1", "markers", "polygon"} <= set(found["steps"][0])
    shell.run(
        "apply-gates", "s.json", "--dataset", "later", "--cells", "c.csv", "--catalog", catalog.path
    )
    assert f1(pd.read_csv(shell.folder / "c.csv")["match"], later["cell_type"] == "CD8 T") > 0.99


def test_odd_populations(catalog):
    random = np.random.default_rng(0)
    tied = random.integers(3, size=500) * 100.0
    table = pd.DataFrame(
        {
            "CD3": tied,
            "CD4": 7.0,
            "CD8": 0.0,
            "all": "x",
            "few": np.where(np.arange(500) < 3, "x", "y"),
        }
    )
    catalog.add(table.assign(level=tied.astype(int).astype(str)), name="a", platform="mass")
    assert catalog.gate("a", column="level", value=100).strategy.f1 == 1
    for options, cause in [
        ({"column": "few", "value": "z"}, "no population 'z'"),
        ({"search": "CD8+"}, "No cell"),
        ({"column": "all", "value": "x"}, "500 of the 500"),
        ({"column": "few", "value": "x"}, "has 3 of"),
        ({"column": "level", "value": "0", "markers": "CD4,CD8"}, "the same in all cells"),
        ({"column": "level", "value": "0", "markers": "CD3"}, "2 to 200 markers"),
        ({}, "Give one of"),
    ]:
        with pytest.raises(VrqueryError, match=cause):
            catalog.gate("a", **options)


@pytest.mark.parametrize(
    ("name", "fitted", "held_out"), [("cytof-pbmc", 0.99, 0.98), ("codex-crc", 0.82, 0.7)]
)
def test_published_populations(catalog, name, fitted, held_out):
    path = shared(DATA / "labelled" / f"{name}.parquet")
    catalog.add(path, name="a")
    sizes = pd.read_parquet(path)["cell_type"].value_counts()
    found = [
        catalog.gate("a", column="cell_type", value=kind).strategy
        for kind in sizes.index[sizes >= 100]
    ]
    assert np.mean([one.f1 for one in found]) >= fitted
    assert np.mean([one.held_out.f1 for one in found]) >= held_out
    assert max(len(step.polygon) for one in found for step in one.steps) <= 12
    assert max(len(one.steps) for one in found) <= 5


@pytest.mark.parametrize(
    ("path", "keep", "query"),
    [
        (
            GBM
            / "fcs"
            / "W2_SIG_cells_found_normalized_Live_cells_tight_viSNE_GBM_Ungated_viSNE.fcs",
            "CD45 < 8",
            "GFAP+ CD44-",
        ),
        (DATA / "instruments" / "bd_lsrii_spill_order.fcs", "singlet,CD3 > 100", "CD4+ CD8-"),
        (DATA / "instruments" / "facscalibur_log_gain.fcs", "FSC-H >= 50", "CD3+ CD4+"),
    ],
    ids=["mass", "compensated flow", "log-amplified flow"],
)
def test_flowkit_selects_the_same_cells_from_the_original_file(
    tmp_path, catalog, path, keep, query
):
    panel = pd.DataFrame(
        {
            "channel": ["R780-A", "V705-A", "V655-A", "G660-A"],
            "marker": ["CD3", "CD4", "CD8", "CD5"],
        }
    )
    catalog.add(shared(path), name="a", keep=keep, panel=panel if "spill" in path.name else None)
    result = catalog.gate("a", search=query, scatter="GBM" not in path.name)
    result.strategy.save(tmp_path / "gates.xml")
    report = flowkit.parse_gating_xml(str(tmp_path / "gates.xml")).gate_sample(
        flowkit.Sample(str(path))
    )
    theirs, ours = report.get_gate_membership("population"), result.cells().query("match")["cell"]
    assert len(ours) > 100
    assert f1(theirs, np.isin(np.arange(len(theirs)), ours)) >= 0.999

import flowio
import numpy as np
import pandas as pd
import pytest

from support import DATA, add_blood, blood_samples, f1, fcs_bytes, shared
from vrquery import inspect
from vrquery.demo import MARKERS, simulate
from vrquery.errors import InputError
from vrquery.indexing.compensation import linearized
from vrquery.io.fcs import read_fcs
from vrquery.io.side_tables import spillover_in

DETECTORS = ["FITC-A", "PE-A", "APC-A", "BV421-A"]
SPILL = np.array([[1, 0.3, 0, 0.1], [0.2, 1, 0.25, 0], [0, 0.15, 1, 0], [0.2, 0, 0, 1]])


def flow_file(path, spilled=True, names=DETECTORS):
    """The matrix lists the channels backwards. Returns the true values."""
    true = simulate("flow", 3000, seed=0).iloc[:, 1:5].to_numpy()
    matrix = ",".join(["4", *names[::-1], *map(str, SPILL[::-1, ::-1].ravel())])
    path.write_bytes(
        fcs_bytes(names, true @ SPILL if spilled else true, {"$SPILLOVER": matrix}, MARKERS[:4])
    )
    return true


def linear_values(catalog, name):
    stored = catalog.sql(f"SELECT columns('.* value') FROM statistics.{name} ORDER BY cell")
    return np.sinh(stored.to_numpy()) * [
        marker.cofactor for marker in catalog.dataset(name).markers
    ]


@pytest.mark.parametrize(
    ("spilled", "prefix", "summary"),
    [
        (True, "", "from the file's matrix"),
        (False, "", "already compensated"),
        (False, "Comp-", "already compensated"),
    ],
)
def test_compensation_happens_exactly_once(tmp_path, catalog, spilled, prefix, summary):
    true = flow_file(tmp_path / "a.fcs", spilled, [prefix + name for name in DETECTORS])
    assert summary in catalog.add(tmp_path / "a.fcs", name="a").samples[0].compensation
    assert linear_values(catalog, "a") == pytest.approx(true, abs=0.1)


def test_compensation_from_a_table_in_percent(tmp_path, catalog):
    true = flow_file(tmp_path / "a.fcs")
    pd.DataFrame(100 * SPILL, DETECTORS, DETECTORS).iloc[::-1].to_csv(tmp_path / "spill.csv")
    catalog.add(tmp_path, name="a", compensation=tmp_path / "spill.csv")
    catalog.add(tmp_path, name="b", compensation="none")
    assert linear_values(catalog, "a") == pytest.approx(true, abs=0.1)
    assert linear_values(catalog, "b") == pytest.approx(true @ SPILL, abs=0.1)


@pytest.mark.parametrize("name", ["bd_lsrii_spill_order.fcs", "bd_aria_index_sort.fcs"])
def test_real_files_are_compensated_once_too(tmp_path, name):
    path = shared(DATA / "instruments" / name)
    (table,) = read_fcs(path, "a")
    done = linearized(table, spillover_in(table.keywords))
    content = fcs_bytes(
        [c.name for c in table.channels],
        np.transpose(done.columns),
        {"SPILL": table.keywords["SPILL"]},
    )
    (tmp_path / "a.fcs").write_bytes(content)
    assert inspect(path).compensation == ("from the file's matrix",)
    assert inspect(tmp_path / "a.fcs").compensation == ("none: the values are already compensated",)


@pytest.mark.parametrize(
    ("path", "platform", "transformed"),
    [
        ("instruments/aurora_unmixed.fcs", "flow", False),
        ("instruments/flowsom_compensated_transformed.fcs", "flow", True),
        ("instruments/facscalibur_log_gain.fcs", "flow", False),
        ("instruments/facscanto_float_stale_pne.fcs", "flow", False),
        ("instruments/cytof_marker_in_pnn.fcs", "mass", False),
        ("instruments/cytof_barcodes_implicit_phospho.fcs", "mass", False),
        ("labelled/cite-hao.parquet", "cite", False),
        ("labelled/codex-crc.parquet", "imaging", False),
    ],
)
def test_real_files_index_with_no_options(catalog, path, platform, transformed):
    added = catalog.add(shared(DATA / path), name="a")
    assert (added.platform, added.transformed) == (platform, transformed)
    assert added.samples[0].compensation.startswith("none")


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("instruments/cytek_nl2000_raw_spectral.fcs", "raw spectral"),
        ("instruments/bd_lsrii_no_pns.fcs", "no markers.*--panel"),
        ("labelled/flow-tcell.parquet", "--platform"),
    ],
)
def test_what_a_file_cannot_tell_is_asked_for(catalog, path, cause):
    with pytest.raises(InputError, match=cause):
        catalog.add(shared(DATA / path), name="a")


def test_background_moves_to_zero_except_in_mass_cytometry(blood):
    for name in ("mass", "flow", "cite", "imaging"):
        b_cells = blood.sql(
            f"SELECT median(CD3) AS cd3, median(CD19) AS cd19 "
            f"FROM labels.{name} WHERE cell_type = 'B'"
        )
        assert b_cells["cd3"][0] < 0.3
        assert b_cells["cd19"][0] > 6


def test_the_written_panel_gives_the_same_index_and_can_be_edited(catalog):
    cells = simulate("flow", 300, seed=0)
    panel = inspect(cells).panel()
    assert catalog.add(cells, name="a", panel=panel).markers == catalog.add(cells, name="b").markers
    panel.loc[1, ["marker", "cofactor"]], panel.loc[2, "marker"] = ["cd2", 99], ""
    edited = catalog.add(cells, name="c", panel=panel)
    assert (edited.marker_names[:2], edited.markers[0].cofactor) == (["CD2", "CD8"], 99)
    with pytest.raises(InputError, match="no file has: FL9"):
        catalog.add(cells, name="d", panel=pd.DataFrame({"channel": ["FL9"], "marker": ["CD3"]}))


def test_files_can_differ_in_order_and_markers(catalog):
    a, b = simulate("mass", 900, seed=0), simulate("mass", 900, seed=1)
    catalog.add({"a": a, "b": b.iloc[:, ::-1].drop(columns="162Dy_FOXP3")}, name="x")
    assert f1(catalog.cells("CD19+")["match"], pd.concat([a, b])["cell_type"] == "B") > 0.98
    (treg,) = catalog.search("CD4+ FOXP3+").datasets
    assert ([one.name for one in treg.samples], treg.samples_skipped) == (["a"], ("b",))
    (conventional,) = catalog.search("CD4+ FOXP3-").datasets
    assert [one.markers_missing for one in conventional.samples] == [(), ("FOXP3",)]
    assert catalog.sql("SELECT count(FOXP3) AS n FROM labels.x")["n"][0] == 900
    assert len(catalog.describe("x", by="cell_type").population("Treg").scores) == 9


def test_pools_phospho_sites_and_antigen_classes(catalog):
    cells = simulate("mass", 900, seed=0)
    names = [
        "CD3_CD5",
        "pSTAT3 Y705",
        "pSTAT3 S727",
        "CD19",
        "CD14",
        "CD56",
        "HLA-DR",
        "CD25",
        "Xyzzy1",
    ]
    added = catalog.add(cells.iloc[:, :9].set_axis(names, axis=1), name="a")
    assert added.marker_names[:3] == ["CD3|CD5", "p-STAT3 Y705", "p-STAT3 S727"]
    assert not catalog.search("CD3+").datasets[0].searched
    (found,) = catalog.search("MHC II+ CD3- xyzzy1-").datasets
    assert found.notes == ("MHC II is answered by HLA-DR.", "CD3 is answered by CD3|CD5.")
    assert found.matches == pytest.approx(cells["cell_type"].isin(["B", "Monocyte"]).sum(), abs=5)


def test_the_samples_table_joins_by_name_and_can_rename(writable):
    samples = blood_samples("mass")
    table = pd.DataFrame({"File": ["D3.fcs", "x/d2", "d1", "d0"], "donor": [*"wxyz"]})
    added = writable.add(samples, name="a", samples=table, name_column="Donor")
    assert [one.name for one in added.samples] == [*"zyxw"]
    table.loc[0, "File"] = "d9"
    with pytest.raises(InputError, match="without a row: d3. Rows without a sample: d9"):
        writable.add(samples, name="b", samples=table)


def test_a_column_parts_a_file_into_samples(catalog):
    cells = simulate("mass", 400, seed=0).assign(donor=[1, 2] * 200, state=["well", "ill"] * 200)
    added = catalog.add(cells, name="a", sample_column="Donor")
    assert [(one.name, one.metadata["state"]) for one in added.samples] == [
        ("1", "well"),
        ("2", "ill"),
    ]
    assert list(catalog.cells("CD3+ where state = ill")["cell"]) == list(range(1, 400, 2))


def test_pregates_keep_source_rows_and_are_shown(catalog):
    cells, random = simulate("flow", 3000, seed=0), np.random.default_rng(0)
    dead, doublet = random.random((2, 3000)) < 0.1
    cells["Zombie NIR"] = random.normal(100, 100, 3000) + 8000 * dead
    cells["FSC-H"] = cells["FSC-A"] / (1 + doublet) * random.normal(1, 0.02, 3000)
    catalog.add(cells, name="a", keep=["live", "singlet", "CD19 low", "FSC-A > 7e4"])
    wanted = ~dead & ~doublet & (cells["cell_type"] != "B") & (cells["FSC-A"] > 7e4)
    assert f1(cells.index.isin(catalog.cells("CD3+")["cell"]), wanted) > 0.995
    assert catalog.search("CD3+").datasets[0].pregate[0].startswith("live (Zombie NIR < ")
    with pytest.raises(InputError, match="No cell is left"):
        catalog.add(cells, name="b", keep="FSC-A < 0")


def test_results_go_back_as_fcs_and_csv(tmp_path, catalog):
    flow_file(source := tmp_path / "a.fcs")
    catalog.add(source, name="a", keep="CD19 low")
    found, labelled = (
        catalog.cells("CD3+"),
        catalog.annotate("a", {"T4": "CD4+", "T8": "CD8+"}).cells(),
    )
    (path,) = catalog.export(found, tmp_path / "out")
    before, after = flowio.FlowData(str(source)), flowio.FlowData(str(path))
    events = after.as_array(preprocess=False)
    assert after.pnn_labels == [*DETECTORS, "vrquery_similarity", "vrquery_match"]
    assert (after.pns_labels[:4], after.text["spillover"]) == (
        before.pns_labels,
        before.text["spillover"],
    )
    assert np.array_equal(events[:, :4], before.as_array(preprocess=False))
    assert np.array_equal(events[found["cell"], 5], found["match"])
    assert (np.delete(events[:, 5], found["cell"]) == -1).all()
    assert (
        flowio.FlowData(str(catalog.export(labelled, tmp_path / "l")[0])).text["vrquery_label_2"]
        == "T8"
    )
    table = pd.read_csv(catalog.export(labelled, tmp_path / "out", format="csv")[0])
    assert (
        table["vrquery_label"].value_counts().to_dict()
        == labelled["label"].value_counts().to_dict()
    )
    with pytest.raises(InputError, match="exist already"):
        catalog.export(found, tmp_path)
    flow_file(source, spilled=False)
    with pytest.raises(InputError, match="has changed"):
        catalog.export(found, tmp_path / "later")


def test_corrections_need_no_reindexing(catalog):
    add_blood(catalog, "mass")
    before = catalog.cells("CD19+")
    catalog.rename_marker("mass", "cd19", "cd20")
    catalog.update_samples("mass", pd.DataFrame({"sample": ["d1"], "Group": ["c"], "sex": ["f"]}))
    extra = (
        before[["sample", "cell"]].assign(u=before["similarity"], v=before["cell"]).sample(frac=1)
    )
    assert catalog.attach("mass", extra, as_map=True).revision == 4
    after = catalog.cells("CD20+", coordinates=True)
    assert after["match"].equals(before["match"])
    assert np.array_equal(after["y"], after["cell"])
    assert catalog.dataset("mass").samples[1].metadata == {"group": "c", "age": "45", "sex": "f"}
    with pytest.raises(InputError, match="--replace"):
        catalog.attach("mass", extra)
    with pytest.raises(InputError, match="counted from 0"):
        catalog.attach("mass", extra.assign(cell=extra["cell"] + 1), replace=True)

import gzip

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from vrquery import inspect, to_obs
from vrquery.demo import simulate
from vrquery.errors import InputError
from vrquery.io.sheets import read_sheets
from vrquery.io.side_tables import PanelRow, read_panel

CLEAN = "id,CD3,CD4\nµ1,1200.5,-2\nµ2,3,4.25\nµ3,5,6\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
VARIANTS = {
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16 tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.encode("cp1252"),
    "decimal comma": EUROPEAN.encode(),
    "grouped": EUROPEAN.replace("1200", "1.200").encode(),
    "grouped and quoted": CLEAN.replace("1200.5", '"1,200.5"').encode(),
    "title": f"Export, May\n\n{CLEAN}".encode(),
    "empty rows": CLEAN.replace("\nµ2", "\n\n,,\nµ2").encode(),
    "spaces": CLEAN.replace(",", " , ").encode(),
    "trailing separator": CLEAN.replace("\n", ",\n").encode(),
    "units": CLEAN.replace("\nµ1", "\n,a.u.,\nµ1").encode(),
    "total": f"{CLEAN}Total,1208.5,8.25\n".encode(),
    "repeated header": CLEAN.replace("\nµ3", "\nid,CD3,CD4\nµ3").encode(),
}


def columns_of(path, content, **options):
    path.write_bytes(content)
    (sheet,) = read_sheets(path, **options)
    return {name: one.to_pylist() for name, one in zip(sheet.headers, sheet.columns, strict=True)}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_table_as_people_save_it(tmp_path, variant):
    expected = {"id": ["µ1", "µ2", "µ3"], "CD3": [1200.5, 3, 5], "CD4": [-2, 4.25, 6]}
    assert columns_of(tmp_path / "t.csv", VARIANTS[variant]) == expected


def test_row_names_from_r_and_padded_codes(tmp_path):
    found = columns_of(tmp_path / "t.csv.gz", gzip.compress(b"CD3\twell\nc1\t1\t007\nc2\t2\t010\n"))
    assert found == {"column 1": ["c1", "c2"], "CD3": [1, 2], "well": ["007", "010"]}


def test_an_ambiguous_decimal_mark_is_asked_for(tmp_path):
    content = b"CD3;CD4\n1,234;5\n"
    with pytest.raises(InputError, match="'1,234' in column CD3.*--decimal"):
        columns_of(tmp_path / "t.csv", content)
    assert columns_of(tmp_path / "t.csv", content, decimal=",")["CD3"] == [1.234]
    assert columns_of(tmp_path / "t.csv", content, decimal=".")["CD3"] == [1234]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", "CD3,CD4,CD8\n1,2,3\n4,5,6\n7,8,9\n7,8", "Expected 3 columns, got 2"),
        ("t.csv", "CD3,CD4\n1,2\nn.d.,3\n4,5\n", "CD3.*'n.d.'"),
        ("t.csv", "\n\n", "empty"),
        ("t.parquet", "PAR1 cut short", "cannot be read"),
        ("t.xlsx", "no workbook", "cannot be read"),
        ("t.h5ad", "no AnnData", "not a readable"),
    ],
)
def test_bad_tables_name_their_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=cause):
        inspect(tmp_path / name)


@pytest.mark.parametrize(
    "content", ["Panel 3\nChannel;Marker;Cofactor\nFL1;CD3;1,5\nFL2;;\nFL3;;\n"]
)
def test_a_sparse_panel_table(tmp_path, content):
    (tmp_path / "p.csv").write_text(content)
    assert read_panel(tmp_path / "p.csv")[:2] == [
        PanelRow("FL1", "", "CD3", 1.5),
        PanelRow("FL2", "", "", None),
    ]


def test_every_format_gives_the_same_index(tmp_path, catalog):
    cells = simulate("mass", 200, seed=0).round(3)
    markers = cells.iloc[:, :9]
    data = anndata.AnnData(markers.set_axis(markers.index.astype(str)), obs=None)
    cells.to_csv(tmp_path / "a.csv", index=False)
    cells.to_csv(tmp_path / "a.tsv", sep="\t")
    cells.to_excel(tmp_path / "a.xlsx", index=False, startrow=2)
    cells.to_parquet(tmp_path / "a.parquet")
    data.write_h5ad(tmp_path / "a.h5ad")
    sources = [cells, data, *tmp_path.glob("a.*")]
    for n, source in enumerate(sources):
        catalog.add(source, name=f"n{n}")
    found = catalog.cells("CD3+7 CD4+6")["similarity"].to_numpy().reshape(len(sources), -1)
    assert (found == found[0]).all()


def test_anndata_layers_obs_and_maps(writable):
    cells = simulate("cite", 300, seed=0)
    counts = cells.iloc[:, :8].set_axis(cells.index.astype(str))
    obs = pd.DataFrame(
        {"CD19": np.arange(300.0), "kind": pd.Categorical(cells["cell_type"])}, counts.index
    )
    data = anndata.AnnData(scipy.sparse.random(300, 2000, 0.01, format="csr"), obs=obs)
    data.obsm["protein"], data.obsm["X_umap"] = counts, np.random.default_rng(0).random((300, 2))
    with pytest.raises(InputError, match="--layer, from: protein"):
        writable.add(data, name="a")
    added = writable.add(data, name="a", layer="protein")
    assert (added.platform, len(added.markers), added.map) == ("cite", 8, ("X_umap_1", "X_umap_2"))
    assert [one.name for one in added.columns][:3] == ["obs_name", "CD19", "kind"]
    to_obs(data, writable.cells("CD19+ CD3- where CD19 >= 100"), key_added="b")
    assert data.obs["b_match"][:100].isna().all()
    assert (data.obs["b_match"] == (data.obs["kind"] == "B"))[100:].mean() > 0.98


def test_one_column_is_chosen_per_marker():
    random = np.random.default_rng(0)
    names = [
        "Nucleus: CD3 mean",
        "Cell: CD3 max",
        "Cell: CD3 mean",
        "Nucleus: Ki67 mean",
        "Cytoplasm: Ki67 mean",
    ]
    table = pd.DataFrame(random.random((99, 5)) * [900, 900, 100, 500, 50], columns=names)
    found = inspect(table.assign(**{"Cell: Area": 5.0, "quality": 0.5}))
    assert [one.indexed_as for one in found.channels] == ["", "", "CD3", "Ki-67", "", "", ""]
    assert found.platform == "imaging"

import numpy as np
import pytest

from support import add_blood, blood_truth, f1
from vrquery import QueryError, parse
from vrquery.demo import simulate
from vrquery.errors import InputError

LABELS = {"CD4 T": "CD3+ CD4+", "Treg": "[CD4 T] CD25+", "B": "CD19+", "Glia": "GFAP+"}


def test_annotation_prefers_the_subtype_and_leaves_the_rest(searcher):
    result, truth = searcher.annotate("flow", LABELS), blood_truth("flow")
    called = result.cells()["label"].astype(object).fillna("none").to_numpy()
    assert (called == np.where(np.isin(truth, list(LABELS)), truth, "none")).mean() > 0.99
    assert [one.searched for one in result.summary.labels] == [True, True, True, False]
    assert result.to_frame().sum().to_dict() == {
        name: (called == key).sum()
        for name, key in [*zip(list(LABELS)[:3], LABELS, strict=False), ("unassigned", "none")]
    }


def test_threshold_zero_labels_every_cell(searcher):
    assert searcher.annotate("cite", LABELS, threshold=0).cells()["label"].notna().all()


def test_cells_that_two_labels_fit_are_ambiguous(searcher):
    cells = searcher.annotate("mass", {"a": "CD19+ CD3-", "b": "CD19+ CD4-", "c": "CD56+"}).cells()
    assert cells["ambiguous"][cells["label"].isin(["a", "b"])].mean() > 0.95
    assert not cells["ambiguous"][cells["label"] == "c"].any()


def test_annotation_with_the_library(searcher):
    called, truth = searcher.annotate("mass").cells()["label"], blood_truth("mass")
    for name, kind in (("Regulatory T cell", "Treg"), ("B cell", "B"), ("CD8 T cell", "CD8 T")):
        assert f1(called == name, truth == kind) > 0.97


def test_labels_files(searcher, tmp_path):
    path = tmp_path / "labels.txt"
    path.write_text(
        "# mine\n\nIgM+ B: relative: CD19+8  # note\nIgM- B: CD19+\n", encoding="utf-16"
    )
    assert [one.label for one in searcher.annotate("mass", path).summary.labels] == [
        "relative: CD19+8",
        "CD19+",
    ]
    path.write_text("B: CD19+\nT CD3+\n")
    with pytest.raises(InputError, match="Line 2"):
        searcher.annotate("mass", path)
    with pytest.raises(QueryError, match="In 'B': Unknown marker"):
        searcher.annotate("mass", {"B": "CD199999+"})


@pytest.mark.parametrize("scale", ["absolute", "relative", "calibrated"])
def test_a_described_population_is_found_on_another_platform(searcher, scale):
    population = searcher.describe("mass", by="cell_type", scale=scale).population("B")
    assert parse(population.label).scale == scale
    assert {"CD19", "HLA-DR"} <= {term.marker for term in parse(population.filtered_label).terms}
    assert population.nearest_types[0].name == "B cell"
    assert (
        f1(searcher.cells(population.label, datasets="flow")["match"], blood_truth("flow") == "B")
        > 0.97
    )


def test_references_delta_and_floor(searcher):
    against = searcher.describe("mass", by="cell_type", scale="relative", reference="CD4 T")
    assert {m for m, score in against.population("Treg").scores.items() if abs(score) > 2} == {
        "CD25",
        "FOXP3",
    }
    found = searcher.describe("mass", query="CD4+ FOXP3+", scale="relative", reference="CD4+")
    assert {term.marker for term in parse(found.populations[0].filtered_label).terms} == {
        "CD25",
        "FOXP3",
    }
    absolute = searcher.describe("mass", by="cell_type", automatic_floor=True)
    assert 0.1 < absolute.iqr_floor < 0.4
    assert absolute.compare("CD8 T", "CD4 T").delta["CD4"] < -4
    assert absolute.similarities().loc["Treg"].nlargest(2).index.tolist() == ["Treg", "CD4 T"]


def test_a_mixture_is_less_homogeneous(blood):
    pure, mixed = (
        blood.describe("mass", query=q).populations[0].homogeneity for q in ("CD19+", "CD3-")
    )
    assert pure > 3 * mixed


def test_optimize_finds_a_short_label_and_holds_out_samples(blood):
    found = blood.optimize("flow", column="cell_type", value="CD4 T")
    assert len(parse(found.label).terms) == 2
    assert len(found.held_out_samples) == 1
    assert (
        min(
            found.f1,
            f1(blood.cells(found.label, datasets="flow")["match"], blood_truth("flow") == "CD4 T"),
        )
        > 0.99
    )


def test_an_annotation_can_be_kept_as_a_column(catalog):
    add_blood(catalog, "mass")
    cells = catalog.annotate("mass", LABELS).cells()
    catalog.attach("mass", cells[["sample", "cell", "label"]])
    sizes = {one.name: one.cells for one in catalog.describe("mass", by="label").populations}
    assert sizes == cells["label"].astype(object).value_counts().to_dict()


def test_embed_stores_a_map_that_keeps_types_together(catalog):
    cells = simulate("flow", 300, seed=0)
    catalog.add(cells, name="a")
    assert catalog.embed("a").map == ("tSNE_1", "tSNE_2")
    points = catalog.cells("CD3+", coordinates=True)[["x", "y"]].to_numpy()
    nearest = np.linalg.norm(points - points[:, None], axis=2).argsort(axis=1)[:, 1]
    assert (cells["cell_type"].to_numpy()[nearest] == cells["cell_type"]).mean() > 0.95

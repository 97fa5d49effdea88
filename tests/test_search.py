"""Tests that take `searcher` run against both `Catalog` and `Client`."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import add_blood, blood_samples, blood_truth, f1, plain_absolute_scores
from vrquery import Catalog, QueryError, parse
from vrquery.demo import MARKERS, simulate
from vrquery.errors import NotFoundError
from vrquery.search import scan, units

PLATFORMS = ["mass", "flow", "cite", "imaging"]


@pytest.fixture(scope="module")
def plain_scores():
    samples = [np.arcsinh(one.iloc[:, :9].to_numpy() / 5) for one in blood_samples("mass").values()]
    return pd.DataFrame(plain_absolute_scores(samples), columns=MARKERS)


def matches(searcher, query, **options):
    return searcher.cells(query, datasets="mass", **options)["match"].to_numpy()


@settings(max_examples=60)
@given(
    st.dictionaries(st.sampled_from(MARKERS), st.integers(0, 10), min_size=1), st.integers(0, 100)
)
def test_a_search_equals_the_plain_formula(blood, plain_scores, label, threshold):
    text = " ".join(f"{marker}+{score}" for marker, score in label.items())
    expected = 100 - 10 * np.sqrt(
        ((plain_scores[list(label)] - pd.Series(label)) ** 2).mean(axis=1)
    )
    cells = blood.cells(text, datasets="mass", threshold=threshold)
    (found,) = blood.search(text, datasets="mass", threshold=threshold).datasets
    assert abs(cells["similarity"] - expected).max() < 0.005
    assert cells["match"].equals(cells["similarity"] >= threshold)
    counts = cells.groupby("sample", observed=True)["match"].sum().to_dict()
    assert {sample.name: sample.matches for sample in found.samples} == counts
    assert [cell.similarity for cell in found.best_cells] == list(cells["similarity"].nlargest(10))
    for term in found.explanation:
        assert term.mean_score == pytest.approx(
            plain_scores[term.marker][cells["match"]].mean(), abs=1e-3
        )


@pytest.mark.parametrize(
    "query", ["CD3+ CD4+ CD8- CD25-", "CD3+8 CD8+8 CD4+0", "▲CD19+8 ▼CD3-5", "CD56dim"]
)
def test_skipping_blocks_changes_no_count(blood, query):
    cells = blood.cells(query).groupby(["dataset", "sample"], observed=True)["match"].sum()
    assert (
        blood.search(query).to_frame().set_index(["dataset", "sample"])["matches"].to_dict()
        == cells.to_dict()
    )
    assert cells.sum() > 0


def test_threads_units_and_a_tiny_cache_change_nothing(blood, monkeypatch):
    expected = blood.search("CD3+ CD8+")
    monkeypatch.setattr(scan, "_CELLS_PER_PIECE", 256)
    monkeypatch.setattr(units, "_CELLS_PER_UNIT", 3000)
    assert Catalog(blood.path, memory_mb=0.01).search("CD3+ CD8+") == expected


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize("label", ["CD3+ CD8+ CD4-", "[CD8 T cell]", "CD3+8 CD8+8 CD4+0"])
def test_one_label_finds_the_same_cells_on_every_platform(searcher, platform, label):
    assert (
        f1(searcher.cells(label, datasets=platform)["match"], blood_truth(platform) == "CD8 T")
        > 0.98
    )


def test_client_and_catalog_give_equal_results(blood, searcher):
    for query in ("[Treg] of [CD4 T cell] where group = a", "CD3+5 SOX2+1", parse("CD19+")):
        assert searcher.search(query, best=3) == blood.search(query, best=3)
        assert searcher.cells(query, coordinates=True).equals(blood.cells(query, coordinates=True))
    assert searcher.search_many(["CD3+", "CD4+"])[1] == blood.search("CD4+")
    assert (searcher.datasets(), searcher.labels()) == (blood.datasets(), blood.labels())
    assert searcher.describe("mass", query="CD19+") == blood.describe("mass", query="CD19+")
    assert searcher.annotate("flow").cells().equals(blood.annotate("flow").cells())


def test_samples_are_ranked_and_convert_to_frames(searcher):
    result = searcher.search("CD19+", datasets=["MASS"])
    frame = result.to_frame()
    assert list(frame["percent"]) == sorted(100 * frame["matches"] / 1500, reverse=True)
    assert set(frame["group"]) == {"a", "b"}
    best = result.best_cells_frame().iloc[0]
    assert blood_samples("mass")[best["sample"]]["cell_type"][best["cell"]] == "B"
    assert result.explanation_frame()["mean_score"][0] == pytest.approx(10, abs=1)
    groups = result.compare("Group").set_index("group")
    assert groups["mean_percent"].to_dict() == pytest.approx(
        frame.groupby("group")["percent"].mean().to_dict()
    )


@pytest.mark.parametrize(
    ("query", "searched"),
    [
        ("CD4+ FOXP3+", False),
        ("CD4+ FOXP3-", True),
        ("CD4+ FOXP3-!", False),
        ("not (FOXP3+)", False),
        ("CD4+5 FOXP3+3", False),
        ("CD4+5 FOXP3+2", True),
        ("FOXP3+9 CD3+1 CD4+1 CD8+1 CD19+1 CD14+1 SOX2+1", True),
        ("FOXP3+9 CD3+1 CD4+1 CD8+1 CD19+1 GFAP+1 SOX2+1", False),
    ],
)
def test_a_missing_marker_is_reported_and_never_zero(searcher, query, searched):
    (found,) = searcher.search(query, datasets="cite").datasets
    assert (found.searched, bool(found.reason), bool(found.samples)) == (
        searched,
        not searched,
        searched,
    )
    assert "FOXP3" in found.markers_missing
    assert searcher.cells(query, datasets="cite").empty != searched


def test_partial_results_rank_after_complete_ones(searcher):
    assert searcher.search("CD4+ FOXP3-").datasets[-1].name == "cite"


def test_alternatives_follow_the_panel(searcher):
    result = searcher.search("CD4+ {FOXP3+ else CD25+}")
    labels = {one.name: one.label for one in result.datasets}
    assert (labels["mass"], labels["cite"]) == ("CD4+ FOXP3+", "CD4+ CD25+")


def test_a_contradicted_sign_never_matches_by_default(searcher):
    truth, long = blood_truth("mass"), "CD3+ CD4+ CD8- CD19- CD14- CD56- HLA-DR- CD25+ FOXP3-"
    assert matches(searcher, long).sum() == 0
    assert matches(searcher, long, threshold=60)[truth == "Treg"].mean() > 0.9
    assert not matches(searcher, f"{long}!", threshold=60)[truth == "Treg"].any()


def test_weights_and_thresholds(searcher):
    a, b, both = (
        searcher.cells(q, datasets="mass")["similarity"]
        for q in ("CD3+5", "CD4+2", "CD3+5*3 CD4+2")
    )
    assert np.allclose(100 - both, np.sqrt((3 * (100 - a) ** 2 + (100 - b) ** 2) / 4), atol=1e-3)
    assert np.array_equal(matches(searcher, "CD3+5 >= 70"), a >= 70)
    assert np.array_equal(matches(searcher, "CD3+5 >= 70", threshold=55), a >= 55)


def test_boolean_operators_margins_and_denominators(searcher):
    t, four = matches(searcher, "CD3+"), matches(searcher, "CD4+")
    assert np.array_equal(matches(searcher, "(CD3+) and not (CD4+)"), t & ~four)
    assert np.array_equal(matches(searcher, "not (CD3+) or (CD4+)"), ~t | four)
    a, b = (searcher.cells(q, datasets="mass")["similarity"] for q in ("CD3+8", "CD4+8"))
    assert np.array_equal(
        matches(searcher, "(CD3+8 >= 50) beats (CD4+8) by 5"), (a >= 50) & (a - b >= 5)
    )
    (share,) = searcher.search("CD4+ of CD3+", datasets="mass").datasets
    assert (share.matches, share.denominator, share.cells) == ((t & four).sum(), t.sum(), 6000)


@pytest.mark.parametrize(
    ("condition", "cells"),
    [
        ("platform in (mass, FLOW)", 12_000),
        ("dataset = cite and sample != d0", 4500),
        ("dataset = cite and age >= 60 and group = B", 3000),
        ("dataset = mass and cell_type = NK", (blood_truth("mass") == "NK").sum()),
        ("UMAP1 > -1000", 6000),
        ('cell_type = "\'; DROP TABLE x"', 0),
    ],
)
def test_filters(searcher, condition, cells):
    query = f"CD3+ where {condition}"
    assert (
        sum(one.cells for one in searcher.search(query).datasets)
        == len(searcher.cells(query))
        == cells
    )


@pytest.mark.parametrize(
    ("query", "place", "suggestion"),
    [
        ("SOX2+7 S10B+4", "S10B", "S100B"),
        ("[regulatry T cell]", "[regulatry T cell]", "[Regulatory T cell]"),
        ("CD3+ where grup = a", "grup", "group"),
    ],
)
def test_an_unknown_name_is_an_error_with_suggestions(searcher, query, place, suggestion):
    with pytest.raises(QueryError) as refusal:
        searcher.search(query)
    assert (refusal.value.text[slice(*refusal.value.span)], refusal.value.suggestions[0]) == (
        place,
        suggestion,
    )


def test_bad_arguments(searcher):
    with pytest.raises(NotFoundError, match="no dataset 'x'. The catalog has: cite"):
        searcher.search("CD3+", datasets="x")
    for options in ({"threshold": float("nan")}, {"best": -1}):
        with pytest.raises(QueryError):
            searcher.search("CD3+", **options)
    with pytest.raises(QueryError, match="1000"):
        searcher.search_many(["CD3+"] * 1001)


def test_own_and_saved_labels(catalog):
    add_blood(catalog, "mass")
    expected = catalog.search("CD19+ CD3-").matches
    assert catalog.search("[mine]", labels={"Mine": "CD19+ CD3-"}).matches == expected
    catalog.save_labels({"Mine": "cd19+"})
    assert Catalog(catalog.path).search("[mine] CD3-").matches == expected
    with pytest.raises(QueryError, match="Unknown marker"):
        catalog.save_labels({"Other": "CD4+", "Bad": "CD1999+"})
    catalog.remove_label("MINE")
    assert not [one for one in catalog.labels() if one.source == "user"]


def test_batches_are_calibrated_alone_and_drift_is_flagged(catalog):
    samples = blood_samples("cite")
    for name in ("d2", "d3"):
        samples[name].iloc[:, :8] = 6 * samples[name].iloc[:, :8]
    table = pd.DataFrame({"sample": list(samples), "run": [1, 1, 2, 2]})
    assert any(one.drifted for one in catalog.add(samples, name="plain").samples)
    assert not any(
        one.drifted for one in catalog.add(samples, name="a", samples=table, batch="run").samples
    )
    for label in ("CD3+ CD8+", "CD3+8 CD8+8"):
        assert (
            f1(catalog.cells(label, datasets="a")["match"], blood_truth("cite") == "CD8 T") > 0.98
        )


def test_a_user_can_set_a_boundary(catalog):
    catalog.add(simulate("mass", 1000, seed=0), name="a")
    before = catalog.cells("CD3+5")
    catalog.set_boundary("a", "CD3", 4.1)
    assert catalog.search("CD3+").matches == pytest.approx(
        (catalog.cell_values("a")["CD3"] > 4.1).sum(), abs=1
    )
    assert catalog.cells("CD3+5").equals(before)

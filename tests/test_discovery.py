import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import DBSCAN
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import SurvfuncRight

from support import DATA, GBM, f1, shared
from vrquery import Catalog, VrqueryError, parse
from vrquery.discovery.claw import claw_selector
from vrquery.discovery.cox import fit_cox
from vrquery.discovery.joining import map_joiner
from vrquery.discovery.outcomes import Survival
from vrquery.discovery.selection import Cells, permutation_p
from vrquery.discovery.survival import cox_model, is_high, kaplan_meier

OS = {"time": "os_days", "event": "os_event"}
SURVIVAL = {"time": "days", "event": "died"}
seeds = st.integers(0, 2**32 - 1)


def simulated_cohort(seed, patients=40, cells=500):
    """A third of the patients carry SOX2+ cells, 1% of all, and most of those die early."""
    random = np.random.default_rng(seed)
    samples, carriers = {}, np.arange(patients) % 3 == 0
    for n, is_carrier in enumerate(carriers):
        kinds = random.choice(
            5,
            cells,
            p=[*(0.97 if is_carrier else 1) * np.full(4, 0.25), 0.03 * is_carrier],
        )
        counts = random.poisson(0.6 + 150 * np.eye(5, 6)[kinds]) - random.random((cells, 6))
        table = pd.DataFrame(counts, columns=["CD45", "GFAP", "EGFR", "CD31", "SOX2", "CD3"])
        places = random.normal(size=(cells, 2)) + 8 * np.column_stack(
            [np.cos(1.25 * kinds), np.sin(1.25 * kinds)]
        )
        samples[f"s{seed}-{n}"] = table.assign(UMAP1=places[:, 0], UMAP2=places[:, 1])
    days = np.ceil(random.exponential(np.where(carriers, 60, 700)))
    outcomes = {
        "days": days,
        "died": (random.random(patients) < 0.9) * 1,
        "age": random.integers(30, 80, patients),
    }
    extras = {
        "genotype": np.where(carriers, "mutant", "wild"),
        "load": carriers + random.random(patients),
    }
    return samples, pd.DataFrame({"sample": list(samples)} | outcomes | extras)


def add_cohort(catalog, name, seed=0):
    samples, table = simulated_cohort(seed)
    catalog.add(samples, name=name, samples=table, neighbors_on="UMAP1,UMAP2", pooled=True)
    return table


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    catalog = Catalog(tmp_path_factory.mktemp("planted"))
    add_cohort(catalog, "a")
    return catalog


def top_marker(finding):
    return max(finding.scores, key=finding.scores.get)


@settings(max_examples=40)
@given(seeds, st.integers(30, 120), st.integers(1, 3))
def test_cox_equals_statsmodels_with_ties_and_censoring(seed, patients, size):
    random = np.random.default_rng(seed)
    design = np.column_stack(
        [random.random(patients) < 0.5, random.normal(size=(patients, size - 1))]
    )
    times, events = (
        np.ceil(random.exponential(6 * np.exp(-design.sum(axis=1) / 2))),
        random.random(patients) < 0.75,
    )
    expected, found = (
        PHReg(times, design, events, ties="efron").fit(),
        fit_cox(design[None], times, events),
    )
    assert found.coefficients[0] == pytest.approx(expected.params, abs=1e-6)
    assert found.errors[0] == pytest.approx(expected.bse, abs=1e-6)
    term = cox_model(dict(enumerate_names(design)), times, events)[0]
    assert (term.p_value, term.ci_low) == pytest.approx(
        (expected.pvalues[0], np.exp(expected.conf_int()[0, 0])), abs=1e-6
    )
    curve, plain = kaplan_meier("all", times, events), SurvfuncRight(times, events)
    assert np.array(curve.survival)[np.isin(curve.times, plain.surv_times)] == pytest.approx(
        plain.surv_prob
    )


def enumerate_names(design):
    return ((f"x{n}", column) for n, column in enumerate(design.T))


@pytest.mark.parametrize("high", [[1, 1, 1, 0, 0, 0], [0, 0, 0, 0, 0, 1], [0] * 6])
def test_no_finite_estimate_is_never_a_small_p(high):
    (term,) = cox_model(
        {"high": np.array(high)}, np.arange(1.0, 7), np.array([1, 1, 1, 1, 1, 0], bool)
    )
    assert (term.hazard_ratio, term.p_value) == (None, None)


def test_crossing_hazards_fail_the_proportional_check():
    random, group = np.random.default_rng(0), np.arange(200) % 2

    def check(times):
        return cox_model({"group": group}, times, np.ones(200, bool))[0].p_proportional

    assert (
        check(random.weibull(np.where(group, 0.5, 3)))
        < 0.001
        < 0.05
        < check(random.exponential(1 + group))
    )


def test_an_abundance_equal_to_the_iqr_is_low():
    assert list(is_high(np.array([0, 0.1, 0.2, 0.3, 0.4]))) == [False, False, False, True, True]


@settings(max_examples=40)
@given(seeds, st.floats(0.2, 1.5))
def test_joining_equals_dbscan(seed, eps):
    random = np.random.default_rng(seed)
    points, classes = 3 * random.normal(size=(900, 2)), random.integers(-1, 2, 900)
    found = map_joiner(points, eps)(classes)
    assert (found[classes < 0] == -1).all()
    for kind in (0, 1):
        expected = DBSCAN(eps, min_samples=5).fit_predict(points[classes == kind])
        assert np.array_equal(pd.factorize(found[classes == kind])[0], pd.factorize(expected)[0])


def test_claw_gives_the_authors_populations(gbm):
    result = gbm.claw("gbm", shuffles=99, save=False, **OS)
    found, expected = (
        table.assign(rounded=table["p_value"].round(3)).sort_values(["tier", "rounded", "cells"])
        for table in (result.to_frame(), pd.read_csv(GBM / "expected" / "claw-populations.csv"))
    )
    assert len(found) == len(expected) == 37
    assert abs(found["cells"].to_numpy() - expected["cells"]).max() <= 1
    assert abs(found["p_value"].to_numpy() - expected["p_value"]).max() < 1e-4
    assert list(found["kept"]) == list(expected["kept"])
    calls = result.patients().merge(
        pd.read_csv(GBM / "expected" / "claw-patients.csv"), on="patient"
    )
    assert len(calls) == 28
    assert (calls["harmful high"] == calls["gnp_high"]).all()
    assert (calls["protective high"] == calls["gpp_high"]).all()
    assert (found["p_permutation"] > 0.05).sum() >= 36
    assert "the 15 populations" in result.summary.verdict


@pytest.mark.parametrize("method", ["claw", "rapid"])
def test_the_known_biology_without_the_authors_clustering(gbm, method):
    options = {"markers": gbm.dataset("gbm").marker_names} if method == "claw" else {"reruns": 10}
    result = getattr(gbm, method)("gbm", shuffles=0, save=False, **OS, **options)
    kept = [one for one in result.populations if one.kept]
    assert any(
        one.direction == "harmful" and min(one.scores["S100B"], one.scores["SOX2"]) > 2
        for one in kept
    )
    assert any(one.direction == "protective" and top_marker(one) == "EGFR" for one in kept)
    calls = result.patients().merge(
        pd.read_csv(GBM / "expected" / "claw-patients.csv"), on="patient"
    )
    agreement = [
        (calls[f"{a} high"] == calls[f"{b}_high"]).sum()
        for a, b in (("harmful", "gnp"), ("protective", "gpp"))
    ]
    print(method, "patient calls that agree, of 28:", agreement)
    assert min(agreement) >= 21


@pytest.mark.parametrize(
    "options", [{}, {"markers": "CD45,GFAP,EGFR,CD31,SOX2,CD3"}, {"cells_per_patient": 300}]
)
def test_a_planted_population_survives_correction(planted, options):
    result = planted.claw("a", shuffles=199, save=False, **SURVIVAL, **options)
    best = result.populations[0]
    assert (top_marker(best), best.direction, best.p_permutation <= 0.05) == (
        "SOX2",
        "harmful",
        True,
    )
    assert sum(
        one.cells for one in result.populations if top_marker(one) == "SOX2"
    ) == pytest.approx(planted.search("SOX2+", datasets="a").matches, rel=0.15)
    assert best.name in result.summary.verdict


def false_discovery_share(cohorts, shuffles):
    found = []
    for seed in range(cohorts):
        random = np.random.default_rng(seed)
        owners = np.repeat(np.arange(24), 100)
        points = (
            random.normal(size=(2400, 2))
            + random.normal(size=(24, 3, 2))[owners, random.integers(3, size=2400)]
        )
        outcome = Survival("none", random.exponential(size=24), random.random(24) < 0.8)
        select = claw_selector(Cells(points, points, owners, 24), outcome, 0.2)
        found.append(
            (
                permutation_p(select, outcome, select(outcome), shuffles, seed, lambda *_: None)
                <= 0.05
            ).any()
        )
    return np.mean(found)


def test_few_cohorts_without_an_effect_give_a_finding():
    assert false_discovery_share(40, 39) <= 0.15


@pytest.mark.soak
def test_at_most_8_percent_of_200_cohorts_without_an_effect_give_a_finding():
    print("share of cohorts:", share := false_discovery_share(200, 199))
    assert share <= 0.08


@pytest.mark.parametrize(
    ("outcome", "direction"),
    [({"category": "genotype"}, "enriched in mutant"), ({"variable": "load"}, "rises")],
)
def test_categories_and_numbers(planted, outcome, direction):
    best = planted.claw("a", shuffles=99, save=False, **outcome).populations[0]
    assert (top_marker(best), best.direction, best.kept, best.p_permutation) == (
        "SOX2",
        direction,
        True,
        0.01,
    )


def test_one_sample_per_condition(catalog):
    catalog.add(
        shared(DATA / "labelled" / "cytof-bodenmiller.parquet"), name="a", sample_column="condition"
    )
    names = [one.name for one in catalog.dataset("a").samples]
    reference, bcr = (
        next(name for name in names if word in name.lower()) for word in ("ref", "bcr")
    )
    result = catalog.claw("a", category="sample", reference=reference, shuffles=19)
    under_bcr = [
        one for one in result.populations if one.kept and one.direction == f"enriched in {bcr}"
    ]
    assert any(min(one.scores["CD20"], one.scores["p-S6"]) > 3 for one in under_bcr)
    assert "no inference about donors" in result.summary.notes[0]
    assert {one.p_value for one in result.populations} == {None}


def test_rapid_reports_both_stabilities(planted):
    result = planted.rapid("a", shuffles=99, reruns=10, clusters=5, save=False, **SURVIVAL)
    best = result.populations[0]
    assert (top_marker(best), best.kept, parse(best.label).scale) == ("SOX2", True, "relative")
    assert min(best.stability, best.recurrence) > 0.8
    assert sum(one.cells for one in result.populations) == 20_000


@pytest.mark.parametrize(("kind", "rounds"), [("cells", 5), ("patients", 40), ("subsamples", 10)])
def test_validation_finds_the_population_again(planted, kind, rounds):
    result = planted.claw("a", shuffles=0, validation=kind, save=False, **SURVIVAL)
    assert len(result.summary.validation) == rounds
    assert result.populations[0].validated >= 0.8
    assert np.mean([one.agreement for one in result.summary.validation]) > 0.7


def test_from_discovery_to_another_cohort(catalog, shell):
    add_cohort(catalog, "first")
    add_cohort(catalog, "second", seed=1)
    words = ["--dataset", "first", "--time", "days", "--event", "died", "--catalog", catalog.path]
    found = shell.json(
        "claw",
        *words,
        "--shuffles",
        19,
        "--covariates",
        "age",
        "--report",
        "r.html",
        "--patients",
        "p.csv",
    )
    best = found["populations"][0]
    assert best["name"] == "claw1 p1"
    assert (
        f1(*(catalog.cells(q, datasets="second")["match"] for q in ("[claw1 p1]", "SOX2+"))) > 0.9
    )
    page = (shell.folder / "r.html").read_text()
    assert (page.count("data:image/png"), re.findall(r"https?:|<script", page)) == (3, [])
    assert len(pd.read_csv(shell.folder / "p.csv")) == 40
    assert "circular" in shell.run("survival", best["label"], *words, "--plot", "km.png").stdout
    fresh = catalog.survival("[claw1 p1]", "second", covariates=["age"], **SURVIVAL)
    assert (fresh.circular, fresh.high_low.p_value < 0.001, len(fresh.continuous)) == (
        False,
        True,
        2,
    )
    assert catalog.gate("first", population="claw1 p1").strategy.targets == best["cells"]
    assert "[rapid1 p1]" in shell.run("rapid", *words, "--reruns", 2, "--shuffles", 9).stdout


def test_several_samples_of_one_patient_count_once(catalog):
    table = add_cohort(catalog, "a")
    pairs = table.assign(
        patient=np.arange(40) // 2, days=table["days"][::2].repeat(2).to_numpy(), died=1
    )
    catalog.update_samples("a", pairs)
    assert catalog.claw("a", shuffles=0, save=False, **SURVIVAL).summary.patients == 20
    assert len(catalog.survival("SOX2+", "a", **SURVIVAL).percent) == 20
    with pytest.raises(VrqueryError, match="disagree on age"):
        catalog.claw("a", variable="age")


def test_bad_outcomes_are_named(catalog):
    table = add_cohort(catalog, "a")
    first = table.index == 0
    catalog.update_samples(
        "a",
        table.assign(
            gap=table["days"].mask(first), code=table["died"].mask(first, 2), never=0, past=-1
        ),
    )
    for options, cause in [
        ({"time": "gap"}, "gap is missing for s0-0"),
        ({"time": "genotype"}, "should be a number"),
        ({"time": "past"}, "0 or more"),
        ({"event": "code"}, "s0-0 has '2'"),
        ({"event": "never"}, "no events"),
        ({"event": "nothing"}, "no column 'nothing'"),
        ({"where": "sample in (s0-0, s0-1)"}, "at least 6 patients"),
        ({"category": "genotype"}, "one outcome"),
    ]:
        with pytest.raises(VrqueryError, match=cause):
            catalog.claw("a", **SURVIVAL | options)

"""Agreement with the original authors' results, and accuracy on published cell types."""

import json

import numpy as np
import pandas as pd
import pytest

from support import DATA, GBM, GNP, GPP, f1, shared
from vrquery import Catalog, Client, parse
from vrquery_server.server import Server

SEARCHES = [("gnp", GNP, 83), ("gpp", GPP, 82)]


@pytest.fixture(scope="module")
def authors():
    return pd.read_parquet(shared(GBM / "expected" / "eye-similarity.parquet"))


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """The glioblastoma files with default options."""
    catalog = Catalog(tmp_path_factory.mktemp("cohort"))
    catalog.add(shared(GBM / "fcs"), name="gbm")
    return catalog


@pytest.fixture(scope="module")
def tasks():
    found = json.loads(shared(DATA / "accuracy.json").read_text())
    for task in found.values():
        table = pd.read_parquet(DATA / task["file"])
        truth = table["cell_type"].map(
            {t: name for name, one in task["types"].items() for t in one["truth"]}
        )
        task["cells"] = table.select_dtypes("number").assign(
            kind=truth, cell_type=table["cell_type"]
        )
        task["options"] = {
            "platform": task["add"][1],
            "transformed": "--transformed" in task["add"],
        }
        task["labels"] = {name: one["label"] for name, one in task["types"].items()}
    return found


@pytest.fixture(scope="module")
def labelled(tmp_path_factory, tasks):
    catalog = Catalog(tmp_path_factory.mktemp("labelled"))
    for name, task in tasks.items():
        catalog.add(task["cells"], name=name, **task["options"])
    return catalog


def macro_f1(found, truth):
    known, sizes = truth.notna().to_numpy(), truth.value_counts()
    return np.mean(
        [
            f1(np.asarray(found(kind))[known], (truth == kind)[known])
            for kind in sizes.index[sizes >= 30]
        ]
    )


def scores_of(catalog, name, labels, truth):
    """Macro-F1 with the labels competing, and with each searched alone."""
    best = catalog.annotate(name, labels, threshold=0).cells()["label"]
    return (
        macro_f1(lambda kind: best == kind, truth),
        macro_f1(lambda kind: catalog.cells(labels[kind], datasets=name)["match"], truth),
    )


@pytest.mark.parametrize("interface", ["python", "grpc", "shell"])
@pytest.mark.parametrize(("column", "label", "threshold"), SEARCHES)
def test_every_cell_agrees_with_the_authors(
    gbm, authors, shell, interface, column, label, threshold
):
    if interface == "python":
        cells = gbm.cells(label, threshold=threshold)
    elif interface == "grpc":
        with Server(gbm, 0) as server, Client(server.address) as client:
            cells = client.cells(label, threshold=threshold)
    else:
        shell.run(
            "search", label, "--threshold", threshold, "--cells", "c.parquet", "--catalog", gbm.path
        )
        cells = pd.read_parquet(shell.folder / "c.parquet")
    both = cells.merge(authors, on=["sample", "cell"])
    assert len(both) == len(cells) == 131_880
    assert abs(both["similarity"] - both[column]).max() < 0.005
    assert (both["match"] != (both[column] >= threshold)).sum() <= 1


def test_the_papers_label_keeps_its_fourth_marker(gbm):
    assert gbm.search(f"{GNP} p-NFkB+0", threshold=83).matches == pytest.approx(10_820, abs=5)
    assert gbm.search("[GNP]").matches == pytest.approx(10_820, abs=5)
    info = gbm.dataset("gbm")
    assert (len(info.markers), info.iqr_ref, info.largest_absolute) == pytest.approx(
        (36, 0.808285, 7.671333)
    )


def test_a_misspelled_channel_is_named(gbm):
    assert gbm.search("CyclinB1+4").datasets[0].near_misses == ("CycinB1",)


@pytest.mark.parametrize(("search", "least"), [(SEARCHES[0], 0.75), (SEARCHES[1], 0.85)])
def test_no_map_is_needed(cohort, authors, search, least):
    column, label, threshold = search
    both = cohort.cells(label, threshold=threshold, datasets="gbm").merge(
        authors, on=["sample", "cell"]
    )
    assert f1(both["match"], both[column] >= threshold) >= least


def test_a_lone_tumor_borrows_the_cohorts_scale(cohort):
    for _, label, threshold in SEARCHES:
        for sample in (
            cohort.search(label, threshold=threshold, datasets="gbm").datasets[0].samples[:2]
        ):
            cohort.add(
                GBM / "fcs" / f"{sample.name}.fcs", name="lone", scale_from="gbm", replace=True
            )
            alone = (
                cohort.search(label, threshold=threshold, datasets="lone").datasets[0].samples[0]
            )
            assert alone.percent == pytest.approx(sample.percent, abs=2)


@pytest.mark.parametrize("scale", ["absolute", "relative"])
def test_mem_agrees_with_the_authors_package(catalog, scale):
    catalog.add(shared(DATA / "labelled" / "cytof-pbmc.parquet"), name="a", cofactor=15)
    expected = pd.read_csv(DATA / "mem" / f"pbmc-{scale}.csv", index_col=0).rename(
        columns={"HLADR": "HLA-DR"}
    )
    found = catalog.describe("a", by="cell_type", scale=scale).to_frame()
    assert (found - expected).abs().to_numpy().max() < 0.01


def test_descriptions_need_no_tuning(labelled, tasks):
    found = [
        scores_of(labelled, name, task["labels"], task["cells"]["kind"])
        for name, task in tasks.items()
    ]
    annotate, search = np.mean(found, axis=0)
    assert annotate >= 0.92
    assert search >= 0.89


def test_an_absent_type_is_not_invented_and_a_rare_one_is_found(catalog, tasks):
    rare = []
    for task in (task for task in tasks.values() if task["control"]):
        cells, target = task["cells"], task["control"]
        others = cells[
            cells["kind"].notna()
            & ~cells["kind"].isin([target, *task.get("control_also_removes", [])])
        ]
        thinned = pd.concat(
            [
                others,
                cells[cells["kind"] == target].sample(round(len(others) * 0.005), random_state=0),
            ]
        )
        catalog.add(others, name="a", replace=True, **task["options"])
        assert catalog.cells(task["labels"][target])["match"].mean() <= 0.002
        catalog.add(thinned, name="a", replace=True, **task["options"])
        rare.append(f1(catalog.cells(task["labels"][target])["match"], thinned["kind"] == target))
    assert np.mean(rare) >= 0.85


def test_a_marker_that_every_cell_has(catalog, tasks):
    cells = tasks["cytof-pbmc"]["cells"]
    catalog.add(cells[cells["kind"].isin(["CD4 T", "CD8 T"])], name="t")
    assert catalog.cells("CD3+")["match"].mean() > 0.99


@pytest.mark.parametrize("scale", ["absolute", "calibrated"])
def test_labels_travel_from_mass_cytometry_to_cite_seq(labelled, tasks, scale):
    made = labelled.describe("cytof-pbmc", by="kind", scale=scale)
    found = [
        scores_of(
            labelled,
            name,
            {t: made.population(t).label for t in task["types"]},
            task["cells"]["kind"],
        )
        for name, task in tasks.items()
        if name.startswith("cite")
    ]
    annotate, search = np.mean(found, axis=0)
    assert annotate >= 0.95
    assert search >= 0.80


@pytest.mark.parametrize("column", ["cell_type", "kind"])
@pytest.mark.parametrize("scale", ["absolute", "relative", "calibrated"])
def test_described_labels_find_their_own_populations(labelled, tasks, scale, column):
    labels = {
        one.name: one.label
        for one in labelled.describe("cytof-pbmc", by=column, scale=scale).populations
    }
    assert (
        scores_of(labelled, "cytof-pbmc", labels, tasks["cytof-pbmc"]["cells"][column])[1] >= 0.85
    )


@pytest.mark.parametrize(
    ("name", "shift"), [("cytof-pbmc", 0.7), ("cite-10x", 1.2), ("flow-mouse", 0.8)]
)
def test_shifted_batches_keep_their_abundances(catalog, tasks, name, shift):
    cells, options = tasks[name]["cells"], tasks[name]["options"]
    cells = cells.assign(donor=np.arange(len(cells)) % 4, run=np.arange(len(cells)) % 2)
    plain = catalog.add(cells, name="plain", sample_column="donor", **options)
    shifted = cells.astype({marker.channel: float for marker in plain.markers})
    for marker in plain.markers:
        moved = np.arcsinh(cells[marker.channel] / marker.cofactor) + shift * cells["run"]
        shifted[marker.channel] = np.sinh(moved) * marker.cofactor
    catalog.add(shifted, name="shifted", sample_column="donor", batch="run", **options)
    for label in tasks[name]["labels"].values():
        percents = (
            catalog.search(label)
            .to_frame()
            .pivot(index="sample", columns="dataset", values="percent")
        )
        assert abs(percents["plain"] - percents["shifted"]).max() <= 2, label


def test_bright_and_dim_are_different_cells(labelled, tasks):
    bright, dim = (
        labelled.cells(f"CD3- CD56{level}", datasets="cytof-pbmc")["match"]
        for level in ("bright", "dim")
    )
    values = tasks["cytof-pbmc"]["cells"]["CD56"]
    assert min(bright.sum(), dim.sum()) > 100
    assert not (bright & dim).any()
    assert values[bright].median() > 1.5 * values[dim].median()


def test_optimized_labels_beat_the_textbook(labelled, tasks):
    for name, task in tasks.items():
        sizes = task["cells"]["kind"].value_counts()
        kinds = sizes.index[sizes >= 30]
        found = [labelled.optimize(name, column="kind", value=kind) for kind in kinds]
        textbook = [
            f1(
                labelled.cells(task["labels"][k], datasets=name)["match"],
                task["cells"]["kind"] == k,
            )
            for k in kinds
        ]
        assert max(len(parse(one.label).terms) for one in found) <= 6
        ours, theirs = np.mean([one.f1 for one in found]), np.mean(textbook)
        print(f"{name}: optimized {ours:.3f}, textbook {theirs:.3f}")
        assert ours >= theirs, name

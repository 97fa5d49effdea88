import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import plain_statistics
from vrquery.mem import neighbors
from vrquery.mem.calibration import fit_panel
from vrquery.mem.groups import group_statistics
from vrquery.mem.quartiles import neighborhood_statistics
from vrquery.mem.selection import smallest

seeds = st.integers(0, 2**32 - 1)


@settings(max_examples=30)
@given(seeds, st.integers(1, 400), st.integers(1, 21))
def test_neighborhoods_equal_the_plain_version(seed, cells, markers):
    values = np.random.default_rng(seed).normal(size=(cells, markers)).astype(np.float32)
    found = neighborhood_statistics(values, neighbors.find_neighbors(values))
    assert np.allclose(found, plain_statistics(values.astype(float)), atol=1e-5)


@pytest.mark.parametrize("dimensions", [2, 9])
def test_a_cell_is_its_own_neighbor_among_identical_cells(dimensions):
    found = neighbors.find_neighbors(np.zeros((200, dimensions)))
    assert all(row in found[row] and len(set(found[row])) == 60 for row in range(200))


@pytest.mark.parametrize("most_candidates", [10**6, 0], ids=["clusters", "pynndescent"])
def test_large_samples_get_nearly_all_true_neighbors(monkeypatch, most_candidates):
    values = np.random.default_rng(0).normal(size=(4000, 8))
    exact = neighbors.find_neighbors(values)
    monkeypatch.setattr(neighbors, "LARGEST_EXACT_SAMPLE", 1000)
    monkeypatch.setattr(neighbors, "MOST_CANDIDATES", most_candidates)
    pairs = zip(exact, neighbors.find_neighbors(values), strict=True)
    assert np.mean([len(set(a) & set(b)) / 60 for a, b in pairs]) > 0.95


@given(seeds, st.integers(1, 900), st.integers(1, 90), st.sampled_from([1, 3, 10**6]))
def test_selection_takes_the_smallest_even_among_ties(seed, width, k, levels):
    rows = (np.random.default_rng(seed).integers(levels, size=(3, width)) ** 3 - 5.0).astype(
        np.float32
    )
    columns, values = smallest(rows, k := min(k, width))
    assert np.array_equal(np.sort(values), np.sort(rows)[:, :k])
    assert np.array_equal(np.take_along_axis(rows, columns, axis=1), values)
    assert all(len(set(row)) == k for row in columns)


@given(seeds, st.integers(12, 200))
def test_group_statistics_equal_numpy(seed, cells):
    random = np.random.default_rng(seed)
    values, codes = random.integers(0, 9, cells).astype(float), random.permutation(cells) % 4 - 1
    for group, found in enumerate(group_statistics(values, codes, 3, others=True).T):
        sides = [
            np.quantile(values[side], [0.25, 0.5, 0.75])
            for side in (codes == group, codes != group)
        ]
        assert found == pytest.approx(
            [x for low, median, high in sides for x in (median, high - low)]
        )


@pytest.mark.parametrize(("platform", "background"), [("mass", 0), ("flow", 0.3), ("cite", 2)])
@pytest.mark.parametrize(
    ("share", "kind"),
    [(0, "negative"), (0.003, "mixed"), (0.5, "mixed"), (0.97, "mixed"), (1, "positive")],
)
def test_calibration_at_any_share_of_positives(platform, background, share, kind):
    random = np.random.default_rng(0)
    panel = random.normal(background, 0.3, (4, 20_000))
    panel[0] += 4 * (np.arange(20_000) < share * 20_000)
    levels = fit_panel(list(np.sort(panel)), platform, 1, zero_is_known=platform != "cite")[0]
    assert (panel[0] > levels.boundary).mean() == pytest.approx(
        share, abs=0.012 * (share == 0) + 0.001
    )
    assert (levels.kind, levels.confidence > 0.8) == (kind, True)


def test_nearest_among_many_cells_is_nearly_always_the_true_one():
    random = np.random.default_rng(0)
    kinds = 3 * random.normal(size=(8, 12))
    known, points = (
        (kinds[random.integers(8, size=n)] + random.normal(size=(n, 12))).astype(np.float32)
        for n in (neighbors.LARGEST_EXACT_SAMPLE + 10_000, 300)
    )
    true = [np.square(known - point).sum(axis=1).argmin() for point in points]
    assert np.mean(neighbors.nearest_among(known, points) == true) >= 0.97

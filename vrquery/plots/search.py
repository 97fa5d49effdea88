"""Figures of a search."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from vrquery.errors import InputError
from vrquery.language.query import Query
from vrquery.names import without_shared_ending
from vrquery.plots.figures import BLUE, GRAY, ORANGE, clipped, new_figure
from vrquery.search.overview import BINS, Overview, overviews
from vrquery.search.results import DatasetResult
from vrquery.searcher import Searcher

_MOST_DATASETS, _MOST_BARS, _MOST_POINTS = 8, 30, 150_000


def plot_search(
    searcher: Searcher, query: str | Query, *, group_by: str | None = None, **options: Any
) -> Figure:
    """A row per dataset: abundance, the similarity histogram, and the map or tissue.

    `options` are those of `search`. `group_by` draws abundance by a sample metadata column.
    """
    result = searcher.search(query, **options)
    searched = [one for one in result.datasets if one.searched]
    if not searched:
        raise InputError("There is nothing to plot: no dataset could be searched.")
    shown = searched[:_MOST_DATASETS]
    options["datasets"] = [one.name for one in shown]
    in_tissue = {one.name for one in searcher.datasets(options["datasets"]) if one.position}
    tissues = {one.name: one.samples[0].name for one in shown if one.name in in_tissue}
    cells = searcher.stream_cells(query, coordinates=True, **options)
    by_name = overviews(cells, _MOST_POINTS, tissues)
    columns = 2 + any(overview.points() for overview in by_name.values())
    heights = [max(3.2, 1.2 + 0.14 * min(len(one.samples), _MOST_BARS)) for one in shown]
    with new_figure(4.8 * columns, sum(heights) + 0.4) as figure:
        more = f" (the first {len(shown)} of {len(searched)} datasets)" * (searched != shown)
        figure.suptitle(clipped(result.query, 110) + more, fontsize=12, fontweight="bold")
        rows = figure.subfigures(len(shown), 1, squeeze=False, height_ratios=heights)[:, 0]
        for row, dataset in zip(rows, shown, strict=True):
            missing = f"; missing {', '.join(dataset.markers_missing)}" * bool(
                dataset.markers_missing
            )
            counts = f"{dataset.matches:,} of {dataset.denominator:,} cells match"
            row.suptitle(clipped(f"{dataset.name}: {counts}{missing}", 120), x=0.01, ha="left")
            axes = row.subplots(1, columns)
            groups = _groups(dataset, group_by)
            _draw_groups(axes[0], groups) if groups else _draw_abundance(axes[0], dataset)
            _draw_histogram(axes[1], by_name[dataset.name], dataset.threshold)
            if columns > 2:
                _draw_cells(row, axes[2], by_name[dataset.name], tissues.get(dataset.name))
    return figure


def plot_versus(
    searcher: Searcher, x_query: str | Query, y_query: str | Query, **options: Any
) -> Figure:
    """Each cell's similarity to two queries. `options` are those of `search`."""
    results = searcher.search_many([x_query, y_query], **options)
    first, second = (searcher.cells(query, **options) for query in (x_query, y_query))
    both = first.merge(second, on=["dataset", "sample", "cell"], suffixes=("", "_second"))
    if both.empty:
        raise InputError("There is nothing to plot: no dataset could answer both queries.")
    parts = list(both.groupby("dataset", observed=True))[:_MOST_DATASETS]
    across = min(len(parts), 3)
    down = -(-len(parts) // across)
    with new_figure(5 * across, 4.2 * down) as figure:
        for n, (name, cells) in enumerate(parts, start=1):
            axes = figure.add_subplot(down, across, n)
            density = axes.hexbin(
                cells["similarity"],
                cells["similarity_second"],
                gridsize=70,
                bins="log",
                cmap="viridis",
            )
            x, y = (next(d.threshold for d in one.datasets if d.name == name) for one in results)
            axes.axvline(x, color=ORANGE, linestyle="--")
            axes.axhline(y, color=ORANGE, linestyle="--")
            axes.set_title(
                f"{name}: {(cells['match'] & cells['match_second']).sum():,} cells match both"
            )
            axes.set_xlabel(f"Similarity to {clipped(results[0].query)}")
            axes.set_ylabel(f"Similarity to {clipped(results[1].query)}")
            figure.colorbar(density, label="Cells", format="%g")
    return figure


def _groups(dataset: DatasetResult, column: str | None) -> dict[str, list[float]]:
    groups: dict[str, list[float]] = {}
    for sample in dataset.samples:
        for key, value in sample.metadata.items():
            if column and key.casefold() == column.casefold() and value and sample.denominator:
                groups.setdefault(value, []).append(sample.percent)
    return dict(sorted(groups.items()))


def _draw_abundance(axes: Axes, dataset: DatasetResult) -> None:
    samples = dataset.samples[:_MOST_BARS]
    names = [clipped(name, 28) for name in without_shared_ending([one.name for one in samples])]
    bars = axes.barh(range(len(samples)), [one.percent for one in samples], color=BLUE)
    axes.bar_label(bars, fmt="%.1f", padding=2, fontsize=7)
    axes.set_yticks(range(len(samples)), names, fontsize=7)
    axes.set_ylim(max(len(samples), 4) - 0.4, -0.6)
    axes.set_xlim(0, max(samples[0].percent * 1.12, *(one.percent for one in samples), 1))
    cut = f", top {len(samples)} of {len(dataset.samples)} samples" * (samples != dataset.samples)
    axes.set_xlabel(f"Matching cells (%){cut}")


def _draw_groups(axes: Axes, groups: dict[str, list[float]]) -> None:
    for n, percents in enumerate(groups.values()):
        offsets = np.random.default_rng(0).uniform(-0.15, 0.15, len(percents))
        axes.scatter(n + offsets, percents, s=18, color=BLUE, alpha=0.8)
        axes.hlines(float(np.median(percents)), n - 0.3, n + 0.3, color=ORANGE)
    axes.set_xticks(range(len(groups)), [clipped(name, 16) for name in groups])
    axes.set_xlim(-0.6, len(groups) - 0.4)
    axes.set_ylabel("Matching cells per sample (%), with the median")


def _draw_histogram(axes: Axes, overview: Overview, threshold: float) -> None:
    starts = np.arange(BINS)
    colors = [BLUE if start + 0.5 >= threshold else GRAY for start in starts]
    axes.bar(starts, overview.histogram, width=1, align="edge", color=colors)
    axes.axvline(threshold, color=ORANGE, linestyle="--", label=f"Threshold {threshold:g}")
    axes.set(xlim=(min(int(np.argmax(overview.histogram > 0)), threshold) - 2, 100))
    axes.set(xlabel="Similarity", ylabel="Cells")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)


def _draw_cells(row: SubFigure, axes: Axes, overview: Overview, sample: str | None) -> None:
    """The whole map or, given a sample, its tissue with the matches ringed."""
    axes.set_axis_off()
    if not (points := overview.points()) or not len(points["x"]):
        return
    size = float(np.clip(30_000 / len(points["x"]), 0.4, 14))
    style = {"linewidths": 0, "rasterized": True, "cmap": "viridis", "vmax": 100}
    dots = axes.scatter(points["x"], points["y"], size, points["similarity"], **style)  # type: ignore[arg-type]
    if sample:
        x, y = (points[axis][points["match"]] for axis in "xy")
        axes.scatter(x, y, size * 1.6, "none", edgecolors=ORANGE, linewidths=0.7, rasterized=True)
        axes.invert_yaxis()
    axes.set(aspect="equal", title=f"{clipped(sample, 28)}, matches ringed" if sample else "Map")
    row.colorbar(dots, ax=axes, label="Similarity", shrink=0.7)

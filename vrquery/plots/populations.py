"""Figures of calibration, annotation and description."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from vrquery.catalog import Catalog
from vrquery.names import without_shared_ending
from vrquery.plots.figures import BLUE, GRAY, ORANGE, clipped, new_figure
from vrquery.search.annotations import Annotation
from vrquery.search.descriptions import Description

_MOST_ROWS, _MOST_NUMBERED_CELLS = 150, 1500


def plot_calibration(catalog: Catalog, name: str, batch: str | None = None) -> Figure:
    """Each marker's histogram with its boundary, in one staining batch: by default the first."""
    dataset = catalog.dataset(name)
    batch = dataset.samples[0].batch if batch is None else batch
    values = catalog.cell_values(name, batch)
    markers = [marker for marker in dataset.markers if marker.name in values]
    across = min(len(markers), 6)
    down = -(-len(markers) // across)
    with new_figure(max(2.3 * across, 7), 1.7 * down + 0.7) as figure:
        title = f"{dataset.name}, batch {batch}" if batch else dataset.name
        figure.suptitle(f"{title}: boundaries (solid), typical negative and positive (dotted)")
        figure.supxlabel("Transformed value", fontsize=9)
        figure.supylabel("Cells, on a square-root scale", fontsize=9)
        for n, marker in enumerate(markers, start=1):
            axes, levels = figure.add_subplot(down, across, n), marker.calibration_in(batch)
            low, high = np.quantile(values[marker.name], [0.0005, 0.9995])
            reach = min(low, levels.negative), max(high, levels.positive)
            counts, edges = np.histogram(values[marker.name], 60, reach)
            axes.stairs(np.sqrt(counts), edges, fill=True, color=GRAY)
            axes.axvline(levels.boundary, color=ORANGE)
            for level in (levels.negative, levels.positive):
                axes.axvline(level, color=BLUE, linestyle=":")
            verdict = (
                "set by user"
                if levels.set_by_user
                else f"{levels.kind}, {levels.confidence:.0%} sure"
            )
            axes.set_title(f"{clipped(marker.name, 22)}\n{verdict}", fontsize=8)
            axes.set_yticks([])
    return figure


def plot_annotation(annotation: Annotation) -> Figure:
    counts = annotation.to_frame()
    percents = 100 * counts.div(counts.sum(axis=1), axis=0).loc[:, counts.any()]
    title = f"{annotation.summary.dataset}: labels per sample"
    return _heatmap(percents, title, "Cells (%)", "cividis", (0, float(percents.to_numpy().max())))


def plot_description(description: Description) -> Figure:
    return plot_scores(description.to_frame(), description.scale, description.dataset)


def plot_scores(scores: pd.DataFrame, scale: str, dataset: str) -> Figure:
    """A heatmap of populations by markers."""
    # Markers follow the population in which they peak, which makes blocks.
    peaks = scores.fillna(-np.inf).to_numpy().argmax(axis=0)
    scores = scores.iloc[:, np.lexsort((-scores.max().to_numpy(), peaks))]
    colors, low = ("RdBu_r", -10) if scale == "relative" else ("cividis", 0)
    title = f"{dataset}: {scale} MEM"
    return _heatmap(scores, title, "Score", colors, (low, 10))


def _heatmap(
    table: pd.DataFrame, title: str, unit: str, colors: str, limits: tuple[float, float]
) -> Figure:
    title += f" (the first {_MOST_ROWS} rows)" * (len(table) > _MOST_ROWS)
    table = table.iloc[:_MOST_ROWS]
    values = table.to_numpy(float)
    with new_figure(4 + 0.3 * table.shape[1], 2.4 + 0.26 * len(table)) as figure:
        axes = figure.add_subplot(title=title)
        image = axes.imshow(values, colors, vmin=limits[0], vmax=limits[1], aspect="auto")
        rows = [clipped(name, 32) for name in without_shared_ending([*map(str, table.index)])]
        axes.set_yticks(range(len(table)), rows)
        columns = [clipped(str(name), 32) for name in table.columns]
        axes.set_xticks(
            range(len(columns)), columns, rotation=55, ha="right", rotation_mode="anchor"
        )
        for (row, column), value in np.ndenumerate(
            values if values.size <= _MOST_NUMBERED_CELLS else []
        ):
            if np.isfinite(value):
                ink = "black" if sum(image.to_rgba(value)[:3]) > 1.5 else "white"
                axes.text(
                    column, row, str(round(value)), ha="center", va="center", color=ink, size=7
                )
        figure.colorbar(image, label=unit)
    return figure

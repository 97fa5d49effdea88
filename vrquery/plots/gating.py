"""A biaxial plot for each gate of a strategy."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from vrquery.catalog import Catalog
from vrquery.gating.strategies import Strategy
from vrquery.plots.figures import BLUE, ORANGE, clipped, new_figure

_MOST_POINTS = 20_000


def plot_gates(catalog: Catalog, strategy: Strategy, **population: Any) -> Figure:
    """Each plot has the cells that the gates before it left. `population` is as for `gate`."""
    is_target, stages = catalog.gate_stages(strategy, **population)
    with new_figure(max(3.5 * len(stages), 6), 4.1) as figure:
        figure.suptitle(
            clipped(f"{strategy.population} in {strategy.dataset}", 100), fontweight="bold"
        )
        for n, (step, (points, reaching)) in enumerate(
            zip(strategy.steps, stages, strict=True), start=1
        ):
            axes = figure.add_subplot(1, len(stages), n)
            for name, side, color in (
                ("Other cells", ~is_target, "#8793A2"),
                ("Population", is_target, BLUE),
            ):
                x, y = points[:, reaching & side][:, :: (reaching & side).sum() // _MOST_POINTS + 1]
                size = float(np.clip(4000 / max(len(x), 1), 1, 9))
                axes.scatter(
                    x,
                    y,
                    size,
                    color,
                    linewidths=0,
                    alpha=0.6,
                    rasterized=True,
                    label=name if n == 1 else None,
                )
            axes.set_autoscale_on(False)
            axes.set(
                xlim=_padded(points[0]),
                ylim=_padded(points[1]),
                xlabel=step.markers[0],
                ylabel=step.markers[1],
            )
            x, y = np.array([*step.polygon, *step.polygon[:1]]).reshape(-1, 2).T
            axes.plot(x, y, color=ORANGE)
            axes.fill(x, y, color=ORANGE, alpha=0.08)
            axes.set_title(
                f"Gate {n}: F1 {step.f1:.3f}\nprecision {step.precision:.3f}, recall "
                f"{step.recall:.3f}"
            )
        for handle in figure.legend(loc="outside lower center", ncols=2).legend_handles:
            handle.set_sizes([25])  # type: ignore[union-attr]
    return figure


def _padded(values: np.ndarray) -> tuple[float, float]:
    margin = 0.04 * float(np.ptp(values)) or 1
    return float(values.min()) - margin, float(values.max()) + margin

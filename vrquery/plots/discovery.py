"""Figures of discovery and survival."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vrquery.discovery.results import Discovery, Prognosis
from vrquery.plots.figures import BLUE, GRAY, ORANGE, clipped, new_figure

_OTHER_COLORS = ("#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")


def plot_map(discovery: Discovery) -> Figure:
    """The kept populations, colored by direction and marked with their numbers."""
    kept = [(n, one) for n, one in enumerate(discovery.populations) if one.kept]
    colors = {"harmful": ORANGE, "rises": ORANGE, "protective": BLUE, "falls": BLUE}
    with new_figure(7.5, 6.2) as figure:
        is_map = "markers" not in discovery.summary.space or "map" in discovery.summary.space
        axes = figure.add_subplot(title="Map" if is_map else "First two principal components")
        size = float(np.clip(60_000 / len(discovery.points), 0.5, 10))
        axes.scatter(
            discovery.points[:, 0],
            discovery.points[:, 1],
            s=size,
            c="#DDE2E8",
            linewidths=0,
            rasterized=True,
        )
        for n, one in kept:
            spare = _OTHER_COLORS[(len(colors) - 4) % len(_OTHER_COLORS)]
            points = discovery.points[discovery.codes == n]
            axes.scatter(
                points[:, 0],
                points[:, 1],
                s=2 * size,
                c=colors.setdefault(one.direction, spare),
                linewidths=0,
                rasterized=True,
            )
            middle = points[np.square(points - np.median(points, axis=0)).sum(axis=1).argmin()]
            box = {"facecolor": "white", "alpha": 0.8, "pad": 1, "linewidth": 0}
            axes.annotate(f"p{n + 1}", middle, (5, 5), textcoords="offset points", size=8, bbox=box)
        for direction in dict.fromkeys(one.direction for _, one in kept):
            axes.scatter([], [], c=colors[direction], label=clipped(direction))
        if kept:
            figure.legend(loc="outside lower center", ncols=3)
        axes.set(aspect="equal", xticks=[], yticks=[])
    return figure


def plot_survival(prognoses: Sequence[Prognosis]) -> Figure:
    """Kaplan-Meier curves of High and Low patients, with 95% intervals and censoring marks."""
    across = min(len(prognoses), 4)
    down = -(-len(prognoses) // across)
    with new_figure(max(3.6 * across, 5.5), 3.4 * down) as figure:
        for n, prognosis in enumerate(prognoses, start=1):
            _draw_curves(figure.add_subplot(down, across, n), prognosis)
    return figure


def _draw_curves(axes: Axes, prognosis: Prognosis) -> None:
    for curve in prognosis.curves:
        color, style = (ORANGE, "-") if curve.group == "High" else (BLUE, "--")
        times, survival = np.array([0, *curve.times]), np.array([1, *curve.survival])
        axes.step(
            times,
            survival,
            style,
            where="post",
            color=color,
            label=f"{curve.group} ({curve.patients})",
        )
        axes.fill_between(
            times,
            [1, *curve.ci_low],
            [1, *curve.ci_high],
            step="post",
            color=color,
            alpha=0.12,
            lw=0,
        )
        axes.plot(
            curve.censored,
            survival[times.searchsorted(curve.censored, "right") - 1],
            "|",
            color=color,
            ms=8,
        )
    term = prognosis.high_low
    result = (
        f"HR {term.hazard_ratio:.2f}, p {term.p_value:.2g}"
        if term.hazard_ratio
        else "no finite estimate"
    )
    axes.set_title(f"{clipped(prognosis.name, 44)}\n{result}{', circular' * prognosis.circular}")
    axes.set(xlabel="Time", ylabel="Survival", ylim=(0, 1.03), xlim=(0, None))
    axes.axhline(0.5, color=GRAY, linewidth=0.5)
    axes.legend()

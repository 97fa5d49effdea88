"""Simulated blood on four platforms, each with its own channel names and value ranges."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from vrquery.arrays import Floats

MARKERS = ("CD3", "CD4", "CD8", "CD19", "CD14", "CD56", "HLA-DR", "CD25", "FOXP3")
# Each type's share of the cells, and its positive markers.
TYPES = {
    "CD4 T": (0.34, {"CD3", "CD4"}),
    "Treg": (0.04, {"CD3", "CD4", "CD25", "FOXP3"}),
    "CD8 T": (0.22, {"CD3", "CD8"}),
    "B": (0.12, {"CD19", "HLA-DR"}),
    "Monocyte": (0.18, {"CD14", "HLA-DR"}),
    "NK": (0.10, {"CD56"}),
}
PLATFORMS = ("mass", "flow", "cite", "imaging")

_METALS = ("170Er", "145Nd", "146Nd", "142Nd", "160Gd", "176Yb", "174Yb", "169Tm", "162Dy")
_DYES = ("BV510", "FITC", "APC-Cy7", "BV605", "PerCP", "BV711", "BV785", "PE", "AF647")


def simulate(platform: str, cells: int, seed: int) -> pd.DataFrame:
    """One sample. The column `cell_type` holds the truth."""
    generator = np.random.default_rng(seed)
    shares = generator.dirichlet([40 * share + 1 for share, _ in TYPES.values()])
    kinds = generator.choice(len(TYPES), cells, p=shares)
    positive = np.array([[name in on for name in MARKERS] for _, on in TYPES.values()])[kinds]
    signal = positive * generator.lognormal(0, 0.4, positive.shape)
    table = pd.DataFrame(dict(_channels(platform, signal, kinds, generator)))
    return table.assign(cell_type=np.array(list(TYPES))[kinds])


def _channels(
    platform: str, signal: Floats, kinds: np.ndarray, generator: np.random.Generator
) -> Iterator[tuple[str, Floats]]:
    cells = len(signal)
    angles = 2 * np.pi * kinds / len(TYPES)
    centers, scatter = np.array([np.cos(angles), np.sin(angles)]), generator.normal(size=(2, cells))
    if platform == "mass":
        counts = generator.poisson(0.6 + 150 * signal) - generator.random(signal.shape)
        yield from zip(map("{}_{}".format, _METALS, MARKERS), counts.T, strict=True)
        yield from zip(("UMAP1", "UMAP2"), 6 * centers + scatter, strict=True)
    elif platform == "flow":
        yield "FSC-A", generator.normal(90_000, 12_000, cells)
        light = generator.normal(60, 110, signal.shape) + 9000 * signal
        yield from zip(map("Comp-{}-A :: {}".format, _DYES, MARKERS), light.T, strict=True)
    elif platform == "cite":
        # Surface proteins only, so no FOXP3.
        tags = generator.poisson(generator.lognormal(2.7, 0.35, signal.shape) + 900 * signal)
        yield from zip(map("{}_TotalSeqB".format, MARKERS[:-1]), tags.T, strict=False)
    else:
        pixels = generator.lognormal(4.5, 0.3, signal.shape) + 2500 * signal
        yield from zip(map("Cell: {} mean".format, MARKERS), pixels.T, strict=True)
        yield from zip(
            ("Centroid X µm", "Centroid Y µm"), 700 + 250 * centers + 140 * scatter, strict=True
        )


def simulated_datasets() -> Iterator[tuple[str, dict[str, pd.DataFrame]]]:
    for n, platform in enumerate(PLATFORMS):
        donors = {f"donor-{d}": simulate(platform, 2000, seed=10 * n + d) for d in (1, 2, 3)}
        yield f"simulated-{platform}", donors

"""t-SNE and UMAP maps, by the optional libraries."""

import numpy as np

from vrquery.arrays import Floats
from vrquery.compute import THREADS
from vrquery.errors import InputError

MOST_EMBEDDED_CELLS = 5_000_000

_TITLES = {"tsne": "tSNE", "umap": "UMAP"}
_FEWEST_CELLS = 20
_PERPLEXITY = 30


def method_title(method: str) -> str:
    if title := _TITLES.get(method.lower().replace("-", "")):
        return title
    raise InputError(f"The map's method is tsne or umap, not '{method}'.")


def check_size(cells: int, markers: int) -> None:
    if markers < 2 or not _FEWEST_CELLS <= cells <= MOST_EMBEDDED_CELLS:
        raise InputError(
            f"A map takes 2 markers or more and {_FEWEST_CELLS} to {MOST_EMBEDDED_CELLS:,} cells, "
            f"not {markers} and {cells:,}."
        )


def embed(values: Floats, method: str, seed: int) -> Floats:
    check_size(*values.shape)
    try:
        if method_title(method) == "tSNE":
            from openTSNE import TSNE

            perplexity = min(_PERPLEXITY, (len(values) - 1) / 3)
            points = TSNE(perplexity=perplexity, n_jobs=THREADS, random_state=seed).fit(values)
        else:
            from umap import UMAP

            points = UMAP(random_state=seed, n_jobs=1).fit_transform(values)
    except ModuleNotFoundError as error:
        raise InputError(
            f"A new map needs {error.name}. In the project's folder, run: pip install '.[maps]'"
        ) from None
    return np.asarray(points, np.float32)

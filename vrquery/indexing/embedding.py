"""Makes a t-SNE or UMAP map of a dataset."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vrquery.arrays import Floats
from vrquery.compute import THREADS
from vrquery.errors import InputError
from vrquery.indexing.corrections import attach_columns, check_new_columns
from vrquery.store.stored import StoredDataset

METHODS = {"tsne": "tSNE", "umap": "UMAP"}
MOST_EMBEDDED_CELLS = 5_000_000
_FEWEST_CELLS = 20
_PERPLEXITY = 30


def attach_map(
    dataset: StoredDataset,
    method: str,
    markers: Sequence[str],
    seed: int,
    folder: Path,
    overwrite: bool,
) -> StoredDataset:
    """By default on every marker that all samples have."""
    info, method = dataset.info, method.lower().replace("-", "")
    if method not in METHODS:
        raise InputError(f"The method is tsne or umap, not '{method}'.")
    if not _FEWEST_CELLS <= info.cells <= MOST_EMBEDDED_CELLS:
        raise InputError(
            f"A map takes {_FEWEST_CELLS} to {MOST_EMBEDDED_CELLS:,} cells, not {info.cells:,}."
        )
    names = [f"{METHODS[method]}_{axis}" for axis in (1, 2)]
    check_new_columns(dataset, names, overwrite)
    slots = dataset.shared_slots(markers)
    values = np.concatenate([dataset.values(n, slots) for n in range(len(info.samples))])
    points = embed_values(values, method, seed)
    parts = np.split(points, np.cumsum([sample.cells for sample in info.samples])[:-1])
    columns = [dict(zip(names, part.T, strict=True)) for part in parts]
    return attach_columns(dataset, columns, folder, overwrite, as_map=True)


def embed_values(values: Floats, method: str, seed: int) -> Floats:
    if values.shape[1] < 2:
        raise InputError("A map needs at least two markers.")
    try:
        if method == "tsne":
            from openTSNE import TSNE

            perplexity = min(_PERPLEXITY, (len(values) - 1) / 3)
            points = TSNE(perplexity=perplexity, n_jobs=THREADS, random_state=seed).fit(values)
        else:
            from umap import UMAP

            points = UMAP(random_state=seed, n_jobs=1).fit_transform(values)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This map needs {error.name}. In the project's folder, run: pip install '.[maps]'"
        ) from None
    return np.asarray(points, np.float32)

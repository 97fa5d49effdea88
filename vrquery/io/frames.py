"""Cell tables from sheets, DataFrames and AnnData."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from vrquery.arrays import Array
from vrquery.errors import InputError, listing
from vrquery.io.cell_table import MOST_COLUMNS, CellTable, Channel
from vrquery.io.sheets import Sheet, as_text

if TYPE_CHECKING:
    from anndata import AnnData

_MOST_FEATURES = 1000
_WIDEST_MAP = 3


def table_from_sheet(sheet: Sheet, name: str, path: Path) -> CellTable:
    series = (column.to_pandas() for column in sheet.columns)
    return _table(name, zip(sheet.headers, series, strict=True), path, sheet.annotations)


def table_from_frame(frame: pd.DataFrame, name: str) -> CellTable:
    return _table(name, frame.items())


def read_h5ad(path: Path, name: str, layer: str | None) -> CellTable:
    import anndata

    try:
        data = anndata.read_h5ad(path)
    except Exception as error:  # anndata and h5py share no error type
        raise InputError(f"{path.name} is not a readable AnnData file: {error}") from None
    return table_from_anndata(data, name, layer, path)


def table_from_anndata(
    data: "AnnData", name: str, layer: str | None, path: Path | None = None
) -> CellTable:
    """Measurements from X, a layer or an obsm table; obs and obsm maps as annotation."""
    measured = _measurements(data, name, layer)
    annotations: list[tuple[Any, Any]] = [("obs_name", data.obs_names), *data.obs.items()]
    for key, values in data.obsm.items():
        if key != layer and values.ndim == 2 and 2 <= values.shape[1] <= _WIDEST_MAP:
            axes = _dense(values).T
            names = "xyz" if key == "spatial" else [f"{key}_{n + 1}" for n in range(len(axes))]
            annotations += [
                pair for pair in zip(names, axes, strict=False) if pair[0] not in data.obs
            ]
    positions = frozenset(range(len(measured), len(measured) + len(annotations)))
    return _table(name, [*measured, *annotations], path, positions)


def _measurements(data: "AnnData", name: str, layer: str | None) -> list[tuple[Any, Any]]:
    tables = [key for key, values in data.obsm.items() if isinstance(values, pd.DataFrame)]
    choices = f"Choose with --layer, from: {listing([*filter(None, data.layers), *tables])}."
    if layer in tables:
        return list(data.obsm[layer].items())
    if layer is not None and layer not in data.layers:
        raise InputError(f"{name} has no layer or obsm table '{layer}'. {choices}")
    matrix = data.X if layer is None else data.layers[layer]
    features = np.arange(data.n_vars)
    if "feature_types" in data.var:
        features = np.flatnonzero(data.var["feature_types"] == "Antibody Capture")
    if matrix is None or not 0 < len(features) <= _MOST_FEATURES:
        raise InputError(
            f"{name} holds genes or nothing where 1 to {_MOST_FEATURES} antibodies are expected. "
            + choices
        )
    return list(zip(data.var_names[features], _dense(matrix[:, features]).T, strict=True))


def _dense(matrix: Any) -> Array:
    return np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix)


def _table(
    name: str,
    columns: Iterable[tuple[Any, Any]],
    path: Path | None = None,
    annotations: frozenset[int] = frozenset(),
) -> CellTable:
    named = [(Channel(str(header).strip()), as_column(values)) for header, values in columns]
    if len(named) > MOST_COLUMNS:
        raise InputError(f"{name} has {len(named)} columns, and the limit is {MOST_COLUMNS}.")
    channels = tuple(channel for channel, _ in named)
    return CellTable(name, channels, [values for _, values in named], path, annotations=annotations)


def as_column(values: Any) -> Array:
    """Numbers stay numbers; anything else becomes text, with None where it is missing."""
    series = pd.Series(values)
    if pd.api.types.infer_dtype(series) in (
        "integer",
        "floating",
        "mixed-integer-float",
        "decimal",
    ):
        is_native = isinstance(series.dtype, np.dtype) and series.dtype.kind in "iuf"
        column = series.to_numpy() if is_native else series.to_numpy(np.float64, na_value=np.nan)
        return column.astype(np.float32) if column.dtype == np.float16 else column
    try:
        codes, uniques = pd.factorize(series)
    except TypeError:  # lists and the like
        codes, uniques = pd.factorize(series.map(str))
    return np.array([*(as_text(value) or None for value in uniques), None], dtype=object)[codes]

"""Puts per-cell results beside the cells they came from: FCS, CSV and AnnData."""

import re
from array import array
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa

from vrquery.errors import InputError, listing
from vrquery.io.cell_table import CellTable
from vrquery.io.tables_out import replacing, write_tables

if TYPE_CHECKING:
    from anndata import AnnData

KEY_COLUMNS = ("dataset", "sample", "cell")
NOT_CONSIDERED = -1

# Keywords that describe the old file's layout, which the new file replaces.
_LAYOUT = re.compile(
    r"\$(BEGIN\w+|END\w+|BYTEORD|DATATYPE|MODE|NEXTDATA|PAR|TOT|P\d+([BEGNRS]|DATATYPE))|FLOWCORE.*"
)


def results_by_row(cells: pd.DataFrame, rows: int, prefix: str) -> pd.DataFrame:
    """The result columns with one row per source row, empty where a cell was not considered."""
    if cells["cell"].duplicated().any() or cells["cell"].max() >= rows:
        raise InputError(
            f"These results are not for one table of {rows} cells. Keep only its rows first; "
            f"they cover the samples {listing(cells['sample'].unique())}."
        )
    results = cells.drop(columns=["dataset", "sample"]).set_index("cell")
    flags = dict.fromkeys(results.select_dtypes(bool), "boolean")
    return results.astype(flags).reindex(range(rows)).add_prefix(f"{prefix}_")


def to_obs(data: "AnnData", cells: pd.DataFrame, *, key_added: str = "vrquery") -> None:
    """Adds per-cell results to the AnnData they were indexed from.

    Writes `obs[f"{key_added}_{column}"]` for each result column, such as `vrquery_match`.
    """
    for name, values in results_by_row(cells, data.n_obs, key_added).items():
        data.obs[name] = values.array


def write_csv_copy(table: CellTable, results: pd.DataFrame, path: Path) -> None:
    names = [" :: ".join(dict.fromkeys(filter(None, channel))) for channel in table.channels]
    columns = [pa.array(table.linear(n), from_pandas=True) for n in range(len(names))]
    added = pa.Table.from_pandas(results, preserve_index=False)
    write_tables(path, [pa.table([*columns, *added.columns], [*names, *added.column_names])])


def write_fcs_copy(table: CellTable, results: pd.DataFrame, path: Path) -> None:
    """Linear, uncompensated values with the original keywords, so the same gates apply.

    A label becomes its number, from 1; keywords such as `VRQUERY_LABEL_1` give the names.
    """
    import flowio

    kept = [n for n in range(len(table.columns)) if table.is_numeric(n)]
    columns = [table.linear(n) for n in kept]
    keywords = {
        key: value for key, value in table.keywords.items() if value and not _LAYOUT.fullmatch(key)
    }
    for name, values in results.items():
        if not pd.api.types.is_numeric_dtype(values):
            labels = values.astype("category")
            keywords |= {
                f"{name}_{n}".upper(): str(one) for n, one in enumerate(labels.cat.categories, 1)
            }
            values = (labels.cat.codes + 1).where(results.notna().any(axis=1))
        columns.append(values.to_numpy(np.float32, na_value=NOT_CONSIDERED))
    events = np.array(columns, np.float32).T
    for n, top in enumerate(np.nan_to_num(events).max(axis=0), start=1):
        keywords[f"$P{n}R"] = str(int(top) + 1)
    added = [str(name) for name in results.columns]
    with replacing(path) as draft, draft.open("wb") as file:
        flowio.create_fcs(
            file,
            array("f", events.tobytes()),
            [*(table.channels[n].name for n in kept), *added],
            [*(table.channels[n].label or None for n in kept), *added],
            keywords,
        )

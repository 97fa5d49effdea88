"""Writes copies of a dataset's source files with results added."""

from collections import defaultdict
from pathlib import Path

import pandas as pd

from vrquery.errors import InputError, listing
from vrquery.io import export
from vrquery.io.cell_table import CellTable
from vrquery.io.sources import Source, sample_name
from vrquery.io.tables_out import replacing
from vrquery.store.segments import Origin
from vrquery.store.snapshot import Snapshot

FORMATS = ("fcs", "csv", "h5ad")


def export_cells(
    snapshot: Snapshot, cells: pd.DataFrame, folder: Path, kind: str | None, prefix: str
) -> list[Path]:
    """By default each copy has its source's format, or CSV. No existing file is replaced."""
    if kind is not None and kind.lower() not in FORMATS:
        raise InputError(f"The export format is one of {listing(FORMATS)}, not '{kind}'.")
    parts, origins = defaultdict(list), {}
    several = cells["dataset"].nunique() > 1
    for (name, sample), rows in cells.groupby(["dataset", "sample"], observed=True, sort=False):
        dataset = snapshot.dataset(str(name))
        origin = dataset.origin([one.name for one in dataset.info.samples].index(str(sample)))
        source = Path(origin.path)
        if not source.is_file():
            raise InputError(
                f"The source of {sample} is {source if origin.path else 'in memory'}, which cannot "
                "be read now. Use --cells, or `vrquery.to_obs` for an AnnData."
            )
        own = "h5ad" if source.suffix.lower() == ".h5ad" else "fcs" if origin.is_fcs else "csv"
        if kind and kind.lower() == "h5ad" != own:
            raise InputError(f"{source.name} is not an AnnData file, so it has no obs to add to.")
        stem = sample_name(source.name) + origin.table
        target = folder / (dataset.info.name if several else "") / f"{stem}.{(kind or own).lower()}"
        parts[target].append(rows)
        origins[target] = origin
    if existing := [target for target in parts if target.exists()]:
        raise InputError(f"These files exist already: {listing(existing)}. Choose another folder.")
    for target, rows_by_sample in parts.items():
        table = _read_again(origins[target])
        target.parent.mkdir(parents=True, exist_ok=True)
        _write(table, pd.concat(rows_by_sample), target, prefix)
    return list(parts)


def _read_again(origin: Origin) -> CellTable:
    for table in Source("", Path(origin.path), origin.layer, origin.decimal).read():
        if table.name == origin.table and table.checksum() == origin.checksum:
            return table
    raise InputError(
        f"{origin.path} has changed since it was indexed, so its rows may not line up."
    )


def _write(table: CellTable, cells: pd.DataFrame, target: Path, prefix: str) -> None:
    if target.suffix == ".h5ad":
        import anndata

        data = anndata.read_h5ad(table.path)
        export.to_obs(data, cells, key_added=prefix)
        with replacing(target) as draft:
            data.write_h5ad(draft)
    else:
        write = export.write_fcs_copy if target.suffix == ".fcs" else export.write_csv_copy
        write(table, export.results_by_row(cells, table.cells, prefix), target)

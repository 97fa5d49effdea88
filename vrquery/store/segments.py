"""The immutable Parquet files that hold one sample's cells."""

import os
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from vrquery.arrays import Array, Floats, Integers
from vrquery.errors import CatalogError
from vrquery.model import Frozen

# Cells are stored so that each run of this many is alike, which lets a search skip whole runs.
BLOCK = 128
STATISTICS = ("value", "median", "iqr")
ROW_KEY = "_cell"


class Origin(Frozen):
    """Where a sample came from. It stays on this machine: no remote call returns it."""

    path: str = ""
    is_fcs: bool = False
    table: str = ""
    layer: str | None = None
    decimal: str | None = None
    checksum: int = 0
    # The source file's channel for each marker, by its slot, and for each metadata column.
    channels: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)
    # Each pre-gate's channel or ratio of two, its comparison and its value.
    pregates: tuple[tuple[tuple[str, ...], str, str], ...] = ()
    spill_channels: tuple[str, ...] = ()
    spillover: tuple[tuple[float, ...], ...] = ()


class Segment(Frozen):
    """Paths inside the catalog. Both files list the sample's cells in the same order."""

    statistics: str
    columns: str


def write_statistics(
    path: Path, cells: Integers, by_slot: Mapping[int, Sequence[Floats]], origin: Origin
) -> None:
    """`by_slot` gives each measured marker's arrays, in the order of `STATISTICS`."""
    arrays: dict[str, Array] = {"cell": cells.astype(np.uint32)}
    for slot, statistics in by_slot.items():
        arrays |= {f"{kind}_{slot}": one for kind, one in zip(STATISTICS, statistics, strict=True)}
    fields = [pa.field(name, pa.from_numpy_dtype(one.dtype), False) for name, one in arrays.items()]
    schema = pa.schema(fields, {"origin": origin.model_dump_json()})
    # Measured floats barely compress, and plain pages are read at memory speed.
    _write(path, pa.table(arrays, schema=schema), compression="none", use_dictionary=False)


def write_columns(path: Path, cells: Integers, columns: Mapping[str, Array]) -> None:
    texts = [name for name, values in columns.items() if values.dtype == object]
    arrays = {
        name: pa.array(values, pa.string() if name in texts else None)
        for name, values in ({ROW_KEY: cells.astype(np.uint32)} | dict(columns)).items()
    }
    _write(path, pa.table(arrays), compression="zstd", use_dictionary=texts)


def read_arrays(path: Path, cells: int, names: Sequence[str] | None = None) -> dict[str, Array]:
    """Those of the named columns that the file has; all of them by default."""
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            table = file.read(names, use_threads=False)
        arrays = {name: _to_numpy(table[name]) for name in table.column_names}
    except (OSError, ValueError, pa.ArrowException) as error:
        raise damaged(path, error) from None
    if any(len(values) != cells for values in arrays.values()):
        raise damaged(path, "it does not hold this sample's cells")
    return arrays


def read_origin(path: Path) -> Origin:
    try:
        return Origin.model_validate_json(pq.read_metadata(path).metadata[b"origin"])
    except (OSError, KeyError, ValueError) as error:
        raise damaged(path, error) from None


def column_names(path: Path) -> list[str]:
    try:
        return list(pq.read_schema(path).names)
    except (OSError, ValueError) as error:
        raise damaged(path, error) from None


def damaged(path: Path, cause: object) -> CatalogError:
    state = f"is damaged ({cause})" if path.exists() else "is missing"
    return CatalogError(
        f"The catalog's file {'/'.join(path.parts[-3:])} {state}. "
        "Restore it from a backup, or add its dataset again with --replace."
    )


def sync(path: Path) -> None:
    """Waits until a file, or a folder's list of files, is on the disk."""
    if os.name == "posix" or path.is_file():
        descriptor = os.open(path, os.O_RDONLY if os.name == "posix" else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _to_numpy(column: pa.ChunkedArray) -> Array:
    if pa.types.is_string(column.type):
        return np.asarray(column.to_numpy(), dtype=object)
    # Arrow's own conversion imports pandas, which would double the time of a search command.
    chunks = [np.from_dlpack(chunk) for chunk in column.chunks]
    return chunks[0] if len(chunks) == 1 else np.concatenate(chunks)


def _write(path: Path, table: pa.Table, **options: object) -> None:
    """A file that has its name is whole, which is what lets an add resume."""
    draft = path.with_name(f"draft-{uuid.uuid4().hex}.parquet")
    pq.write_table(table, draft, write_page_checksum=True, write_statistics=False, **options)
    sync(draft)
    draft.replace(path)

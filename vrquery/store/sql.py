"""Read-only SQL over a catalog."""

import glob
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any
from weakref import WeakSet

import duckdb
import numpy as np
import pyarrow as pa
from duckdb.func import PythonUDFType

from vrquery.compute import in_parallel
from vrquery.errors import QueryError
from vrquery.store.scores import STATISTICS_FOR, ScoreKind, derive
from vrquery.store.segments import STATISTICS
from vrquery.store.snapshot import Snapshot, connect, literal
from vrquery.store.stored import StoredDataset

_SCHEMAS: dict[str, ScoreKind] = {
    "labels": "absolute",
    "relative": "relative",
    "calibrated": "cell",
}
_CHECKED: WeakSet[StoredDataset] = WeakSet()


def run_sql(snapshot: Snapshot, folder: Path, statement: str) -> pa.Table:
    """One SELECT. It can read the catalog's files and no others, and can write none."""
    try:
        with connect() as database:
            statements = database.extract_statements(statement)
            if [one.type for one in statements] != [duckdb.StatementType.SELECT]:
                raise QueryError("SQL on a catalog is read-only: give exactly one SELECT.")
            _create_summaries(database, snapshot)
            # Opening a view reads every file's footer, so only those that may be used are made.
            wanted = statement.casefold()
            for number, (key, dataset) in enumerate(snapshot.datasets.items()):
                is_named = re.search(rf'\.\s*"?{re.escape(key)}(?!\w)', wanted)
                if is_named or "tables" in wanted:
                    # DuckDB does not read Parquet's checksums, so they are checked first.
                    if is_named and dataset not in _CHECKED:
                        in_parallel(dataset.check, range(len(dataset.segments)))
                        _CHECKED.add(dataset)
                    _create_cell_views(database, dataset, f"_score_{number}")
            segments = str(folder / "segments")
            allowed = f"{literal(segments)}, {literal(glob.escape(segments))}"
            database.execute(
                f"SET allowed_directories = [{allowed}]; "
                "SET temp_directory = ''; SET enable_external_access = false; "
                "SET lock_configuration = true"
            )
            return pa.table(database.sql(statement))
    except duckdb.Error as error:
        raise QueryError(
            f"{error}\nThe tables are datasets, samples, markers, and labels.NAME, relative.NAME, "
            "calibrated.NAME and statistics.NAME for each dataset."
        ) from None


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _create_summaries(database: duckdb.DuckDBPyConnection, snapshot: Snapshot) -> None:
    infos = [dataset.info for dataset in snapshot.datasets.values()]
    datasets = [
        one.model_dump(exclude={"markers", "samples", "columns", "notes", "advice"})
        | {"cells": one.cells}
        for one in infos
    ]
    markers = [
        {"dataset": one.name, "marker": marker.name, "cofactor": marker.cofactor}
        | {"channel": marker.channel}
        | calibration.model_dump()
        for one in infos
        for marker in one.markers
        for calibration in marker.calibration
    ]
    keys = dict.fromkeys(key for one in infos for key in one.sample_columns)
    samples = [
        {"dataset": one.name, "sample": sample.name, "cells": sample.cells}
        | {key: sample.metadata.get(key) or None for key in keys if key not in ("dataset", "cells")}
        for one in infos
        for sample in one.samples
    ]
    for name, rows in (("datasets", datasets), ("markers", markers), ("samples", samples)):
        empty = pa.table({"name" if name == "datasets" else "dataset": pa.array([], pa.string())})
        database.register(name, _with_numbers(pa.Table.from_pylist(rows), keys) if rows else empty)


def _with_numbers(table: pa.Table, metadata: Iterable[str]) -> pa.Table:
    """Sample metadata is stored as text; columns of numbers should compare as numbers."""
    from vrquery.io.numbers import as_numbers

    for name in set(metadata) & set(table.column_names):
        if pa.types.is_string(table[name].type) and (numbers := as_numbers(table[name], ".")):
            table = table.set_column(table.column_names.index(name), name, numbers)
    return table


def _create_cell_views(
    database: duckdb.DuckDBPyConnection, dataset: StoredDataset, function: str
) -> None:
    info = dataset.info
    markers = [pair for pair in enumerate(info.markers) if dataset.samples_with(pair[0])]

    def scan(paths: Iterable[str]) -> str:
        files = ", ".join(literal(glob.escape(str(dataset.folder / path))) for path in paths)
        return f"read_parquet([{files}], union_by_name = true, hive_partitioning = false)"

    inputs: list[Any] = ["VARCHAR", "INTEGER", "INTEGER", "FLOAT", "FLOAT"]
    database.create_function(function, _scorer(dataset), inputs, "FLOAT", type=PythonUDFType.ARROW)
    statistics = scan(segment.statistics for segment in dataset.segments)
    source = (
        f"(SELECT *, file_index::INTEGER AS n FROM {statistics}) s "
        f"POSITIONAL JOIN {scan(s.columns for s in dataset.segments)} m"
    )
    names = ", ".join(literal(sample.name) for sample in info.samples)
    metadata = [f"m.{_identifier(column.name)}" for column in info.columns]
    selections = {
        schema: [
            f"{function}('{kind}', {slot}, s.n, "
            + ", ".join(f"s.{name}_{slot}" for name in STATISTICS_FOR[kind])
            + f") AS {_identifier(marker.name)}"
            for slot, marker in markers
        ]
        for schema, kind in _SCHEMAS.items()
    }
    selections["statistics"] = [
        f"s.{name}_{slot} AS {_identifier(f'{marker.name} {name}')}"
        for slot, marker in markers
        for name in STATISTICS
    ]
    for schema, columns in selections.items():
        selected = ", ".join([f"[{names}][s.n + 1] AS sample", "s.cell", *columns, *metadata])
        view = f"{_identifier(schema)}.{_identifier(info.name)}"
        database.execute(
            f"CREATE SCHEMA IF NOT EXISTS {_identifier(schema)}; "
            f"CREATE VIEW {view} AS SELECT {selected} FROM {source}"
        )


def _scorer(dataset: StoredDataset) -> Callable[..., pa.Array]:
    """Scores come from the code that searches use, so the formula is not repeated in SQL."""

    def score(
        kind: pa.Array, slot: pa.Array, sample: pa.Array, a: pa.Array, b: pa.Array
    ) -> pa.Array:
        samples, median, other = (np.asarray(column) for column in (sample, a, b))
        found = np.empty(len(samples), np.float32)
        for n in np.unique(samples):
            rows, batch = samples == n, dataset.info.samples[n].batch
            arguments = kind[0].as_py(), slot[0].as_py(), batch, median[rows], other[rows]
            found[rows] = derive(dataset.info, *arguments)
        return pa.array(found)

    return score

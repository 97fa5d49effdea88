"""The messages that carry a dataset to a server."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from vrquery.compute import Progress
from vrquery.datasets import check_dataset_name
from vrquery.errors import InputError
from vrquery.indexing.options import AddOptions
from vrquery.io.sheets import ANNOTATIONS_KEY
from vrquery.io.side_tables import read_table
from vrquery.io.sources import Data, Source, find_sources, sample_name
from vrquery.remote.v1 import service_pb2
from vrquery.remote.v1.service_pb2 import AddDatasetRequest, FileChunk

_CHUNK_BYTES = 1 << 20
_SIDE_ROLES = {
    "samples": FileChunk.ROLE_SAMPLES,
    "panel": FileChunk.ROLE_PANEL,
    "compensation": FileChunk.ROLE_COMPENSATION,
}


class Upload:
    """Everything is read or converted first, so that a local problem is raised locally."""

    def __init__(
        self, data: Data, name: str, replace: bool, given: dict[str, Any], scratch: Path
    ) -> None:
        check_dataset_name(name)
        options = AddOptions.checked(given)
        if options.scheduler:
            raise InputError("--scheduler works on a local catalog only, not on a server.")
        self._scratch, self._files = scratch, []
        fields = options.model_dump(exclude={"layer", "scheduler", *_SIDE_ROLES})
        for option, role in _SIDE_ROLES.items():
            table = getattr(options, option)
            if option == "compensation" and options.compensation_mode:
                fields[option] = options.compensation_mode
            elif table is not None:
                path = self._side_table(table, options.decimal)
                self._files.append((role, path.name, path))
        sources, self.notes = find_sources(
            data, name, layer=options.layer, decimal=options.decimal, not_cells=options.table_paths
        )
        if len({source.name.casefold() for source in sources}) < len(sources):
            raise InputError("Several files have the same name. Rename them.")
        self._files += [(FileChunk.ROLE_CELLS, *self._cells(source)) for source in sources]
        self._options = service_pb2.AddOptions(name=name, replace=replace, **fields)

    def requests(self, progress: Progress) -> Iterator[AddDatasetRequest]:
        yield AddDatasetRequest(options=self._options)
        for done, (role, name, path) in enumerate(self._files):
            progress("Uploading", done, len(self._files))
            with path.open("rb") as file:
                for _ in range(path.stat().st_size // _CHUNK_BYTES + 1):
                    chunk = FileChunk(role=role, name=name, data=file.read(_CHUNK_BYTES))
                    yield AddDatasetRequest(chunk=chunk)

    def _cells(self, source: Source) -> tuple[str, Path]:
        path = source.content
        if isinstance(path, Path) and path.suffix.lower() != ".h5ad":
            path.open("rb").close()
            return source.name + path.name.removeprefix(sample_name(path.name)), path
        (table,) = source.read()
        columns = [pa.array(column, from_pandas=True) for column in table.columns]
        annotations = " ".join(map(str, table.annotations))
        arrow = pa.table(
            columns, [c.name for c in table.channels], metadata={ANNOTATIONS_KEY: annotations}
        )
        return f"{source.name}.parquet", self._written(arrow)

    def _side_table(
        self, table: str | os.PathLike[str] | pd.DataFrame, decimal: str | None
    ) -> Path:
        sheet = read_table(table, decimal)
        return self._written(pa.table(sheet.columns, sheet.headers))

    def _written(self, table: pa.Table) -> Path:
        path = self._scratch / f"{len(list(self._scratch.iterdir()))}.parquet"
        pq.write_table(table, path)
        return path

"""Receives a dataset's files and indexes them, reporting progress."""

import contextvars
import queue
import re
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc

from vrquery.catalog import Catalog
from vrquery.datasets import Dataset
from vrquery.errors import ExistsError, InputError
from vrquery.remote.messages import given_fields, to_message
from vrquery.remote.v1 import datasets_pb2
from vrquery.remote.v1.service_pb2 import AddDatasetRequest, AddDatasetResponse, FileChunk, Progress
from vrquery_server.calls import RefusalError

MOST_FILES = 20_000

_FILE_NAME = re.compile(r'[^./\\:*?"<>|\x00-\x1f][^/\\:*?"<>|\x00-\x1f]*')
_LONGEST_FILE_NAME_BYTES = 255


def add_uploaded(
    catalog: Catalog, requests: Iterator[AddDatasetRequest], most_bytes: int
) -> Iterator[AddDatasetResponse]:
    first = next(requests, AddDatasetRequest())
    if not first.HasField("options"):
        raise InputError("The first message of an upload holds its options.")
    options: dict[str, Any] = {"name": ""} | given_fields(first.options)
    # Locally this option can be a path. Here it must not be.
    if options.get("compensation", "auto") not in ("auto", "file", "none"):
        raise InputError("Compensation is auto, file or none. Upload a matrix as a file.")
    taken = {dataset.name.casefold() for dataset in catalog.datasets()}
    if first.options.name.casefold() in taken and not (
        first.options.replace or first.options.append
    ):
        raise ExistsError.for_dataset(first.options.name)
    with tempfile.TemporaryDirectory(prefix="upload-") as scratch:
        files = _receive(requests, Path(scratch), most_bytes)
        cells = files.pop("cells", [])
        if any(len(paths) > 1 for paths in files.values()):
            raise InputError(
                "An upload has at most one samples, panel and compensation table each."
            )
        yield from _index(
            catalog, cells, options | {role: paths[0] for role, paths in files.items()}
        )


def _receive(
    requests: Iterator[AddDatasetRequest], scratch: Path, most_bytes: int
) -> dict[str, list[Path]]:
    files: dict[Path, str] = {}
    received = 0
    for request in requests:
        chunk = request.chunk
        received += len(chunk.data)
        if received > most_bytes or len(files) > MOST_FILES:
            limit = f"An upload has at most {most_bytes:,} bytes in {MOST_FILES:,} files."
            raise RefusalError(grpc.StatusCode.RESOURCE_EXHAUSTED, limit)
        is_plain = (
            _FILE_NAME.fullmatch(chunk.name)
            and len(chunk.name.encode()) <= _LONGEST_FILE_NAME_BYTES
        )
        if not is_plain or chunk.role not in FileChunk.Role.values():
            raise InputError(f"'{chunk.name[:100]}' is not a plain file name with a known role.")
        if chunk.name.lower().endswith(".h5ad"):
            raise InputError("An h5ad file can link to other files, so upload it as Parquet.")
        role = FileChunk.Role.Name(chunk.role).removeprefix("ROLE_").lower()
        path = scratch / role / chunk.name
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as file:
            file.write(chunk.data)
        files[path] = role
    return {role: [path for path in files if files[path] == role] for role in set(files.values())}


def _index(
    catalog: Catalog, cells: list[Path], options: dict[str, Any]
) -> Iterator[AddDatasetResponse]:
    """On a thread of its own, as progress arrives by callback and leaves by yield."""
    steps: queue.SimpleQueue[Progress | None] = queue.SimpleQueue()

    def report(stage: str, done: int, total: int) -> None:
        steps.put(Progress(stage=stage, done=done, total=total))

    def add() -> Dataset:
        try:
            return catalog.add(cells, progress=report, **options)
        finally:
            steps.put(None)

    with ThreadPoolExecutor(1) as worker:
        added = worker.submit(contextvars.copy_context().run, add)
        while (step := steps.get()) is not None:
            yield AddDatasetResponse(progress=step)
    yield AddDatasetResponse(dataset=to_message(datasets_pb2.Dataset, added.result()))

"""Changes a catalog. New files are written aside, then one rename makes them visible."""

import json
import os
import re
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
from filelock import FileLock, Timeout

from vrquery.errors import CatalogError
from vrquery.store.segments import sync
from vrquery.store.snapshot import (
    FORMAT_VERSION,
    METADATA_FILE,
    Snapshot,
    SnapshotReader,
    connect,
    literal,
)
from vrquery.store.stored import StoredDataset

# How long replaced files stay, so that searches which started earlier can finish.
GRACE_SECONDS = 600
SEGMENTS = "segments"

_STAGING_NAME = re.compile(r"[0-9a-f]{32}")
_STAGING_LOCK = "writing.lock"
_SCHEMA = f"""
    CREATE TABLE format AS SELECT {FORMAT_VERSION} AS version;
    CREATE TABLE datasets (key VARCHAR, info VARCHAR, segments VARCHAR);
    CREATE TABLE labels (name VARCHAR, text VARCHAR, origin VARCHAR);
"""


class Change:
    """Edits to the metadata, made under the catalog's write lock."""

    def __init__(self, database: duckdb.DuckDBPyConnection, before: Snapshot) -> None:
        self._database = database
        self.before = before

    def put(self, dataset: StoredDataset) -> StoredDataset:
        """Stores a dataset, as the next revision of any that has its name."""
        key = dataset.info.name.casefold()
        previous = self.before.datasets.get(key)
        dataset = dataset.changed(revision=previous.info.revision + 1 if previous else 1)
        self.drop(key)
        segments = json.dumps([segment.model_dump() for segment in dataset.segments])
        row = [key, dataset.info.model_dump_json(), segments]
        self._database.execute("INSERT INTO datasets VALUES (?, ?, ?)", row)
        return dataset

    def revise(self, old: StoredDataset, new: StoredDataset) -> StoredDataset:
        """Like `put`, unless another writer has changed the dataset since `old` was read."""
        now = self.before.dataset(old.info.name)
        if (now.info, now.segments) != (old.info, old.segments):
            raise CatalogError(f"{old.info.name} was changed meanwhile. Run the command again.")
        return self.put(new)

    def drop(self, name: str) -> None:
        self._database.execute("DELETE FROM datasets WHERE key = ?", [name.casefold()])

    def set_label(self, name: str, text: str | None, origin: str = "") -> None:
        self._database.execute("DELETE FROM labels WHERE name = ?", [name])
        if text is not None:
            self._database.execute("INSERT INTO labels VALUES (?, ?, ?)", [name, text, origin])


@contextmanager
def staging(reader: SnapshotReader) -> Iterator[Path]:
    """A new folder for segment files. It is removed again unless a change refers to it."""
    folder = reader.folder / SEGMENTS / uuid.uuid4().hex
    created = [path for path in folder.parents if not path.exists()]
    try:
        with _writing(reader.folder):
            folder.mkdir(parents=True)
            with FileLock(folder / _STAGING_LOCK):
                yield folder
    finally:
        if not any(path.parent == folder for path in _files_in_use(reader.current_or_empty())):
            shutil.rmtree(folder, ignore_errors=True)
            for path in created:
                with suppress(OSError):
                    path.rmdir()


@contextmanager
def changing(reader: SnapshotReader, grace: float = GRACE_SECONDS) -> Iterator[Change]:
    """All of the change becomes visible at once when the block ends, or none of it."""
    published, draft = reader.folder / METADATA_FILE, reader.folder / f"{METADATA_FILE}.next"
    with _writing(reader.folder), FileLock(reader.folder / "write.lock"):
        before = reader.current_or_empty()
        for leftover in (draft, draft.with_name(f"{draft.name}.wal")):
            leftover.unlink(missing_ok=True)
        if reader.exists():
            shutil.copy(published, draft)
        try:
            with connect() as database:
                # The pinned storage version keeps the file readable by DuckDB 1.x.
                options = "STORAGE_VERSION 'v1.2.0', BLOCK_SIZE 16384"
                database.execute(f"ATTACH {literal(draft)} AS c ({options}); USE c")
                if not reader.exists():
                    database.execute(_SCHEMA)
                yield Change(database, before)
                database.execute("CHECKPOINT c")
            for path in _files_in_use(before):
                with suppress(OSError):
                    os.utime(path)  # if this change retires the file, its grace starts now
            for path in (*_staging_folders(reader.folder), reader.folder / SEGMENTS, draft):
                with suppress(FileNotFoundError):
                    sync(path)
            draft.replace(published)
            sync(reader.folder)
        finally:
            draft.unlink(missing_ok=True)
        _sweep(reader, grace)


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, duckdb.Error) as error:
        raise CatalogError(f"The catalog at {folder} was not changed: {error}") from None


def _files_in_use(snapshot: Snapshot) -> set[Path]:
    return {
        dataset.folder / name
        for dataset in snapshot.datasets.values()
        for segment in dataset.segments
        for name in (segment.statistics, segment.columns)
    }


def _staging_folders(catalog: Path) -> list[Path]:
    return [path for path in catalog.glob(f"{SEGMENTS}/*") if _STAGING_NAME.fullmatch(path.name)]


def _sweep(reader: SnapshotReader, grace: float) -> None:
    """Deletes retired files and what interrupted writers left."""
    in_use, deadline = _files_in_use(reader.current()), time.time() - grace
    for folder in _staging_folders(reader.folder):
        with suppress(OSError, Timeout):
            # Without a lock file, a writer has only just made the folder.
            if not any(folder.iterdir()) and folder.stat().st_mtime > time.time() - GRACE_SECONDS:
                continue
            with FileLock(folder / _STAGING_LOCK, timeout=0):
                for path in folder.glob("*.parquet"):
                    if path not in in_use and path.stat().st_mtime <= deadline:
                        path.unlink()
            if not any(folder.glob("*.parquet")):
                shutil.rmtree(folder)

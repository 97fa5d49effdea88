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
RESUME_SECONDS = 7 * 24 * 3600
SEGMENTS = "segments"

_STAGING_NAME = re.compile(r"[0-9a-f]{32}")
_STAGING_LOCK = "writing.lock"
_UNFINISHED = "unfinished"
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
        self.touched: set[str] = set()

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
        self.touched.add(name.casefold())
        self._database.execute("DELETE FROM datasets WHERE key = ?", [name.casefold()])

    def set_label(self, name: str, text: str | None, origin: str = "") -> None:
        self._database.execute("DELETE FROM labels WHERE name = ?", [name])
        if text is not None:
            self._database.execute("INSERT INTO labels VALUES (?, ?, ?)", [name, text, origin])


@contextmanager
def staging(reader: SnapshotReader, dataset: str = "") -> Iterator[Path]:
    """A new folder for segment files. It is removed again unless a change refers to it.

    If the add of a `dataset` is killed or interrupted, the folder stays for that add to resume.
    """
    folder = reader.folder / SEGMENTS / uuid.uuid4().hex
    created, resumable = [path for path in folder.parents if not path.exists()], False
    try:
        with _writing(reader.folder):
            folder.mkdir(parents=True)
            with FileLock(folder / _STAGING_LOCK):
                (folder / _UNFINISHED).write_text(dataset.casefold(), encoding="utf-8")
                yield folder
                with suppress(OSError):
                    (folder / _UNFINISHED).unlink()
    except KeyboardInterrupt:
        resumable = bool(dataset)
        raise
    finally:
        in_use = _files_in_use(reader.current_or_empty())
        if not resumable and not any(path.parent == folder for path in in_use):
            shutil.rmtree(folder, ignore_errors=True)
            for path in created:
                with suppress(OSError):
                    path.rmdir()


def interrupted_folders(catalog: Path) -> list[Path]:
    return [folder for folder in _staging_folders(catalog) if (folder / _UNFINISHED).exists()]


@contextmanager
def changing(reader: SnapshotReader, grace: float = GRACE_SECONDS) -> Iterator[Change]:
    """All of the change becomes visible at once when the block ends, or none of it."""
    published, draft = reader.folder / METADATA_FILE, reader.folder / f"{METADATA_FILE}.next"
    with _writing(reader.folder), FileLock(reader.folder / "write.lock"):
        before = reader.current_or_empty()
        _discard(draft)
        if reader.exists():
            shutil.copy(published, draft)
        try:
            with connect() as database:
                # The pinned storage version keeps the file readable by DuckDB 1.x.
                options = "STORAGE_VERSION 'v1.2.0', BLOCK_SIZE 16384"
                database.execute(f"ATTACH {literal(draft)} AS c ({options}); USE c")
                if not reader.exists():
                    database.execute(_SCHEMA)
                yield (change := Change(database, before))
                database.execute("CHECKPOINT c")
            touched = {k: one for k, one in before.datasets.items() if k in change.touched}
            for path in _files_in_use(Snapshot(touched)):
                with suppress(OSError):
                    os.utime(path)  # if this change retires the file, its grace starts now
            for path in (*_staging_folders(reader.folder), reader.folder / SEGMENTS, draft):
                with suppress(FileNotFoundError):
                    sync(path)
            draft.replace(published)
            sync(reader.folder)
        finally:
            _discard(draft)
        _sweep(reader, grace, change.touched)


def _discard(draft: Path) -> None:
    for path in (draft, draft.with_name(f"{draft.name}.wal")):
        path.unlink(missing_ok=True)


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


def _sweep(reader: SnapshotReader, grace: float, finished: set[str]) -> None:
    """Deletes retired files, and what interrupted writers left that no add will resume."""
    in_use, now = _files_in_use(reader.current()), time.time()
    for folder in _staging_folders(reader.folder):
        with suppress(OSError, Timeout):
            # A writer may have only just made it, and not hold its lock yet.
            is_bare = {path.name for path in folder.iterdir()} <= {_STAGING_LOCK}
            if is_bare and folder.stat().st_mtime > now - GRACE_SECONDS:
                continue
            with FileLock(folder / _STAGING_LOCK, timeout=0):
                wait, files = grace, set(folder.glob("*.parquet"))
                if (folder / _UNFINISHED).exists():
                    dataset = (folder / _UNFINISHED).read_text(encoding="utf-8")
                    wait = RESUME_SECONDS if grace and dataset and dataset not in finished else 0
                    if files & in_use:  # killed just after it was published
                        (folder / _UNFINISHED).unlink()
                for path in files - in_use:
                    if not wait or path.stat().st_mtime <= now - wait:
                        path.unlink()
            if not any(folder.glob("*.parquet")):
                shutil.rmtree(folder)

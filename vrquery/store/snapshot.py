"""The catalog's metadata as of one moment. Reading takes no lock."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from vrquery.datasets import Dataset
from vrquery.errors import CatalogError, NotFoundError, listing
from vrquery.store.segments import Segment
from vrquery.store.stored import StoredDataset

FORMAT_VERSION = 1
METADATA_FILE = "catalog.duckdb"


@dataclass(frozen=True)
class Snapshot:
    """`datasets` is keyed by case-folded name; `labels` maps saved names to query texts."""

    datasets: dict[str, StoredDataset] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    # The dataset in which each discovered label was found.
    label_origins: dict[str, str] = field(default_factory=dict)

    def dataset(self, name: str) -> StoredDataset:
        if found := self.datasets.get(name.casefold()):
            return found
        names = listing(one.info.name for one in self.datasets.values())
        raise NotFoundError(f"There is no dataset '{name}'. The catalog has: {names}.")

    def choose(self, names: str | Sequence[str] | None) -> list[StoredDataset]:
        if not names:
            return list(self.datasets.values())
        return list(dict.fromkeys(map(self.dataset, [names] if isinstance(names, str) else names)))


@contextmanager
def connect() -> Iterator[duckdb.DuckDBPyConnection]:
    """A fresh in-memory connection: `duckdb.connect(path)` would keep serving a replaced file."""
    settings = (
        "autoinstall_known_extensions",
        "autoload_known_extensions",
        "python_enable_replacements",
    )
    with duckdb.connect(config=dict.fromkeys(settings, False)) as connection:
        yield connection


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


class SnapshotReader:
    """Rereads the metadata only when a writer has replaced it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._latest: tuple[object, Snapshot] = (None, Snapshot())
        self._parsed: dict[tuple[str, str], StoredDataset] = {}

    def exists(self) -> bool:
        return (self.folder / METADATA_FILE).is_file()

    def current_or_empty(self) -> Snapshot:
        return self.current() if self.exists() else Snapshot()

    def current(self) -> Snapshot:
        try:
            status = (self.folder / METADATA_FILE).stat()
        except (FileNotFoundError, NotADirectoryError):
            raise NotFoundError(
                f"There is no catalog at {self.folder}. Make one with `vrquery add`, or name "
                "another with --catalog or VRQUERY_CATALOG."
            ) from None
        identity = status.st_ino, status.st_mtime_ns, status.st_size
        latest = self._latest
        if latest[0] != identity:
            latest = self._latest = identity, self._read()
        return latest[1]

    def _read(self) -> Snapshot:
        try:
            with connect() as database:
                database.execute(f"ATTACH {literal(self.folder / METADATA_FILE)} AS c (READ_ONLY)")
                version = database.execute("SELECT max(version) FROM c.format").fetchall()[0][0]
                if version != FORMAT_VERSION:
                    raise CatalogError(
                        f"This catalog has format version {version}, and this vrquery reads "
                        f"version {FORMAT_VERSION}. Upgrade vrquery to open it."
                    )
                rows = database.execute(
                    "SELECT info, segments FROM c.datasets ORDER BY key"
                ).fetchall()
                labels = database.execute(
                    "SELECT name, text, origin FROM c.labels ORDER BY name"
                ).fetchall()
        except duckdb.Error as error:
            raise CatalogError(f"The catalog's {METADATA_FILE} cannot be read: {error}") from None
        # Unchanged datasets keep their objects, and with them their cached scores.
        parsed = self._parsed = {row: self._parsed.get(row) or self._parse(*row) for row in rows}
        return Snapshot(
            {one.info.name.casefold(): one for one in parsed.values()},
            {name: text for name, text, _ in labels},
            {name: origin for name, _, origin in labels if origin},
        )

    def _parse(self, info: str, segments: str) -> StoredDataset:
        files = tuple(Segment(**segment) for segment in json.loads(segments))
        return StoredDataset(self.folder, Dataset.model_validate_json(info), files)

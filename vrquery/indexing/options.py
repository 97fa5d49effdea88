"""The choices that a user can make when adding a dataset."""

import os
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field

from vrquery.datasets import Platform, Species
from vrquery.errors import InputError
from vrquery.model import Names, Options


def _lowered(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


class AddOptions(Options):
    """None means: work it out from the files. docs/inputs.md explains each option."""

    platform: Annotated[Platform | None, BeforeValidator(_lowered)] = None
    species: Annotated[Species | None, BeforeValidator(_lowered)] = None
    transformed: bool | None = None
    cofactor: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    # Tables, each a path or a DataFrame. Compensation can also be "auto", "file" or "none".
    samples: Any = None
    panel: Any = None
    compensation: Any = "auto"
    sample_column: str | None = None
    name_column: str | None = None
    batch: str | None = None
    layer: str | None = None
    decimal: str | None = None
    keep: Names = ()
    drop_incomplete: bool = False
    neighbors_on: Names = ()
    pooled: bool = False
    scale_from: str | None = None
    append: bool = False
    scheduler: str | None = None

    @property
    def compensation_mode(self) -> str | None:
        """None when `compensation` is a table."""
        mode = _lowered(self.compensation)
        return mode if isinstance(mode, str) and mode in ("auto", "file", "none") else None

    @property
    def table_paths(self) -> list[Path]:
        tables = (self.samples, self.panel, self.compensation)
        return [Path(table) for table in tables if isinstance(table, str | os.PathLike)]

    @classmethod
    def checked(cls, options: dict[str, Any]) -> Self:
        checked = super().checked(options)
        if checked.transformed and checked.cofactor:
            raise InputError("Transformed values take no cofactor. Give one of the two options.")
        if checked.pooled and checked.scheduler:
            raise InputError("A pooled dataset is one job, so it cannot use --scheduler.")
        return checked

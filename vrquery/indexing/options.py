"""The choices that a user can make when adding a dataset."""

import os
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, ValidationError

from vrquery.datasets import Platform, Species
from vrquery.errors import InputError
from vrquery.model import Frozen


def _listed(value: Any) -> Any:
    """`"a, b"` means the same as `["a", "b"]`."""
    if isinstance(value, str):
        return tuple(part.strip() for part in value.split(",") if part.strip())
    return value


def _lowered(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]


class AddOptions(Frozen):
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
        try:
            checked = cls(**{name: value for name, value in options.items() if value is not None})
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"Option {problem['loc'][0]}: {problem['msg']}.") from None
        if checked.transformed and checked.cofactor:
            raise InputError("Transformed values take no cofactor. Give one of the two options.")
        return checked

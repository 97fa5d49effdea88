"""The choices that a user can make in gating."""

from typing import Annotated, Literal

from pydantic import Field

from vrquery.model import Names, Options

MOST_GATES = 5
# The F-score's beta: how many times more recall counts than precision.
BETAS = {"balance": 1.0, "purity": 0.5, "yield": 2.0}


class GateOptions(Options):
    """docs/gating.md explains each."""

    column: str | None = None
    value: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None
    search: str | None = None
    population: str | None = None
    favor: Literal["balance", "purity", "yield"] = "balance"
    max_depth: Annotated[int, Field(ge=1, le=MOST_GATES)] = MOST_GATES
    max_vertices: Annotated[int, Field(ge=4, le=100)] = 12
    max_markers: Annotated[int, Field(ge=2, le=2 * MOST_GATES)] = 2 * MOST_GATES
    markers: Names = ()
    surface_only: bool = False
    shared_with: str | None = None
    scatter: bool = False
    panel_design: bool = False
    seed: Annotated[int, Field(ge=0)] = 0

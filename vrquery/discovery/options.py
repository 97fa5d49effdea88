"""The choices that a user can make in discovery."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from vrquery.discovery.outcomes import Category, Number, Outcome, Survival
from vrquery.discovery.patients import Patients
from vrquery.errors import InputError, listing
from vrquery.model import Names, Options

MOST_CATEGORIES = 50


class DiscoveryOptions(Options):
    """docs/discovery.md explains each."""

    time: str | None = None
    event: str | None = None
    category: str | None = None
    reference: str | None = None
    variable: str | None = None
    covariates: Names = ()
    patient: str | None = None
    search: str | None = None
    where: str | None = None
    map: Names = ()
    markers: Names = ()
    cells_per_patient: int | None = None
    eps: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    embedding: str = "tsne"
    clusters: Annotated[int, Field(ge=2, le=90)] | None = None
    reruns: Annotated[int, Field(ge=0, le=10_000)] = 100
    shuffles: Annotated[int, Field(ge=0, le=100_000)] = 999
    validation: Literal["cells", "patients", "subsamples"] | None = None
    seed: Annotated[int, Field(ge=0)] = 0
    name: str | None = None
    save: bool = True

    def outcome(self, patients: Patients) -> Outcome:
        given = [bool(self.time or self.event), bool(self.category), bool(self.variable)]
        if sum(given) != 1 or bool(self.time) != bool(self.event):
            raise InputError("Give one outcome: --time with --event, or --category, or --variable.")
        if self.time and self.event:
            return Survival(f"survival ({self.time})", *patients.survival(self.time, self.event))
        if self.variable:
            patients.require()
            values = patients.numbers(self.variable)
            if values.min() == values.max():
                raise InputError(f"{self.variable} is the same for every patient.")
            return Number(self.variable, values)
        return self._category(patients.texts(self.category or ""))

    def _category(self, texts: list[str]) -> Category:
        folded, firsts, codes = np.unique([t.casefold() for t in texts], True, True)
        names = [texts[n] for n in firsts]
        if not 2 <= len(names) <= MOST_CATEGORIES:
            raise InputError(
                f"{self.category} should have 2 to {MOST_CATEGORIES} values, not {len(names)}."
            )
        if self.reference is None:
            return Category(f"{self.category}", names, codes, None)
        if self.reference.casefold() not in folded:
            raise InputError(f"The reference is one of {listing(names)}, not '{self.reference}'.")
        reference = list(folded).index(self.reference.casefold())
        return Category(f"{self.category}, against {names[reference]}", names, codes, reference)

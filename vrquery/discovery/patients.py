"""Groups samples into patients, and reads what is known about each."""

from collections.abc import Sequence

import numpy as np

from vrquery.arrays import Floats, Mask
from vrquery.conditions import as_number
from vrquery.datasets import Dataset
from vrquery.errors import InputError, NotFoundError, listing

FEWEST_PATIENTS = 6

_PATIENT_COLUMNS = ("patient", "patientid", "donor", "donorid", "subject", "subjectid")
_EVENTS = ("1", "true", "yes", "dead", "died", "deceased", "event")
_CENSORED = ("0", "false", "no", "alive", "living", "censored")


class Patients:
    """Without a patient column, named or usual, each sample is one patient."""

    def __init__(self, info: Dataset, samples: Sequence[int], column: str | None) -> None:
        self._info = info
        if column is None:
            plain = {
                "".join(filter(str.isalpha, name.lower())): name for name in info.sample_columns
            }
            column = next((plain[name] for name in _PATIENT_COLUMNS if name in plain), "sample")
        self.of_sample = dict(zip(samples, self._sample_values(column, samples), strict=True))
        self.names = list(dict.fromkeys(self.of_sample.values()))

    def require(self, fewest: int = FEWEST_PATIENTS) -> None:
        if len(self.names) < fewest:
            raise InputError(
                f"This needs at least {fewest} patients, and {self._info.name} has "
                f"{len(self.names)}."
            )

    def texts(self, column: str) -> list[str]:
        found: dict[str, set[str]] = {name: set() for name in self.names}
        values = self._sample_values(column, list(self.of_sample))
        for patient, value in zip(self.of_sample.values(), values, strict=True):
            found[patient].add(value)
        if mixed := [name for name, own in found.items() if len(own) > 1]:
            raise InputError(
                f"The samples of {listing(mixed)} disagree on {column}. "
                "To treat each sample as its own unit, pass --patient sample."
            )
        return [own.pop() for own in found.values()]

    def numbers(self, column: str) -> Floats:
        texts = self.texts(column)
        numbers = np.array([as_number(text) for text in texts])
        self._refuse(column, texts, ~np.isfinite(numbers), "a number")
        return numbers

    def survival(self, time: str, event: str) -> tuple[Floats, Mask]:
        self.require()
        times, codes = self.numbers(time), [text.lower() for text in self.texts(event)]
        self._refuse(time, self.texts(time), times < 0, "a time of 0 or more")
        self._refuse(
            event, codes, ~np.isin(codes, _EVENTS + _CENSORED), "1 (event) or 0 (censored)"
        )
        events = np.isin(codes, _EVENTS)
        if events.sum() < 2:
            raise InputError(
                f"{event} records {events.sum() or 'no'} events; survival needs at least 2."
            )
        return times, events

    def covariates(self, columns: Sequence[str]) -> dict[str, Floats]:
        """A text column becomes one indicator for each value but its first."""
        found = {}
        for column in columns:
            texts = self.texts(column)
            if np.isfinite([as_number(text) for text in texts]).any():
                found[column] = self.numbers(column)
            else:
                base, *others = sorted(set(texts))
                found |= {
                    f"{column} {one} (against {base})": np.isin(texts, one) * 1.0 for one in others
                }
        return found

    def _sample_values(self, column: str, samples: Sequence[int]) -> list[str]:
        known = ["sample", *self._info.sample_columns]
        name = next((one for one in known if one.casefold() == column.casefold()), None)
        if name is None:
            raise NotFoundError(
                f"The samples of {self._info.name} have no column '{column}'. They have: "
                f"{listing(known)}. `vrquery update-samples` adds more."
            )
        chosen = [self._info.samples[n] for n in samples]
        values = [one.name if name == "sample" else one.metadata.get(name, "") for one in chosen]
        if empty := [one.name for one, value in zip(chosen, values, strict=True) if not value]:
            raise InputError(
                f"{name} is missing for {listing(empty)}. Fill it in, or leave those samples out "
                "with --where."
            )
        return values

    def _refuse(self, column: str, texts: Sequence[str], wrong: Mask, wanted: str) -> None:
        if wrong.any():
            cases = listing(
                f"{self.names[n]} has '{texts[n]}'" for n in np.flatnonzero(wrong).tolist()
            )
            raise InputError(f"{column} should be {wanted}, but {cases}.")

"""Tests an abundance against survival."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from vrquery.arrays import Floats, Mask
from vrquery.discovery.patients import Patients
from vrquery.discovery.results import SIGNIFICANT, Prognosis
from vrquery.discovery.survival import cox_model, high_low_curves, is_high
from vrquery.errors import QueryError
from vrquery.language.library import Library, definition
from vrquery.language.query import Query, labels_in
from vrquery.search.results import SearchResult
from vrquery.store.snapshot import Snapshot

_EVENTS_PER_TERM = 5


def prognosis(
    name: str,
    percents: Floats,
    patients: Sequence[str],
    survival: tuple[Floats, Mask],
    covariates: Mapping[str, Floats],
) -> Prognosis:
    high = is_high(percents)
    (high_low,) = cox_model({"High against Low": high * 1.0}, *survival)
    continuous = cox_model({f"{name}, per percent": percents, **covariates}, *survival)
    notes = [
        f"The hazard ratio of {term.name} changes over time (p = {term.p_proportional:.2g})."
        for term in (high_low, *continuous)
        if term.p_proportional is not None and term.p_proportional < SIGNIFICANT
    ]
    if high_low.hazard_ratio is None:
        notes.append(
            "High against Low has no finite estimate: a group is empty, has no events, or has "
            "all the first."
        )
    if continuous[0].hazard_ratio is None:
        notes.append(
            "The continuous model has no finite estimate: a term is constant, redundant, or "
            "orders all events."
        )
    if survival[1].sum() < _EVENTS_PER_TERM * len(continuous):
        notes.append(f"{survival[1].sum()} events are few for a model of {len(continuous)} terms.")
    return Prognosis(
        name=name,
        percent=dict(zip(patients, percents.tolist(), strict=True)),
        high=tuple(np.array(patients)[high].tolist()),
        high_low=high_low,
        continuous=continuous,
        curves=high_low_curves(high, *survival),
        notes=tuple(notes),
    )


def search_prognosis(
    result: SearchResult,
    query: Query,
    snapshot: Snapshot,
    outcome: tuple[str, str],
    patient_column: str | None,
    covariates: Sequence[str],
) -> Prognosis:
    """`query` is the expanded form of the search. A patient's samples are counted together."""
    if not result.datasets or not result.datasets[0].searched:
        reason = result.datasets[0].reason if result.datasets else "the filters rule it out"
        raise QueryError(f"The dataset cannot be searched for {result.query}: {reason}.")
    (found,) = result.datasets
    info = snapshot.dataset(found.name).info
    counted = {sample.name: sample for sample in found.samples if sample.denominator}
    samples = [n for n, sample in enumerate(info.samples) if sample.name in counted]
    patients = Patients(info, samples, patient_column)
    survival = patients.survival(*outcome)
    totals = np.zeros((len(patients.names), 2))
    for n, patient in patients.of_sample.items():
        sample = counted[info.samples[n].name]
        totals[patients.names.index(patient)] += sample.matches, sample.denominator
    percents = 100 * totals[:, 0] / totals[:, 1]
    tested = prognosis(
        result.query, percents, patients.names, survival, patients.covariates(covariates)
    )
    notes = [
        *found.notes,
        *(f"{name} is missing from the panel." for name in found.markers_missing),
    ]
    if circular := _was_found_in(query, snapshot, info.name, counted):
        notes.insert(
            0, "This test is circular: the label was found in this cohort. Confirm it in another."
        )
    return tested.model_copy(update={"circular": circular, "notes": (*notes, *tested.notes)})


def _was_found_in(query: Query, snapshot: Snapshot, dataset: str, samples: Iterable[str]) -> bool:
    """Whether the query has a discovered label's terms, and these are the samples it came from."""
    library, names = Library(snapshot.labels), set(samples)
    for name, origin in snapshot.label_origins.items():
        source = snapshot.datasets.get(origin.casefold())
        shared = names & {sample.name for sample in source.info.samples} if source else set()
        if origin.casefold() == dataset.casefold() or 2 * len(shared) > len(names):
            for label in labels_in(library.expand(definition(snapshot.labels[name]))):
                if any(set(label.parts) <= set(asked.parts) for asked in query.labels):
                    return True
    return False

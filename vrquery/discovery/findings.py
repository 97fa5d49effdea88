"""Runs a study and writes up what it found."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

from vrquery.arrays import Array, Floats, Integers, Mask
from vrquery.compute import in_parallel
from vrquery.discovery import rapid
from vrquery.discovery.outcomes import Category, Survival
from vrquery.discovery.prognosis import prognosis
from vrquery.discovery.results import (
    SIGNIFICANT,
    Discovery,
    DiscoverySummary,
    Finding,
    Prognosis,
    ValidationRound,
)
from vrquery.discovery.selection import SMALLEST_POPULATION, count_cells, permutation_p
from vrquery.discovery.study import Rerun, Study
from vrquery.discovery.survival import finite, is_high
from vrquery.errors import ExistsError
from vrquery.language.library import type_key
from vrquery.mem.neighbors import nearest_among
from vrquery.names import counted
from vrquery.search.describe import describe
from vrquery.search.populations import EXCLUDED, Populations
from vrquery.search.thresholds import best_threshold
from vrquery.search.units import ColumnCache
from vrquery.store.snapshot import Snapshot

MOST_POPULATIONS = 200


def run_name(study: Study, snapshot: Snapshot) -> str:
    """The name asked for, or the method's with the first free number."""

    def is_free(name: str) -> bool:
        is_label = type_key(f"{name} p1") in map(type_key, snapshot.labels)
        return not is_label and not study.cohort.dataset.find_column(name)

    if (asked := study.options.name) and study.options.save and not is_free(asked):
        raise ExistsError(f"A discovery or a column named '{asked}' exists already.")
    return asked or next(filter(is_free, (f"{study.method}{n}" for n in count(1))))


def write_up(
    study: Study, name: str, snapshot: Snapshot, cache: ColumnCache
) -> tuple[Discovery, Populations]:
    """Also gives every cell's population. Populations are numbered strongest first."""
    options, cohort, found = study.options, study.cohort, study.found
    corrected = permutation_p(
        study.select, study.outcome, found, options.shuffles, options.seed, study.progress
    )
    all_codes, patients = study.all_codes(), cohort.patients.names
    counts = count_cells(all_codes, cohort.owners, len(found.counts), len(patients))
    percents = 100 * counts / cohort.totals
    effects = study.outcome.test(percents, found.classes)
    kept = effects.passes & (counts.sum(axis=1) >= SMALLEST_POPULATION)
    figures: dict[str, Array] = {
        "p_permutation": corrected,
        "p_value": effects.p,
    } | effects.estimates
    if study.method == "rapid" and options.reruns:
        figures["stability"] = rapid.stability(
            study.cells.points, found.codes, options.reruns, options.seed, study.progress
        )
        figures["recurrence"] = np.mean(
            [one.found_again for one in study.reruns("subsamples")], axis=0
        )
        kept &= np.minimum(figures["stability"], figures["recurrence"]) >= rapid.STABLE
    reruns = list(study.reruns(options.validation)) if options.validation and len(counts) else []
    if reruns:
        figures["validated"] = np.mean([one.found_again for one in reruns], axis=0)

    order = np.lexsort((-found.strengths, ~kept))[:MOST_POPULATIONS]
    place = np.full(len(counts) + 1, -1, np.int16)
    place[order] = np.arange(len(order))
    names = [f"{name} p{n + 1}" for n in range(len(order))]
    members = Populations(cohort.dataset, names, cohort.by_stored_place(place[all_codes], EXCLUDED))
    study.progress("Labelling", 0, 1)
    findings = tuple(
        Finding(
            name=names[place[n]],
            cells=int(counts[n].sum()),
            direction=effects.directions[n],
            kept=bool(kept[n]),
            tier=study.outcome.tier(found.classes[n]) if study.method == "claw" else None,
            percent=dict(zip(patients, percents[n].tolist(), strict=True)),
            high=tuple(np.array(patients)[is_high(percents[n])].tolist()),
            **{field: finite(values[n]) for field, values in figures.items()},
            **labelled,
        )
        for n, labelled in zip(order, _labels(study, members, snapshot, cache), strict=True)
    )
    summary = DiscoverySummary(
        method=study.method,
        name=name,
        dataset=cohort.info.name,
        revision=cohort.info.revision,
        outcome=study.outcome.description,
        space=study.space,
        patients=len(patients),
        cells_per_patient=len(study.rows) // len(patients),
        shuffles=options.shuffles,
        seed=options.seed,
        verdict=_verdict(findings, options.shuffles),
        notes=tuple(_notes(study, len(counts))),
        populations=findings,
        combined=_prognoses(study, _totals(percents, kept, effects.directions)),
        validation=tuple(_round(study, one, kept, [*names, ""], place) for one in reruns),
    )
    singles = _prognoses(study, {names[place[n]]: percents[n] for n in order if kept[n]})
    return Discovery(summary, study.plane(), place[found.codes], singles), members


def _labels(
    study: Study, members: Populations, snapshot: Snapshot, cache: ColumnCache
) -> list[dict[str, Any]]:
    """Absolute for VR-Claw and relative for RAPID, as in the papers."""
    if not members.names:
        return []
    is_relative = study.method == "rapid" and len(members.names) > 1
    described = describe(
        members, "relative" if is_relative else "absolute", on_search_scale=True
    ).populations

    def fields(n: int) -> dict[str, Any]:
        threshold, f1 = best_threshold(described[n].label, members, n, snapshot, cache)
        return {
            "label": f"{described[n].label} >= {threshold:g}",
            "label_f1": f1,
            "scores": described[n].scores,
        }

    return in_parallel(fields, range(len(described)))


def _prognoses(study: Study, percents: dict[str, Floats]) -> tuple[Prognosis, ...]:
    if not isinstance(outcome := study.outcome, Survival):
        return ()
    patients, survival = study.cohort.patients, (outcome.times, outcome.events)
    covariates = patients.covariates(study.options.covariates)
    tested = (
        prognosis(name, one, patients.names, survival, covariates) for name, one in percents.items()
    )
    return tuple(one.model_copy(update={"circular": True}) for one in tested)


def _totals(abundances: Array, kept: Mask, directions: list[str]) -> dict[str, Floats]:
    """The kept populations of each direction, summed per patient."""
    ways = np.array(directions, object)
    return {way: abundances[kept & (ways == way)].sum(axis=0) for way in sorted(set(ways[kept]))}


def _round(
    study: Study, rerun: Rerun, kept: Mask, names: list[str], place: Integers
) -> ValidationRound:
    cells, again = study.cells, rerun.selection
    codes = np.full(len(cells.owners), -1)
    codes[rerun.rows] = again.codes
    held = np.setdiff1d(np.arange(len(codes)), rerun.rows)
    codes[held] = again.codes[nearest_among(cells.points[rerun.rows], cells.points[held])]
    # A patient is judged on held-out cells alone if there are any, and else only sets the IQR.
    is_tested = np.isin(np.arange(cells.patients), cells.owners[held])
    used = np.union1d(held, np.flatnonzero(~is_tested[cells.owners]))
    counts = count_cells(codes[used], cells.owners[used], len(again.counts), cells.patients)
    shares = counts / np.bincount(cells.owners[used])
    main = _totals(study.found.counts, kept, study.found.effects.directions)
    held_out = _totals(shares, again.kept, again.effects.directions)
    agreeing = [
        (is_high(total) == is_high(held_out.get(way, 0 * total)))[is_tested]
        for way, total in main.items()
    ]
    return ValidationRound(
        name=rerun.name,
        kept=int(again.kept.sum()),
        matched=tuple(names[n] for n in np.sort(place[:-1][rerun.found_again & kept]) if n >= 0),
        agreement=float(np.mean(agreeing)) if agreeing else None,
    )


def _verdict(findings: tuple[Finding, ...], shuffles: int) -> str:
    kept = [one for one in findings if one.kept]
    if not kept:
        return "No population passes the papers' filters."
    passing = f"the {counted(len(kept), 'population')} that the papers' filters keep"
    if not shuffles:
        return f"Without shuffles, nothing corrects {passing} for the search that found them."
    best = min(one.p_permutation or 1 for one in kept)
    error = 2 * (SIGNIFICANT * (1 - SIGNIFICANT) / shuffles) ** 0.5
    caution = " That is so near 0.05 that another seed could say otherwise." * (
        abs(best - SIGNIFICANT) < error
    )
    if surviving := [one.name for one in kept if (one.p_permutation or 1) <= SIGNIFICANT]:
        return (
            f"Of {passing}, correction for the search leaves only {', '.join(surviving)} "
            f"(the best p_permutation is {best:.2g}).{caution}"
        )
    return (
        f"None of {passing} survives correction for the search (the best p_permutation is "
        f"{best:.2g}).{caution} Treat them as leads to confirm in another cohort."
    )


def _notes(study: Study, populations: int) -> Iterator[str]:
    outcome, info = study.outcome, study.cohort.info
    if isinstance(outcome, Category) and np.bincount(outcome.codes).min() == 1:
        yield (
            "With one sample per group, no inference about donors is possible: "
            "the populations describe these samples only."
        )
    if len(study.rows) < len(study.cohort.owners):
        yield "Cells were sampled equally by patient; sizes and abundances are over all cells."
    if populations > MOST_POPULATIONS:
        yield f"Only the first {MOST_POPULATIONS} of {populations} populations are listed."
    if info.map and not study.space.startswith("the map") and not study.options.markers:
        yield f"If {', '.join(info.map)} is one map of all samples, --map can use it."

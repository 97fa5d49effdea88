"""Prepares a query for a catalog: names resolved, filters applied, labels fitted to each panel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from vrquery.conditions import satisfies
from vrquery.errors import QueryError, did_you_mean
from vrquery.language.library import Library, UnknownTypeError
from vrquery.language.parser import parse_with_spans
from vrquery.language.query import Filter, Label, Query, labels_in, terms_in
from vrquery.markers.vocabulary import marker_key
from vrquery.search.binding import BoundLabel, bind
from vrquery.search.rules import Rule
from vrquery.search.units import ColumnCache, ScanUnit
from vrquery.store.snapshot import Snapshot
from vrquery.store.stored import StoredDataset

_DATASET_FIELDS = {"dataset": "name", "platform": "platform", "species": "species"}


@dataclass(frozen=True)
class Prepared:
    """`query` has its named types expanded; `text` is the canonical form of what was typed."""

    text: str
    query: Query
    threshold: float | None


@dataclass
class UnitPlan:
    unit: ScanUnit
    samples: list[int]
    # By the identity of each label in the query.
    labels: dict[int, BoundLabel]

    def rule_for(self, label: Label) -> Rule:
        rule = self.labels[id(label)].rule
        assert rule, "only units that can answer every label are evaluated"
        return rule

    @property
    def spans(self) -> list[tuple[int, int]]:
        return [self.unit.spans[sample] for sample in self.samples]

    @property
    def reason(self) -> str:
        return next((label.reason for label in self.labels.values() if label.reason), "")

    @property
    def missing(self) -> tuple[str, ...]:
        return tuple({name: 0 for label in self.labels.values() for name in label.missing})


@dataclass
class DatasetPlan:
    """`units` can answer the query and `skipped` cannot. With no units, `reason` says why."""

    dataset: StoredDataset
    units: list[UnitPlan] = field(default_factory=list)
    skipped: list[UnitPlan] = field(default_factory=list)
    cell_filters: list[Filter] = field(default_factory=list)
    reason: str = ""


def prepare(
    query: str | Query,
    snapshot: Snapshot,
    threshold: float | None = None,
    labels: Mapping[str, str] | None = None,
) -> Prepared:
    """Refuses names that neither the vocabulary nor the catalog knows."""
    if threshold is not None and not 0 <= threshold <= 100:
        raise QueryError(f"A threshold is a similarity from 0 to 100, not {threshold}.")
    text = str(query)
    typed, spans = parse_with_spans(text)
    library = Library(snapshot.labels | dict(labels or {}))
    try:
        expanded = Query(
            selection=library.expand(typed.selection),
            denominator=typed.denominator and library.expand(typed.denominator),
            filters=typed.filters,
        )
    except UnknownTypeError as error:
        raise QueryError(str(error), text, spans.get(error.name), error.suggestions) from None
    datasets = list(snapshot.datasets.values())
    for label in expanded.labels:
        for term in terms_in(label.parts):
            if not term.known:
                _check_marker_is_indexed(term.marker, datasets, text, spans.get(term.marker))
    for condition in typed.filters:
        _check_column_exists(condition.column, datasets, text, spans.get(condition.column))
    return Prepared(typed.text, expanded, threshold)


def plan_datasets(
    prepared: Prepared, datasets: Sequence[StoredDataset], cache: ColumnCache
) -> list[DatasetPlan]:
    """Datasets that a filter on dataset, platform or species rules out get no plan."""
    return [
        _plan(prepared, dataset, cache)
        for dataset in datasets
        if all(
            _holds([getattr(dataset.info, name)], condition)[0]
            for condition in prepared.query.filters
            if (name := _DATASET_FIELDS.get(condition.column.lower()))
        )
    ]


def _plan(prepared: Prepared, dataset: StoredDataset, cache: ColumnCache) -> DatasetPlan:
    plan, query = DatasetPlan(dataset), prepared.query
    passing = np.ones(len(dataset.segments), bool)
    for condition in query.filters:
        if condition.column.lower() in _DATASET_FIELDS:
            continue
        column = dataset.find_column(condition.column)
        if column is None:
            plan.reason = f"it has no column {condition.column}"
            return plan
        if column in dataset.info.columns:
            plan.cell_filters.append(condition)
        else:
            values = [dataset.sample_value(n, column.name) for n in range(len(passing))]
            passing &= _holds(values, condition)
    thresholds: list[tuple[Label, float | None]] = [(label, None) for label in query.labels]
    thresholds += [(label, prepared.threshold) for label in labels_in(query.selection)]
    chosen = {id(label): (label, threshold) for label, threshold in thresholds}
    for unit in cache.units(dataset):
        if samples := [sample for sample in unit.spans if passing[sample]]:
            bound = {key: bind(label, unit.panel, one) for key, (label, one) in chosen.items()}
            unit_plan = UnitPlan(unit, samples, bound)
            (plan.skipped if unit_plan.reason else plan.units).append(unit_plan)
    if not plan.units:
        plan.reason = plan.skipped[0].reason if plan.skipped else "no sample passes the filters"
    return plan


def _holds(values: Sequence[str | None], condition: Filter) -> np.ndarray:
    return satisfies(np.array(values, dtype=object), condition.operator, condition.values)


def _check_marker_is_indexed(
    marker: str, datasets: Sequence[StoredDataset], text: str, span: tuple[int, int] | None
) -> None:
    names = [name for dataset in datasets for name in dataset.info.marker_names]
    indexed = list({part: 0 for name in names for part in (name, *name.split("|"))})
    if marker_key(marker) not in map(marker_key, indexed):
        from vrquery.markers.suggest import suggest_markers

        found = suggest_markers(marker, indexed)
        raise QueryError(f"Unknown marker '{marker}'.{did_you_mean(found)}", text, span, found)


def _check_column_exists(
    name: str, datasets: Sequence[StoredDataset], text: str, span: tuple[int, int] | None
) -> None:
    if name.lower() not in _DATASET_FIELDS and not any(one.find_column(name) for one in datasets):
        from vrquery.markers.suggest import near_misses

        known = [*_DATASET_FIELDS, *(title for one in datasets for title in one.column_names)]
        found = near_misses(name, known)
        raise QueryError(
            f"No dataset has a column '{name}'.{did_you_mean(found)}", text, span, found
        )

"""Groups of cells, as a metadata column or a search defines them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vrquery.arrays import Integers
from vrquery.conditions import satisfies
from vrquery.errors import InputError, NotFoundError, QueryError, listing
from vrquery.language.parser import parse
from vrquery.language.printer import print_selection
from vrquery.language.query import Label, Term
from vrquery.search.evaluation import sample_outcomes
from vrquery.search.plan import DatasetPlan, Prepared, plan_datasets, prepare
from vrquery.search.units import ColumnCache
from vrquery.store.snapshot import Snapshot
from vrquery.store.stored import StoredDataset

MOST_POPULATIONS = 1000
# Cells in no population, which still count as "all other cells"; and cells that a filter left out.
UNNAMED, EXCLUDED = -1, -2


@dataclass(frozen=True)
class Populations:
    """`codes` has one array per sample, in stored order, of positions in `names`."""

    dataset: StoredDataset
    names: list[str]
    codes: Sequence[Integers]

    def position(self, name: str) -> int:
        if name in self.names:
            return self.names.index(name)
        found = np.flatnonzero(satisfies(np.array(self.names, dtype=object), "=", [name]))
        if len(found) != 1:
            raise NotFoundError(
                f"There is no population '{name}'. There are: {listing(self.names)}."
            )
        return int(found[0])

    def beside(self, other: "Populations") -> "Populations":
        """A search's matches and, as a second population, those that only `other` has."""
        pairs = zip(self.codes, other.codes, strict=True)
        codes = [np.where((own != 0) & (others == 0), np.int16(1), own) for own, others in pairs]
        if not any((one == 1).any() for one in codes):
            raise QueryError("The reference has no cell outside the population.")
        return Populations(self.dataset, [*self.names, *other.names], codes)


def by_column(dataset: StoredDataset, column: str) -> Populations:
    import pandas as pd

    from vrquery.io.sheets import as_text

    values = dataset.column(column)
    codes, distinct = pd.factorize(np.concatenate(values), sort=True)
    if not 0 < len(distinct) <= MOST_POPULATIONS:
        raise InputError(
            f"Column {column} has {len(distinct)} different values. "
            f"Populations need a column with 1 to {MOST_POPULATIONS}."
        )
    ends = np.cumsum([len(one) for one in values])[:-1]
    return Populations(dataset, [*map(as_text, distinct)], np.split(codes.astype(np.int16), ends))


def by_search(prepared: Prepared, plans: list[DatasetPlan], cache: ColumnCache) -> Populations:
    """One population, the matches. The rest of the denominator is the other cells."""
    if not plans or not plans[0].units:
        reason = plans[0].reason if plans else "the filters rule it out"
        raise QueryError(f"The dataset cannot be searched for {prepared.text}: {reason}.")
    dataset = plans[0].dataset
    codes = [np.full(sample.cells, EXCLUDED, np.int16) for sample in dataset.info.samples]
    for sample, outcome in sample_outcomes(prepared, plans[0], cache):
        codes[sample][outcome.counted] = UNNAMED
        codes[sample][outcome.match] = 0
    if not any((one == 0).any() for one in codes):
        raise QueryError(f"No cell in {dataset.info.name} matches {prepared.text}.")
    return Populations(dataset, [prepared.text], codes)


def scope_of(
    snapshot: Snapshot, dataset: str, query: str | None, where: str | None, cache: ColumnCache
) -> Populations:
    """One population: the cells that pass the query and the filters, or without either all."""
    stored = snapshot.dataset(dataset)
    if not (query or where):
        return Populations(
            stored, ["all"], [np.zeros(s.cells, np.int16) for s in stored.info.samples]
        )
    if query is None:  # a label that every cell matches
        marker = stored.info.markers[stored.shared_slots()[0]].name
        query = print_selection(
            Label(parts=(Term(marker=marker, score=0),), scale="absolute", threshold=0)
        )
    joiner = "and" if parse(query).filters else "where"
    prepared = prepare(f"{query} {joiner} {where}" if where else query, snapshot)
    return by_search(prepared, plan_datasets(prepared, [stored], cache), cache)

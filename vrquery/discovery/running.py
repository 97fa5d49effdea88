"""`claw` and `rapid`, from the user's arguments to a saved result."""

from typing import Any

import numpy as np

from vrquery.compute import Progress, no_progress
from vrquery.discovery.cohort import Cohort
from vrquery.discovery.findings import run_name, write_up
from vrquery.discovery.options import DiscoveryOptions
from vrquery.discovery.results import Discovery
from vrquery.discovery.study import Method, Study
from vrquery.errors import ExistsError, InputError
from vrquery.indexing.corrections import attach_columns
from vrquery.language.library import check_label_name, type_key
from vrquery.search.populations import Populations, scope_of
from vrquery.search.units import ColumnCache
from vrquery.store.snapshot import SnapshotReader
from vrquery.store.writer import changing, staging

_ONLY_FOR = {
    "claw": {"category", "reference", "variable", "eps"},
    "rapid": {"embedding", "clusters", "reruns"},
}


def discover(
    method: Method,
    reader: SnapshotReader,
    cache: ColumnCache,
    dataset: str,
    given: dict[str, Any],
    progress: Progress | None,
) -> Discovery:
    options, snapshot = DiscoveryOptions.checked(given), reader.current()
    if foreign := options.model_fields_set & _ONLY_FOR["claw" if method == "rapid" else "rapid"]:
        raise InputError(f"{method} has no option {foreign.pop()}.")
    check_label_name(options.name or method)
    scope = scope_of(snapshot, dataset, options.search, options.where, cache)
    cohort = Cohort(scope, options.patient)
    cohort.patients.covariates(options.covariates)  # so that a bad column fails before the work
    study = Study(method, cohort, options, progress or no_progress)
    result, members = write_up(study, run_name(study, snapshot), snapshot, cache)
    if options.save and result.populations:
        _save(result, members, reader)
    return result


def _save(result: Discovery, members: Populations, reader: SnapshotReader) -> None:
    """Each label by its name, and each cell's population as a column, in one change."""
    names = np.array([*members.names, None, None], object)
    columns = [{result.summary.name: names[codes]} for codes in members.codes]
    with staging(reader) as folder:
        revised = attach_columns(members.dataset, columns, folder, overwrite=False)
        with changing(reader) as change:
            if set(map(type_key, members.names)) & set(map(type_key, change.before.labels)):
                raise ExistsError(f"Labels named after '{result.summary.name}' exist already.")
            change.revise(members.dataset, revised)
            for one in result.populations:
                change.set_label(one.name, one.label, origin=result.summary.dataset)

"""`add` and `inspect`, from the user's arguments to the result."""

from typing import Any

from vrquery.compute import Progress, no_progress
from vrquery.datasets import Dataset, check_dataset_name
from vrquery.errors import ExistsError, listing
from vrquery.indexing.inspection import Inspection, report
from vrquery.indexing.options import AddOptions
from vrquery.indexing.survey import Survey
from vrquery.io.sources import Data, find_sources
from vrquery.markers.vocabulary import identify, marker_key
from vrquery.store.snapshot import Snapshot, SnapshotReader
from vrquery.store.writer import changing, staging


def inspect(data: Data, **options: Any) -> Inspection:
    """How `add` would read these files with these options. Needs no catalog."""
    return report(_survey(data, "table", AddOptions.checked(options))[0])


def add_dataset(
    reader: SnapshotReader,
    data: Data,
    name: str,
    replace: bool,
    given: dict[str, Any],
    progress: Progress | None,
) -> Dataset:
    from vrquery.indexing.build import build_dataset

    options, before, progress = (
        AddOptions.checked(given),
        reader.current_or_empty(),
        progress or no_progress,
    )
    check_name(name, before, replace)
    cohort = reader.current().dataset(options.scale_from).info if options.scale_from else None
    survey, passed_over = _survey(data, name, options, cohort, progress)
    with staging(reader) as folder:
        dataset = build_dataset(name, survey, folder, progress)
        with changing(reader) as change:
            check_name(name, change.before, replace)
            info = change.put(dataset).info
    # Advice is for whoever adds the data, so it is returned but not stored.
    return info.model_copy(update={"advice": (*passed_over, *_advice(info, survey, before))})


def check_name(name: str, snapshot: Snapshot, replace: bool) -> None:
    check_dataset_name(name)
    if name.casefold() in snapshot.datasets and not replace:
        raise ExistsError.for_dataset(name)


def _survey(
    data: Data,
    name: str,
    options: AddOptions,
    cohort: Dataset | None = None,
    progress: Progress = no_progress,
) -> tuple[Survey, list[str]]:
    sources, notes = find_sources(
        data, name, layer=options.layer, decimal=options.decimal, not_cells=options.table_paths
    )
    return Survey(sources, options, cohort, progress), notes


def _advice(info: Dataset, survey: Survey, before: Snapshot) -> list[str]:
    roles = [role for glimpse in survey.glimpses for role in glimpse.roles]
    unknown = [name for name in info.marker_names if "|" not in name and not identify(name).known]
    doubtful = {role.channel.title: 0 for role in roles if role.reason.startswith("nothing shows")}
    spare = {role.channel.name: 0 for role in roles if role.reading.markers and not role.marker}
    partial = {name: 0 for sample in info.samples for name in sample.markers_missing}
    drifted = [sample.name for sample in info.samples if sample.drifted]
    panel = set(map(marker_key, info.marker_names))
    cohorts = [
        one.info
        for one in before.datasets.values()
        if set(map(marker_key, one.info.marker_names)) == panel
        and (one.info.platform, info.scale_from) == (info.platform, "")
        and one.info.name.casefold() != info.name.casefold()
    ]
    advice = {
        "Not in the vocabulary, so kept under their own names: {}.": unknown,
        "Kept as metadata; --panel can make them markers: {}.": doubtful,
        "Kept as metadata, as another channel has the same marker: {}.": spare,
        "Not measured in every sample: {}.": partial,
        "Negative cells have drifted in {}. If these are staining batches, pass --batch.": drifted,
        "The same panel is in {0}. To score these cells on its scale, pass --scale-from {0}.": [
            one.name for one in sorted(cohorts, key=lambda one: -one.cells)[:1]
        ],
    }
    return [text.format(listing(names)) for text, names in advice.items() if names]

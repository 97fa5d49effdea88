"""`add` and `inspect`, from the user's arguments to the result."""

from typing import Any

from vrquery.compute import Progress, no_progress
from vrquery.datasets import Dataset, check_dataset_name
from vrquery.errors import ExistsError, InputError, listing
from vrquery.indexing.inspection import Inspection, report
from vrquery.indexing.options import AddOptions
from vrquery.indexing.survey import Survey
from vrquery.io.sources import Data, Source, find_sources
from vrquery.markers.vocabulary import identify, marker_key
from vrquery.store.snapshot import Snapshot, SnapshotReader
from vrquery.store.writer import changing, staging


def inspect(data: Data, **options: Any) -> Inspection:
    """How `add` would read these files with these options. Needs no catalog."""
    checked = AddOptions.checked(options)
    return report(Survey(_sources(data, "table", checked)[0], checked))


def add_dataset(
    reader: SnapshotReader,
    data: Data,
    name: str,
    replace: bool,
    given: dict[str, Any],
    progress: Progress | None,
) -> Dataset:
    from vrquery.indexing.build import build_dataset

    options, before = AddOptions.checked(given), reader.current_or_empty()
    base = cohort = None
    if options.append:
        base = reader.current().dataset(name)
        cohort, options = base.info, _for_appending(options, base.info, replace)
    else:
        check_name(name, before, replace)
        cohort = reader.current().dataset(options.scale_from).info if options.scale_from else None
    sources, passed_over = _sources(data, name, options)
    survey = Survey(sources, options, cohort, progress or no_progress, base)
    with staging(reader, name) as folder:
        built = build_dataset(name, survey, folder, progress or no_progress)
        # Advice is for whoever adds the data, so it is returned but not stored.
        dataset = built.changed(advice=())
        with changing(reader) as change:
            if not base:
                check_name(name, change.before, replace)
            info = (change.revise(base, dataset) if base else change.put(dataset)).info
    advice = (*passed_over, *built.info.advice, *_advice(info, survey, before))
    return info.model_copy(update={"advice": advice})


def _for_appending(options: AddOptions, base: Dataset, replace: bool) -> AddOptions:
    if base.pooled:
        raise InputError(
            f"{base.name} is pooled, so new cells would change every neighborhood. "
            "Add all its files again with --replace, or add these with --scale-from."
        )
    fixed = ("pooled", "scale_from", "keep", "neighbors_on", "batch")
    clashing = [name.replace("_", "-") for name in fixed if getattr(options, name)]
    if clashing := clashing + ["replace"] * replace:
        raise InputError(
            f"An append follows the dataset's own choices, so it takes no --{clashing[0]}."
        )
    return options.model_copy(
        update={"batch": base.batch_column or None, "neighbors_on": base.neighbors_on}
    )


def check_name(name: str, snapshot: Snapshot, replace: bool) -> None:
    check_dataset_name(name)
    if name.casefold() in snapshot.datasets and not replace:
        raise ExistsError.for_dataset(name)


def _sources(data: Data, name: str, options: AddOptions) -> tuple[list[Source], list[str]]:
    reading = {"layer": options.layer, "decimal": options.decimal}
    return find_sources(data, name, not_cells=options.table_paths, **reading)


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
        and not survey.base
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

"""Commands that give cells labels and make labels from cells."""

from typing import TYPE_CHECKING, Annotated, Any, cast

import typer
from typer import Option

from vrquery.cli import files
from vrquery.cli import options as o
from vrquery.cli.output import display_names, note, print_frame, print_json, print_table, say
from vrquery.cli.searching import print_result
from vrquery.errors import InputError

if TYPE_CHECKING:
    from vrquery.language.query import Scale
    from vrquery.search.annotations import AnnotationSummary
    from vrquery.search.descriptions import Description, LabelComparison

app = typer.Typer()


@app.command()
def annotate(
    dataset: o.OneDataset,
    labels: o.LabelsFile = None,
    threshold: Annotated[
        float | None, Option(help="Overrides each label's; 0 labels every cell.")
    ] = None,
    refine: Annotated[
        bool, Option(help="Settle close calls by each label's confident cells.")
    ] = True,
    save: Annotated[
        str | None, Option(metavar="COLUMN", help="Keep the labels as this column.")
    ] = None,
    replace: o.Replace = False,
    cells: o.CellsFile = None,
    plot: o.PlotFile = None,
    export: o.ExportFolder = None,
    export_format: o.ExportFormat = None,
    catalog: o.CatalogPath = None,
    server: o.ServerAddress = None,
    as_json: o.AsJson = False,
) -> None:
    """Give each cell its best label: from a file, or from the library's cell types."""
    files.check_outputs(cells, plot)
    searcher = o.open_searcher(catalog, server)
    result = searcher.annotate(dataset, labels, threshold=threshold, refine=refine)
    if save:
        column = result.cells()[["sample", "cell", "label"]].set_axis(
            ["sample", "cell", save], axis=1
        )
        o.only_local(searcher, "--save").attach(dataset, column, replace=replace)
        note(f"Kept the labels as the column {save}.")
    if cells:
        files.write_cells(cells, result.batches)
    if export:
        files.export_sources(
            o.only_local(searcher, "--export"), result.cells(), export, export_format
        )
    if plot:
        from vrquery.plots.populations import plot_annotation

        files.write_figure(plot, plot_annotation(result))
    print_json(result.summary) if as_json else _print_annotation(result.summary)


@app.command()
def describe(
    dataset: o.OneDataset,
    by: Annotated[str | None, Option(help="Describe each value of this metadata column.")] = None,
    search: o.SearchText = None,
    scale: Annotated[str, Option(help="absolute, relative or calibrated.")] = "absolute",
    reference: Annotated[
        str | None, Option(help="Compare with this population or query. Default: all other cells.")
    ] = None,
    automatic_floor: Annotated[
        bool, Option("--automatic-floor", help="Use the MEM paper's automatic IQR floor.")
    ] = False,
    delta: Annotated[
        tuple[str, str] | None, Option(metavar="A B", help="Print population A's scores less B's.")
    ] = None,
    similarity: Annotated[
        bool, Option("--similarity", help="Print every population's similarity to every other.")
    ] = False,
    find: Annotated[
        str | None,
        Option(metavar="POPULATION", help="Search all other datasets for this population."),
    ] = None,
    plot: o.PlotFile = None,
    catalog: o.CatalogPath = None,
    server: o.ServerAddress = None,
    as_json: o.AsJson = False,
) -> None:
    """Make MEM labels for populations. Each label is a valid search."""
    files.check_outputs(figure=plot)
    searcher = o.open_searcher(catalog, server)
    options: dict[str, Any] = {"reference": reference, "automatic_floor": automatic_floor}
    result = searcher.describe(
        dataset, by=by, query=search, scale=cast("Scale", scale.lower()), **options
    )
    difference = result.compare(*delta) if delta else None
    similarities = result.similarities() if similarity else None
    found = None
    if find:
        others = [one.name for one in searcher.datasets() if one.name != result.dataset]
        if not others:
            raise InputError("--find searches the other datasets, and the catalog has none.")
        population = result.populations[0] if search else result.population(find)
        found = searcher.search(population.label, datasets=others, best=0)
    if plot:
        from vrquery.plots.populations import plot_description

        files.write_figure(plot, plot_description(result))
    if as_json:
        matrix = None if similarities is None else similarities.to_dict()
        extras = {"delta": difference, "similarity": matrix, "found": found}
        return print_json(result.model_dump() | {key: one for key, one in extras.items() if one})
    if found:
        return print_result(found)
    _print_description(result)
    if similarities is not None:
        say()
        print_frame(similarities.round(1), index="similarity")
    return _print_comparison(difference) if difference else None


@app.command()
def compare(first: str, second: str, as_json: o.AsJson = False) -> None:
    """Print two labels' similarity and delta MEM. Needs no catalog."""
    from vrquery.search.descriptions import compare_labels

    result = compare_labels(first, second)
    print_json(result) if as_json else _print_comparison(result)


@app.command()
def optimize(
    dataset: o.OneDataset,
    column: o.Column = None,
    value: o.Value = None,
    search: o.SearchText = None,
    max_markers: Annotated[int, Option(help="The longest label to consider.")] = 6,
    save: Annotated[
        str | None, Option(metavar="NAME", help="Save the label under this name.")
    ] = None,
    replace: o.Replace = False,
    seed: o.Seed = 0,
    catalog: o.CatalogPath = None,
    as_json: o.AsJson = False,
) -> None:
    """Find the shortest label, and its threshold, that recovers a known population."""
    local = o.local_catalog(catalog)
    result = local.optimize(
        dataset, column=column, value=value, query=search, max_markers=max_markers, seed=seed
    )
    if save:
        local.save_labels({save: result.label}, replace=replace)
    if as_json:
        return print_json(result)
    held = (
        f"{len(result.held_out_samples)} held-out samples"
        if result.held_out_samples
        else "held-out cells"
    )
    say(result.label)
    return say(
        f"On {held}: F1 {result.f1:.3f}, "
        f"precision {result.precision:.3f}, recall {result.recall:.3f}"
    )


def _print_annotation(summary: "AnnotationSummary") -> None:
    total = sum(sample.cells for sample in summary.samples)
    rows: list[tuple[str, int, str]] = [
        (
            one.name,
            one.cells,
            ", ".join(one.markers_missing) if one.searched else f"not searched, as {one.reason}",
        )
        for one in summary.labels
    ]
    rows += [
        ("(unassigned)", sum(sample.unassigned for sample in summary.samples), ""),
        ("(labelled, but ambiguous)", sum(sample.ambiguous for sample in summary.samples), ""),
    ]
    print_table(
        ["label", "cells", "percent", "markers missing"],
        ((name, cells, f"{100 * cells / total:.2f}", missing) for name, cells, missing in rows),
    )
    if len(summary.samples) > 1:
        given = [one.name for one in summary.labels if one.cells]
        names = display_names([sample.name for sample in summary.samples])
        say("\nPercent of each sample:")
        print_table(
            [*given, "sample"],
            (
                [*(f"{100 * sample.counts[label] / sample.cells:.1f}" for label in given), name]
                for sample, name in zip(summary.samples, names, strict=True)
            ),
        )


def _print_description(description: "Description") -> None:
    against = f", against {description.reference or 'all other cells'}" * (
        description.scale == "relative"
    )
    say(f"{description.dataset}: {description.scale} labels{against}")
    for one in description.populations:
        say(f"\n{one.name}: {one.cells:,} cells, homogeneity {one.homogeneity:.2f}")
        say(f"  Label:    {one.label}")
        say(f"  Filtered: {one.filtered_label or '(no marker stands out)'}")
        nearest = ", ".join(f"{near.name} ({near.similarity:.0f})" for near in one.nearest_types)
        say(f"  Nearest:  {nearest or '(no library type matches)'}")


def _print_comparison(comparison: "LabelComparison") -> None:
    say(f"Similarity {comparison.similarity:.1f} on the {comparison.scale} scale")
    if comparison.unshared:
        say(f"Not in both: {', '.join(comparison.unshared)}")
    ranked = sorted(comparison.delta.items(), key=lambda item: -item[1])
    print_table(["marker", "delta MEM"], ((marker, f"{delta:+.1f}") for marker, delta in ranked))

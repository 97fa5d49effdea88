"""Commands that read and run queries."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from vrquery.cli import files
from vrquery.cli import options as o
from vrquery.cli.output import display_names, note, print_frame, print_json, print_table, say
from vrquery.errors import InputError, did_you_mean

if TYPE_CHECKING:
    from vrquery.search.results import DatasetResult, SearchResult

app = typer.Typer()

Text = Annotated[str, Argument(help="A label or query, in quotes: 'SOX2+7 GFAP+1' or 'CD3+ CD8-'.")]

SAMPLES_SHOWN, BEST_CELLS_SHOWN = 30, 5


@app.command()
def parse(
    text: Text,
    catalog: Annotated[Path | None, Option(hidden=True)] = None,
    server: Annotated[str | None, Option(hidden=True)] = None,
    as_json: o.AsJson = False,
) -> None:
    """Show how a query is read. Needs no catalog."""
    from vrquery.language import parser

    summary = parser.parse(text).summary()
    for term in summary["terms"]:
        if not term["known"]:
            from vrquery.markers.suggest import suggest_markers

            hint = did_you_mean(suggest_markers(term["marker"]))
            note(f"Note: {term['marker']} is not in the vocabulary.{hint}")
    if as_json:
        return print_json(summary)
    say(f"{summary['text']}\nScale: {summary['scale'] or 'that of the named type'}\n")
    rows = [
        (t["marker"], t["level"] or t["score"], t["weight"], "yes" * t["required"])
        for t in summary["terms"]
    ]
    return print_table(["marker", "value", "weight", "must hold"], rows)


@app.command()
def search(
    text: Text,
    dataset: Annotated[
        list[str] | None, Option(help="Search only this dataset. Repeatable.")
    ] = None,
    threshold: o.Threshold = None,
    labels: o.LabelsFile = None,
    top: Annotated[
        int, Option(min=0, help="Samples to print per dataset; 0 for all.")
    ] = SAMPLES_SHOWN,
    best: Annotated[int, Option(help="Most similar cells to list per dataset.")] = BEST_CELLS_SHOWN,
    group_by: Annotated[str | None, Option(help="Compare samples by this metadata column.")] = None,
    versus: Annotated[
        str | None, Option(help="With --plot: a second query, on the y axis.")
    ] = None,
    cells: o.CellsFile = None,
    plot: o.PlotFile = None,
    export: o.ExportFolder = None,
    export_format: o.ExportFormat = None,
    catalog: o.CatalogPath = None,
    server: o.ServerAddress = None,
    as_json: o.AsJson = False,
) -> None:
    """Find the cells that match a label, and rank the samples."""
    files.check_outputs(cells, plot)
    if versus and not plot:
        raise InputError("--versus draws a figure, so it needs --plot FILE.")
    searcher = o.open_searcher(catalog, server)
    scope: dict[str, Any] = {"datasets": dataset, "threshold": threshold, "labels": labels}
    result = searcher.search(text, best=best, **scope)
    groups = result.compare(group_by) if group_by else None
    if cells:
        files.write_cells(cells, searcher.stream_cells(text, **scope))
    if export:
        local = o.only_local(searcher, "--export")
        files.export_sources(local, local.cells(text, **scope), export, export_format)
    if plot:
        from vrquery.plots.search import plot_search, plot_versus

        figure = (
            plot_versus(searcher, text, versus, **scope)
            if versus
            else plot_search(searcher, text, group_by=group_by, **scope)
        )
        files.write_figure(plot, figure)
    if as_json:
        compared = {} if groups is None else {"groups": groups.to_dict("records")}
        return print_json(result.model_dump() | compared)
    print_result(result, top)
    if groups is not None:
        say(f"\nBy {group_by}:")
        print_frame(groups)
    return None


def print_result(result: "SearchResult", top: int = SAMPLES_SHOWN) -> None:
    say(f"Query: {result.query}")
    if not result.datasets:
        say("No dataset to search: the catalog is empty, or the filters rule every one out.")
    for dataset in result.datasets:
        say()
        _print_dataset(dataset, top or len(dataset.samples))


def _print_dataset(dataset: "DatasetResult", top: int) -> None:
    title = f"{dataset.name} ({dataset.platform})"
    if dataset.searched:
        rule = "the default threshold" if dataset.default_threshold else "threshold"
        share = 100 * dataset.matches / max(dataset.denominator, 1)
        counts = f"{dataset.matches:,} of {dataset.denominator:,} cells ({share:.2f}%)"
        say(f"{title}: {counts} match at {rule} {dataset.threshold:g}")
    else:
        say(f"{title}: not searched, as {dataset.reason}")
    for heading, items in (
        ("Markers used", dataset.markers_used),
        ("Markers missing", dataset.markers_missing),
        ("Channels with close names (see rename-marker)", dataset.near_misses),
        ("Pre-gate", dataset.pregate),
        *(("Note", [remark]) for remark in dataset.notes),
    ):
        if items:
            say(f"  {heading}: {', '.join(items)}")
    full_names = [sample.name for sample in dataset.samples]
    names = dict(zip(full_names, display_names(full_names), strict=True))
    tables: dict[tuple[str, ...], list[Any]] = {
        ("percent", "matches", "of", "sample"): [
            (
                f"{one.percent:.2f}",
                one.matches,
                one.denominator,
                names[one.name]
                + " (part of the label)"
                * (one.markers_missing != dataset.samples[0].markers_missing),
            )
            for one in dataset.samples[:top]
        ]
        + [("", "", "", f"and {len(names) - top} more; --top 0 prints all")] * (len(names) > top),
        ("why they match", "label", "mean of matches"): [
            (one.term, one.label_score, f"{one.mean_score:.1f}") for one in dataset.explanation
        ],
        ("similarity", "best cell", "sample"): [
            (
                f"{one.similarity:.1f}",
                str(one.cell),
                names[one.sample] + " (no match)" * (not one.match),
            )
            for one in dataset.best_cells
        ],
    }
    for headers, rows in tables.items():
        if rows:
            say()
            print_table(headers, rows, indent=2)

"""Commands that make and apply gating strategies."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from vrquery.cli import files
from vrquery.cli import options as o
from vrquery.cli.output import display_names, note, print_json, print_table, say

if TYPE_CHECKING:
    from vrquery.gating.strategies import Quality, Strategy

app = typer.Typer()


@app.command()
def gate(
    context: typer.Context,
    dataset: o.OneDataset,
    column: o.Column = None,
    value: o.Value = None,
    search: o.SearchText = None,
    population: Annotated[str | None, Option(help="A discovered population: 'claw1 p2'.")] = None,
    favor: Annotated[str, Option(help="balance, purity or yield.")] = "balance",
    max_depth: Annotated[int, Option(help="The most gates.")] = 5,
    max_vertices: Annotated[
        int, Option(help="The most corners of a gate; 4 gives rectangles.")
    ] = 12,
    max_markers: Annotated[int, Option(help="The most different markers.")] = 10,
    markers: Annotated[
        str | None, Option(metavar="A,B,...", help="Use only these markers or channels.")
    ] = None,
    surface_only: Annotated[
        bool, Option("--surface-only", help="Only surface markers, for a live sort.")
    ] = False,
    shared_with: Annotated[
        str | None, Option(metavar="DATASET", help="Only markers that it has too.")
    ] = None,
    scatter: Annotated[bool, Option("--scatter", help="Scatter channels can be axes too.")] = False,
    panel_design: Annotated[
        bool, Option("--panel-design", help="Find the best F1 for each number of markers.")
    ] = False,
    seed: o.Seed = 0,
    output: Annotated[
        list[Path] | None,
        Option(help="Save the strategy as .json, or as Gating-ML in .xml. Repeatable."),
    ] = None,
    cells: o.CellsFile = None,
    plot: o.PlotFile = None,
    catalog: o.CatalogPath = None,
    server: o.ServerAddress = None,
    as_json: o.AsJson = False,
) -> None:
    """Find a sequence of two-marker gates that sorts a population."""
    from vrquery.gating.options import GateOptions

    files.check_outputs(cells, plot, strategies=output or ())
    searcher = o.open_searcher(catalog, server)
    result = searcher.gate(dataset, **o.options_for(GateOptions, context))
    for path in output or ():
        result.strategy.save(path)
        note(f"Wrote {path}.")
    if cells:
        files.write_cells(cells, result.batches)
    if plot:
        from vrquery.plots.gating import plot_gates

        named = {"column": column, "value": value, "search": search, "population": population}
        files.write_figure(
            plot, plot_gates(o.only_local(searcher, "--plot"), result.strategy, **named)
        )
    print_json(result.strategy) if as_json else _print_strategy(result.strategy)


@app.command()
def apply_gates(
    strategy: Annotated[Path, Argument(help="The .json file from gate --output.")],
    dataset: o.OneDataset,
    cells: o.CellsFile = None,
    export: o.ExportFolder = None,
    export_format: o.ExportFormat = None,
    catalog: o.CatalogPath = None,
    as_json: o.AsJson = False,
) -> None:
    """Apply a saved strategy to other samples of the same panel."""
    files.check_outputs(cells)
    local = o.local_catalog(catalog)
    found = local.apply_gates(strategy, dataset)
    if cells:
        files.write_frame(cells, found)
    if export:
        files.export_sources(local, found, export, export_format)
    counts = found.groupby("sample", observed=True)["match"].agg(cells="size", matches="sum")
    rows = counts.rename_axis("name").reset_index().to_dict("records")
    if as_json:
        return print_json({"dataset": dataset, "samples": rows})
    return print_table(
        ["percent", "matches", "of", "sample"],
        (
            (f"{100 * r['matches'] / r['cells']:.2f}", r["matches"], r["cells"], r["name"])
            for r in rows
        ),
    )


def _figures(quality: "Quality") -> list[object]:
    return [
        quality.cells,
        *(f"{one:.3f}" for one in (quality.precision, quality.recall, quality.f1)),
    ]


def _print_strategy(strategy: "Strategy") -> None:
    headers = ["cells kept", "precision", "recall", "F1"]
    say(f"{strategy.population}: {strategy.targets:,} cells in {strategy.dataset}\n")
    rows = [
        [f"{n}. {' and '.join(step.markers)}, {len(step.polygon)} corners", *_figures(step)]
        for n, step in enumerate(strategy.steps, start=1)
    ]
    print_table(
        ["gate", *headers], [*rows, ["Refitted, on held-out cells", *_figures(strategy.held_out)]]
    )
    if len(strategy.samples) > 1:
        names = display_names([sample.name for sample in strategy.samples])
        say()
        pairs = zip(strategy.samples, names, strict=True)
        print_table(
            ["targets", *headers, "sample"], ([s.targets, *_figures(s), name] for s, name in pairs)
        )
    if strategy.panel:
        say()
        print_table(
            ["markers", "F1", "which"],
            ((p.size, f"{p.f1:.3f}", ", ".join(p.markers)) for p in strategy.panel),
        )
    for remark in strategy.notes:
        note(f"Note: {remark}")

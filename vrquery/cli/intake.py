"""Commands that bring data in and take it out again."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from vrquery.cli import files
from vrquery.cli import options as o
from vrquery.cli.output import note, print_json, print_table, progress_bar, say
from vrquery.errors import InputError
from vrquery.names import counted

if TYPE_CHECKING:
    from vrquery.indexing.inspection import Inspection

app = typer.Typer()

Paths = Annotated[
    list[Path],
    Argument(metavar="PATH...", help="FCS, CSV, TSV, Excel, Parquet or h5ad files, or folders."),
]
Platform = Annotated[str | None, Option(help="mass, flow, imaging or cite. Default: detected.")]
Species = Annotated[str | None, Option(help="human or mouse. Default: told from the markers.")]
Transformed = Annotated[
    bool | None,
    Option("--transformed/--raw", help="Whether the values are transformed. Default: detected."),
]
Cofactor = Annotated[float | None, Option(help="One arcsinh cofactor for every marker.")]
Panel = Annotated[
    Path | None, Option(help="A table that renames or excludes channels, or sets cofactors.")
]
Compensation = Annotated[
    str, Option(help="auto, file, none, or a CSV file with a spillover matrix.")
]
Layer = Annotated[str | None, Option(help="The AnnData layer or obsm table to read. Default: X.")]
Keep = Annotated[
    list[str] | None,
    Option(help="Keep only cells that pass: live, singlet, 'CD45 low', 'FSC-A > 3e4'. Repeatable."),
]


def _reading_options(context: typer.Context) -> dict[str, Any]:
    from vrquery.indexing.options import AddOptions

    given = o.options_for(AddOptions, context)
    return given | {"keep": ",".join(given["keep"] or ())}


@app.command()
def add(
    context: typer.Context,
    paths: Paths,
    name: Annotated[str, Option(help="The dataset's name.")],
    platform: Platform = None,
    species: Species = None,
    transformed: Transformed = None,
    cofactor: Cofactor = None,
    panel: Panel = None,
    compensation: Compensation = "auto",
    layer: Layer = None,
    decimal: o.Decimal = None,
    keep: Keep = None,
    drop_incomplete: Annotated[
        bool, Option("--drop-incomplete", help="Leave out cells with a missing value.")
    ] = False,
    samples: Annotated[
        Path | None, Option(help="Sample metadata, joined on file or sample name.")
    ] = None,
    sample_column: Annotated[
        str | None, Option(help="The column that parts a file into samples.")
    ] = None,
    name_column: Annotated[
        str | None, Option(help="The --samples column that renames the samples.")
    ] = None,
    batch: Annotated[
        str | None, Option(help="The column of staining batches, each calibrated alone.")
    ] = None,
    neighbors_on: Annotated[
        str | None,
        Option(metavar="A,B,...", help="Markers, or a stored map's columns. Default: all markers."),
    ] = None,
    pooled: Annotated[bool, Option("--pooled", help="Find neighbors across samples.")] = False,
    scale_from: Annotated[
        str | None, Option(metavar="DATASET", help="Borrow this cohort's scale.")
    ] = None,
    append: Annotated[
        bool, Option("--append", help="Add these samples to the dataset, on its scale.")
    ] = False,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Index on this Dask cluster.")
    ] = None,
    replace: o.Replace = False,
    catalog: o.CatalogPath = None,
    server: o.ServerAddress = None,
    as_json: o.AsJson = False,
) -> None:
    """Index files as one dataset."""
    searcher, options = o.open_searcher(catalog, server), _reading_options(context)
    with progress_bar() as progress:
        added = searcher.add(paths, name=name, replace=replace, progress=progress, **options)
    for remark in (*added.notes, *added.advice):
        note(f"Note: {remark}")
    if as_json:
        summary = added.model_dump(
            include={"name", "revision", "platform", "species", "notes", "advice"}
        )
        samples_added = [sample.name for sample in added.samples]
        print_json(
            summary
            | {"cells": added.cells, "markers": added.marker_names, "samples": samples_added}
        )
    else:
        say(
            f"{'Extended' if append else 'Added'} {added.name}: {added.cells:,} cells in "
            f"{counted(len(added.samples), 'sample')}, "
            f"{len(added.markers)} markers, {added.platform} data."
        )


@app.command()
def inspect(
    context: typer.Context,
    paths: Paths,
    write_panel: Annotated[
        Path | None, Option(help="Write a panel table to edit for add --panel.")
    ] = None,
    platform: Platform = None,
    species: Species = None,
    transformed: Transformed = None,
    cofactor: Cofactor = None,
    panel: Panel = None,
    compensation: Compensation = "auto",
    layer: Layer = None,
    decimal: o.Decimal = None,
    keep: Keep = None,
    catalog: Annotated[Path | None, Option(hidden=True)] = None,
    as_json: o.AsJson = False,
) -> None:
    """Show how files would be read, without indexing them."""
    from vrquery.indexing import adding

    files.check_outputs(write_panel)
    if write_panel and write_panel.exists():
        raise InputError(
            f"{write_panel} exists already, and may hold your edits. Use another name."
        )
    found = adding.inspect(paths, **_reading_options(context))
    if write_panel:
        files.write_frame(write_panel, found.panel())
    print_json(found) if as_json else _print_inspection(found)


@app.command()
def remove(
    dataset: o.DatasetName,
    sample: Annotated[list[str] | None, Option(help="Remove only this sample. Repeatable.")] = None,
    now: Annotated[
        bool, Option("--now", help="Delete its files at once, even under a running search.")
    ] = False,
    catalog: o.CatalogPath = None,
    as_json: o.AsJson = False,
) -> None:
    """Remove a dataset, or some of its samples. Source files are not touched."""
    local = o.local_catalog(catalog)
    if sample and now:
        raise InputError("--now is for whole datasets. Run `vrquery verify --clean` afterwards.")
    local.remove_samples(dataset, sample) if sample else local.remove(dataset, now=now)
    removed = sample or [dataset]
    print_json({"removed": removed}) if as_json else say(f"Removed {', '.join(removed)}.")


def _print_inspection(found: "Inspection") -> None:
    values = {
        None: "unknown",
        True: "already transformed",
        False: "raw, to become asinh(x / cofactor)",
    }
    say(f"{found.cells:,} cells in {counted(found.files, 'file')}")
    say(f"Platform:     {found.platform or 'unknown'} (species {found.species})")
    say(f"Values:       {values[found.transformed]}")
    say(f"Compensation: {'; '.join(found.compensation) or 'unknown'}")
    if found.pregate:
        say(f"Pre-gate:     {', '.join(found.pregate)}")
    say()
    print_table(
        ["channel", "label", "marker", "cofactor", "note"],
        (
            (
                one.name,
                one.label,
                one.indexed_as,
                one.cofactor,
                one.reason or "not in the vocabulary" * (not one.known),
            )
            for one in found.channels
        ),
    )
    for problem in found.problems:
        note(f"Before adding: {problem}")

"""Commands that show what a catalog holds."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from vrquery.cli import files
from vrquery.cli import options as o
from vrquery.cli.output import display_names, print_frame, print_json, print_table, say
from vrquery.names import counted

if TYPE_CHECKING:
    from vrquery.datasets import Dataset

app = typer.Typer()


@app.command("list")
def list_datasets(
    catalog: o.CatalogPath = None, server: o.ServerAddress = None, as_json: o.AsJson = False
) -> None:
    """List the datasets."""
    rows: list[dict[str, Any]] = [
        one.model_dump(include={"name", "platform", "species", "revision"})
        | {"samples": len(one.samples), "cells": one.cells, "markers": one.marker_names}
        for one in o.open_searcher(catalog, server).datasets()
    ]
    if as_json:
        return print_json({"datasets": rows})
    headers = ["name", "platform", "species", "samples", "cells"]
    return print_table(
        [*headers, "markers"], ([*map(row.get, headers), len(row["markers"])] for row in rows)
    )


@app.command()
def show(
    dataset: o.DatasetName,
    plot: Annotated[Path | None, Option(help="Draw each marker's histogram and boundary.")] = None,
    batch: Annotated[
        str | None, Option(help="The staining batch to draw. Default: the first.")
    ] = None,
    catalog: o.CatalogPath = None,
    server: o.ServerAddress = None,
    as_json: o.AsJson = False,
) -> None:
    """Show a dataset's markers, calibration, samples and columns."""
    files.check_outputs(figure=plot)
    searcher = o.open_searcher(catalog, server)
    info = searcher.dataset(dataset)
    if plot:
        from vrquery.plots.populations import plot_calibration

        files.write_figure(plot, plot_calibration(o.only_local(searcher, "--plot"), dataset, batch))
    print_json(info.model_dump() | {"cells": info.cells}) if as_json else _print_dataset(info)


@app.command()
def labels(
    containing: Annotated[str, Argument(help="Only names that contain this.")] = "",
    catalog: o.CatalogPath = None,
    server: o.ServerAddress = None,
    as_json: o.AsJson = False,
) -> None:
    """List the saved labels and the library's cell types. Search one as [name]."""
    found = [
        one
        for one in o.open_searcher(catalog, server).labels()
        if any(containing.casefold() in name.casefold() for name in (one.name, *one.aliases))
    ]
    if as_json:
        return print_json({"labels": found})
    rows = (
        (one.name, one.species, one.ontology, one.source.split(",")[0], one.label) for one in found
    )
    return print_table(["name", "species", "ontology", "source", "label"], rows)


@app.command()
def sql(
    statement: Annotated[
        str, Argument(help="One SELECT, such as: SELECT avg(SOX2) FROM labels.gbm")
    ],
    output: Annotated[
        Path | None, Option(help="Write the rows to this .parquet or .csv file.")
    ] = None,
    catalog: o.CatalogPath = None,
    as_json: o.AsJson = False,
) -> None:
    """Run read-only SQL over datasets, samples, markers and labels.DATASET."""
    files.check_outputs(output)
    frame = o.local_catalog(catalog).sql(statement)
    if output:
        files.write_frame(output, frame)
    elif as_json:
        say(f'{{"rows": {frame.to_json(orient="records", double_precision=15)}}}')
    else:
        print_frame(frame)


def _print_dataset(info: "Dataset") -> None:
    say(
        f"{info.name}, revision {info.revision}: "
        f"{info.cells:,} cells in {counted(len(info.samples), 'sample')}"
    )
    space = ", ".join(info.neighbors_on) or "all markers"
    facts = {
        "Platform": f"{info.platform} (species {info.species})",
        "Values": "came transformed" if info.transformed else "asinh(x / cofactor)",
        "Compensation": "; ".join({sample.compensation: 0 for sample in info.samples}),
        "Pre-gate": ", ".join(info.pregate),
        "Neighbors": f"on {space}, {'pooled' if info.pooled else 'per sample'}",
        "Scale": f"10 is a raw {info.largest_absolute:.6g}; iqr_ref is {info.iqr_ref:.6g}"
        + f"; from {info.scale_from}" * bool(info.scale_from),
        "Map": ", ".join(info.map),
        "Position": ", ".join(info.position),
        "Columns": ", ".join(column.name for column in info.columns),
        "Notes": " ".join(info.notes),
    }
    for heading, fact in facts.items():
        if fact:
            say(f"{heading + ':':14}{fact}")
    say()
    print_table(
        ["marker", "channel", "cofactor", "negative", "boundary", "positive", "cells are", "sure"],
        (
            [
                marker.name + f" ({one.batch})" * bool(one.batch),
                marker.channel,
                marker.cofactor or None,
                *(f"{level:.2f}" for level in (one.negative, one.boundary, one.positive)),
                one.kind + " (boundary set by user)" * one.set_by_user,
                f"{one.confidence:.0%}",
            ]
            for marker in info.markers
            for one in marker.calibration
        ),
    )
    say()
    names = display_names([sample.name for sample in info.samples])
    print_table(
        ["sample", "cells", *info.sample_columns, "lacks", "drifted"],
        (
            [
                name,
                one.cells,
                *map(one.metadata.get, info.sample_columns),
                " ".join(one.markers_missing),
                " ".join(one.drifted),
            ]
            for name, one in zip(names, info.samples, strict=True)
        ),
    )

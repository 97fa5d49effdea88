"""Commands that correct and maintain a catalog."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from vrquery.cli import options as o
from vrquery.cli.output import print_json, progress_bar, say
from vrquery.errors import CatalogError, InputError

if TYPE_CHECKING:
    from vrquery.datasets import Dataset

app = typer.Typer()


def _report(changed: "Dataset", as_json: bool) -> None:
    if as_json:
        print_json({"name": changed.name, "revision": changed.revision})
    else:
        say(f"{changed.name} is now at revision {changed.revision}.")


@app.command()
def rename_marker(
    dataset: o.DatasetName,
    old: str,
    new: str,
    catalog: o.CatalogPath = None,
    as_json: o.AsJson = False,
) -> None:
    """Correct a marker's name."""
    _report(o.local_catalog(catalog).rename_marker(dataset, old, new), as_json)


@app.command(context_settings={"ignore_unknown_options": True})  # so that VALUE can be negative
def set_boundary(
    dataset: o.DatasetName,
    marker: str,
    value: Annotated[float, Argument(help="In transformed units, as show prints and draws them.")],
    batch: Annotated[str | None, Option(help="Only in this staining batch.")] = None,
    catalog: o.CatalogPath = None,
    as_json: o.AsJson = False,
) -> None:
    """Set where a marker turns positive."""
    _report(o.local_catalog(catalog).set_boundary(dataset, marker, value, batch=batch), as_json)


@app.command()
def update_samples(
    dataset: o.DatasetName,
    table: Annotated[Path, Argument(help="Joined on file or sample name.")],
    decimal: o.Decimal = None,
    catalog: o.CatalogPath = None,
    as_json: o.AsJson = False,
) -> None:
    """Add or replace sample metadata."""
    _report(o.local_catalog(catalog).update_samples(dataset, table, decimal=decimal), as_json)


@app.command()
def attach(
    dataset: o.DatasetName,
    table: Annotated[Path, Argument(help="The columns sample and cell, and those to attach.")],
    as_map: Annotated[
        bool, Option("--map", help="The two columns become the dataset's map.")
    ] = False,
    replace: o.Replace = False,
    decimal: o.Decimal = None,
    catalog: o.CatalogPath = None,
    as_json: o.AsJson = False,
) -> None:
    """Add per-cell columns, or a map."""
    local = o.local_catalog(catalog)
    _report(local.attach(dataset, table, as_map=as_map, replace=replace, decimal=decimal), as_json)


@app.command()
def embed(
    dataset: o.OneDataset,
    method: Annotated[str, Option(help="tsne or umap.")] = "tsne",
    markers: Annotated[str | None, Option(metavar="A,B,...", help="Default: all markers.")] = None,
    replace: o.Replace = False,
    seed: o.Seed = 0,
    catalog: o.CatalogPath = None,
    as_json: o.AsJson = False,
) -> None:
    """Make and store a t-SNE or UMAP map."""
    local, chosen = o.local_catalog(catalog), o.comma_list(markers)
    _report(
        local.embed(dataset, method=method, markers=chosen, seed=seed, replace=replace), as_json
    )


@app.command()
def reindex(
    dataset: o.DatasetName, catalog: o.CatalogPath = None, as_json: o.AsJson = False
) -> None:
    """Refit a dataset's scales and calibration on the samples that it now has."""
    _report(o.local_catalog(catalog).reindex(dataset), as_json)


@app.command()
def verify(
    clean: Annotated[
        bool, Option("--clean", help="Also delete removed and leftover files now.")
    ] = False,
    catalog: o.CatalogPath = None,
    as_json: o.AsJson = False,
) -> None:
    """Check every file of the catalog against its checksums."""
    with progress_bar() as progress:
        damage = o.local_catalog(catalog).verify(clean=clean, progress=progress)
    if as_json:
        print_json({"damage": damage})
    if damage:
        raise CatalogError("\n".join(["The catalog is damaged.", *damage]))
    if not as_json:
        say("The catalog is whole.")


@app.command()
def save_label(
    name: Annotated[str | None, Argument()] = None,
    text: Annotated[str | None, Argument()] = None,
    labels: o.LabelsFile = None,
    replace: o.Replace = False,
    catalog: o.CatalogPath = None,
    as_json: o.AsJson = False,
) -> None:
    """Save a label, or a file of them, to search as [name]."""
    if (name is None) != (text is None) or (name is None) == (labels is None):
        raise InputError("Give a name and a label, or --labels FILE.")
    saved = o.local_catalog(catalog).save_labels(
        labels or {name or "": text or ""}, replace=replace
    )
    print_json({"saved": saved}) if as_json else say(f"Saved {', '.join(f'[{n}]' for n in saved)}.")


@app.command()
def remove_label(name: str, catalog: o.CatalogPath = None, as_json: o.AsJson = False) -> None:
    """Remove a saved label."""
    o.local_catalog(catalog).remove_label(name)
    print_json({"removed": name}) if as_json else say(f"Removed [{name}].")

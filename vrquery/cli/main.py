"""The `vrquery` command. Commands import what they need when they run, to start quickly."""

import gc
import io
import os
import sys
from typing import Annotated

import typer

from vrquery.cli import (
    corrections,
    discovering,
    intake,
    labelling,
    searching,
    serving,
    sorting,
    viewing,
)
from vrquery.cli.options import CatalogPath, ServerAddress
from vrquery.errors import VrqueryError

app = typer.Typer(
    help="A search engine for cells. Start with: vrquery demo",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (intake, searching, labelling, discovering, sorting, viewing, corrections, serving):
    app.add_typer(module.app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("vrquery"))
        raise typer.Exit


@app.callback()
def shared_options(
    context: typer.Context,
    catalog: CatalogPath = None,
    server: ServerAddress = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    # These two may stand before the command as well as after it.
    for variable, value in (("VRQUERY_CATALOG", catalog), ("VRQUERY_SERVER", server)):
        if value:
            os.environ[variable] = str(value)


def main() -> None:
    # Imports make many objects and no garbage; collecting during them costs a fifth of a search.
    gc.set_threshold(200_000, 50, 100)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name must print in any locale
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except (VrqueryError, OSError) as error:
        from vrquery.cli.output import print_error

        print_error(error)
        sys.exit(2)
    finally:
        gc.freeze()

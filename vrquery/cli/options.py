"""Options that several commands share, and what they open."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from vrquery.errors import InputError

if TYPE_CHECKING:
    from vrquery.catalog import Catalog
    from vrquery.model import Options
    from vrquery.searcher import Searcher

DEFAULT_CATALOG = "vrquery-catalog"

CatalogPath = Annotated[
    Path | None,
    Option(
        "--catalog", help=f"The catalog's folder. Default: VRQUERY_CATALOG, or ./{DEFAULT_CATALOG}."
    ),
]
ServerAddress = Annotated[
    str | None,
    Option(
        "--server", metavar="HOST:PORT", help="Use a server's catalog. Default: VRQUERY_SERVER."
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON document.")]
DatasetName = Annotated[str, Argument(metavar="DATASET")]
OneDataset = Annotated[str, Option("--dataset", help="The dataset's name.")]
Threshold = Annotated[
    float | None,
    Option(help="Match exactly when similarity is at least this. Default: set by the label."),
]
CellsFile = Annotated[
    Path | None, Option("--cells", help="Write every cell's result to this .parquet or .csv file.")
]
PlotFile = Annotated[Path | None, Option("--plot", help="Draw to this .png, .pdf or .svg file.")]
ExportFolder = Annotated[
    Path | None, Option("--export", help="Copy the source files here, with the results added.")
]
ExportFormat = Annotated[str | None, Option(help="fcs, csv or h5ad. Default: as the source.")]
LabelsFile = Annotated[Path | None, Option("--labels", help="A file of `name: label` lines.")]
Replace = Annotated[bool, Option("--replace", help="Replace what has that name already.")]
Decimal = Annotated[str | None, Option(help="The decimal mark of text tables, if it is unclear.")]
Seed = Annotated[int, Option(min=0, max=2**31 - 1, help="For the random choices.")]
Column = Annotated[str | None, Option("--column", help="The metadata column that marks the cells.")]
Value = Annotated[str | None, Option("--value", help="Their value in that column.")]
SearchText = Annotated[str | None, Option("--search", help="The cells that this query finds.")]


def local_catalog(path: Path | None) -> "Catalog":
    from vrquery.catalog import DEFAULT_MEMORY_MB, Catalog

    if path is None and os.environ.get("VRQUERY_SERVER"):
        raise InputError("This works on a local catalog only, not on a server. Pass --catalog.")
    memory = os.environ.get("VRQUERY_MEMORY_MB", str(DEFAULT_MEMORY_MB))
    if not memory.isdecimal():
        raise InputError(f"VRQUERY_MEMORY_MB is a whole number of megabytes, not '{memory}'.")
    return Catalog(
        path or os.environ.get("VRQUERY_CATALOG") or DEFAULT_CATALOG, memory_mb=int(memory)
    )


def open_searcher(path: Path | None, server: str | None) -> "Searcher":
    if path and server:
        raise InputError("Give --catalog or --server, not both.")
    if address := server or (None if path else os.environ.get("VRQUERY_SERVER")):
        from vrquery.remote.client import Client

        return Client(address, ca_file=os.environ.get("VRQUERY_CA_FILE"))
    return local_catalog(path)


def only_local(searcher: "Searcher", option: str) -> "Catalog":
    from vrquery.catalog import Catalog

    if not isinstance(searcher, Catalog):
        raise InputError(f"{option} works on a local catalog only, not on a server.")
    return searcher


def options_for(kind: "type[Options]", context: Context) -> dict[str, Any]:
    """The command's parameters that the library takes under the same names."""
    return {name: value for name, value in context.params.items() if name in kind.model_fields}


def comma_list(text: str | None) -> list[str]:
    return [part.strip() for part in (text or "").split(",") if part.strip()]

"""The files that commands write beside their printed result."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from vrquery.cli.output import note

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from vrquery.catalog import Catalog
    from vrquery.search.results import CellBatch


def check_outputs(
    table: Path | None = None,
    figure: Path | None = None,
    report: Path | None = None,
    strategies: Sequence[Path] = (),
) -> None:
    """Before the work, not after it."""
    if table or figure or report or strategies:
        from vrquery.io import tables_out as out

        wanted = [(table, out.TABLE_SUFFIXES), (figure, out.FIGURE_SUFFIXES), (report, (".html",))]
        for path, suffixes in [*wanted, *((one, out.STRATEGY_SUFFIXES) for one in strategies)]:
            if path:
                out.check_output(path, suffixes)


def write_cells(path: Path, batches: Iterable["CellBatch"]) -> None:
    from vrquery.io.tables_out import write_tables
    from vrquery.search.results import no_cells

    rest = iter(batches)
    write_tables(path, (batch.to_arrow() for batch in chain([next(rest, no_cells())], rest)))
    note(f"Wrote {path}.")


def write_frame(path: Path, frame: "pd.DataFrame") -> None:
    import pyarrow as pa

    from vrquery.io.tables_out import write_tables

    write_tables(path, [pa.Table.from_pandas(frame, preserve_index=False)])
    note(f"Wrote {path}.")


def write_figure(path: Path, figure: "Figure") -> None:
    from vrquery.plots.figures import save

    save(figure, path)
    note(f"Wrote {path}.")


def export_sources(
    catalog: "Catalog", cells: "pd.DataFrame", folder: Path, kind: str | None
) -> None:
    note(f"Wrote {len(catalog.export(cells, folder, format=kind))} files in {folder}.")

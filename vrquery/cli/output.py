"""How commands print. Results go to stdout; progress, notes and errors to stderr."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from vrquery.errors import QueryError

if TYPE_CHECKING:
    import pandas as pd

    from vrquery.compute import Progress

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_NUMBER = re.compile(r"[-+]?[\d,.]+(?:e[-+]\d+)?%?|")
_CONTEXT = 60


def _printable(text: object) -> str:
    """A name from a file must not be able to send commands to the terminal."""
    return _CONTROL.sub("\ufffd", str(text))


def say(text: object = "") -> None:
    print(_printable(text))


def note(text: object) -> None:
    print(_printable(text), file=sys.stderr)


def print_json(document: Any) -> None:
    from pydantic_core import to_json

    sys.stdout.buffer.write(to_json(document, indent=2, inf_nan_mode="null", fallback=str) + b"\n")
    sys.stdout.flush()


def print_error(error: Exception) -> None:
    note(f"Error: {error}")
    if isinstance(error, QueryError) and error.span and error.text:
        start, end = error.span
        first = max(start - _CONTEXT, 0)
        shown = re.sub(r"\s", " ", error.text[first : end + _CONTEXT])
        note(f"  {shown}\n  {' ' * (start - first)}{'^' * max(end - start, 1)}")


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], indent: int = 0) -> None:
    """Nothing is wrapped or cut, so that names and labels can be copied."""
    cells = [[_cell(value) for value in row] for row in rows]
    columns = []
    for n, header in enumerate(headers):
        texts = [row[n] for row in cells]
        align = str.rjust if all(map(_NUMBER.fullmatch, texts)) and any(texts) else str.ljust
        width = max(map(len, [header, *texts]))
        columns.append([align(text, width) for text in (header, "-" * width, *texts)])
    for line in zip(*columns, strict=True):
        say(" " * indent + "  ".join(line).rstrip())


def print_frame(frame: "pd.DataFrame", index: str | None = None) -> None:
    headers = [*([] if index is None else [index]), *map(str, frame.columns)]
    print_table(headers, frame.itertuples(index=index is not None))


def display_names(names: Sequence[str]) -> list[str]:
    from vrquery.names import without_shared_ending

    return without_shared_ending(names) if sys.stdout.isatty() else list(names)


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = "{task.description}", progress.BarColumn(), progress.MofNCompleteColumn()
    with progress.Progress(
        *columns,
        progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task("Starting", total=None)

        def report(stage: str, done: int, total: int) -> None:
            bar.update(task, description=stage, completed=done, total=total)
            if bar.disable and not done:
                note(f"{stage}...")

        yield report


def _cell(value: object) -> str:
    if value is None or (isinstance(value, float) and value != value):
        return ""
    if isinstance(value, float):
        return f"{value:.6g}"
    return f"{value:,}" if isinstance(value, int) and not isinstance(value, bool) else str(value)

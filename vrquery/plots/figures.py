"""What all figures share."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from vrquery.io.tables_out import FIGURE_SUFFIXES, check_output, replacing

# Told apart with any color vision.
BLUE, ORANGE, GRAY = "#0072B2", "#D55E00", "#B8BEC6"

_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    # Names are users' text, and a $ in one must not start a formula.
    "text.parse_math": False,
}


@contextmanager
def new_figure(width: float, height: float) -> Iterator[Figure]:
    with matplotlib.rc_context(_STYLE):
        yield Figure((width, height), dpi=130, layout="constrained")


def save(figure: Figure, path: str | os.PathLike[str]) -> None:
    check_output(Path(path), FIGURE_SUFFIXES)
    with matplotlib.rc_context(_STYLE), replacing(Path(path)) as draft:
        figure.savefig(draft)


def as_png(figure: Figure) -> bytes:
    with matplotlib.rc_context(_STYLE), io.BytesIO() as file:
        figure.savefig(file, format="png")
        return file.getvalue()


def clipped(text: str, most: int = 40) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"

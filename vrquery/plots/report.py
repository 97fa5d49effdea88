"""One self-contained HTML report of a discovery."""

import base64
import os
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from vrquery.discovery.results import Discovery, Prognosis
from vrquery.discovery.tables import findings_table, model_table, rounds_table
from vrquery.io.tables_out import check_output, replacing
from vrquery.plots.discovery import plot_map, plot_survival
from vrquery.plots.figures import as_png
from vrquery.plots.populations import plot_scores

_MOST_CURVES = 8
_STYLE = """
body { max-width: 1100px; margin: 2rem auto; padding: 0 1rem; color: #1c2530;
       font: 15px/1.5 system-ui, sans-serif; }
.verdict { padding: .8rem 1rem; background: #fff1e6; border-left: 4px solid #b84a00; }
table { border-collapse: collapse; font-size: .88rem; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .9rem .25rem 0; border-bottom: 1px solid #dde2e8; text-align: left;
         vertical-align: top; }
td:first-child { white-space: nowrap; }
img { max-width: 100%; }
"""


def write_report(discovery: Discovery, path: str | os.PathLike[str]) -> None:
    check_output(Path(path), (".html",))
    page = "\n".join(_sections(discovery))
    with replacing(Path(path)) as draft:
        draft.write_text(page, encoding="utf-8")


def _sections(discovery: Discovery) -> Iterable[str]:
    summary = discovery.summary
    method = "VR-Claw" if summary.method == "claw" else "RAPID"
    title = f"{method} on {summary.dataset}: {summary.outcome}"
    yield f'<!doctype html><html lang="en"><meta charset="utf-8"><style>{_STYLE}</style>'
    yield _tag("title", title) + _tag("h1", title)
    yield f'<p class="verdict">{escape(summary.verdict)}</p>'
    yield from (_tag("p", text) for text in (summary.setting, *summary.notes))
    yield _tag("h2", "Populations") + _table(*findings_table(summary.populations))
    yield _tag(
        "p", "p_permutation allows for the search that found the population; p_value does not."
    )
    yield _image(plot_map(discovery), "Where the kept populations lie")
    if summary.combined:
        singles: list[Prognosis] = list(discovery.prognoses[: _MOST_CURVES - len(summary.combined)])
        yield _tag("h2", "Survival")
        yield _tag("p", "These tests are circular: they use the cohort that gave the populations.")
        yield _image(plot_survival([*summary.combined, *singles]), "Kaplan-Meier curves")
        for one in summary.combined:
            yield _tag("h3", f"The kept {one.name} populations together") + _table(
                *model_table(one)
            )
            yield from (_tag("p", note) for note in one.notes)
    if shown := [one for one in summary.populations if one.kept] or summary.populations:
        scores = pd.DataFrame.from_dict(
            {f"{p.name} ({p.direction})": p.scores for p in shown}, orient="index"
        )
        scale = "relative" if shown[0].label.startswith("relative") else "absolute"
        yield _tag("h2", "Phenotypes") + _image(
            plot_scores(scores, scale, summary.dataset), "MEM heatmap"
        )
        yield _table(
            ["population", "label", "its F1"],
            [[p.name, p.label, f"{p.label_f1:.2f}"] for p in shown],
        )
    if summary.validation:
        yield _tag("h2", "Validation") + _table(*rounds_table(summary.validation))


def _tag(name: str, text: object) -> str:
    return f"<{name}>{escape(str(text))}</{name}>"


def _table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [
        [_tag("th", one) for one in headers],
        *([_tag("td", one) for one in row] for row in rows),
    ]
    return "<table>" + "".join(f"<tr>{''.join(line)}</tr>" for line in lines) + "</table>"


def _image(figure: Figure, description: str) -> str:
    data = base64.b64encode(as_png(figure)).decode()
    width = round(figure.get_figwidth() * 90)
    return f'<p><img alt="{description}" width="{width}" src="data:image/png;base64,{data}"></p>'

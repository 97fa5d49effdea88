"""Commands that relate cells to outcomes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from vrquery.cli import files
from vrquery.cli import options as o
from vrquery.cli.output import note, print_json, print_table, progress_bar, say
from vrquery.cli.searching import Text

if TYPE_CHECKING:
    from vrquery.discovery.results import DiscoverySummary, Prognosis

app = typer.Typer()

Time = Annotated[str | None, Option("--time", help="The samples' column of survival times.")]
Event = Annotated[
    str | None, Option("--event", help="Their column of events: 1, or 0 if censored.")
]
Covariates = Annotated[
    str | None, Option(metavar="A,B,...", help="More columns for the Cox model.")
]
Patient = Annotated[
    str | None,
    Option(help="The column that names each sample's patient. Default: patient, donor or subject."),
]
Within = Annotated[str | None, Option("--search", help="Use only the cells that this query finds.")]
Where = Annotated[str | None, Option(help="Use only what passes these filters: 'grade = 4'.")]
Map = Annotated[str | None, Option("--map", metavar="X,Y", help="Work on this stored map.")]
Markers = Annotated[
    str | None, Option(metavar="A,B,...", help="Work on these markers, not on a stored map.")
]
Cap = Annotated[
    int | None, Option(help="The most cells to sample from each patient. Default: 5,000.")
]
Shuffles = Annotated[int, Option(help="Shuffled outcomes behind p_permutation.")]
Validation = Annotated[
    str | None,
    Option(help="Rerun on parts: cells (5 folds), patients (each left out) or subsamples."),
]
Name = Annotated[str | None, Option(help="Populations are saved as [NAME p1] and so on.")]
Save = Annotated[bool, Option(help="Keep the labels, and each cell's population, in the catalog.")]
Report = Annotated[Path | None, Option(help="Write a self-contained .html report.")]
PatientsFile = Annotated[
    Path | None,
    Option("--patients", help="Write abundances and High calls to this .csv or .parquet file."),
]


@app.command()
def claw(
    context: typer.Context,
    dataset: o.OneDataset,
    time: Time = None,
    event: Event = None,
    category: Annotated[
        str | None, Option(help="Or a column of groups, such as a genotype.")
    ] = None,
    reference: Annotated[
        str | None, Option(help="The group to compare with. Default: all others.")
    ] = None,
    variable: Annotated[str | None, Option(help="Or a column of numbers, such as age.")] = None,
    covariates: Covariates = None,
    patient: Patient = None,
    search: Within = None,
    where: Where = None,
    map: Map = None,
    markers: Markers = None,
    eps: Annotated[
        float | None, Option(help="DBSCAN's radius on the map. Default: 4 on a large t-SNE map.")
    ] = None,
    cells_per_patient: Cap = None,
    shuffles: Shuffles = 999,
    validation: Validation = None,
    seed: o.Seed = 0,
    name: Name = None,
    save: Save = True,
    report: Report = None,
    patients: PatientsFile = None,
    catalog: o.CatalogPath = None,
    as_json: o.AsJson = False,
) -> None:
    """Find the cells whose abundance goes with an outcome, by VR-Claw."""
    _discover(context, catalog, report, patients, as_json)


@app.command()
def rapid(
    context: typer.Context,
    dataset: o.OneDataset,
    time: Time = None,
    event: Event = None,
    covariates: Covariates = None,
    patient: Patient = None,
    search: Within = None,
    where: Where = None,
    map: Map = None,
    markers: Markers = None,
    embedding: Annotated[str, Option(help="tsne or umap, for a new map.")] = "tsne",
    clusters: Annotated[int | None, Option(help="Default: chosen from 5 to 50.")] = None,
    reruns: Annotated[int, Option(help="For stability; 0 skips both stability tests.")] = 100,
    cells_per_patient: Cap = None,
    shuffles: Shuffles = 999,
    validation: Validation = None,
    seed: o.Seed = 0,
    name: Name = None,
    save: Save = True,
    report: Report = None,
    patients: PatientsFile = None,
    catalog: o.CatalogPath = None,
    as_json: o.AsJson = False,
) -> None:
    """Find the clusters whose abundance goes with survival, by RAPID."""
    _discover(context, catalog, report, patients, as_json)


@app.command()
def survival(
    text: Text,
    dataset: o.OneDataset,
    time: Annotated[str, Option(help="The samples' column of survival times.")],
    event: Annotated[str, Option(help="Their column of events: 1, or 0 if censored.")],
    threshold: o.Threshold = None,
    covariates: Covariates = None,
    patient: Patient = None,
    plot: o.PlotFile = None,
    catalog: o.CatalogPath = None,
    as_json: o.AsJson = False,
) -> None:
    """Test the abundance of what a query finds against survival."""
    files.check_outputs(figure=plot)
    result = o.local_catalog(catalog).survival(
        text,
        dataset,
        time=time,
        event=event,
        threshold=threshold,
        covariates=o.comma_list(covariates),
        patient=patient,
    )
    if plot:
        from vrquery.plots.discovery import plot_survival

        files.write_figure(plot, plot_survival([result]))
    print_json(result) if as_json else _print_prognosis(result)


def _discover(
    context: typer.Context,
    catalog: Path | None,
    report: Path | None,
    patients: Path | None,
    as_json: bool,
) -> None:
    from vrquery.discovery.options import DiscoveryOptions

    files.check_outputs(patients, report=report)
    options = o.options_for(DiscoveryOptions, context)
    method = getattr(o.local_catalog(catalog), context.command.name or "")
    with progress_bar() as progress:
        result = method(context.params["dataset"], progress=progress, **options)
    if patients:
        files.write_frame(patients, result.patients())
    if report:
        from vrquery.plots.report import write_report

        write_report(result, report)
        note(f"Wrote {report}.")
    print_json(result.summary) if as_json else _print_summary(result.summary, options["save"])


def _print_summary(summary: "DiscoverySummary", saved: bool) -> None:
    from vrquery.discovery.tables import findings_table, rounds_table

    for line in (summary.verdict, summary.setting, *summary.notes):
        say(line)
    if summary.populations:
        say()
        print_table(*findings_table(summary.populations))
    for combined in summary.combined:
        say()
        _print_prognosis(combined)
    if summary.validation:
        say()
        print_table(*rounds_table(summary.validation))
    if saved and summary.populations:
        say(f"\nSaved. Search one with: vrquery search '[{summary.populations[0].name}]'")


def _print_prognosis(prognosis: "Prognosis") -> None:
    from vrquery.discovery.tables import model_table

    circular = " (circular: tested where it was found)" * prognosis.circular
    say(
        f"{prognosis.name}: {len(prognosis.high)} of {len(prognosis.percent)} patients are "
        f"High{circular}"
    )
    print_table(*model_table(prognosis), indent=2)
    for remark in prognosis.notes:
        say(f"  Note: {remark}")

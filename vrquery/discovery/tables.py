"""Results as rows of text, for the shell and the report alike."""

from collections.abc import Sequence

from vrquery.discovery.results import CoxTerm, Finding, Prognosis, ValidationRound

Table = tuple[list[str], list[list[str]]]


def findings_table(findings: Sequence[Finding]) -> Table:
    """The corrected p-value leads."""
    optional = ("effect", "stability", "recurrence", "validated")
    extras = [name for name in optional if any(getattr(one, name) is not None for one in findings)]
    has_ratios = "effect" not in extras
    headers = [
        "population",
        "p_permutation",
        "p_value",
        *["hazard ratio (95%)"] * has_ratios,
        *extras,
    ]
    return [*headers, "cells", "kept", "direction", "top markers"], [
        [
            one.name,
            _figure(one.p_permutation),
            _figure(one.p_value),
            *[_ratio(one)] * has_ratios,
            *(_figure(getattr(one, name)) for name in extras),
            f"{one.cells:,}",
            "yes" if one.kept else "no",
            one.direction,
            " ".join(
                f"{m}{s:+.0f}" for m, s in sorted(one.scores.items(), key=lambda x: -x[1])[:4]
            ),
        ]
        for one in findings
    ]


def model_table(prognosis: Prognosis) -> Table:
    return ["term", "hazard ratio (95%)", "p_value", "p_proportional"], [
        [term.name, _ratio(term), _figure(term.p_value), _figure(term.p_proportional)]
        for term in (prognosis.high_low, *prognosis.continuous)
    ]


def rounds_table(rounds: Sequence[ValidationRound]) -> Table:
    return ["round", "kept", "of the main run's, found again", "held-out calls that agree"], [
        [one.name, str(one.kept), str(len(one.matched)), _figure(one.agreement)] for one in rounds
    ]


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:.2g}"


def _ratio(term: CoxTerm | Finding) -> str:
    if term.hazard_ratio is None:
        return "no finite estimate"
    return f"{term.hazard_ratio:.3g} ({_figure(term.ci_low)} to {_figure(term.ci_high)})"

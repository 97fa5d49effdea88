"""What discovery returns. None stands for a figure that has no finite estimate."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from vrquery.model import Frozen

if TYPE_CHECKING:
    import pandas as pd

    from vrquery.arrays import Floats, Integers

SIGNIFICANT = 0.05


class CoxTerm(Frozen):
    """`p_proportional` below 0.05 says that the hazard ratio changes over time."""

    name: str
    hazard_ratio: float | None
    ci_low: float | None
    ci_high: float | None
    p_value: float | None
    p_proportional: float | None


class SurvivalCurve(Frozen):
    group: str
    patients: int
    median: float | None
    times: tuple[float, ...]
    survival: tuple[float, ...]
    ci_low: tuple[float, ...]
    ci_high: tuple[float, ...]
    censored: tuple[float, ...]


class Prognosis(Frozen):
    """One abundance against survival: as High or Low, and per percent beside any covariates."""

    name: str
    percent: dict[str, float]
    high: tuple[str, ...]
    high_low: CoxTerm
    continuous: tuple[CoxTerm, ...]
    curves: tuple[SurvivalCurve, ...]
    # The label was found in this same cohort, so the test confirms nothing.
    circular: bool = False
    notes: tuple[str, ...] = ()


class Finding(Frozen):
    """A discovered population. Search it as `[name]`.

    `kept` follows the papers' filters. Only `p_permutation` allows for the search that found it.
    `effect` is a Spearman correlation, or a category's share of the abundance.
    """

    name: str
    cells: int
    direction: str
    kept: bool
    p_permutation: float | None
    p_value: float | None
    hazard_ratio: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    effect: float | None = None
    tier: float | None = None
    # With the threshold at which it best recovers these cells, and how well it then does.
    label: str
    label_f1: float
    scores: dict[str, float]
    percent: dict[str, float]
    high: tuple[str, ...]
    # RAPID's mean F-measure over reruns, and the share of resamplings with this phenotype.
    stability: float | None = None
    recurrence: float | None = None
    # The share of validation rounds that found it again.
    validated: float | None = None


class ValidationRound(Frozen):
    """`agreement` is the share of held-out High and Low calls that equal the main run's."""

    name: str
    kept: int
    matched: tuple[str, ...]
    agreement: float | None


class DiscoverySummary(Frozen):
    method: Literal["claw", "rapid"]
    name: str
    dataset: str
    revision: int
    outcome: str
    space: str
    patients: int
    cells_per_patient: int
    shuffles: int
    seed: int
    verdict: str
    notes: tuple[str, ...]
    populations: tuple[Finding, ...]
    # The kept harmful populations summed, and the kept protective ones.
    combined: tuple[Prognosis, ...] = ()
    validation: tuple[ValidationRound, ...] = ()

    @property
    def setting(self) -> str:
        return (
            f"{self.patients} patients with {self.cells_per_patient:,} cells each, on "
            f"{self.space}; "
            f"{self.shuffles} shuffles, seed {self.seed}."
        )


@dataclass(frozen=True)
class Discovery:
    """`points` places the sampled cells in a plane; `codes` is each one's population, or -1."""

    summary: DiscoverySummary
    points: "Floats"
    codes: "Integers"
    # For survival, each kept population's curves and models.
    prognoses: tuple[Prognosis, ...] = ()

    @property
    def populations(self) -> tuple[Finding, ...]:
        return self.summary.populations

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        fields = [
            name for name in Finding.model_fields if name not in ("scores", "percent", "high")
        ]
        return pd.DataFrame([one.model_dump() for one in self.populations], columns=fields)

    def patients(self) -> "pd.DataFrame":
        """Each patient's abundances and High calls: combined first, then per population."""
        import pandas as pd

        columns: dict[str, object] = {}
        every: list[Prognosis | Finding] = [*self.summary.combined, *self.populations]
        for one in every:
            columns[f"{one.name} percent"] = one.percent
            columns[f"{one.name} high"] = {name: name in one.high for name in one.percent}
        return pd.DataFrame(columns).rename_axis("patient").reset_index()

"""Survival statistics of per-patient abundances. VR-Claw, RAPID and searches share them."""

import math
from collections.abc import Mapping

import numpy as np

from vrquery.arrays import Array, Floats, Mask
from vrquery.discovery.cox import CoxFits, fit_cox, two_sided_p
from vrquery.discovery.results import CoxTerm, SurvivalCurve
from vrquery.mem.scores import sorted_iqr


def is_high(abundances: Array) -> Mask:
    """Above the IQR across patients, who are the last axis. A tie is Low, however it rounds."""
    return np.asarray(abundances > sorted_iqr(np.sort(abundances, axis=-1))[..., None] + 1e-9)


def fit_high_low(high: Mask, times: Floats, events: Mask) -> CoxFits:
    return fit_cox(high[:, :, None].astype(np.float64), times, events)


def finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def cox_model(covariates: Mapping[str, Floats], times: Floats, events: Mask) -> tuple[CoxTerm, ...]:
    """One multivariate model. Hazard ratios are per unit of each covariate."""
    design = np.column_stack(list(covariates.values())).astype(np.float64)
    units = np.where(design.std(axis=0) > 0, design.std(axis=0), 1)
    standard = (design - design.mean(axis=0)) / units
    fit = fit_cox(standard[None], times, events)
    ratios = CoxFits(
        fit.coefficients / units, fit.covariances / np.outer(units, units)
    ).hazard_ratios()
    checks = _proportional_hazards_p(standard, fit, times, events)
    return tuple(
        CoxTerm(
            name=name,
            hazard_ratio=finite(ratios[0, 0, n]),
            ci_low=finite(ratios[1, 0, n]),
            ci_high=finite(ratios[2, 0, n]),
            p_value=finite(two_sided_p(fit.z)[0, n]),
            p_proportional=finite(checks[n]),
        )
        for n, name in enumerate(covariates)
    )


def kaplan_meier(group: str, times: Floats, events: Mask) -> SurvivalCurve:
    """With Greenwood's 95% interval on the log-log scale."""
    steps = np.unique(times)
    at_risk = (times >= steps[:, None]).sum(axis=1)
    deaths = ((times == steps[:, None]) & events).sum(axis=1)
    survival = np.cumprod(1 - deaths / at_risk)
    with np.errstate(divide="ignore", invalid="ignore"):
        error = np.sqrt(np.cumsum(deaths / (at_risk * (at_risk - deaths)))) / -np.log(survival)
    low, high = (survival ** np.exp(z * np.nan_to_num(error)) for z in (1.96, -1.96))
    return SurvivalCurve(
        group=group,
        patients=len(times),
        median=float(steps[survival <= 0.5][0]) if (survival <= 0.5).any() else None,
        times=steps.tolist(),
        survival=survival.tolist(),
        ci_low=low.tolist(),
        ci_high=high.tolist(),
        censored=np.sort(times[~events]).tolist(),
    )


def high_low_curves(high: Mask, times: Floats, events: Mask) -> tuple[SurvivalCurve, ...]:
    groups = (("High", high), ("Low", ~high))
    return tuple(kaplan_meier(name, times[one], events[one]) for name, one in groups if one.any())


def _proportional_hazards_p(design: Floats, fit: CoxFits, times: Floats, events: Mask) -> Floats:
    """Grambsch and Therneau's test: do the scaled Schoenfeld residuals trend with time's rank?"""
    from scipy.stats import rankdata

    weights = np.exp(design @ fit.coefficients[0]) * (times >= times[events][:, None])
    residuals = design[events] - weights @ design / weights.sum(axis=1, keepdims=True)
    ranks = rankdata(times[events]) - (events.sum() + 1) / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        trend = ranks @ residuals @ fit.covariances[0] / fit.errors[0]
        return two_sided_p(trend * np.sqrt(events.sum() / (ranks @ ranks)))

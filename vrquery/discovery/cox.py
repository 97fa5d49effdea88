"""Many Cox proportional-hazards fits at once, with Efron's handling of ties."""

import math
from typing import NamedTuple

import numpy as np

from vrquery.arrays import Floats, Integers, Mask
from vrquery.compiled import kernel

_NORMAL_95 = 1.959963984540054
_MOST_STEPS = 40
# A log hazard ratio this large between two patients means that the fit is running off.
_DIVERGED = 150.0


class CoxFits(NamedTuple):
    """Fits by covariates. NaN marks a model with no finite estimate."""

    coefficients: Floats
    covariances: Floats

    @property
    def errors(self) -> Floats:
        return np.sqrt(np.diagonal(self.covariances, axis1=1, axis2=2))

    @property
    def z(self) -> Floats:
        return self.coefficients / self.errors

    def hazard_ratios(self) -> Floats:
        """The estimates, then the low and the high ends of their 95% intervals."""
        steps = np.array([0, -_NORMAL_95, _NORMAL_95])[:, None, None]
        with np.errstate(over="ignore"):
            return np.asarray(np.exp(self.coefficients + steps * self.errors))


def two_sided_p(z: Floats) -> Floats:
    from scipy.special import erfc

    return np.asarray(erfc(np.abs(z) / math.sqrt(2)))


def fit_cox(designs: Floats, times: Floats, events: Mask, least_score_z: float = 0) -> CoxFits:
    """`designs` is fits by patients by covariates.

    A fit whose score test falls short of `least_score_z` is dropped after one step, as NaN.
    """
    fits, _, size = designs.shape
    coefficients, covariances = np.empty((fits, size)), np.empty((fits, size, size))
    order = np.argsort(-times, kind="stable")
    inputs = order, times[order].astype(np.float64), events[order], float(least_score_z)
    _fit(np.require(designs, np.float64, ["C", "W"]), *inputs, coefficients, covariances)
    return CoxFits(coefficients, covariances)


@kernel()
def _fit(
    designs: Floats,
    order: Integers,
    times: Floats,
    events: Mask,
    least_score_z: float,
    coefficients: Floats,
    covariances: Floats,
) -> None:
    """Newton's method. Patients come latest first, so each risk set is a running sum."""
    patients, size = designs.shape[1:]
    score, step, mean = np.empty(size), np.empty(size), np.empty(size)
    # Weighted sums of x and x·x': over the risk set, and over the deaths at one time.
    first, second = np.empty((2, size)), np.empty((2, size, size))
    for fit in range(len(designs)):
        x, beta, inverse = designs[fit], coefficients[fit], covariances[fit]
        for a in range(size):
            beta[a] = 0
        converged = False
        for iteration in range(_MOST_STEPS):
            for a in range(size):
                score[a] = first[0, a] = first[1, a] = 0
                for b in range(size):
                    inverse[a, b] = second[0, a, b] = second[1, a, b] = 0
            at_risk = tied = lowest = highest = last_risk = 0.0
            last_weight, deaths = 1.0, 0
            for n in range(patients):
                i, risk = order[n], 0.0
                for a in range(size):
                    risk += beta[a] * x[i, a]
                lowest, highest = min(lowest, risk), max(highest, risk)
                if risk != 0 and risk != last_risk:  # High and Low share two weights
                    last_risk, last_weight = risk, math.exp(risk)
                weight = last_weight if risk != 0 else 1.0
                at_risk += weight
                for kind in range(1 + events[n]):
                    for a in range(size):
                        first[kind, a] += weight * x[i, a]
                        for b in range(size):
                            second[kind, a, b] += weight * x[i, a] * x[i, b]
                if events[n]:
                    tied, deaths = tied + weight, deaths + 1
                    for a in range(size):
                        score[a] += x[i, a]
                if deaths and (n + 1 == patients or times[n + 1] != times[n]):
                    for death in range(deaths):
                        share = death / deaths
                        per = 1 / (at_risk - share * tied)
                        for a in range(size):
                            mean[a] = (first[0, a] - share * first[1, a]) * per
                            score[a] -= mean[a]
                        for a in range(size):
                            for b in range(size):
                                moment = (second[0, a, b] - share * second[1, a, b]) * per
                                inverse[a, b] += moment - mean[a] * mean[b]
                    tied, deaths = 0.0, 0
                    for a in range(size):
                        first[1, a] = 0
                        for b in range(size):
                            second[1, a, b] = 0
            if highest - lowest > _DIVERGED or not _invert(inverse):
                break
            chi_square = longest = 0.0
            for a in range(size):
                step[a] = 0
                for b in range(size):
                    step[a] += inverse[a, b] * score[b]
                chi_square += step[a] * score[a]
                longest = max(longest, abs(step[a]))
            if iteration == 0 and chi_square < least_score_z**2:
                break
            converged = longest < 1e-9
            if converged:
                break
            for a in range(size):
                beta[a] += step[a] / max(longest, 1)  # a full step can overshoot for good
        if not converged:
            for a in range(size):
                beta[a] = inverse[a, a] = np.nan


@kernel()
def _invert(matrix: Floats) -> bool:
    """In place, by sweeping. False if the information matrix is not positive definite."""
    for k in range(len(matrix)):
        if not matrix[k, k] > 1e-9:
            return False
        pivot, matrix[k, k] = 1 / matrix[k, k], 1
        for b in range(len(matrix)):
            matrix[k, b] *= pivot
        for a in range(len(matrix)):
            if a != k:
                factor, matrix[a, k] = matrix[a, k], 0
                for b in range(len(matrix)):
                    matrix[a, b] -= factor * matrix[k, b]
    return True

"""Run every check that applies, and weigh them together."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bayes_models.errors import NoReferenceError
from bayes_models.inputs.rows import Array
from bayes_models.parameters import SUPPORTS, Values
from bayes_models.problem import Problem
from bayes_models.reference.interface import reference_of
from bayes_models.reference.solution import Solution
from bayes_models.reference.solving import conditional, solve
from bayes_models.sampling.run import Probes
from bayes_models.validation.comparison import (
    Check,
    compare_marginal,
    compare_standard,
    normal_scores,
)
from bayes_models.validation.density import density_mismatch
from bayes_models.validation.importance import PoorWeightsError, by_importance
from bayes_models.validation.joint import WeightedSample, compare_joint
from bayes_models.validation.result import Validation, Verdict

#: The chance that a correct sampler fails any of a validation's comparisons.
FALSE_ALARM = 0.001
#: With fewer effective draws, a shift of a fifth of an sd would more often be missed than caught.
ENOUGH_ESS = 400
_METHODS = ("conjugate", "enumeration", "quadrature", "importance", "none")
_ESTIMATES = ("mean", "sd", "lower", "upper")
_KINDS = ("mean", "sd", "quantile", "cdf")
_MOST_REASONS, _MOST_PLOTTED = 8, 12


@dataclass(frozen=True)
class Subject:
    """Draws to validate, for a problem without ``by=``. Only a fit of ours has the last two."""

    problem: Problem
    draws: Values
    group: str | None = None
    logs: Values = field(default_factory=dict)
    probes: Probes | None = None


@dataclass
class _Evidence:
    checks: list[Check] = field(default_factory=list)
    rows: dict[str, list[float]] = field(default_factory=dict)
    pairs: dict[str, tuple[Any, Any]] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)
    densities: list[float | None] = field(default_factory=list)


def validate_subjects(subjects: Sequence[Subject]) -> Validation:
    """One verdict for all of them, corrected for the number of comparisons."""
    found = _Evidence()
    with np.errstate(all="ignore"):
        for subject in subjects:
            _examine(subject, found)
    checks = found.checks
    threshold = float(-ndtri(FALSE_ALARM / 2 / max(len(checks), 1)))
    # Errors estimated from few effective draws are themselves unsure.
    failed = [c for c in checks if abs(c.z) > threshold * (1 if c.ess > ENOUGH_ESS / 4 else 2)]
    failed.sort(key=lambda check: (check.kind not in ("mean", "sd"), -abs(check.z)))
    worst = {(check.label, check.kind): check for check in reversed(failed)}
    found.faults += [
        f"{check.label}: {check.finding}, {abs(check.z):.1f} Monte Carlo errors."
        for check in failed
        if worst[check.label, check.kind] is check
    ]
    central = [check for check in checks if check.kind in ("mean", "sd", "cdf")]
    if central and (least := min(central, key=lambda check: check.ess)).ess < ENOUGH_ESS:
        found.doubts.append(
            f"The draws of {least.label} are worth only {least.ess:.0f} independent ones, too few "
            f"to show an error; {ENOUGH_ESS} are needed. Run longer chains."
        )
    if any(np.isnan(check.z) for check in checks):
        found.doubts.append("The reference could not be evaluated at some of the draws.")

    verdict: Verdict = "fail" if found.faults else "inconclusive" if found.doubts else "pass"
    reasons = list(dict.fromkeys(found.faults + found.doubts))
    if len(reasons) > _MOST_REASONS:
        reasons[_MOST_REASONS:] = [f"And {len(reasons) - _MOST_REASONS:,} more."]
    density = (
        "fail" if any(found.densities) else "not checked" if None in found.densities else "pass"
    )
    reference = max(found.methods, key=_METHODS.index)
    return Validation(verdict, reference, reasons, _table(found), density, threshold, found.pairs)


def _table(found: _Evidence) -> pd.DataFrame:
    gaps: dict[tuple[str, str], float] = {}
    for check in found.checks:
        if abs(check.z) >= abs(gaps.get((check.label, check.kind), 0)):
            gaps[check.label, check.kind] = check.z
    columns = [*_ESTIMATES, *(f"exact_{name}" for name in _ESTIMATES), *(f"z_{k}" for k in _KINDS)]
    rows = [
        [*row, *(gaps.get((label, k), np.nan) for k in _KINDS)] for label, row in found.rows.items()
    ]
    return pd.DataFrame(np.reshape(rows, (-1, len(columns))), list(found.rows), columns)


def _examine(subject: Subject, found: _Evidence) -> None:
    problem = subject.problem
    where = "" if subject.group is None else f" in group {subject.group}"
    mismatch = None
    if subject.probes is not None and problem.spec.reference_source is not None:
        mismatch = density_mismatch(problem, subject.probes)
    found.densities.append(mismatch)
    if mismatch:
        found.faults.append(
            f"Density check{where}: the sampled log density and the reference's should differ by a "
            f"constant, but the difference varies by {mismatch:.3g}. The two are not one model."
        )
    found.faults += _impossible(subject)
    try:
        solution, cloud = _reference(subject)
    except NoReferenceError as error:
        found.methods.append("importance" if isinstance(error, PoorWeightsError) else "none")
        checked = "The density that NUTS sampled matches the reference's" if mismatch == 0 else ""
        found.doubts.append(
            f"{error} Not checked: whether the draws follow the posterior. "
            + (f"{checked}; bm.calibrate tests the sampler on this model." if checked else "")
        )
        return
    found.methods.append(solution.method)
    for name, draws in subject.draws.items():
        _compare_parameter(subject, solution, name, draws, found)
    if cloud is not None:
        found.checks += [
            replace(check, label=check.label + where)
            for check in compare_joint(problem, subject.draws, cloud)
        ]


def _impossible(subject: Subject) -> list[str]:
    """Faults that need no reference. ArviZ would give a constant chain a full ESS."""
    faults = []
    for name, draws in subject.draws.items():
        parameter = subject.problem.parameters[name]
        lower, upper = SUPPORTS[parameter.support]
        label = name if subject.group is None else f"{name}[{subject.group}]"
        if draws.min() < lower or draws.max() > upper:
            faults.append(f"{label}: some draws lie outside {lower:g} to {upper:g}.")
        moving = subject.logs.get(name, draws)
        stuck = parameter.role != "recovered" and (np.ptp(moving, axis=1) == 0).any()
        if stuck and draws.shape[1] > 10:
            faults.append(f"{label}: a chain is stuck at one value.")
    return faults


def _reference(subject: Subject) -> tuple[Solution, WeightedSample | None]:
    problem = subject.problem
    reference_of(problem.spec)  # Raises if there is none.
    try:
        solution = solve(problem)
    except NoReferenceError:
        return by_importance(problem, subject.draws)
    if solution.sampler is None:
        return solution, None
    if solution.rule is not None:
        return solution, WeightedSample(*solution.rule(), random=False)
    size = 8000
    values = solution.sampler(size, np.random.default_rng(0))
    return solution, WeightedSample(values, np.full(size, 1 / size), random=True)


def _compare_parameter(
    subject: Subject, solution: Solution, name: str, draws: Array, found: _Evidence
) -> None:
    problem, parameter = subject.problem, subject.problem.parameters[name]
    for level, label in enumerate(parameter.labels(subject.group)):
        at = (..., level) if parameter.levels else ...
        marginal = solution.marginals[name][level] if parameter.levels else solution.marginals[name]
        x, logs = draws[at], subject.logs[name][at] if name in subject.logs else None
        interval = [np.nan, np.nan]
        if parameter.levels and parameter.role == "recovered":
            # Given the other parameters its distribution is known, and that is the sharper test.
            flat = {each: subject.draws[each].ravel() for each in problem.sampled}
            found.checks += _compare_given(label, conditional(problem, flat, [level])[:, 0], x)
        else:
            scores = normal_scores(marginal, x, logs, parameter.support)
            found.checks += compare_marginal(label, marginal, x, scores)
            interval = list(marginal.ppf(np.array([0.025, 0.975])))
        wide = x.astype(np.float64)
        estimates = [wide.mean(), wide.std(), *np.quantile(wide, [0.025, 0.975])]
        found.rows[label] = [*estimates, marginal.mean(), marginal.std(), *interval]
        if len(found.pairs) < _MOST_PLOTTED:
            found.pairs[label] = x, marginal


def _compare_given(label: str, given: Any, x: Array) -> list[Check]:
    """A draw stands for all the values that round to it, which near 0 or 1 can be most of them."""
    flat = x.ravel()
    below, above = (given.cdf(np.nextafter(flat, end).astype(float)) for end in (-np.inf, np.inf))
    places = below + np.random.default_rng(0).random(x.size) * (above - below)
    scores = ndtri(np.clip(places, 1e-12, 1 - 1e-12)).reshape(x.shape)
    return compare_standard(label, scores, 2.0)

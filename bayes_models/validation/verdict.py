"""Run every check that applies, and weigh them together."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bayes_models import progress
from bayes_models.errors import NoReferenceError
from bayes_models.parameters import SUPPORTS
from bayes_models.reference.density import summary_of
from bayes_models.reference.integration.quadrature import MOST_PARAMETERS
from bayes_models.reference.interface import reference_of
from bayes_models.reference.solution import Solution
from bayes_models.reference.solving import solve
from bayes_models.threads import one_blas_thread
from bayes_models.validation.density import density_mismatch
from bayes_models.validation.draws import Draws
from bayes_models.validation.evidence import ENOUGH_ESS, Check, Estimates, Evidence, WeightedSample
from bayes_models.validation.importance import PoorWeightsError, by_importance
from bayes_models.validation.joint import compare_joint
from bayes_models.validation.marginals import compare_marginals
from bayes_models.validation.result import Validation, Verdict
from bayes_models.validation.scores import check_by_scores

#: The chance that a correct sampler fails any of a validation's comparisons.
FALSE_ALARM = 0.001
#: From the surest to the least sure. With ``by=``, the least sure of the groups' is reported.
_METHODS = ("conjugate", "enumeration", "quadrature", "importance", "score identities", "none")
_KINDS = ("mean", "sd", "quantile", "cdf")
_MOST_REASONS = 8


def validate_draws(parts: Sequence[Draws]) -> Validation:
    """One verdict for all the groups of ``by=``, corrected for the number of comparisons."""
    found, methods, mismatches = Evidence(), [], []
    with np.errstate(all="ignore"), one_blas_thread():
        for draws in progress.steps(parts):
            mismatches.append(_check_density(draws, found))
            found.faults += _impossible(draws)
            methods.append(_compare(draws, found, density_matches=mismatches[-1] == 0))
        table = _table(parts, found)
    thresholds = {
        of_effects: _threshold(sum(check.of_effects == of_effects for check in found.checks))
        for of_effects in (False, True)
    }
    faults = found.faults + _failures(found.checks, thresholds)
    doubts = found.doubts + _doubts(found.checks)
    verdict: Verdict = "fail" if faults else "inconclusive" if doubts else "pass"
    reasons = list(dict.fromkeys(faults + doubts))
    if len(reasons) > _MOST_REASONS:
        reasons[_MOST_REASONS:] = [f"And {len(reasons) - _MOST_REASONS:,} more."]
    return Validation(
        verdict,
        reference=max(methods, key=_METHODS.index),
        reasons=reasons,
        table=table,
        density="fail" if any(mismatches) else "not checked" if None in mismatches else "pass",
        threshold=thresholds[False],
        pairs=found.pairs,
        effects_threshold=thresholds[True] if any(c.of_effects for c in found.checks) else None,
    )


def _check_density(draws: Draws, found: Evidence) -> float | None:
    if draws.probes is None or draws.problem.spec.reference_source is None:
        return None
    if mismatch := density_mismatch(draws.problem, draws.probes):
        found.faults.append(
            f"Density check{draws.where}: the sampled log density and the reference's should "
            f"differ by a constant, but the difference varies by {mismatch:.3g}. The two are not "
            "one model."
        )
    return mismatch


def _impossible(draws: Draws) -> list[str]:
    """Faults that need no reference. ArviZ would give a constant chain a full ESS."""
    faults = []
    for name, values in draws.values.items():
        parameter = draws.problem.parameters[name]
        lower, upper = SUPPORTS[parameter.support]
        label = name if draws.group is None else f"{name}[{draws.group}]"
        # A computed correlation or share can round to just beyond 1.
        rounding = 1 + 8 * np.finfo(values.dtype if values.dtype.kind == "f" else float).eps
        if values.min() < lower * rounding or values.max() > upper * rounding:
            faults.append(f"{label}: some draws lie outside {lower:g} to {upper:g}.")
        if parameter.support == "ordered" and (np.diff(values) < 0).any():
            faults.append(f"{label}: some draws are not in increasing order.")
        stuck = (np.ptp(draws.unconstrained.get(name, values), axis=1) == 0).any()
        if stuck and parameter.role != "recovered" and values.shape[1] > 10:
            faults.append(f"{label}: a chain is stuck at one value.")
    return faults


def _compare(draws: Draws, found: Evidence, density_matches: bool) -> str:
    """Add the comparisons of the draws with a reference, and name it.

    A model with terms gets score identities even if `bm.exact` can solve it. They cost less, and
    their error rates are the ones that were measured.
    """
    try:
        reference_of(draws.problem.spec)
        if draws.problem.design and draws.problem.design.terms:
            check_by_scores(draws, found)
            return "score identities"
        solution, sample = _reference_posterior(draws)
    except NoReferenceError as error:
        doubt = f"{error} Not checked: whether the draws follow the posterior."
        if density_matches:
            doubt += (
                " The density that NUTS sampled matches the reference's; bm.calibrate tests the "
                "sampler on this model."
            )
        found.doubts.append(doubt)
        return "importance" if isinstance(error, PoorWeightsError) else "none"
    compare_marginals(draws, solution, found)
    if sample is not None:
        found.checks += compare_joint(draws, sample)
    return solution.method


def _reference_posterior(draws: Draws) -> tuple[Solution, WeightedSample | None]:
    """The marginals, and points that stand for the joint unless the parameters are independent."""
    problem = draws.problem
    if problem.design and len(problem.sampled) == MOST_PARAMETERS and not summary_of(problem):
        # Quadrature in so many dimensions would pass over the rows ten times as often.
        with suppress(NoReferenceError):
            return by_importance(draws)
    try:
        solution = solve(problem)
    except NoReferenceError:
        return by_importance(draws)
    if solution.sampler is None:
        return solution, None
    if solution.rule is not None:
        return solution, WeightedSample(*solution.rule(), random=False)
    size = 8000
    values = solution.sampler(size, np.random.default_rng(0))
    return solution, WeightedSample(values, np.full(size, 1 / size), random=True)


def _threshold(comparisons: int) -> float:
    """Bonferroni's, for two-sided tests."""
    return float(-ndtri(FALSE_ALARM / 2 / max(comparisons, 1)))


def _failures(checks: list[Check], thresholds: dict[bool, float]) -> list[str]:
    """The worst failed check of each kind for each parameter, with means and sds first."""
    # Errors estimated from few effective draws are themselves unsure.
    failed = [
        check
        for check in checks
        if abs(check.z) > thresholds[check.of_effects] * (1 if check.ess > ENOUGH_ESS / 4 else 2)
    ]
    failed.sort(key=lambda c: (c.of_effects, c.kind not in ("mean", "sd"), -abs(c.z)))
    worst: dict[tuple[str, str], Check] = {}
    for check in failed:
        worst.setdefault((check.label, check.kind), check)
    return [f"{c.label}: {c.finding}, {abs(c.z):.1f} Monte Carlo errors." for c in worst.values()]


def _doubts(checks: list[Check]) -> list[str]:
    """Why passing every check might mean little."""
    doubts = []
    central = [check for check in checks if check.kind in ("mean", "sd", "cdf")]
    if central and (least := min(central, key=lambda check: check.ess)).ess < ENOUGH_ESS:
        doubts.append(
            f"The draws of {least.label} are worth only {least.ess:.0f} independent ones, too few "
            f"to show an error; {ENOUGH_ESS} are needed. Run longer chains."
        )
    if any(np.isnan(check.z) for check in checks):
        doubts.append("The reference could not be evaluated at some of the draws.")
    return doubts


def _table(parts: Sequence[Draws], found: Evidence) -> pd.DataFrame:
    """For each row that was compared: the draws' estimates, the reference's, and the largest z."""
    largest: dict[tuple[str, str], float] = {}
    for check in found.checks:
        if abs(check.z) >= abs(largest.get((check.label, check.kind), 0)):
            largest[check.label, check.kind] = check.z
    rows = {}
    for draws in parts:
        for name, values in draws.values.items():
            labels = draws.problem.parameters[name].labels(draws.group)
            if labels[0] not in found.exact:
                continue
            x = values.reshape(-1, len(labels)).astype(np.float64, copy=False)
            ours = np.vstack(
                [x.mean(axis=0), x.std(axis=0), np.quantile(x, [0.025, 0.975], axis=0)]
            )
            for label, estimates in zip(labels, ours.T, strict=True):
                gaps = (largest.get((label, kind), np.nan) for kind in _KINDS)
                rows[label] = [*estimates, *found.exact[label], *gaps]
    names = Estimates._fields
    columns = [*names, *(f"exact_{name}" for name in names), *(f"z_{kind}" for kind in _KINDS)]
    return pd.DataFrame(np.reshape(list(rows.values()), (-1, len(columns))), list(rows), columns)

"""`compare` and `bayes_factor`."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import permutations

import arviz_stats
import numpy as np
import pandas as pd

from bayes_models.analysis.cross_validation import KFold, Loo, by_units
from bayes_models.analysis.transformed import log_jacobians, untransformed
from bayes_models.api.calls import public
from bayes_models.api.executors import Executor
from bayes_models.api.fitted import Fit
from bayes_models.api.posterior import Posterior
from bayes_models.errors import DataError, NoReferenceError, PriorError
from bayes_models.inputs.rows import CLUSTER
from bayes_models.outcomes import outcome_of
from bayes_models.problem.problem import Problem, require_rows
from bayes_models.reference.solving import closed_form
from bayes_models.results.table import noted

_QUICK_ROWS = 2000


@public("Cross-validating")
def compare(
    results: Mapping[str, Fit | Posterior],
    *,
    folds: int | None = None,
    by: object = None,
    refit: bool = False,
    evidence: bool = False,
    executor: Executor | None = None,
) -> pd.DataFrame:
    """Compare models of the same data, best first.

    Fits get ArviZ's LOO columns (``elpd``, ``p``, ``elpd_diff``, ``weight`` and others). Outcomes
    such as ``log(y)`` and ``y`` are compared as densities of ``y``. ``log_evidence`` is there where
    it is exact and the priors are proper, with the ``bayes_factor`` of each model against the best
    by evidence. A column with nothing to say is left out.

    Parameters
    ----------
    folds, by
        Use `Fit.kfold` with these, in place of LOO. Fits with ``cluster=`` always get it.
    refit, executor
        As in `Fit.loo`.
    evidence
        Work it out for fitted regressions even where that can take a minute.

    Raises
    ------
    DataError
        If the likelihoods are not of the same thing: other outcomes, trials or censoring, or a
        density beside a probability.
    """
    if not isinstance(results, Mapping) or len(results) < 2:
        raise DataError('compare takes two or more results by name, as {"a": fit_a, "b": fit_b}.')
    scale = _common_scale(results)
    fits = {
        name: each
        for name, each in results.items()
        if isinstance(each, Fit)
        and max(each.problem.rows.count, each.problem.rows.weights.sum()) > 1
    }
    scores: dict[str, Loo | KFold] = {}
    clustered = all(CLUSTER in fit.problem.rows.survey for fit in fits.values())
    for name, fit in fits.items() if len(fits) > 1 else ():
        if folds is None and by is None and not clustered:
            # ArviZ copies each result whole, and the weights of the draws are most of it.
            found = fit.loo(refit=refit, scale=scale, executor=executor)
            scores[name] = replace(found, log_weights=None)  # type: ignore[arg-type]
        else:
            scores[name] = by_units(
                fit.kfold(10 if folds is None else folds, by, executor, scale=scale)
            )
    table = arviz_stats.compare(scores, round_to="none") if scores else pd.DataFrame()

    slow_too = evidence or len(scores) < len(results)
    logs = pd.Series(np.nan, list(results))
    for name, each in results.items():
        if slow_too or _has_quick_evidence(each.problem):
            logs[name] = _log_evidence_or_nan(each, scale)
    support = logs - [_log_orderings(each) for each in results.values()]
    rest = [name for name in support.sort_values(ascending=False).index if name not in table.index]
    table = table.reindex([*table.index, *rest]).assign(log_evidence=logs)
    if logs.count() > 1:
        table["bayes_factor"] = np.exp(support - support.max())
    table = table.loc[:, (table.notna() & (table != "")).any()]
    if table.empty:
        raise NoReferenceError(
            "There is nothing to compare these by. LOO needs two results of bm.fit with several "
            "rows, and the evidence needs proper priors."
        )
    notes = [
        note if all(note in other.notes for other in scores.values()) else f"{name}: {note}"
        for name, each in scores.items()
        for note in each.notes
    ]
    return noted(table, dict.fromkeys(notes))


@public("Integrating")
def bayes_factor(first: Fit | Posterior, second: Fit | Posterior) -> float:
    """How many times likelier the data are under the first model than under the second.

    Each is a `Posterior`, or a `Fit` that has one. Improper priors are refused, and so are two
    results that `compare` refuses.
    """
    scale = _common_scale({"first": first, "second": second})
    above, below = (_log_evidence(x, scale) - _log_orderings(x) for x in (first, second))
    with np.errstate(over="ignore"):
        return float(np.exp(above - below))


def _log_evidence(result: Fit | Posterior, scale: str | None) -> float:
    found = float((result.exact() if isinstance(result, Fit) else result).log_evidence)
    rows = result.problem.rows
    return found + (float(rows.weights @ log_jacobians(result.problem)) if scale else 0.0)


def _log_evidence_or_nan(result: Fit | Posterior, scale: str | None) -> float:
    proper = all(prior.proper for prior in result.problem.priors.values())
    try:
        return _log_evidence(result, scale) if proper else np.nan
    except NoReferenceError, PriorError:
        return np.nan


def _has_quick_evidence(problem: Problem) -> bool:
    """Quadrature visits every row at each point of a grid, which grows fast with the parameters."""
    if problem.spec.family is None:
        return True
    size = sum(problem.parameters[name].size for name in problem.sampled)
    if size <= 2 and problem.rows.count <= _QUICK_ROWS:
        return True
    return closed_form(problem.split()[0]) is not None


def _log_orderings(result: Fit | Posterior) -> float:
    return outcome_of(result.problem.spec).log_orderings(result.problem.rows)


def _common_scale(results: Mapping[str, Fit | Posterior]) -> str | None:
    """None if the outcomes can be compared as they were fitted; "outcome" if only untransformed."""
    for name, result in results.items():
        if not isinstance(result, Fit | Posterior):
            cure = " Pass the fits, with folds= or refit=." * isinstance(result, Loo | KFold)
            raise DataError(
                f"{name!r} must come from bm.fit or bm.exact; got {type(result).__name__}.{cure}"
            )
        require_rows(result.problem, "A comparison")
    problems = {name: result.problem for name, result in results.items()}
    if _difference(problems) is None:
        return None
    if why := _difference(dict(zip(problems, untransformed([*problems.values()]), strict=True))):
        raise DataError(why)
    return "outcome"


def _difference(problems: Mapping[str, Problem]) -> str | None:
    for first, second in permutations(problems, 2):
        one, other = problems[first], problems[second]
        why = outcome_of(one.spec).difference(one.rows, outcome_of(other.spec), other.rows)
        if not why and (one.rows.weights != other.rows.weights).any():
            why = "their rows have different weights. Give both the same frequency="
            why += " and sampling_weights="
        if why:
            return f"{first!r} and {second!r} cannot be compared: {why}."
    return None

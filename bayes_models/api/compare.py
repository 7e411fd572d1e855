"""`compare` and `bayes_factor`."""

from collections.abc import Mapping
from itertools import permutations

import numpy as np
import pandas as pd

from bayes_models.api.fitted import Fit
from bayes_models.api.posterior import Posterior
from bayes_models.errors import DataError, NoReferenceError, PriorError
from bayes_models.outcomes import outcome_of
from bayes_models.problem.problem import require_rows


def compare(results: Mapping[str, Fit | Posterior]) -> pd.DataFrame:
    """Compare models of the same data, best first.

    Fits get ArviZ's LOO columns (``elpd``, ``p``, ``elpd_diff``, ``weight`` and others).
    ``log_evidence`` is there where it is exact and the priors are proper, with the
    ``bayes_factor`` of each model against the best by evidence.

    Raises
    ------
    DataError
        If the likelihoods are not of the same thing: other outcomes, trials or censoring, or a
        density beside a probability.
    """
    import arviz_stats

    if not isinstance(results, Mapping) or len(results) < 2:
        raise DataError('compare takes two or more results by name, as {"a": fit_a, "b": fit_b}.')
    _require_comparable(results)
    loos = {
        name: each.loo()
        for name, each in results.items()
        if isinstance(each, Fit) and each.problem.rows.count > 1
    }
    table = arviz_stats.compare(loos, round_to="none") if len(loos) > 1 else pd.DataFrame()
    evidence = pd.Series({name: _log_evidence_or_nan(each) for name, each in results.items()})
    support = evidence - [_log_orderings(each) for each in results.values()]
    rest = [name for name in support.sort_values(ascending=False).index if name not in table.index]
    table = table.reindex([*table.index, *rest])
    return table.assign(log_evidence=evidence, bayes_factor=np.exp(support - support.max()))


def bayes_factor(first: Fit | Posterior, second: Fit | Posterior) -> float:
    """How many times likelier the data are under the first model than under the second.

    Each is a `Posterior`, or a `Fit` that has one. Improper priors are refused, and so are two
    results that `compare` refuses.
    """
    _require_comparable({"first": first, "second": second})
    above, below = (_log_evidence(each) - _log_orderings(each) for each in (first, second))
    with np.errstate(over="ignore"):
        return float(np.exp(above - below))


def _log_evidence(result: Fit | Posterior) -> float:
    return float((result.exact() if isinstance(result, Fit) else result).log_evidence)


def _log_evidence_or_nan(result: Fit | Posterior) -> float:
    proper = all(prior.proper for prior in result.problem.priors.values())
    try:
        return _log_evidence(result) if proper else np.nan
    except (NoReferenceError, PriorError):
        return np.nan


def _log_orderings(result: Fit | Posterior) -> float:
    return outcome_of(result.problem.spec).log_orderings(result.problem.rows)


def _require_comparable(results: Mapping[str, Fit | Posterior]) -> None:
    for name, result in results.items():
        if not isinstance(result, Fit | Posterior):
            raise DataError(
                f"{name!r} must come from bm.fit or bm.exact; got {type(result).__name__}."
            )
        require_rows(result.problem, "A comparison")
    for first, second in permutations(results, 2):
        one, other = results[first].problem, results[second].problem
        why = outcome_of(one.spec).difference(one.rows, outcome_of(other.spec), other.rows)
        if not why and (one.rows.weights != other.rows.weights).any():
            why = "their rows count different numbers of times. Give both the same weights="
        if why:
            raise DataError(f"{first!r} and {second!r} cannot be compared: {why}.")

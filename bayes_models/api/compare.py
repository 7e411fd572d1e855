"""`compare` and `bayes_factor`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayes_models.errors import DataError, NoReferenceError, PriorError
from bayes_models.problem.problem import require_rows
from bayes_models.results.result import Result


def compare(results: Mapping[str, Any]) -> pd.DataFrame:
    """Compare models of the same data, best first.

    Fits get ArviZ's LOO columns (``elpd``, ``p``, ``elpd_diff``, ``weight`` and others).
    ``log_evidence`` is there where it is exact and the priors are proper, with the
    ``bayes_factor`` of each model against the best by evidence.
    """
    import arviz_stats

    if not isinstance(results, Mapping) or len(results) < 2:
        raise DataError('compare takes two or more results by name, as {"a": fit_a, "b": fit_b}.')
    rows = _same_data(results)
    fits = {name: each.loo() for name, each in results.items() if hasattr(each, "loo") and rows > 1}
    table = arviz_stats.compare(fits, round_to="none") if len(fits) > 1 else pd.DataFrame()
    evidence = pd.Series({name: _evidence_or_nan(each) for name, each in results.items()})
    rest = [name for name in evidence.sort_values(ascending=False).index if name not in table.index]
    table = table.reindex([*table.index, *rest])
    return table.assign(log_evidence=evidence, bayes_factor=np.exp(evidence - evidence.max()))


def bayes_factor(first: Any, second: Any) -> float:
    """How many times likelier the data are under the first model than under the second.

    Each is a `Posterior`, or a `Fit` that has one. Improper priors are refused.
    """
    _same_data({"first": first, "second": second})
    with np.errstate(over="ignore"):
        return float(np.exp(_evidence(first) - _evidence(second)))


def _evidence(result: Any) -> float:
    return float((result.exact() if hasattr(result, "exact") else result).log_evidence)


def _evidence_or_nan(result: Any) -> float:
    proper = all(prior.proper for prior in result.problem.priors.values())
    try:
        return _evidence(result) if proper else np.nan
    except (NoReferenceError, PriorError):
        return np.nan


def _same_data(results: Mapping[str, Any]) -> int:
    outcomes = {}
    for name, result in results.items():
        if not isinstance(result, Result):
            raise DataError(
                f"{name!r} must come from bm.fit or bm.exact; got {type(result).__name__}."
            )
        require_rows(result.problem, "A comparison")
        outcomes[name] = result.problem.rows[result.problem.spec.outcome]
    first, *others = outcomes
    for name in others:
        if not np.array_equal(outcomes[name], outcomes[first]):
            raise DataError(
                f"{first!r} and {name!r} were not fitted to the same outcomes, row for row, so "
                "they cannot be compared. Check for dropped rows or a transformed outcome."
            )
    return len(outcomes[first])

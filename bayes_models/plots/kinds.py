"""The kinds of plot, and which one a result gets by default."""

from collections.abc import Callable
from typing import Any

from matplotlib.figure import Figure

from bayes_models.analysis.validation import validate_fit
from bayes_models.errors import DataError
from bayes_models.inputs.settings import choice
from bayes_models.plots import chains, checks, curves, groups, marginals
from bayes_models.results.sampled import SampledPosterior

#: Each kind's function, and whether it needs draws.
KINDS: dict[str, tuple[Callable[..., Figure], bool]] = {
    "posterior": (marginals.plot_posterior, False),
    "prior": (marginals.plot_prior, False),
    "sequential": (marginals.plot_sequential, False),
    "groups": (groups.plot_groups, False),
    "shrinkage": (groups.plot_shrinkage, False),
    "changepoint": (curves.plot_changepoint, False),
    "curve": (curves.plot_curve, True),
    "validation": (lambda fit: validate_fit(fit).plot(), True),
    "trace": (chains.plot_trace, True),
    "rank": (chains.plot_rank, True),
    "ppc": (checks.plot_predictive, True),
    "prior_ppc": (lambda fit: checks.plot_predictive(fit, "prior"), True),
}


def default_kind(result: Any) -> str:
    """The plot that says most about this result."""
    problem, sampled = result.problem, isinstance(result, SampledPosterior)
    if problem.rows.groups:
        return (
            "groups" if any(p.levels is None for p in problem.parameters.values()) else "posterior"
        )
    if "changepoint" in problem.parameters:
        return "changepoint"
    if any(p.levels and p.role == "recovered" for p in problem.parameters.values()):
        return "shrinkage"
    if problem.spec.family:
        return "curve" if sampled and problem.rows.design.formula.factors else "posterior"
    return "posterior" if sampled or len(problem.sampled) > 1 or len(result.labels) > 2 else "prior"


def plot(result: Any, kind: str | None, **options: Any) -> Figure:
    """A Matplotlib figure of a `Fit` or a `Posterior`."""
    function, needs_draws = KINDS[choice("kind of plot", kind or default_kind(result), KINDS)]
    if needs_draws and not isinstance(result, SampledPosterior):
        raise DataError(f"The {kind} plot needs draws. Make it from a bm.fit.")
    return function(result, **options)

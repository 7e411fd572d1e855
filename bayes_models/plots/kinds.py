"""The kinds of plot, and which one a result gets by default."""

from collections.abc import Callable

from matplotlib.figure import Figure

from bayes_models.analysis.validation import validate_fit
from bayes_models.errors import DataError
from bayes_models.inputs.settings import choice
from bayes_models.outcomes import outcome_of
from bayes_models.plots import chains, checks, curves, groups, marginals
from bayes_models.results.exact import ExactPosterior
from bayes_models.results.sampled import SampledPosterior

#: The plots of any result.
KINDS: dict[str, Callable[..., Figure]] = {
    "posterior": marginals.plot_posterior,
    "prior": marginals.plot_prior,
    "sequential": marginals.plot_sequential,
    "groups": groups.plot_groups,
    "shrinkage": groups.plot_shrinkage,
    "changepoint": curves.plot_changepoint,
}
#: The plots that need draws.
KINDS_OF_DRAWS: dict[str, Callable[..., Figure]] = {
    "curve": curves.plot_curve,
    "validation": lambda fit: validate_fit(fit).plot(),
    "trace": chains.plot_trace,
    "rank": chains.plot_rank,
    "ppc": checks.plot_predictive,
    "prior_ppc": lambda fit: checks.plot_predictive(fit, "prior"),
}


def default_kind(result: SampledPosterior | ExactPosterior) -> str:
    """The plot that says most about this result."""
    problem, sampled = result.problem, isinstance(result, SampledPosterior)
    if problem.rows.groups:
        return "posterior" if all(p.axes for p in problem.parameters.values()) else "groups"
    if design := problem.design:
        numeric = outcome_of(problem.spec).categories(problem.rows) is None
        return "curve" if sampled and numeric and design.formula.factors else "posterior"
    if curves.changepoint_of(problem):
        return "changepoint"
    if groups.pooled_parameter(problem):
        return "shrinkage"
    return "posterior" if sampled or len(problem.sampled) > 1 or len(result.labels) > 2 else "prior"


def plot(result: SampledPosterior | ExactPosterior, kind: str | None, **options: str) -> Figure:
    """See `Fit.plot`."""
    functions = KINDS | KINDS_OF_DRAWS
    kind = choice("kind of plot", kind or default_kind(result), functions)
    if kind in KINDS_OF_DRAWS and not isinstance(result, SampledPosterior):
        raise DataError(f"The {kind} plot needs draws. Make it from a bm.fit.")
    return functions[kind](result, **options)

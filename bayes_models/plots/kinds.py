"""The kinds of plot, and which one a result gets by default."""

import inspect
from collections.abc import Callable

from matplotlib.figure import Figure

from bayes_models.analysis.comparisons import varying_predictors
from bayes_models.analysis.validation import validate_fit
from bayes_models.drawing import legible
from bayes_models.errors import DataError, unknown
from bayes_models.inputs.settings import choice
from bayes_models.outcomes import outcome_of
from bayes_models.plots import (
    chains,
    changepoint,
    checks,
    curves,
    forests,
    groups,
    marginals,
    residuals,
    smooths,
    survival,
)
from bayes_models.results.description import group_terms
from bayes_models.results.exact import ExactPosterior
from bayes_models.results.sampled import SampledPosterior

#: The plots of any result.
KINDS: dict[str, Callable[..., Figure]] = {
    "posterior": marginals.plot_posterior,
    "prior": marginals.plot_prior,
    "sequential": marginals.plot_sequential,
    "groups": groups.plot_groups,
    "shrinkage": groups.plot_shrinkage,
    "changepoint": changepoint.plot_changepoint,
    "coefficients": forests.plot_coefficients,
}
#: The plots that need draws.
KINDS_OF_DRAWS: dict[str, Callable[..., Figure]] = {
    "curve": curves.plot_curve,
    "effects": forests.plot_effects,
    "group_effects": forests.plot_group_effects,
    "smooths": smooths.plot_smooths,
    "survival": survival.plot_survival,
    "ppc": checks.plot_ppc,
    "prior_ppc": checks.plot_prior_ppc,
    "rootogram": checks.plot_rootogram,
    "residuals": residuals.plot_residuals,
    "calibration": residuals.plot_calibration,
    "validation": lambda fit: validate_fit(fit).plot(),
    "trace": chains.plot_trace,
    "rank": chains.plot_rank,
}
#: What other libraries call them.
_OTHER_NAMES = {
    "curves": "curve",
    "predictions": "curve",
    "conditional_effects": "curve",
    "forest": "coefficients",
    "coef": "coefficients",
    "ranef": "group_effects",
    "random_effects": "group_effects",
    "smooth": "smooths",
    "kaplan_meier": "survival",
    "km": "survival",
    "pp_check": "ppc",
}


def default_kind(result: SampledPosterior | ExactPosterior) -> str:
    """The plot that says most about this result."""
    problem, sampled = result.problem, isinstance(result, SampledPosterior)
    if problem.design and sampled and not problem.streamed:
        if outcome_of(problem.spec).censored(problem.rows).any():
            return "survival"
        if varying_predictors(problem):
            return "curve"
        if group_terms(problem):
            return "group_effects"
    if problem.rows.groups:
        return "posterior" if all(p.axes for p in problem.parameters.values()) else "groups"
    if problem.design:
        return "posterior"
    if changepoint.changepoint_of(problem):
        return "changepoint"
    if groups.pooled_parameter(problem):
        return "shrinkage"
    return "posterior" if sampled or len(problem.sampled) > 1 or len(result.labels) > 2 else "prior"


def plot(result: SampledPosterior | ExactPosterior, kind: str | None, **options: object) -> Figure:
    """See `Fit.plot`."""
    functions, problem = KINDS | KINDS_OF_DRAWS, result.problem
    sampled = isinstance(result, SampledPosterior)
    if kind is None:
        kind = "curve" if "x" in options else default_kind(result)
        if kind == "survival":
            options.setdefault("by", survival.telling_split(problem))
    elif kind == "groups" and sampled and group_terms(problem) and not problem.rows.groups:
        kind = "groups" if "parameter" in options else "group_effects"
    kind = choice("kind of plot", _OTHER_NAMES.get(str(kind), kind), functions)
    if kind in KINDS_OF_DRAWS and not sampled:
        raise DataError(f"The {kind} plot needs draws. Make it from a bm.fit.")
    _, *accepted = inspect.signature(functions[kind]).parameters
    for name in options.keys() - set(accepted):
        advice = unknown("option", name, accepted) if accepted else "It takes no options."
        raise DataError(f"The {kind} plot does not take {name}=. {advice}")
    return legible(functions[kind](result, **options))

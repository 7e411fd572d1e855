"""The reference's log density: priors from SciPy, and the likelihood from the rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import gammaln, xlogy

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.priors import Prior, make_prior
from bayes_models.priors.distributions import distribution
from bayes_models.priors.families import NOT_SCALAR
from bayes_models.problem import Problem
from bayes_models.reference import Summary, regression
from bayes_models.reference.distributions.base import Closed

CELLS = 1_000_000


def summary_of(problem: Problem) -> Summary | None:
    """The reference's own reduction of the rows, computed once, if it has one."""
    reference = problem.spec.reference
    if "summary" not in problem.reduced:
        if not hasattr(reference, "summarise"):
            return None
        problem.reduced["summary"] = reference.summarise(problem.rows)
    return problem.reduced["summary"]


def completed(problem: Problem, values: Values) -> dict[str, Array]:
    """The values with sigma beside sigma2, or the other way round."""
    values = dict(values)
    for name, parameter in problem.parameters.items():
        if parameter.source is not None and name in values and parameter.source not in values:
            values[parameter.source] = values[name] ** (1 / parameter.power)
        elif parameter.source in values and name not in values:
            values[name] = np.power(values[parameter.source], parameter.power)
    return values


def count_of(values: Values) -> int:
    """How many points."""
    return len(next(iter(values.values())))


def in_chunks(values: Values, width: int) -> Iterator[Values]:
    """A few points at a time, so that points times ``width`` stays small."""
    step = max(CELLS // max(width, 1), 1)
    for start in range(0, count_of(values), step):
        yield {name: each[start : start + step] for name, each in values.items()}


def for_rows(problem: Problem, rows: Rows, values: Values) -> dict[str, Array]:
    """Values shaped (point, row) or (point, 1), as ``outcome`` takes them."""
    shaped = {}
    for name, each in values.items():
        dim = problem.parameters[name].dim
        if dim is None:
            shaped[name] = each[:, None]
        elif dim in rows.values:
            shaped[name] = each[:, rows[dim]]
    if problem.spec.family is not None:
        shaped["eta"] = regression.predictor(rows, values)
    return shaped


def outcome(problem: Problem, rows: Rows, values: Values) -> Closed:
    """The distribution of each row's outcome at each point."""
    return Closed.of(problem.spec.reference.outcome(rows, for_rows(problem, rows, values)))


def pointwise(problem: Problem, values: Values) -> Array:
    """The log likelihood of each raw row at each point, with all its constants."""
    reference, rows = problem.spec.reference, problem.rows
    if hasattr(reference, "pointwise"):
        return reference.pointwise(rows, for_rows(problem, rows, values))
    return outcome(problem, rows, values).logpdf(rows[problem.spec.outcome])


def cost_of(problem: Problem) -> int:
    """About how many numbers `log_likelihood` touches for one point."""
    summary = summary_of(problem)
    return max(map(np.size, summary.values())) if summary else problem.rows.count


def log_likelihood(problem: Problem, values: Values, *, raw: bool = False) -> Array:
    """Up to a constant. It is taken from the summary if there is one, unless ``raw``."""
    summary = None if raw else summary_of(problem)
    values = completed(problem, values)
    if summary:
        chunks = in_chunks(values, cost_of(problem))
        return np.concatenate([problem.spec.reference.log_likelihood(summary, c) for c in chunks])
    chunks = in_chunks(values, problem.rows.count)
    return np.concatenate([pointwise(problem, chunk).sum(axis=1) for chunk in chunks])


def log_prior(problem: Problem, values: Values) -> Array:
    """The log prior density of the sampled parameters."""
    values = completed(problem, values)
    total: Any = 0.0
    if problem.spec.family is not None:
        total = regression.log_group_prior(problem, values)
        values = regression.where_priors_apply(problem, values)
    for name, prior in problem.priors.items():
        if prior.family == "NormalGivenVariance":
            sd = np.sqrt(values[str(problem.spec.joint)] / prior["kappa"])
            total = total + stats.norm.logpdf(values[name], prior["mu"], sd)
        elif prior.family == "Dirichlet":
            a = np.array(prior["a"])
            total = total + xlogy(a - 1, values[name]).sum(-1) + gammaln(a.sum()) - gammaln(a).sum()
        elif name in values:
            each = distribution(prior).logpdf(values[name])
            total = total + each.reshape(len(each), -1).sum(axis=1)
    return total


def marginal_prior(problem: Problem, name: str) -> Prior | None:
    """The prior of one number on its own, where that is a simple one."""
    prior = problem.priors.get(name)
    design = getattr(problem.rows, "design", None)
    if prior is None or (
        design and design.main.prior_at is not None and name == design.main.fixed.columns[0]
    ):
        return None
    if prior.family == "NormalGivenVariance":
        variance = problem.priors[str(problem.spec.joint)]
        scale = np.sqrt(variance["beta"] / variance["alpha"] / prior["kappa"])
        return make_prior("StudentT", 2 * variance["alpha"], prior["mu"], scale)
    return None if prior.family in NOT_SCALAR else prior

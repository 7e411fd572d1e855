"""The reference's log posterior density: priors from SciPy, and the likelihood from the rows."""

from collections.abc import Iterator, Mapping

import numpy as np
import scipy
from scipy.special import gammaln, xlogy

from bayes_models.formula.design import design_of
from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Parameter, Values
from bayes_models.priors import Prior, make_prior
from bayes_models.priors.families import NOT_SCALAR
from bayes_models.problem import Problem
from bayes_models.reference import Summary, regression
from bayes_models.reference.distributions.base import Closed, Distribution
from bayes_models.reference.interface import reference_of
from bayes_models.threads import for_each

#: The size of the arrays, such as points times rows, that are worked on at one time.
CELLS = 1_000_000
#: Few enough to stay in the processor's cache.
_CACHED_CELLS = 120_000


def summary_of(problem: Problem) -> Summary | None:
    """The reference's own reduction of the rows, computed once, if it has one."""
    summarise = reference_of(problem.spec).summarise
    if summarise and "summary" not in problem.reduced:
        problem.reduced["summary"] = summarise(problem.rows)
    return problem.reduced.get("summary")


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


def for_rows(
    problem: Problem, rows: Rows, values: Values, linear: Mapping[str, Array] | None = None
) -> dict[str, Array]:
    """The values in the shapes that ``interface`` describes.

    A regression's linear predictors are computed from them, unless they are given as ``linear``.
    """
    spec, shaped = problem.spec, {}
    for name, declared in spec.parameters.items():
        # New rows may lack a label input, and then have no element of a vector over its levels.
        known = declared.support == "ordered" or set(declared.per) <= rows.values.keys()
        if name in values and name in problem.parameters and known:
            shaped[name] = _by_row(problem.parameters[name], declared.per, rows, values[name])
    if spec.family is not None:
        linear = linear or {
            predictor.parameter: regression.linear_predictor(predictor, values)
            for predictor in design_of(rows).predictors
        }
        shaped |= regression.family_values(spec, linear)
    return shaped


def _by_row(parameter: Parameter, labels: tuple[str, ...], rows: Rows, value: Array) -> Array:
    """Each row's element, picked by its ``labels``. An axis that has no label input stays whole."""
    if not parameter.axes:
        return value[:, None]
    if parameter.support == "ordered" or not labels:
        return value
    if len(parameter.axes) == 2:
        value = value.reshape(len(value), -1, parameter.shape[1])
    if len(labels) == 2:
        return value[:, rows[labels[0]], rows[labels[1]]]
    return value[:, rows[labels[0]]]


def outcome(problem: Problem, rows: Rows, values: Values) -> Distribution:
    """The distribution of each row's outcome at each point."""
    return Closed.of(reference_of(problem.spec).outcome(rows, for_rows(problem, rows, values)))


def pointwise(problem: Problem, values: Values, linear: Mapping[str, Array] | None = None) -> Array:
    """The log likelihood of each raw row at each point, with all its constants.

    It counts the row once, whatever its weight: see `weighted_pointwise`.
    """
    reference, rows = reference_of(problem.spec), problem.rows
    shaped = for_rows(problem, rows, values, linear)
    if reference.pointwise:
        return reference.pointwise(rows, shaped)
    return Closed.of(reference.outcome(rows, shaped)).logpdf(rows[problem.spec.outcome])


def weighted_pointwise(
    problem: Problem, values: Values, linear: Mapping[str, Array] | None = None
) -> Array:
    """Each row's part in the log likelihood: `pointwise`, times its weight."""
    once, rows = pointwise(problem, values, linear), problem.rows
    return rows.weights * np.where(rows.weights > 0, once, 0) if rows.weighted else once


def cost_of(problem: Problem) -> int:
    """About how many numbers `log_likelihood` touches for one point."""
    summary = summary_of(problem)
    return max(map(np.size, summary.values())) if summary else problem.rows.count


def log_likelihood(problem: Problem, values: Values, *, raw: bool = False) -> Array:
    """Up to a constant. It is taken from the summary if there is one, unless ``raw``."""
    summary = None if raw else summary_of(problem)
    from_summary, values = reference_of(problem.spec).log_likelihood, completed(problem, values)
    if summary and from_summary:
        chunks = in_chunks(values, cost_of(problem))
        return np.concatenate([from_summary(summary, chunk) for chunk in chunks])
    total, step = np.empty(count_of(values)), max(_CACHED_CELLS // problem.rows.count, 1)

    def add_up(start: int) -> None:
        some = {name: each[start : start + step] for name, each in values.items()}
        total[start : start + step] = weighted_pointwise(problem, some).sum(axis=1)

    for_each(add_up, range(0, len(total), step))
    return total


def log_prior(problem: Problem, values: Values) -> Array:
    """The log prior density of the sampled parameters, as they are reported."""
    values, total = completed(problem, values), np.zeros(count_of(values))
    if design := problem.design:
        values, log_jacobian = regression.with_centred_terms(design, values)
        total += log_jacobian + regression.log_terms_prior(design, problem.priors, values)
        values = regression.with_centred_intercepts(design, values)
    for name, parameter in problem.parameters.items():
        if parameter.role == "free":
            total += log_prior_of(problem, name, values)
    return total


def log_prior_of(problem: Problem, name: str, centred: Values) -> Array:
    """The log density of one free parameter's prior, at values that are where the priors apply."""
    from bayes_models.priors.distributions import distribution

    prior, x = problem.priors[name], centred[name]
    if prior.family == "InducedDirichlet":
        return _log_induced_dirichlet(prior, x)
    if prior.family == "NormalGivenVariance":
        sd = np.sqrt(centred[str(problem.spec.joint)] / prior["kappa"])
        each = scipy.stats.norm.logpdf(x.T, prior["mu"], sd).T
    elif prior.family == "Dirichlet":
        a = np.array(prior["a"])
        each = xlogy(a - 1, x).sum(axis=-1) + gammaln(a.sum()) - gammaln(a).sum()
    else:
        each = distribution(prior).logpdf(x)
    total = each.reshape(len(x), -1).sum(axis=1)
    if problem.parameters[name].support == "ordered":
        # Sorting n independent elements folds n! orders into one.
        return np.where((np.diff(x) >= 0).all(axis=1), total + gammaln(x.shape[1] + 1), -np.inf)
    return total


def _log_induced_dirichlet(prior: Prior, cutpoints: Array) -> Array:
    """The Dirichlet density of the shares that they cut, times the Jacobian (Betancourt 2019)."""
    latent, a = scipy.stats.logistic(prior["mu"], prior["s"]), prior["a"]
    edges = np.pad(cutpoints, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))
    # Each share from the nearer tail, which keeps its digits.
    right = edges[:, :-1] > prior["mu"]
    shares = np.where(right, -np.diff(latent.sf(edges)), np.diff(latent.cdf(edges)))
    count = shares.shape[1]
    with np.errstate(invalid="ignore"):
        total = xlogy(a - 1, shares).sum(axis=1) + latent.logpdf(cutpoints).sum(axis=1)
    return np.where(
        (shares > 0).all(axis=1), total + gammaln(count * a) - count * gammaln(a), -np.inf
    )


def marginal_prior(problem: Problem, name: str) -> Prior | None:
    """The prior of one number on its own, as it is reported, where that is a simple one."""
    prior = problem.priors.get(name)
    if prior is None or name not in problem.parameters or name in _moved(problem):
        return None
    if problem.parameters[name].support == "ordered":
        return None
    if prior.family == "NormalGivenVariance":
        variance = problem.priors[str(problem.spec.joint)]
        scale = np.sqrt(variance["beta"] / variance["alpha"] / prior["kappa"])
        return make_prior("StudentT", 2 * variance["alpha"], prior["mu"], scale)
    return None if prior.family in NOT_SCALAR else prior


def _moved(problem: Problem) -> set[str]:
    """The intercepts, and sds of intercepts, whose prior is about their value somewhere else."""
    if (design := problem.design) is None:
        return set()
    moved = [each for each in design.predictors if each.prior_at is not None]
    intercepts = {each.cutpoints or each.coefficients[0] for each in moved}
    terms = [term for term in design.terms if term.prior_at is not None and term.prior_at.any()]
    return intercepts.union(*(term.intercept_priors for term in terms))

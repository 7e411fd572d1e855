"""Parameters drawn from their priors, and data drawn from parameters."""

from collections.abc import Mapping

import numpy as np

from bayes_models.errors import NoReferenceError, PriorError
from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.priors.distributions import distribution
from bayes_models.problem import Problem
from bayes_models.reference import regression
from bayes_models.reference.density import completed, count_of, for_rows, outcome
from bayes_models.reference.distributions.base import Closed
from bayes_models.reference.interface import reference_of


def require_proper(problem: Problem, purpose: str) -> None:
    """Refuse improper priors."""
    for name, prior in problem.priors.items():
        if not prior.proper:
            raise PriorError(
                f"{purpose} needs proper priors, but {name} has the improper {prior}. "
                f'Give one: priors={{"{name}": "..."}}.'
            )


def draw_prior(
    problem: Problem, size: int, rng: np.random.Generator, *, recovered: bool = True
) -> Values:
    """Every parameter as it is reported, the ``recovered`` one too unless it is not wanted."""
    require_proper(problem, "Simulating from the prior")
    values, given_variance = {}, {}
    for name, prior in problem.priors.items():
        if name not in problem.parameters:
            continue
        parameter = problem.parameters[name]
        shape = (size, parameter.size) if parameter.axes else (size,)
        if prior.family == "Dirichlet":
            values[name] = rng.dirichlet(prior["a"], size)
        elif prior.family == "InducedDirichlet":
            shares = rng.dirichlet(np.full(parameter.size + 1, prior["a"]), size).clip(1e-300)
            below, above = shares.cumsum(1)[:, :-1], shares[:, ::-1].cumsum(1)[:, -2::-1]
            values[name] = prior["mu"] + prior["s"] * np.log(below / above)
        elif prior.family == "NormalGivenVariance":
            given_variance[name] = shape
        else:
            drawn = distribution(prior).ppf(rng.random(shape))
            values[name] = np.sort(drawn) if parameter.support == "ordered" else drawn
    values = completed(problem, values)
    for name, shape in given_variance.items():
        prior = problem.priors[name]
        sd = np.sqrt(values[str(problem.spec.joint)] / prior["kappa"])
        values[name] = rng.normal(prior["mu"], sd, shape[::-1]).T
    if design := problem.design:
        values = dict(regression.complete_prior_draws(design, problem.priors, values, rng))
    for name, parameter in problem.parameters.items():
        if recovered and parameter.role == "recovered":
            values[name] = draw_population(problem, values, len(parameter.levels or ()), rng)
    return values


def draw_population(
    problem: Problem, values: Values, levels: int, rng: np.random.Generator
) -> Array:
    """The recovered parameter before any data, for this many levels (0 if it has none)."""
    population = reference_of(problem.spec).population
    if population is None:
        raise NoReferenceError(
            f"The reference of {problem.spec.name!r} has no function 'population', so there is "
            "no distribution to draw new levels, or a recovered parameter, from."
        )
    shaped = {name: each[:, None] for name, each in values.items() if each.ndim == 1}
    drawn = population(problem.rows, shaped).rvs((count_of(values), max(levels, 1)), rng)
    return drawn if levels else drawn[:, 0]


def simulate(problem: Problem, values: Values, rng: np.random.Generator, rows: Rows) -> Values:
    """The inputs that are random, as (point, row): the outcome, and any censoring."""
    if own := reference_of(problem.spec).simulate:
        return own(rows, for_rows(problem, rows, values), rng)
    drawn = outcome(problem, rows, values).rvs((count_of(values), rows.count), rng)
    return {problem.spec.outcome: np.asarray(drawn, np.float64)}


def expected(
    problem: Problem, values: Values, rows: Rows, linear: Mapping[str, Array] | None = None
) -> Array:
    """The mean of the outcome, as (point, row)."""
    reference, shaped = reference_of(problem.spec), for_rows(problem, rows, values, linear)
    if reference.expected:
        mean = reference.expected(rows, shaped)
    else:
        mean = Closed.of(reference.outcome(rows, shaped)).mean()
    return np.broadcast_to(mean, (count_of(values), rows.count))

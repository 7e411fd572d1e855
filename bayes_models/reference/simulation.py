"""Parameters drawn from their priors, and data drawn from parameters."""

import numpy as np

from bayes_models.errors import PriorError
from bayes_models.formula.design import design_of
from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.priors.distributions import distribution
from bayes_models.problem import Problem
from bayes_models.reference import regression
from bayes_models.reference.density import completed, count_of, for_rows, outcome


def require_proper(problem: Problem, purpose: str) -> None:
    """Refuse improper priors."""
    for name, prior in problem.priors.items():
        if not prior.proper:
            raise PriorError(
                f"{purpose} needs proper priors, but {name} has the improper {prior}. "
                f'Give one: priors={{"{name}": "..."}}.'
            )


def draw_prior(problem: Problem, size: int, rng: np.random.Generator) -> Values:
    """Every parameter."""
    require_proper(problem, "Simulating from the prior")
    values, dependent = {}, {}
    for name, prior in problem.priors.items():
        if prior.family == "Dirichlet":
            values[name] = rng.dirichlet(prior["a"], size)
        elif prior.family == "NormalGivenVariance":
            dependent[name] = prior
        elif name in problem.parameters:
            levels = problem.parameters[name].levels
            shape = (size, len(levels)) if levels else size
            values[name] = distribution(prior).ppf(rng.random(shape))
    values = completed(problem, values)
    for name, prior in dependent.items():
        sd = np.sqrt(values[str(problem.spec.joint)] / prior["kappa"])
        values[name] = rng.normal(prior["mu"], sd)
    if problem.spec.family is not None:
        values = regression.where_priors_apply(problem, values, sign=-1)
        values |= regression.draw_correlations(problem, size, rng)
        for term in design_of(problem.rows).terms:
            normals = rng.standard_normal((size, len(term.sds), len(term.levels)))
            values |= regression.effects_from(term, values, normals)
    for name, parameter in problem.parameters.items():
        if parameter.role == "recovered":
            values[name] = draw_population(problem, values, len(parameter.levels or ()), rng)
    return values


def draw_population(
    problem: Problem, values: Values, levels: int, rng: np.random.Generator
) -> Array:
    """The recovered parameter before any data, for this many levels (0 if it has none)."""
    shaped = {name: each[:, None] for name, each in values.items() if each.ndim == 1}
    population = problem.spec.reference.population(problem.rows, shaped)
    drawn = population.rvs((count_of(values), max(levels, 1)), rng)
    return drawn if levels else drawn[:, 0]


def simulate(problem: Problem, values: Values, rng: np.random.Generator, rows: Rows) -> Values:
    """The inputs that are random, as (point, row): the outcome, and any censoring."""
    reference = problem.spec.reference
    if hasattr(reference, "simulate"):
        return reference.simulate(rows, for_rows(problem, rows, values), rng)
    drawn = outcome(problem, rows, values).rvs((count_of(values), rows.count), rng)
    return {problem.spec.outcome: np.asarray(drawn, np.float64)}


def expected(problem: Problem, values: Values, rows: Rows) -> Array:
    """The mean of the outcome, as (point, row)."""
    reference = problem.spec.reference
    if hasattr(reference, "expected"):
        mean = reference.expected(rows, for_rows(problem, rows, values))
    else:
        mean = outcome(problem, rows, values).mean()
    return np.broadcast_to(mean, (count_of(values), rows.count))

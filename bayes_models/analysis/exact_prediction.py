"""The distribution of a new outcome under an exact posterior, or under the prior."""

from collections.abc import Mapping

import numpy as np

from bayes_models.errors import DataError
from bayes_models.inputs.rows import Rows
from bayes_models.outcomes import outcome_of
from bayes_models.problem import Problem
from bayes_models.problem.new_rows import rows_to_predict
from bayes_models.reference import solving
from bayes_models.reference.distributions.base import Distribution, Shifted
from bayes_models.reference.moments import WithTails
from bayes_models.reference.simulation import require_proper
from bayes_models.reference.tails import Tails
from bayes_models.results.exact import ExactPosterior


def predictive(
    post: ExactPosterior, data: object, population: float | None, inputs: Mapping[str, object]
) -> Distribution | dict[str, Distribution]:
    """See `Posterior.predictive`."""
    found: list[Distribution] = []
    new = None
    for group, (problem, solution) in enumerate(post.parts):
        if new is None or population is not None:
            unseen = {} if population is None else _rest_of(population, problem, inputs)
            new = _one_row(problem, data, {**inputs, **unseen})
        distribution = solving.predictive(problem, solution, new)
        distribution = _with_true_moments(distribution, post.moments(group).outcome)
        if population is not None:
            distribution = Shifted(distribution, problem.rows[problem.spec.outcome].sum())
        found.append(distribution)
    groups = post.problem.rows.groups
    return dict(zip(groups, found, strict=True)) if groups else found[0]


def prior_predictive(
    post: ExactPosterior, data: object, inputs: Mapping[str, object]
) -> Distribution:
    """See `Posterior.prior_predictive`."""
    require_proper(post.problem, "The prior predictive")
    problem = post.problem.split()[0]
    new = _one_row(problem, data, inputs)
    return solving.predictive(problem, solving.solve(problem, with_data=False), new)


def _with_true_moments(distribution: Distribution, tails: Tails) -> Distribution:
    """Quadrature gives a number for a mean that does not exist. A closed form usually knows."""
    if not tails.missing:
        return distribution
    own = np.array([distribution.mean(), distribution.std()])
    right = np.array_equal(own, tails.corrected(own), equal_nan=True)
    return distribution if right else WithTails(distribution, tails)


def _one_row(problem: Problem, data: object, inputs: Mapping[str, object]) -> Rows:
    new, _ = rows_to_predict(problem, data, inputs)
    if new.count != 1 and outcome_of(problem.spec).independent_rows:
        raise DataError(f"An exact predictive is for one new row; got {new.count:,}.")
    return new


def _rest_of(population: float, problem: Problem, inputs: Mapping[str, object]) -> dict[str, float]:
    """The trials or the exposure of a finite population that have not been observed."""
    size = outcome_of(problem.spec).size
    if size is None or size in inputs or problem.streamed or problem.spec.family:
        raise DataError("population= stands in for n= or exposure=, for counts held in memory.")
    if not population >= (seen := problem.rows[size].sum()):
        raise DataError(f"population ({population}) must be at least the {seen:g} observed.")
    return {size: population - seen}

"""The distribution of a new outcome under an exact posterior, or under the prior."""

from collections.abc import Mapping
from typing import Any

from bayes_models.errors import DataError
from bayes_models.outcomes import outcome_of
from bayes_models.problem import Problem
from bayes_models.problem.new_rows import rows_to_predict
from bayes_models.reference import solving
from bayes_models.reference.distributions.base import Distribution, Shifted
from bayes_models.reference.simulation import require_proper
from bayes_models.reference.solution import Solution
from bayes_models.results.exact import ExactPosterior


def predictive(
    post: ExactPosterior, data: Any, population: float | None, inputs: Mapping[str, Any]
) -> Distribution | dict[str, Distribution]:
    """See `Posterior.predictive`."""
    found = [_predictive(*part, data, population, inputs) for part in post.parts]
    groups = post.problem.rows.groups
    return dict(zip(groups, found, strict=True)) if groups else found[0]


def prior_predictive(post: ExactPosterior, data: Any, inputs: Mapping[str, Any]) -> Distribution:
    """See `Posterior.prior_predictive`."""
    require_proper(post.problem, "The prior predictive")
    part = post.problem.split()[0]
    return _predictive(part, solving.solve(part, with_data=False), data, None, inputs)


def _predictive(
    problem: Problem, solution: Solution, data: Any, population: Any, inputs: Mapping[str, Any]
) -> Distribution:
    spec = problem.spec
    outcome = outcome_of(spec)
    if population is not None:
        size = outcome.size
        if size is None or size in inputs or problem.streamed or spec.family:
            raise DataError("population= stands in for n= or exposure=, for counts held in memory.")
        if not population >= (seen := problem.rows[size].sum()):
            raise DataError(f"population ({population}) must be at least the {seen:g} observed.")
        inputs = {**inputs, size: population - seen}
    new, _ = rows_to_predict(problem, data, inputs)
    if new.count != 1 and outcome.independent_rows:
        raise DataError(f"An exact predictive is for one new row; got {new.count:,}.")
    found = solving.predictive(problem, solution, new)
    return found if population is None else Shifted(found, problem.rows[spec.outcome].sum())

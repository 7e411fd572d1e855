"""The exact posterior of a problem: in closed form where there is one, else by quadrature."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bayes_models.errors import NoReferenceError
from bayes_models.inputs.rows import Rows
from bayes_models.parameters import Values
from bayes_models.problem import Problem
from bayes_models.reference import density
from bayes_models.reference.distributions.base import Closed, Distribution, Stack
from bayes_models.reference.distributions.mixtures import Mixture, Points
from bayes_models.reference.integration.quadrature import (
    MOST_PARAMETERS,
    by_quadrature,
    can_integrate,
)
from bayes_models.reference.interface import reference_of
from bayes_models.reference.simulation import require_proper
from bayes_models.reference.solution import Solution


def closed_form(problem: Problem, *, with_data: bool = True) -> Solution | None:
    """The reference's own answer under these priors, if it has one."""
    reference, summary = reference_of(problem.spec), density.summary_of(problem)
    if reference.posterior is None:
        return None
    if not with_data:
        # Summaries that merge are made of totals, so those of no rows are zeros.
        if summary is None or reference.merge is None:
            return None
        summary = {name: 0 * total for name, total in summary.items()}
    found = reference.posterior(problem.rows if summary is None else summary, problem.priors)
    if isinstance(found, Mapping):
        found = Solution({name: Closed.of(each) for name, each in found.items()})
    return found and _with_all_marginals(problem, found)


def solve(problem: Problem, *, with_data: bool = True) -> Solution:
    """The posterior of a problem without ``by=``; or, without data, its prior."""
    if found := closed_form(problem, with_data=with_data):
        return found
    if not can_integrate(problem):
        raise NoReferenceError(
            f"There is no exact posterior for this {problem.spec.name}: it has no closed form "
            f"under these priors, and quadrature takes at most {MOST_PARAMETERS} parameters. "
            "Use bm.fit, whose validate() checks what it can."
        )
    return _with_all_marginals(problem, by_quadrature(problem, with_data=with_data))


def conditional(problem: Problem, values: Values, level: Any = slice(None)) -> Any:
    """The distribution of the recovered parameter given the others, as (point, level)."""
    given, summary = reference_of(problem.spec).conditional, density.summary_of(problem)
    if given is None or summary is None:
        raise NoReferenceError(
            f"The reference of {problem.spec.name!r} needs 'summarise' and 'conditional' for its "
            "recovered parameter."
        )
    shaped = {name: values[name].reshape(len(values[name]), -1) for name in problem.sampled}
    return Closed.of(given(summary, shaped, level))


def _with_all_marginals(problem: Problem, solution: Solution) -> Solution:
    marginals = dict(solution.marginals)
    for name, parameter in problem.parameters.items():
        if parameter.source is not None and name in marginals:
            marginals.setdefault(parameter.source, marginals[name].power(1 / parameter.power))
        elif parameter.source is not None:
            marginals[name] = marginals[parameter.source].power(parameter.power)
        elif name not in marginals and parameter.role == "recovered" and solution.rule:
            values, weights = solution.rule()
            if parameter.levels:
                each = [
                    conditional(problem, values, [i])[:, 0] for i in range(len(parameter.levels))
                ]
                marginals[name] = Stack([Mixture(part, weights) for part in each])
            else:
                marginals[name] = _enumerated(problem, values, weights)
    return replace(solution, marginals={name: marginals[name] for name in problem.parameters})


def _enumerated(problem: Problem, values: Values, weights: Any) -> Points:
    total = 0.0
    for chunk in density.in_chunks({**values, "": weights}, density.cost_of(problem)):
        outcomes, chances = conditional(problem, chunk)
        total += chunk[""] @ chances
    return Points(outcomes, np.asarray(total), discrete=True)


def draw(problem: Problem, solution: Solution, size: int, rng: np.random.Generator) -> Values:
    """Joint draws of every parameter."""
    if solution.sampler is None:
        values: Any = {name: solution.marginals[name].rvs(size, rng) for name in problem.sampled}
    else:
        values = solution.sampler(size, rng)
    values = density.completed(problem, values)
    for name, parameter in problem.parameters.items():
        if name not in values and parameter.levels:
            values[name] = conditional(problem, values).rvs(None, rng)
        elif name not in values:
            outcomes, chances = conditional(problem, values)
            values[name] = outcomes[
                (chances.cumsum(axis=1)[:, :-1] < rng.random((size, 1))).sum(axis=1)
            ]
    return {name: values[name] for name in problem.parameters}


def log_evidence(problem: Problem, solution: Solution) -> float:
    """The log probability of the rows under the priors."""
    require_proper(problem, "The evidence")
    if problem.streamed:
        raise NoReferenceError("The evidence needs the rows, which a streamed fit does not keep.")
    if solution.log_integral is None:
        solution = by_quadrature(problem)
    if constant := reference_of(problem.spec).constant:
        return float(solution.log_integral + constant(problem.rows))
    # What the summary's likelihood leaves out is the same at any point.
    point = {name: np.atleast_1d(m.ppf(0.5)) for name, m in solution.marginals.items()}
    for name, marginal in solution.marginals.items():
        if problem.parameters[name].support in ("unit", "positive") and np.isfinite(
            marginal.mean()
        ):
            point[name] = np.atleast_1d(marginal.mean())
    point = density.completed(problem, {name: point[name] for name in problem.sampled})
    full, reduced = (density.log_likelihood(problem, point, raw=raw)[0] for raw in (True, False))
    return float(solution.log_integral + full - reduced)


def predictive(problem: Problem, solution: Solution, new: Rows) -> Distribution:
    """The distribution of the outcome in one new row."""
    if solution.predictive is not None and (closed := solution.predictive(new)) is not None:
        return closed
    if any(p.levels or p.role == "recovered" for p in problem.parameters.values()):
        raise NoReferenceError(f"{problem.spec.name} has no exact predictive. Use fit.predict.")
    rule: Any = solution.rule or by_quadrature(problem).rule
    values, weights = rule()
    return Mixture(density.outcome(problem, new, values)[:, 0], weights)

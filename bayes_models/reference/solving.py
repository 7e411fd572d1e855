"""The exact posterior of a problem: in closed form where there is one, else by quadrature."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bayes_models.errors import NoReferenceError
from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.problem import Problem
from bayes_models.reference import density
from bayes_models.reference.distributions.base import Closed, Distribution, Frozen, Stack
from bayes_models.reference.distributions.mixtures import Mixture, Points
from bayes_models.reference.integration.quadrature import (
    MOST_PARAMETERS,
    by_quadrature,
    can_integrate,
)
from bayes_models.reference.interface import reference_of
from bayes_models.reference.multilevel.gaussian import (
    MOST,
    by_integrating_effects,
    can_integrate_effects,
)
from bayes_models.reference.simulation import require_proper
from bayes_models.reference.solution import Solution


def closed_form(problem: Problem, *, with_data: bool = True) -> Solution | None:
    """The reference's own answer under these priors, if it has one."""
    reference, summary = reference_of(problem.spec), density.summary_of(problem)
    # An empty summary says that the reference's short cuts do not cover these rows.
    if reference.posterior is None or summary == {}:
        return None
    if not with_data:
        # Summaries that merge are made of totals, so those of no rows are zeros.
        if summary is None or reference.merge is None:
            return None
        summary = {name: 0 * total for name, total in summary.items()}
    found = reference.posterior(problem.rows if summary is None else summary, problem.priors)
    if isinstance(found, Mapping):
        found = Solution({name: Closed.of(each) for name, each in found.items()})
    return found and with_all_marginals(problem, found)


def solve(problem: Problem, *, with_data: bool = True) -> Solution:
    """The posterior of a problem without ``by=``; or, without data, its prior."""
    if found := closed_form(problem, with_data=with_data):
        return found
    if problem.design and problem.design.terms:
        return _with_group_effects(problem, with_data)
    if not can_integrate(problem):
        raise NoReferenceError(
            f"There is no exact posterior for this {problem.spec.name}: it has no closed form "
            f"under these priors, and quadrature takes at most {MOST_PARAMETERS} parameters. "
            "Use bm.fit, whose validate() checks what it can."
        )
    return with_all_marginals(problem, by_quadrature(problem, with_data=with_data))


def _with_group_effects(problem: Problem, with_data: bool) -> Solution:
    if not with_data:
        raise NoReferenceError("With group effects there is no exact prior predictive. Use bm.fit.")
    if can_integrate_effects(problem):
        return with_all_marginals(problem, by_integrating_effects(problem))
    raise NoReferenceError(
        "With group effects there is an exact posterior only for a normal outcome, normal or flat "
        f"priors on the coefficients, and one term of one column and up to {MOST[1][0]} levels, or "
        "two small ones. Use bm.fit, whose validate() checks any of them."
    )


def conditional(problem: Problem, values: Values, level: slice | list[int] = slice(None)) -> Closed:
    """The distribution of a recovered vector given the other parameters, as (point, level)."""
    found = _given_the_others(problem, values, level)
    assert not isinstance(found, tuple)
    return Closed.of(found)


def _chances(problem: Problem, values: Values) -> tuple[Array, Array]:
    """The values of a recovered integer, and their probabilities as (point, value)."""
    found = _given_the_others(problem, values, slice(None))
    assert isinstance(found, tuple)
    return found


def _given_the_others(
    problem: Problem, values: Values, level: slice | list[int]
) -> Closed | Frozen | tuple[Array, Array]:
    given, summary = reference_of(problem.spec).conditional, density.summary_of(problem)
    if given is None or summary is None:
        raise NoReferenceError(
            f"The reference of {problem.spec.name!r} needs 'summarise' and 'conditional' for its "
            "recovered parameter."
        )
    shaped = {name: values[name].reshape(len(values[name]), -1) for name in problem.sampled}
    return given(summary, shaped, level)


def with_all_marginals(problem: Problem, solution: Solution) -> Solution:
    """Add those of derived and recovered parameters to those of the sampled ones."""
    marginals = dict(solution.marginals)
    for name, parameter in problem.parameters.items():
        if parameter.source is not None and name in marginals:
            marginals.setdefault(parameter.source, marginals[name].power(1 / parameter.power))
        elif parameter.source is not None:
            marginals[name] = marginals[parameter.source].power(parameter.power)
        elif name not in marginals and parameter.role == "recovered" and solution.rule:
            values, weights = solution.rule()
            if parameter.levels:
                each = [conditional(problem, values, [i])[:, 0] for i in range(parameter.size)]
                marginals[name] = Stack([Mixture(part, weights) for part in each])
            else:
                marginals[name] = _enumerated(problem, values, weights)
    return replace(solution, marginals={name: marginals[name] for name in problem.parameters})


def _enumerated(problem: Problem, values: Values, weights: Array) -> Points:
    """The marginal of a recovered integer: its probabilities, averaged over weighted points."""
    total, done = 0.0, 0
    for chunk in density.in_chunks(values, density.cost_of(problem)):
        outcomes, chances = _chances(problem, chunk)
        total += weights[done : done + len(chances)] @ chances
        done += len(chances)
    return Points(outcomes, np.asarray(total), discrete=True)


def draw(problem: Problem, solution: Solution, size: int, rng: np.random.Generator) -> Values:
    """Joint draws of every parameter."""
    if solution.sampler is None:
        values: Values = {name: solution.marginals[name].rvs(size, rng) for name in problem.sampled}
    else:
        values = solution.sampler(size, rng)
    values = density.completed(problem, values)
    for name, parameter in problem.parameters.items():
        if name not in values and parameter.levels:
            values[name] = conditional(problem, values).rvs(None, rng)
        elif name not in values:
            outcomes, chances = _chances(problem, values)
            chosen = (chances.cumsum(axis=1)[:, :-1] < rng.random((size, 1))).sum(axis=1)
            values[name] = outcomes[chosen]
    return {name: values[name] for name in problem.parameters}


def log_evidence(problem: Problem, solution: Solution) -> float:
    """The log probability of the rows under the priors."""
    require_proper(problem, "The evidence")
    if problem.streamed:
        raise NoReferenceError("The evidence needs the rows, which a streamed fit does not keep.")
    if solution.log_integral is None:
        solution = by_quadrature(problem)
    assert solution.log_integral is not None
    if constant := reference_of(problem.spec).constant:
        return float(solution.log_integral + constant(problem.rows))
    # What the summary's likelihood leaves out is the same at any point.
    point = {}
    for name in problem.sampled:
        marginal = solution.marginals[name]
        # The median of a bounded parameter can round to its bound, where the likelihood is zero.
        by_mean = problem.parameters[name].support != "real" and np.isfinite(marginal.mean()).all()
        point[name] = np.array([marginal.mean() if by_mean else marginal.ppf(0.5)])
    full, reduced = (density.log_likelihood(problem, point, raw=raw)[0] for raw in (True, False))
    return float(solution.log_integral + full - reduced)


def predictive(problem: Problem, solution: Solution, new: Rows) -> Distribution:
    """The distribution of the outcome in one new row."""
    if solution.predictive is not None and (closed := solution.predictive(new)) is not None:
        return closed
    if any(p.levels or p.role == "recovered" for p in problem.parameters.values()):
        raise NoReferenceError(f"{problem.spec.name} has no exact predictive. Use fit.predict.")
    rule = solution.rule or by_quadrature(problem).rule
    assert rule is not None
    values, weights = rule()
    return Mixture(density.outcome(problem, new, values)[:, 0], weights)

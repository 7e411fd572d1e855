"""Exact cross-validation: the model fitted again without some observations, which it then scores.

A refit keeps the whole fit's priors, columns and levels. A group with no rows left has effects
from its population, as a new group would.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayes_models.analysis.log_likelihoods import Observations, for_row_blocks, rows_stand_alone
from bayes_models.analysis.psis import log_mean_exp
from bayes_models.analysis.row_values import places_by_group
from bayes_models.errors import ConvergenceError, DataError
from bayes_models.inputs.rows import WEIGHTS, Array
from bayes_models.parameters import Values
from bayes_models.problem import Problem
from bayes_models.reference.propriety import check_posterior
from bayes_models.reference.simulation import draw_population
from bayes_models.results.sampled import SampledPosterior
from bayes_models.sampling.run import Run, Settings
from bayes_models.sampling.sampler import sample

#: ``function(*job)`` for each job, here or on an executor.
type RunAll = Callable[[Callable[..., "Scores"], Sequence[tuple[object, ...]]], list["Scores"]]


@dataclass(frozen=True)
class Scores:
    """What a refit sends back."""

    #: The log predictive density of each row that it was asked about.
    elpd: Array
    divergences: int


def predictive_densities(problem: Problem, values: Values, places: Array, weights: Array) -> Array:
    """For some rows, each with a weight, the log of the mean likelihood over the draws."""
    found = np.empty(len(places))

    def use(some: slice, block: Array) -> None:
        own = weights[some, None]
        found[some] = log_mean_exp(block if (own == 1).all() else block * own)

    for_row_blocks(problem, values, places, use)
    return found


def held_out(
    fit: SampledPosterior,
    observations: Observations,
    folds: Sequence[Array],
    settings: Settings,
    run_all: RunAll,
) -> tuple[list[Array], list[str]]:
    """For each fold of observations, their log predictive densities without it; and notes."""
    problem = fit.problem
    if not rows_stand_alone(problem):
        raise DataError(
            f"The rows of {fit.model} belong together, so none can be left out of a fit."
        )
    jobs: list[tuple[object, ...]] = []
    targets = []
    for (group, part, _), places in zip(fit.parts, places_by_group(problem.rows), strict=True):
        position = np.full(problem.rows.count, -1)
        position[places] = np.arange(len(places))
        weights = observations.weights[places]
        for i, fold in enumerate(folds):
            own = position[observations.rows[fold]]
            if not (inside := own >= 0).any():
                continue
            rows, which, times = np.unique(own[inside], return_inverse=True, return_counts=True)
            if np.isclose((times * weights[rows]).sum(), part.rows.weights.sum(), rtol=1e-12):
                where = "" if group is None else f" of the group {group}"
                raise DataError(f"A fold holds all the rows{where}, which leaves none to fit.")
            seed = np.random.SeedSequence([fit.seed, 5, len(jobs)])
            jobs.append((part, rows, weights[rows], times, settings, seed))
            targets.append((i, inside, which))
    found = [np.empty(len(fold)) for fold in folds]
    results = run_all(_scores, jobs)
    for (i, inside, which), scores in zip(targets, results, strict=True):
        found[i][inside] = scores.elpd[which]
    if poor := sum(each.divergences > 0 for each in results):
        return found, [f"Some draws diverged in {poor} of the {len(jobs)} refits."]
    return found, []


def _scores(
    problem: Problem,
    rows: Array,
    weights: Array,
    times: Array,
    settings: Settings,
    seed: np.random.SeedSequence,
) -> Scores:
    """Leave out so many observations of each of these rows, each with its weight."""
    left = problem.rows.weights.copy()
    left[rows] -= times * weights
    training = problem.rows.take(left > 0)
    if training.weighted:
        constants = {name: x for name, x in training.constants.items() if name != WEIGHTS}
        values = {**training.values, WEIGHTS: left[left > 0]}
        training = replace(training, values=values, constants=constants)
    fewer, present = _without_empty_groups(problem.with_rows(training))
    run = _refit(fewer, settings, seed)
    draws = {name: each.reshape(-1, *each.shape[2:]) for name, each in run.draws.items()}
    for name, levels in present.items():
        size = problem.parameters[name].size
        each_level = draw_population(problem, draws, size, np.random.default_rng(seed))
        each_level[:, levels] = draws[name]
        draws[name] = each_level
    scores = predictive_densities(problem, draws, rows, weights)
    return Scores(scores, run.diagnostics.divergences)


def _without_empty_groups(problem: Problem) -> tuple[Problem, dict[str, Array]]:
    """A hierarchical model needs rows in each group. With it, the levels that each vector keeps."""
    present = {}
    for name, declared in problem.spec.parameters.items():
        if declared.recovered and len(declared.per) == 1:
            (label,), rows, parameter = declared.per, problem.rows, problem.parameters[name]
            present[name], codes = np.unique(rows[label], return_inverse=True)
            levels = tuple(rows.levels[label][i] for i in present[name])
            rows = replace(rows, values={**rows.values, label: codes}).relabelled({label: levels})
            parameter = replace(parameter, axes=(replace(parameter.axes[0], levels=levels),))
            problem = replace(
                problem, rows=rows, parameters={**problem.parameters, name: parameter}
            )
    return problem, present


def _refit(problem: Problem, settings: Settings, seed: np.random.SeedSequence) -> Run:
    if not all(prior.proper for prior in problem.priors.values()):
        check_posterior(problem)
    run = sample(problem, settings, seed, probes=False)
    if not run.diagnostics.trustworthy:
        problems = " ".join(run.diagnostics.problems[:2])
        raise ConvergenceError(f"Without some rows, the draws cannot be trusted. {problems}")
    return run

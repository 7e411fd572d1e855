"""Does the model fit the data? Predictive checks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayes_models.analysis.row_values import places_by_group
from bayes_models.errors import DataError
from bayes_models.inputs.rows import Array, repeats
from bayes_models.inputs.settings import choice, refuse_if_too_many, whole
from bayes_models.outcomes import outcome_of
from bayes_models.outcomes.base import DataSets
from bayes_models.parameters import Values
from bayes_models.problem import Problem
from bayes_models.problem.problem import require_rows
from bayes_models.reference.density import count_of
from bayes_models.reference.simulation import draw_prior, simulate
from bayes_models.results import trees
from bayes_models.results.sampled import SampledPosterior
from bayes_models.results.table import noted
from bayes_models.threads import for_each

#: A predictive check of weighted rows simulates at most this many observations.
_MOST_OBSERVATIONS = 100_000
#: Data sets times rows that are simulated at once.
_CELLS = 250_000


def simulate_data_sets(fit: SampledPosterior, group: str, draws: int) -> DataSets:
    """Data sets like the fit's own, from the posterior or the prior. They join ``fit.idata``,
    unless `Fit.complete` has put its own there.
    """
    problem, name = fit.problem, fit.problem.spec.outcome
    choice("group", group, ("posterior", "prior"))
    require_rows(problem, "A predictive check")
    draws = whole("draws", draws, 2, 100_000)
    refuse_if_too_many(draws * problem.rows.count, "The simulated data", "Ask for fewer draws.")
    rng = np.random.default_rng([fit.seed, 2])
    if group == "prior":
        values = [draw_prior(part, draws, rng) for _, part, _ in fit.parts]
    else:
        kept = np.linspace(0, fit.draw_count - 1, draws).astype(int)
        values = [{n: x[kept] for n, x in fit.flat(i).items()} for i in range(len(fit.runs))]
    data_sets = data_sets_from(fit, values, group, rng)
    if "log_prior" not in fit.idata.children:
        fit.idata[f"{group}_predictive"] = trees.outcome_dataset(problem, data_sets[name][None])
    return data_sets


def data_sets_from(
    fit: SampledPosterior, values: Sequence[Values], group: str, rng: np.random.Generator
) -> DataSets:
    """One for each point of ``values``, which has an entry for each of the fit's parts."""
    problem, outcome = fit.problem, outcome_of(fit.problem.spec)
    simulated = np.empty((count_of(values[0]), problem.rows.count))
    for (_, part, _), own, places in zip(
        fit.parts, values, places_by_group(problem.rows), strict=True
    ):
        try:
            _simulate_into(simulated, places, part, own, rng)
        except ValueError as error:
            raise DataError(f"The {group} is too wide to simulate data from ({error}).") from None
    return outcome.as_observed(problem.rows, simulated, rng)


def _simulate_into(
    simulated: Array, places: Array, problem: Problem, values: Values, rng: np.random.Generator
) -> None:
    """Some points at a time, each lot with a generator of its own."""
    outcome, step = outcome_of(problem.spec), max(_CELLS // len(places), 1)
    rows, starts = outcome.uncensored(problem.rows), range(0, len(simulated), step)
    generators = dict(zip(starts, rng.spawn(len(starts)), strict=True))
    columns = places if len(places) < simulated.shape[1] else slice(None)

    def fill(start: int) -> None:
        some = {name: each[start : start + step] for name, each in values.items()}
        block = simulate(problem, some, generators[start], rows)[outcome.name]
        simulated[start : start + step, columns] = block

    for_each(fill, starts)


def one_by_one(fit: SampledPosterior, places: Array) -> SampledPosterior:
    """The same draws, with these of the rows, each counted once. See `repeats`."""
    problem = fit.problem.with_rows(fit.problem.rows.take(places).unweighted())
    return SampledPosterior(problem, fit.runs, fit.seed, fit.versions)


def simulate_repeated(
    fit: SampledPosterior, repeated: SampledPosterior, places: Array, group: str, draws: int
) -> DataSets:
    """Data sets for `one_by_one`. Copies that a sampling weight made of one observation are still
    one observation, so they share their simulations.
    """
    data_sets, rows = simulate_data_sets(repeated, group, draws), fit.problem.rows
    if not rows.weighted:
        return data_sets
    first = places.searchsorted(places)
    same = first + (np.arange(len(places)) - first) % rows.frequency[places].astype(np.int64)
    return {name: each[:, same] for name, each in data_sets.items()}


def predictive_check(fit: SampledPosterior, group: str, draws: int) -> pd.DataFrame:
    """See `Fit.predictive_check`.

    ``p_value`` is the share of simulations above the data, with ties counted half. A statistic
    that is the same in every data set says nothing, and is left out.
    """
    require_rows(fit.problem, "A predictive check")
    fitted = fit.problem.rows
    places = repeats(fitted.weights, max(_MOST_OBSERVATIONS, fitted.count))
    repeated = one_by_one(fit, places) if fitted.weighted else fit
    outcome, rows = outcome_of(fit.problem.spec), repeated.problem.rows
    statistics = outcome.statistics(rows, simulate_repeated(fit, repeated, places, group, draws))
    observed = outcome.statistics(rows, outcome.observed(rows))
    table = {}
    for name, simulated in statistics.items():
        (seen,) = observed[name]
        # Sums of the same numbers in another order differ in their last digits.
        tied = np.isclose(simulated, seen, rtol=1e-13, atol=0)
        if not tied.all():
            above = np.mean(np.where(tied, 0.5, simulated > seen))
            table[name] = [seen, simulated.mean(), *np.quantile(simulated, [0.025, 0.975]), above]
    columns = ["observed", "mean", "lower", "upper", "p_value"]
    return noted(pd.DataFrame.from_dict(table, orient="index", columns=columns), ())

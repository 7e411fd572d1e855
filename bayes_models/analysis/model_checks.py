"""Does the model fit the data? Predictive checks and LOO."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from bayes_models.analysis.row_values import places_by_group
from bayes_models.errors import DataError
from bayes_models.inputs.settings import choice, refuse_if_too_many, whole
from bayes_models.outcomes import outcome_of
from bayes_models.outcomes.base import DataSets
from bayes_models.parameters import Values
from bayes_models.problem.problem import require_rows
from bayes_models.reference.density import in_chunks, pointwise
from bayes_models.reference.simulation import draw_prior, simulate
from bayes_models.results import trees
from bayes_models.results.sampled import SampledPosterior

if TYPE_CHECKING:
    from arviz_stats.utils import ELPDData


def simulate_data_sets(fit: SampledPosterior, group: str, draws: int) -> DataSets:
    """Data sets like the fit's own, from the posterior or the prior. They join ``fit.idata``."""
    problem, outcome = fit.problem, outcome_of(fit.problem.spec)
    choice("group", group, ("posterior", "prior"))
    require_rows(problem, "A predictive check")
    draws = whole("draws", draws, 2, 100_000)
    refuse_if_too_many(draws * problem.rows.count, "The simulated data", "Ask for fewer draws.")
    rng = np.random.default_rng([fit.seed, 2])
    simulated = np.empty((draws, problem.rows.count))
    for i, places in enumerate(places_by_group(problem.rows)):
        _, part, run = fit.parts[i]
        values: Values
        if group == "prior":
            values = draw_prior(part, draws, rng)
        else:
            kept = np.linspace(0, run.stats["diverging"].size - 1, draws).astype(int)
            values = {name: each[kept] for name, each in fit.flat(i).items()}
        rows = outcome.uncensored(part.rows)
        try:
            chunks = [simulate(part, some, rng, rows) for some in in_chunks(values, rows.count)]
        except ValueError as error:
            raise DataError(f"The {group} is too wide to simulate data from ({error}).") from None
        simulated[:, places] = np.concatenate([chunk[outcome.name] for chunk in chunks])

    data_sets = outcome.as_observed(problem.rows, simulated, rng)
    variable = trees.observed(problem, data_sets[outcome.name][None], [*trees.SAMPLE, trees.ROW])
    coords = {"chain": [0], "draw": np.arange(draws)}
    fit.idata[f"{group}_predictive"] = xr.Dataset({outcome.name: variable}, coords)
    return data_sets


def predictive_check(fit: SampledPosterior, group: str, draws: int) -> pd.DataFrame:
    """See `Fit.predictive_check`.

    ``p_value`` is the share of simulations above the data, with ties counted half. A statistic
    that is the same in every data set says nothing, and is left out.
    """
    outcome, rows = outcome_of(fit.problem.spec), fit.problem.rows
    statistics = outcome.statistics(rows, simulate_data_sets(fit, group, draws))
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
    return pd.DataFrame.from_dict(table, orient="index", columns=columns)


def loo(fit: SampledPosterior) -> "ELPDData":
    """See `Fit.loo`. It is PSIS-LOO (Vehtari, Gelman and Gabry 2017, Stat. Comput. 27)."""
    import arviz_stats

    require_rows(fit.problem, "LOO")
    if fit.problem.rows.count < 2:
        raise DataError(
            "LOO leaves out one row at a time, so it needs several. Give one row per trial."
        )
    if "log_likelihood" not in fit.idata.children:
        fit.idata["log_likelihood"] = _log_likelihood(fit)
    efficiency = min(fit.diagnostics.min_ess / fit.runs[0].stats["diverging"].size, 1.0)
    return arviz_stats.loo(fit.idata, pointwise=True, reff=efficiency)


def _log_likelihood(fit: SampledPosterior) -> xr.Dataset:
    """Of each row at each draw."""
    rows = fit.problem.rows
    chains, draws = fit.runs[0].stats["diverging"].shape
    refuse_if_too_many(chains * draws * rows.count, "The log likelihood", "Fit with fewer draws.")
    each_row = np.empty((chains * draws, rows.count))
    for i, places in enumerate(places_by_group(rows)):
        part, done = fit.parts[i][1], 0
        for values in in_chunks(fit.flat(i), len(places)):
            block = pointwise(part, values)
            each_row[done : done + len(block), places] = block
            done += len(block)
    variable = [*trees.SAMPLE, trees.ROW], each_row.reshape(chains, draws, -1)
    coords = {dim: fit.idata["posterior"][dim] for dim in trees.SAMPLE}
    return xr.Dataset({fit.problem.spec.outcome: variable}, coords)

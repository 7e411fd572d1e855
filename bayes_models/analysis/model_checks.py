"""Does the model fit the data? Predictive checks and LOO."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_models.analysis.prediction import flat, places_by_group
from bayes_models.errors import DataError
from bayes_models.inputs.settings import choice, refuse_if_too_many, whole
from bayes_models.problem.problem import require_rows
from bayes_models.reference.density import in_chunks, pointwise
from bayes_models.reference.simulation import draw_prior, simulate
from bayes_models.results import trees
from bayes_models.results.sampled import SampledPosterior

_STATISTICS = {
    "mean": lambda y: y.mean(axis=-1),
    "sd": lambda y: y.std(axis=-1),
    "min": lambda y: y.min(axis=-1),
    "max": lambda y: y.max(axis=-1),
    "share of zeros": lambda y: (y == 0).mean(axis=-1),
}


def predictive_check(fit: SampledPosterior, group: str, draws: int) -> pd.DataFrame:
    """See `Fit.predictive_check`. ``p_value`` is the share of simulations above the data."""
    problem, rows, outcome = fit.problem, fit.problem.rows, fit.problem.spec.outcome
    choice("group", group, ("posterior", "prior"))
    require_rows(problem, "A predictive check")
    draws = whole("draws", draws, 2, 100_000)
    refuse_if_too_many(draws * rows.count, "The simulated data", "Ask for fewer draws.")
    rng = np.random.default_rng([fit.seed, 2])
    made = np.empty((draws, rows.count))
    for (_, part, run), places in zip(fit.parts, places_by_group(rows, len(fit.runs)), strict=True):
        kept = np.linspace(0, run.stats["diverging"].size - 1, draws).astype(int)
        values: Any = {name: each[kept] for name, each in flat(run).items()}
        values = draw_prior(part, draws, rng) if group == "prior" else values
        try:
            each = [
                simulate(part, x, rng, part.rows)[outcome] for x in in_chunks(values, len(places))
            ]
        except ValueError as error:
            raise DataError(f"The {group} is too wide to simulate data from ({error}).") from None
        made[:, places] = np.concatenate(each)
    variable = trees.observed(problem, made[None], [*trees.SAMPLE, trees.ROW])
    fit.idata[f"{group}_predictive"] = xr.Dataset(
        {outcome: variable}, {"chain": [0], "draw": np.arange(draws)}
    )

    table = {}
    for name, statistic in _STATISTICS.items():
        seen, simulated = statistic(rows[outcome]), statistic(made)
        if np.ptp(simulated) or seen != simulated[0]:
            above = np.mean(simulated > seen) + np.mean(simulated == seen) / 2
            table[name] = [seen, simulated.mean(), *np.quantile(simulated, [0.025, 0.975]), above]
    columns = ["observed", "mean", "lower", "upper", "p_value"]
    return pd.DataFrame.from_dict(table, orient="index", columns=columns)


def loo(fit: SampledPosterior) -> Any:
    """See `Fit.loo`."""
    import arviz_stats

    problem, rows = fit.problem, fit.problem.rows
    require_rows(problem, "LOO")
    if rows.count < 2:
        raise DataError(
            "LOO leaves out one row at a time, so it needs several. Give one row per trial."
        )
    if "log_likelihood" not in fit.idata.children:
        shape = fit.runs[0].stats["diverging"].shape
        refuse_if_too_many(
            np.prod(shape) * rows.count, "The log likelihood", "Fit with fewer draws."
        )
        each_row = np.empty((np.prod(shape), rows.count))
        for (_, part, run), places in zip(
            fit.parts, places_by_group(rows, len(fit.runs)), strict=True
        ):
            done = 0
            for values in in_chunks(flat(run), len(places)):
                block = pointwise(part, values)
                each_row[done : done + len(block), places] = block
                done += len(block)
        variable = [*trees.SAMPLE, trees.ROW], each_row.reshape(*shape, -1)
        coords = {dim: fit.idata["posterior"][dim] for dim in trees.SAMPLE}
        fit.idata["log_likelihood"] = xr.Dataset({problem.spec.outcome: variable}, coords)
    efficiency = min(fit.diagnostics.min_ess / fit.runs[0].stats["diverging"].size, 1.0)
    return arviz_stats.loo(fit.idata, pointwise=True, reff=efficiency)

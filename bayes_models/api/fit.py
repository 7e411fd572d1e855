"""`fit` and `build`."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from bayes_models.api.calls import public
from bayes_models.api.executors import Executor, run_all, seed_from
from bayes_models.api.preparing import problem_of
from bayes_models.errors import ConvergenceError, DataError
from bayes_models.inputs.settings import whole
from bayes_models.problem import Problem
from bayes_models.problem.problem import refuse_survey
from bayes_models.reference.propriety import check_posterior
from bayes_models.sampling.run import MOST_HELD, Settings

if TYPE_CHECKING:
    import pymc as pm

    from bayes_models.api.fitted import Fit

#: Elements of one parameter, whose dense covariance the sampler works out.
MOST_ELEMENTS = 2_000
#: The sampler's statistics that a fit keeps for each draw.
_STATISTICS_KEPT = 8


@public("Fitting {model}")
def fit(
    model: str,
    *,
    data: object = None,
    priors: Mapping[str, object] | None = None,
    by: object = None,
    missing: str = "raise",
    draws: int = 1000,
    tune: int | None = None,
    chains: int = 4,
    seed: int | None = None,
    progress: bool | None = None,
    executor: Executor | None = None,
    **inputs: object,
) -> "Fit":
    """Sample a model's posterior by NUTS.

    Parameters
    ----------
    model
        One of `bm.models()`.
    data
        A DataFrame (pandas, Polars, Arrow or Dask), or the path of a CSV, TSV, Excel or
        Parquet file. Inputs that are strings then name its columns.
    priors
        By parameter, in PyMC's names and argument order: ``{"rate": "Gamma(2, 4)"}`` is shape 2
        and rate 4. Frozen SciPy and PreliZ distributions work too.
    by
        A column, or a label for each row. Each group is fitted on its own.
    missing
        ``"drop"`` leaves out incomplete rows, and says how many.
    draws, chains
        The draws kept from each chain, and the number of chains.
    tune
        Warm-up steps. By default they are chosen, and a poor run is retried with more care.
    seed
        The same seed gives the same draws. Without one, ``fit.seed`` records the one used.
    progress
        By default a bar appears on long work, in a terminal or a notebook. Elsewhere the logger
        ``bayes_models`` gets a line every half minute.
    executor
        A `concurrent.futures` executor, for the groups of ``by``.
    **inputs
        The model's own: see `bm.describe`. A regression takes ``formula``; ``frequency`` for rows
        that count several times; and a survey's ``sampling_weights``, ``cluster`` and ``strata``.

    Raises
    ------
    DataError, PriorError
        Before anything is compiled.
    ConvergenceError
        If the draws cannot be trusted. Its ``fit`` holds them.
    """
    settings = Settings(
        whole("draws", draws, 4, 10**8),
        None if tune is None else whole("tune", tune, 1, 10**6),
        whole("chains", chains, 1, 256),
    )
    seed = seed_from(seed)
    problem = _checked(problem_of(model, inputs, data=data, priors=priors, by=by, missing=missing))
    if problem.rows.survey:
        from bayes_models.analysis import survey

        survey.check_design(problem, settings.chains * settings.draws)
    sampled = partial(_sampled, settings=settings, seed=seed, executor=executor)
    result = sampled(problem)
    if problem.design and any(term.is_smooth for term in problem.design.terms):
        from bayes_models.api.enlarging import with_bases_large_enough

        result = with_bases_large_enough(result, sampled)
    if not result.diagnostics.trustworthy:
        problems = " ".join(result.diagnostics.problems[:4])
        raise ConvergenceError(f"The draws cannot be trusted. {problems}", result)
    if problem.rows.survey:
        seeds = np.random.SeedSequence([seed, 6]).spawn(len(result.runs))
        runs = [
            survey.rescaled(part, run, own, problem.rows)
            for (_, part, run), own in zip(result.parts, seeds, strict=True)
        ]
        return type(result)(result.problem, runs, seed)
    return result


@public("Building {model}")
def build(
    model: str,
    *,
    data: object = None,
    priors: Mapping[str, object] | None = None,
    missing: str = "raise",
    **inputs: object,
) -> "pm.Model":
    """An ordinary ``pm.Model`` on the user's own parameters, to sample or extend by hand.

    The arguments are those of `fit`. The outcome is an observed variable over the dimension
    ``row``, and a regression's linear predictor is ``eta``.
    """
    problem = _checked(problem_of(model, inputs, data=data, priors=priors, missing=missing))
    refuse_survey(problem.rows, "A PyMC model")

    from bayes_models.builders.plain import plain_model

    return plain_model(problem)


def _sampled(
    problem: Problem,
    settings: Settings,
    seed: int,
    executor: Executor | None,
) -> "Fit":
    _refuse_if_too_large(problem, settings)

    from bayes_models.api.fitted import Fit
    from bayes_models.sampling.sampler import sample

    parts = problem.split()
    seeds = np.random.SeedSequence(seed).spawn(len(parts))
    if problem.rows.groups is None:
        runs = [sample(problem, settings, seeds[0])]
    else:
        jobs = [(part, settings, each) for part, each in zip(parts, seeds, strict=True)]
        runs = run_all(sample, jobs, executor)
    return Fit(problem, runs, seed)


def _checked(problem: Problem) -> Problem:
    return replace(problem, notes=(*problem.notes, *check_posterior(problem)))


def _refuse_if_too_large(problem: Problem, settings: Settings) -> None:
    sizes = {name: parameter.size for name, parameter in problem.parameters.items()}
    width, runs = sum(sizes.values()), len(problem.rows.groups or [None])
    kept = runs * settings.chains * settings.draws * (width + _STATISTICS_KEPT)
    if (count := max(kept, settings.values_held(width))) > MOST_HELD:
        raise DataError(
            f"The draws, with the sampler's statistics, would be {count:,} values; the limit is "
            f"{MOST_HELD:,}. Ask for fewer draws or chains; for many groups, bm.exact needs none."
        )
    for name in problem.priors.keys() & sizes.keys():
        if sizes[name] > MOST_ELEMENTS:
            raise DataError(
                f"{name} has {sizes[name]:,} elements; the limit is {MOST_ELEMENTS:,}. "
                "Use bm.exact."
            )

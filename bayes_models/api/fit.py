"""`fit` and `build`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_models.api.executors import progress_bar, run_all, seed_from
from bayes_models.errors import ConvergenceError, DataError
from bayes_models.inputs.settings import refuse_if_too_many, whole
from bayes_models.problem import Problem
from bayes_models.problem.preparation import prepare
from bayes_models.reference.propriety import check_posterior
from bayes_models.sampling.run import Settings

if TYPE_CHECKING:
    from bayes_models.api.fitted import Fit

MOST_COUPLED = 2_000


def fit(
    model: str,
    *,
    data: Any = None,
    priors: Mapping[str, Any] | None = None,
    by: Any = None,
    missing: str = "raise",
    draws: int = 1000,
    tune: int | None = None,
    chains: int = 4,
    seed: int | None = None,
    progress: bool | None = None,
    executor: Any = None,
    **inputs: Any,
) -> "Fit":
    """Sample a model's posterior by NUTS.

    Parameters
    ----------
    model
        One of `bm.models()`.
    data
        A DataFrame (pandas or Dask), or the path of a CSV, TSV, Excel or Parquet file. Inputs
        that are strings then name its columns.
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
        By default a bar appears on long work, in a terminal or a notebook.
    executor
        A `concurrent.futures` executor, for the groups of ``by``.
    **inputs
        The model's own: see `bm.describe`.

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
    with progress_bar(f"Fitting {model}", progress) as report:
        problem = _checked(prepare(model, inputs, data=data, priors=priors, by=by, missing=missing))
        _refuse_if_too_large(problem, settings)

        from bayes_models.api.fitted import Fit
        from bayes_models.sampling.sampler import sample

        parts = problem.split()
        seeds = np.random.SeedSequence(seed).spawn(len(parts))
        if problem.rows.groups is None:
            runs = [sample(problem, settings, seeds[0], report)]
        else:
            jobs = [(part, settings, each) for part, each in zip(parts, seeds, strict=True)]
            runs = run_all(sample, jobs, executor, report)
    result = Fit(problem, runs, seed)
    if not result.diagnostics.trustworthy:
        problems = " ".join(result.diagnostics.problems[:4])
        raise ConvergenceError(f"The draws cannot be trusted. {problems}", result)
    return result


def build(
    model: str,
    *,
    data: Any = None,
    priors: Mapping[str, Any] | None = None,
    missing: str = "raise",
    **inputs: Any,
) -> Any:
    """The plain ``pm.Model`` on the user's own parameters, to sample or extend by hand.

    The arguments are those of `fit`. The likelihood is a ``Potential`` on sufficient statistics.
    """
    problem = _checked(prepare(model, inputs, data=data, priors=priors, missing=missing))

    from bayes_models.builders.shared.model import Model
    from bayes_models.builders.shared.plan import make_plan

    return Model(make_plan(problem, vectors=False), plain=True).pymc


def _checked(problem: Problem) -> Problem:
    return replace(problem, notes=(*problem.notes, *check_posterior(problem)))


def _refuse_if_too_large(problem: Problem, settings: Settings) -> None:
    sizes = {name: len(p.levels or "1") for name, p in problem.parameters.items()}
    length = settings.draws + (settings.tune or 0)
    count = settings.chains * length * sum(sizes.values()) * len(problem.rows.groups or "1")
    cure = "Ask for fewer draws or chains; for many groups, bm.exact needs none."
    refuse_if_too_many(count, "Draws times parameters", cure)
    for name in problem.priors.keys() & sizes.keys():
        if sizes[name] > MOST_COUPLED:
            raise DataError(
                f"{name} has {sizes[name]:,} elements; the limit is {MOST_COUPLED:,}. Use bm.exact."
            )

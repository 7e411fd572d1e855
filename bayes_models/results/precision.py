"""The columns of a summary that measure the sampler's own precision."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from bayes_models.inputs.rows import Array
from bayes_models.parameters import Parameter
from bayes_models.problem import Problem
from bayes_models.sampling.diagnostics import MIXING, mixing_of
from bayes_models.sampling.run import Run


def precision_table(problem: Problem, runs: Sequence[Run], labels: list[str]) -> pd.DataFrame:
    """The Monte Carlo error of the mean, the ESS and R-hat of each summary row."""
    found = [_of_run(each, run) for each in problem.parameters.values() for run in runs]
    return pd.DataFrame(np.vstack(found), labels, ["mcse_mean", *MIXING])


def _of_run(parameter: Parameter, run: Run) -> Array:
    draws = run.draws[parameter.name]
    # ESS and R-hat go by ranks, which a power of a parameter shares with it.
    mixing = run.mixing.get(parameter.source or parameter.name)
    errors = []
    for each in np.moveaxis(draws.reshape(*draws.shape[:2], -1), -1, 0):
        # ArviZ takes draws that span less than 1e-15 to be constant.
        unit = np.ptp(each) or 1.0
        errors.append(unit * array_stats.mcse((each - each[0, 0]) / unit))
    return np.column_stack([errors, mixing_of(draws) if mixing is None else mixing])

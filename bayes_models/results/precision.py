"""The columns of a summary that measure the sampler's own precision."""

from collections.abc import Sequence

import numpy as np
from arviz_stats.base import array_stats

from bayes_models.inputs.rows import Array
from bayes_models.parameters import Parameter
from bayes_models.sampling.diagnostics import MIXING, mixing_of
from bayes_models.sampling.run import Run

PRECISION = ["mcse_mean", *MIXING]


def precision_of(parameter: Parameter, runs: Sequence[Run]) -> Array:
    """`PRECISION` for each summary row of a parameter."""
    return np.vstack([_of_run(parameter, run) for run in runs])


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

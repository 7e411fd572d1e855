"""Summaries of draws."""

import numpy as np
from arviz_stats.base import array_stats

from bayes_models.inputs.rows import Array
from bayes_models.inputs.settings import choice, probability
from bayes_models.parameters import Parameter
from bayes_models.sampling.diagnostics import mixing_of
from bayes_models.sampling.run import Run


def estimates(draws: Array, prob: float, interval: str = "eti") -> Array:
    """`ESTIMATES` for (chain, draw) or (chain, draw, level) draws, one row for each level."""
    tail = (1 - probability(prob)) / 2
    flat = draws.reshape(draws.shape[0] * draws.shape[1], -1).T
    ordered = np.sort(flat, axis=1)
    place = np.array([tail, 0.5, 1 - tail]) * (ordered.shape[1] - 1)
    below, above = ordered[:, np.floor(place).astype(int)], ordered[:, np.ceil(place).astype(int)]
    lower, median, upper = (below + (above - below) * (place % 1)).T
    if choice("interval", interval, ("eti", "hdi")) == "hdi":
        lower, upper = array_stats.hdi(ordered.astype(np.float64), prob).T
    if draws.dtype.kind == "i":
        lower, median, upper = np.floor(lower), np.round(median), np.ceil(upper)
    # About the median, so that the sums keep their digits near 1e9.
    gaps = ordered - median[:, None]
    return np.stack(
        [median + gaps.mean(axis=1), gaps.std(axis=1, ddof=1), lower, median, upper], axis=1
    )


def summarise_run(parameter: Parameter, run: Run) -> Array:
    """The Monte Carlo error of the mean, the ESS and R-hat, one row for each level."""
    draws = run.draws[parameter.name]
    mixing = run.mixing.get(parameter.source or parameter.name)
    levels = np.moveaxis(draws.reshape(*draws.shape[:2], -1), -1, 0)
    errors = []
    for each in levels:
        # ArviZ takes draws that span less than 1e-15 to be constant.
        unit = np.ptp(each) or 1.0
        errors.append(unit * array_stats.mcse((each - each[0, 0]) / unit))
    return np.column_stack([errors, mixing_of(draws) if mixing is None else mixing])

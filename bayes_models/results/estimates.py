"""Summaries of draws."""

import numpy as np

from bayes_models.inputs.rows import Array
from bayes_models.inputs.settings import choice, probability
from bayes_models.threads import for_each

#: Draws times levels that a thread sorts at once.
_CELLS = 30_000


def estimates(draws: Array, prob: float, interval: str = "eti") -> Array:
    """`ESTIMATES` for (chain, draw) or (chain, draw, level) draws, one row for each level."""
    tail = (1 - probability(prob)) / 2
    ordered = np.moveaxis(draws, (0, 1), (-2, -1)).copy(order="C")
    ordered = ordered.reshape(-1, draws.shape[0] * draws.shape[1])
    # One sort serves all three quantiles, and is several times quicker than np.quantile.
    step = max(_CELLS // ordered.shape[1], 1)
    for_each(lambda first: ordered[first : first + step].sort(), range(0, len(ordered), step))
    place = np.array([tail, 0.5, 1 - tail]) * (ordered.shape[1] - 1)
    below, above = ordered[:, np.floor(place).astype(int)], ordered[:, np.ceil(place).astype(int)]
    lower, median, upper = (below + (above - below) * (place % 1)).T
    if choice("interval", interval, ("eti", "hdi")) == "hdi":
        from arviz_stats.base import array_stats

        lower, upper = array_stats.hdi(ordered.astype(np.float64), prob).T
    if draws.dtype.kind == "i":
        lower, median, upper = np.floor(lower), np.round(median), np.ceil(upper)
    # About the median, so that the sums keep their digits near 1e9.
    gaps = ordered.astype(np.float64, copy=False)
    gaps -= median[:, None]
    shift, count = gaps.mean(axis=1), gaps.shape[1]
    # A mean is within one sd of the median, so this difference loses at most a bit.
    variance = (np.einsum("ij,ij->i", gaps, gaps) - count * shift**2) / (count - 1)
    return np.stack([median + shift, np.sqrt(variance), lower, median, upper], axis=1)

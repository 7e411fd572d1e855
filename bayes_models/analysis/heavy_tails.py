"""Whether the mean and the sd of a regression's finding can be estimated from its draws.

A generalised Pareto distribution is fitted to each tail. Draws estimate a mean reliably if its
shape k is below 0.7, and there is no variance from 0.5 on (Vehtari et al. 2024, JMLR 25).
"""

import numpy as np

from bayes_models.inputs.rows import Array
from bayes_models.reference.tails import Tails

#: The k beyond which there is no mean, and no sd. A new outcome's own noise may be as skewed as a
#: lognormal's, which looks heavier than it is, so it loses its moments only where it surely has to.
K_OF_A_FINDING, K_OF_A_NEW_OUTCOME = (0.7, 0.5), (1.0, 1.0)
#: A tail is fitted if it reaches this many times as far from the median as its 97.5% point does.
#: A normal's reaches about twice as far, and one with k = 0.5 ten times.
_FAR = 3.0
_CAUSE = "a few extreme draws would decide it (their Pareto k is high)"


def tails_of(draws: Array, limits: tuple[float, float] = K_OF_A_FINDING) -> Tails:
    """With an element for each quantity. The first axis runs over draws."""
    columns = draws.reshape(len(draws), -1)
    # Some of the draws are enough to place the bulk.
    with np.errstate(over="ignore", invalid="ignore"):
        bulk = np.sort(columns[:: max(len(columns) // 500, 1)], axis=0)
        low, median, high = bulk[(np.array([0.025, 0.5, 0.975]) * len(bulk)).astype(int)]
        indexes = np.full((2, columns.shape[1]), np.inf)
        ends = ((-1, low, columns.min(axis=0)), (1, high, columns.max(axis=0)))
        for side, (sign, near, far) in enumerate(ends):
            for j in np.flatnonzero(
                np.isinf(far) | (abs(far - median) > _FAR * abs(near - median))
            ):
                k = _pareto_k(sign * (columns[:, j] - median[j]))
                # The order of the first moment that is missing.
                indexes[side, j] = 1 if k > limits[0] else 2 if k > limits[1] else np.inf
    lower, upper = indexes.reshape(2, *draws.shape[1:])
    return Tails(lower, upper, cause=_CAUSE)


def _pareto_k(gaps: Array) -> float:
    """Of the upper tail. Mostly tied draws, as of a rare count, have no tail to fit."""
    from arviz_stats.base import array_stats

    if not np.isfinite(gaps).all():
        return np.inf
    if len(gaps) < 100 or len(np.unique(gaps[gaps > 0])) < len(gaps) / 10:
        return 0.0
    k = array_stats.pareto_khat(gaps[None] / gaps.max(), r_eff=1.0, tail="right")
    return float(np.nan_to_num(k, nan=np.inf))

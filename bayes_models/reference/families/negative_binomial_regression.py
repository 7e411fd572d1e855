"""Negative binomial regression on the log rate."""

import numpy as np
import scipy
from scipy.special import betaln, digamma, xlogy

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.reference.distributions.base import Closed
from bayes_models.reference.families import poisson_regression

expected, limits = poisson_regression.expected, poisson_regression.limits


def outcome(rows: Rows, values: Values) -> Closed:
    alpha = values["alpha"]
    return Closed(scipy.stats.nbinom, alpha, alpha / (alpha + expected(rows, values)))


def pointwise(rows: Rows, values: Values) -> Array:
    """From the mean, since SciPy's probability rounds to 1 as alpha grows."""
    y, alpha, mean = rows["y"], values["alpha"], expected(rows, values)
    # The binomial coefficient is costly. If all rows share alpha, each count needs it only once.
    counts, which = np.unique(y, return_inverse=True) if alpha.shape[1] == 1 else (y, slice(None))
    ways = -np.log(alpha + counts) - betaln(alpha, counts + 1)
    log_odds = values["eta"] - np.log(alpha)
    return (
        ways[:, which]
        + xlogy(y, rows["exposure"])
        + y * log_odds
        - (alpha + y) * np.log1p(mean / alpha)
    )


def scores(rows: Rows, values: Values) -> Values:
    y, alpha, mean = rows["y"], values["alpha"], expected(rows, values)
    excess = (y - mean) / (alpha + mean)
    counts, which = np.unique(y, return_inverse=True)
    of_ways = (digamma(alpha + counts) - digamma(alpha)) @ np.bincount(which, rows.weights)
    of_alpha = of_ways - (np.log1p(mean / alpha) + excess) @ rows.weights
    return {"eta": alpha * excess * rows.weights, "alpha": of_alpha[:, None]}

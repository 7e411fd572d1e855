"""Each link of a probability, as the distribution of a latent error (Agresti 2013, section 7.1)."""

from functools import reduce
from operator import iadd, imul

import numpy as np
from scipy.special import log_ndtr, ndtr

from bayes_models.inputs.rows import Array


def chance_below(link: str, x: Array) -> Array:
    """The probability that the error is less than x."""
    with np.errstate(over="ignore"):
        if link != "logit":
            return ndtr(x) if link == "probit" else -np.expm1(-np.exp(x))
        # In place, this is four times as quick as SciPy's expit.
        odds_against = np.negative(x, dtype=np.float64)
        np.exp(odds_against, out=odds_against)
    odds_against += 1
    return np.reciprocal(odds_against, out=odds_against)


def log_below(link: str, x: Array) -> Array:
    """The log probability that the error is less than x."""
    if link == "cloglog":
        # Further left it underflows, and the answer is x to the last digit.
        with np.errstate(over="ignore", divide="ignore"):
            return np.where(x < -700, x, np.log(-np.expm1(-np.exp(x))))
    return log_logistic(x) if link == "logit" else log_ndtr(x)


def log_logistic(*each: Array) -> Array:
    """The sum of SciPy's log_expit of each, to within 1e-16 and several times as quickly."""
    factors = (1 + np.exp(-np.abs(x)) for x in each)
    return reduce(iadd, (np.minimum(x, 0.0) for x in each)) - np.log(reduce(imul, factors))


def log_above(link: str, x: Array) -> Array:
    """The log probability that it is greater."""
    return -np.exp(x) if link == "cloglog" else log_below(link, -x)

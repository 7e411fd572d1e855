"""Weibull regression on the log scale, right-censored: an accelerated failure time model."""

import numpy as np
import scipy
from scipy.special import gammaln

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.reference import censoring
from bayes_models.reference.distributions.base import Closed
from bayes_models.reference.families import gamma_regression
from bayes_models.reference.tails import Given, Moments

limits, exact_fit = censoring.limits, gamma_regression.exact_fit


def outcome(rows: Rows, values: Values) -> Closed:
    return Closed(scipy.stats.weibull_min, values["shape"], scale=np.exp(values["eta"]))


def pointwise(rows: Rows, values: Values) -> Array:
    """The log of a Weibull time has the extreme value distribution."""
    log_y, shape = np.log(rows["y"]), values["shape"]
    w = (log_y - values["eta"]) * shape
    return np.where(rows["censored"], 0, np.log(shape) - log_y + w) - np.exp(w)


def expected(rows: Rows, values: Values) -> Array:
    return np.exp(values["eta"] + gammaln(1 + 1 / values["shape"]))


def simulate(rows: Rows, values: Values, rng: np.random.Generator) -> Values:
    times = np.exp(
        values["eta"] + np.log(rng.standard_exponential(values["eta"].shape)) / values["shape"]
    )
    return censoring.watched_as_before(rows, times)


def tail_indexes(given: Given) -> Moments:
    cause = "a Weibull mean soars as the shape falls, and the data leave the shape in doubt"
    return given.growing_with("shape", lambda order, shape: gammaln(1 + order / shape), cause)

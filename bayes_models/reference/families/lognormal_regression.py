"""Normal regression for the log of a time or an amount, right-censored."""

import numpy as np
import scipy
from scipy.special import log_ndtr

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.reference import censoring
from bayes_models.reference.distributions.base import Closed
from bayes_models.reference.families import gamma_regression
from bayes_models.reference.tails import Given, Moments

limits, exact_fit = censoring.limits, gamma_regression.exact_fit


def outcome(rows: Rows, values: Values) -> Closed:
    return Closed(scipy.stats.lognorm, values["sigma"], scale=np.exp(values["eta"]))


def log_density(y: Array, values: Values) -> Array:
    """Of amounts that are seen in full."""
    z = (np.log(y) - values["eta"]) / values["sigma"]
    return -np.square(z) / 2 - np.log(values["sigma"]) - np.log(y * np.sqrt(2 * np.pi))


def pointwise(rows: Rows, values: Values) -> Array:
    found, cut = log_density(rows["y"], values), rows["censored"] == 1
    if cut.any():
        below = (values["eta"] - np.log(rows["y"])) / values["sigma"]
        found[:, cut] = log_ndtr(below[:, cut])
    return found


def expected(rows: Rows, values: Values) -> Array:
    return np.exp(values["eta"] + values["sigma"] ** 2 / 2)


def simulate(rows: Rows, values: Values, rng: np.random.Generator) -> Values:
    times = outcome(rows, values).rvs(values["eta"].shape, rng)
    return censoring.watched_as_before(rows, times)


def tail_indexes(given: Given) -> Moments:
    cause = "a lognormal mean grows as exp(sigma ** 2 / 2), and the data leave sigma in doubt"
    return given.growing_with("sigma", lambda order, sigma: (order * sigma) ** 2 / 2, cause)

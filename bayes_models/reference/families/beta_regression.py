"""Beta regression on the log odds of the mean."""

import numpy as np
import scipy
from scipy.special import expit, gammaln, logit

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.reference.distributions.base import Closed


def shapes(values: Values) -> tuple[Array, Array]:
    """The beta distribution's two, each from its own side, since a mean near 1 rounds."""
    concentration = values["concentration"]
    return concentration * expit(values["eta"]), concentration * expit(-values["eta"])


def outcome(rows: Rows, values: Values) -> Closed:
    return Closed(scipy.stats.beta, *shapes(values))


def pointwise(rows: Rows, values: Values) -> Array:
    y, (a, b) = rows["y"], shapes(values)
    log_beta = gammaln(a) + gammaln(b) - gammaln(values["concentration"])
    return (a - 1) * np.log(y) + (b - 1) * np.log1p(-y) - log_beta


def expected(rows: Rows, values: Values) -> Array:
    return expit(values["eta"])


def exact_fit(rows: Rows) -> Array:
    return logit(rows["y"])

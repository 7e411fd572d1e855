"""Gamma regression on the log mean."""

import numpy as np
import scipy
from scipy.special import gammaln

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.reference.distributions.base import Closed


def expected(rows: Rows, values: Values) -> Array:
    return np.exp(values["eta"])


def outcome(rows: Rows, values: Values) -> Closed:
    return Closed(scipy.stats.gamma, values["shape"], scale=np.exp(values["eta"]) / values["shape"])


def log_density(y: Array, values: Values) -> Array:
    """Written out, since SciPy would take the gamma function of a shared shape for every row."""
    shape = values["shape"]
    standard = shape * y / np.exp(values["eta"])
    return shape * np.log(standard) - standard - gammaln(shape) - np.log(y)


def pointwise(rows: Rows, values: Values) -> Array:
    return log_density(rows["y"], values)


def exact_fit(rows: Rows) -> Array:
    return np.log(np.where(rows["y"] > 0, rows["y"], np.nan))

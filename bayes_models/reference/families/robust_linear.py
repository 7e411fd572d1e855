"""Regression with Student t errors."""

import numpy as np
import scipy

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.reference.distributions.base import Closed


def outcome(rows: Rows, values: Values) -> Closed:
    return Closed(scipy.stats.t, values["nu"], values["eta"], values["sigma"])


def pointwise(rows: Rows, values: Values) -> Array:
    """SciPy's density at zero, once for each point, and the rest for each row."""
    nu, sigma = values["nu"], values["sigma"]
    peak = scipy.stats.t.logpdf(0, nu) - np.log(sigma)
    return peak - (nu + 1) / 2 * np.log1p(np.square((rows["y"] - values["eta"]) / sigma) / nu)


def expected(rows: Rows, values: Values) -> Array:
    """The centre, which is the mean wherever there is one."""
    return values["eta"]

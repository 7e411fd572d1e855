"""Regression with Student t errors."""

import numpy as np
import scipy

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.reference.distributions.base import Closed
from bayes_models.reference.families.linear import whole_scale
from bayes_models.reference.tails import (
    Given,
    Moments,
    Tails,
)


def outcome(rows: Rows, values: Values) -> Closed:
    return Closed(scipy.stats.t, values["nu"], values["eta"], whole_scale(rows, values))


def pointwise(rows: Rows, values: Values) -> Array:
    """SciPy's density at zero, once for each point, and the rest for each row."""
    nu, sigma = values["nu"], whole_scale(rows, values)
    peak = scipy.stats.t.logpdf(0, nu) - np.log(sigma)
    return peak - (nu + 1) / 2 * np.log1p(np.square((rows["y"] - values["eta"]) / sigma) / nu)


def expected(rows: Rows, values: Values) -> Array:
    """The centre, which is the mean wherever there is one."""
    return values["eta"]


def tail_indexes(given: Given) -> Moments:
    """A Student t has the moments of order below nu."""
    nu = given.lowest("nu") if "nu" in given.parameters else np.inf
    cause = "the errors may have so few degrees of freedom, nu, that they have none"
    return Moments(outcome=Tails(nu, nu, cause=cause))

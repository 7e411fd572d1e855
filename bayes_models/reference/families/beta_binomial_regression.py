"""Beta-binomial regression on the log odds of the mean."""

import numpy as np
import scipy
from scipy.special import betaln, gammaln

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.reference.distributions.base import Closed
from bayes_models.reference.families import beta_regression, logistic

limits = logistic.limits
#: Up to this shape, a difference of log gamma functions keeps its digits, and is the quicker.
_MODERATE = 1000


def outcome(rows: Rows, values: Values) -> Closed:
    return Closed(scipy.stats.betabinom, rows["n"], *beta_regression.shapes(values))


def pointwise(rows: Rows, values: Values) -> Array:
    """As three binomial coefficients, since SciPy's loses its digits at a high concentration."""
    y, n, concentration = rows["y"], rows["n"], values["concentration"]
    a, b = beta_regression.shapes(values)
    # If all rows share the concentration, each number of trials needs its coefficient only once.
    shared = concentration.shape[1] == 1
    trials, which = np.unique(n, return_inverse=True) if shared else (n, slice(None))
    return _log_ways(a, y) + _log_ways(b, n - y) - _log_ways(concentration, trials)[:, which]


def _log_ways(shape: Array, count: Array) -> Array:
    """The log of ``shape + count - 1`` choose ``count``."""
    if shape.max(initial=0) < _MODERATE:
        return gammaln(shape + count) - gammaln(shape) - gammaln(count + 1)
    return -np.log(shape + count) - betaln(shape, count + 1)


def expected(rows: Rows, values: Values) -> Array:
    return rows["n"] * beta_regression.expected(rows, values)

"""Beta-binomial regression on the log odds of the mean."""

import numpy as np
import scipy
from scipy.special import betaln

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.reference.distributions.base import Closed
from bayes_models.reference.families import beta_regression, logistic

limits = logistic.limits


def outcome(rows: Rows, values: Values) -> Closed:
    return Closed(scipy.stats.betabinom, rows["n"], *beta_regression.shapes(values))


def expected(rows: Rows, values: Values) -> Array:
    return rows["n"] * beta_regression.expected(rows, values)


def _log_multisets(kinds: Array, size: Array) -> Array:
    """The log of the binomial coefficient ``(kinds + size - 1) choose size``."""
    return -np.log(kinds + size) - betaln(kinds, size + 1)


def pointwise(rows: Rows, values: Values) -> Array:
    """As Polya's urn, since SciPy's two beta functions cancel as the concentration grows."""
    y, n, (a, b) = rows["y"], rows["n"], beta_regression.shapes(values)
    ways = _log_multisets(a, y) + _log_multisets(b, n - y)
    return ways - _log_multisets(values["concentration"], n)

"""Beta-binomial regression on the log odds of the mean."""

import scipy

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.reference.distributions.base import Closed
from bayes_models.reference.families import beta_regression, logistic

limits = logistic.limits


def outcome(rows: Rows, values: Values) -> Closed:
    return Closed(scipy.stats.betabinom, rows["n"], *beta_regression.shapes(values))


def expected(rows: Rows, values: Values) -> Array:
    return rows["n"] * beta_regression.expected(rows, values)

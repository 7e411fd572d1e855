"""Poisson regression for the counts above zero, and a chance of zero."""

import numpy as np

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.reference.distributions.zeros import Hurdle, log_hurdle
from bayes_models.reference.families import poisson_regression as counts


def _chance_of_some(rows: Rows, values: Values) -> Array:
    return -np.expm1(-counts.expected(rows, values))


def outcome(rows: Rows, values: Values) -> Hurdle:
    return Hurdle(values["zero"], counts.outcome(rows, values))


def pointwise(rows: Rows, values: Values) -> Array:
    above = counts.pointwise(rows, values) - np.log(_chance_of_some(rows, values))
    return log_hurdle(rows["y"], values["zero"], above)


def expected(rows: Rows, values: Values) -> Array:
    return (1 - values["zero"]) * counts.expected(rows, values) / _chance_of_some(rows, values)


def limits(rows: Rows) -> Array:
    """As the mean falls, a count above zero is ever more surely one."""
    return np.where(rows["y"] > 0, -1.0 * (rows["y"] == 1), np.nan)

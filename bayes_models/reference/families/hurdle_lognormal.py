"""Lognormal regression for the amounts above zero, and a chance of zero."""

import numpy as np

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.reference.distributions.zeros import Hurdle, log_hurdle
from bayes_models.reference.families import hurdle_gamma
from bayes_models.reference.families import lognormal_regression as amounts

limits, exact_fit, tail_indexes = hurdle_gamma.limits, amounts.exact_fit, amounts.tail_indexes


def outcome(rows: Rows, values: Values) -> Hurdle:
    return Hurdle(values["zero"], amounts.outcome(rows, values))


def pointwise(rows: Rows, values: Values) -> Array:
    y = rows["y"]
    return log_hurdle(y, values["zero"], amounts.log_density(np.where(y > 0, y, np.nan), values))


def expected(rows: Rows, values: Values) -> Array:
    return (1 - values["zero"]) * amounts.expected(rows, values)

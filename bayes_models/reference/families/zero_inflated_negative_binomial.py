"""Negative binomial regression with structural zeros."""

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.reference.distributions.zeros import ZeroInflated, log_inflated
from bayes_models.reference.families import negative_binomial_regression as counts

limits = counts.limits


def outcome(rows: Rows, values: Values) -> ZeroInflated:
    return ZeroInflated(values["zero"], counts.outcome(rows, values))


def pointwise(rows: Rows, values: Values) -> Array:
    return log_inflated(rows["y"], values["zero"], counts.pointwise(rows, values))


def expected(rows: Rows, values: Values) -> Array:
    return (1 - values["zero"]) * counts.expected(rows, values)

"""Exponential regression on the log rate, right-censored."""

import numpy as np

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.reference.distributions.base import Closed
from bayes_models.reference.models import exponential


def _rates(values: Values) -> Values:
    return {"rate": np.exp(values["eta"])}


def outcome(rows: Rows, values: Values) -> Closed:
    return exponential.outcome(rows, _rates(values))


def pointwise(rows: Rows, values: Values) -> Array:
    return np.where(rows["censored"], 0, values["eta"]) - rows["y"] * np.exp(values["eta"])


def simulate(rows: Rows, values: Values, rng: np.random.Generator) -> Values:
    return exponential.simulate(rows, _rates(values), rng)


def limits(rows: Rows) -> Array:
    censored = rows["censored"] == 1
    return np.where(rows["y"] > 0, -1.0 * censored, np.where(censored, np.nan, 1.0))

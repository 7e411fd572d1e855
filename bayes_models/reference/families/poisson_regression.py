"""Poisson regression on the log rate."""

import numpy as np
import scipy
from scipy.special import gammaln, xlogy

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.reference.distributions.base import Closed


def expected(rows: Rows, values: Values) -> Array:
    return rows["exposure"] * np.exp(values["eta"])


def outcome(rows: Rows, values: Values) -> Closed:
    return Closed(scipy.stats.poisson, expected(rows, values))


def pointwise(rows: Rows, values: Values) -> Array:
    y = rows["y"]
    return (
        y * values["eta"] - expected(rows, values) + (xlogy(y, rows["exposure"]) - gammaln(y + 1))
    )


def scores(rows: Rows, values: Values) -> Values:
    return {"eta": rows.weights * (rows["y"] - expected(rows, values))}


def limits(rows: Rows) -> Array:
    return np.where(rows["exposure"] > 0, -1.0 * (rows["y"] == 0), np.nan)

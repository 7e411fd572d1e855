"""Binomial regression on the log odds."""

import numpy as np
import scipy
from scipy.special import betaln, expit, log_expit

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.reference.distributions.base import Closed


def outcome(rows: Rows, values: Values) -> Closed:
    return Closed(scipy.stats.binom, rows["n"], expit(values["eta"]))


def pointwise(rows: Rows, values: Values) -> Array:
    """From the log odds, since the probability itself rounds to 1."""
    y, n, eta = rows["y"], rows["n"], values["eta"]
    return n * log_expit(eta) - (n - y) * eta - (np.log1p(n) + betaln(y + 1, n - y + 1))


def expected(rows: Rows, values: Values) -> Array:
    return rows["n"] * expit(values["eta"])


def limits(rows: Rows) -> Array:
    return np.where(rows["n"] > 0, 1.0 * (rows["y"] == rows["n"]) - (rows["y"] == 0), np.nan)

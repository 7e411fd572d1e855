"""Binomial regression on the log odds, or with another link."""

import numpy as np
import scipy
from scipy.special import betaln

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.reference.distributions.base import Closed
from bayes_models.reference.links import chance_below, log_above, log_below


def outcome(rows: Rows, values: Values, link: str) -> Closed:
    return Closed(scipy.stats.binom, rows["n"], chance_below(link, values["eta"]))


def pointwise(rows: Rows, values: Values, link: str) -> Array:
    """From the predictor, since the probability itself rounds to 1."""
    y, n, eta = rows["y"], rows["n"], values["eta"]
    ways = -np.log1p(n) - betaln(y + 1, n - y + 1)
    if link == "logit":
        return n * log_below(link, eta) - (n - y) * eta + ways
    with np.errstate(over="ignore"):
        failures = (n - y) * np.where(y < n, log_above(link, eta), 0)
        return y * log_below(link, eta) + failures + ways


def scores(rows: Rows, values: Values, link: str) -> Values | None:
    if link != "logit":
        return None
    return {"eta": rows.weights * (rows["y"] - expected(rows, values, link))}


def expected(rows: Rows, values: Values, link: str) -> Array:
    chance = chance_below(link, values["eta"])
    return chance if (rows["n"] == 1).all() else rows["n"] * chance


def limits(rows: Rows) -> Array:
    return np.where(rows["n"] > 0, 1.0 * (rows["y"] == rows["n"]) - (rows["y"] == 0), np.nan)

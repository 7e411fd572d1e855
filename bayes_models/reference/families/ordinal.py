"""The category is the interval between cutpoints in which eta plus a latent error falls."""

import numpy as np

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.reference.distributions.categories import Categories
from bayes_models.reference.links import chance_below, log_above, log_below, log_logistic


def _edges(values: Values) -> Array:
    return np.pad(values["cutpoint"], ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))


def _log_within(lower: Array, upper: Array, link: str) -> Array:
    """As a difference of the two smaller probabilities, which keeps the digits."""
    with np.errstate(all="ignore"):
        if link == "cloglog":
            right = lower > 0
            wide = np.where(right, log_above(link, lower), log_below(link, upper))
            narrow = np.where(right, log_above(link, upper), log_below(link, lower))
        else:
            # The error is symmetric, so an interval has the chance of its mirror image.
            wide = log_below(link, np.minimum(upper, -lower))
            narrow = log_below(link, np.minimum(lower, -upper))
        return wide + np.log(-np.expm1(np.where(wide > -np.inf, narrow - wide, -np.inf)))


def probabilities(rows: Rows, values: Values, link: str) -> Array:
    """Worked out a category at a time, along the rows, which is several times as quick."""
    cutpoints, eta = values["cutpoint"].T[..., None], values["eta"]
    below = np.empty((len(cutpoints) + 2, *np.broadcast_shapes(eta.shape, cutpoints[0].shape)))
    below[0], below[-1], inner = 0, 1, below[1:-1]
    if link == "logit" and np.abs(cutpoints).max() < 300:
        # One exponential serves all the cutpoints.
        with np.errstate(over="ignore"):
            np.multiply(np.exp(-cutpoints), np.exp(eta), out=inner)
        inner += 1
        np.reciprocal(inner, out=inner)
    else:
        inner[...] = chance_below(link, cutpoints - eta)
    return np.moveaxis(np.diff(below, axis=0), 0, -1)


def outcome(rows: Rows, values: Values, link: str) -> Categories:
    return Categories(probabilities(rows, values, link))


def pointwise(rows: Rows, values: Values, link: str) -> Array:
    edges, y, eta = _edges(values), rows["y"].astype(int), values["eta"]
    lower, upper = edges.take(y, axis=1) - eta, edges.take(y + 1, axis=1) - eta
    if link != "logit":
        return _log_within(lower, upper, link)
    # The logistic's chance between them is F(upper) (1 - F(lower)) (1 - exp(lower - upper)).
    with np.errstate(all="ignore"):
        of_gap = np.log(-np.expm1(-np.diff(edges))).take(y, axis=1)
        return log_logistic(upper, -lower) + of_gap


def scores(rows: Rows, values: Values, link: str) -> Values | None:
    if link != "logit":
        return None
    edges, y, eta = _edges(values), rows["y"].astype(int), values["eta"]
    of_upper = chance_below(link, eta - edges.take(y + 1, axis=1)) * rows.weights
    of_lower = chance_below(link, edges.take(y, axis=1) - eta) * rows.weights
    is_in = y[:, None] == np.arange(edges.shape[1] - 1)
    of_gap = (rows.weights @ is_in) / np.expm1(np.diff(edges))
    of_cutpoints = (of_upper @ is_in + of_gap)[:, :-1] - (of_lower @ is_in + of_gap)[:, 1:]
    return {"eta": of_lower - of_upper, "cutpoint": of_cutpoints}


def limits(rows: Rows) -> Array:
    return 1.0 * (rows["y"] == len(rows.levels["y"]) - 1) - (rows["y"] == 0)

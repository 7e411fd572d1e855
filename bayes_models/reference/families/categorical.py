"""Baseline-category logits (Agresti 2013, Categorical Data Analysis, section 8.1)."""

import numpy as np
from scipy.special import log_softmax

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.reference.distributions.categories import Categories


def _log_odds(values: Values) -> Array:
    """Against the first category, as (category, point, row): sums over the first axis are quick."""
    others = np.moveaxis(values["eta"], -1, 0)
    return np.stack([np.zeros(others.shape[1:]), *others])


def probabilities(rows: Rows, values: Values) -> Array:
    """SciPy's softmax, in place."""
    odds = _log_odds(values)
    odds -= odds.max(axis=0)
    np.exp(odds, out=odds)
    odds /= odds.sum(axis=0)
    return np.moveaxis(odds, 0, -1)


def outcome(rows: Rows, values: Values) -> Categories:
    return Categories(probabilities(rows, values))


def pointwise(rows: Rows, values: Values) -> Array:
    return log_softmax(_log_odds(values), axis=0)[rows["y"].astype(int), :, np.arange(rows.count)].T


def limits(rows: Rows) -> Array:
    signs = np.where(rows["y"] == np.arange(len(rows.levels["y"]))[:, None], 1.0, -1.0)
    signs[0] *= -1
    return signs

"""Pareto-smoothed leave-one-out for many rows at once (Vehtari et al. 2024, JMLR 25).

The Pareto fits and their quantiles are ArviZ's, and the results equal those of its ``loo``. That
sorts and normalises all the draws of one row at a time; here only the tails are sorted, and the
sums are taken for all the rows together.
"""

from dataclasses import dataclass
from types import FunctionType

import numpy as np
from arviz_stats.base import array_stats

from bayes_models.errors import DataError
from bayes_models.inputs.rows import Array

#: ArviZ's Pareto fit, with NumPy's log of a sum in place of SciPy's, whose checks of its argument
#: take longer than the rest of the fit.
_fit_pareto = FunctionType(
    array_stats._gpdfit.__code__,
    {**array_stats._gpdfit.__globals__, "logsumexp": np.logaddexp.reduce},
    argdefs=array_stats._gpdfit.__defaults__,
)


@dataclass(frozen=True)
class Smoothed:
    """For each row."""

    elpd: Array
    pareto_k: Array
    #: Normalised, as (row, draw).
    log_weights: Array


def log_mean_exp(log_likelihood: Array) -> Array:
    """Over the last axis."""
    top = log_likelihood.max(axis=-1, keepdims=True)
    top = np.where(np.isfinite(top), top, 0.0)
    with np.errstate(divide="ignore"):
        return top[..., 0] + np.log(np.exp(log_likelihood - top).mean(axis=-1))


def good_k(draws: int) -> float:
    """The largest Pareto k at which this many draws give a reliable estimate."""
    return float(min(1 - 1 / np.log10(draws), 0.7))


def smoothed(log_likelihood: Array, efficiency: float) -> Smoothed:
    """From log likelihoods shaped (row, draw), and the effective share of the draws."""
    count = log_likelihood.shape[1]
    length = min(int(array_stats._get_ps_tails(count, efficiency, tail="right")), count - 1)
    if length < 5:
        raise DataError(f"LOO needs at least 25 draws; the fit has {count}. Ask for more.")
    least = log_likelihood.min(axis=1, keepdims=True)
    log_ratios = least - log_likelihood
    places = np.argpartition(log_ratios, count - length - 1, axis=1)[:, -length - 1 :]
    order = np.argsort(np.take_along_axis(log_ratios, places, axis=1), axis=1)
    places = np.take_along_axis(places, order, axis=1)
    raw = np.take_along_axis(log_ratios, places, axis=1)

    ratios, levels = np.exp(raw), np.arange(0.5, length) / length
    cutoffs, tails, shapes = ratios[:, 0], ratios[:, 1:].copy(), np.empty(len(raw))
    for i, excess in enumerate(tails - cutoffs[:, None]):
        with np.errstate(all="ignore"):
            shapes[i], scale = _fit_pareto(excess)
        if np.isfinite(shapes[i]):
            tails[i] = array_stats._gpinv(levels, shapes[i], scale, cutoffs[i])
    # The fit fails where the ratios underflow, which is as heavy as a tail can be; and where they
    # are all equal, which is as light.
    failed = ~np.isfinite(shapes)
    with np.errstate(divide="ignore"):
        log_tails = np.where(failed[:, None], raw[:, 1:], np.minimum(np.log(tails), 0))
    shapes[failed] = np.where(raw[failed, 0] < -1, np.inf, 0.0)

    np.put_along_axis(log_ratios, places[:, 1:], log_tails, axis=1)
    log_total = np.log(np.exp(log_ratios).sum(axis=1))
    log_ratios -= log_total[:, None]
    # Outside the tail, a draw's ratio times its likelihood is the least likelihood.
    gains = np.column_stack([log_tails - raw[:, 1:], np.full(len(raw), np.log(count - length))])
    elpd = least[:, 0] + log_mean_exp(gains) + np.log(length + 1) - log_total
    return Smoothed(elpd, shapes, log_ratios)

"""Compare one parameter's draws with its reference marginal, in Monte Carlo errors.

Every comparison is the mean of some function of the draws. Its variance is the one that a correct
sampler would have, divided by ArviZ's effective sample size for that function.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from arviz_stats.base import array_stats
from scipy.special import kolmogorov, ndtr, ndtri, rel_entr

from bayes_models.formatting import number
from bayes_models.inputs.rows import Array
from bayes_models.parameters import SUPPORTS
from bayes_models.reference.distributions.base import LEVELS, WEIGHTS
from bayes_models.reference.distributions.mixtures import Points

QUANTILES = (0.025, 0.25, 0.5, 0.75, 0.975)
_RANKS = ndtr(np.linspace(-3.5, 3.5, 141))
_MOMENT_LEVELS = np.clip(LEVELS, 1e-9, 1 - 1e-9)


@dataclass(frozen=True)
class Check:
    """One comparison, of the ``kind`` mean, sd, quantile, cdf or joint, and what it found."""

    label: str
    kind: str
    z: float
    ess: float
    finding: str


def effective_size(values: Array) -> float:
    """Of a (chain, draw) array, and never more than its size."""
    if values.shape[1] < 4:
        return 0.0
    return float(min(np.nan_to_num(array_stats.ess(values, method="mean")), values.size))


@lru_cache(maxsize=2 * len(QUANTILES))
def _indicator_size(flags: bytes, chains: int) -> float:
    """Remembered, since sigma's indicators are those of sigma2."""
    return effective_size(1.0 * np.frombuffer(flags, bool).reshape(chains, -1))


def gap(values: Array, mean: float, variance: float, extra: float = 0.0) -> tuple[float, float]:
    """z for the mean of (chain, draw) values, and their ESS. ``extra`` is the reference's error."""
    ess = effective_size(values)
    return float((values.mean() - mean) / np.sqrt(variance / max(ess, 1) + extra)), ess


def weighted_error(values: Array, weights: Array) -> float:
    """The variance of a self-normalised importance estimate of the mean."""
    return float(weights**2 @ (values - weights @ values) ** 2)


def normal_scores(marginal: Any, draws: Array, logs: Array | None, support: str) -> Array:
    """``ndtri(cdf(draws))``, which is standard normal if the draws are right.

    Whole numbers, and draws that have rounded to the end of their range, stand for an interval of
    probability, and get a random place in it.
    """
    x = (draws if logs is None else logs).astype(np.float64)
    if marginal.discrete:
        below, above = marginal.cdf(x - 1), marginal.cdf(x)
        return _score(below + np.random.default_rng(0).random(x.shape) * (above - below))

    def cdf(at: Array) -> Array:
        return marginal.cdf(at) if logs is None else marginal.cdf_of_log(at, support != "positive")

    # The distribution function is costly for a mixture, and smooth in the draws' own ranks.
    ordered = np.sort(x, axis=None)
    knots = np.unique([ordered[0], *ordered[(_RANKS * x.size).astype(int)], ordered[-1]])
    at_knots = _score(cdf(knots))
    scores = np.interp(x, knots, at_knots)
    # Not so across the gap between two modes, or over many orders of magnitude.
    middles = (knots[1:] + knots[:-1]) / 2
    bent = np.abs(_score(cdf(middles)) - (at_knots[1:] + at_knots[:-1]) / 2) > 0.005
    redo = np.append(bent, False)[np.searchsorted(knots, x, side="right") - 1]
    scores[redo] = _score(cdf(x[redo]))
    if logs is None and support != "real":
        lower, upper = SUPPORTS[support]
        precision = np.finfo(draws.dtype)
        for end, inner in ((0.0, lower + precision.tiny), (1.0, upper - 64 * precision.eps)):
            rounded = x >= inner if end else x <= inner
            if rounded.any():
                edge = marginal.cdf(np.float64(inner))
                scores[rounded] = _score(
                    edge + np.random.default_rng(0).random(rounded.sum()) * (end - edge)
                )
    return scores


def _score(probability: Array) -> Array:
    return ndtri(np.clip(probability, 1e-12, 1 - 1e-12))


def compare_marginal(label: str, marginal: Any, draws: Array, scores: Array) -> list[Check]:
    """Mean, sd, five quantiles and the whole distribution function."""
    mean, sd = float(marginal.mean()), float(marginal.std())
    sample = isinstance(marginal, Points) and not marginal.discrete

    def own_error(function: Callable[[Array], Array]) -> float:
        return weighted_error(function(marginal.values), marginal.weights) if sample else 0.0

    def as_scores(x: Array) -> Array:
        return ndtri(np.clip(marginal.cdf(x), 1e-4, 1 - 1e-4))

    def standardised(x: Array) -> Array:
        return (x - mean) / sd

    # Where the tails are heavy, a few draws decide the sample's moments, or there are none.
    fourth = _fourth_moment(marginal, mean, sd)
    raw = fourth < 6
    values, scale = (standardised(draws), standardised) if raw else (scores, as_scores)
    checks = compare_standard(
        label,
        values,
        fourth - 1 if raw else 2.0,
        own_error(scale),
        own_error(lambda x: scale(x) ** 2),
    )
    exact = marginal.ppf(np.array(QUANTILES))
    found = np.quantile(draws, QUANTILES)
    sizes = []
    for level, right, seen in zip(QUANTILES, exact, found, strict=True):
        extra = own_error(lambda x, right=right: x <= right)  # type: ignore[misc]
        below = scores <= ndtri(level)
        ess, share = _indicator_size(below.tobytes(), len(below)), below.mean()
        sizes.append(1 / (1 / max(ess, 1) + extra / (level * (1 - level))))
        # The root of the binomial deviance is close to normal even for a share of 2.5%.
        deviance = 2 * sizes[-1] * (rel_entr(share, level) + rel_entr(1 - share, 1 - level))
        z = np.sign(share - level) * np.sqrt(abs(deviance))
        spread = exact[-2] - exact[1]
        finding = f"{level:.1%} quantile {number(seen, spread)} instead of {number(right, spread)}"
        checks.append(Check(label, "quantile", float(-z), ess, finding))

    steps = ndtr(np.sort(scores, axis=None)) - (np.arange(scores.size) + 0.5) / scores.size
    distance = np.abs(steps).max()
    chance = kolmogorov(distance * np.sqrt(min(sizes[1:-1])))
    z = -ndtri(chance / 2) if chance > 1e-300 else 2 * distance * np.sqrt(min(sizes[1:-1]))
    finding = f"distribution function off by up to {distance:.3f}"
    return [*checks, Check(label, "cdf", float(z), checks[-3].ess, finding)]


def compare_standard(
    label: str, values: Array, square_variance: float, *extra: float
) -> list[Check]:
    """Check that (chain, draw) values have mean 0 and sd 1."""
    shift, ratio = values.mean(), values.std()
    where = f"mean {abs(shift):.2f} sd too {'high' if shift > 0 else 'low'}"
    width = f"sd {abs(ratio - 1):.0%} too {'large' if ratio > 1 else 'small'}"
    return [
        Check(label, "mean", *gap(values, 0, 1, *extra[:1]), where),
        Check(label, "sd", *gap((values - shift) ** 2, 1, square_variance, *extra[1:]), width),
    ]


def _fourth_moment(marginal: Any, mean: float, sd: float) -> float:
    """Standardised; infinite if the quantiles do not account for the variance."""
    if marginal.discrete or not 0 < sd < np.inf or np.spacing(abs(mean)) > sd / 100:
        return np.inf
    x = (marginal.ppf(_MOMENT_LEVELS) - mean) / sd
    fourth = WEIGHTS @ x**4
    return float(fourth) if abs(WEIGHTS @ x**2 - 1) < 0.03 and fourth > 1.5 else np.inf

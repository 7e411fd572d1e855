"""Compare each parameter's draws with its reference marginal.

The variance of each statistic is the one that a correct sampler would have, not the draws' own.
"""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
from scipy.special import kolmogorov, ndtr, ndtri, rel_entr

from bayes_models.formatting import number
from bayes_models.inputs.rows import Array
from bayes_models.parameters import SUPPORTS
from bayes_models.reference.distributions.base import LEVELS, WEIGHTS, Distribution
from bayes_models.reference.distributions.mixtures import Points
from bayes_models.reference.solution import Solution
from bayes_models.reference.solving import conditional
from bayes_models.validation.draws import Draws
from bayes_models.validation.evidence import (
    Check,
    Estimates,
    Evidence,
    effective_size,
    shift_in_words,
    stretch_in_words,
    variance_of_weighted_mean,
    z_of_mean,
)

QUANTILES = (0.025, 0.25, 0.5, 0.75, 0.975)
_MOST_PLOTTED = 12
#: The ranks among the draws at which the distribution function is evaluated and interpolated.
_KNOTS = ndtr(np.linspace(-3.5, 3.5, 141))


def compare_marginals(draws: Draws, solution: Solution, found: Evidence) -> None:
    """Add the checks of every summary row."""
    for name, values in draws.values.items():
        parameter, unconstrained = draws.problem.parameters[name], draws.unconstrained.get(name)
        for i, label in enumerate(parameter.labels(draws.group)):
            marginal = solution.marginals[name][i] if parameter.axes else solution.marginals[name]
            at = (..., i) if parameter.axes else ...
            x, interval = values[at], np.full(2, np.nan)
            if parameter.axes and parameter.role == "recovered":
                # Given the other parameters its distribution is known, which is a sharper test.
                given = conditional(draws.problem, draws.flat, [i])[:, 0]
                found.checks += _mean_and_sd(label, _conditional_scores(given, x), 2.0)
            else:
                u = None if unconstrained is None else unconstrained[at]
                scores = normal_scores(marginal, x, u, parameter.support)
                found.checks += _moments(label, marginal, x, scores)
                found.checks += _quantiles(label, marginal, x, scores)
                interval = marginal.ppf(np.array([0.025, 0.975]))
            found.exact[label] = Estimates(float(marginal.mean()), float(marginal.std()), *interval)
            if len(found.pairs) < _MOST_PLOTTED:
                found.pairs[label] = x, marginal


def normal_scores(
    marginal: Distribution, draws: Array, unconstrained: Array | None, support: str
) -> Array:
    """``ndtri(cdf(draws))``, which is standard normal if the draws are right.

    Whole numbers, and draws that have rounded to the end of their range, stand for an interval of
    probability and get a random place in it: Dunn and Smyth (1996), Randomized quantile residuals.
    """
    x = (draws if unconstrained is None else unconstrained).astype(np.float64)
    if marginal.discrete:
        return _random_scores(marginal.cdf(x - 1), marginal.cdf(x))
    if unconstrained is not None:
        return _interpolated_scores(lambda u: marginal.cdf_of_log(u, support != "positive"), x)
    scores = _interpolated_scores(marginal.cdf, x)
    (lower, upper), precision = SUPPORTS[support], np.finfo(draws.dtype)
    lowest, highest = lower + precision.tiny, upper - 64 * precision.eps
    if (low := x <= lowest).any():
        scores[low] = _random_scores(np.zeros(low.sum()), marginal.cdf(np.float64(lowest)))
    if (high := x >= highest).any():
        scores[high] = _random_scores(marginal.cdf(np.float64(highest)), np.ones(high.sum()))
    return scores


def _interpolated_scores(cdf: Callable[[Array], Array], x: Array) -> Array:
    """A mixture's distribution function is costly, and mostly smooth between the draws' ranks."""
    ordered = np.sort(x, axis=None)
    knots = np.unique([ordered[0], *ordered[(_KNOTS * x.size).astype(int)], ordered[-1]])
    at_knots = _score(cdf(knots))
    scores = np.interp(x, knots, at_knots)
    # It is not across the gap between two modes, or over many orders of magnitude.
    middles = (knots[1:] + knots[:-1]) / 2
    bent = np.abs(_score(cdf(middles)) - (at_knots[1:] + at_knots[:-1]) / 2) > 0.005
    redo = np.append(bent, False)[np.searchsorted(knots, x, side="right") - 1]
    scores[redo] = _score(cdf(x[redo]))
    return scores


def _conditional_scores(given: Distribution, x: Array) -> Array:
    """A draw stands for all the values that round to it, which near 0 or 1 can be most of them."""
    ends = (np.nextafter(x.ravel(), end).astype(float) for end in (-np.inf, np.inf))
    return _random_scores(*map(given.cdf, ends)).reshape(x.shape)


def _random_scores(below: Array, above: Array) -> Array:
    width = above - below
    return _score(below + np.random.default_rng(0).random(width.shape) * width)


def _score(probability: Array) -> Array:
    return ndtri(np.clip(probability, 1e-12, 1 - 1e-12))


def _reference_variance(marginal: Distribution, function: Callable[[Array], Array]) -> float:
    """Of the reference's own mean of a function: zero unless it is an importance sample."""
    if isinstance(marginal, Points) and not marginal.discrete:
        return variance_of_weighted_mean(function(marginal.values), marginal.weights)
    return 0.0


def _moments(label: str, marginal: Distribution, draws: Array, scores: Array) -> list[Check]:
    """The mean and sd of the draws; or, where a few draws would decide those, of their scores."""
    mean, sd = float(marginal.mean()), float(marginal.std())
    kurtosis = _kurtosis(marginal, mean, sd)
    light_tails = kurtosis < 6

    def standardised(x: Array) -> Array:
        return (x - mean) / sd if light_tails else ndtri(np.clip(marginal.cdf(x), 1e-4, 1 - 1e-4))

    return _mean_and_sd(
        label,
        standardised(draws) if light_tails else scores,
        kurtosis - 1 if light_tails else 2.0,
        _reference_variance(marginal, standardised),
        _reference_variance(marginal, lambda x: standardised(x) ** 2),
    )


def _mean_and_sd(
    label: str, values: Array, square_variance: float, of_mean: float = 0, of_square: float = 0
) -> list[Check]:
    """Check that (chain, draw) values have mean 0 and sd 1. The last two: the reference's error."""
    shift, squares = values.mean(), (values - values.mean()) ** 2
    stretch = stretch_in_words(values.std())
    return [
        Check(label, "mean", *z_of_mean(values, 0, 1, of_mean), shift_in_words(shift)),
        Check(label, "sd", *z_of_mean(squares, 1, square_variance, of_square), stretch),
    ]


def _kurtosis(marginal: Distribution, mean: float, sd: float) -> float:
    """Infinite if the quantiles do not account for the variance, which the far tail then holds."""
    if marginal.discrete or not 0 < sd < np.inf or np.spacing(abs(mean)) > sd / 100:
        return np.inf
    x = (marginal.ppf(np.clip(LEVELS, 1e-9, 1 - 1e-9)) - mean) / sd
    fourth = WEIGHTS @ x**4
    return float(fourth) if abs(WEIGHTS @ x**2 - 1) < 0.03 and fourth > 1.5 else np.inf


def _quantiles(label: str, marginal: Distribution, draws: Array, scores: Array) -> list[Check]:
    """The share of the draws below each of five quantiles, and Kolmogorov's largest gap."""
    exact, seen = marginal.ppf(np.array(QUANTILES)), np.quantile(draws, QUANTILES)
    spread = exact[-2] - exact[1]
    checks, sizes = [], []
    for level, right, ours in zip(QUANTILES, exact, seen, strict=True):
        below = scores <= ndtri(level)
        ess, share = _indicator_size(below.tobytes(), len(below)), below.mean()
        # The number of independent draws with the error of both sides together.
        theirs = _reference_variance(marginal, partial(np.greater_equal, right))
        sizes.append(1 / (1 / max(ess, 1) + theirs / (level * (1 - level))))
        # The root of the binomial deviance is close to normal even for a share of 2.5%.
        deviance = 2 * sizes[-1] * (rel_entr(share, level) + rel_entr(1 - share, 1 - level))
        z = np.sign(level - share) * np.sqrt(abs(deviance))
        finding = f"{level:.1%} quantile {number(ours, spread)} instead of {number(right, spread)}"
        checks.append(Check(label, "quantile", float(z), ess, finding))

    gaps = ndtr(np.sort(scores, axis=None)) - (np.arange(scores.size) + 0.5) / scores.size
    distance = np.abs(gaps).max()
    statistic = distance * np.sqrt(min(sizes[1:-1]))
    chance = kolmogorov(statistic)
    z = -ndtri(chance / 2) if chance > 1e-300 else 2 * statistic
    finding = f"distribution function off by up to {distance:.3f}"
    return [*checks, Check(label, "cdf", float(z), checks[QUANTILES.index(0.5)].ess, finding)]


@lru_cache(maxsize=2 * len(QUANTILES))
def _indicator_size(flags: bytes, chains: int) -> float:
    """The ESS of indicators. Remembered, since sigma's are those of sigma2."""
    return effective_size(1.0 * np.frombuffer(flags, bool).reshape(chains, -1))

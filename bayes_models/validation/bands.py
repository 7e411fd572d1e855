"""Simultaneous bands for the ECDF of integer ranks, with their exact coverage.

Sailynoja, Burkner and Vehtari (2022), Graphical test for discrete uniformity and its applications
in goodness-of-fit evaluation and multiple sample comparison, Statistics and Computing 32.
"""

import numpy as np
from scipy import stats

from bayes_models.inputs.rows import Array


def counts_below(ranks: Array, possible: int) -> Array:
    """For each rank 0..possible-1, how many are at most that."""
    return np.bincount(ranks, minlength=possible).cumsum()


def _levels(possible: int) -> Array:
    return np.arange(1, possible + 1) / possible


def pointwise_band(count: int, possible: int, level: float) -> tuple[Array, Array]:
    """The counts whose chance in either binomial tail is above ``level``."""
    binomial = stats.binom(count, _levels(possible)[:-1])
    lower = binomial.ppf(level * (1 + 1e-9))
    upper = count - stats.binom.ppf(level * (1 + 1e-9), count, 1 - _levels(possible)[:-1])
    return np.append(lower, count).astype(int), np.append(upper, count).astype(int)


def coverage(lower: Array, upper: Array) -> float:
    """The chance that uniform ranks stay inside at every point.

    Their counts are independent Poisson counts, given the total.
    """
    count, rate = int(upper[-1]), upper[-1] / len(upper)
    step = stats.poisson.pmf(np.arange(int(rate + 12 * np.sqrt(rate)) + 12), rate)
    chances = np.eye(1, count + 1)[0]
    for low, high in zip(lower, upper, strict=True):
        chances = np.convolve(chances, step)[: count + 1]
        chances[:low] = chances[high + 1 :] = 0
    return float(chances[count] / stats.poisson.pmf(count, count))


def p_value(ranks: Array, possible: int) -> float:
    """The chance that uniform ranks would stray as far, anywhere along their ECDF."""
    below, levels = counts_below(ranks, possible)[:-1], _levels(possible)[:-1]
    tails = (
        stats.binom.cdf(below, len(ranks), levels),
        stats.binom.sf(below - 1, len(ranks), levels),
    )
    least = float(np.min(tails))
    if least < 1e-10:
        # The exact coverage would round to 1, so Bonferroni's bound stands in.
        return 2 * possible * least
    return float(np.clip(1 - coverage(*pointwise_band(len(ranks), possible, least)), least, 1))


def simultaneous_band(count: int, possible: int, false_alarm: float) -> tuple[Array, Array]:
    """The narrowest such band that uniform ranks leave with at most this chance."""
    # Bisection for the pointwise level, between Bonferroni's and no correction at all.
    safe, unsafe = false_alarm / possible / 2, false_alarm
    for _ in range(10):
        level = np.sqrt(safe * unsafe)
        holds = coverage(*pointwise_band(count, possible, level)) >= 1 - false_alarm
        safe, unsafe = (level, unsafe) if holds else (safe, level)
    return pointwise_band(count, possible, safe)

"""What the checks find, and the Monte Carlo errors in which they measure it.

Every comparison is the mean of some function of the draws, against its value under the posterior.
Its error comes from the effective sample size of Vehtari et al. (2021), Rank-normalization,
folding, and localization: an improved R-hat, Bayesian Analysis 16.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from arviz_stats.base import array_stats

from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.reference.distributions.base import Distribution

type Kind = Literal["mean", "sd", "quantile", "cdf", "joint"]

#: With fewer effective draws, a shift of a fifth of an sd would more often be missed than caught.
ENOUGH_ESS = 400


@dataclass(frozen=True)
class Check:
    """One comparison."""

    label: str
    kind: Kind
    #: The gap in Monte Carlo errors: standard normal if the draws are right.
    z: float
    #: How many independent draws would make an equally sharp comparison.
    ess: float
    #: What is wrong, in words, should z be too large.
    finding: str
    #: Group effects can number thousands. They get a threshold of their own, so that allowing
    #: for so many comparisons does not blunt those of the other parameters.
    of_effects: bool = False


class Estimates(NamedTuple):
    """One row of a summary, with a 95% interval."""

    mean: float = np.nan
    sd: float = np.nan
    lower: float = np.nan
    upper: float = np.nan


@dataclass
class Evidence:
    """All that a validation has found so far."""

    checks: list[Check] = field(default_factory=list)
    #: Reasons to fail, and reasons not to pass, other than the checks.
    faults: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    #: By summary row: the reference's estimates, and the draws with its marginal for the plot.
    exact: dict[str, Estimates] = field(default_factory=dict)
    pairs: dict[str, tuple[Array, Distribution]] = field(default_factory=dict)


@dataclass(frozen=True)
class WeightedSample:
    """Weighted points that stand for the reference posterior."""

    values: Values
    #: They sum to one.
    weights: Array
    #: Random points have a Monte Carlo error of their own; those of a quadrature rule do not.
    random: bool


def effective_size(values: Array) -> float:
    """Of a (chain, draw) array, and never more than its size."""
    if values.shape[1] < 4:
        return 0.0
    return float(min(np.nan_to_num(array_stats.ess(values, method="mean")), values.size))


def z_of_mean(
    values: Array, mean: float, variance: float, reference_variance: float = 0.0
) -> tuple[float, float]:
    """z for the mean of (chain, draw) values that should have these moments, and their ESS.

    ``reference_variance`` is that of ``mean`` itself, if it is an estimate.
    """
    ess = effective_size(values)
    error = np.sqrt(variance / max(ess, 1) + reference_variance)
    return float((values.mean() - mean) / error), ess


def variance_of_weighted_mean(values: Array, weights: Array) -> float:
    """By the delta method: Owen (2013), Monte Carlo theory, methods and examples, chapter 9."""
    return float(weights**2 @ (values - weights @ values) ** 2)


def shift_in_words(sds: float) -> str:
    """A finding about the mean."""
    return f"mean {abs(sds):.2f} sd too {'high' if sds > 0 else 'low'}"


def stretch_in_words(ratio: float) -> str:
    """A finding about the sd, from its ratio to the right one."""
    return f"sd {abs(ratio - 1):.0%} too {'large' if ratio > 1 else 'small'}"

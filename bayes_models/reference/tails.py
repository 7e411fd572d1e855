"""How heavy the tails of a posterior are, which decides whether it has a mean and an sd.

A density that falls off as ``x ** -(a + 1)`` has moments of every order below ``a``, its tail
index, and none from ``a`` on. A mean needs an index above 1, and an sd one above 2. Draws cannot
show this, since their mean is always a number, so it is worked out from the model.

This file has the arithmetic of tail indexes, and the types of a reference's ``tail_indexes``.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from bayes_models.inputs.rows import Array
from bayes_models.priors import Prior
from bayes_models.reference import Summary
from bayes_models.reference.distributions.base import Index as Selection

#: A tail index: one number, or one for each group or level.
type Index = float | Array

FEW_DATA = "with so few data the likelihood falls off slowly, and the prior does not cut it short"
FEW_GROUPS = "so few groups leave a long tail on the sd between them"
#: Beyond this many sds lies 3e-5 of a normal distribution.
_REACH = 4.0


@dataclass(frozen=True)
class Tails:
    """The tail indexes of one quantity. By default every moment exists."""

    lower: Index = np.inf
    upper: Index = np.inf
    #: For a positive quantity, the tail index of its reciprocal.
    zero: Index = np.inf
    #: Why a tail is heavy, as a clause of a sentence.
    cause: str = FEW_DATA
    #: True if the indexes hold for all but a sliver of the posterior, in which they are lower.
    nearly: bool = False

    @property
    def index(self) -> Array:
        """That of the heavier tail."""
        return np.asarray(np.minimum(self.lower, self.upper))

    @property
    def missing(self) -> str | None:
        """What does not exist: "mean or sd", "sd" or None."""
        least = self.index.min()
        return "mean or sd" if least <= 1 else "sd" if least <= 2 else None

    def power(self, exponent: float) -> Tails:
        """Of ``x ** exponent``, for a positive x."""
        upper, zero = (self.upper, self.zero) if exponent > 0 else (self.zero, self.upper)
        return replace(self, upper=upper / abs(exponent), zero=zero / abs(exponent))

    def plus(self, other: Tails) -> Tails:
        """Of a sum, or of a mixture: the heavier tail wins on each side."""
        return Tails(
            np.minimum(self.lower, other.lower),
            np.minimum(self.upper, other.upper),
            np.minimum(self.zero, other.zero),
            min(self, other, key=lambda each: each.index.min()).cause,
        )

    def negated(self) -> Tails:
        """Of ``-x``."""
        return Tails(self.upper, self.lower, cause=self.cause)

    def minus(self, other: Tails) -> Tails:
        """Of a difference."""
        return self.plus(other.negated())

    def times_noise(self) -> Tails:
        """Of this scale times a standard normal."""
        return Tails(self.upper, self.upper, cause=self.cause)

    def at(self, position: Selection) -> Tails:
        """Of some of the groups or levels."""
        ends = (self.lower, self.upper, self.zero)
        lower, upper, zero = (np.asarray(end)[position] if np.ndim(end) else end for end in ends)
        return replace(self, lower=lower, upper=upper, zero=zero)

    def mean(self, estimate: Index) -> Array:
        """The estimate if there is a mean; else infinite, or nan if both tails are to blame."""
        down, up = np.less_equal(self.lower, 1), np.less_equal(self.upper, 1)
        return np.select([down & up, up, down], [np.nan, np.inf, -np.inf], estimate)[()]

    def sd(self, estimate: Index) -> Array:
        """The estimate if there is an sd; else infinite, or nan where the mean is."""
        undefined = np.maximum(self.lower, self.upper) <= 1
        return np.select([undefined, np.less_equal(self.index, 2)], [np.nan, np.inf], estimate)[()]

    def corrected(self, estimates: Array) -> Array:
        """A copy of estimates whose last axis starts with the mean and the sd."""
        result = np.array(estimates, np.float64)
        if self.missing:
            result[..., 0], result[..., 1] = self.mean(result[..., 0]), self.sd(result[..., 1])
        return result

    def notes(self, quantity: str) -> list[str]:
        """A sentence on what does not exist and why, if anything does not."""
        if self.missing is None:
            return []
        return [
            f"The posterior of {quantity} has no finite {self.missing}: {self.cause}. "
            "Go by medians and intervals."
        ]


#: Every moment exists.
LIGHT = Tails()


def heaviest_of(tails: Sequence[Tails]) -> Tails:
    """Of the sum of several quantities."""
    heavy = [each for each in tails if each is not LIGHT]
    return reduce(Tails.plus, heavy) if heavy else LIGHT


def side_by_side(tails: Sequence[Tails], size: int) -> Tails:
    """One `Tails` for several quantities, each with ``size`` elements."""
    ends = np.empty((3, len(tails), size))
    for i, each in enumerate(tails):
        ends[0, i], ends[1, i], ends[2, i] = each.lower, each.upper, each.zero
    heaviest = tails[int(ends[:2].min(axis=(0, 2)).argmin())]
    return Tails(ends[0].ravel(), ends[1].ravel(), ends[2].ravel(), heaviest.cause, heaviest.nearly)


@dataclass(frozen=True)
class Moments:
    """The tails of what is reported about one posterior. What is left out has every moment."""

    parameters: Mapping[str, Tails] = field(default_factory=dict)
    #: The expected outcome of a row, and a new outcome.
    expected: Tails = LIGHT
    outcome: Tails = LIGHT
    #: The same for a row of a group that was not fitted.
    new_expected: Tails = LIGHT
    new_outcome: Tails = LIGHT

    def at(self, group: int) -> Moments:
        """Of one group, if the indexes run over groups."""
        outcomes = (self.expected, self.outcome, self.new_expected, self.new_outcome)
        parameters = {name: tails.at(group) for name, tails in self.parameters.items()}
        expected, outcome, new_expected, new_outcome = (tails.at(group) for tails in outcomes)
        return Moments(parameters, expected, outcome, new_expected, new_outcome)


@dataclass(frozen=True)
class Given:
    """What a reference's ``tail_indexes`` function is told."""

    summary: Summary
    priors: Mapping[str, Prior]
    #: What the priors and the reference's ``tails`` say of each parameter.
    parameters: Mapping[str, Tails]
    #: A parameter's 0.5% quantile, for a tail index that is itself uncertain, as a Student t's is.
    lowest: Callable[[str], Index]
    #: The coefficients of a regression's main predictor.
    coefficients: Sequence[str] = ()
    #: The median and the sd of a positive parameter's log: for one with a formula, in a few rows.
    log_normal: Callable[[str], tuple[Array, float]] | None = None

    def growing_with(
        self, name: str, log_moment: Callable[[Index, Array], Array], cause: str
    ) -> Moments:
        """Of an outcome whose moments outgrow every power of a positive parameter.

        ``log_moment(order, x)`` is the log of a moment where the parameter is x, up to a constant.
        Far enough out that beats any usual posterior. A moment counts as missing if it does so
        within `_REACH` sds, for what lies beyond is a sliver that no draw will reach.
        """
        assert self.log_normal is not None
        medians, sd = self.log_normal(name)
        scores = np.array([[-1.0], [1.0]]) * (_REACH + np.array([[[-0.01]], [[0.01]]]))
        near, far = np.exp(medians + sd * scores).reshape(2, 1, -1)
        orders = np.arange(0.25, 8, 0.25)[:, None]

        def tails(growth: Array) -> Tails:
            too_fast = ~(growth < 0.02 * _REACH).all(axis=1)
            index = orders[too_fast].min(initial=np.inf)
            return Tails(upper=index, cause=cause, nearly=True)

        with np.errstate(all="ignore"):
            return Moments(
                expected=tails(orders * (log_moment(1, far) - log_moment(1, near))),
                outcome=tails(log_moment(orders, far) - log_moment(orders, near)),
            )

    def location(self, name: str, scale: str) -> Tails:
        """Of a normal mean, which strays as far as its sd does unless its own prior holds it."""
        prior, spread = self.priors[name], self.parameters[scale]
        if prior.family == "NormalGivenVariance" or not prior.proper:
            return spread.times_noise()
        own = prior_tails(prior)
        return Tails(spread.upper + own.lower, spread.upper + own.upper, cause=spread.cause)

    def proportion(self, name: str, successes: Index) -> Tails:
        """Of a chance whose likelihood goes as ``x ** successes`` near zero."""
        return Tails(zero=successes + prior_tails(self.priors[name]).zero)


def prior_powers(prior: Prior) -> tuple[float, float]:
    """The powers of x that a prior's density goes as, near zero and far out."""
    if prior.family == "Power":
        return prior["exponent"], prior["exponent"]
    if prior.family == "Mixture":
        ends = [prior_powers(part) for part in prior["comp_dists"]]
        return min(low for low, _ in ends), max(high for _, high in ends)
    if prior.family == "Truncated":
        low, high = prior_powers(prior["dist"])
    else:
        low, high = _power_near_zero(prior), _power_far_out(prior)
    lower, upper = prior.support
    return np.inf if lower > 0 else low, high if np.isinf([lower, upper]).any() else -np.inf


def _power_near_zero(prior: Prior) -> float:
    if prior.family in ("Beta", "Gamma", "Weibull"):
        return prior["alpha"] - 1
    return np.inf if prior.family in ("InverseGamma", "LogNormal") else 0.0


def _power_far_out(prior: Prior) -> float:
    match prior.family:
        case "Flat" | "HalfFlat":
            return 0.0
        case "Cauchy" | "HalfCauchy":
            return -2.0
        case "StudentT" | "HalfStudentT":
            return -1 - prior["nu"]
        case "InverseGamma" | "Pareto":
            return -1 - prior["alpha"]
    return -np.inf


def prior_tails(prior: Prior) -> Tails:
    """The tails of a prior on its own. An improper one has an index of zero or less."""
    near_zero, far_out = prior_powers(prior)
    lower, upper = (-far_out - 1 if np.isinf(end) else np.inf for end in prior.support)
    return Tails(lower, upper, near_zero + 1)


def exponential_rate(prior: Prior, exponent: float) -> float:
    """The largest t for which ``exp(t * x ** exponent)`` has a mean under the prior."""
    if prior.support[1] < np.inf:
        return np.inf
    # Far out, the density goes as exp(-rate * x ** shape).
    match prior.family:
        case "Truncated":
            return exponential_rate(prior["dist"], exponent)
        case "Mixture":
            return min(exponential_rate(part, exponent) for part in prior["comp_dists"])
        case "Normal" | "HalfNormal":
            shape, rate = 2.0, 0.5 / prior["sigma"] ** 2
        case "Weibull":
            shape, rate = prior["alpha"], prior["beta"] ** -prior["alpha"]
        case "Exponential":
            shape, rate = 1.0, prior["lam"]
        case "Gamma":
            shape, rate = 1.0, prior["beta"]
        case "Laplace" | "Logistic":
            shape, rate = 1.0, 1 / prior["b" if prior.family == "Laplace" else "s"]
        case _:
            return 0.0
    return np.inf if shape > exponent else rate if shape == exponent else 0.0

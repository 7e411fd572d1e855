"""Priors in SciPy, for the reference side. The builders translate priors to PyMC on their own."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Protocol

import numpy as np
import scipy  # scipy.stats is slow to import, and loads when it is first used
from numpy.typing import ArrayLike, NDArray

from bayes_models.errors import PriorError
from bayes_models.priors.prior import Prior

type Values = NDArray[np.float64]


class Distribution(Protocol):
    """The part of a frozen SciPy distribution that we use. Each method works elementwise.

    An improper prior has only ``logpdf``, up to a constant; the others raise `PriorError`.
    """

    def logpdf(self, x: ArrayLike, /) -> Values:
        """The log density, which is -inf outside the support."""

    def cdf(self, x: ArrayLike, /) -> Values:
        """The probability below ``x``."""

    def sf(self, x: ArrayLike, /) -> Values:
        """The probability above ``x``."""

    def ppf(self, q: ArrayLike, /) -> Values:
        """The inverse of `cdf`."""

    def isf(self, q: ArrayLike, /) -> Values:
        """The inverse of `sf`."""


@lru_cache(maxsize=4096)
def distribution(prior: Prior) -> Distribution:
    """The distribution of a prior for one number."""
    return _FROZEN[prior.family](*prior.values)


#: From a family's arguments, which are PyMC's, to the distribution.
_FROZEN: dict[str, Callable[..., Distribution]] = {
    "Beta": lambda alpha, beta: scipy.stats.beta(alpha, beta),
    "Cauchy": lambda alpha, beta: scipy.stats.cauchy(alpha, beta),
    "Exponential": lambda lam: scipy.stats.expon(scale=1 / lam),
    "Gamma": lambda alpha, beta: scipy.stats.gamma(alpha, scale=1 / beta),
    "HalfCauchy": lambda beta: scipy.stats.halfcauchy(scale=beta),
    "HalfNormal": lambda sigma: scipy.stats.halfnorm(scale=sigma),
    "HalfStudentT": lambda nu, sigma: _Truncated(scipy.stats.t(nu, scale=sigma), 0, np.inf),
    "InverseGamma": lambda alpha, beta: scipy.stats.invgamma(alpha, scale=beta),
    "Laplace": lambda mu, b: scipy.stats.laplace(mu, b),
    "LogNormal": lambda mu, sigma: scipy.stats.lognorm(sigma, scale=np.exp(mu)),
    "Logistic": lambda mu, s: scipy.stats.logistic(mu, s),
    "Normal": lambda mu, sigma: scipy.stats.norm(mu, sigma),
    "Pareto": lambda alpha, m: scipy.stats.pareto(alpha, scale=m),
    "StudentT": lambda nu, mu, sigma: scipy.stats.t(nu, mu, sigma),
    "Triangular": lambda a, b, c: scipy.stats.triang((c - a) / (b - a), a, b - a),
    "Uniform": lambda lower, upper: scipy.stats.uniform(lower, upper - lower),
    "Weibull": lambda alpha, beta: scipy.stats.weibull_min(alpha, scale=beta),
    "Flat": lambda: _Improper(None),
    "HalfFlat": lambda: _Improper(0.0),
    "Power": lambda exponent: _Improper(exponent),
    "Truncated": lambda dist, lower, upper: _Truncated(distribution(dist), lower, upper),
    "Mixture": lambda w, parts: _Mixture(w, [distribution(part) for part in parts]),
    "Interpolated": lambda x, heights: _Tabulated(x, heights),
}


class _Improper:
    """Flat on the real line if ``exponent`` is None, else ``x ** exponent`` for positive x."""

    def __init__(self, exponent: float | None) -> None:
        self.exponent = exponent

    def logpdf(self, x: ArrayLike) -> Values:
        if self.exponent is None:
            return np.zeros(np.shape(x))
        return np.where(np.less(x, 0), -np.inf, scipy.special.xlogy(self.exponent, np.abs(x)))

    def _undefined(self, _: ArrayLike) -> Values:
        raise PriorError("An improper prior has no probabilities or quantiles. Give a proper one.")

    cdf = sf = ppf = isf = _undefined


class _Truncated:
    def __init__(self, base: Distribution, lower: float, upper: float) -> None:
        self.base, self.lower, self.upper = base, lower, upper
        # Far out in the upper tail the distribution function has rounded to 1, so work with
        # the probability above x there.
        in_upper_tail = base.cdf(lower) > 0.5
        self.tail, self.inverse = (base.sf, base.isf) if in_upper_tail else (base.cdf, base.ppf)
        self.start = self.tail(lower)
        self.span = self.tail(upper) - self.start

    def logpdf(self, x: ArrayLike) -> Values:
        inside = np.greater_equal(x, self.lower) & np.less_equal(x, self.upper)
        return np.where(inside, self.base.logpdf(x) - np.log(abs(self.span)), -np.inf)

    def cdf(self, x: ArrayLike) -> Values:
        return np.clip((self.tail(x) - self.start) / self.span, 0, 1)

    def sf(self, x: ArrayLike) -> Values:
        return 1 - self.cdf(x)

    def ppf(self, q: ArrayLike) -> Values:
        return self.inverse(self.start + np.multiply(q, self.span))

    def isf(self, q: ArrayLike) -> Values:
        return self.ppf(np.subtract(1, q))


class _Mixture:
    def __init__(self, weights: Sequence[float], parts: Sequence[Distribution]) -> None:
        self.weights, self.parts = np.divide(weights, sum(weights)), parts

    def logpdf(self, x: ArrayLike) -> Values:
        weighted = zip(np.log(self.weights), self.parts, strict=True)
        return np.logaddexp.reduce([log_weight + part.logpdf(x) for log_weight, part in weighted])

    def cdf(self, x: ArrayLike) -> Values:
        return np.average([part.cdf(x) for part in self.parts], axis=0, weights=self.weights)

    def sf(self, x: ArrayLike) -> Values:
        return np.average([part.sf(x) for part in self.parts], axis=0, weights=self.weights)

    def ppf(self, q: ArrayLike) -> Values:
        # A mixture's quantile lies between those of its components.
        ends = np.array([part.ppf(q) for part in self.parts])
        return _bisect(lambda x: np.less(self.cdf(x), q), ends.min(axis=0), ends.max(axis=0))

    def isf(self, q: ArrayLike) -> Values:
        ends = np.array([part.isf(q) for part in self.parts])
        return _bisect(lambda x: np.greater(self.sf(x), q), ends.min(axis=0), ends.max(axis=0))


class _Tabulated:
    """A density that is piecewise linear through the points, and zero outside them."""

    def __init__(self, x: Sequence[float], heights: Sequence[float]) -> None:
        self.x = np.array(x)
        self.heights = np.array(heights) / np.trapezoid(heights, x)
        pieces = np.diff(x) * (self.heights[1:] + self.heights[:-1]) / 2
        self.below = np.concatenate([[0], pieces.cumsum()])

    def logpdf(self, x: ArrayLike) -> Values:
        with np.errstate(divide="ignore"):
            return np.log(np.interp(np.asarray(x), self.x, self.heights, 0, 0))

    def cdf(self, x: ArrayLike) -> Values:
        within = np.clip(x, self.x[0], self.x[-1])
        i = np.searchsorted(self.x, within, side="right") - 1
        mean_height = (self.heights[i] + np.interp(within, self.x, self.heights)) / 2
        return self.below[i] + (within - self.x[i]) * mean_height

    def sf(self, x: ArrayLike) -> Values:
        return 1 - self.cdf(x)

    def ppf(self, q: ArrayLike) -> Values:
        return _bisect(lambda x: np.less(self.cdf(x), q), self.x[0], self.x[-1])

    def isf(self, q: ArrayLike) -> Values:
        return self.ppf(np.subtract(1, q))


def _bisect(too_low: Callable[[Values], NDArray[np.bool_]], low: Values, high: Values) -> Values:
    """Where ``too_low`` turns false, elementwise, to the last bit of the interval's width."""
    for _ in range(60):
        middle = (low + high) / 2
        short = too_low(middle)
        low, high = np.where(short, middle, low), np.where(short, high, middle)
    return high[()]

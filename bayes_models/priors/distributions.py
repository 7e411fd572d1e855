"""Priors in SciPy, for the reference side. The builders translate priors to PyMC on their own."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import xlogy

from bayes_models.priors.prior import Prior

_FROZEN: dict[str, Callable[..., Any]] = {
    "Beta": lambda alpha, beta: stats.beta(alpha, beta),
    "Cauchy": lambda alpha, beta: stats.cauchy(alpha, beta),
    "Exponential": lambda lam: stats.expon(scale=1 / lam),
    "Gamma": lambda alpha, beta: stats.gamma(alpha, scale=1 / beta),
    "HalfCauchy": lambda beta: stats.halfcauchy(scale=beta),
    "HalfNormal": lambda sigma: stats.halfnorm(scale=sigma),
    "HalfStudentT": lambda nu, sigma: _Truncated(stats.t(nu, scale=sigma), 0, np.inf),
    "InverseGamma": lambda alpha, beta: stats.invgamma(alpha, scale=beta),
    "Laplace": lambda mu, b: stats.laplace(mu, b),
    "LogNormal": lambda mu, sigma: stats.lognorm(sigma, scale=np.exp(mu)),
    "Logistic": lambda mu, s: stats.logistic(mu, s),
    "Normal": lambda mu, sigma: stats.norm(mu, sigma),
    "Pareto": lambda alpha, m: stats.pareto(alpha, scale=m),
    "StudentT": lambda nu, mu, sigma: stats.t(nu, mu, sigma),
    "Triangular": lambda low, high, c: stats.triang((c - low) / (high - low), low, high - low),
    "Uniform": lambda low, high: stats.uniform(low, high - low),
    "Weibull": lambda alpha, beta: stats.weibull_min(alpha, scale=beta),
    "Flat": lambda: _Improper(None),
    "HalfFlat": lambda: _Improper(0.0),
    "Power": lambda exponent: _Improper(exponent),
    "Truncated": lambda dist, lower, upper: _Truncated(distribution(dist), lower, upper),
    "Mixture": lambda w, parts: _Mixture(w, [distribution(part) for part in parts]),
    "Interpolated": lambda x, heights: _Tabulated(x, heights),
}


def distribution(prior: Prior) -> Any:
    """A prior for one number: ``logpdf`` and, if it is proper, ``cdf``, ``sf`` and ``ppf``."""
    return _frozen(prior)


@lru_cache(maxsize=4096)
def _frozen(prior: Prior) -> Any:
    return _FROZEN[prior.family](*prior.values)


class _Improper:
    def __init__(self, exponent: float | None) -> None:
        self.exponent = exponent

    def logpdf(self, x: Any) -> Any:
        if self.exponent is None:
            return np.zeros(np.shape(x))
        return np.where(np.less(x, 0), -np.inf, xlogy(self.exponent, np.abs(x)))


class _Proper:
    cdf: Any

    def sf(self, x: Any) -> Any:
        return 1 - self.cdf(x)


class _Truncated(_Proper):
    def __init__(self, base: Any, lower: float, upper: float) -> None:
        self.base, self.lower, self.upper = base, lower, upper
        # Far out in the upper tail the distribution function has rounded to 1.
        self.far = base.cdf(lower) > 0.5 and hasattr(base, "isf")
        self.tail = base.sf if self.far else base.cdf
        self.start = self.tail(lower)
        self.span = self.tail(upper) - self.start

    def logpdf(self, x: Any) -> Any:
        inside = (self.lower <= x) & (x <= self.upper)
        return np.where(inside, self.base.logpdf(x) - np.log(abs(self.span)), -np.inf)

    def cdf(self, x: Any) -> Any:
        return np.clip((self.tail(x) - self.start) / self.span, 0, 1)

    def ppf(self, q: Any) -> Any:
        return (self.base.isf if self.far else self.base.ppf)(self.start + q * self.span)


class _Mixture(_Proper):
    def __init__(self, weights: tuple[float, ...], parts: list[Any]) -> None:
        self.parts = list(zip(np.divide(weights, sum(weights)), parts, strict=True))

    def logpdf(self, x: Any) -> Any:
        return np.logaddexp.reduce([np.log(w) + part.logpdf(x) for w, part in self.parts])

    def cdf(self, x: Any) -> Any:
        return sum(w * part.cdf(x) for w, part in self.parts)

    def ppf(self, q: Any) -> Any:
        ends = np.array([part.ppf(q) for _, part in self.parts])
        return _bisect(self.cdf, q, ends.min(axis=0), ends.max(axis=0))


class _Tabulated(_Proper):
    """Piecewise linear through the points, and zero outside them."""

    def __init__(self, x: tuple[float, ...], heights: tuple[float, ...]) -> None:
        self.x = np.array(x)
        self.heights = np.array(heights) / np.trapezoid(heights, x)
        pieces = np.diff(x) * (self.heights[1:] + self.heights[:-1]) / 2
        self.below = np.concatenate([[0], pieces.cumsum()])

    def logpdf(self, x: Any) -> Any:
        with np.errstate(divide="ignore"):
            return np.log(np.interp(x, self.x, self.heights, 0, 0))

    def cdf(self, x: Any) -> Any:
        x = np.clip(x, self.x[0], self.x[-1])
        i = np.searchsorted(self.x, x, side="right") - 1
        mean_height = (self.heights[i] + np.interp(x, self.x, self.heights)) / 2
        return self.below[i] + (x - self.x[i]) * mean_height

    def ppf(self, q: Any) -> Any:
        return _bisect(self.cdf, q, self.x[0], self.x[-1])


def _bisect(cdf: Any, q: Any, low: Any, high: Any) -> Any:
    for _ in range(60):
        middle = (low + high) / 2
        short = cdf(middle) < q
        low, high = np.where(short, middle, low), np.where(short, high, middle)
    return high[()]

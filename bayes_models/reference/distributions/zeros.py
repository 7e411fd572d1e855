"""Outcomes with zeros of their own: zero inflation, and hurdles."""

from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from bayes_models.inputs.rows import Array
from bayes_models.reference.distributions.base import (
    Closed,
    Distribution,
    Index,
    Numbers,
    Seed,
    Size,
)


def log_inflated(y: ArrayLike, zero: Array, log_base: Array) -> Array:
    """The log probability of the count y, from that without the added zeros."""
    with np.errstate(divide="ignore"):
        unforced = np.log1p(-zero) + log_base
        return np.where(np.equal(y, 0), np.log(zero + np.exp(unforced)), unforced)


def log_hurdle(y: ArrayLike, zero: Array, log_above: Array) -> Array:
    """The log likelihood of y, from that given that y is above zero."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.equal(y, 0), np.log(zero), np.log1p(-zero) + log_above)


class ZeroInflated(Distribution):
    """Zero with the chance ``zero``, and else a draw of ``base``, which is never negative."""

    def __init__(self, zero: Array, base: Closed) -> None:
        self.zero, self.base, self.discrete = zero, base, base.discrete

    @cached_property
    def _factor(self) -> Array:
        """Above zero, the probabilities are the base's times this."""
        return 1 - self.zero

    def _draws_of_base(self, size: Size, rng: np.random.Generator) -> Numbers:
        return self.base.rvs(size, rng)

    @property
    def _shape(self) -> tuple[int, ...]:
        arguments = [self.zero, *self.base.args, *self.base.kwds.values()]
        return np.broadcast_shapes(*map(np.shape, arguments))

    def logpdf(self, x: ArrayLike) -> Numbers:
        return log_inflated(x, self.zero, self.base.logpdf(x))[()]

    def sf(self, x: ArrayLike) -> Numbers:
        return np.where(np.less(x, 0), 1.0, self._factor * self.base.sf(x))[()]

    def cdf(self, x: ArrayLike) -> Numbers:
        return 1 - self.sf(x)

    def ppf(self, q: ArrayLike) -> Numbers:
        with np.errstate(divide="ignore", invalid="ignore"):
            above = self.base.ppf(1 - np.subtract(1, q) / self._factor)
        return np.where(np.less_equal(q, self.cdf(0)), 0.0, above)[()]

    def mean(self) -> Numbers:
        return self._factor * self.base.mean()

    def var(self) -> Numbers:
        return self._factor * (self.base.var() + (1 - self._factor) * self.base.mean() ** 2)

    def support(self) -> Numbers:
        return np.array([0, np.inf])

    def rvs(self, size: Size = None, random_state: Seed = None) -> Numbers:
        rng, size = np.random.default_rng(random_state), self._shape if size is None else size
        return np.where(rng.random(size) < self.zero, 0.0, self._draws_of_base(size, rng))[()]

    def __getitem__(self, index: Index) -> Self:
        return type(self)(np.broadcast_to(self.zero, self._shape)[index], self.base[index])


class Hurdle(ZeroInflated):
    """Zero with the chance ``zero``, and else a draw of ``base`` that is not zero.

    A continuous base makes ``logpdf`` a log probability at zero, and a log density above it.
    """

    @cached_property
    def _factor(self) -> Array:
        return (1 - self.zero) / (self.base.sf(0) if self.discrete else 1)

    def logpdf(self, x: ArrayLike) -> Numbers:
        return log_hurdle(x, self.zero, self.base.logpdf(x) - np.log(self.base.sf(0)))[()]

    def _draws_of_base(self, size: Size, rng: np.random.Generator) -> Numbers:
        """A count is the events of a Poisson process over a unit of time. Given that there are
        some, draw the time of the first, and then the usual count for the time that is left.

        A negative binomial's events come in logarithmic clusters (Quenouille 1949, Biometrics 5).
        """
        if not self.discrete:
            return self.base.rvs(size, rng)
        rate = np.maximum(-self.base.logpdf(0), 1e-300)
        left = np.maximum(1 + np.log1p(rng.random(size) * np.expm1(-rate)) / rate, 1e-16)
        if self.base.dist.name == "poisson":
            return np.asarray(1 + rng.poisson(rate * left))
        alpha, p = self.base.args
        return np.asarray(rng.logseries(1 - p, size) + rng.negative_binomial(alpha * left, p))

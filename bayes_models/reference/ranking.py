"""Compare independent posteriors by integration."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import ndtr

from bayes_models.inputs.rows import Array
from bayes_models.reference.distributions.base import Distribution, Index

#: A quadrature rule in the quantile: ``_WEIGHTS @ g(ppf(_LEVELS))`` is about the mean of g(x).
_SCORES = np.linspace(-7, 7, 561)
_LEVELS, _WEIGHTS = ndtr(_SCORES), np.exp(-(_SCORES**2) / 2) / np.exp(-(_SCORES**2) / 2).sum()
_CELLS = 2_000_000
_MOST_RIVALS = 2000


class Rescaled(Distribution):
    """``shift + scale * x``, or ``shift + scale / x`` for a positive x. The scale is positive."""

    def __init__(self, base: Distribution, shift: float, scale: float, *, reciprocal: bool) -> None:
        self.base, self.shift, self.scale, self.reciprocal = base, shift, scale, reciprocal

    def _original(self, y: ArrayLike) -> Array:
        x = (np.asarray(y) - self.shift) / self.scale
        return 1 / np.maximum(x, 1e-300) if self.reciprocal else x

    def cdf(self, x: ArrayLike) -> Array:
        with np.errstate(over="ignore"):
            return (self.base.sf if self.reciprocal else self.base.cdf)(self._original(x))

    def ppf(self, q: ArrayLike) -> Array:
        if self.reciprocal:
            return self.shift + self.scale / np.maximum(self.base.ppf(1 - np.asarray(q)), 1e-150)
        return self.shift + self.scale * self.base.ppf(q)

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        if not self.reciprocal:
            return self.shift + self.scale * self.base.mean(), self.scale**2 * self.base.var()
        levels, weights = _LEVELS[::10], _WEIGHTS[::10] / _WEIGHTS[::10].sum()
        y = self.ppf(levels[:, None] if np.ndim(self.base.ppf(0.5)) else levels)
        return weights @ y, weights @ (y - weights @ y) ** 2

    def mean(self) -> Array:
        return self._moments[0]

    def var(self) -> Array:
        return self._moments[1]

    def __getitem__(self, index: Index) -> Rescaled:
        return Rescaled(self.base[index], self.shift, self.scale, reciprocal=self.reciprocal)


def best_of(marginals: Distribution, sign: float) -> tuple[Array, Array]:
    """For an array of distributions: the chance that each is the largest of ``sign * x``, and
    the expected shortfall from the largest.

    With M the product of the distribution functions, the chance is the integral of M d log F. On
    each step of a grid, the rise in M is shared out as the rise in log M is.
    """
    log_below = partial(_log_below, sign=sign)
    means = sign * marginals.mean()
    ends = sign * marginals.ppf(np.array([[1e-10], [1 - 1e-10]]))
    low, high = ends.min(axis=0).max(), ends.max(axis=0)
    contenders = np.flatnonzero(high >= low)
    if len(contenders) > 100:
        # Among many, the largest is surely well above the highest lower bound.
        rivals = marginals[np.argsort(-means)[:_MOST_RIVALS]]
        floors = np.sort(sign * rivals.ppf(0.5))
        floors = floors[:: max(len(floors) // 100, 1)]
        low = floors[log_below(rivals, floors).sum(axis=1) < -25].max(initial=low)
        contenders = np.flatnonzero(high >= low)
    size = max(_CELLS // 4000, 1)
    parts = [marginals[some] for some in np.array_split(contenders, len(contenders) // size + 1)]

    # Halve each step in which M rises much, in its bulk (the angle) or in its tails.
    fineness = 4000 if len(contenders) < 200 else 300
    x = np.linspace(low, high.max(), 17)
    log_top = sum(log_below(part, x).sum(axis=1) for part in parts)
    for _ in range(60):
        angle = np.arcsin(np.sqrt(np.exp(log_top)))
        tail = np.log(np.clip(-np.expm1(log_top), 1e-9, 1)) - np.clip(log_top, -20, 0)
        split = (np.diff(angle) > 2 / fineness) | (np.abs(np.diff(tail)) > 200 / fineness)
        added = np.setdiff1d((x[:-1] + x[1:])[split] / 2, x)
        if not len(added):
            break
        order = np.argsort(np.concatenate([x, added]))
        more = sum(log_below(part, added).sum(axis=1) for part in parts)
        x, log_top = np.concatenate([x, added])[order], np.concatenate([log_top, more])[order]

    rise, log_rise = np.diff(np.exp(log_top)), np.diff(log_top)
    per_log = np.divide(rise, log_rise, out=np.zeros_like(rise), where=log_rise > 0)
    chances = np.zeros(len(means))
    chances[contenders] = np.concatenate(
        [per_log @ np.diff(log_below(p, x), axis=0) for p in parts]
    )
    top = low + rise @ ((x[1:] + x[:-1]) / 2 - low) / rise.sum()
    return chances / chances.sum(), top - means


def shortfall_of(marginals: Distribution, sign: float, which: int) -> float:
    """The expected shortfall of one of them, also where its own mean is infinite.

    It is the integral of F - M, with F its own distribution function and M that of the largest.
    """
    own = marginals[which]
    medians = sign * marginals.ppf(0.5)
    rivals = [i for i in np.argsort(-medians)[:_MOST_RIVALS] if i != which]
    scores = ndtr(np.linspace(-7, 7, 2001))
    x = np.unique(sign * np.concatenate([marginals[i].ppf(scores) for i in [which, *rivals[:5]]]))
    others = marginals[np.array(rivals)]
    beaten = -np.expm1(_log_below(others, x, sign).sum(axis=1))
    return float(np.trapezoid((own.cdf(x) if sign > 0 else own.sf(-x)) * beaten, x))


def _log_below(some: Distribution, x: Array, sign: float) -> Array:
    """The log chance that ``sign * value`` is below x, as (x, distribution)."""
    chances = some.cdf(x[:, None]) if sign > 0 else some.sf(-x[:, None])
    return np.log(np.clip(chances, 1e-300, 1))


def chance_above(a: Distribution, b: Distribution) -> float:
    """The probability that a is above b."""
    return 1 - _Gap(a, b, logs=False).cdf(0.0)


def difference_of(a: Distribution, b: Distribution, levels: list[float]) -> Array:
    """The mean, the sd and the quantiles of ``a - b``."""
    gap = _Gap(a, b, logs=False)
    with np.errstate(invalid="ignore"):
        return np.array([a.mean() - b.mean(), np.sqrt(a.var() + b.var()), *map(gap.ppf, levels)])


def ratio_of(a: Distribution, b: Distribution, levels: list[float], floor: float) -> Array:
    """The same for ``a / b``, both positive. The moments leave out values of b below ``floor``."""
    below = b.ppf(_LEVELS)
    kept = below > floor
    weights, inverse = _WEIGHTS[kept] / _WEIGHTS[kept].sum(), 1 / below[kept]
    with np.errstate(invalid="ignore", over="ignore"):
        centre = weights @ inverse
        variance = weights @ (inverse - centre) ** 2
        sd = np.sqrt(a.var() * (variance + centre**2) + a.mean() ** 2 * variance)
    gap = _Gap(a, b, logs=True)
    return np.array([a.mean() * centre, sd, *(np.exp(gap.ppf(level)) for level in levels)])


class _Gap:
    """The distribution of ``a - b``, or of ``log(a) - log(b)``, by convolution."""

    def __init__(self, a: Distribution, b: Distribution, *, logs: bool) -> None:
        self.a, self.b = a, b
        self.back: Callable[[Array], Array] = np.exp if logs else np.asarray
        self.grid_a, self.grid_b = a.ppf(_LEVELS), b.ppf(_LEVELS)
        if logs:
            self.grid_a, self.grid_b = np.log(np.maximum([self.grid_a, self.grid_b], 1e-300))
        within_one_sd = np.abs(_SCORES) <= 1
        self.width_a, self.width_b = (np.ptp(x[within_one_sd]) for x in (self.grid_a, self.grid_b))

    def cdf(self, t: float) -> float:
        """It averages over the narrower of the two, so that the integrand is smooth."""
        with np.errstate(over="ignore"):
            if self.width_b < self.width_a:
                return float(_WEIGHTS @ self.a.cdf(self.back(self.grid_b + t)))
            return float(_WEIGHTS @ self.b.sf(self.back(self.grid_a - t)))

    def ppf(self, level: float) -> float:
        ends = self.grid_a[0] - self.grid_b[-1], self.grid_a[-1] - self.grid_b[0]
        close = 1e-10 * (self.width_a + self.width_b)
        return brentq(lambda t: self.cdf(t) - level, *ends, xtol=close, maxiter=500)

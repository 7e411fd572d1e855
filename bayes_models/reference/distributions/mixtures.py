"""Distributions made of many weighted pieces."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from bayes_models.inputs.rows import Array
from bayes_models.reference.distributions.base import Distribution, Numbers, Seed, Size

_CELLS = 1_000_000


def heaviest(weights: Array, neglect: float = 1e-10) -> Array:
    """The positions of all but the lightest weights, which together are below ``neglect``."""
    order = np.argsort(weights)
    return np.sort(order[np.cumsum(weights[order]) > neglect * weights.sum()])


class Mixture(Distribution):
    """Components of one family, along the only axis of their arguments."""

    def __init__(self, components: Distribution, weights: Array) -> None:
        self.components, self.weights = components, weights / weights.sum()
        self.discrete = components.discrete

    def _average(self, function: Callable[[Array], Array], x: ArrayLike) -> Numbers:
        flat, step = np.ravel(x)[:, None], max(_CELLS // len(self.weights), 1)
        parts = [function(flat[i : i + step]) @ self.weights for i in range(0, len(flat), step)]
        return np.concatenate([[], *parts]).reshape(np.shape(x))[()]

    def logpdf(self, x: ArrayLike) -> Numbers:
        with np.errstate(divide="ignore"):
            return np.log(self._average(self.components.pdf, x))

    def cdf(self, x: ArrayLike) -> Numbers:
        return np.minimum(self._average(self.components.cdf, x), 1)

    def mean(self) -> Numbers:
        return self._moments[0]

    def var(self) -> Numbers:
        return self._moments[1]

    @cached_property
    def _moments(self) -> tuple[Numbers, Numbers]:
        means = self.components.mean()
        mean = self.weights @ means
        return mean, self.weights @ (self.components.var() + (means - mean) ** 2)

    def ppf(self, q: ArrayLike) -> Numbers:
        q = np.asarray(q, np.float64)
        first, last = self.components.support()
        first, last = np.min(first), np.max(last)
        inner = np.clip(q, 1e-13, 1 - 1e-13)
        # Cantelli's inequality brackets any quantile.
        low = np.maximum(self.mean() - self.std() * np.sqrt((1 - inner) / inner) * 1.01, first)
        high = np.minimum(self.mean() + self.std() * np.sqrt(inner / (1 - inner)) * 1.01, last)
        if not np.isfinite(self.std()):
            each = self.components.ppf(inner[..., None])
            low, high = each.min(axis=-1), each.max(axis=-1)
        if self.discrete:
            # Bisection on whole numbers, as far as float64 can tell them apart.
            low, high = np.floor(low) - 1, np.ceil(high)
            while (high - low > np.maximum(1, 4 * np.spacing(high))).any():
                middle = np.floor((low + high) / 2)
                short = self.cdf(middle) < inner
                low, high = np.where(short, middle, low), np.where(short, high, middle)
            found = high
        else:
            from scipy.optimize.elementwise import find_root

            near = {"xatol": 0, "fatol": 1e-10}
            found = find_root(
                lambda x, p: self.cdf(x) - p, (low, high), args=(inner,), tolerances=near
            ).x
        # The least value may have a probability of its own, as a hurdle's zero has.
        return np.where(q <= self.cdf(first), first, np.where(q >= 1, last, found))[()]

    def rvs(self, size: Size = None, random_state: Seed = None) -> Numbers:
        rng = np.random.default_rng(random_state)
        return self.components[rng.choice(len(self.weights), size, p=self.weights)].rvs(None, rng)


class Points(Distribution):
    """Weighted values: the probabilities of whole numbers, or an importance sample."""

    def __init__(self, values: Array, weights: Array, *, discrete: bool) -> None:
        order = np.argsort(values)
        self.values, self.weights = values[order], weights[order] / weights.sum()
        self.below = np.concatenate([[0], np.minimum(self.weights.cumsum(), 1)])
        self.discrete = discrete

    def logpdf(self, x: ArrayLike) -> Numbers:
        if not self.discrete:
            # A histogram, which is only for plots.
            edges = np.linspace(self.ppf(1e-4), self.ppf(1 - 1e-4), 41)
            heights = np.diff(self.cdf(edges)) / np.diff(edges)
            return np.log(
                np.interp(np.asarray(x), (edges[1:] + edges[:-1]) / 2, heights, 0, 0) + 1e-300
            )
        at = np.minimum(np.searchsorted(self.values, x), len(self.values) - 1)
        with np.errstate(divide="ignore"):
            return np.log(self.weights[at] * (self.values[at] == x))

    def cdf(self, x: ArrayLike) -> Numbers:
        return self.below[np.searchsorted(self.values, x, side="right")]

    def ppf(self, q: ArrayLike) -> Numbers:
        return self.values[np.minimum(np.searchsorted(self.below[1:], q), len(self.values) - 1)]

    def mean(self) -> Numbers:
        return self.weights @ self.values

    def var(self) -> Numbers:
        return self.weights @ (self.values - self.mean()) ** 2

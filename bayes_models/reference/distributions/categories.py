"""The distribution of a category's position: 0 for the first, and so on."""

import numpy as np
from numpy.typing import ArrayLike

from bayes_models.inputs.rows import Array
from bayes_models.reference.distributions.base import Distribution, Index, Numbers


class Categories(Distribution):
    """An array of such distributions. The last axis of ``chances`` runs over the categories."""

    discrete = True

    def __init__(self, chances: Array) -> None:
        self.chances, self._positions = chances, np.arange(chances.shape[-1])

    def logpdf(self, x: ArrayLike) -> Numbers:
        with np.errstate(divide="ignore"):
            return np.log(np.sum(self.chances * (self._positions == np.expand_dims(x, -1)), -1))

    def cdf(self, x: ArrayLike) -> Numbers:
        return np.sum(self.chances * (self._positions <= np.expand_dims(x, -1)), -1)

    def sf(self, x: ArrayLike) -> Numbers:
        return np.sum(self.chances * (self._positions > np.expand_dims(x, -1)), -1)

    def ppf(self, q: ArrayLike) -> Numbers:
        return np.sum(self.chances.cumsum(-1)[..., :-1] < np.expand_dims(q, -1), -1, np.float64)

    def mean(self) -> Numbers:
        return self.chances @ self._positions

    def var(self) -> Numbers:
        return self.chances @ self._positions**2 - self.mean() ** 2

    def __getitem__(self, index: Index) -> Categories:
        return Categories(self.chances[index])

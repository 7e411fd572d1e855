"""The spread of the design's columns, and which of them repeat others."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayes_models.formula.matrix import Matrix
from bayes_models.inputs.rows import Array

_BLOCK = 8192
_FLAT = 1e-13


@dataclass(frozen=True)
class Geometry:
    """Means and spreads of columns. With an intercept the other columns are taken as centred."""

    means: Array
    #: The root mean square of each column, and 0 for one that does not vary.
    spread: Array
    #: The cosines between the columns.
    cosines: Array

    @classmethod
    def of(cls, matrix: Array, intercept: bool, weights: Array | None = None) -> Geometry:
        """Measure a matrix whose first column is ones if ``intercept``."""
        shares = np.ones(len(matrix)) if weights is None else weights / weights.mean()
        means = np.zeros(matrix.shape[1])
        if intercept:
            means[1:] = (shares @ matrix)[1:] / len(matrix)
        gram = np.zeros((len(means), len(means)))
        for start in range(0, len(matrix), _BLOCK):
            block = matrix[start : start + _BLOCK] - means
            block *= np.sqrt(shares[start : start + _BLOCK, None])
            gram += block.T @ block
        spread = np.sqrt(np.diag(gram) / len(matrix))
        for j in np.flatnonzero(spread < 1e-9 * np.abs(means)):
            spread[j] *= np.ptp(matrix[shares > 0, j]) > 0
        inverse = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
        return cls(means, spread, gram / len(matrix) * np.outer(inverse, inverse))

    @classmethod
    def of_matrix(cls, matrix: Matrix, weights: Array | None = None) -> Geometry:
        """Measure the fixed part of a predictor."""
        if not matrix.recipe.hides_intercept:
            return cls.of(matrix.values, matrix.has_intercept, weights)
        with_ones = np.column_stack([np.ones(len(matrix.values)), matrix.values])
        whole = cls.of(with_ones, True, weights)
        return cls(whole.means[1:], whole.spread[1:], whole.cosines[1:, 1:])

    @cached_property
    def _flat(self) -> Array:
        values, vectors = np.linalg.eigh(self.cosines)
        return np.where(np.abs(vectors) > 1e-6, vectors, 0)[:, values < _FLAT]

    @property
    def redundant(self) -> Array:
        """Which columns are constant, or a combination of the others."""
        return self._flat.any(axis=1)

    @property
    def null_space(self) -> Array:
        """The combinations of the columns, not centred, that are zero, as (column, combination)."""
        null = self._flat / np.where(self.spread > 0, self.spread, 1)[:, None]
        shift = self.means @ null
        null[0] -= np.where(np.abs(shift) > 1e-9 * np.abs(self.means) @ np.abs(null), shift, 0)
        return null

    @property
    def own_spread(self) -> Array:
        """The spread that is left in each column once the others have explained what they can."""
        values, vectors = np.linalg.eigh(self.cosines)
        inflation = (vectors[:, values >= _FLAT] ** 2 / values[values >= _FLAT]).sum(axis=1)
        spread = np.where(self.spread > 0, self.spread, np.maximum(np.abs(self.means), 1))
        return spread / np.sqrt(np.maximum(inflation, 1))

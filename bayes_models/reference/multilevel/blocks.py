"""Where a term's effects lie in the latent vector, and their prior as stacks of small matrices.

A term's columns fall into *sets* that are independent under the prior: one set of them all if they
are correlated, and otherwise a set for each. So a smooth with a hundred columns costs a hundred
numbers at each point, and not a matrix of ten thousand.
"""

from dataclasses import dataclass

import numpy as np

from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.reference.terms.base import TermReference


@dataclass(frozen=True)
class Block:
    """One term's effects in x: level by level, each with all its columns."""

    reference: TermReference
    start: int

    @property
    def shape(self) -> tuple[int, int]:
        """Levels and columns."""
        return len(self.reference.term.levels), len(self.reference.term.effects)

    @property
    def width(self) -> int:
        """The number of columns in each set."""
        return self.shape[1] if self.reference.term.correlations else 1

    @property
    def span(self) -> slice:
        """Its part of x."""
        return slice(self.start, self.start + self.shape[0] * self.shape[1])

    @property
    def places(self) -> Array:
        """The position in x of each effect, as (set, level, column)."""
        return self.sets(np.arange(self.span.stop))

    def of(self, x: Array) -> Array:
        """Its part of an array shaped (..., latent), as (..., level, column)."""
        return x[..., self.span].reshape(*x.shape[:-1], *self.shape)

    def sets(self, x: Array) -> Array:
        """Its part of an array shaped (..., latent), as (..., set, level, column)."""
        by_level = x[..., self.span].reshape(*x.shape[:-1], self.shape[0], -1, self.width)
        return by_level.swapaxes(-2, -3)

    @staticmethod
    def flat(sets: Array) -> Array:
        """The way back from `sets`, for an array with one leading axis."""
        return sets.swapaxes(1, 2).reshape(len(sets), -1)

    def precision(self, values: Values) -> Array:
        """The prior precision of one level, as (point, set, column, column)."""
        if self.width > 1:
            return self.reference.precision(values)[:, None]
        return self.reference.sds(values)[..., None, None] ** -2


# For the many matrices of one element, arithmetic is far quicker than LAPACK and BLAS.


def inverse(matrices: Array) -> Array:
    """Of each matrix in a stack."""
    return 1 / matrices if matrices.shape[-1] == 1 else np.linalg.inv(matrices)


def times(a: Array, b: Array) -> Array:
    """``a @ b``."""
    return a * b if a.shape[-1] == 1 else a @ b


def covariance_root(precisions: Array) -> Array:
    """The lower Cholesky factor of the inverse of each matrix in a stack."""
    if precisions.shape[-1] == 1:
        return precisions**-0.5
    flipped = np.linalg.cholesky(precisions[..., ::-1, ::-1])
    return np.linalg.inv(flipped).mT[..., ::-1, ::-1]

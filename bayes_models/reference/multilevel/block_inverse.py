"""The inverse of a sparse precision matrix, one term at a time.

The levels of one term are independent given everything else, so its part ``D`` of the matrix is
block diagonal and easy to invert. What is left is the Schur complement ``S = C - B' inv(D) B``:

    inv [[D,  B],  =  R R',   R = [[root(inv(D)), -inv(D) B root(inv(S))],
         [B', C]]                  [0,             root(inv(S))          ]]

With nested terms the next term's part of S is block diagonal too, so the cost is linear in the
levels. With crossed ones it is not, and S is inverted as a dense matrix.
"""

from collections.abc import Sequence

import numpy as np
from scipy import linalg, sparse

from bayes_models.errors import NoReferenceError
from bayes_models.inputs.rows import Array

#: Up to the first size dense algebra is the quicker; beyond the second it is out of reach.
_SMALL, _LARGEST_DENSE = 150, 8000


class BlockInverse:
    """Of a positive definite matrix. ``shapes`` gives (levels, columns) for its leading terms."""

    def __init__(self, matrix: sparse.csr_array, shapes: Sequence[tuple[int, int]]) -> None:
        size = matrix.shape[0]
        blocks = _leading_blocks(matrix, *shapes[0]) if shapes and size > _SMALL else None
        self._rest: BlockInverse | None = None
        if blocks is None:
            if size > _LARGEST_DENSE:
                raise NoReferenceError(
                    f"The crossed terms have too many levels: beside the largest term, the "
                    f"reference can take {_LARGEST_DENSE:,} effects, and here are {size:,}."
                )
            lower = np.linalg.cholesky(matrix.toarray())
            self._root = linalg.solve_triangular(lower, np.eye(size), lower=True).T
            #: Of the inverse.
            self.log_determinant = float(-2 * np.log(np.diag(lower)).sum())
            return
        lower = np.linalg.cholesky(blocks)
        self._root = block_diagonal(np.linalg.inv(lower).mT)
        end = self._root.shape[0]
        coupling = matrix[:end, end:]
        self._regression = self._root @ (self._root.T @ coupling)
        complement = matrix[end:, end:] - coupling.T @ self._regression
        self._rest = BlockInverse(sparse.csr_array(complement), shapes[1:])
        own = float(-2 * np.log(np.linalg.diagonal(lower)).sum())
        self.log_determinant = own + self._rest.log_determinant

    def times(self, columns: Array) -> Array:
        """The inverse times a vector, or each column of a matrix."""
        if self._rest is None:
            return self._root @ (self._root.T @ columns)
        first, rest = np.split(columns, [self._root.shape[0]])
        rest = self._rest.times(rest - self._regression.T @ first)
        return np.concatenate([self._root @ (self._root.T @ first) - self._regression @ rest, rest])

    def root(self) -> sparse.csr_array:
        """R, whose product with its transpose is the inverse."""
        if self._rest is None:
            return sparse.csr_array(self._root)
        rest = self._rest.root()
        return sparse.block_array(
            [[self._root, -self._regression @ rest], [None, rest]], format="csr"
        )


def block_diagonal(blocks: Array) -> sparse.csr_array:
    """From an array shaped (level, column, column)."""
    positions = np.arange(len(blocks) + 1)
    return sparse.bsr_array((np.ascontiguousarray(blocks), positions[:-1], positions)).tocsr()


def diagonal_blocks(matrix: sparse.csr_array, places: Array) -> Array:
    """For positions shaped (..., column), their parts of a matrix, as (..., column, column)."""
    rows, across = np.broadcast_arrays(places[..., None], places[..., None, :])
    return matrix[rows.ravel(), across.ravel()].reshape(rows.shape)


def _leading_blocks(matrix: sparse.csr_array, levels: int, columns: int) -> Array | None:
    """The first term's blocks, if nothing links one of its levels to another."""
    rows, across = matrix[: levels * columns, : levels * columns].nonzero()
    if (rows // columns != across // columns).any():
        return None
    return diagonal_blocks(matrix, np.arange(levels * columns).reshape(levels, columns))

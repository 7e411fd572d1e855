"""Plan the factorisation of a sparse positive definite matrix P, as ``T D^-1 T'``.

T is lower triangular with diagonal D: it is what Gaussian elimination leaves in the lower half of P
(Davis 2006, Direct Methods for Sparse Linear Systems, chapter 4). The plan depends only on which
entries are not zero.
"""

import numpy as np
from scipy import sparse

from bayes_models.inputs.rows import Array


def lower_half(matrix: sparse.sparray) -> sparse.csc_array:
    """With each column's rows in order."""
    lower = sparse.csc_array(sparse.tril(matrix))
    lower.sort_indices()
    return lower


def filled(pattern: sparse.csc_array, most_updates: float) -> sparse.csc_array | None:
    """The pattern of T, from that of P's lower half; None if elimination takes too many steps."""
    while True:
        below = np.diff(pattern.indptr).astype(np.int64) - 1
        if (below * (below + 1) // 2).sum() > most_updates:
            return None
        fuller = lower_half((pattern @ pattern.T).astype(bool).astype(float))
        if fuller.nnz == pattern.nnz:
            return fuller
        pattern = fuller


def columns_of(pattern: sparse.csc_array) -> Array:
    """The column of each entry."""
    return np.repeat(np.arange(pattern.shape[1]), np.diff(pattern.indptr))


def updates_of(pattern: sparse.csc_array) -> Array:
    """Rows (a, b, c, d) of positions in a filled pattern, for ``T[a] -= T[b] * T[c] / T[d]``."""
    rows, columns, size = pattern.indices.astype(np.int64), columns_of(pattern), pattern.shape[0]
    # Each entry below the diagonal is paired with itself, and with each one under it.
    below = np.flatnonzero(rows > columns)
    partners = pattern.indptr[columns[below] + 1] - below
    upper = np.repeat(below, partners)
    lower = upper + np.arange(len(upper)) - np.repeat(partners.cumsum() - partners, partners)
    changed = np.searchsorted(columns * size + rows, rows[upper] * size + rows[lower])
    return np.column_stack([changed, lower, upper, pattern.indptr[columns[upper]]])


def depths(pattern: sparse.csc_array) -> Array:
    """In a solve with T', how long a chain of other unknowns each one waits for.

    Unknowns of equal depth do not depend on one another.
    """
    rows, columns = pattern.indices, columns_of(pattern)
    rows, columns = rows[rows > columns], columns[rows > columns]
    depth = np.zeros(pattern.shape[0], np.int64)
    ends = np.searchsorted(columns, np.arange(len(depth) + 1))
    for j in np.unique(columns)[::-1]:
        depth[j] = 1 + depth[rows[ends[j] : ends[j + 1]]].max()
    return depth

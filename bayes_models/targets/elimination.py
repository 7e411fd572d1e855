"""Plan the factorisation of a sparse positive definite matrix P, as ``T D^-1 T'``.

T is lower triangular with diagonal D: it is what Gaussian elimination leaves in the lower half of P
(Davis 2006, Direct Methods for Sparse Linear Systems, chapter 4). The plan depends only on which
entries are not zero.

Here P is an information matrix H plus a prior precision. H is singular, since an intercept can be
traded against its group effects, and a wide prior would be lost in the rounding of H's entries. So
H is factorised once by itself, with exact zeros where it is singular, and the compiled density
works out what the prior adds to that factor.
"""

from typing import NamedTuple

import numpy as np
from numba import types
from scipy import sparse

from bayes_models.compile.machine_code import Code, compiled, from_python
from bayes_models.compile.memory import Doubles, Integers, advance, numba_type, pack
from bayes_models.compile.routine import Routine, signature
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
    """Rows (a, b, c, d, n) of positions in a filled pattern, for the n consecutive entries in
    ``T[a:a + n] -= T[b:b + n] * multiplier``, where the multiplier is ``T[c] / T[d]``.
    """
    rows, columns, size = pattern.indices.astype(np.int64), columns_of(pattern), pattern.shape[0]
    keys = columns * size + rows
    # A stretch is some consecutive rows of one column, which are consecutive in any other too.
    begins = (np.diff(rows, prepend=-2) != 1) | (rows == columns)
    stretch, edges = begins.cumsum() - 1, np.append(np.flatnonzero(begins), len(rows))
    # Each entry below the diagonal is paired with the rest of its stretch, and with each under it.
    below = np.flatnonzero(rows > columns)
    partners = stretch[pattern.indptr[columns[below] + 1] - 1] - stretch[below] + 1
    upper = np.repeat(below, partners)
    partner = np.repeat(stretch[below] - partners.cumsum() + partners, partners)
    partner += np.arange(len(upper))
    lower = np.maximum(edges[partner], upper)
    changed = np.searchsorted(keys, rows[upper] * size + rows[lower])
    pivot = pattern.indptr[columns[upper]]
    return np.column_stack([changed, lower, upper, pivot, edges[partner + 1] - lower])


class _Plan(NamedTuple):
    size: int
    starts: Integers
    update_count: int
    updates: Integers
    rounding: float


def factorised(
    pattern: sparse.csc_array, updates: Array, entries: Array, rounding: float
) -> tuple[Array, Array]:
    """The entries of T for a matrix that may be singular, and each update's multiplier.

    A column whose pivot falls to the share ``rounding`` of what it was becomes zero.
    """
    plan = pack(_Plan(pattern.shape[0], pattern.indptr, len(updates), updates, rounding))
    found = Routine(factorising_code(), plan, len(entries) + len(updates))(entries[None])[0]
    return found[: len(entries)], found[len(entries) :]


def factorising_code() -> Code:
    """The `routine` behind `factorised`."""
    kind = signature(types.CPointer(numba_type(_Plan)))
    return compiled("factorise", lambda: from_python(_factorise, kind))


def _factorise(entries: Doubles, factor: Doubles, table: list[_Plan]) -> int:
    plan, n = table[0], 0
    multipliers = advance(factor, plan.starts[plan.size])
    for at in range(plan.starts[plan.size]):
        factor[at] = entries[at]
    for j in range(plan.size):
        pivot = plan.starts[j]
        singular = abs(factor[pivot]) <= plan.rounding * abs(entries[pivot])
        if singular:
            for at in range(pivot, plan.starts[j + 1]):
                factor[at] = 0.0
        while n < plan.update_count and plan.updates[5 * n + 3] == pivot:
            update = advance(plan.updates, 5 * n)
            multipliers[n] = 0.0 if singular else factor[update[2]] / factor[pivot]
            for i in range(update[4]):
                factor[update[0] + i] -= factor[update[1] + i] * multipliers[n]
            n += 1
    return 1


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

"""The matrix Z, for which ``Z @ b`` is what the effects add to one predictor."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from bayes_models.inputs.rows import Array
from bayes_models.targets.records import Term


class EffectColumns:
    """Sparse for the terms with several levels, and dense for those with one, such as smooths."""

    def __init__(self, terms: Sequence[Term], rows: int, count: int) -> None:
        """``terms`` are the predictor's own, and ``count`` is the number of all the effects."""
        own = [(t, k) for t in terms if t.level_count > 1 for k in range(t.width)]
        places = np.array([t.first + t.level_of * t.width + k for t, k in own], np.int64).T.ravel()
        values = np.array([t.columns[k] for t, k in own]).T.ravel()
        starts = np.arange(rows + 1) * len(own)
        self._sparse = sparse.csr_array((values, places, starts), (rows, count))

        single = [term for term in terms if term.level_count == 1]
        #: As (column, row).
        self._dense = np.vstack([np.empty((0, rows)), *(term.columns for term in single)])
        effects = np.array([t.first + k for t in single for k in range(t.width)], np.int64)
        #: Picks the dense columns' effects from all the effects.
        self._pick = sparse.eye_array(count, format="csr")[effects]

    def times(self, b: Array) -> Array:
        """``Z b``"""
        return self._sparse @ b + (self._pick @ b) @ self._dense

    def transposed_times(self, x: Array) -> Array:
        """``Z' x``"""
        return self._sparse.T @ x + self._pick.T @ (self._dense @ x)

    def information(self, weights: Array) -> sparse.csc_array:
        """``Z' diag(weights) Z``"""
        weighted = sparse.diags_array(weights) @ self._sparse
        return self._joined(
            self._sparse.T @ weighted,
            self._dense @ weighted,
            self._dense * weights @ self._dense.T,
        )

    def pattern(self) -> sparse.csc_array:
        """Positive wherever the information may not be zero."""
        z, used = self._sparse, (self._dense != 0).astype(float)
        touched = sparse.csr_array((np.ones(z.nnz), z.indices, z.indptr), z.shape)
        return self._joined(touched.T @ touched, used @ touched, used @ used.T)

    def _joined(self, of_sparse: sparse.sparray, mixed: Array, of_dense: Array) -> sparse.csc_array:
        across = self._pick.T @ sparse.csr_array(mixed)
        within = self._pick.T @ sparse.csr_array(of_dense) @ self._pick
        return sparse.csc_array(of_sparse + across + across.T + within)

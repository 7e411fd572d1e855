"""Coordinates for a regression's effects, in which they are nearly independent standard normals.

Near a point ``centre``, the log likelihood is about quadratic in the effects b, with a score and an
information matrix H. Given the prior precision Q, a dispersion phi (for a normal outcome, sigma**2
over its value at that point) and the coefficients beta that `layout` has not put among the effects,
b is then about normal:

    precision   (H + phi Q) / phi
    mean        centre + (H + phi Q)^-1 r
    where       r = score - cross_information' (beta - beta0) - phi Q centre

NUTS moves b in standard errors from that mean. For groups with few rows this is the non-centred
form, and for groups with many the centred one. It is the transport map of Osmundsen, Kleppe and
Liesenfeld (2021, J. Comput. Graph. Stat. 30), with one Newton step from a fixed point. The
approximation only picks the coordinates: the posterior is exact whatever its quality.

``H + phi Q`` is factorised at every gradient if that is cheap, as it is for nested terms. For large
crossed terms only each level's own block is, and the rest of the factor is held as it is at the
centre.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from bayes_models.inputs.rows import Array
from bayes_models.targets import elimination, records
from bayes_models.targets.effect_columns import EffectColumns
from bayes_models.targets.layout import Layout

#: Elimination fills in the effects beyond the largest term's. With more than this, it is not done.
_MOST_FILLED = 2_500
#: Factorising at every gradient is cheap if it takes no longer than the rest of the gradient.
_UPDATES_PER_ROW, _FREE_UPDATES = 3, 30_000
#: A held factor serves badly where one sd of a correlated term nears zero, so more is worth paying.
_FREE_WITH_SLOPES = 300_000
#: Updates among the columns of terms with one level are vectorised. This many columns are free.
_FREE_COLUMNS = 150


class EffectsApproximation:
    """The structure of the effects' information, and the approximation at any point."""

    def __init__(self, layout: Layout, predictor_count: int, data_rows: int) -> None:
        """``data_rows`` counts the rows before any were merged."""
        self._columns, self._terms, self.count = layout.columns, layout.terms, layout.effect_count
        rows = len(self._terms[0].level_of)
        self._z = [
            EffectColumns([term for term in self._terms if term.predictor == i], rows, self.count)
            for i in range(predictor_count)
        ]
        self._blocks = self._by_level([np.ones((term.width, term.width)) for term in layout.terms])
        pattern = elimination.lower_half(sum((z.pattern() for z in self._z), self._blocks))
        dense = sum(term.width for term in self._terms if term.level_count == 1)
        most = (_UPDATES_PER_ROW + dense / 2) * data_rows + min(dense, _FREE_COLUMNS) ** 3 / 6
        slopes = any(term.width > 1 and term.level_count > 1 for term in self._terms)
        most += _FREE_WITH_SLOPES if slopes else _FREE_UPDATES
        whole = elimination.filled(pattern, most_updates=most)
        self._is_exact = whole is not None
        self._pattern = elimination.lower_half(self._blocks) if whole is None else whole
        self._updates = elimination.updates_of(self._pattern)
        self._held = sparse.csc_array((self.count, self.count))
        #: The relative error of a sum over the rows.
        self._rounding = 8 * np.finfo(float).eps * np.sqrt(rows)

    def _by_level(self, blocks: Sequence[Array]) -> sparse.csc_array:
        """Block diagonal, with each term's block once for each of its levels."""
        rows, columns, values = [], [], []
        for term, block in zip(self._terms, blocks, strict=True):
            firsts = term.first + term.width * np.arange(term.level_count)[:, None]
            j, k = np.indices(block.shape).reshape(2, -1)
            rows.append((firsts + j).ravel())
            columns.append((firsts + k).ravel())
            values.append(np.tile(block.ravel(), term.level_count))
        places = np.concatenate(rows), np.concatenate(columns)
        return sparse.csc_array((np.concatenate(values), places), (self.count, self.count))

    def prior_precision(self, values: Array) -> sparse.csc_array:
        """Q, from the values on the tape."""
        blocks = [np.zeros((term.width, term.width)) for term in self._terms]
        for term, block in zip(self._terms, blocks, strict=True):
            j, k, slots = term.precision.T
            block[j, k] = values[slots]
        return self._by_level(blocks)

    def predictors(self, values: Array, b: Array) -> Array:
        """As (predictor, row)."""
        etas = np.array([z.times(b) for z in self._z])
        for column in self._columns:
            etas[column.predictor] += values[column.coefficient] * column.values
        return etas

    def at(
        self,
        values: Array,
        centre: Array,
        scores: Array,
        weights: Array,
        prior_precision: sparse.csc_array,
    ) -> records.Effects:
        """From the first derivative, and minus the second, of each row's log likelihood in each
        predictor. The slot of the dispersion, which is 1 at this point, is left to fill in.
        """
        information, score = sparse.csc_array((self.count, self.count)), np.zeros(self.count)
        for z, own_weights, own_scores in zip(self._z, weights, scores, strict=True):
            information += z.information(own_weights)
            score += z.transposed_times(own_scores)
        crosses = [
            self._z[column.predictor].transposed_times(weights[column.predictor] * column.values)
            for column in self._columns
        ]
        if not self._is_exact:
            information, self._held = self._split(information, prior_precision)
        pattern, held = self._pattern, self._held
        entries = information[pattern.indices, elimination.columns_of(pattern)]
        factor, multipliers = elimination.factorised(
            pattern, self._updates, entries, self._rounding
        )
        return records.Effects(
            size=self.count,
            dispersion=-1,
            centre=centre,
            score=score,
            coefficients=values[[column.coefficient for column in self._columns]],
            cross_information=np.array(crosses),
            information=records.Lower(pattern.indptr, pattern.indices, factor),
            update_count=len(self._updates),
            updates=self._updates,
            multipliers=multipliers,
            held=records.Lower(held.indptr, held.indices, held.data),
        )

    def _split(
        self, information: sparse.csc_array, prior_precision: sparse.csc_array
    ) -> tuple[sparse.csc_array, sparse.csc_array]:
        """Each level's information once the earlier levels are eliminated, and the rest of T."""
        largest = self._terms[0].level_count * self._terms[0].width
        if self.count - largest > _MOST_FILLED:
            # Symmetric Gauss-Seidel, in which the matrix's own lower half stands in for T.
            own = information * self._blocks
            return own, elimination.lower_half(information - own)
        whole = sparse.csc_array(information + prior_precision)
        factor = splu(whole, "NATURAL", diag_pivot_thresh=0, options={"SymmetricMode": True}).U.T
        own = sparse.csc_array(factor * self._blocks)
        remaining = own @ sparse.diags_array(1 / own.diagonal()) @ own.T
        return remaining - prior_precision, elimination.lower_half(factor - own)

    def independent_sets(self) -> list[Array]:
        """The effects, in sets within which none depends on another's coordinate."""
        depth = elimination.depths(elimination.lower_half(self._pattern + abs(self._held)))
        order = np.argsort(depth, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(depth[order])) + 1)


def no_effects(dispersion: int) -> records.Effects:
    """The record for a regression with fixed columns only."""
    nothing, none = np.zeros(0), np.zeros(1, np.int64)
    empty = records.Lower(none, none, nothing)
    return records.Effects(
        0, dispersion, nothing, nothing, nothing, nothing, empty, 0, none, nothing, empty
    )

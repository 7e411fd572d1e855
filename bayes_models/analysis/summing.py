"""Weighted sums of a quantity over some rows: as they are, and under changes to single columns.

A change to one column moves only the terms that read it, and every slope is the same gradient
times the derivative of its own terms (the chain rule). So the linear predictors and the gradient
are worked out once, and the cost of all a regression's effects is linear in its columns.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayes_models.analysis.changes import columns_of
from bayes_models.analysis.group_averages import Moment, PredictorMoments
from bayes_models.analysis.quantities import Quantity
from bayes_models.formula.design import Design, RegressionRows
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.reference.density import count_of
from bayes_models.threads import for_each

#: Draws times rows that are worked on at once: few enough for the processor's cache.
_CELLS = 100_000
#: Up to this many sums, a product for each is the quicker way.
_FEW_SUMS = 8
#: Of a central difference, on the scale of the link.
_STEP = 1e-5


@dataclass(frozen=True)
class Change:
    """What is done to one column of the data, in every row."""

    name: str
    #: From the design's `reading` of that column: the same after the change. For a slope, the
    #: derivative of its columns.
    apply: Callable[[Design], Design]
    is_slope: bool = False


@dataclass(frozen=True)
class Moved:
    """A `Change` in some rows."""

    before: Design
    after: Design
    is_slope: bool

    @cached_property
    def derivative(self) -> tuple[Design, Design]:
        """One row stands for all where they have the same slope, as with a plain column."""
        columns = columns_of(self.after)
        if self.before.terms or (columns != columns[0]).any():
            return self.before, self.after
        return self.before.take(slice(1)), self.after.take(slice(1))


def add_rows(
    totals: Array,
    quantity: Quantity,
    values: Values,
    rows: RegressionRows,
    moves: Sequence[Moved | None],
    slots: Array,
    shares: Array,
) -> None:
    """Add these rows' shares to ``totals``, which is (move, draw, slot, category).

    ``slots`` are in rising order. No move stands for the rows as they are.
    """
    filled, starts = np.unique(slots, return_index=True)
    step, average = max(_CELLS // (len(slots) * totals.shape[3]), 1), quantity.average

    def summed(found: Array) -> Array:
        if len(filled) > _FEW_SUMS:
            return np.add.reduceat(found * shares[:, None], starts, axis=1)
        ends = zip(starts, [*starts[1:], None], strict=True)
        return np.stack([shares[first:last] @ found[:, first:last] for first, last in ends], axis=1)

    def add(start: int) -> None:
        some = slice(start, start + step)
        own = {name: each[some] for name, each in values.items()}
        here, gradient = average.normals(rows.design, own), dict[Moment, tuple[Array, Array]]()

        def at(changed: PredictorMoments) -> Array:
            return quantity.for_one_unit(own, rows, here | changed)

        def slope_along(moment: Moment, rate: Array) -> Array:
            if moment not in gradient:
                each_row = _partial(at, moment, here[moment])
                gradient[moment] = each_row, summed(each_row)
            each_row, total = gradient[moment]
            rate = rate[..., None]
            return total * rate if rate.shape[1] == 1 else summed(each_row * rate)

        # The levels of a predictor come in a row, and share the sum of all the other terms.
        taken_out, rest = None, {}
        for total, move in zip(totals, moves, strict=True):
            if move is None:
                total[some, filled] += summed(at({}))
            elif move.is_slope:
                before, derivative = move.derivative
                for moment, rate in average.normals(before, own, derivative).items():
                    total[some, filled] += slope_along(moment, rate)
            else:
                if move.before is not taken_out:
                    taken_out, old = move.before, average.normals(move.before, own)
                    rest = {moment: here[moment] - each for moment, each in old.items()}
                new = average.normals(move.after, own)
                total[some, filled] += summed(at({m: each + rest[m] for m, each in new.items()}))

    with np.errstate(over="ignore", invalid="ignore"):
        for_each(add, range(0, count_of(values), step))


def _partial(at: Callable[[PredictorMoments], Array], moment: Moment, here: Array) -> Array:
    """The derivative by one predictor's mean or variance."""
    if moment[0] == "variance":
        step = 10 * _STEP * here + 1e-300
    else:
        # An identity link may put a predictor anywhere, and the step must not vanish beside it.
        step = _STEP * np.maximum(np.abs(here[:1]) / 100, 1)
    return (at({moment: here + step}) - at({moment: here - step})) / (2 * step[..., None])

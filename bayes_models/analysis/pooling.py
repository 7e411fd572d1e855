"""Add a block of rows to some averages, taking rows that are nearly alike as one.

Rows whose linear predictors are close at the posterior mean stay close at every draw, so their mean
row predicts their mean prediction, but for a small second-order term. At a few draws all the rows
are summed too, and the pooled sums are calibrated to those: the regression estimator of survey
sampling (Cochran 1977, Sampling Techniques, chapter 7). If that leaves too large an error, nothing
is pooled. For a linear quantity there is no error.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import scipy

from bayes_models import progress
from bayes_models.analysis import changes
from bayes_models.analysis.quantities import Quantity
from bayes_models.analysis.row_values import size_column, unit_rows, with_new_groups
from bayes_models.analysis.summing import Change, Moved, add_rows
from bayes_models.formula.design import Design, RegressionRows, design_of
from bayes_models.inputs.merging import alike
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.reference.density import count_of
from bayes_models.reference.regression import linear_predictor

#: Rows that are worked on at once; and the most that are not worth pooling.
_ROWS, _FEW_ROWS = 2048, 2000
#: Rows are close if they are in the same one of this many parts of a predictor's fitted range.
_BINS = 100
#: The draws at which all the rows are summed.
_EXACT_DRAWS = 24
#: The most that the error's sd may be, in posterior sds. Such noise widens an interval by 1%.
_NOISE = 0.15


@dataclass(frozen=True)
class Block:
    """Some rows of one group of a fit's ``by=``, as they are and under some changes.

    A change recomputes only the terms that read its column.
    """

    quantity: Quantity
    seed: int
    design: Design
    #: None stands for no change.
    wanted: Sequence[Change | None]
    #: By column, the terms that read it; and for each change, what they become.
    reading: Mapping[str, Design]
    after: Sequence[Design | None]
    #: For each row, the position of its average, in rising order; and its share in that.
    slots: Array
    shares: Array

    @classmethod
    def of(
        cls,
        quantity: Quantity,
        seed: int,
        design: Design,
        wanted: Sequence[Change | None],
        slots: Array,
        shares: Array,
    ) -> Block:
        """With the changes applied."""
        reading = {each.name: design.reading(each.name) for each in wanted if each}
        after = [each.apply(reading[each.name]) if each else None for each in wanted]
        return cls(quantity, seed, design, wanted, reading, after, slots, shares)

    def add_to(self, totals: Array, values: Values, is_linear: bool) -> None:
        """``totals`` is (change, draw, slot, category)."""
        own = totals[:, :, self.slots[0] : self.slots[-1] + 1]
        if is_linear:
            own += self._pooled(())._sums(values)
            return
        if len(self.slots) > _FEW_ROWS and count_of(values) >= 5 * _EXACT_DRAWS:
            fewer = self._pooled(self._bins(values))
            if 3 * len(fewer.slots) < len(self.slots):
                found, step = fewer._sums(values), count_of(values) // _EXACT_DRAWS
                exact = self._sums({name: each[::step] for name, each in values.items()})
                found = _calibrated(found, exact, step)
                if _is_close(found[:, ::step] - exact, found):
                    own += found
                    return
        own += self._sums(values)

    def _sums(self, values: Values) -> Array:
        """As (change, draw, slot from the first to the last here, category)."""
        problem, slots = self.quantity.problem, self.slots - self.slots[0]
        totals = np.zeros((len(self.wanted), count_of(values), slots[-1] + 1, self.quantity.width))
        for start in progress.steps(range(0, len(slots), _ROWS)):
            some = slice(start, start + _ROWS)
            rows = unit_rows(problem, self.design.take(some))
            rows_with_groups, needed = with_new_groups(problem, rows, values, self.seed)
            assert isinstance(rows_with_groups, RegressionRows)
            taken = partial(changes.among, rows_with_groups.design, some=some)
            before = {name: taken(each) for name, each in self.reading.items()}
            moves = [
                Moved(before[each.name], taken(after), each.is_slope) if each and after else None
                for each, after in zip(self.wanted, self.after, strict=True)
            ]
            add_rows(
                totals,
                self.quantity,
                needed,
                rows_with_groups,
                moves,
                slots[some],
                self.shares[some],
            )
        return totals

    def _pooled(self, bins: Iterable[Array]) -> Block:
        """The mean of each set of rows that share their average, their groups and their bins."""
        size = size_column(self.quantity.problem)
        sizes = [self.design.frame[size]] if size else []
        first, sets = alike([*(t.index for t in self.design.terms), *sizes, *bins], self.slots)
        shares = np.bincount(sets, self.shares)
        pooled = changes.pooler(self.design.frame, first, sets, self.shares / shares[sets])
        return replace(
            self,
            design=pooled(self.design),
            reading={name: pooled(each) for name, each in self.reading.items()},
            after=[pooled(each) if each else None for each in self.after],
            slots=self.slots[first],
            shares=shares,
        )

    def _bins(self, values: Values) -> Iterator[Array]:
        """Of each linear predictor at the posterior mean, and of what each change adds to it."""
        centre = {name: each.mean(axis=0, keepdims=True) for name, each in values.items()}

        def without_groups(design: Design) -> Iterator[tuple[str, Array]]:
            for each in design.predictors:
                smooths = tuple(term for term in each.terms if term.is_smooth)
                yield each.parameter, linear_predictor(replace(each, terms=smooths), centre)[0]

        fitted = without_groups(design_of(self.quantity.problem.rows))
        widths = {name: np.ptp(eta) / _BINS or 1.0 for name, eta in fitted}
        yield from (np.round(eta / widths[name]) for name, eta in without_groups(self.design))
        for each, after in zip(self.wanted, self.after, strict=True):
            if each and after and not each.is_slope:
                before = dict(without_groups(self.reading[each.name]))
                for name, eta in without_groups(after):
                    yield np.round((eta - before[name]) / widths[name])


def _calibrated(pooled: Array, exact: Array, step: int) -> Array:
    """By the least squares line of the exact sums on the pooled ones, at every ``step``-th draw."""
    x, y = pooled[:, ::step], exact.mean(axis=1, keepdims=True)
    centre = x.mean(axis=1, keepdims=True)
    with np.errstate(all="ignore"):
        slope = ((x - centre) * (exact - y)).sum(axis=1) / np.square(x - centre).sum(axis=1)
        return y + np.nan_to_num(slope, nan=1.0)[:, None] * (pooled - centre)


def _is_close(errors: Array, sums: Array) -> bool:
    """Whether the errors are small beside the spread of the sums, and of the differences that are
    taken of those. Each is (change, draw, slot, category).
    """
    pairs = [(errors, sums), *((np.diff(errors, axis=i), np.diff(sums, axis=i)) for i in (0, 2))]
    with np.errstate(over="ignore", invalid="ignore"):
        # The interquartile range, since one wild draw would make any error look small.
        return all(
            (error.std(axis=1) <= _NOISE * scipy.stats.iqr(of, axis=1, scale="normal")).all()
            for error, of in pairs
            if of.size
        )

"""Counts by category, in the shapes that people keep them in."""

from collections.abc import Iterable, Mapping, Sequence
from typing import cast

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike

from bayes_models.errors import DataError
from bayes_models.inputs.checks import refuse_unknown_inputs
from bayes_models.inputs.columns import Column, label_text
from bayes_models.inputs.kinds import LARGEST_COUNT
from bayes_models.inputs.rows import Array, Rows
from bayes_models.inputs.settings import whole
from bayes_models.inputs.tables import Wanted, as_table
from bayes_models.outcomes.base import DEFAULT_ROWS, DataSets, Encoded, Outcome
from bayes_models.outcomes.pictures import Intervals, Picture

#: The number of categories in a calibration that names none.
_DEFAULT_CATEGORIES = 3


class Tally(Outcome):
    """A count in each row, and its category in the model's second input. The total is fixed."""

    @property
    def discrete(self) -> bool:
        return True

    @property
    def independent_rows(self) -> bool:
        return False

    @property
    def category(self) -> str:
        """The input that holds each count's category."""
        return list(self.spec.inputs)[1]

    def encode(
        self, given: Mapping[str, object], table: pd.DataFrame | None, earlier: Rows | None
    ) -> Encoded:
        cure = f"Correct it, or if these are labels and not counts, pass them as {self.category}=."
        return Encoded({**given, **self._one_row_for_each_count(given, table)}, if_labels=cure)

    def _one_row_for_each_count(
        self, given: Mapping[str, object], table: pd.DataFrame | None
    ) -> dict[str, object]:
        """The counts and their categories, where the user did not give them as two columns.

        They may be a mapping or a labelled Series, a table with one column for each category, or
        one label for each observation. Categories keep the order in which counts were given.
        """
        counts, categories = given.get(self.name), given.get(self.category)
        if categories is not None:
            length = len(Column.of(self.category, categories, table).series)
            return {self.name: np.ones(length)} if counts is None else {}
        if counts is None:
            return {}
        if isinstance(counts, Mapping):
            return {self.name: list(counts.values()), self.category: _in_order(counts)}
        if self._is_wide(counts):
            unnamed = isinstance(counts, np.ndarray | Sequence)
            frame = pd.DataFrame(counts) if unnamed else as_table(counts, Wanted.of(()))
            assert frame is not None
            labels = _in_order(list(frame.columns) * len(frame))
            return {self.name: frame.to_numpy().ravel(), self.category: labels}
        series = Column.of(self.name, counts, table).series
        if _holds_labels(series):
            return {self.name: np.ones(len(series)), self.category: counts}
        return {self.category: _in_order(counts.index)} if isinstance(counts, pd.Series) else {}

    def _is_wide(self, counts: object) -> bool:
        try:
            return len(np.shape(cast(ArrayLike, counts))) == 2
        except ValueError:
            raise DataError(
                f"Every row of {self.name} needs one count for each category."
            ) from None

    def number_further_rows(self, old: Rows, new: Rows) -> Rows:
        """Counts without labels are of the same categories in every batch."""
        return new

    def own_rows_to_predict(
        self, fitted: Rows, given: Mapping[str, object]
    ) -> tuple[Rows, pd.Index]:
        """One row for each category, which together hold ``n`` observations."""
        refuse_unknown_inputs(given, ["n"], "input to predict from")
        labels = fitted.levels[self.category]
        counts = np.zeros(len(labels))
        counts[0] = whole("n", given.get("n", 1), 0, int(LARGEST_COUNT))
        values = {self.name: counts, self.category: np.arange(len(labels))}
        index = pd.Index(labels, name=self.category)
        return Rows(values, len(labels), {self.category: labels}), index

    def placeholder(
        self, given: Mapping[str, object], rows: int | None, asked: int | None
    ) -> Array:
        """The observations asked for, spread over the categories."""
        rows = rows or _DEFAULT_CATEGORIES
        each, left_over = divmod(asked or max(DEFAULT_ROWS, rows), rows)
        return each + (np.arange(rows) < left_over).astype(float)

    def difference(self, rows: Rows, other: Outcome, other_rows: Rows) -> str | None:
        if found := super().difference(rows, other, other_rows):
            return found
        if not isinstance(other, Tally):
            return "one takes the total of the counts as fixed, and the other does not"
        mine, theirs = rows[self.category], other_rows[other.category]
        if not np.array_equal(pd.factorize(mine)[0], pd.factorize(theirs)[0]):
            return "their counts are of different categories"
        return None

    def log_orderings(self, rows: Rows) -> float:
        """The multinomial coefficient of each group."""
        parts = rows.split() if rows.groups else [rows]
        counts = [part.total(part[self.name], self.category) for part in parts]
        gammaln = scipy.special.gammaln
        return float(sum(gammaln(each.sum() + 1) - gammaln(each + 1).sum() for each in counts))

    def statistics(self, rows: Rows, data: DataSets) -> dict[str, Array]:
        labels = [f"share of {label}" for label in rows.levels[self.category]]
        return dict(zip(labels, self._shares(rows, data).T, strict=True))

    def picture(self, rows: Rows, simulated: DataSets) -> Picture:
        return Intervals(
            rows.columns.get(self.category, self.category),
            "share",
            rows.levels[self.category],
            self._shares(rows, self.observed(rows))[0],
            self._shares(rows, simulated),
        )

    def _shares(self, rows: Rows, data: DataSets) -> Array:
        """As (data set, category)."""
        totals = np.array([rows.total(counts, self.category) for counts in data[self.name]])
        return totals / (rows[self.name].sum() or 1.0)


def _holds_labels(series: pd.Series) -> bool:
    """Text, true/false and anything declared categorical are labels. Other numbers are counts."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        return True
    if series.dtype.kind in "iuf":
        return False
    distinct = series.dropna().astype(str).drop_duplicates().astype(object)
    return bool(pd.to_numeric(distinct, errors="coerce").isna().all())


def _in_order(labels: Iterable[object]) -> pd.Categorical:
    names = [label_text(label) for label in labels]
    return pd.Categorical(names, list(dict.fromkeys(names)))

"""One of several categories in each row, as the outcome of a regression."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from bayes_models.errors import DataError
from bayes_models.inputs.columns import Column
from bayes_models.inputs.rows import Array, Rows
from bayes_models.outcomes.base import DataSets, Encoded, Outcome
from bayes_models.outcomes.pictures import Intervals, Picture


class Category(Outcome):
    """A label in each row, held as its position in ``rows.levels[name]``."""

    @property
    def discrete(self) -> bool:
        return True

    @property
    def ordered(self) -> bool:
        """Whether the model has a parameter, such as cutpoints, between neighbouring categories."""
        return any(each.between == self.name for each in self.spec.parameters.values())

    def categories(self, rows: Rows) -> tuple[str, ...]:
        return rows.levels[self.name]

    def encode(
        self, given: Mapping[str, object], table: pd.DataFrame | None, earlier: Rows | None
    ) -> Encoded:
        if self.name not in given:
            raise DataError(f"The input {self.name} is missing: give each row's category.")
        column = Column.of(self.name, given[self.name], table)
        if self.ordered and earlier is None and not _has_an_order(column.series):
            raise DataError(
                f"{column.title} holds labels with no order, and {self.spec.name} needs one. Give "
                "numbers, or pd.Categorical(labels, [lowest, ..., highest], ordered=True)."
            )
        return Encoded(given)

    def check_whole(self, rows: Rows) -> None:
        if len(self.categories(rows)) < 2:
            raise DataError(
                f"{rows.columns.get(self.name, self.name)} is {self.categories(rows)[0]!r} in "
                "every row. Give rows from two or more categories."
            )

    def placeholder(
        self, given: Mapping[str, object], rows: int | None, asked: int | None
    ) -> Array:
        raise DataError(
            f"Calibrating {self.spec.name} needs to know the categories. Give an outcome in which "
            "each of them occurs; the simulations replace it."
        )

    def difference(self, rows: Rows, other: Outcome, other_rows: Rows) -> str | None:
        """The same labels in the same rows, in whatever order each model holds its categories."""
        theirs = other.categories(other_rows)
        if theirs is None:
            return "the outcome is a category in one and a number in the other"
        mine = np.array(self.categories(rows))[rows[self.name].astype(int)]
        if not np.array_equal(mine, np.array(theirs)[other_rows[other.name].astype(int)]):
            return "they were not fitted to the same outcomes, row for row. Check for dropped rows"
        return None

    def statistics(self, rows: Rows, data: DataSets) -> dict[str, Array]:
        labels = [f"share of {label}" for label in self.categories(rows)]
        return dict(zip(labels, self._shares(rows, data).T, strict=True))

    def picture(self, rows: Rows, simulated: DataSets) -> Picture:
        return Intervals(
            rows.columns.get(self.name, self.name),
            "share of rows",
            self.categories(rows),
            self._shares(rows, self.observed(rows))[0],
            self._shares(rows, simulated),
        )

    def _shares(self, rows: Rows, data: DataSets) -> Array:
        """As (data set, category)."""
        count = len(self.categories(rows))
        totals = [np.bincount(each.astype(int), minlength=count) for each in data[self.name]]
        return np.array(totals) / rows.count


def _has_an_order(series: pd.Series) -> bool:
    if isinstance(series.dtype, pd.CategoricalDtype):
        return bool(series.dtype.ordered)
    return series.dtype.kind in "biuf"

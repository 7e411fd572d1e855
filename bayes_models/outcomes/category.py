"""One of several categories in each row, as the outcome of a regression."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_models.errors import DataError, listing
from bayes_models.inputs.columns import Column, as_series, label_text
from bayes_models.inputs.matching import match_labels
from bayes_models.inputs.rows import Array, Rows, in_order
from bayes_models.outcomes.base import DEFAULT_ROWS, DataSets, Encoded, Outcome
from bayes_models.outcomes.pictures import Intervals, Picture

#: The argument that lists the categories in order.
LEVELS = "levels"
#: Enough for a scale from 0 to 100.
MOST_CATEGORIES = 101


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

    @property
    def keywords(self) -> list[str]:
        return [*super().keywords, LEVELS]

    def encode(
        self, given: Mapping[str, object], table: pd.DataFrame | None, earlier: Rows | None
    ) -> Encoded:
        if self.name not in given:
            raise DataError(f"The input {self.name} is missing: give each row's category.")
        inputs, written = dict(given), given[self.name]
        levels = inputs.pop(LEVELS, None)
        column = written if isinstance(written, Column) else Column.of(self.name, written, table)
        if earlier is not None:
            self._check_further(column, levels, self.categories(earlier))
            return Encoded(inputs)
        if levels is not None:
            column = _with_levels(column, _read_levels(levels))
        elif self.ordered and not _has_an_order(column.series):
            column = self._as_numbers(column)
        listed: tuple[str, ...] = ()
        if isinstance(column.series.dtype, pd.CategoricalDtype):
            listed = tuple(map(label_text, column.series.cat.categories))
        if self.ordered and levels is None:
            _refuse_numbers_out_of_order(column.title, listed)
        return Encoded({**inputs, self.name: column}, labels=listed)

    def _as_numbers(self, column: Column) -> Column:
        """Numbers have an order, however they are stored. Other labels are never just sorted."""
        try:
            return replace(column, series=pd.Series(column.numbers({}), column.series.index))
        except DataError:
            raise DataError(
                f"{column.title} holds labels with no order, and {self.spec.name} needs one. List "
                f"them from lowest to highest as {LEVELS}=[...]; they are "
                f"{listing(column.labels()[1])}."
            ) from None

    def _check_further(self, column: Column, levels: object, fitted: tuple[str, ...]) -> None:
        """A new category has a place in the order only if it is a number among rising numbers."""
        if levels is not None and _read_levels(levels) != fitted:
            raise DataError(f"Further rows keep the levels {listing(fitted)}. Leave out {LEVELS}=.")
        positions, labels = match_labels(column, fitted)
        are_numbers = pd.to_numeric(pd.Series(labels), errors="coerce").notna().all()
        if self.ordered and not (are_numbers and fitted == in_order(fitted)):
            column.refuse(
                positions >= len(fitted),
                f"which has no place in the order {listing(fitted)}. Correct it, or fit all the "
                f"rows at once with {LEVELS}=.",
            )

    def check_whole(self, rows: Rows) -> None:
        title, labels = rows.columns.get(self.name, self.name), self.categories(rows)
        if len(labels) > MOST_CATEGORIES:
            raise DataError(
                f"{title} has {len(labels):,} categories; the limit is {MOST_CATEGORIES}. Merge "
                "some, or if these are measurements, fit them as such."
            )
        counts = dict(zip(labels, rows.total(rows.weights, self.name), strict=True))
        if empty := [label for label in rows.outcomes or labels if not counts.get(label)]:
            raise DataError(
                f"No row of {title} is {empty[0]!r}, so nothing can be learnt of that category. "
                f"Leave it out: {LEVELS}={[label for label in labels if counts[label]]}"
                + (", without the rows of weight 0." if empty[0] in counts else ".")
            )
        if len(self.categories(rows)) < 2:
            raise DataError(
                f"{rows.columns.get(self.name, self.name)} is {self.categories(rows)[0]!r} in "
                "every row. Give rows from two or more categories."
            )

    def placeholder(
        self, given: Mapping[str, object], rows: int | None, asked: int | None
    ) -> Array:
        if given.get(LEVELS) is None:
            raise DataError(
                f"Calibrating {self.spec.name} needs the categories, as {LEVELS}=[...]."
            )
        return np.resize(_read_levels(given[LEVELS]), rows or asked or DEFAULT_ROWS)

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


def _read_levels(levels: object) -> tuple[str, ...]:
    listed = as_series(levels)
    if listed is None or listed.isna().any():
        raise DataError(f'{LEVELS} must list the categories in order, as ["low", "high"].')
    labels = listed.map(label_text)
    if labels.duplicated().any():
        raise DataError(f"{LEVELS} has {labels[labels.duplicated()].iloc[0]!r} twice. Keep one.")
    return tuple(labels)


def _with_levels(column: Column, levels: tuple[str, ...]) -> Column:
    positions, _ = match_labels(column, levels)
    column.refuse(
        positions >= len(levels),
        f"which is not among {LEVELS}= {listing(levels)}. Add or correct it.",
    )
    coded = pd.Series(pd.Categorical.from_codes(positions, levels), column.series.index)
    return replace(column, series=coded, written=column.series)


def _refuse_numbers_out_of_order(title: str, labels: tuple[str, ...]) -> None:
    """pandas sorts text by its characters, which puts -1 before -2 and 10 before 9."""
    steps = np.diff(pd.to_numeric(pd.Series(labels, dtype=object), errors="coerce").to_numpy(float))
    if not np.isnan(steps).any() and (steps > 0).any() and (steps < 0).any():
        raise DataError(
            f"{title} holds numbers in the order {listing(labels)}, which is not theirs. Convert "
            f"it with pd.to_numeric, or if that order is meant, give it as {LEVELS}=."
        )


def _has_an_order(series: pd.Series) -> bool:
    if isinstance(series.dtype, pd.CategoricalDtype):
        return bool(series.dtype.ordered)
    return series.dtype.kind in "biuf"

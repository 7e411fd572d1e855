"""Successes out of a known number of trials."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_models.inputs.columns import Column, label_text, require_success
from bayes_models.inputs.rows import Array, Rows
from bayes_models.outcomes.base import Encoded, Outcome

_NAME_THE_SUCCESS = (
    'For an outcome given as labels or coded 1/2, name the one to count: success="label" or '
    "success=2."
)


class Successes(Outcome):
    """A count in each row, or one of two labels, of which ``success=`` names the one to count."""

    @property
    def discrete(self) -> bool:
        return True

    @property
    def keywords(self) -> list[str]:
        return [*super().keywords, "success"]

    def encode(
        self, given: Mapping[str, object], table: pd.DataFrame | None, earlier: Rows | None
    ) -> Encoded:
        inputs = dict(given)
        success = inputs.pop("success", None)
        if success is None or self.name not in inputs:
            return Encoded(inputs, if_labels=_NAME_THE_SUCCESS)
        column = Column.of(self.name, inputs[self.name], table)
        ones, labels = column.successes(success, earlier.outcomes if earlier else ())
        coded = pd.Series(ones, column.series.index)
        inputs[self.name] = replace(column, series=coded, written=column.series)
        return Encoded(inputs, success=label_text(success), labels=labels)

    def encoding(self, rows: Rows) -> dict[str, object]:
        return {} if rows.success is None else {"success": rows.success}

    def check_whole(self, rows: Rows) -> None:
        if rows.success is not None:
            require_success(rows.success, rows.outcomes, rows.columns.get(self.name, self.name))

    def is_default_unless_given(self, name: str) -> bool:
        """The expected number of successes in one trial is the probability of a success."""
        return name == self.trials and self.spec.inputs[name].default == 1

    def placeholder(
        self, given: Mapping[str, object], rows: int | None, asked: int | None
    ) -> Array:
        # Without groups to tell rows apart, n=50 is one row of 50 trials.
        grouped = any(each.kind == "label" for each in self.spec.inputs.values())
        if self.trials in given and not grouped:
            asked = asked or 1
        return super().placeholder(given, rows, asked)

    def difference(self, rows: Rows, other: Outcome, other_rows: Rows) -> str | None:
        if found := super().difference(rows, other, other_rows):
            return found
        # A model without trials, such as the Poisson, gives a probability to the same counts.
        both = isinstance(other, Successes) and self.trials and other.trials
        if both and not np.array_equal(rows[str(self.size)], other_rows[str(other.size)]):
            return f"their successes are out of different trials. Give both the same {self.trials}="
        return None

"""A DataFrame that prints the digits that its numbers support, and a few sentences below itself."""

import html
from collections.abc import Iterable

import pandas as pd

from bayes_models.formatting import inert, rounded_cells


class NotedTable(pd.DataFrame):
    """Unrounded numbers, with ``attrs["notes"]``. What is computed from it is a DataFrame."""

    def __repr__(self) -> str:
        return "\n".join([repr(self.rounded()), *map(inert, self.attrs.get("notes", ()))])

    def _repr_html_(self) -> str | None:
        table = self.rounded()._repr_html_()
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self.attrs.get("notes", ()))
        return table and table + notes

    def cells(self) -> list[list[str]]:
        """A header and all the rows, as text."""
        rows = self.rounded(len(self)).iterrows()
        return [["", *map(str, self.columns)], *([str(label), *row] for label, row in rows)]

    def rounded(self, most: int | None = None) -> pd.DataFrame:
        """As text. Of a table with more than ``most`` rows, only those that pandas shows."""
        most = most or pd.get_option("display.max_rows") or len(self)
        shown = [*range(most), *range(len(self) - most, len(self))]
        shown = shown if len(self) > 2 * most else list(range(len(self)))
        text = pd.DataFrame("", self.index, self.columns, dtype=object)
        if shown and len(self.columns):
            text.iloc[shown] = [
                rounded_cells(row) for _, row in self.iloc[shown].astype(object).iterrows()
            ]
        return text


def noted(table: pd.DataFrame, notes: Iterable[str]) -> pd.DataFrame:
    """The table with these notes."""
    result = NotedTable(table)
    result.attrs["notes"] = list(notes)
    return result

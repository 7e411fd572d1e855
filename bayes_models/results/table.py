"""A DataFrame that prints a few sentences below itself."""

import html
from collections.abc import Iterable

import pandas as pd

from bayes_models.formatting import inert


class NotedTable(pd.DataFrame):
    """It prints ``attrs["notes"]``. What is computed from it is a plain DataFrame."""

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), *map(inert, self.attrs.get("notes", ()))])

    def _repr_html_(self) -> str | None:
        table = super()._repr_html_()
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self.attrs.get("notes", ()))
        return table and table + notes


def noted(table: pd.DataFrame, notes: Iterable[str]) -> pd.DataFrame:
    """The table with these notes; without any, the table as it is."""
    if not (sentences := list(notes)):
        return table
    result = NotedTable(table)
    result.attrs["notes"] = sentences
    return result

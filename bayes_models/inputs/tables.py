"""The ``data=`` argument as a DataFrame."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from bayes_models.errors import DataError


def as_table(data: Any) -> pd.DataFrame | None:
    """A DataFrame as it is, or the table that a mapping of columns stands for."""
    if data is None or isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, Mapping):
        try:
            return pd.DataFrame(data)
        except ValueError as error:
            raise DataError(f"data is not a table: {error}.") from None
    raise DataError(f"data must be a DataFrame or a mapping of columns, not {type(data).__name__}.")

"""Dates as the x of a smooth. A typed frame holds them as days since 1970."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from bayes_models.errors import DataError
from bayes_models.inputs.columns import Column

_ISO_DATE = r"\s*\d{4}-\d\d(-\d\d?.*)?"
_OTHER_DATE = r"\s*\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}.*"
_CURE = "Write it as 2020-01-31, or convert the column with pd.to_datetime."


def dates_in(frame: pd.DataFrame) -> tuple[str, ...]:
    """The columns of a typed frame that were given as dates."""
    return frame.attrs.get("dates", ())


def with_dates(frame: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """Note in a new typed frame that these columns were dates. pandas passes that on to copies."""
    if dates := tuple(names):
        frame.attrs["dates"] = dates
    return frame


def as_days(column: Column) -> Column | None:
    """From times, dates, periods or ISO text. None if the column holds something else."""
    series = column.series
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.start_time
    elif series.dtype.kind == "O":
        codes, distinct = pd.factorize(series)
        text = pd.Series(distinct.astype(str))
        if not len(text) or text.str.fullmatch(f"{_ISO_DATE}|{_OTHER_DATE}").mean() < 0.5:
            return None
        times = pd.to_datetime(text.str.strip(), format="ISO8601", errors="coerce", utc=True)
        column.refuse(times.isna().to_numpy()[codes], f"which cannot be read as a date. {_CURE}")
        series = pd.Series(times.array[codes], series.index)
    elif series.dtype.kind != "M":
        return None
    since = series - pd.Timestamp(0, tz=series.dt.tz).as_unit("s")
    return replace(column, series=since / pd.Timedelta(days=1), written=column.series)


def like_fitted(column: Column, fitted: pd.DataFrame) -> Column:
    """A column of new rows, in days if the fitted one was dates.

    Numbers then stand for days, as in the fitted frame. Any that are far from those are more
    likely years or positions, and are refused.
    """
    days = as_days(column)
    if column.name not in dates_in(fitted):
        if days is not None:
            raise DataError(f"{column.title} holds dates, but was fitted as numbers. Give numbers.")
        return column
    if days is None:
        first, last = fitted[column.name].min(), fitted[column.name].max()
        numbers = pd.to_numeric(column.series, errors="coerce")
        near = numbers.between(2 * first - last, 2 * last - first).to_numpy(bool, na_value=False)
        column.refuse(~near, f"but it was fitted as dates. {_CURE}")
    return days or column

"""Dates as the x of a smooth. A typed frame holds them as days since 1970, in UTC."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd
from numpy.typing import ArrayLike

from bayes_models.errors import DataError
from bayes_models.inputs.columns import Column

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*\.?"
_IN_DIGITS = r"\d{4}-\d\d(?:-\d\d?.*)?|\d{1,4}(?:-\d\d?-|/\d\d?/|\.\d\d?\.)\d{1,4}(?:[ T,].*)?"
_IN_WORDS = rf"(?:\d\d?\.?[- ]?{_MONTH}|{_MONTH} \d\d?),?[- ]?\d\d+(?:[ T,].*)?"
#: A day and a month in either order, and a year of four digits.
_YEAR_LAST = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})\b"
_HAS_OFFSET = r".*[T ]\d.*(Z|[+-]\d\d(:?\d\d)?)"
_CURE = "Write it as 2020-01-31, or convert the column with pd.to_datetime."
#: In place of a time zone's name: times that had none, and those that each had an offset from UTC.
NO_ZONE, OFFSETS = "", "offsets"


@dataclass(frozen=True)
class Times:
    """A column of dates or times."""

    column: Column
    #: A name such as "Europe/Oslo", or `NO_ZONE` or `OFFSETS`.
    zone: str

    @property
    def days(self) -> Column:
        """Since 1970."""
        series = self.column.series
        since = series - pd.Timestamp(0, tz=series.dt.tz).as_unit("s")
        return replace(self.column, series=since / pd.Timedelta(days=1))


def dates_in(frame: pd.DataFrame) -> Mapping[str, str]:
    """The columns of a typed frame that were given as dates, each with its `Times.zone`."""
    return frame.attrs.get("dates", {})


def with_dates(frame: pd.DataFrame, zones: Mapping[str, str]) -> pd.DataFrame:
    """Note in a new typed frame that these columns were dates. pandas passes that on to copies."""
    if zones:
        frame.attrs["dates"] = dict(zones)
    return frame


def from_days(days: ArrayLike, zone: str) -> pd.DatetimeIndex:
    """The way back from `Times.days`."""
    times = pd.to_datetime(pd.Index(days, float) * 86_400, unit="s", utc=True).round("us")
    return times if zone == OFFSETS else times.tz_convert(zone or None)


def as_times(column: Column) -> Times | None:
    """From times, dates, periods or text. None if the column holds something else."""
    series, zone = column.series, None
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.start_time
    elif series.dtype.kind == "O":
        codes, distinct = pd.factorize(series)
        text = pd.Series(distinct.astype(str)).str.strip()
        if not are_dates(text):
            return None
        day_first, month_first = (_read(text, order) for order in (r"\3-\2-\1", r"\3-\1-\2"))
        times = min(day_first, month_first, key=lambda each: each.isna().sum())
        column.refuse(times.isna().to_numpy()[codes], f"which cannot be read as a date. {_CURE}")
        if day_first.notna().all() and month_first.notna().all():
            column.refuse(
                (day_first != month_first).to_numpy()[codes],
                f"which is ambiguous: no row shows whether the day or the month is first. {_CURE}",
            )
        has_offset = text.str.fullmatch(_HAS_OFFSET).to_numpy(bool)
        if has_offset.any():
            zone = OFFSETS
            column.refuse(~has_offset[codes], "with no offset from UTC, as others have. Add it.")
        series = pd.Series(
            (times if zone else times.dt.tz_localize(None)).array[codes], series.index
        )
    elif series.dtype.kind != "M":
        return None
    return Times(replace(column, series=series, written=column.series), zone or _zone_of(series))


def are_dates(text: pd.Series) -> bool:
    """Whether most of these distinct texts are written as dates."""
    return bool(
        len(text) and text.str.strip().str.fullmatch(f"{_IN_DIGITS}|{_IN_WORDS}").mean() >= 0.5
    )


def _read(text: pd.Series, order: str) -> pd.Series:
    """In UTC. ``order`` puts a `_YEAR_LAST` in ISO's. A year of two digits is not read."""
    text = text.str.replace(_YEAR_LAST, order, regex=True)
    times = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
    # Such as a month's name, or a time in the afternoon as "2:30 PM".
    others = text[times.isna() & text.str.match(rf"(?:{_IN_WORDS})$") & text.str.contains(r"\d{4}")]
    twelve_hours = text[
        times.isna() & text.str.fullmatch(r"\d{4}-(?:0?\d|1[0-2])-\d\d? .*[AaPp][Mm]")
    ]
    for some in (each for each in (others, twelve_hours) if len(each)):
        times = times.combine_first(pd.to_datetime(some, format="mixed", errors="coerce", utc=True))
    return times


def _zone_of(series: pd.Series) -> str:
    if series.dt.tz is None:
        return NO_ZONE
    try:
        return str(pd.Timestamp(0, tz=str(series.dt.tz)).tz)
    except KeyError, ValueError:
        return OFFSETS


def like_fitted(column: Column, fitted: pd.DataFrame) -> Column:
    """A column of new rows, in days if the fitted one was dates. Local times are in its zone."""
    times, zone = as_times(column), dates_in(fitted).get(column.name)
    if zone is None:
        if times is not None:
            raise DataError(f"{column.title} holds dates, but was fitted as numbers. Give numbers.")
        return column
    if times is None:
        column.refuse_row(0, f"but it was fitted as dates. {_CURE}")
    if times.zone != NO_ZONE:
        if zone == NO_ZONE:
            column.refuse_row(0, "but the fitted times had no time zone. Leave it out.")
        return times.days
    if zone == OFFSETS:
        column.refuse_row(0, "but the fitted times had offsets from UTC. Add one, as in -04:00.")
    local = times.column.series.dt.tz_localize(zone or None, ambiguous="NaT", nonexistent="NaT")
    column.refuse(
        local.isna().to_numpy(), f"which the clocks of {zone} skip or repeat. Add its offset."
    )
    return Times(replace(times.column, series=local), zone).days

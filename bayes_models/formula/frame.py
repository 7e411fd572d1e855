"""The columns that a formula reads, each made either numbers or a category."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayes_models.errors import DataError, listing
from bayes_models.formula.dates import are_dates, as_times, dates_in, like_fitted, with_dates
from bayes_models.inputs.columns import Column, fold, label_text
from bayes_models.inputs.matching import match_labels
from bayes_models.inputs.rows import Array, in_order

if TYPE_CHECKING:
    from bayes_models.formula.expressions import Expression
    from bayes_models.formula.parsing import Formula

_LOOKS_NUMERIC = "[\u2212]?" r"[\s$€£<>+\-]*[.,]?\d[\d\s.,']*(?:[eE][+-]?\d+)?\s*[%€]?"


def incomplete(columns: Iterable[Column], cure: str | None) -> Array | bool:
    """Which rows have a missing value. With a ``cure`` to suggest, the first one is refused."""
    found: Array | bool = False
    for column in columns:
        absent = column.series.isna().to_numpy()
        if column.series.dtype.kind == "O":
            blank = [each for each in column.series.dropna().unique() if fold(each) in ("", "nan")]
            absent = absent | column.series.isin(blank).to_numpy()
        if cure:
            column.refuse(absent, f"a missing value. {cure}")
        found = found | absent
    return found


def typed_frame(formula: "Formula", table: pd.DataFrame) -> pd.DataFrame:
    """The right-hand sides' columns of a complete table, as numbers or as categories."""
    factors, grouping = formula.factors, formula.grouping
    times = {n: t for n in _may_be_dates(formula) if (t := as_times(Column.of(n, n, table)))}
    bare = {name for f in factors if f.is_column for name in f.columns}
    plain = {name for f in factors if not f.categorical for name in f.columns}
    # Such as the x of C(x > 3).
    computed = {name for f in factors if f.coded and not f.coded.is_column for name in f.columns}
    typed = {}
    for name in formula.columns:
        column = times[name].days if name in times else Column.of(name, name, table)
        numeric = column.series.dtype.kind in "biuf"
        if numeric and name not in plain and (name in computed or name not in grouping):
            # Whole numbers and truth values stay so, for the labels of C().
            typed[name] = column.series.to_numpy(copy=True)
        elif (name in plain or name in computed) and not _is_category(column):
            typed[name] = _finite(column)
            if name in bare:
                _refuse_digits_as_text(column)
        else:
            typed[name] = pd.Categorical.from_codes(*column.labels())
    frame = pd.DataFrame(typed, index=table.index, copy=False)
    return with_dates(frame, {name: each.zone for name, each in times.items()})


def typed_outcome(outcome: "Expression", table: pd.DataFrame) -> pd.DataFrame:
    """The columns of a transformed outcome: numbers, unless they are compared with text."""
    labels = {name for name, value in outcome.equalities if isinstance(value, str)}
    typed = {}
    for name in outcome.columns:
        column = Column.of(name, name, table)
        typed[name] = (
            pd.Categorical.from_codes(*column.labels()) if name in labels else column.numbers()
        )
    return pd.DataFrame(typed, index=table.index, copy=False)


def typed_like(
    formula: "Formula", fitted: pd.DataFrame, table: pd.DataFrame, *, new_levels: bool = False
) -> pd.DataFrame:
    """New rows, typed as the fitted ones were and with their labels matched.

    A grouping column may bring new labels, and with ``new_levels`` a category may too.
    """
    typed = {
        name: typed_column(formula, fitted, name, Column.of(name, name, table), new_levels)
        for name in formula.columns
    }
    return with_dates(pd.DataFrame(typed, index=table.index, copy=False), dates_in(fitted))


def typed_column(
    formula: "Formula", fitted: pd.DataFrame, name: str, column: Column, new_levels: bool = False
) -> Array | pd.Categorical:
    """One column of `typed_like`."""
    old = fitted[name]
    is_category = any(name in f.columns and _reads_levels(f, old) for f in formula.factors)
    incomplete([column], "Fill it in or leave the row out.")
    if name in _may_be_dates(formula):
        column = like_fitted(column, fitted)
    if not is_category and name not in formula.grouping:
        return _as_type(_finite(column), old.dtype)
    is_text = isinstance(old.dtype, pd.CategoricalDtype)
    known = old.cat.categories if is_text else np.sort(old.unique())
    codes, levels = match_labels(column, [label_text(each) for each in known.tolist()])
    new = codes >= len(known)
    if is_category and not new_levels:
        choices = listing(levels[: len(known)])
        column.refuse(new, f"a level that was not fitted. Use one of {choices}.")
    if is_text:
        return pd.Categorical.from_codes(codes, levels)
    if new.any():
        return _as_type(np.where(new, _finite(column), known[np.where(new, 0, codes)]), old.dtype)
    return known[codes]


def category_columns(formula: "Formula", frame: pd.DataFrame) -> set[str]:
    """The predictors of a typed frame that are read as levels, not as amounts."""
    return {
        name
        for factor in formula.factors
        for name in factor.columns
        if _reads_levels(factor, frame[name])
    }


def _reads_levels(factor: "Expression", column: pd.Series) -> bool:
    return column.dtype.kind == "O" or bool(factor.coded and factor.coded.is_column)


def joined(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """A typed frame and one `typed_like` it, with the levels of one table of all the rows."""
    both = {}
    for name, old in first.items():
        if isinstance(old.dtype, pd.CategoricalDtype):
            known = tuple(old.cat.categories)
            levels = tuple(dict.fromkeys([*known, *second[name].cat.categories]))
            if known == in_order(known):  # else the order is the user's own
                levels = in_order(levels)
            parts = [frame[name].cat.set_categories(levels) for frame in (first, second)]
        else:
            parts = [old, second[name]]
        both[name] = pd.concat(parts, ignore_index=True)
    frame = pd.DataFrame(both, pd.RangeIndex(len(first) + len(second)), copy=False)
    return with_dates(frame, dates_in(first))


def _may_be_dates(formula: "Formula") -> list[str]:
    return [name for term in formula.terms for name in term.dates]


def _as_type(values: Array, dtype: np.dtype) -> Array:
    """In the fitted column's type, where that changes no value."""
    with np.errstate(invalid="ignore"):
        cast = values.astype(dtype, copy=False)
    return cast if cast is values or np.array_equal(cast, values) else values


def _finite(column: Column) -> Array:
    values = column.numbers(cure=f"Correct it, or write C({column.name}) if these are categories.")
    column.refuse(~np.isfinite(values), "but it must be finite. Correct or remove it.")
    return values


def _refuse_digits_as_text(column: Column) -> None:
    """Text that holds whole numbers is as likely to be codes, such as postcodes, as amounts."""
    if column.series.dtype.kind != "O":
        return
    distinct = set(column.series.drop_duplicates()) - {"0", "1"}
    if distinct and all(isinstance(x, str) and x.strip().isdigit() for x in distinct):
        column.refuse_row(
            0,
            f"which is text that could be a code or an amount. Write C({column.name}) for a "
            f"category, or I({column.name}) for a number; or convert it with pd.to_numeric.",
        )


def _is_category(column: Column) -> bool:
    """Text is a category, unless it mostly looks like numbers: then it must be numbers."""
    series = column.series
    if isinstance(series.dtype, pd.CategoricalDtype):
        return True
    counts = series.value_counts() if series.dtype.kind == "O" else pd.Series()
    text = counts.index.map(fold).astype(str)
    if series.dtype.kind == "M" or are_dates(text.to_series()):
        raise DataError(
            f"{column.title} holds dates. Convert them to numbers, such as days since the first, "
            f"or write s({column.name}) for a curve or C({column.name}) for one effect per date."
        )
    if series.dtype.kind != "O":
        return False
    numeric = text.str.fullmatch(f"{_LOOKS_NUMERIC}|true|false")
    # Beside plain numbers "<5" is a measurement below a limit. Without any it is a band, as of age.
    if text[numeric].str.match("[<>]").all():
        return True
    return 2 * counts[numeric].sum() < counts.sum()

"""The columns that a formula reads, each made either numbers or a category."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from bayes_models.errors import DataError, listing
from bayes_models.formula.parsing import Formula
from bayes_models.inputs.columns import Column, fold, label_text
from bayes_models.inputs.rows import in_order

_LOOKS_NUMERIC = "[\u2212]?" r"[\s$€£<>+\-]*[.,]?\d[\d\s.,']*(?:[eE][+-]?\d+)?\s*[%€]?"
_LOOKS_LIKE_A_DATE = r"\d{1,4}[-/]\d{1,2}[-/]\d{1,4}.*"


def needed(formula: Formula) -> list[str]:
    """The columns of the right-hand side, as the formula spells them."""
    names = [name for factor in formula.factors for name in factor.columns]
    return list(dict.fromkeys([*names, *formula.grouping]))


def incomplete(columns: Iterable[Column], cure: str | None) -> np.ndarray | bool:
    """Which rows have a missing value. With a ``cure`` to suggest, the first one is refused."""
    found: np.ndarray | bool = False
    for column in columns:
        absent = column.series.isna().to_numpy()
        if column.series.dtype.kind == "O":
            blank = [each for each in column.series.dropna().unique() if fold(each) in ("", "nan")]
            absent = absent | column.series.isin(blank).to_numpy()
        if cure:
            column.refuse(absent, f"a missing value. {cure}")
        found = found | absent
    return found


def typed_frame(formula: Formula, table: pd.DataFrame) -> pd.DataFrame:
    """The right-hand side's columns of a complete table, as float64 or as categories."""
    factors = formula.factors
    as_given = {name for f in factors if not f.categorical for name in f.columns}
    typed = {}
    for name in needed(formula):
        column = Column.of(name, name, table)
        if name in as_given and not _is_category(column):
            typed[name] = _finite(column)
        elif name in formula.grouping or column.series.dtype.kind not in "biuf":
            typed[name] = pd.Categorical.from_codes(*column.labels())
        else:
            typed[name] = column.series.to_numpy(copy=True)
    return pd.DataFrame(typed, index=table.index, copy=False)


def typed_like(formula: Formula, known: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """New rows, typed as the fitted ones were. Only a grouping column may bring new labels."""
    factors = formula.factors
    coded = {f.columns[0] for f in factors if f.categorical and len(f.columns) == 1}
    predictors = {name for factor in factors for name in factor.columns}
    typed = {}
    for name in known:
        column, old = Column.of(name, name, table), known[name]
        incomplete([column], "Fill it in or leave the row out.")
        if name not in predictors:
            typed[name] = pd.Categorical.from_codes(*column.labels())
        elif isinstance(old.dtype, pd.CategoricalDtype):
            typed[name] = pd.Categorical.from_codes(
                _positions(column, list(old.cat.categories)), old.cat.categories
            )
        elif name in coded and old.dtype.kind != "f":
            levels = old.unique()
            typed[name] = levels[_positions(column, [label_text(each) for each in levels])]
        else:
            typed[name] = _finite(column)
    return pd.DataFrame(typed, index=table.index, copy=False)


def _positions(column: Column, levels: list[str]) -> np.ndarray:
    codes, labels = column.labels()
    positions = pd.Index(levels).get_indexer(labels)[codes]
    column.refuse(positions < 0, f"a level that was not fitted. Use one of {listing(levels)}.")
    return positions


def _finite(column: Column) -> np.ndarray:
    values = column.numbers(cure=f"Correct it, or write C({column.name}) if these are categories.")
    column.refuse(~np.isfinite(values), "but it must be finite. Correct or remove it.")
    return values


def _is_category(column: Column) -> bool:
    """Text is a category, unless it mostly looks like numbers: then it must be numbers."""
    series = column.series
    if isinstance(series.dtype, pd.CategoricalDtype):
        return True
    if series.dtype.kind == "M":
        raise DataError(
            f"{column.title} holds dates. Convert them to numbers, such as days since the first, "
            f"or write C({column.name}) for one effect per date."
        )
    if series.dtype.kind != "O":
        return False
    counts = series.value_counts()
    text = counts.index.map(fold).astype(str)
    numeric = text.str.fullmatch(f"{_LOOKS_NUMERIC}|{_LOOKS_LIKE_A_DATE}|true|false")
    return 2 * counts[numeric].sum() < counts.sum()


def joined(formula: Formula, first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """Two typed frames as one, with the levels that one table of all the rows would have."""
    both = pd.concat([first, second], ignore_index=True)
    for name in both.select_dtypes(["object", "str"]):
        both[name] = pd.Categorical(both[name], in_order(both[name].unique()))
    return typed_frame(formula, both)

"""Find a row of totals in a file, which would count the observations twice.

Such a row holds the sums of all the other rows, or (a subtotal) of those above or below it. An
observation can do that by chance, as in 1, 1, 2. So each row that adds up gets a score, a rough
N in "by chance once in N tables", and is refused only if the score is high.
"""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayes_models.errors import DataError
from bayes_models.inputs.wanted import Wanted

type Numbers = NDArray[np.float64]

#: The scores from which a row is refused, and from which it is kept but mentioned in a note.
_REFUSED, _NOTED = 100, 5
#: What multiplies the score: a label that suggests a total, or none where all other rows have one.
_SUGGESTIVE, _UNLABELLED = 1000, 30
#: What divides it, for a row that is neither the first nor the last.
_IN_THE_MIDDLE = 100

_SUGGESTS_A_TOTAL = (
    r"\b(?:(?:sub)?tota[al]\w*|sum|summ?[ae]|somm[ae]|all|alle|overall|combined|\w*gesamt\w*)\b"
)
#: As the last row's label, these are refused even if the row does not add up, as after a filter.
_SAYS_TOTAL = r"(?:grand )?totals?:?|sum"


def check_for_totals(text: pd.DataFrame, typed: pd.DataFrame, wanted: Wanted) -> list[str]:
    """Refuse a row that is almost surely totals. Return a note for one that may be.

    ``text`` is the table as it was written, and ``typed`` the same with its wanted columns typed.
    """
    if len(text) < 2:
        return []
    columns = [
        column.to_numpy()
        for name, column in typed.items()
        if name in wanted and not wanted.is_label(name) and column.dtype.kind == "f"
    ]
    # Lines with no number, such as a footnote, are not rows of the table.
    rows = np.flatnonzero(np.isfinite(columns).any(axis=0)) if columns else np.arange(len(text))
    if not len(rows):
        return []
    if len(rows) < len(text):
        text, columns = text.iloc[rows], [column[rows] for column in columns]

    def place(row: int) -> str:
        return f"{text.index.name} {text.index[row]}"

    for label in _own_labels(text, len(text) - 1, _SAYS_TOTAL):
        raise DataError(
            f"{place(-1)} is a {label!r} row, which would count everything twice. Remove it, or "
            "rename it if it is a real observation."
        )
    notes = []
    for row, others, which in _rows_that_add_up(columns):
        score = _score(text, columns, row, others)
        if score >= _REFUSED:
            raise DataError(
                f"{place(row)} holds the totals of {which}, which would count them twice. Remove "
                "it. If it is a real observation, pass the table as a DataFrame or a Parquet file."
            )
        if score >= _NOTED:
            notes.append(
                f"The numbers at {place(row)} are the sums of {which}. It was counted as an "
                "observation: remove it if it is a row of totals."
            )
    return notes[:1]


def _rows_that_add_up(columns: list[Numbers]) -> Iterator[tuple[int, NDArray[np.intp], str]]:
    """Rows worth scoring: each with the rows that it may be the sum of, and those in words."""
    for column in columns:
        values = np.where(np.isfinite(column), column, 0.0)
        everything, last, total = np.arange(len(values)), len(values) - 1, values.sum()
        for row in dict.fromkeys([last, 0, int(np.abs(values).argmax())]):
            if _is_near(values[row], total - values[row]):
                yield row, np.delete(everything, row), "the other rows"
        for row in _subtotals(values):
            yield row, everything[:row], "the rows above it"
        for row in last - _subtotals(values[::-1]):
            yield row, everything[row + 1 :], "the rows below it"


def _subtotals(values: Numbers) -> NDArray[np.intp]:
    """Inner rows that are larger than every row above them, and near their sum."""
    sizes = np.abs(values)
    rows = 1 + np.flatnonzero(sizes[1:-1] > np.maximum.accumulate(sizes)[:-2])
    return rows[_is_near(values[rows], values[: rows.max(initial=0)].cumsum()[rows - 1])]


def _is_near(value: Numbers, total: Numbers) -> NDArray[np.bool_]:
    """A quick first test, loose enough for any rounding."""
    return (value != 0) & (np.abs(value - total) <= 0.1 * np.abs(value))


def _score(text: pd.DataFrame, columns: list[Numbers], row: int, others: NDArray[np.intp]) -> float:
    given = [column for column in columns if np.isfinite(column[row])]
    scores = [_coincidence(column[row], column[others]) for column in given]
    if max(scores) <= 1:
        return 0.0
    score = math.prod(filter(None, scores))
    # Subtotals repeat their label, at most on every third row.
    if _own_labels(text, row, rf".*{_SUGGESTS_A_TOTAL}.*", most=len(text) // 3 + 1):
        score *= _SUGGESTIVE
    elif _own_labels(text, row, ""):
        score *= _UNLABELLED
    elif not all(scores):
        # Only a row that is marked as different may hold means or rates beside its sums.
        return 0.0
    return score if row in (0, len(text) - 1) else score / _IN_THE_MIDDLE


def _coincidence(value: float, parts: Numbers) -> float:
    """0 if ``value`` is not the sum of ``parts``; else how unlikely that is to be chance.

    That is the number of steps of the column's precision up to the value (3 for 50 + 100 = 150,
    but 151 for 50 + 101), and more if the value towers over every part.
    """
    parts = parts[np.isfinite(parts) & (parts != 0)]
    step, rounded = _precision(np.append(parts, value))
    # Each rounded part may be off by half a step, and those errors add as a random walk.
    slack = math.ceil(math.sqrt(len(parts)) / 2) if rounded else 0
    if abs(value - parts.sum()) > (slack + 0.5) * step:
        return 0.0
    if len(parts) < 2:
        return 1.0
    towering = max(1.0, abs(value) / np.abs(parts).max() - 1)
    return max(1.0, abs(value) / step / (2 * slack + 1) * towering**2)


def _precision(values: Numbers) -> tuple[float, bool]:
    """The largest step that divides all the values, and whether they may have been rounded."""
    size = float(np.abs(values).max())
    for decimals in range(7):
        scaled = values * 10**decimals
        whole = scaled.round()
        if size * 10**decimals < 2**53 and np.allclose(scaled, whole, rtol=1e-12, atol=0):
            step = max(1, int(np.gcd.reduce(whole.astype(np.int64))))
            return step / 10**decimals, decimals > 0 and step == 1
    return size * 1e-7, True


def _own_labels(text: pd.DataFrame, row: int, pattern: str, most: int = 1) -> list[str]:
    """The cells of a row that match a pattern, and occur at most so often in their column."""
    cells = text.iloc[row]
    return [
        cells.iloc[i]
        for i in np.flatnonzero(cells.str.fullmatch(pattern, case=False))
        if (text.iloc[:, i] == cells.iloc[i]).sum() <= most
    ]

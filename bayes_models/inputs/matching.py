"""Match the labels of new rows to the levels that were fitted.

The same id reaches us in many spellings: ``001`` in a CSV file is the number 1 after
``pd.read_csv``, and a date may be a timestamp or text. Taking such a label for a new group would
give a wrong prediction with no sign of it.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from decimal import Decimal

import numpy as np
import pandas as pd

from bayes_models.errors import listing
from bayes_models.inputs.columns import Column
from bayes_models.inputs.rows import Array

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?")
_DATE = re.compile(r"\d{4}[-/]\d{1,2}[-/]\d{1,2}([ t]\d.*)?")
_TRUTH = {"true": Decimal(1), "false": Decimal(0)}
#: Words whose letter case means nothing. A file's column of them may have been put in lower case.
_ANSWERS = ("yes", "no")
#: float32 holds every whole number below this one.
_FLOAT32_WHOLE = 2**24


def match_labels(column: Column, fitted: Sequence[str]) -> tuple[Array, tuple[str, ...]]:
    """Each row's position in the levels (-1 if it is missing), and the levels.

    The levels are ``fitted`` and then the labels that are really new, so a row is of a new group
    where its position is at least ``len(fitted)``.

    A number or a date has no spelling of its own, and is the one fitted level of that value. Text
    is the level that it equals, stray spaces and the letter case of yes and no apart. Any other
    near match is refused.
    """
    codes, labels = column.labels()
    position = {level: i for i, level in enumerate(fitted)}
    values = column.series
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.cat.categories
    is_text = pd.api.types.infer_dtype(values) in ("string", "mixed", "mixed-integer")
    # Even the number 1 beside a level "1" is in doubt, if "01" is a level too.
    doubtful = [i for i, label in enumerate(labels) if not is_text or label not in position]
    meaning = _meaning_in(values.dtype)
    alike = _by_meaning(fitted, meaning) if doubtful else {}
    rounded = bool(doubtful) and _rounded_to_float32(fitted)

    matched = list(labels)
    for i in doubtful:
        label = labels[i]
        value = meaning(label)
        if near := alike.get(value):
            certain = not is_text or isinstance(value, pd.Timestamp) or value in _ANSWERS
            if len(near) == 1 and (certain or _tidy(label) == _tidy(near[0])):
                matched[i] = near[0]
                continue
        elif rounded and isinstance(value, Decimal):
            near = alike.get(_nearest(value, np.float32))
        if near:
            column.refuse(
                codes == i,
                f"which is easily mistaken for the fitted {listing(near)}. Give it as text, spelt "
                "as it was fitted; if it is really another, give it a clearly different label.",
            )
    for label in matched:
        position.setdefault(label, len(position))
    return np.array([*(position[label] for label in matched), -1])[codes], tuple(position)


def _tidy(label: str) -> str:
    return " ".join(unicodedata.normalize("NFC", label).split())


def _meaning(label: str) -> Hashable:
    """The number or the moment that a label stands for, or else its text in lower case."""
    text = unicodedata.normalize("NFKC", _tidy(label)).casefold()
    if _NUMBER.fullmatch(text):
        number = Decimal(text)
        # The float32 nearest to 0.1 prints as 0.10000000149011612 once it has been widened.
        if "." in text and abs(number) < _FLOAT32_WHOLE and _is_float32(float(text)):
            return Decimal(str(np.float32(text)))
        return number
    if _DATE.fullmatch(text):
        moment = pd.to_datetime(text.upper(), errors="coerce")
        return text if pd.isna(moment) else moment
    return _TRUTH.get(text, text)


def _meaning_in(dtype: np.dtype) -> Callable[[str], Hashable]:
    """`_meaning`, as far as a column of this type can tell numbers apart."""
    if dtype.kind != "f":
        return _meaning
    precision = np.float32 if dtype.itemsize <= 4 else np.float64

    def rounded(label: str) -> Hashable:
        value = _meaning(label)
        return _nearest(value, precision) if isinstance(value, Decimal) else value

    return rounded


def _by_meaning(
    levels: Sequence[str], meaning: Callable[[str], Hashable]
) -> dict[Hashable, list[str]]:
    alike = defaultdict(list)
    for level in levels:
        alike[meaning(level)].append(level)
    return alike


def _nearest(number: Decimal, precision: type[np.floating]) -> Decimal:
    with np.errstate(over="ignore"):
        return Decimal(float(precision(float(number))))


def _is_float32(number: float) -> bool:
    return abs(number) < 1e38 and float(np.float32(number)) == number


def _rounded_to_float32(levels: Sequence[str]) -> bool:
    """Whether the levels look like long ids that lost their last digits in a float32 column."""
    if not all(level.isdecimal() for level in levels):
        return False
    ids = [Decimal(level) for level in levels]
    long = [each for each in ids if each >= _FLOAT32_WHOLE]
    return bool(long) and all(_nearest(each, np.float32) == each for each in long)

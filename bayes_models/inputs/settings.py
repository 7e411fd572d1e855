"""Checks on arguments that are settings rather than data."""

from collections.abc import Collection
from numbers import Real
from typing import cast

from bayes_models.errors import DataError, unknown

#: Draws times parameters, or draws times rows, that one array may hold: 2 GB of float64.
MOST_VALUES = 250_000_000


def probability(prob: object, name: str = "prob") -> float:
    """A number strictly between 0 and 1."""
    if not (isinstance(prob, Real) and 0 < float(prob) < 1):
        raise DataError(f"{name} must be between 0 and 1, such as 0.95; got {prob!r}.")
    return float(prob)


def whole(name: str, value: object, least: int, most: int) -> int:
    """A whole number within limits."""
    if isinstance(value, bool) or not isinstance(value, Real) or value % 1 != 0:
        raise DataError(f"{name} must be a whole number; got {value!r}.")
    number = int(cast(float, value))  # every Real converts, though its type does not say so
    if not least <= number <= most:
        raise DataError(f"{name} must be from {least:,} to {most:,}; got {value!r}.")
    return number


def choice(name: str, value: object, choices: Collection[str]) -> str:
    """One of a few words."""
    if not isinstance(value, str) or value not in choices:
        raise DataError(unknown(name, value, choices))
    return value


def refuse_if_too_many(count: int, what: str, cure: str) -> None:
    """Refuse an array before it is allocated."""
    if count > MOST_VALUES:
        raise DataError(f"{what} would be {count:,} values; the limit is {MOST_VALUES:,}. {cure}")

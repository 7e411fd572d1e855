"""The kinds of input, and the values that each refuses."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

LARGEST_COUNT = 2.0**53


@dataclass(frozen=True)
class InputSpec:
    """One input of a model. Its ``kind`` is a key of `KINDS`."""

    name: str
    kind: str
    description: str = ""
    default: float | None = None
    #: Another input that this one may not exceed.
    at_most: str | None = None
    #: Another input; where that is zero, this one must be too.
    zero_without: str | None = None
    #: For a positive input, what to do about a zero in it.
    if_zero: str | None = None
    #: For an exposure, whether the expected outcome is in proportion to it.
    proportional: bool = True

    @property
    def required(self) -> bool:
        """Labels default to the row number, and other inputs to their ``default``."""
        return self.default is None and self.kind != "label"


#: Which values break it, and the rest of the sentence "y is -1 at row 3, ...". NaN breaks none.
type Rule = tuple[Callable[[NDArray[np.float64]], NDArray[np.bool_]], str]

_COUNT: list[Rule] = [
    (lambda x: x < 0, "but a count cannot be negative. Correct or remove it."),
    (
        lambda x: (x.round() != x) & ~np.isnan(x),
        "but a count is a whole number. Give counts, not proportions.",
    ),
    (lambda x: x > LARGEST_COUNT, "but counts above 2**53 cannot be held exactly."),
]
KINDS: dict[str, list[Rule]] = {
    "real": [],
    "positive": [(lambda x: x <= 0, "but it must be above zero. Correct or remove it.")],
    "nonnegative": [(lambda x: x < 0, "but it cannot be negative. Correct or remove it.")],
    "proportion": [
        (
            lambda x: (x < 0) | (x > 1),
            "but a proportion lies between 0 and 1. Divide a percentage by 100.",
        ),
        (
            lambda x: (x == 0) | (x == 1),
            "but a beta distribution never gives exactly 0 or 1. For successes out of known "
            'trials, use "beta_binomial_regression" with n=. For values that were rounded, move '
            "all of them inwards: (y * (rows - 1) + 0.5) / rows.",
        ),
    ],
    "count": _COUNT,
    "successes": _COUNT,
    "tally": _COUNT,
    "flag": [
        (lambda x: (x != 0) & (x != 1) & ~np.isnan(x), "but must be True/False, yes/no or 1/0.")
    ],
    "label": [],
    "weights": [],
    "frequency": [
        (
            lambda x: x < 0,
            "but a row cannot count a negative number of times. Correct or remove it.",
        ),
        (
            lambda x: (x.round() != x) & ~np.isnan(x),
            "but a frequency is a whole number. Give a survey's weights, or inverse probabilities, "
            "as sampling_weights=.",
        ),
    ],
}

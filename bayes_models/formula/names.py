"""The names that a design gives to things of its own."""

from collections.abc import Mapping
from itertools import count, takewhile

INTERCEPT = "Intercept"
#: What the predictor of the outcome's own formula is called.
MAIN = "eta"
#: The key in ``priors=`` for all the slopes of a predictor, after its prefix.
ALL_SLOPES = "coefficients"


def prefix_of(parameter: str, category: str | None = None) -> str:
    """What starts the names of a predictor's parameters: ``sigma_`` for ``sigma ~ x``."""
    if category is not None:
        return f"{category}_"
    return "" if parameter == MAIN else f"{parameter}_"


def main_of(category: int) -> str:
    """What the predictor of a category is called, where each but the first, 0, has its own."""
    return f"{MAIN}[{category}]"


def of_each_category[X](values: Mapping[str, X]) -> list[X]:
    """Among values by name, those predictors in order."""
    return [values[name] for name in takewhile(values.__contains__, map(main_of, count(1)))]

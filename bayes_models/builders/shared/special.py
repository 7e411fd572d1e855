"""Special functions in forms that keep their digits."""

from typing import Any

from bayes_models.builders import pt

_LARGE = 1e5


def log_rising(x: Any, steps: Any) -> Any:
    """``lgamma(x + steps) - lgamma(x)``. For a large x the two cancel, so Stirling's series."""
    end = x + steps
    series = (x - 0.5) * pt.log1p(steps / x) + steps * (pt.log(end) - 1 - 1 / (12 * x * end))
    return pt.switch(x > _LARGE, series, pt.gammaln(end) - pt.gammaln(x))

"""Pieces that several builders share."""

from bayes_models.builders import Tensor, pm, pt

_LARGE = 1e5


def log_rising(x: Tensor, steps: Tensor | float) -> Tensor:
    """``lgamma(x + steps) - lgamma(x)``. For a large x the two cancel, so Stirling's series."""
    end = x + steps
    series = (x - 0.5) * pt.log1p(steps / x) + steps * (pt.log(end) - 1 - 1 / (12 * x * end))
    return pt.switch(x > _LARGE, series, pt.gammaln(end) - pt.gammaln(x))


def censor(distribution: Tensor, times: Tensor, censored: Tensor) -> Tensor:
    """Waits that are seen only up to their time, in the rows that are ``censored``."""
    return pm.Censored.dist(distribution, None, pt.switch(censored, times, float("inf")))

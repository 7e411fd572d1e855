"""The numbers behind the plot of a predictive check. ``plots/checks.py`` draws them."""

from dataclasses import dataclass

import numpy as np

from bayes_models.inputs.rows import Array

#: Up to this many rows are shown one by one.
FEW_ROWS = 8
#: Counts with fewer possible values than this are shown value by value.
_FEW_VALUES = 15
#: The number of points at which a curve is evaluated.
CURVE_POINTS = 600


@dataclass(frozen=True)
class OneValue:
    """A single observation, among its simulations."""

    xlabel: str
    observed: float
    simulated: Array
    discrete: bool


@dataclass(frozen=True)
class Intervals:
    """A few labelled quantities, each beside its simulations, which are (data set, label)."""

    xlabel: str
    ylabel: str
    labels: tuple[str, ...]
    observed: Array
    simulated: Array


@dataclass(frozen=True)
class Curves:
    """A step function of the data, among those of the simulations, which are (data set, x)."""

    xlabel: str
    ylabel: str
    x: Array
    observed: Array
    simulated: Array


type Picture = OneValue | Intervals | Curves


def picture_of_values(title: str, observed: Array, simulated: Array, discrete: bool) -> Picture:
    """The most direct picture that the number of rows and of distinct values allows."""
    if len(observed) == 1:
        return OneValue(title, float(observed[0]), simulated, discrete)
    if len(observed) <= FEW_ROWS:
        return Intervals("row", title, tuple(map(str, range(len(observed)))), observed, simulated)
    lower, upper = bulk(observed, simulated)
    if discrete and upper - lower < _FEW_VALUES:
        values = np.arange(np.floor(lower), np.ceil(upper) + 1)
        shares = np.stack([(simulated == value).mean(axis=1) for value in values], axis=1)
        seen = np.array([(observed == value).mean() for value in values])
        return Intervals(title, "share of rows", tuple(f"{v:.0f}" for v in values), seen, shares)
    margin = 0.05 * (upper - lower) or 1.0
    x = np.linspace(lower - margin, upper + margin, CURVE_POINTS)
    below = np.array([np.sort(y).searchsorted(x, "right") for y in [observed, *simulated]])
    shares = below / len(observed)
    return Curves(title, "cumulative distribution", x, shares[0], shares[1:])


def bulk(observed: Array | float, simulated: Array) -> tuple[float, float]:
    """A range that holds all the data, and the simulations but for any long tail."""
    first, low, high, last = np.quantile(simulated, [0.001, 0.1, 0.9, 0.999], method="nearest")
    reach = 2 * (high - low) or np.inf
    return (
        min(max(first, low - reach), np.min(observed)),
        max(min(last, high + reach), np.max(observed)),
    )

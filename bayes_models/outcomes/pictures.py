"""The numbers behind the plot of a predictive check. ``plots/checks.py`` draws them."""

from dataclasses import dataclass, replace

import numpy as np

from bayes_models.inputs.rows import Array

#: Up to this many rows are shown one by one.
FEW_ROWS = 8
#: Counts with fewer possible values than this are shown value by value.
_FEW_VALUES = 15
#: Amounts that reach this many times their median get a logarithmic axis.
_LONG_TAIL = 15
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
    #: For amounts with a long tail, the x beyond which the axis is logarithmic.
    linear_up_to: float | None = None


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
    positive, linear_up_to = observed[observed > 0], None
    if lower >= 0 and len(positive) and upper > _LONG_TAIL * np.median(positive):
        linear_up_to = float(10 ** np.floor(np.log10(np.quantile(positive, 0.02))))
        tail = np.geomspace(linear_up_to, upper + margin, CURVE_POINTS)
        x = np.append(np.linspace(-1, 1, 40, endpoint=False) * linear_up_to, tail)
    below = np.array([np.sort(y).searchsorted(x, "right") for y in [observed, *simulated]])
    shares = below / len(observed)
    return Curves(title, "cumulative distribution", x, shares[0], shares[1:], linear_up_to)


def pictures_of_hurdle(title: str, observed: Array, simulated: Array) -> list[Picture]:
    """The share of zeros, and apart from it the amounts above zero, which it would flatten."""
    zeros = (np.vstack([observed, simulated]) == 0).mean(axis=1)
    share = OneValue("share of zeros", zeros[0], zeros[1:], False)
    whole = picture_of_values(title, observed, simulated, False)
    if not isinstance(whole, Curves):
        return [whole]
    below = np.vstack([whole.observed, whole.simulated]) - zeros[:, None]
    below = np.maximum(below, 0) / np.maximum(1 - zeros[:, None], 1 / len(observed))
    return [
        share,
        replace(whole, xlabel=f"{title}, if above zero", observed=below[0], simulated=below[1:]),
    ]


def bulk(observed: Array | float, simulated: Array) -> tuple[float, float]:
    """A range that holds all the data, and the simulations but for any long tail."""
    first, low, high, last = np.quantile(simulated, [0.001, 0.1, 0.9, 0.999], method="nearest")
    reach = 2 * (high - low) or np.inf
    return (
        min(max(first, low - reach), np.min(observed)),
        max(min(last, high + reach), np.max(observed)),
    )

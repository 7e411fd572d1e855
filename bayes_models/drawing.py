"""What the plots share: a colour-blind safe palette, a grid of panels, and literal text."""

import math
from collections.abc import Callable
from typing import Any, Protocol

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_models.inputs.rows import Array

# Okabe and Ito's colours. Lines also differ in their dashes.
BLUE, ORANGE, GREEN, RED, SKY, PINK = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#56B4E9",
    "#CC79A7",
)
COLOURS = (BLUE, ORANGE, GREEN, RED, PINK, SKY)
GREY = "#555555"
MOST_PANELS = 12


class Marginal(Protocol):
    """A distribution that can be drawn."""

    discrete: bool

    def pdf(self, x: Array) -> Array:
        """The density, or for a count the probability."""


def plain(text: object, longest: int = 60) -> str:
    """Users' text as it is: Matplotlib would read what is between dollar signs as mathematics."""
    text = str(text)
    return (text if len(text) <= longest else f"{text[: longest - 3]}...").replace("$", r"\$")


def grid_shape(count: int) -> tuple[int, int]:
    """The rows and columns that hold this many panels."""
    columns = min(count, 2 if count == 4 else 3)
    return math.ceil(count / columns), columns


def panels(count: int, title: str, height: float | None = None) -> tuple[Figure, list[Axes]]:
    """A titled figure with this many axes."""
    rows, columns = grid_shape(count)
    size = (max(3.9 * columns, 7.2), height or (4.2 if count == 1 else 2.9 * rows + 0.6))
    figure, grid = plt.subplots(rows, columns, figsize=size, squeeze=False, layout="constrained")
    axes = list(grid.ravel())
    for axis in axes[count:]:
        axis.remove()
    for axis in axes[:count]:
        axis.spines[["top", "right"]].set_visible(False)
    figure.suptitle(plain(title, 100))
    return figure, axes[:count]


def legend(figure: Figure) -> None:
    """One legend for all panels, below them, where it hides nothing."""
    found: dict[str, Artist] = {}
    for axis in figure.axes:
        handles, labels = axis.get_legend_handles_labels()
        found.update(zip(labels, handles, strict=True))
    if found:
        figure.legend(
            list(found.values()),
            list(found),
            loc="outside lower center",
            ncols=len(found) if len(found) < 4 or figure.get_figwidth() > 9 else 2,
            frameon=False,
        )


def some_of(labels: list[str]) -> tuple[list[str], str]:
    """As many labels as there are panels, and what to add to the title if that is not all."""
    more = f" (first {MOST_PANELS} of {len(labels):,})" if len(labels) > MOST_PANELS else ""
    return labels[:MOST_PANELS], more


def span(quantiles: Callable[[Array], Array]) -> Array:
    """The bulk of a distribution, from its quantile function, with any long tail cut short."""
    first, low, high, last = quantiles(np.array([0.001, 0.1, 0.9, 0.999]))
    reach = 2 * (high - low) or np.inf
    return np.array([max(first, low - reach), min(last, high + reach)])


def histogram(axis: Axes, draws: Array, ends: Array, discrete: bool, **style: Any) -> None:
    """A density histogram, in which the draws beyond the ends still count."""
    if discrete:
        width = max((ends[1] - ends[0]) // 60, 1)
        edges = np.arange(ends[0] - 0.5, ends[1] + width + 0.5, width)
    else:
        edges = np.unique(np.linspace(ends[0], ends[1], 41))
    edges = edges if len(edges) > 1 else edges[0] + np.array([-0.5, 0.5])
    heights = np.histogram(draws, edges)[0] / draws.size / np.diff(edges)
    axis.stairs(heights, edges, **{"fill": True, "color": SKY, "alpha": 0.7, **style})


def curve(axis: Axes, marginal: Marginal, ends: Array, **style: Any) -> None:
    """A marginal's density, or a count's probabilities."""
    if marginal.discrete:
        x = np.unique(np.linspace(ends[0], ends[1], 300).round())
        axis.plot(x, marginal.pdf(x), marker="o", markersize=4, **{**style, "linestyle": "none"})
    else:
        x = np.linspace(ends[0], ends[1], 300)
        axis.plot(x, marginal.pdf(x), **style)
    axis.set_ylabel("probability" if marginal.discrete else "density")
    axis.set_ylim(bottom=0, auto=True)

"""What the plots share: a colour-blind safe palette, a grid of panels, and literal text."""

import math
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import compress
from typing import Any, Protocol

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist, setp
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, fontManager, get_font
from matplotlib.patches import Patch
from matplotlib.text import Text

from bayes_models.formula.dates import from_days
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
#: Where each panel is a group or a predictor, which a reader wants all of.
MOST_SMALL_PANELS = 30
_MOST_DOTS, _MOST_TICKS, _MOST_IN_KEY = 3000, 30, 12
_off_screen = ContextVar("off_screen", default=False)


class Marginal(Protocol):
    """A distribution that can be drawn."""

    discrete: bool

    def pdf(self, x: Array) -> Array:
        """The density, or for a count the probability."""


def plain(text: object, longest: int = 60) -> str:
    """Users' text as it is: Matplotlib would read what is between dollar signs as mathematics."""
    text = str(text)
    return (text if len(text) <= longest else f"{text[: longest - 3]}...").replace("$", r"\$")


def legible(figure: Figure) -> Figure:
    """With installed fonts added for any letters, such as Chinese, that the chosen one lacks."""
    texts = [text for text in figure.findobj(Text) if not text.get_text().isascii()]
    lacking = set[str]()
    for text in texts:
        font = get_font(findfont(text.get_fontproperties()))
        lacking |= {c for c in text.get_text() if not (c.isspace() or font.get_char_index(ord(c)))}
    # Matplotlib's own Last Resort font has a box for everything.
    installed = (each for each in fontManager.ttflist if "Last Resort" not in each.name)
    added = []
    for each in sorted(installed, key=lambda f: (f.weight != 400, "Sans" not in f.name, f.name)):
        if not lacking:
            break
        if has := {c for c in lacking if get_font(each.fname).get_char_index(ord(c))}:
            added.append(each.name)
            lacking -= has
    for text in figure.findobj(Text) if added else ():
        text.set_fontfamily([*text.get_fontfamily(), *added])
    return figure


@contextmanager
def off_screen() -> Iterator[None]:
    """Figures made here are for files. They bypass pyplot, which may open the window system."""
    token = _off_screen.set(True)
    try:
        yield
    finally:
        _off_screen.reset(token)


def grid_shape(count: int) -> tuple[int, int]:
    """The rows and columns that hold this many panels."""
    columns = min(count, 2 if count == 4 else 3 if count <= MOST_PANELS else 5)
    return math.ceil(count / columns), columns


def panels(
    count: int, title: str, height: float | None = None, *, share_y: bool = False
) -> tuple[Figure, list[Axes]]:
    """A titled figure with this many axes."""
    rows, columns = grid_shape(count)
    width, each = (3.9, 2.9) if count <= MOST_PANELS else (2.5, 2.1)
    width = max(width * columns, 7.2 if count == 1 else 8.6)
    size = (width, height or (4.6 if count == 1 else max(each * rows + 0.9, 4.2)))
    if _off_screen.get():
        figure = Figure(size, layout="constrained")
    else:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=size, layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, sharey=share_y).ravel())
    for axis in axes[count:]:
        axis.remove()
    for axis in axes[:count]:
        axis.spines[["top", "right"]].set_visible(False)
        if count > 2:
            axis.locator_params(nbins=5)
    lines = (textwrap.fill(plain(line, 200), int(11.8 * width)) for line in title.split("\n"))
    figure.suptitle("\n".join(lines), fontsize=11)
    return figure, axes[:count]


def lines_or_panels(
    labels: Sequence[str], name: str, title: str, most_lines: int
) -> tuple[Figure, list[tuple[Axes, str]]]:
    """The axes and the colour of each level of ``name``: one panel for a few, else one each."""
    if len(labels) <= most_lines:
        figure, (axis,) = panels(1, title)
        colour_key(figure, name, labels)
        return figure, [(axis, colour) for colour in COLOURS[: len(labels)]]
    labels, more = some_of(list(labels), MOST_SMALL_PANELS)
    figure, axes = panels(len(labels), title + more, share_y=True)
    for axis, label in zip(axes, labels, strict=True):
        axis.set_title(plain(f"{name}: {label}", 30), fontsize="medium")
    return figure, [(axis, BLUE) for axis in axes]


def colours(count: int, ordered: bool = False) -> list[Any]:
    """The palette; or for levels with an order or too many for it, a scale from dark to light."""
    if count <= len(COLOURS) and not ordered:
        return list(COLOURS[:count])
    return list(mpl.colormaps["viridis"](np.linspace(0, 0.88, count)))


def colour_key(figure: Figure, name: str, labels: Sequence[str], ordered: bool = False) -> None:
    """Which of `colours` is which level, to the right of the panels. One level needs no key."""
    if len(labels) > 1:
        some = np.unique(np.linspace(0, len(labels) - 1, _MOST_IN_KEY).round().astype(int))
        figure.legend(
            [Patch(color=colours(len(labels), ordered)[i]) for i in some],
            [plain(labels[i], 24) for i in some],
            title=plain(name, 24),
            loc="outside right center",
            frameon=False,
        )


def align_y(axes: Sequence[Axes]) -> None:
    """Give the panels one y range, but for any whose own is so wide as to flatten the others."""
    limits = np.array([axis.get_ylim() for axis in axes])
    spans = np.ptp(limits, axis=1)
    alike = spans <= 3 * np.median(spans)
    if len(axes) > MOST_PANELS or np.ptp(limits) <= 4 * np.median(spans):
        alike[:] = True
    for axis in compress(axes, alike):
        axis.set_ylim(limits[alike].min(), limits[alike].max())


def label_y(axis: Axes, label: str) -> None:
    """Panels of the same quantity have its label at the left only."""
    if (place := axis.get_subplotspec()) is None or place.is_first_col():
        axis.set_ylabel(textwrap.fill(plain(label), 32))


def legend(figure: Figure) -> None:
    """One legend for all panels, below them, where it hides nothing."""
    found: dict[str, Artist] = {}
    for axis in figure.axes:
        for handle, label in zip(*axis.get_legend_handles_labels(), strict=True):
            found.setdefault(label, handle)
    if not found:
        return
    has_colour_key, room = bool(figure.legends), 11.5 * figure.get_figwidth()
    made = figure.legend(
        list(found.values()),
        list(found),
        loc="outside lower center",
        ncols=len(found) if sum(len(label) + 7 for label in found) < room else 2,
        frameon=False,
    )
    if has_colour_key:
        # Colours then stand for levels, and this legend is about shapes alone.
        for sign in filter(None, made.legend_handles):
            if not isinstance(sign, PathCollection):
                setp(sign, color="#DDDDDD" if isinstance(sign, Patch) else GREY)
            elif np.all(np.equal(sign.get_facecolor(), 1)):
                sign.set_edgecolor(GREY)
            else:
                sign.set_color(GREY)


def some_of[T](items: list[T], most: int = MOST_PANELS) -> tuple[list[T], str]:
    """As many items as there are panels, and what to add to the title if that is not all."""
    return items[:most], f" (first {most} of {len(items):,})" if len(items) > most else ""


def level_ticks(axis: Axes, labels: Sequence[str]) -> None:
    """Labels at 0, 1, ... of the x axis: slanted if they are crowded, and of many only some."""
    ticks = np.arange(len(labels))[:: -(-len(labels) // _MOST_TICKS)]
    texts = [plain(labels[i], 20) for i in ticks]
    figure = axis.get_figure(root=True)
    inches = axis.get_position().width * (figure.get_figwidth() if figure else 6)
    if len(texts) * (max(map(len, texts)) + 1) > 11 * inches:
        axis.set_xticks(ticks, texts, rotation=50, ha="right", rotation_mode="anchor", size="small")
    else:
        axis.set_xticks(ticks, texts)
    axis.set_xlim(-0.5, len(labels) - 0.5)


def date_axis(axis: Axes, zone: str = "") -> None:
    """Show an x of days since 1970 as dates, in the zone that `from_days` takes."""
    tz = from_days([0], zone).tz
    locator = AutoDateLocator(tz, maxticks=8, minticks=3)
    axis.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator, tz))


def dots(
    axis: Axes, x: Array, y: Array, sizes: Array | float = 1.0, jitter: float = 0, **style: Any
) -> None:
    """A scatter of at most a few thousand rows, each with an area in proportion to its size.

    Rows that coincide are spread by ``jitter``, or without it make one larger dot.
    """
    rng = np.random.default_rng(0)
    some = rng.permutation(len(x))[:_MOST_DOTS]
    if not len(some):
        return
    style["label"] += " (a random part)" * (len(some) < len(x))
    sizes = np.broadcast_to(sizes, len(x))[some]
    places = [x[some] + rng.uniform(-jitter, jitter, len(some)), y[some]]
    (x, y), index = np.unique(places, axis=1, return_inverse=True)
    sizes = np.bincount(index, sizes)
    area, alpha = (6, 0.3) if len(x) > 600 else (14, 0.45) if len(x) > 100 else (22, 0.6)
    areas = np.clip(area * sizes / np.median(sizes), 3, 8 * area)
    axis.scatter(x, y, areas, **{"color": GREY, "alpha": alpha, "linewidth": 0, **style})


def band(axis: Axes, x: Array, draws: Array, colour: Any, label: str) -> None:
    """The median and the 95% interval of a curve whose draws are (draw, x)."""
    lower, median, upper = np.quantile(draws, [0.025, 0.5, 0.975], axis=0)
    axis.plot(x, median, color=colour, linewidth=2, zorder=3, label=label)
    axis.fill_between(x, lower, upper, color=colour, alpha=0.2, lw=0, label="95% interval")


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

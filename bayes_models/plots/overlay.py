"""The data under a regression's curve.

Raw data would mislead beside a curve in one predictor, since they also differ in the others. So
each row is moved by what the model makes of those. These are partial residuals (Larsen and McCleary
1972, Technometrics 14), on the outcome's own scale.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from scipy.special import betaincinv, expit, logit

from bayes_models.drawing import GREY, ORANGE, dots
from bayes_models.inputs.rows import Array
from bayes_models.plots.columns import bins, totals_by
from bayes_models.plots.sample import Sample
from bayes_models.plots.wording import has_known_errors, is_yes_or_no

_AVERAGED = "data, averaged"
#: Beyond these numbers of rows, single ones say less than their averages and flatten the curve.
_MOST_SINGLE = {"difference": 3000, "ratio": 300, "odds": 300}


def _scale(sample: Sample) -> str:
    """How the model's terms combine, near enough: as a "difference", a "ratio" or "odds"."""
    family = sample.whole.problem.spec.family
    assert family is not None
    return {"identity": "difference", "log": "ratio"}.get(family.link, "odds")


@dataclass(frozen=True)
class Overlay:
    """The rows that are shown with one curve."""

    sample: Sample
    rows: Array
    category: int
    x: Array
    #: Its x and its y.
    curve: tuple[Array, Array]
    #: False if each row's fitted value is on the curve, so that it can be shown as it is.
    adjust: bool

    def draw(self, axis: Axes, colour: Any, step: float, is_smooth: bool) -> None:
        """The rows themselves, or their averages in bins, or both.

        ``colour`` is None for the only curve in its panel. ``step`` is the room that each level
        has, and 0 along an amount.
        """
        sample, count, scale = self.sample, len(self.rows), _scale(self.sample)
        if not count:
            return
        censored = sample.outcome.censored(sample.rows)[self.rows]
        crowded = count > _MOST_SINGLE[scale] and not (is_smooth or censored.any())
        single_trials = is_yes_or_no(sample.whole.problem) and count > 30
        only_bins = crowded or single_trials or sample.totals.shape[1] > 1
        if not only_bins:
            self._draw_rows(axis, censored, {} if colour is None else {"color": colour}, 0.3 * step)
        skewed = scale != "difference" and count > 100 and not (is_smooth or censored.any())
        if only_bins or skewed:
            most = 30 if is_smooth else 12 if colour is None else 6
            index = bins(self.x, count if step else int(np.clip(count // 30, 3, most)))
            self._draw_bins(axis, index, "black" if colour is None else colour, step)

    def _draw_rows(self, axis: Axes, censored: Array, own: dict[str, Any], jitter: float) -> None:
        sample, sizes = self.sample, self.sample.size[self.rows]
        y = sample.y[self.rows] / sizes
        if self.adjust:
            y = self._moved(y, sample.fitted[self.rows, 0] / sizes, self.x)
        if has_known_errors(sample.whole.problem) and sample.rows["se"].all():
            sizes = sample.rows["se"][self.rows] ** -2
        bounds = {"label": "censored: at least this", "marker": "^", "color": ORANGE}
        for some, style in ((~censored, {"label": "data"}), (censored, bounds)):
            dots(axis, self.x[some], y[some], sizes[some], jitter, **(style | own))

    def _draw_bins(self, axis: Axes, index: Array, colour: Any, step: float) -> None:
        sample, counts = self.sample, np.bincount(index)
        y, fitted = (each[self.rows, self.category] for each in (sample.totals, sample.fitted))
        size, x = totals_by(index, sample.size[self.rows]), totals_by(index, self.x) / counts
        seen, expected = totals_by(index, y), totals_by(index, fitted) / size
        at, areas = x + min(0.3 * step, 0.12), np.clip(20 * counts / np.median(counts), 6, 30)
        style = {"marker": "s", "facecolor": "white", "edgecolor": colour, "zorder": 4}
        axis.scatter(at, self._moved(seen / size, expected, x), areas, label=_AVERAGED, **style)
        if step or sample.totals.shape[1] > 1:
            return
        if is_yes_or_no(sample.whole.problem):
            # Jeffreys' interval for a proportion.
            ends = betaincinv(seen + 0.5, counts - seen + 0.5, [[0.025], [0.975]])
        else:
            error = np.sqrt(totals_by(index, (y - fitted) ** 2))
            limits = {"difference": (None, None), "ratio": (0, None), "odds": (0, 1)}
            ends = np.clip((seen + [[-1.96], [1.96]] * error) / size, *limits[_scale(sample)])
        axis.vlines(at, *self._moved(ends, expected, x), color=colour, linewidth=0.7, alpha=0.6)

    def _moved(self, seen: Array, fitted: Array, x: Array) -> Array:
        """As far from the curve at x as ``seen`` is from ``fitted``."""
        curve, scale = np.interp(x, *self.curve), _scale(self.sample)
        with np.errstate(divide="ignore", invalid="ignore"):
            if scale == "odds":
                return expit(logit(seen) - logit(fitted) + logit(curve))
            return seen * curve / fitted if scale == "ratio" else seen - fitted + curve


def keep_curves_readable(axis: Axes, sample: Sample) -> None:
    """Cut a long tail of rows short, or an interval that soars, where it would flatten the rest."""
    scatters = [each for each in axis.collections if isinstance(each, PathCollection)]
    points = [np.asarray(each.get_offsets()) for each in scatters]
    if _scale(sample) != "ratio" or not points:
        return
    y = np.vstack(points)[:, 1]
    averages = [
        xy[:, 1] for xy, c in zip(points, scatters, strict=True) if c.get_label() == _AVERAGED
    ]
    highest = np.nanmax(np.hstack([*averages, *(line.get_ydata() for line in axis.lines)]))
    top = np.clip(np.nanquantile(y, 0.95), 1.6 * highest, 3 * highest)
    if np.nanmax(y) <= 1.5 * top:
        top = 1.5 * np.nanmax(y)
    if np.nanmax(y) > top > 0 or axis.get_ylim()[1] > 3 * top > 0:
        axis.set_ylim(-0.03 * top, top)


def mark_rows_above(axis: Axes) -> None:
    """Where the y range leaves rows out."""
    top = axis.get_ylim()[1]
    for each in [each for each in axis.collections if isinstance(each, PathCollection)]:
        x, y = np.asarray(each.get_offsets()).T
        if (y > top).any():
            heights = np.full(np.sum(y > top), top)
            axis.plot(x[y > top], heights, "|", color=GREY, label="data above the plot")

"""The values at which a predictor is worth comparing, where the user names none."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayes_models.formula.dates import from_days
from bayes_models.formula.design import Design, design_of
from bayes_models.formula.evaluation import values_of
from bayes_models.formula.terms.smooth import Smooth
from bayes_models.inputs.columns import label_text
from bayes_models.inputs.rows import Array
from bayes_models.outcomes import outcome_of
from bayes_models.problem import Problem

MOST_LEVELS = 12
#: The quantiles for a straight line, and for anything else.
_STRAIGHT, _BENDING = (0.25, 0.75), (0.05, 0.25, 0.5, 0.75, 0.95)
#: More cycles than this cannot be told apart over the whole range.
_MANY_CYCLES = 12


@dataclass(frozen=True)
class Stretch:
    """A predictor's whole range, or one cycle of a smooth with a period."""

    start: float
    end: float
    period: float | None
    #: The cycles that are too short to show over it, the longest first.
    hidden: tuple[float, ...]


@dataclass(frozen=True)
class Telling:
    """Values for ``at=``, the baseline first, and a label for each."""

    #: What to add to the predictor's name.
    remark: str
    values: list[object]
    labels: list[str]


def stretches_of(design: Design, name: str) -> list[Stretch]:
    """Each short cycle on its own, and the whole range unless that only repeats them."""
    smooths = [t for t in design.terms if isinstance(t, Smooth) and name in t.x.columns]
    cyclic = [term for term in smooths if term.call.period and term.x.is_column]
    fixed = (f for side in design.formula.sides for f in side.fixed.factors)
    has_trend = len(cyclic) < len(smooths) or any(name in factor.columns for factor in fixed)
    first, last = map(float, design.frame[name].agg(["min", "max"]))
    periods = sorted({float(term.call.period or 0) for term in cyclic}, reverse=True)
    apart = tuple(p for p in periods if not has_trend or last - first > _MANY_CYCLES * p)
    found = [] if apart and not has_trend else [Stretch(first, last, None, apart)]
    for i, period in enumerate(apart):
        # Whole cycles on from the first row, so that it starts as the data do.
        start = first + period * ((last - first) // period // 2)
        start = round(start) if (first % 1 == 0 and period > _MANY_CYCLES) else start
        found.append(Stretch(start, start + period, period, apart[i + 1 :]))
    return found


def cycle_words(design: Design, name: str, period: float) -> str:
    """Such as "7-day cycle"."""
    return f"{period:g}-day cycle" if name in design.dates else f"cycle of {period:g}"


def telling_values(problem: Problem, name: str) -> list[Telling]:
    """The levels; one value on each side of every step; a cycle; or some quantiles."""
    design, rows = design_of(problem.rows), problem.rows
    weights = rows.represented * outcome_of(problem.spec).sizes(rows)
    if design.covariates[name]:
        sizes = (
            pd.Series(weights)
            .groupby(design.table[name].reset_index(drop=True), observed=True)
            .sum()
        )
        shown = sizes[sizes.rank(method="first", ascending=False) <= MOST_LEVELS].index.tolist()
        remark = f" (the {MOST_LEVELS} commonest of {len(sizes):,})" * (len(shown) < len(sizes))
        return [Telling(remark, shown, list(map(label_text, shown)))]
    found, column = [], design.frame[name].to_numpy(np.float64)
    for stretch in stretches_of(design, name):
        if stretch.period is None:
            values, remark = _over_the_range(design, name, weights), ""
        else:
            values, remark = (
                _over_a_cycle(column, stretch),
                f" (one {cycle_words(design, name, stretch.period)})",
            )
        for period in stretch.hidden:
            # At the same point of each shorter cycle, which would otherwise pass for a trend.
            values = values[0] + period * np.round((values - values[0]) / period)
        found.append(
            _labelled(
                design, name, np.unique(values), remark, 7 in (stretch.period, *stretch.hidden)
            )
        )
    return found


def _over_the_range(design: Design, name: str, weights: Array) -> Array:
    column = design.frame[name].to_numpy(np.float64)

    def quantiles(levels: tuple[float, ...], rows: Array | slice = slice(None)) -> Array:
        return np.quantile(
            column[rows], levels, method="inverted_cdf", weights=weights[rows] + 1e-300
        )

    factors = [factor for factor in design.formula.factors if name in factor.columns]
    steps = [f.coded or f for f in factors if name in f.steps and f.columns == (name,)]
    found = []
    if steps:
        made = pd.DataFrame({i: values_of(each, design.frame) for i, each in enumerate(steps)})
        # Each run of rows, in the order of the column, that no step parts.
        order = np.argsort(column)
        runs = np.split(
            order, np.flatnonzero(np.diff(made.to_numpy()[order], axis=0).any(axis=1)) + 1
        )
        found = [quantiles((0.5,), run)[0] for run in runs] if len(runs) <= MOST_LEVELS // 2 else []
    if not found or len(steps) < len(factors):
        smooth = any(isinstance(t, Smooth) and name in t.x.columns for t in design.terms)
        straight = not smooth and all(factor.is_column for factor in factors)
        for levels in (_STRAIGHT if straight else _BENDING, (0.05, 0.95), (0.0, 1.0)):
            if np.ptp(values := quantiles(levels)) > 0:
                break
        found += list(values)
    rounded = np.unique(_rounded(np.array(found), column))
    return rounded if not steps and len(rounded) > 1 else np.unique(found)


def _rounded(values: Array, column: Array) -> Array:
    """To about a hundredth of their range, and within the data's."""
    digits = 1 - int(np.floor(np.log10(np.ptp(values) or 1.0)))
    digits = max(digits + 1, 0) if np.ptp(values) < 1e4 else digits
    rounded = np.round(values, digits)
    return np.where((rounded < column.min()) | (rounded > column.max()), values, rounded)


def _over_a_cycle(column: Array, stretch: Stretch) -> Array:
    """The points of the cycle that the data have, if they are few; or else even ones."""
    period = stretch.end - stretch.start
    places = np.unique(np.round((column - stretch.start) / period % 1, 9) % 1)
    places = places if len(places) <= MOST_LEVELS else np.arange(MOST_LEVELS) / MOST_LEVELS
    values = np.round(stretch.start + period * places, 6)
    return np.round(values) if period >= MOST_LEVELS and not (column % 1).any() else values


def _labelled(design: Design, name: str, values: Array, remark: str, is_weekly: bool) -> Telling:
    if name not in design.dates:
        return Telling(remark, values.tolist(), [f"{value:.10g}" for value in values])
    is_daily = not (design.frame[name] % 1).any()
    values = np.round(values) if is_daily else np.round(values * 1440) / 1440
    dates = from_days(values, design.dates[name])
    form = "%a " * is_weekly + "%Y-%m-%d" + " %H:%M" * (not is_daily)
    return Telling(remark, list(dates), list(dates.strftime(form)))

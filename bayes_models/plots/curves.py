"""What a regression predicts along each predictor, over data that can be compared with it.

A curve sets the predictor to each value in every row, and averages the predictions.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_models.drawing import (
    COLOURS,
    MOST_SMALL_PANELS,
    align_y,
    band,
    colour_key,
    colours,
    date_axis,
    label_y,
    legend,
    level_ticks,
    panels,
    plain,
    some_of,
)
from bayes_models.errors import DataError
from bayes_models.formula.design import Design
from bayes_models.formula.terms.smooth import Smooth
from bayes_models.inputs.columns import label_text
from bayes_models.inputs.rows import Array
from bayes_models.inputs.settings import choice
from bayes_models.outcomes.category import Category
from bayes_models.plots.columns import (
    lines_by,
    split_by,
    value_text,
    varying_predictors,
)
from bayes_models.plots.overlay import Overlay, keep_curves_readable, mark_rows_above
from bayes_models.plots.sample import Sample
from bayes_models.plots.wording import expected_name, listed, outcome_name, titled
from bayes_models.results.description import group_terms
from bayes_models.results.sampled import SampledPosterior

#: The points along a predictor that enters as it is, and along any other.
_STRAIGHT, _BENDING = 25, 120
_MOST_PREDICTORS = 60


@dataclass(frozen=True)
class _Line:
    """One level of ``by=``."""

    label: str
    #: The rows that it is averaged over, and those that are shown with it.
    averaged: Array
    shown: Array
    #: The value that ``by`` is set to in those rows, if it is a predictor.
    setting: dict[str, Array]


def plot_curve(
    fit: SampledPosterior,
    x: str | list[str] | None = None,
    by: object = None,
    groups: str = "fitted",
    parameter: str | None = None,
) -> Figure:
    """The expected outcome, or another ``parameter``, along each predictor or along ``x``."""
    problem, predictors = fit.problem, varying_predictors(fit.problem)
    if not predictors:
        raise DataError("The curve plot needs a regression with a predictor.")
    sample, by = Sample.of(fit, 20_000, 400), lines_by(problem, by)
    by_name, lines = _lines(sample, by)
    if x is None:
        names = [name for name in predictors if name != by_name] or list(predictors)
    else:
        names = [choice("predictor", each, predictors) for each in np.ravel([x]).tolist()]
    if by_name in names:
        raise DataError(f"{by_name} cannot be both x and by. Leave out one of them.")
    categories = None if parameter else sample.outcome.categories(sample.rows)
    # Colour goes to the categories, or else to a few levels of by. Many get a panel each.
    apart = len(lines) > (1 if categories else len(COLOURS))
    each = [[line] for line in lines] if apart else [lines]
    parts = [(name, some) for name in names for some in each]
    parts, more = some_of(parts, MOST_SMALL_PANELS if apart else _MOST_PREDICTORS)

    remark = _remark(sample, lines[0], parameter, groups)
    title = titled("Predictions", problem, remark, sample.note, more)
    figure, axes = panels(len(parts), title)
    for axis, (name, some) in zip(axes, parts, strict=True):
        _draw_panel(axis, sample, name, some, {"groups": groups, "parameter": parameter})
        axis.set_xlabel(plain(name))
        label_y(axis, parameter or expected_name(problem))
        if apart:
            axis.set_title(plain(f"{by_name}: {some[0].label}", 30), fontsize="medium")
        keep_curves_readable(axis, sample)
    align_y(axes)
    for axis in axes:
        mark_rows_above(axis)
    if categories:
        colour_key(figure, outcome_name(problem), categories, _is_ordered(sample))
    elif not apart:
        colour_key(figure, by_name, [line.label for line in lines])
    legend(figure)
    return figure


def _lines(sample: Sample, by: object) -> tuple[str, list[_Line]]:
    """A predictor is set to each level in every row. Anything else picks out its own rows."""
    problem, split = sample.whole.problem, split_by(sample, by)
    grouping = problem.design.formula.grouping if problem.design else []
    is_set = isinstance(by, str) and by in varying_predictors(problem) and by not in grouping
    lines = []
    for label, rows in split.sets():
        if is_set and not problem.rows.groups:
            values = sample.frame[split.name].iloc[rows].sort_values()
            middle = values.iloc[[len(rows) // 2]].to_numpy()
            if values.nunique() > 1:
                label = f"{value_text(middle[0], np.ptp(values))} (data: {label})"
            lines.append(_Line(label, np.arange(sample.rows.count), rows, {split.name: middle}))
        else:
            lines.append(_Line(label, rows, rows, {}))
    return split.name, lines


def _has_others(sample: Sample, line: _Line, name: str) -> bool:
    """Whether the rows shown differ in anything but ``name`` that the model reads."""
    others = sample.frame.drop(columns=name).iloc[line.shown]
    return bool((others.nunique() > 1).any())


def _remark(sample: Sample, line: _Line, parameter: str | None, groups: str) -> str:
    problem, predictors = sample.whole.problem, varying_predictors(sample.whole.problem)
    assert problem.design is not None
    over = ["other predictors"] * (len(predictors) - len(line.setting) > 1)
    over += ["the offset"] * any(each.offsets for each in problem.design.predictors)
    grouped = bool(
        (sample.frame[problem.design.formula.grouping].iloc[line.shown].nunique() > 1).any()
    )
    over += ["the fitted groups"] * (grouped and groups == "fitted")
    remarks = [f"averaged over {listed(over)}"] * bool(over)
    moved = groups != "fitted" and bool(group_terms(problem))
    remarks += [f"for a {'new' if groups == 'new' else 'typical'} group"] * moved
    if parameter is None and (moved or all(_has_others(sample, line, x) for x in predictors)):
        remarks.append("data adjusted to match")
    return "; ".join(remarks)


def curve_points(sample: Sample, name: str, rows: Array) -> Array:
    """A predictor's levels, or values over the range that these rows have."""
    design = sample.whole.problem.design
    assert design is not None
    if levels := design.covariates[name]:
        return np.array(levels, object)
    column = sample.frame[name].to_numpy(np.float64)[rows]
    plain_column = all(f.is_column for f in design.formula.factors if name in f.columns)
    count = _STRAIGHT if plain_column else _BENDING
    if _in_smooth(design, name):
        count = int(np.clip(2 * len(np.unique(column)), _BENDING, 5 * _BENDING))
    even = np.linspace(column.min(), column.max(), count)
    # Quantiles too, for a curve such as log(x) that turns where the data are dense.
    return np.union1d(even, np.quantile(column, np.linspace(0.02, 0.8, count // 5)))


def _in_smooth(design: Design, name: str) -> bool:
    return any(isinstance(term, Smooth) and name in term.x.columns for term in design.terms)


def _draw_panel(
    axis: Axes, sample: Sample, name: str, lines: list[_Line], quantity: dict[str, Any]
) -> None:
    design = sample.whole.problem.design
    assert design is not None
    levels, column = design.covariates[name], sample.frame[name]
    places = pd.Index(levels).get_indexer(column) if levels else column.to_numpy(np.float64)
    for i, line in enumerate(lines):
        grid = curve_points(sample, name, line.averaged)
        draws = sample.averages(line.averaged, {name: grid, **line.setting}, **quantity)
        at = np.arange(len(grid)) if levels else grid
        count, ordered = len(lines) * draws.shape[2], draws.shape[2] > 1 and _is_ordered(sample)
        for j, curve in enumerate(np.moveaxis(draws, 2, 0)):
            colour, step = colours(count, ordered)[i + j], 0.8 / count if levels else 0
            shift = step * (i + j - (count - 1) / 2)
            if levels:
                _draw_levels(axis, at + shift, curve, colour)
            else:
                band(axis, at, curve, colour, "model")
            if quantity["parameter"] is None:
                rows = line.shown[sample.size[line.shown] > 0]
                adjust = _has_others(sample, line, name) or quantity["groups"] != "fitted"
                mean = at + shift, curve.mean(axis=0)
                data = Overlay(sample, rows, j, places[rows] + shift, mean, adjust)
                data.draw(axis, colour if count > 1 else None, step, _in_smooth(design, name))
    if levels:
        level_ticks(axis, [label_text(each) for each in levels])
    elif name in design.dates:
        date_axis(axis)


def _draw_levels(axis: Axes, x: Array, draws: Array, colour: Any) -> None:
    lower, upper = np.quantile(draws, [0.025, 0.975], axis=0)
    axis.plot(x, draws.mean(axis=0), "o", color=colour, zorder=3, label="model")
    axis.vlines(x, lower, upper, color=colour, linewidth=2.5, zorder=3, label="95% interval")


def _is_ordered(sample: Sample) -> bool:
    return isinstance(sample.outcome, Category) and sample.outcome.ordered

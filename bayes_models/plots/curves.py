"""What a regression predicts along each predictor, over data that can be compared with it.

A curve sets the predictor to each value in every row, and averages the predictions.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_models.analysis.comparisons import varying_predictors
from bayes_models.analysis.telling_values import Stretch, cycle_words, stretches_of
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
from bayes_models.formula.design import Design, design_of
from bayes_models.formula.terms.smooth import Smooth
from bayes_models.inputs.columns import label_text
from bayes_models.inputs.rows import Array
from bayes_models.inputs.settings import choice
from bayes_models.outcomes.category import Category
from bayes_models.plots.columns import (
    lines_by,
    split_by,
    value_text,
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
    #: The column of which it is one fitted group, if it is.
    named: tuple[str, ...] = ()


def plot_curve(
    fit: SampledPosterior,
    x: str | list[str] | None = None,
    by: object = None,
    groups: str = "population",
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
    design = design_of(problem.rows)
    parts = [
        (name, stretch, some)
        for name in names
        for stretch in ([None] if predictors[name] else stretches_of(design, name))
        for some in each
    ]
    parts, more = some_of(parts, MOST_SMALL_PANELS if apart else _MOST_PREDICTORS)

    remark = _remark(sample, lines[0], parameter, groups)
    along = "each predictor" if x is None else f"{len(names)} of {len(predictors)} predictors"
    along = listed([*map(problem.captioned, names)]) if len(names) <= 3 else along
    what = expected_name(problem, parameter)
    split = f", for each {problem.captioned(by_name)}" if by_name else ""
    title = titled(f"{what} by {along}{split}", problem, remark, sample.note, more)
    figure, axes = panels(len(parts), title)
    by_name = problem.captioned(by_name)
    for axis, (name, stretch, some) in zip(axes, parts, strict=True):
        _draw_panel(axis, sample, name, stretch, some, {"groups": groups, "parameter": parameter})
        axis.set_xlabel(plain(problem.captioned(name) + _stretch_words(design, name, stretch)))
        label_y(axis, "probability" if categories else what)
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
            named = (split.name,) if split.name in grouping else ()
            lines.append(_Line(label, rows, rows, {}, named))
    return split.name, lines


def _has_others(sample: Sample, line: _Line, name: str) -> bool:
    """Whether the rows shown differ in anything but ``name`` that the model reads."""
    others = (column for other, column in sample.frame.items() if other != name)
    return any(column.iloc[line.shown].nunique() > 1 for column in others)


def _remark(sample: Sample, line: _Line, parameter: str | None, groups: str) -> str:
    problem, predictors = sample.whole.problem, varying_predictors(sample.whole.problem)
    assert problem.design is not None
    over = ["other predictors"] * (len(predictors) - len(line.setting) > 1)
    over += ["the offset"] * any(each.offsets for each in problem.design.predictors)
    grouped = bool(
        (sample.frame[problem.design.formula.grouping].iloc[line.shown].nunique() > 1).any()
    )
    whose = {"fitted": ["the fitted groups"], "population": ["the population of groups"]}
    over += whose.get(groups, []) if grouped else []
    remarks = [f"averaged over {listed(over)}"] * bool(over)
    moved = groups in ("zero", "new") and bool(group_terms(problem))
    remarks += [f"for a {'new' if groups == 'new' else 'typical'} group"] * moved
    amounts = (name for name, levels in predictors.items() if not levels)
    hidden = any(len(stretches_of(problem.design, name)) > 1 for name in amounts)
    if parameter is None and (
        moved or hidden or all(_has_others(sample, line, x) for x in predictors)
    ):
        remarks.append("data adjusted to match")
    return "; ".join(remarks)


def _stretch_words(design: Design, name: str, stretch: Stretch | None) -> str:
    if stretch is not None and stretch.period:
        return f" (one {cycle_words(design, name, stretch.period)})"
    if stretch is not None and stretch.hidden:
        return f" (without the {listed([cycle_words(design, name, p) for p in stretch.hidden])})"
    return ""


def _points(design: Design, name: str, column: Array, stretch: Stretch) -> Array:
    """Values over one cycle, or over the range of the column."""
    if stretch.period:
        return np.linspace(stretch.start, stretch.end, _BENDING)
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
    axis: Axes,
    sample: Sample,
    name: str,
    stretch: Stretch | None,
    lines: list[_Line],
    quantity: dict[str, Any],
) -> None:
    design = sample.whole.problem.design
    assert design is not None
    levels, column = design.covariates[name], sample.frame[name]
    places = pd.Index(levels).get_indexer(column) if levels else column.to_numpy(np.float64)
    model = sample.without_cycles(stretch.hidden if stretch else ())
    is_part = stretch is not None and len(stretches_of(design, name)) > 1
    if stretch and stretch.period:
        places = stretch.start + (places - stretch.start) % stretch.period
    for i, line in enumerate(lines):
        grid = (
            _points(design, name, places[line.averaged], stretch)
            if stretch
            else np.array(levels, object)
        )
        draws = model.averages(line.averaged, {name: grid, **line.setting}, line.named, **quantity)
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
                adjust = (
                    is_part
                    or _has_others(sample, line, name)
                    or quantity["groups"] in ("zero", "new")
                )
                mean = at + shift, np.median(curve, axis=0)
                data = Overlay(sample, rows, j, places[rows] + shift, mean, adjust)
                data.draw(axis, colour if count > 1 else None, step, _in_smooth(design, name))
    if levels:
        level_ticks(axis, [label_text(each) for each in levels])
    elif name in design.dates:
        date_axis(axis, design.dates[name])


def _draw_levels(axis: Axes, x: Array, draws: Array, colour: Any) -> None:
    lower, upper = np.quantile(draws, [0.025, 0.975], axis=0)
    axis.plot(x, np.median(draws, axis=0), "o", color=colour, zorder=3, label="model")
    axis.vlines(x, lower, upper, color=colour, linewidth=2.5, zorder=3, label="95% interval")


def _is_ordered(sample: Sample) -> bool:
    return isinstance(sample.outcome, Category) and sample.outcome.ordered

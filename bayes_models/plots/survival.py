"""Kaplan-Meier curves of the data, under the model's."""

import numpy as np
from matplotlib.figure import Figure

from bayes_models.analysis.comparisons import varying_predictors
from bayes_models.analysis.quantities import quantity_of
from bayes_models.drawing import band, label_y, legend, lines_or_panels, plain
from bayes_models.errors import DataError
from bayes_models.inputs.rows import BY, Array
from bayes_models.outcomes.censored import CensoredTime, kaplan_meier
from bayes_models.plots.columns import (
    FEW_VALUES,
    lines_by,
    own_groups,
    split_by,
)
from bayes_models.plots.sample import Sample
from bayes_models.plots.wording import outcome_name, titled
from bayes_models.problem import Problem
from bayes_models.results.sampled import SampledPosterior

_TIMES, _MOST_MARKS = 40, 150


def telling_split(problem: Problem) -> str | None:
    """The first predictor with a few levels, or else the first of any kind."""
    covariates = varying_predictors(problem)
    few = [name for name, levels in covariates.items() if levels and len(levels) <= FEW_VALUES]
    amounts = [name for name, levels in covariates.items() if not levels]
    return own_groups(problem) or next(iter(few + amounts), None)


def plot_survival(fit: SampledPosterior, by: object = None) -> Figure:
    """The share that lasts beyond each time: in the data, and by the model for the same rows."""
    sample, problem = Sample.of(fit, 20_000, 400), fit.problem
    if not isinstance(sample.outcome, CensoredTime):
        raise DataError(f"The survival plot is for times to an event, not for {fit.model}.")
    split = split_by(sample, lines_by(problem, by))
    sets, by_name = split.sets(), problem.captioned(split.name)
    title = titled(
        f"share with no event yet, over {outcome_name(problem)}"
        + f", by {by_name}" * bool(by_name),
        problem,
        sample.note,
    )
    figure, places = lines_or_panels([label for label, _ in sets], by_name, title, most_lines=4)
    censored = sample.outcome.censored(sample.rows)
    for (axis, colour), (_, rows) in zip(places, sets, strict=False):
        times, flags = sample.y[rows], censored[rows]
        grid = times.max() * np.linspace(0, 1, _TIMES) ** 1.5
        band(axis, grid, _average_survival(sample, rows, grid, split.name), colour, "model")
        steps = np.unique(np.append(0, times))
        steps = steps[np.unique(np.linspace(0, len(steps) - 1, 2000).astype(int))]
        marks = np.unique(times[flags]) if flags.sum() <= _MOST_MARKS else np.empty(0)
        share, marked = np.split(kaplan_meier(times, flags, np.append(steps, marks)), [len(steps)])
        axis.step(steps, share, where="post", color=colour, lw=1, label="data (Kaplan-Meier)")
        if len(marks):
            axis.plot(marks, marked, "|", color=colour, markersize=6, label="censored")
        axis.set(xlabel=plain(outcome_name(problem)), ylim=(-0.02, 1.02))
        label_y(axis, "survival")
    legend(figure)
    return figure


def _average_survival(sample: Sample, rows: Array, times: Array, by: str) -> Array:
    """Of these rows, which are in one group of a fit's ``by=``, as (draw, time)."""
    if design := sample.whole.problem.design:
        return sample.averages(rows, {}, {by} & {*design.formula.grouping}, times=times)[:, 0]
    group = sample.rows[BY][rows[0]] if sample.rows.groups else 0
    survival = quantity_of(sample.fit.parts[group][1], times=times)
    some = sample.rows.take(rows[:: max(len(rows) // 100, 1)])
    return survival(sample.fit.flat(group), some).mean(axis=1)

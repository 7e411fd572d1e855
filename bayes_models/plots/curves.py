"""Plots of a fitted curve over its data."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_models.analysis.prediction import typical_curve
from bayes_models.drawing import BLUE, GREY, ORANGE, SKY, legend, panels, plain
from bayes_models.errors import DataError
from bayes_models.inputs.columns import label_text
from bayes_models.inputs.rows import Array
from bayes_models.inputs.settings import choice
from bayes_models.outcomes import outcome_of
from bayes_models.problem import Problem
from bayes_models.results.exact import ExactPosterior
from bayes_models.results.sampled import SampledPosterior

_MOST_POINTS = 3000
_INTERVAL, _CENTRE = "95% interval", "expected value"


def plot_curve(fit: SampledPosterior, x: str | None = None) -> Figure:
    """The expected outcome along each predictor, or along ``x``.

    The other predictors are held at their median or their commonest level, and groups at zero.
    """
    problem, rows, design = fit.problem, fit.problem.rows, fit.problem.design
    outcome = outcome_of(problem.spec)
    if design is None or rows.groups or not design.covariates:
        raise DataError("The curve plot needs a regression with a predictor, and no by=.")
    if outcome.categories(rows) is not None:
        raise DataError("The curve plot needs an outcome that is a number. Use predict.")
    predictors, frame, size = design.covariates, design.frame, outcome.size
    names = list(predictors)
    typical = {n: frame[n].mode()[0] if predictors[n] else frame[n].median() for n in names}
    exposure = rows[size] if size else np.ones(rows.count)
    title = plain(rows.columns.get(outcome.name, outcome.name))
    if size and size not in rows.defaulted:
        title += f" per {plain(rows.columns.get(size, size))}"

    shown = names[:6] if x is None else [choice("predictor", x, names)]
    held = "; other predictors at typical values" if len(names) > 1 else ""
    figure, axes = panels(len(shown), f"Fitted {problem.spec.name}{held}")
    for axis, name in zip(axes, shown, strict=True):
        column, levels = frame[name], predictors[name]
        grid = pd.Series(levels or np.linspace(column.min(), column.max(), 100))
        made = typical_curve(fit, pd.DataFrame({**typical, name: grid}), 0.95)
        centre = made["mean" if np.isfinite(made["mean"]).all() else "median"]
        if levels:
            at, places = np.arange(len(levels)), pd.Index(levels).get_indexer(column)
            axis.vlines(at, made["lower"], made["upper"], linewidth=8, color=SKY, label=_INTERVAL)
            axis.plot(at, centre, "o", color=BLUE, label=_CENTRE, zorder=3)
            ticks = [plain(label_text(each), 14) for each in levels]
            axis.set_xticks(at, ticks, rotation=90 * (len(levels) > 6))
            axis.set_xlim(-0.5, len(levels) - 0.5)
        else:
            places = column.to_numpy()
            axis.fill_between(
                grid, made["lower"], made["upper"], alpha=0.5, zorder=2, color=SKY, label=_INTERVAL
            )
            axis.plot(grid, centre, color=BLUE, label=_CENTRE, zorder=3)
        _scatter(axis, places, rows[outcome.name], exposure, bool(levels))
        axis.set(xlabel=plain(name), ylabel=title)
    legend(figure)
    return figure


def _scatter(axis: Axes, x: Array, y: Array, size: Array, levels: bool) -> None:
    """The rows; or where they are only 0 or 1 and many, their means in bins."""
    x, y, size = x[size > 0], y[size > 0], size[size > 0]
    if len(y) > 60 and np.isin(y, (0, 1)).all():
        edges = np.unique(np.quantile(x, np.linspace(0, 1, min(len(y) // 20, 15) + 1)))
        bins = x if levels else np.searchsorted(edges[1:-1], x)
        sums = pd.DataFrame({"x": x, "y": y, "size": size, "rows": 1}).groupby(bins).sum()
        at = sums["x"] / sums["rows"] + 0.12 * levels
        axis.plot(
            at,
            sums["y"] / sums["size"],
            "s",
            color=GREY,
            markersize=4,
            label="data, averaged in bins",
        )
        return
    some = np.unique(np.linspace(0, len(y) - 1, _MOST_POINTS).astype(int))
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(some)) * levels
    label = "data" if len(some) == len(y) else f"data ({len(some):,} of {len(y):,} rows)"
    width, alpha = (3, 0.3) if len(some) > 200 else (8, 0.8)
    x, y = x[some] + jitter, (y / size)[some]
    axis.plot(x, y, ".", color=GREY, label=label, zorder=1, markersize=width, alpha=alpha)


def changepoint_of(problem: Problem) -> str | None:
    """The parameter that splits a series between two others, if the model has one."""
    if problem.spec.ordered and len(problem.sampled) == 2:
        for name, parameter in problem.parameters.items():
            if parameter.support == "integer":
                return name
    return None


def plot_changepoint(result: SampledPosterior | ExactPosterior) -> Figure:
    """The series with its two rates, and where the change is."""
    problem, changepoint = result.problem, changepoint_of(result.problem)
    if changepoint is None or problem.rows.groups:
        raise DataError("The changepoint plot is for a changepoint model, without by=.")
    y, time = problem.rows[problem.spec.outcome], np.arange(problem.rows.count)
    if isinstance(result, SampledPosterior):
        draws = result.draws(changepoint)
        chances = np.bincount(draws, minlength=len(y)) / len(draws)
    else:
        chances = result[changepoint].pmf(time)
    change = int(chances.argmax())
    figure, (series, where) = panels(2, f"Changepoint: {problem.title}")
    figure.set_size_inches(10, 3.9)
    series.plot(time, y, ".", color=GREY, markersize=5 if len(y) < 500 else 1, label="data")
    summary = result.summary()
    for name, ends in zip(
        problem.sampled, ([0, change - 0.5], [change - 0.5, len(y) - 1]), strict=True
    ):
        row = summary.loc[name]
        series.fill_between(
            ends, row["lower"], row["upper"], color=SKY, alpha=0.5, label="95% interval"
        )
        series.plot(ends, [row["median"]] * 2, color=BLUE, label="rate")
    series.axvline(change - 0.5, color=ORANGE, linestyle="--", label="likeliest change")
    series.set(xlabel="row", ylabel=plain(problem.rows.columns.get(problem.spec.outcome, "count")))
    where.vlines(time[chances > 1e-6], 0, chances[chances > 1e-6], color=BLUE, linewidth=2)
    where.set(
        xlabel="first row at the new rate",
        ylabel="probability",
        xlim=series.get_xlim(),
        ylim=(0, None),
    )
    legend(figure)
    return figure

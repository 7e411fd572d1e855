"""Plots of a fitted curve over its data."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayes_models.drawing import BLUE, GREY, ORANGE, SKY, legend, panels, plain
from bayes_models.errors import DataError
from bayes_models.inputs.columns import label_text
from bayes_models.inputs.settings import choice
from bayes_models.results.sampled import SampledPosterior

_MOST_POINTS = 3000


def plot_curve(fit: Any, x: str | None = None) -> Figure:
    """The expected outcome along each predictor, or along ``x``.

    The other predictors are held at their median or their commonest level, and groups at zero.
    """
    problem, rows = fit.problem, fit.problem.rows
    predictors = rows.design.covariates if problem.spec.family and not rows.groups else {}
    if not predictors:
        raise DataError("The curve plot needs a regression with a predictor, and no by=.")
    names, frame = list(predictors), rows.design.frame
    levels = {name for name in names if predictors[name]}
    typical = {n: frame[n].mode()[0] if n in levels else frame[n].median() for n in names}
    outcome = problem.spec.inputs[problem.spec.outcome]
    size = problem.spec.size_input
    exposure = rows[size] if size else np.ones(rows.count)
    title = plain(rows.columns[outcome.name])
    title += (
        f" per {plain(rows.columns.get(size, size))}" if size and size not in rows.defaulted else ""
    )

    shown = names[:6] if x is None else [choice("predictor", x, names)]
    held = "; other predictors at typical values" if len(names) > 1 else ""
    figure, axes = panels(len(shown), f"Fitted {problem.spec.name}{held}")
    for axis, name in zip(axes, shown, strict=True):
        column = frame[name]
        grid = predictors[name] or np.linspace(column.min(), column.max(), 100)
        made = fit.typical_curve(pd.DataFrame({**typical, name: grid}))
        if name in levels:
            at, places = np.arange(len(grid)), pd.Index(grid).get_indexer(column)
            axis.vlines(
                at, made["lower"], made["upper"], color=SKY, linewidth=8, label="95% interval"
            )
            axis.plot(at, made["mean"], "o", color=BLUE, zorder=3, label="expected value")
            axis.set_xticks(
                at, [plain(label_text(each), 14) for each in grid], rotation=90 * (len(grid) > 6)
            )
            axis.set_xlim(-0.5, len(grid) - 0.5)
        else:
            places = column.to_numpy()
            axis.fill_between(
                grid,
                made["lower"],
                made["upper"],
                color=SKY,
                alpha=0.5,
                label="95% interval",
                zorder=2,
            )
            axis.plot(grid, made["mean"], color=BLUE, label="expected value", zorder=3)
        _scatter(axis, places, rows[outcome.name], exposure, name in levels)
        axis.set(xlabel=plain(name), ylabel=title)
    legend(figure)
    return figure


def _scatter(axis: Any, x: Any, y: Any, size: Any, levels: bool) -> None:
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
    style = {"markersize": 3, "alpha": 0.3} if len(some) > 200 else {"markersize": 8, "alpha": 0.8}
    axis.plot(x[some] + jitter, (y / size)[some], ".", color=GREY, label=label, zorder=1, **style)


def plot_changepoint(result: Any) -> Figure:
    """The series with its two rates, and where the change is."""
    problem = result.problem
    if "changepoint" not in problem.parameters or problem.rows.groups:
        raise DataError("The changepoint plot is for a changepoint model, without by=.")
    y, time = problem.rows[problem.spec.outcome], np.arange(problem.rows.count)
    if isinstance(result, SampledPosterior):
        chances = (
            np.bincount(result.draws("changepoint"), minlength=len(y))
            / result.draws("changepoint").size
        )
    else:
        chances = result["changepoint"].pmf(time)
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

"""The plot of a series whose rate changes."""

import numpy as np
from matplotlib.figure import Figure

from bayes_models.drawing import BLUE, GREY, ORANGE, SKY, legend, panels, plain
from bayes_models.errors import DataError
from bayes_models.problem import Problem
from bayes_models.results.exact import ExactPosterior
from bayes_models.results.sampled import SampledPosterior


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

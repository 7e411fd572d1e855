"""Plots of the data against simulations from the model."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_models.analysis.model_checks import simulate_data_sets
from bayes_models.drawing import SKY, histogram, legend, panels, plain
from bayes_models.outcomes import outcome_of
from bayes_models.outcomes.pictures import FEW_ROWS, Curves, Intervals, OneValue, bulk
from bayes_models.results.sampled import SampledPosterior

_MOST_TICKS = 30


def plot_predictive(fit: SampledPosterior, group: str = "posterior") -> Figure:
    """The data among data sets simulated from the posterior, or from the prior."""
    problem = fit.problem
    simulated = simulate_data_sets(fit, group, 2000 if problem.rows.count <= FEW_ROWS else 100)
    picture = outcome_of(problem.spec).picture(problem.rows, simulated)
    figure, (axis,) = panels(1, f"{group.capitalize()} predictive check: {problem.title}")
    match picture:
        case OneValue():
            _draw_one_value(axis, picture)
        case Intervals():
            _draw_intervals(axis, picture)
        case Curves():
            _draw_curves(axis, picture)
    axis.set_xlabel(plain(picture.xlabel))
    legend(figure)
    return figure


def _draw_one_value(axis: Axes, picture: OneValue) -> None:
    ends = np.array(bulk(picture.observed, picture.simulated))
    histogram(axis, picture.simulated, ends, picture.discrete, label="simulated")
    axis.axvline(picture.observed, color="black", label="observed")
    axis.set_ylabel("probability" if picture.discrete else "density")


def _draw_intervals(axis: Axes, picture: Intervals) -> None:
    x = np.arange(len(picture.labels))
    lower, upper = np.quantile(picture.simulated, [0.025, 0.975], axis=0)
    width = np.clip(300 / len(x), 1, 12)
    axis.vlines(x, lower, upper, color=SKY, linewidth=width, label="95% of simulated data sets")
    axis.plot(x, picture.observed, "o", color="black", markersize=width / 2, label="observed")
    ticks = x[:: -(-len(x) // _MOST_TICKS)]
    labels = [plain(picture.labels[i], 20) for i in ticks]
    crowded = len(labels) * max(map(len, labels)) > 70
    axis.set_xticks(ticks, labels, rotation=90 if crowded else 0)
    axis.set(xlim=(-0.5, len(x) - 0.5), ylabel=plain(picture.ylabel))


def _draw_curves(axis: Axes, picture: Curves) -> None:
    x = picture.x
    lines = axis.step(x, picture.simulated.T, where="post", color=SKY, alpha=0.3, linewidth=0.8)
    lines[0].set(label="simulated data sets", alpha=1)
    axis.step(x, picture.observed, where="post", color="black", label="observed")
    axis.set(ylim=(-0.02, 1.02), ylabel=picture.ylabel)

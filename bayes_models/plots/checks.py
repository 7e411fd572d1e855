"""Plots of the data against simulations from the model."""

import warnings

import numpy as np
from matplotlib.figure import Figure

from bayes_models.analysis.model_checks import predictive_check
from bayes_models.drawing import (
    SKY,
    histogram,
    legend,
    panels,
    plain,
    span,
)
from bayes_models.inputs.rows import Array
from bayes_models.results.sampled import SampledPosterior

_FEW_ROWS = 8


def plot_predictive(fit: SampledPosterior, group: str = "posterior") -> Figure:
    """The data among data sets simulated from the posterior, or from the prior."""
    problem = fit.problem
    predictive_check(fit, group, draws=2000 if problem.rows.count <= _FEW_ROWS else 100)
    outcome = problem.spec.outcome
    made = fit.idata[f"{group}_predictive"][outcome].to_numpy()[0]
    seen, discrete = problem.rows[outcome], made.dtype.kind == "i"
    title = f"{group.capitalize()} predictive check: {problem.title}"
    name = plain(problem.rows.columns.get(outcome, outcome))
    ends = span(lambda levels: np.quantile(made, levels, method="nearest"))
    ends = np.array([min(ends[0], seen.min()), max(ends[1], seen.max())])
    if len(seen) > _FEW_ROWS and not (discrete and ends[1] - ends[0] < 15):
        return _cumulative(fit, group, title, name, ends)
    figure, (axis,) = panels(1, title)
    axis.set_xlabel(name)
    if len(seen) == 1:
        histogram(axis, made, ends, discrete, label="simulated")
        axis.axvline(seen[0], color="black", label="observed")
        axis.set_ylabel("probability" if discrete else "density")
    elif len(seen) <= _FEW_ROWS:
        x = np.arange(len(seen))
        lower, upper = np.quantile(made, [0.025, 0.975], axis=0)
        axis.vlines(x, lower, upper, color=SKY, linewidth=12, label="95% of simulated values")
        axis.plot(x, seen, "o", color="black", label="observed")
        axis.set(xticks=x, xlim=(-0.5, len(x) - 0.5), xlabel="row", ylabel=name)
    else:
        x = np.arange(ends[0], ends[1] + 1)
        lower, upper = np.quantile(
            [(made == each).mean(axis=1) for each in x], [0.025, 0.975], axis=1
        )
        axis.vlines(x, lower, upper, color=SKY, linewidth=12, label="95% of simulated data sets")
        axis.plot(x, [(seen == each).mean() for each in x], "o", color="black", label="observed")
        axis.set(xticks=x, xlim=(x[0] - 0.5, x[-1] + 0.5), ylabel="share of rows")
    legend(figure)
    return figure


def _cumulative(fit: SampledPosterior, group: str, title: str, name: str, ends: Array) -> Figure:
    """ArviZ's plot of each data set's distribution function."""
    import arviz_plots

    with warnings.catch_warnings(action="ignore"):
        made = arviz_plots.plot_ppc_dist(
            fit.idata,
            group=f"{group}_predictive",
            kind="ecdf",
            backend="matplotlib",
            visuals={
                "predictive_dist": {"color": SKY},
                "observed_dist": {"color": "black"},
                "title": False,
            },
            figure_kwargs={"figsize": (7.2, 4.2), "layout": "constrained"},
        )
    figure = made.viz["figure"].item()
    axis, margin = figure.axes[0], 0.05 * np.ptp(ends) or 1.0
    axis.plot([], [], color=SKY, label="simulated data sets")
    axis.plot([], [], color="black", label="observed")
    axis.set(
        xlabel=name, ylabel="cumulative distribution", xlim=(ends[0] - margin, ends[1] + margin)
    )
    axis.spines[["top", "right"]].set_visible(False)
    figure.suptitle(plain(title, 100))
    legend(figure)
    return figure

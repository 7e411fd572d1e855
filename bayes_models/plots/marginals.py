"""Plots of single parameters."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_models.drawing import (
    BLUE,
    GREY,
    MOST_PANELS,
    ORANGE,
    SKY,
    curve,
    histogram,
    legend,
    panels,
    plain,
    some_of,
    span,
)
from bayes_models.errors import DataError
from bayes_models.formatting import number
from bayes_models.inputs.rows import Array
from bayes_models.inputs.settings import whole
from bayes_models.parameters import SUPPORTS
from bayes_models.priors import Prior
from bayes_models.priors.distributions import distribution
from bayes_models.problem import Problem
from bayes_models.reference.density import (
    completed,
    log_likelihood,
    marginal_prior,
    summary_of,
)
from bayes_models.reference.interface import reference_of
from bayes_models.results.exact import ExactPosterior
from bayes_models.results.sampled import SampledPosterior


def _exact(result: SampledPosterior | ExactPosterior) -> ExactPosterior:
    return result if isinstance(result, ExactPosterior) else ExactPosterior(result.problem)


def plot_posterior(result: SampledPosterior | ExactPosterior, most: int = MOST_PANELS) -> Figure:
    """Each parameter's posterior, with its median and 95% interval."""
    labels, more = some_of(result.labels_of(result.main_parameters), whole("most", most, 1, 100))
    figure, axes = panels(len(labels), f"Posterior: {result.problem.title}{more}")
    for axis, label in zip(axes, labels, strict=True):
        ends = span(partial(result.quantiles, label))
        if isinstance(result, SampledPosterior):
            draws = result.draws(label)
            discrete = draws.dtype.kind == "i"
            histogram(axis, draws, ends.round() if discrete else ends, discrete, label="draws")
            axis.set_ylabel("probability" if discrete else "density")
        else:
            curve(axis, result[label], ends, color=BLUE, label="exact")
        lower, median, upper = result.quantiles(label, np.array([0.025, 0.5, 0.975]))
        mark = partial(axis.plot, color="black", clip_on=False, zorder=3)
        mark([lower, upper], [0, 0], linewidth=3, label="95% interval")
        mark(median, 0, "o", markerfacecolor="white", label="median")
        shown = [number(value, upper - lower) for value in (median, lower, upper)]
        axis.set_title("{} [{}, {}]".format(*shown), fontsize="medium")
        axis.set_xlabel(plain(label))
    legend(figure)
    return figure


def plot_prior(result: SampledPosterior | ExactPosterior) -> Figure:
    """Prior, likelihood and posterior together. Beside other parameters, the likelihood is the
    one with those integrated out: the posterior over the prior.
    """
    post, problem = _exact(result), result.problem
    names = [name for name in problem.sampled if not problem.parameters[name].levels]
    if problem.rows.groups or not names:
        raise DataError('The prior plot is for single parameters without by=. Try kind="groups".')
    names, more = some_of(names)
    figure, axes = panels(len(names), f"Prior, likelihood and posterior: {problem.title}{more}")
    for axis, name in zip(axes, names, strict=True):
        prior, ends = marginal_prior(problem, name), span(post[name].ppf)
        alone = len(problem.sampled) == 1 and prior is not None
        x = (
            _range_to_show(problem, name, prior, ends)
            if alone
            else np.linspace(ends[0], ends[1], 300)
        )
        posterior = post[name].pdf(x)
        if prior is not None:
            with np.errstate(all="ignore"):
                log_prior = distribution(prior).logpdf(x)
                fit = log_likelihood(problem, {name: x}) if alone else np.log(posterior) - log_prior
            _draw_prior(axis, x, np.exp(log_prior), prior.proper, posterior)
            _draw_likelihood(axis, x, fit)
        axis.plot(x, posterior, color=BLUE, linewidth=2, label="posterior")
        axis.fill_between(x, posterior, color=SKY, alpha=0.25)
        top = min(axis.get_ylim()[1], 2.5 * posterior.max())
        axis.set(xlabel=plain(name), ylabel="density", ylim=(0, top))
    legend(figure)
    return figure


def _draw_prior(axis: Axes, x: Array, density: Array, proper: bool, posterior: Array) -> None:
    if not proper:
        # An improper prior has no height of its own.
        density = density * 0.15 * posterior.max() / density[posterior.argmax()]
    axis.plot(x, density, "--", color=GREY, label="prior" if proper else "prior (improper)")


def _draw_likelihood(axis: Axes, x: Array, log_height: Array) -> None:
    finite = np.isfinite(log_height)
    height = np.exp(np.where(finite, log_height - log_height[finite].max(), -np.inf))
    height /= np.trapezoid(height, x)
    axis.plot(x, height, "-.", color=ORANGE, label="likelihood (scaled)", zorder=3)


def _range_to_show(problem: Problem, name: str, prior: Prior | None, ends: Array) -> Array:
    """The posterior, where the data point, and as much of the prior as leaves those readable."""
    width, marks = ends[1] - ends[0], list(ends)
    if starts := reference_of(problem.spec).starts:
        start = {key: np.asarray(x) for key, x in starts(summary_of(problem))[0].items()}
        peak = completed(problem, start)[name]
        marks += [peak - width / 2, peak + width / 2]
    if prior is not None and prior.proper:
        bulk = span(distribution(prior).ppf)
        marks += list(np.clip(bulk, min(marks) - width, max(marks) + width))
    lower, upper = SUPPORTS[problem.parameters[name].support]
    whole = np.linspace(max(min(marks), lower), min(max(marks), upper), 400)[1:-1]
    return np.union1d(whole, np.linspace(ends[0], ends[1], 200))


def plot_sequential(result: SampledPosterior | ExactPosterior) -> Figure:
    """The posterior as the rows arrive. It starts once there are enough to make it proper."""
    post, problem = _exact(result), result.problem
    if problem.rows.groups or problem.rows.levels or problem.rows.count < 2:
        raise DataError("The sequential plot needs several rows, without groups or categories.")
    labels, more = some_of([name for name, p in problem.parameters.items() if p.role == "free"])
    found = {}
    steps = 40 if post.method == "conjugate" else 12
    for count in np.unique(np.geomspace(1, problem.rows.count, steps).round().astype(int)):
        if (early := post.after(int(count))) is not None:
            found[count] = early.summary()
    history = pd.concat(found)
    figure, axes = panels(len(labels), f"The posterior as the data arrive: {problem.title}{more}")
    for axis, label in zip(axes, labels, strict=True):
        rows = history.xs(label, level=1)
        axis.fill_between(
            rows.index, rows["lower"], rows["upper"], color=SKY, alpha=0.4, label="95% interval"
        )
        axis.plot(rows.index, rows["median"], color=BLUE, marker=".", label="median")
        # The first intervals can be so wide that they would flatten the rest.
        later = rows.iloc[len(rows) // 4 :]
        low, high = later["lower"].min(), later["upper"].max()
        axis.set_ylim(
            max(rows["lower"].min(), 2 * low - high), min(rows["upper"].max(), 2 * high - low)
        )
        axis.set(
            xlabel="rows seen",
            ylabel=plain(label),
            xscale="log" if rows.index[-1] > 100 else "linear",
        )
    legend(figure)
    return figure

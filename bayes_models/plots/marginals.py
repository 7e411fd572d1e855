"""Plots of single parameters."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayes_models.drawing import (
    BLUE,
    GREY,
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
from bayes_models.priors.distributions import distribution
from bayes_models.reference.density import (
    completed,
    log_likelihood,
    marginal_prior,
    summary_of,
)
from bayes_models.results.sampled import SampledPosterior


def _exact(result: Any) -> Any:
    return result.exact() if isinstance(result, SampledPosterior) else result


def plot_posterior(result: Any) -> Figure:
    """Each parameter's posterior, with its median and 95% interval."""
    labels, more = some_of(result.labels)
    figure, axes = panels(len(labels), f"Posterior: {result.problem.title}{more}")
    for axis, label in zip(axes, labels, strict=True):
        ends = span(lambda levels, label=label: result.quantiles(label, levels))
        if isinstance(result, SampledPosterior):
            draws = result.draws(label)
            discrete = draws.dtype.kind == "i"
            histogram(axis, draws, ends.round() if discrete else ends, discrete, label="draws")
            axis.set_ylabel("probability" if discrete else "density")
        else:
            curve(axis, result[label], ends, color=BLUE, label="exact")
        lower, median, upper = result.quantiles(label, np.array([0.025, 0.5, 0.975]))
        style = {"color": "black", "clip_on": False, "zorder": 3}
        axis.plot([lower, upper], [0, 0], linewidth=3, label="95% interval", **style)
        axis.plot(median, 0, "o", markerfacecolor="white", label="median", **style)
        shown = [number(value, upper - lower) for value in (median, lower, upper)]
        axis.set_title("{} [{}, {}]".format(*shown), fontsize="medium")
        axis.set_xlabel(plain(label))
    legend(figure)
    return figure


def plot_prior(result: Any) -> Figure:
    """Prior, likelihood and posterior together. Beside other parameters, the likelihood is the
    one with those integrated out: the posterior over the prior.
    """
    post, problem = _exact(result), result.problem
    names = [name for name in problem.sampled if not problem.parameters[name].levels]
    if problem.rows.groups or not names:
        raise DataError('The prior plot is for single parameters without by=. Try kind="groups".')
    figure, axes = panels(len(names), f"Prior, likelihood and posterior: {problem.title}")
    for axis, name in zip(axes, names, strict=True):
        prior, ends = marginal_prior(problem, name), span(post[name].ppf)
        x = (
            _range_to_show(problem, name, prior, ends)
            if len(names) == 1
            else np.linspace(ends[0], ends[1], 300)
        )
        posterior = post[name].pdf(x)
        fit: Any
        with np.errstate(all="ignore"):
            log_prior = distribution(prior).logpdf(x) if prior else None
            if len(names) == 1:
                fit = log_likelihood(problem, {name: x})
            else:
                fit = None if log_prior is None else np.log(posterior) - log_prior
        if prior and log_prior is not None:
            height = np.exp(log_prior)
            # An improper prior has no height of its own.
            height *= 1 if prior.proper else 0.15 * posterior.max() / height[posterior.argmax()]
            axis.plot(
                x, height, "--", color=GREY, label="prior" if prior.proper else "prior (improper)"
            )
        if fit is not None:
            fit = np.exp(np.where(np.isfinite(fit), fit - fit[np.isfinite(fit)].max(), -np.inf))
            axis.plot(
                x,
                fit / np.trapezoid(fit, x),
                "-.",
                color=ORANGE,
                label="likelihood (scaled)",
                zorder=3,
            )
        axis.plot(x, posterior, color=BLUE, linewidth=2, label="posterior")
        axis.fill_between(x, posterior, color=SKY, alpha=0.25)
        axis.set(
            xlabel=plain(name),
            ylabel="density",
            ylim=(0, min(axis.get_ylim()[1], 2.5 * posterior.max())),
        )
    legend(figure)
    return figure


def _range_to_show(problem: Any, name: str, prior: Any, ends: Any) -> Any:
    """The posterior, where the data point, and as much of the prior as leaves those readable."""
    width, marks = ends[1] - ends[0], list(ends)
    reference = problem.spec.reference
    if hasattr(reference, "starts"):
        peak = completed(problem, reference.starts(summary_of(problem))[0])[name]
        marks += [peak - width / 2, peak + width / 2]
    if prior.proper:
        marks += list(
            np.clip(span(distribution(prior).ppf), min(marks) - width, max(marks) + width)
        )
    lower, upper = {"unit": (0, 1), "positive": (0, np.inf)}.get(
        problem.parameters[name].support, (-np.inf, np.inf)
    )
    whole = np.linspace(max(min(marks), lower), min(max(marks), upper), 400)[1:-1]
    return np.union1d(whole, np.linspace(ends[0], ends[1], 200))


def plot_sequential(result: Any) -> Figure:
    """The posterior as the rows arrive. It starts once there are enough to make it proper."""
    post, problem = _exact(result), result.problem
    if problem.rows.groups or problem.rows.levels or problem.rows.count < 2:
        raise DataError("The sequential plot needs several rows, without groups or categories.")
    labels = [name for name, p in problem.parameters.items() if p.role == "free"]
    found = {}
    steps = 40 if post.method == "conjugate" else 12
    for count in np.unique(np.geomspace(1, problem.rows.count, steps).round().astype(int)):
        if (early := post.after(int(count))) is not None:
            found[count] = early.summary()
    history = pd.concat(found)
    figure, axes = panels(len(labels), f"The posterior as the data arrive: {problem.title}")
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

"""Residuals, and calibration: does the model miss in some part of the data?"""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import date2num
from matplotlib.figure import Figure
from scipy.special import ndtri

from bayes_models.drawing import (
    GREY,
    RED,
    SKY,
    date_axis,
    dots,
    label_y,
    legend,
    level_ticks,
    panels,
    plain,
    some_of,
)
from bayes_models.errors import DataError
from bayes_models.inputs.columns import Column
from bayes_models.inputs.rows import Array
from bayes_models.outcomes.category import Category
from bayes_models.outcomes.successes import Successes
from bayes_models.plots.columns import bins, is_amount, plotted_column, split_by, totals_by
from bayes_models.plots.sample import Sample
from bayes_models.plots.wording import has_known_errors, outcome_name, success_name, titled
from bayes_models.reference.regression import linear_predictor
from bayes_models.results.description import group_terms
from bayes_models.results.sampled import SampledPosterior

_BAND = "95% range if the model is right"


def quantile_residuals(sample: Sample) -> Array:
    """As (data set, row): the data first, and then each simulated set treated alike.

    A residual is the normal score of the outcome's rank among its simulations, with ties broken at
    random (Dunn and Smyth 1996, J. Comput. Graph. Stat. 5). So it is standard normal in any family
    if the model is right. A censored row gets a rank among the simulations that outlast it.
    """
    outcome, rng = sample.outcome, np.random.default_rng(0)
    censored = outcome.censored(sample.rows)
    if censored.any():
        whole = sample.whole
        uncensored = whole.problem.with_rows(outcome.uncensored(whole.problem.rows))
        fit = SampledPosterior(uncensored, whole.runs, whole.seed, whole.versions)
        sample = Sample(fit, sample.places, sample.most_draws, sample.note)
    values = np.vstack([sample.y, sample.simulated[outcome.name]]).T.copy()
    count = values.shape[1]
    if outcome.discrete or outcome.has_own_zeros:
        # Shuffled before the sort, so that ties fall in any order.
        shuffle = rng.permuted(np.broadcast_to(np.arange(count), values.shape), axis=1)
        order = np.take_along_axis(shuffle, np.take_along_axis(values, shuffle, 1).argsort(), 1)
    else:
        order = values.argsort()
    ranks = np.empty(values.shape)
    np.put_along_axis(ranks, order, np.arange(count), 1)
    ranks[censored, 0] = rng.integers(ranks[censored, 0].astype(int), count)
    return ndtri((ranks.T + rng.random(ranks.T.shape)) / count)


def fitted_values(sample: Sample) -> pd.Series:
    """What residuals are set against, named for an axis.

    Group effects are left out if that leaves anything. They are estimated from the very rows that
    they predict, so against them even a right model's residuals rise.
    """
    problem, design = sample.fit.problem, sample.fit.problem.design
    name, fitted = f"fitted {outcome_name(problem)}", sample.fitted[:, 0]
    if sample.outcome.categories(sample.rows):
        name, fitted = (
            "fitted rank of the category",
            sample.fitted @ np.arange(sample.totals.shape[1]),
        )
    if design and group_terms(problem) and not sample.rows.groups:
        means = {name: x.mean(axis=0, keepdims=True) for name, x in sample.fit.flat().items()}
        smooths = tuple(term for term in design.main.terms if term.is_smooth)
        (linear,) = linear_predictor(replace(design.main, terms=smooths), means)
        if np.ptp(linear) > 0:
            what = name if design.main.link == "identity" else "linear predictor"
            return pd.Series(linear, name=f"{what}, without group effects")
    return pd.Series(fitted, name=name)


def plot_residuals(fit: SampledPosterior, x: object = None) -> Figure:
    """Residuals against the fitted values and the order of the rows, or against ``x``."""
    sample, design = Sample.of(fit, 10_000, 200), fit.problem.design
    outcome = sample.outcome
    if isinstance(outcome, Category) and not outcome.ordered:
        raise DataError('Categories with no order have no residuals. Try kind="calibration".')
    if design is None:
        raise DataError(f'Residuals need a regression, not {fit.model}. Try kind="ppc".')
    alike = len(design.predictors) == 1 and not has_known_errors(fit.problem)
    if design.main.link == "identity" and alike and not outcome.discrete:
        residuals = np.vstack([sample.y, sample.simulated[outcome.name]]) - sample.fitted[:, 0]
        label = "observed less fitted"
    else:
        residuals, label = quantile_residuals(sample), "quantile residual"
    if x is None:
        against = [fitted_values(sample), pd.Series(sample.places, name="row")]
    else:
        against = [plotted_column(sample, x, "x")]
    figure, axes = panels(
        len(against),
        titled(
            f"how far {outcome_name(fit.problem)} is from its prediction", fit.problem, sample.note
        ),
        share_y=True,
    )
    for axis, column in zip(axes, against, strict=True):
        _draw_residuals(axis, column, residuals)
        axis.set_xlabel(plain(fit.problem.captioned(str(column.name))))
        label_y(axis, label)
    legend(figure)
    return figure


def _draw_residuals(axis: Axes, column: pd.Series, residuals: Array) -> None:
    if is_amount(column):
        is_date = column.dtype.kind == "M"
        x = date2num(column) if is_date else column.to_numpy(np.float64)
        index, jitter = bins(x, int(np.clip(len(x) // 12, 4, 15))), 0.0
        if 1 < len(distinct := np.unique(x)) <= len(x) // 100:
            jitter = 0.2 * np.diff(distinct).min()
        if is_date:
            date_axis(axis)
    else:
        index, labels = Column(str(column.name), column).labels()
        x, jitter = 1.0 * index, 0.25
        level_ticks(axis, labels)
    counts = np.bincount(index)
    with np.errstate(invalid="ignore"):
        at, means = totals_by(index, x) / counts, totals_by(index, residuals) / counts
    dots(axis, x, residuals[0], jitter=jitter, label="rows")
    axis.axhline(0, color=GREY, linewidth=0.8)
    lower, upper = np.quantile(means[1:], [0.025, 0.975], axis=0)
    style = "s-" if is_amount(column) else "s"
    axis.plot(at, means[0], style, color=RED, markersize=4, zorder=3, label="average of some rows")
    axis.vlines(at, lower, upper, color=SKY, alpha=0.6, linewidth=6, label=f"its {_BAND}")


def plot_calibration(fit: SampledPosterior, by: object = None) -> Figure:
    """How often the event happened, among rows that the model gave about the same chance."""
    sample = Sample.of(fit, 50_000, 100 if fit.problem.rows.count > 5000 else 400)
    outcome, problem = sample.outcome, fit.problem
    if problem.design is None or not isinstance(outcome, Successes | Category):
        raise DataError(
            "The calibration plot is for a regression of a yes/no outcome, successes or "
            'categories. Try kind="residuals" or kind="ppc".'
        )
    categories, split = outcome.categories(sample.rows), split_by(sample, by)
    name = outcome_name(problem)
    parts = [
        (
            ", ".join(
                filter(
                    None, [label and f"{split.name}: {label}", category and f"{name}: {category}"]
                )
            ),
            rows,
            j,
        )
        for label, rows in split.sets()
        for j, category in enumerate(categories or [""])
    ]
    parts, more = some_of(parts)
    title = titled(f"observed against predicted chances of {name}", problem, sample.note, more)
    figure, axes = panels(len(parts), title, share_y=True)
    simulated = sample.as_totals(sample.simulated[outcome.name])
    for axis, (heading, rows, j) in zip(axes, parts, strict=True):
        rows = rows[sample.size[rows] > 0]
        # A group's effect is fitted to its own rows, so the posterior mean of their chance has seen
        # their outcomes. A single draw of it has not: it and the data are a draw from the model.
        ranked = sample.expected[:, rows, j] if group_terms(problem) else sample.fitted[rows, j]
        _draw_calibration(axis, sample, rows, j, ranked, simulated[:, rows, j])
        axis.set_title(plain(heading, 40), fontsize="medium")
        what = "" if categories else f" of {success_name(problem)}"
        axis.set_xlabel(plain(f"predicted chance{what}"))
        label_y(axis, "observed share")
    legend(figure)
    return figure


def _draw_calibration(
    axis: Axes, sample: Sample, rows: Array, category: int, ranked: Array, simulated: Array
) -> None:
    size, expected = sample.size[rows], sample.expected[:, rows, category]
    count = int(np.clip(min(size.sum() // 35, len(rows) // 4), 4, 12))
    index = np.broadcast_to(bins(ranked / size, count), expected.shape)
    draws, count = len(index), index.max() + 1
    cell = (index + count * np.arange(draws)[:, None]).ravel()
    trials, chance, seen, again = (
        np.bincount(cell, np.broadcast_to(x, index.shape).ravel(), draws * count).reshape(draws, -1)
        for x in (size, expected, sample.totals[rows, category], simulated)
    )
    used = trials.any(axis=0)
    at, share = (x.sum(axis=0)[used] / trials.sum(axis=0)[used] for x in (chance, seen))
    gaps = (again - chance)[:, used] / np.where(trials, trials, np.nan)[:, used]
    lower, upper = np.clip(at + np.nanquantile(gaps, [0.025, 0.975], axis=0), 0, 1)
    axis.vlines(at, lower, upper, color=SKY, linewidth=5, label=_BAND)
    axis.axline((at[0], at[0]), slope=1, color=GREY, linestyle="--", lw=1, label="as predicted")
    axis.plot(at, share, "o", color="black", markersize=5, label="observed")

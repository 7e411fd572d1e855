"""A regression's estimates as intervals, one below the other."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_models.analysis.effects import average_effects
from bayes_models.analysis.ratios import slope_columns
from bayes_models.drawing import GREY, grid_shape, legend, panels, plain, some_of
from bayes_models.errors import DataError
from bayes_models.formatting import ESTIMATES, number, spread_of
from bayes_models.inputs.settings import choice
from bayes_models.plots.groups import MOST_SHOWN, draw_intervals, height_for
from bayes_models.plots.wording import expected_name, listed, outcome_name, scale_of, titled
from bayes_models.results.description import group_counts, group_terms
from bayes_models.results.estimates import estimates
from bayes_models.results.result import Result
from bayes_models.results.sampled import SampledPosterior

_MOST_ROWS = 40


def plot_coefficients(result: Result, standardize: bool = False) -> Figure:
    """The slopes of each predictor. With ``standardize``, those of amounts are for one sd more."""
    problem, design = result.problem, result.problem.design
    if design is None:
        raise DataError(f'{result.model} has no coefficients. Try kind="posterior".')
    columns = {i: own for i, own in enumerate(map(slope_columns, design.predictors)) if own}
    if not columns:
        raise DataError('The formula has no slopes to show. Try kind="posterior" or "smooths".')
    tables, groups = {}, len(problem.rows.groups or [None])
    for i, chosen in columns.items():
        predictor = design.predictors[i]
        table = result.summary_of([predictor.coefficients[j] for j in chosen])[ESTIMATES]
        if standardize:
            amounts = predictor.fixed.values[:, chosen].T
            weights = problem.rows.weights
            sds = [np.cov(x, aweights=weights, ddof=0) ** 0.5 for x in amounts]
            is_amount = np.repeat([len(np.unique(x)) > 2 for x in amounts], groups)
            table = table.mul(np.where(is_amount, np.repeat(sds, groups), 1), axis=0)
            table.index += np.where(is_amount, " (per sd)", "")
        tables[f"change in {scale_of(problem, predictor)}"] = table
    return _forest(
        tables, f"coefficients in the model of {outcome_name(problem)}", result, "coefficient"
    )


def plot_effects(
    fit: SampledPosterior,
    x: Any = None,
    by: Any = None,
    at: Any = None,
    change: Any = None,
    groups: str = "population",
) -> Figure:
    """`Fit.average_effects`, which takes the same options."""
    table = average_effects(fit, x, by=by, at=at, change=change, groups=groups)
    assert isinstance(table, pd.DataFrame)
    if isinstance(table.index, pd.MultiIndex):
        names = table.index.names[1:]
        table.index = [
            ", ".join([str(first), *(f"{n}: {x}" for n, x in zip(names, rest, strict=True))])
            for first, *rest in table.index
        ]
    scale = f"average change in {expected_name(fit.problem)}"
    return _forest(
        {scale: table},
        f"average effects on {outcome_name(fit.problem)}",
        fit,
        "change, or slope per unit",
    )


def _forest(tables: dict[str, pd.DataFrame], what: str, result: Result, ylabel: str) -> Figure:
    """The tables one below the other, each with its own axis and its numbers at the side."""
    counts = [min(len(table), _MOST_ROWS) for table in tables.values()]
    more = f"the first {_MOST_ROWS} of each" * any(len(x) > _MOST_ROWS for x in tables.values())
    figure, _ = panels(1, titled(what, result.problem, more))
    figure.axes[0].remove()
    figure.set_size_inches(8.6, 1.1 + sum(0.8 + 0.3 * max(count, 2) for count in counts))
    heights = [max(count, 2) for count in counts]
    axes = figure.subplots(len(tables), squeeze=False, height_ratios=heights)[:, 0]
    for axis, (scale, whole) in zip(axes, tables.items(), strict=True):
        table = whole.head(_MOST_ROWS)
        _around_zero(axis, table, list(table.index))
        axis.set(xlabel=plain(scale, 80), ylabel=ylabel)
        side = axis.secondary_yaxis("right")
        side.set_yticks(range(len(table)), [_in_numbers(row) for _, row in table.iterrows()])
        side.tick_params(length=0, labelcolor=GREY, labelsize="small")
        side.spines["right"].set_visible(False)
        axis.spines[["top", "right"]].set_visible(False)
    legend(figure)
    return figure


def _in_numbers(row: pd.Series) -> str:
    shown = (number(row[end], 10 * spread_of(row)) for end in ("median", "lower", "upper"))
    return "{} [{}, {}]".format(*shown)


def _around_zero(axis: Axes, table: pd.DataFrame, names: Sequence[str]) -> None:
    draw_intervals(axis, table, names, "95% interval")
    axis.axvline(0, color=GREY, linewidth=0.8, linestyle="--", zorder=0)


def plot_group_effects(fit: SampledPosterior, factor: str | None = None) -> Figure:
    """How far each group is from the average one. A term's panels share the order of its first."""
    problem, terms = fit.problem, group_terms(fit.problem)
    if not terms:
        raise DataError("There are no group effects. They come from a term such as (1 | g).")
    if factor is not None:
        choice("factor", factor, group_counts(problem))
    parts, more = some_of([(t, n) for t in terms if factor in (None, t.factor) for n in t.effects])
    copies = len(fit.runs)
    height = max(height_for(copies * len(term.levels)) for term, _ in parts)
    assert problem.design is not None
    scales = [scale_of(problem, each) for each in problem.design.predictors if each.terms]
    what = "each group against the typical one" + (f", in {scales[0]}" if len(scales) == 1 else "")
    factors = listed([*dict.fromkeys(problem.captioned(term.factor) for term, _ in parts)])
    title = titled(f"how {outcome_name(problem)} differs by {factors}", problem, what, more)
    figure, axes = panels(len(parts), title, height * grid_shape(len(parts))[0])
    orders = {}
    for axis, (term, name) in zip(axes, parts, strict=True):
        count = copies * len(term.levels)
        if term.factor not in orders:
            means = np.concatenate([run.draws[name].mean(axis=(0, 1)) for run in fit.runs])
            ranks = np.unique(np.linspace(0, count - 1, MOST_SHOWN).astype(int))
            orders[term.factor] = np.divmod(np.argsort(-means)[ranks], len(term.levels))
        pairs = list(zip(*orders[term.factor], strict=True))
        draws = np.stack([fit.runs[i].draws[name][..., j] for i, j in pairs], axis=-1)
        prefixes = [f"{group}, " for group in problem.rows.groups or ()] or [""]
        labels = [prefixes[i] + term.levels[j] for i, j in pairs]
        _around_zero(axis, pd.DataFrame(estimates(draws, 0.95), columns=ESTIMATES), labels)
        shown = f" ({len(pairs)} of {count:,}, evenly by rank)" * (len(pairs) < count)
        axis.set(xlabel=plain(name), ylabel=plain(problem.captioned(term.factor), 30) + shown)
    legend(figure)
    return figure

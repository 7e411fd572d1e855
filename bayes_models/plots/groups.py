"""Plots that set intervals side by side."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_models.analysis.compared import grouped_parameter
from bayes_models.drawing import BLUE, GREY, ORANGE, SKY, grid_shape, legend, panels, plain, some_of
from bayes_models.errors import DataError
from bayes_models.inputs.rows import BY, Array
from bayes_models.outcomes import outcome_of
from bayes_models.parameters import Parameter
from bayes_models.problem import Problem
from bayes_models.results.result import Result

_MOST_NAMED, MOST_SHOWN = 40, 400


def draw_intervals(axis: Axes, table: pd.DataFrame, names: Iterable[str], label: str) -> None:
    """The first row on top."""
    y, many = np.arange(len(table)), len(table) > _MOST_NAMED
    style: dict[str, Any] = (
        {"color": SKY, "linewidth": 0.8} if many else {"color": BLUE, "linewidth": 2}
    )
    axis.hlines(y, table["lower"], table["upper"], label=label, **style)
    axis.plot(
        table["median"], y, "o", color=BLUE, markersize=2.5 if many else 6, label="posterior median"
    )
    axis.set_yticks([] if many else y, [] if many else [plain(name, 45) for name in names])
    axis.set_ylim(len(table) - 0.4, -0.6)


def height_for(count: int) -> float:
    """The inches that a panel of this many intervals needs."""
    return 2.4 + 0.22 * min(count, _MOST_NAMED * 0.6 if count > _MOST_NAMED else count)


def _by_group(result: Result, title: str, parameter: str | None) -> tuple[Figure, Axes, Array]:
    """One interval for each group, sorted if there are many. Also gives the groups' positions."""
    chosen, groups = grouped_parameter(result.problem, parameter)
    labels = (
        [chosen.labels(group)[0] for group in groups]
        if result.problem.rows.groups
        else chosen.labels()
    )
    table = result.summary().loc[labels]
    order = np.arange(len(table))
    if len(table) > 10:
        order = np.argsort(-table["median"].to_numpy())
        order = order[np.unique(np.linspace(0, len(order) - 1, MOST_SHOWN).astype(int))]
    figure, (axis,) = panels(1, f"{title}: {result.problem.title}", height_for(len(order)))
    draw_intervals(axis, table.iloc[order], np.array(groups)[order], "95% interval")
    columns = result.problem.rows.columns
    if result.problem.rows.groups:
        name = plain(columns.get(BY, "group"))
    else:
        name = plain(", ".join(columns.get(each.name, each.name) for each in chosen.axes))
    shown = f" ({len(order):,} of {len(table):,})" if len(order) < len(table) else ""
    shown += ", in order of median" if len(order) > _MOST_NAMED else ""
    axis.set(xlabel=plain(chosen.name), ylabel=name + shown)
    return figure, axis, order


def plot_groups(result: Result, parameter: str | None = None) -> Figure:
    """A parameter in each group."""
    figure, _, _ = _by_group(result, "Groups", parameter)
    legend(figure)
    return figure


def pooled_parameter(problem: Problem) -> Parameter | None:
    """The vector of a hierarchical model that has an element for each group."""
    vectors = (each for each in problem.parameters.values() if each.dim)
    return next((each for each in vectors if each.role == "recovered"), None)


def plot_shrinkage(result: Result) -> Figure:
    """Each group's own estimate, and where pooling moves it."""
    problem, rows, pooled = result.problem, result.problem.rows, pooled_parameter(result.problem)
    if pooled is None or rows.groups:
        raise DataError('The shrinkage plot is for hierarchical models. Try kind="groups".')
    figure, axis, order = _by_group(result, "Shrinkage", pooled.name)
    outcome, group = outcome_of(problem.spec), pooled.axes[0].name
    # A group's own estimate is its events over its size, or its mean weighted by known precision.
    weight = rows["sigma"] ** -2 if "sigma" in rows.values else np.ones(rows.count)
    size = rows[outcome.size] if outcome.size else weight
    with np.errstate(invalid="ignore"):
        own = rows.total(weight * rows[outcome.name], group) / rows.total(size, group)
    axis.plot(own[order], np.arange(len(order)), "x", color=ORANGE, label="the group's data alone")
    centre = float(result.quantiles(problem.sampled[0], 0.5))
    axis.axvline(centre, color=GREY, linestyle="--", label="common mean", zorder=0)
    legend(figure)
    return figure


def plot_sensitivity(table: pd.DataFrame, prob: float) -> Figure:
    """One panel for each parameter, and in it one interval for each prior."""
    labels, more = some_of(list(table["parameter"].unique()))
    rows, _ = grid_shape(len(labels))
    figure, axes = panels(
        len(labels), f"Sensitivity to the prior{more}", rows * height_for(table["prior"].nunique())
    )
    for axis, label in zip(axes, labels, strict=True):
        some = table[table["parameter"] == label]
        draw_intervals(axis, some, some["prior"], f"{prob:.0%} interval")
        axis.set(xlabel=plain(label), ylabel="prior")
        if (place := axis.get_subplotspec()) and not place.is_first_col():
            axis.set(yticklabels=[], ylabel="")
    legend(figure)
    return figure

"""Average effects: what a change in one predictor does to a prediction, over the rows.

These are the average marginal effects and average discrete changes of Long 1997, Regression Models
for Categorical and Limited Dependent Variables, computed for each draw.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from numbers import Real

import numpy as np
import pandas as pd

from bayes_models.analysis import changes
from bayes_models.analysis.averages import Averages, Averaging, regression_design
from bayes_models.analysis.populations import column_of, levels_of
from bayes_models.analysis.quantities import quantity_of
from bayes_models.analysis.row_values import predictors_of
from bayes_models.analysis.summing import Change
from bayes_models.analysis.tables import index_of
from bayes_models.errors import DataError
from bayes_models.formatting import ESTIMATES
from bayes_models.formula.design import Design, design_of
from bayes_models.formula.frame import category_columns
from bayes_models.inputs.columns import as_series, label_text
from bayes_models.inputs.rows import Array
from bayes_models.inputs.settings import probability
from bayes_models.outcomes import outcome_of
from bayes_models.problem import Problem
from bayes_models.results.sampled import SampledPosterior
from bayes_models.results.table import noted


@dataclass(frozen=True)
class _Effect:
    """One change in one predictor."""

    label: str
    averages: Averages
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Plan:
    """The changes that one predictor needs, and how their averages make its effects.

    One that cannot share the common pass over the rows has no changes, and makes its own pass.
    """

    changes: list[Change]
    effects: Callable[[list[Averages]], list[_Effect]]


class _NoSlopeError(Exception):
    """A term has no derivative by this column, at some row."""


def average_effects(
    fit: SampledPosterior,
    x: object = None,
    data: object = None,
    by: object = None,
    at: object = None,
    weights: object = None,
    change: object = None,
    *,
    kind: str = "mean",
    parameter: str | None = None,
    scale: str | None = None,
    groups: str = "population",
    times: object = None,
    prob: float = 0.95,
    draws: bool = False,
) -> pd.DataFrame | Array:
    """See `Fit.average_effects`."""
    design = regression_design(fit)
    probability(prob)
    names = _predictors(fit.problem, x, change)
    quantity = quantity_of(fit.problem, kind, parameter, scale, groups, times)
    averaging = Averaging.of(fit, quantity, data, by, at, weights)
    covariates = design.covariates
    if x is None:
        names = [n for n in names if not (covariates[n] and n in averaging.grid.given)]
    named = averaging.population.named | (set(names) - covariates.keys())
    averaging = replace(averaging, population=replace(averaging.population, named=named))
    # All the slopes together cost as much as two levels.
    averaging = averaging.thinned(2 + sum(len(covariates.get(name) or ()) for name in names))
    amounts = {name for name in names if name in covariates and covariates[name] is None}
    effects = _effects(averaging, names, amounts, change)
    if draws:
        size = averaging.draw_count
        columns = (each.averages.draws.reshape(size, -1) for each in effects)
        return np.hstack([np.empty((size, 0)), *columns])
    return _table(averaging, effects, prob)


def _predictors(problem: Problem, x: object, change: object) -> list[str]:
    design = design_of(problem.rows)
    if x is None:
        names = problem.predictors
    elif isinstance(x, Real):
        raise DataError(f"x must name a predictor; got {x!r}. For the interval, pass prob={x!r}.")
    else:
        names = [column_of(design, n, "x") for n in (x if isinstance(x, list | tuple) else [x])]
    if change is not None and len(names) != 1:
        raise DataError('change= is for one predictor. Name it, as x="dose".')
    return names


def _effects(
    averaging: Averaging, names: list[str], amounts: set[str], change: object
) -> list[_Effect]:
    """Slopes and levels are taken together, in one pass over the rows."""
    jumping: dict[str, str] = {}
    while True:
        plans = [_plan(averaging, name, name in amounts, change, jumping) for name in names]
        wanted = [each for plan in plans for each in plan.changes]
        try:
            found = iter(averaging.under(wanted) if wanted else ())
        except _NoSlopeError as error:
            jumping[str(error)] = "a term has no slope at some of its values"
        else:
            return [e for plan in plans for e in plan.effects([*islice(found, len(plan.changes))])]


def _plan(
    averaging: Averaging, name: str, is_amount: bool, change: object, jumping: Mapping[str, str]
) -> _Plan:
    design = averaging.design
    if change is None:
        if is_amount:
            return _for_number(averaging, name, jumping.get(name))
        return _for_values(averaging, name, levels_of(design, name))
    if (ends := as_series(change)) is not None and len(ends) == 2:
        return _for_values(averaging, name, list(ends))
    if isinstance(change, bool) or not isinstance(change, Real) or not np.isfinite(float(change)):
        raise DataError(f"change must be (from, to), or a number to add; got {change!r}.")
    if name in category_columns(design.formula, design.frame) or name not in predictors_of(design):
        raise DataError(f"{name} is a category, so it takes no step. Give change=(from, to).")
    return _Plan([], lambda _: [_effect_of_step(averaging, name, float(change))])


def _for_values(averaging: Averaging, name: str, values: Sequence[object]) -> _Plan:
    """Every row at each value, against every row at the first."""
    if name in averaging.grid.given:
        raise DataError(f"{name} is what changes, so at= cannot set it. Give change=(from, to).")
    setting = averaging.setting(name, values)

    def effects(means: list[Averages]) -> list[_Effect]:
        first, *others = means or setting.each_of(len(values))
        return [
            _Effect(f"{name}: {label_text(value)} vs {label_text(values[0])}", each.minus(first))
            for value, each in zip(values[1:], others, strict=True)
        ]

    def at(position: int, part: Design) -> Design:
        typed = setting.grid.typed[name].array
        return changes.at_values(part, name, typed[np.full(len(part.frame), position)])

    # A column that names groups moves rows between them, which is more than a change of columns.
    count = 0 if name in averaging.design.formula.grouping else len(values)
    return _Plan([Change(name, partial(at, position)) for position in range(count)], effects)


def _for_number(averaging: Averaging, name: str, why_not: str | None) -> _Plan:
    """The slope where every row has one, and otherwise the effect of a step."""
    design, quantity = averaging.design, averaging.quantity
    if quantity.kind == "median" and outcome_of(averaging.fit.problem.spec).discrete:
        why_not = "the median of a count moves in jumps"
    elif design.formula.jumps_in(name):
        why_not = "a term jumps as it changes"
    if why_not:
        step = _natural_step(averaging, name)
        note = (
            f"The effect of {name} is that of adding {step:g} to it in every row, since {why_not}."
        )
        return _Plan([], lambda _: [_effect_of_step(averaging, name, step, note)])
    derivative_of = changes.differentiator(quantity.with_own_groups(design).reading(name), name)

    def derivative(part: Design) -> Design:
        if (found := derivative_of(part)) is None:
            raise _NoSlopeError(name)
        return found

    notes = ["A predictor's bare name stands for its slope, per unit of the predictor."]
    notes += [f"That of {name} is per day."] * (name in design.dates)
    return _Plan([Change(name, derivative, True)], lambda means: [_Effect(name, means[0], notes)])


def _natural_step(averaging: Averaging, name: str) -> float:
    """1; or a smaller power of ten for a column that spans less than two units, and a larger one
    if a step of 1 takes no fitted row across a jump.
    """
    design = averaging.design
    column = design.frame[name].to_numpy(np.float64)
    step = min(1.0, 10.0 ** np.floor(np.log10(np.ptp(column) / 2)))
    while step < np.ptp(column):
        try:
            before, after = design, changes.at_values(design, name, column + step)
        except DataError:
            inside = column + step <= column.max()
            before = design.take(inside)
            after = changes.at_values(before, name, column[inside] + step)
        if not changes.same_columns(before, after):
            break
        step *= 10
    return step


def _effect_of_step(averaging: Averaging, name: str, step: float, *why: str) -> _Effect:
    """Every row one step on, against the rows as they are."""

    def moved(part: Design) -> Design:
        return changes.at_values(part, name, part.frame[name].to_numpy(np.float64) + step)

    def effect(over: Averaging, *notes: str) -> _Effect:
        before, after = over.under([Change(name, lambda part: part), Change(name, moved)])
        in_days = [f"A step in {name} is in days."] * (name in averaging.design.dates)
        return _Effect(f"{name}: {step:+g}", after.minus(before), [*why, *notes, *in_days])

    population = averaging.population
    try:
        return effect(averaging)
    except DataError:
        # Some term, such as a B-spline, is not defined beyond the data.
        lowest, highest = averaging.design.frame[name].agg(["min", "max"])
        inside = (population.frame[name] + step).between(lowest, highest).to_numpy()
        if name in averaging.grid.given or set(population.cell[inside]) != set(population.cell):
            raise
    end = label_text(highest if step > 0 else lowest)
    fewer = replace(averaging, population=population.where(inside))
    return effect(fewer, f"Rows that the step would take beyond {name} = {end} are left out.")


def _table(averaging: Averaging, effects: list[_Effect], prob: float) -> pd.DataFrame:
    """The label of a row names the change, the fit's own group and the category."""
    quantity, parts, notes = averaging.quantity, averaging.parts, averaging.notes("The change in ")
    found, labels = [np.empty((0, len(ESTIMATES)))], []
    groups = [""] * len(averaging.population.parts) if parts is None else [f" [{p}]" for p in parts]
    inner = (
        [""]
        if quantity.categories_or_times is None
        else [f" on {label_text(x)}" for x in quantity.categories_or_times]
    )
    if quantity.times is not None:
        inner = [f" at {time:g}" for time in quantity.times]
    known = quantity.known_tails(averaging.fit)
    for effect in effects:
        estimates, causes = effect.averages.estimates(prob, "an average effect", known)
        notes += [*effect.notes, *causes]
        if not effect.averages.draws.any():
            notes.append(
                f"{effect.label!r} is exactly zero: in this model that change has no bearing on "
                f"{quantity.name}."
            )
        found.append(estimates)
        labels += [effect.label + g + c for g in groups for c in inner] * averaging.grid.size

    index = pd.Index(labels)
    subgroups = index_of(averaging.population.subgroups)
    if averaging.grid.index is not None or subgroups is not None:
        levels = [pd.Series(labels, name="effect")]
        combination, cell, _ = np.indices(
            (len(effects), averaging.grid.size, len(groups), len(inner))
        )[1:]
        for outer, at in ((averaging.grid.index, combination), (subgroups, cell)):
            if outer is not None:
                levels += [column for _, column in outer[at.ravel()].to_frame().items()]
        index = index_of(levels)
    return noted(pd.DataFrame(np.vstack(found), index, ESTIMATES), dict.fromkeys(notes))

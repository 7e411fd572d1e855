"""Average effects: what a change in one predictor does to a prediction, over the rows.

These are the average marginal effects and average discrete changes of Long 1997, Regression Models
for Categorical and Limited Dependent Variables, computed for each draw.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from numbers import Real

import numpy as np
import pandas as pd

from bayes_models.analysis import changes
from bayes_models.analysis.averages import Averages, Averaging
from bayes_models.analysis.populations import column_of, levels_of
from bayes_models.analysis.quantities import quantity_of
from bayes_models.analysis.row_values import predictors_of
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

#: A slope is a central difference over this share of the range of the design's columns.
_STEP = 1e-5


@dataclass(frozen=True)
class _Effect:
    """One change in one predictor."""

    label: str
    averages: Averages
    notes: list[str] = field(default_factory=list)


class _NoSlopeError(Exception):
    """A term has no derivative at some row."""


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
    if (design := fit.problem.design) is None:
        raise DataError(f"An average effect needs a regression, not {fit.model}.")
    probability(prob)
    names = _predictors(fit.problem, x, change)
    quantity = quantity_of(fit.problem, kind, parameter, scale, groups, times)
    averaging = Averaging.of(fit, quantity, data, by, at, weights)
    covariates = design.covariates
    if x is None:
        names = [n for n in names if not (covariates[n] and n in averaging.grid.given)]
    effects = [
        effect
        for name in names
        for effect in _effects(averaging, name, covariates.get(name, True) is None, change)
    ]
    if draws:
        size = len(range(0, fit.draw_count, averaging.thinning))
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


def _effects(averaging: Averaging, name: str, is_amount: bool, change: object) -> list[_Effect]:
    design = averaging.design
    if change is None:
        if is_amount:
            return [_effect_of_number(averaging, name)]
        return _effects_of_values(averaging, name, levels_of(design, name))
    if (ends := as_series(change)) is not None and len(ends) == 2:
        return _effects_of_values(averaging, name, list(ends))
    if isinstance(change, bool) or not isinstance(change, Real) or not np.isfinite(float(change)):
        raise DataError(f"change must be (from, to), or a number to add; got {change!r}.")
    if name in category_columns(design.formula, design.frame) or name not in predictors_of(design):
        raise DataError(f"{name} is a category, so it takes no step. Give change=(from, to).")
    return [_effect_of_step(averaging, name, float(change))]


def _effects_of_values(averaging: Averaging, name: str, values: Sequence[object]) -> list[_Effect]:
    """Every row at each value, against every row at the first."""
    if name in averaging.grid.given:
        raise DataError(f"{name} is what changes, so at= cannot set it. Give change=(from, to).")
    first, *others = averaging.setting(name, values).each_of(len(values))
    return [
        _Effect(f"{name}: {label_text(value)} vs {label_text(values[0])}", means.minus(first))
        for value, means in zip(values[1:], others, strict=True)
    ]


def _effect_of_number(averaging: Averaging, name: str) -> _Effect:
    """The slope where every row has one, and otherwise the effect of a step."""
    why = "a term jumps as it changes"
    if averaging.quantity.kind == "median" and outcome_of(averaging.fit.problem.spec).discrete:
        why = "the median of a count moves in jumps"
    elif not averaging.design.formula.jumps_in(name):
        try:
            note = "A predictor's bare name stands for its slope, per unit of the predictor."
            days = [f"That of {name} is per day."] * (name in averaging.design.dates)
            return _Effect(name, _average_slope(averaging, name), [note, *days])
        except _NoSlopeError:
            why = "a term has no slope at some of its values"
    step = _natural_step(averaging, name)
    effect = _effect_of_step(averaging, name, step)
    note = f"The effect of {name} is that of adding {step:g} to it in every row, since {why}."
    return replace(effect, notes=[note, *effect.notes])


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


def _effect_of_step(averaging: Averaging, name: str, step: float) -> _Effect:
    """Every row one step on, against the rows as they are."""

    def change(design: Design) -> tuple[list[Design], float]:
        moved = design.frame[name].to_numpy(np.float64) + step
        return [design, changes.at_values(design, name, moved)], 1.0

    label, population = f"{name}: {step:+g}", averaging.population
    in_days = [f"A step in {name} is in days."] * (name in averaging.design.dates)
    try:
        return _Effect(label, averaging.means(change), in_days)
    except DataError:
        # Some term, such as a B-spline, is not defined beyond the data.
        lowest, highest = averaging.design.frame[name].agg(["min", "max"])
        inside = (population.frame[name] + step).between(lowest, highest).to_numpy()
        if name in averaging.grid.given or set(population.cell[inside]) != set(population.cell):
            raise
    end = label_text(highest if step > 0 else lowest)
    fewer = replace(averaging, population=population.where(inside))
    note = f"Rows that the step would take beyond {name} = {end} are left out."
    return _Effect(label, fewer.means(change), [note, *in_days])


def _average_slope(averaging: Averaging, name: str) -> Averages:
    """Each row moves a little along the derivative of its columns, so no term leaves its range."""
    derivative_of = changes.differentiator(averaging.design, name)

    def change(design: Design) -> tuple[list[Design], Array]:
        derivative = derivative_of(design)
        if derivative is None:
            raise _NoSlopeError
        share = 1.0 if averaging.is_linear else _STEP
        return changes.moved_along(design, derivative, averaging.design, share)

    return averaging.means(change)


def _table(averaging: Averaging, effects: list[_Effect], prob: float) -> pd.DataFrame:
    """The label of a row names the change, the fit's own group and the category."""
    quantity, parts, notes = averaging.quantity, averaging.parts, averaging.notes("The change in ")
    found, labels = [np.empty((0, len(ESTIMATES)))], []
    groups = [""] * len(averaging.population.parts) if parts is None else [f" [{p}]" for p in parts]
    inner = [""] if quantity.inner is None else [f" on {label_text(x)}" for x in quantity.inner]
    if quantity.times is not None:
        inner = [f" at {time:g}" for time in quantity.times]
    for effect in effects:
        estimates, causes = effect.averages.estimates(
            prob, "an average effect", quantity.is_bounded
        )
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

"""Average effects: what a change in one predictor does to the expected outcome, over the rows.

These are the average marginal effects and average discrete changes of Long 1997, Regression Models
for Categorical and Limited Dependent Variables, computed for each draw.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bayes_models.analysis import changes
from bayes_models.analysis.prediction import tails_of
from bayes_models.analysis.row_values import mean_outcomes, unit_rows
from bayes_models.errors import DataError
from bayes_models.formatting import ESTIMATES
from bayes_models.formula.design import Design, design_of
from bayes_models.inputs.columns import label_text
from bayes_models.inputs.rows import Array
from bayes_models.inputs.settings import probability
from bayes_models.outcomes import outcome_of
from bayes_models.parameters import Values
from bayes_models.problem import Problem
from bayes_models.reference.density import CELLS, count_of
from bayes_models.reference.regression import linear_predictor
from bayes_models.results.estimates import estimates
from bayes_models.results.sampled import SampledPosterior
from bayes_models.results.table import noted

#: Draws are thinned, to no fewer than `_FEWEST_DRAWS`, so that draws times rows stays near this.
_WORK = 10_000_000
_FEWEST_DRAWS = 500
#: The step along a linear predictor by which the inverse link is differentiated.
_LINK_STEP = 1e-5
_NO_BEARING = "in this model that change has no bearing on the expected outcome"


@dataclass(frozen=True)
class _Group:
    """The rows and the draws of one group of ``by=``, or of the whole fit."""

    problem: Problem
    values: Values

    @property
    def design(self) -> Design:
        return design_of(self.problem.rows)


@dataclass(frozen=True)
class _Effect:
    """One change in one predictor, and its effect in each group as (draw, category)."""

    label: str
    draws: list[Array]
    notes: list[str] = field(default_factory=list)


def average_effects(fit: SampledPosterior, prob: float) -> pd.DataFrame:
    """See `Fit.average_effects`."""
    design = fit.problem.design
    if design is None:
        raise DataError(f"An average effect needs a regression, not {fit.model}.")
    probability(prob)
    groups = [
        _Group(part, _thinned(fit.flat(i), part.rows.count))
        for i, (_, part, _) in enumerate(fit.parts)
    ]
    categories = outcome_of(fit.problem.spec).categories(fit.problem.rows)
    rows: dict[str, Array] = {}
    notes: list[str] = []
    for name, levels in design.covariates.items():
        if levels:
            effects = _effects_of_levels(groups, name, levels)
        else:
            effects = [_effect_of_number(groups, name, design)]
        for effect in effects:
            notes += effect.notes
            for i, draws in enumerate(effect.draws):
                found = estimates(draws[None], prob)
                if draws.any():
                    expected = tails_of(fit, i, "mean")
                    found = expected.minus(expected).corrected(found)
                    notes += expected.minus(expected).notes("an average effect")
                else:
                    notes.append(f"{effect.label!r} is exactly zero: {_NO_BEARING}.")
                labels = _labels(effect.label, fit.parts[i][0], categories)
                rows |= zip(labels, found, strict=True)
    table = pd.DataFrame.from_dict(rows, orient="index", columns=ESTIMATES)
    return noted(table, dict.fromkeys(notes))


def _thinned(values: Values, rows: int) -> Values:
    step = max(count_of(values) // max(_WORK // rows, _FEWEST_DRAWS), 1)
    return {name: each[::step] for name, each in values.items()}


def _labels(change: str, group: str | None, categories: tuple[str, ...] | None) -> list[str]:
    change = change if group is None else f"{change} [{group}]"
    return [change] if categories is None else [f"{change} on {each}" for each in categories]


def _effects_of_levels(groups: list[_Group], name: str, levels: list[object]) -> list[_Effect]:
    """Every row at each level, against every row at the first."""
    first, *others = (
        [_average(group, changes.at_level(group.design, name, level)) for group in groups]
        for level in levels
    )
    return [
        _Effect(
            f"{name}: {label_text(level)} vs {label_text(levels[0])}",
            [mean - baseline for mean, baseline in zip(means, first, strict=True)],
        )
        for level, means in zip(levels[1:], others, strict=True)
    ]


def _effect_of_number(groups: list[_Group], name: str, whole: Design) -> _Effect:
    """The slope where every row has one, and otherwise the effect of a step."""
    column = whole.frame[name].astype(np.float64)
    if whole.formula.jumps_in(name):
        return _effect_of_step(groups, name, column, "a term jumps as it changes")
    slopes = []
    for group in groups:
        derivative = changes.derivative(group.design, name, column)
        if derivative is None:
            return _effect_of_step(
                groups, name, column, "a term has no slope at some of its values"
            )
        slopes.append(_average_slope(group, derivative))
    note = "A predictor's bare name stands for its slope, in outcome per unit of the predictor."
    return _Effect(name, slopes, [note])


def _effect_of_step(groups: list[_Group], name: str, column: pd.Series, why: str) -> _Effect:
    """Every row one step up, against the rows as they are.

    The step is 1. It is a smaller power of ten for a column that spans less than two units, and a
    larger one if a step of 1 takes no row across a jump.
    """
    span = np.ptp(column)
    step = min(1.0, 10.0 ** np.floor(np.log10(span / 2)))
    while True:
        pairs = [_stepped(group.design, name, step, column.max()) for group in groups]
        if step >= span or not all(changes.same_columns(*pair) for pair in pairs):
            break
        step *= 10
    note = f"The effect of {name} is that of adding {step:g} to it in every row, since {why}."
    if sum(len(before.frame) for before, _ in pairs) < len(column):
        note += f" Rows that this would take beyond {label_text(column.max())} are left out."
    draws = [
        _average(group, after) - _average(group, before)
        for group, (before, after) in zip(groups, pairs, strict=True)
    ]
    return _Effect(f"{name}: +{step:g}", draws, [note])


def _stepped(design: Design, name: str, step: float, highest: float) -> tuple[Design, Design]:
    """The rows that can take a step, before it and after."""
    after = design.frame[name].to_numpy(np.float64) + step
    try:
        return design, changes.at_values(design, name, after)
    except DataError:
        # Some term, such as a B-spline, is not defined beyond the data.
        inside = after <= highest
        if not inside.any():
            raise
        return design.take(inside), changes.at_values(design.take(inside), name, after[inside])


def _average(group: _Group, design: Design) -> Array:
    """The expected outcome, averaged over a design's rows."""
    total: Array = np.zeros(())
    for at in _chunks(group, design):
        rows = unit_rows(group.problem, design.take(at))
        total = total + mean_outcomes(group.problem, group.values, rows).sum(axis=1)
    return total / len(design.frame)


def _average_slope(group: _Group, derivative: Design) -> Array:
    """By the chain rule, through each linear predictor that the column enters."""
    problem, values = group.problem, group.values
    total: Array = np.zeros((count_of(values), 1))
    for at in _chunks(group, derivative):
        rows = unit_rows(problem, group.design.take(at))
        linear = {p.parameter: linear_predictor(p, values) for p in rows.design.predictors}
        for predictor in derivative.take(at).predictors:
            eta = linear[predictor.parameter]
            # An identity link may put eta anywhere, and the step must not vanish beside it.
            step = _LINK_STEP * np.maximum(np.abs(eta).max(axis=0) / 100, 1)
            higher, lower = (
                mean_outcomes(problem, values, rows, {**linear, predictor.parameter: each})
                for each in (eta + step, eta - step)
            )
            inner = linear_predictor(predictor, values) / (2 * step)
            total = total + (inner[:, None] @ (higher - lower))[:, 0]
    return total / len(derivative.frame)


def _chunks(group: _Group, design: Design) -> Iterator[slice]:
    """A few rows at a time, so that draws times rows stays small."""
    step = max(CELLS // count_of(group.values), 1)
    return (slice(start, start + step) for start in range(0, len(design.frame), step))

"""Predictions from a fit's draws, one for each row."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_models.analysis.populations import typed_rows
from bayes_models.analysis.quantities import FIXED_KINDS, Quantity, quantity_of
from bayes_models.analysis.row_values import (
    in_new_group,
    places_by_group,
    unit_rows,
    with_any_group,
    with_groups,
    with_new_groups,
)
from bayes_models.analysis.support import NotEstimable, gaps_of
from bayes_models.analysis.tables import crossed, summarised
from bayes_models.errors import DataError
from bayes_models.formatting import ESTIMATES
from bayes_models.formula.design import RegressionRows, design_of
from bayes_models.inputs.rows import BY, Array, Rows
from bayes_models.inputs.settings import probability, refuse_if_too_many, whole
from bayes_models.outcomes import outcome_of
from bayes_models.problem.carrying import further_table
from bayes_models.problem.new_rows import fitted_rows_to_predict, rows_to_predict
from bayes_models.results.sampled import SampledPosterior
from bayes_models.results.table import noted
from bayes_models.threads import for_each

#: The column that marks the rows of groups that were not fitted, if there are any.
NEW_GROUP_COLUMN = "new_group"
#: Draws times rows that are worked on at once.
_CELLS = 400_000


def predict(
    fit: SampledPosterior,
    data: object = None,
    inputs: Mapping[str, object] | None = None,
    *,
    kind: str | None = None,
    parameter: str | None = None,
    scale: str | None = None,
    groups: str = "fitted",
    times: object = None,
    prob: float = 0.95,
    draws: bool = False,
    seed: int | None = None,
) -> pd.DataFrame | Array:
    """See `Fit.predict`; and with ``times``, `Fit.survival`."""
    problem = fit.problem
    is_fixed = problem.spec.family or parameter is not None or times is not None
    kind = kind or ("mean" if is_fixed else "outcome")
    quantity = quantity_of(
        problem, kind, parameter, scale, groups, times, (*FIXED_KINDS, "outcome")
    )
    seed = fit.seed if seed is None else whole("seed", seed, 0, 2**128)
    probability(prob)
    quantity = quantity.over_groups(fit.flat())
    rows, index = _rows(quantity, data, inputs or {})
    if draws:
        return _draws(fit, quantity, rows, seed)
    return _table(fit, quantity, rows, index, prob, seed)


def survival(
    fit: SampledPosterior,
    data: object,
    times: object,
    inputs: Mapping[str, object] | None = None,
    *,
    groups: str = "fitted",
    prob: float = 0.95,
    draws: bool = False,
) -> pd.DataFrame | Array:
    """See `Fit.survival`."""
    if times is None:
        raise DataError("Give the times at which survival is wanted, as times=[30, 365].")
    if fit.problem.design is None and data is None and not inputs:
        data = pd.DataFrame(index=[0])  # without predictors, all rows have the same curve
    return predict(fit, data, inputs, groups=groups, times=times, prob=prob, draws=draws)


def typical_curve(fit: SampledPosterior, data: object, prob: float) -> pd.DataFrame:
    """See `Fit.typical_curve`."""
    design = fit.problem.design
    if design is None:
        raise DataError(f"A curve needs a regression, not {fit.model}.")
    if fit.problem.rows.groups:
        raise DataError("With by= there is no one curve. Use predict.")
    table = further_table(fit.problem, data, {}, ())
    if table is None:
        raise DataError("Give the new rows as a table that holds the formula's predictors.")
    typical = with_groups(design.on_frame(typed_rows(fit.problem, table, "zero")), "zero")
    quantity, rows = Quantity(fit.problem, groups="zero"), unit_rows(fit.problem, typical)
    return _table(fit, quantity, rows, table.index, probability(prob), fit.seed, per_unit=True)


def _rows(quantity: Quantity, data: object, inputs: Mapping[str, object]) -> tuple[Rows, pd.Index]:
    """The rows to predict, with the group effects that are wanted; and their index."""
    problem, design = quantity.problem, quantity.problem.design
    if data is None and not inputs:
        rows, index = fitted_rows_to_predict(problem)
    else:
        if design is not None and data is not None:
            names = [*outcome_of(problem.spec).conditions, BY]
            given = {name: value for name, value in inputs.items() if value is not None}
            table = further_table(problem, data, given, names)
            data = with_any_group(design, table, quantity.groups)
        rows, index = rows_to_predict(problem, data, inputs)
    if isinstance(rows, RegressionRows):
        rows = replace(rows, design=quantity.with_own_groups(rows.design))
    if problem.rows.groups and BY not in rows.values:
        return _for_every_group(rows, index, problem.rows.groups)
    return rows, index


def _for_every_group(rows: Rows, index: pd.Index, groups: tuple[str, ...]) -> tuple[Rows, pd.Index]:
    """Rows that name no group of ``by=``, repeated for each."""
    index = pd.MultiIndex.from_product([groups, index]) if rows.count > 1 else pd.Index(groups)
    which = np.repeat(np.arange(len(groups)), rows.count)
    rows = rows.take(np.tile(np.arange(rows.count), len(groups)))
    return replace(rows, values={**rows.values, BY: which}).relabelled({BY: groups}), index


def _predict_each(
    fit: SampledPosterior,
    quantity: Quantity,
    rows: Rows,
    seed: int,
    use: Callable[[int, Array, Array], None],
    per_unit: bool = False,
) -> None:
    """``use`` gets a few rows at a time, perhaps in several threads: their group of ``by=``, their
    positions, and the predictions as (draw, row, category).
    """
    step = max(_CELLS // (fit.draw_count * quantity.width), 1)
    step = step if outcome_of(fit.problem.spec).independent_rows else rows.count
    chunks = [
        (group, places[start : start + step])
        for group, places in enumerate(places_by_group(rows))
        for start in range(0, len(places), step)
    ]

    def predict_some(i: int) -> None:
        (group, at), rng = chunks[i], np.random.default_rng([seed, 1, i])
        part, values = with_new_groups(fit.problem, rows.take(at), fit.flat(group), seed)
        found = quantity.for_one_unit(values, part) if per_unit else quantity(values, part, rng)
        use(group, at, found)

    for_each(predict_some, range(len(chunks)))


def _draws(fit: SampledPosterior, quantity: Quantity, rows: Rows, seed: int) -> Array:
    """With one column for each row that the table would have."""
    size = fit.draw_count
    count = size * rows.count * quantity.width
    refuse_if_too_many(count, "The predictive draws", "Predict fewer rows at a time.")
    result = np.empty((size, rows.count, quantity.width))

    def keep(_: int, at: Array, predicted: Array) -> None:
        result[:, at] = predicted

    _predict_each(fit, quantity, rows, seed, keep)
    return result.reshape(size, -1)


def _table(
    fit: SampledPosterior,
    quantity: Quantity,
    rows: Rows,
    index: pd.Index,
    prob: float,
    seed: int,
    per_unit: bool = False,
) -> pd.DataFrame:
    new = in_new_group(fit.problem, rows)
    count = rows.count * quantity.width * len(ESTIMATES)
    refuse_if_too_many(count, "The table", "Predict fewer rows at a time.")
    result = np.empty((rows.count, quantity.width, len(ESTIMATES)))
    notes = [f"For each row, {quantity.name}{quantity.per_unit * per_unit}.", *quantity.group_notes]
    support = NotEstimable.none(rows.count)
    causes: dict[int, list[str]] = {}

    def summarise(group: int, at: Array, predicted: Array) -> None:
        tails, found = quantity.tails(fit, group, predicted, new[at]), summarised(predicted, prob)
        # A row with no trials or no exposure is zero for certain, whatever the tails.
        uncertain = found.any(axis=-1, keepdims=True)
        result[at] = np.where(uncertain, tails.corrected(found), found)
        causes[at[0]] = tails.notes(quantity.name) if uncertain.any() else []

    _predict_each(fit, quantity, rows, seed, summarise, per_unit)
    notes += [note for first in sorted(causes) for note in causes[first]]
    for group, at in enumerate(places_by_group(rows) if isinstance(rows, RegressionRows) else ()):
        support.add(gaps_of(fit, group, quantity), [design_of(rows).take(at)], at, np.ones(len(at)))
    result[support.lacking, :, :2] = np.nan
    notes += support.notes
    cells = result.reshape(-1, len(ESTIMATES))
    table = pd.DataFrame(cells, crossed(index, quantity.categories_or_times), ESTIMATES)
    if new.any() and quantity.groups == "fitted":
        table[NEW_GROUP_COLUMN] = np.repeat(new, quantity.width)
        notes.append(
            f"{NEW_GROUP_COLUMN} marks the rows whose group was not fitted ({new.sum():,} of "
            f"{len(new):,}). Such a group is drawn from the population of groups."
        )
    return noted(table, dict.fromkeys(notes))

"""Predictions from a fit's draws."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_models.analysis.row_values import (
    in_new_group,
    in_row_chunks,
    mean_outcomes,
    new_outcomes,
    places_by_group,
    unit_rows,
)
from bayes_models.errors import DataError
from bayes_models.formatting import ESTIMATES
from bayes_models.inputs.rows import BY, Array, Rows
from bayes_models.inputs.settings import choice, probability, refuse_if_too_many, whole
from bayes_models.outcomes import outcome_of
from bayes_models.problem import Problem
from bayes_models.problem.carrying import further_table, has_column
from bayes_models.problem.new_rows import fitted_rows_to_predict, rows_to_predict
from bayes_models.reference.tails import Tails
from bayes_models.results.estimates import estimates
from bayes_models.results.sampled import SampledPosterior
from bayes_models.results.table import noted

#: The column that marks the rows of groups that were not fitted, if there are any.
NEW_GROUP_COLUMN = "new_group"
_QUANTITIES = {"mean": "the expected outcome", "outcome": "a new outcome"}


def predict(
    fit: SampledPosterior,
    data: object,
    inputs: Mapping[str, object],
    kind: str | None,
    prob: float,
    draws: bool,
    seed: int | None,
) -> pd.DataFrame | Array:
    """See `Fit.predict`."""
    problem = fit.problem
    kind = choice("kind", kind or ("mean" if problem.spec.family else "outcome"), _QUANTITIES)
    seed = fit.seed if seed is None else whole("seed", seed, 0, 2**128)
    probability(prob)
    if data is None and not inputs:
        rows, index = fitted_rows_to_predict(problem)
    else:
        rows, index = rows_to_predict(problem, data, inputs)
    if problem.rows.groups and BY not in rows.values:
        rows, index = _for_every_group(rows, index, problem.rows.groups)
    if draws:
        return _draws(fit, rows, kind, seed)
    return _table(fit, rows, index, kind, prob, seed)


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
    # The groups make no difference, so the rows need not name them.
    unnamed = [name for name in design.formula.grouping if not has_column(table, name)]
    unused = [name for name in unnamed if name not in design.covariates]
    table = table.assign(**{name: design.frame[name].iloc[0] for name in unused})
    # A term with one level, such as a smooth, is a part of the curve and not a set of groups.
    predictors = [
        replace(each, terms=tuple(term for term in each.terms if len(term.levels) == 1))
        for each in design.predictors
    ]
    rows = unit_rows(fit.problem, replace(design, predictors=tuple(predictors)).on(table))
    return _table(fit, rows, table.index, "mean", probability(prob), fit.seed)


def _for_every_group(rows: Rows, index: pd.Index, groups: tuple[str, ...]) -> tuple[Rows, pd.Index]:
    """Rows that name no group of ``by=``, repeated for each."""
    index = pd.MultiIndex.from_product([groups, index]) if rows.count > 1 else pd.Index(groups)
    which = np.repeat(np.arange(len(groups)), rows.count)
    rows = rows.take(np.tile(np.arange(rows.count), len(groups)))
    return replace(rows, values={**rows.values, BY: which}).relabelled({BY: groups}), index


def _predictions(
    fit: SampledPosterior, rows: Rows, kind: str, seed: int
) -> Iterator[tuple[int, Array, Array]]:
    """A few rows at a time: their group of ``by=``, their positions, and (draw, row, category)."""
    problem, rng = fit.problem, np.random.default_rng([seed, 1])
    for group, places in enumerate(places_by_group(rows)):
        for at, part, values in in_row_chunks(problem, rows, places, fit.flat(group), seed):
            # A draw far out in a heavy tail may overflow. It still counts towards the quantiles.
            with np.errstate(over="ignore", invalid="ignore"):
                if kind == "mean":
                    predicted = mean_outcomes(problem, values, part)
                else:
                    predicted = new_outcomes(problem, values, part, rng)
            yield group, at, predicted


def _draws(fit: SampledPosterior, rows: Rows, kind: str, seed: int) -> Array:
    """With one column for each row that the table would have."""
    size, width = fit.runs[0].stats["diverging"].size, _width(fit.problem)
    count = size * rows.count * width
    refuse_if_too_many(count, "The predictive draws", "Predict fewer rows at a time.")
    result = np.empty((size, rows.count, width))
    for _, at, predicted in _predictions(fit, rows, kind, seed):
        result[:, at] = predicted
    return result.reshape(size, -1)


def _table(
    fit: SampledPosterior, rows: Rows, index: pd.Index, kind: str, prob: float, seed: int
) -> pd.DataFrame:
    problem, width = fit.problem, _width(fit.problem)
    new = in_new_group(problem, rows)
    result = np.empty((rows.count, width, len(ESTIMATES)))
    notes: list[str] = []
    for group, at, predicted in _predictions(fit, rows, kind, seed):
        with np.errstate(over="ignore", invalid="ignore"):
            result[at] = estimates(predicted[None], prob).reshape(len(at), width, -1)
        # A row with no trials or no exposure is zero for certain, whatever the tails.
        uncertain = predicted.any(axis=(0, 2))
        for is_new in np.unique(new[at][uncertain]):
            chosen = at[uncertain & (new[at] == is_new)]
            tails = tails_of(fit, group, kind, is_new)
            result[chosen] = tails.corrected(result[chosen])
            notes += tails.notes(_QUANTITIES[kind] + (" in a new group" if is_new else ""))

    outcome = outcome_of(problem.spec)
    if categories := outcome.categories(rows):
        name = problem.rows.columns.get(outcome.name, outcome.name)
        index = _with_level(index, pd.Index(categories, name=name))
    table = pd.DataFrame(result.reshape(-1, len(ESTIMATES)), index, ESTIMATES)
    if new.any():
        table[NEW_GROUP_COLUMN] = np.repeat(new, width)
        notes.append(
            f"{NEW_GROUP_COLUMN} marks the rows whose group was not fitted ({new.sum():,} of "
            f"{len(new):,}). Such a group is drawn from the population of groups."
        )
    return noted(table, dict.fromkeys(notes))


def tails_of(fit: SampledPosterior, group: int, kind: str, in_new_group: bool = False) -> Tails:
    """Which moments a prediction has. The chance of a category, or its indicator, has them all."""
    if outcome_of(fit.problem.spec).categories(fit.problem.rows):
        return Tails()
    moments = fit.moments(group)
    if kind == "mean":
        return moments.new_expected if in_new_group else moments.expected
    return moments.new_outcome if in_new_group else moments.outcome


def _width(problem: Problem) -> int:
    """How many predictions each row has."""
    categories = outcome_of(problem.spec).categories(problem.rows)
    return 1 if categories is None else len(categories)


def _with_level(index: pd.Index, inner: pd.Index) -> pd.MultiIndex:
    """Each entry of an index, of one level or several, once for each of ``inner``."""
    outer = index.repeat(len(inner))
    levels = [outer.get_level_values(i) for i in range(outer.nlevels)]
    return pd.MultiIndex.from_arrays([*levels, inner[np.tile(range(len(inner)), len(index))]])

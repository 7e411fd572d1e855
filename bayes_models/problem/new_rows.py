"""The rows to predict: a problem's inputs and predictors, without an outcome."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_models.errors import DataError, unknown
from bayes_models.formula.design import RegressionRows
from bayes_models.inputs.checks import check_inputs, length_of, refuse_unknown_inputs
from bayes_models.inputs.columns import Column, fold, has_column
from bayes_models.inputs.kinds import InputSpec
from bayes_models.inputs.rows import BY, Rows
from bayes_models.outcomes import outcome_of
from bayes_models.problem.carrying import carried, further_table, namesake
from bayes_models.problem.problem import Problem, require_rows
from bayes_models.registry import ModelSpec

#: The label of a group that was not in the data, for rows that name none.
NEW_GROUP = "(new)"
#: Where the order of the rows matters, the key of each row's position in the series.
POSITION = "time"


def fitted_rows_to_predict(problem: Problem) -> tuple[Rows, pd.Index]:
    """The problem's own rows and their index. What is predicted is never censored."""
    require_rows(problem, "Predicting the fitted rows")
    rows, design = outcome_of(problem.spec).uncensored(problem.rows), problem.design
    if problem.spec.ordered:
        # Each group of by= is a series of its own.
        series = pd.Series(rows[BY] if rows.groups else np.zeros(rows.count))
        positions = series.groupby(series).cumcount().to_numpy()
        rows = replace(rows, values={POSITION: positions, **rows.values})
    return rows, pd.RangeIndex(rows.count) if design is None else design.frame.index


def rows_to_predict(
    problem: Problem, data: object, inputs: Mapping[str, object]
) -> tuple[Rows, pd.Index]:
    """Checked rows, with zeros for the outcome, and their index.

    Labels are positions in the fitted levels, and groups that were not fitted extend those.
    """
    spec, old, design = problem.spec, problem.rows, problem.design
    outcome = outcome_of(spec)
    inputs = {name: value for name, value in inputs.items() if value is not None}
    if own := outcome.own_rows_to_predict(old, inputs):
        if data is not None:
            raise DataError(f"{spec.name} predicts from its inputs alone. Leave out the table.")
        return own
    names = [*outcome.conditions, *([BY] if old.groups else [])]
    refuse_unknown_inputs(inputs, names, "input to predict from")
    table = further_table(problem, data, inputs, names)
    if design is not None and table is None:
        raise DataError("Give the new rows as a table that holds the formula's predictors.")

    length = length_of(inputs.values())
    index = pd.RangeIndex(1 if length is None else length) if table is None else table.index
    if index.empty:
        raise DataError("There are no rows to predict. Give at least one.")
    new = _checked(problem, inputs, names, table, index)

    count = len(index)
    values = {name: np.zeros(count) for name in spec.inputs} | dict(new.values)
    levels = {**old.levels, **new.levels}
    for name, fitted in old.levels.items():
        if len(levels[name]) > len(fitted) and not _has_population(spec, name):
            what = "group" if name == BY else name
            raise DataError(unknown(what, levels[name][len(fitted)], fitted))
    if spec.ordered:
        values.setdefault(POSITION, old.count + np.arange(count))
    rows = replace(old, values=values, count=count, levels=levels, constants=new.constants)
    rows = rows.unweighted()
    if design is not None:
        assert isinstance(rows, RegressionRows)
        assert table is not None
        if outcome.size and (column := old.columns.get(outcome.size)) in design.formula.columns:
            # A formula reads the exposure too, so it must be the one that this call means.
            others = [name for name in table.columns if fold(name) != fold(column)]
            is_given = outcome.size in inputs or not has_column(table, column)
            table = table[others].assign(**{column: rows[outcome.size]}) if is_given else table
        rows = replace(rows, design=design.on(table))
    return rows, index


def _has_population(spec: ModelSpec, label: str) -> bool:
    """Whether the model can say anything of a level of this label input that it has not seen."""
    over_levels = [each for each in spec.parameters.values() if label in each.per]
    return label != BY and all(each.recovered and each.per == (label,) for each in over_levels)


def _checked(
    problem: Problem,
    inputs: Mapping[str, object],
    names: list[str],
    table: pd.DataFrame | None,
    index: pd.Index,
) -> Rows:
    """The inputs ``names`` of the new rows, each from the call or else from the fit."""
    outcome = outcome_of(problem.spec)
    given: dict[str, object] = {}
    for name in names:
        value = inputs[name] if name in inputs else _left_out(problem, name, table, len(index))
        # Without a table, group="A" is a label and not the name of a column.
        is_label = table is None and name in problem.rows.levels and isinstance(value, str)
        given[name] = [value] * len(index) if is_label else value
    # Zeros in the outcome's place hold the other inputs to the number and the index of the rows.
    zeros = pd.Series(0.0, index)
    given[outcome.name] = Column("the table of new rows", zeros, indexed=table is not None)
    specs = {outcome.name: InputSpec(outcome.name, "real"), **outcome.conditions}
    by = given.pop(BY, None)
    return check_inputs(specs, given, table, by=by, earlier=problem.rows)[0]


def _left_out(problem: Problem, name: str, table: pd.DataFrame | None, count: int) -> object:
    """What an input is if the call does not give it. None leaves it at its default."""
    old, value = problem.rows, carried(problem, name, table)
    if name == BY:
        return value
    spec = problem.spec.inputs[name]
    if spec.kind == "label":
        if value is None and not _has_population(problem.spec, name):
            raise DataError(f"The new rows need their {name}: pass {name}=.")
        return [NEW_GROUP] * count if value is None else value
    if table is None:
        # A known sigma carries over. A count is predicted for one trial or unit of exposure.
        return value if spec.required else None
    if outcome_of(problem.spec).is_default_unless_given(name):
        return value if name in old.columns or namesake(problem, name, table) else None
    if value is None and name not in old.defaulted:
        column = old.columns.get(name, name)
        raise DataError(
            f"The new rows need their {name}: add a column {column!r}, or pass {name}=."
        )
    return value

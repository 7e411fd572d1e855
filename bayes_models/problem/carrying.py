"""What further rows inherit from the call that made a problem, so that it need not be said again.

An input is never looked up by its name alone: a column called ``N`` or ``exposure`` may be a
predictor, or nothing to do with the model. Only inputs that the first call gave are carried over.
"""

from collections.abc import Iterable, Mapping

import pandas as pd

from bayes_models.errors import DataError
from bayes_models.inputs.columns import fold, has_column, label_text
from bayes_models.inputs.rows import CLUSTER, FREQUENCY, SAMPLING_WEIGHTS, STRATA
from bayes_models.inputs.tables import as_table
from bayes_models.problem.preparation import wanted_by
from bayes_models.problem.problem import Problem


def further_table(
    problem: Problem, data: object, inputs: Mapping[str, object], names: Iterable[str]
) -> pd.DataFrame | None:
    """The table of further rows, read with the columns that `carried` may ask for ``names``."""
    old, design = problem.rows, problem.design
    named: dict[str, object] = {
        name: old.columns.get(name, name) for name in names if name not in old.defaulted
    }
    if design is not None:
        named["formula"] = design.formula.text
    named |= inputs
    return as_table(data, wanted_by(problem.spec, named, named.get("by")))


def carried(problem: Problem, name: str, table: pd.DataFrame | None) -> str | float | None:
    """The column of ``table``, or the constant, that an input is for further rows; else None.

    - An input that the first call left out stays at its default.
    - One that it read from a column is read from that column again.
    - One that it gave as a single number keeps that number.
    - One that it gave row by row is read from the column with exactly its name.
    """
    old = problem.rows
    is_weighting = name in (FREQUENCY, SAMPLING_WEIGHTS, CLUSTER, STRATA)
    if name in old.defaulted or (is_weighting and name not in old.values):
        return None
    if name in old.columns:
        return old.columns[name] if has_column(table, old.columns[name]) else None
    constant, column = old.constants.get(name), namesake(problem, name, table)
    if table is None or column is None:
        return constant
    if constant is None and column == name:
        return column
    if constant is not None and (pd.to_numeric(table[column], errors="coerce") == constant).all():
        return constant
    before = "was given row by row" if constant is None else f"was {label_text(constant)}"
    otherwise = "its values" if constant is None else f"{name}={label_text(constant)}"
    raise DataError(
        f"{name} {before} in the first call, and the new rows have a column {column!r}. Say which "
        f"is meant: pass {name}={column!r} for the column, or else {otherwise}."
    )


def namesake(problem: Problem, name: str, table: pd.DataFrame | None) -> str | None:
    """The column that is called as an input is, unless the model reads it as something else."""
    if table is None:
        return None
    design = problem.design
    used = [*problem.rows.columns.values()]
    if design is not None:
        used += [*design.frame.columns, *design.formula.outcome_columns]
    # Beside a predictor N, the column n is free, and without that column N is taken.
    exact = [column for column in table.columns if column in used]
    loose = {fold(column) for column in used if column not in exact}
    free = [column for column in table.columns if column not in exact and fold(column) not in loose]
    matches = [column for column in free if fold(column) == fold(name)]
    return name if name in matches else next(iter(matches), None)

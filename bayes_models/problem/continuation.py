"""More rows for a problem: further observations, or rows to predict."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayes_models.errors import DataError, unknown
from bayes_models.inputs.checks import check_rows
from bayes_models.inputs.columns import fold
from bayes_models.inputs.kinds import InputSpec
from bayes_models.inputs.rows import BY, Rows, concatenate
from bayes_models.inputs.settings import whole
from bayes_models.inputs.tables import as_table
from bayes_models.problem.assignment import assign
from bayes_models.problem.preparation import wanted_by
from bayes_models.problem.problem import Problem
from bayes_models.problem.streaming import merged, reduced_now

#: The label of a group that was not in the data.
NEW_GROUP = "(new)"


def extended(problem: Problem, inputs: Mapping[str, Any], data: Any, missing: str) -> Problem:
    """The problem that all the rows together would have given. Column names carry over."""
    spec, old, given = problem.spec, problem.rows, problem.given
    design = getattr(old, "design", None)
    inputs = {**_carried(problem, data is not None), **inputs}
    if old.success is not None:
        inputs.setdefault("success", old.success)
    by = inputs.pop(BY, None)
    if (by is None) != (old.groups is None):
        raise DataError("Give by= with the new rows if, and only if, the first rows had it.")
    if design:
        inputs = {"formula": design.formula.text, **inputs}
        inputs.pop(spec.outcome, None)
    table = as_table(data, wanted_by(spec, inputs, by))
    options = {"by": by, "earlier": old.outcomes}
    if design:
        from bayes_models.formula.frame import joined
        from bayes_models.problem.regression import regression_problem, regression_rows

        new, _, frame = regression_rows(spec, inputs, table, missing, **options)
        frame = joined(design.formula, design.frame, frame)
        return regression_problem(spec, concatenate([old, new]), design.formula, frame, given)

    new, _ = check_rows(spec.inputs, inputs, table, missing=missing, **options)
    if problem.streamed:
        rows, reduced = merged(spec, (old, problem.reduced), reduced_now(spec, new))
        return replace(assign(spec, rows, given), reduced=reduced)
    if spec.inputs[spec.outcome].kind != "tally":
        # Rows that are each their own group go on being numbered.
        numbered = {
            name: tuple(str(len(old.levels[name]) + i) for i in range(len(levels)))
            for name, levels in new.levels.items()
            if name in new.defaulted
        }
        new = replace(new, levels={**new.levels, **numbered})
    return assign(spec, concatenate([old, new]), given)


def _carried(problem: Problem, from_table: bool) -> dict[str, Any]:
    """What need not be said again: known constants, and for a table the names of its columns."""
    known = {
        name: value
        for name, value in problem.rows.constants.items()
        if name != problem.spec.outcome and (from_table or problem.spec.inputs[name].required)
    }
    return {**known, **problem.rows.columns} if from_table else known


def rows_to_predict(
    problem: Problem, data: Any, inputs: Mapping[str, Any]
) -> tuple[Rows, pd.Index]:
    """Checked rows without an outcome, and their index. Unseen groups extend the levels."""
    spec, old = problem.spec, problem.rows
    if spec.inputs[spec.outcome].kind == "tally":
        return _every_category(problem, inputs)
    design = getattr(old, "design", None)
    specs = {name: each for name, each in list(spec.inputs.items())[1:] if each.kind != "flag"}
    for name in inputs:
        if name not in specs:
            raise DataError(unknown("input to predict from", name, specs))
    given, trials = _carried(problem, data is not None), spec.inputs[spec.outcome].at_most
    given = {name: x for name, x in given.items() if name != trials or name in old.columns} | dict(
        inputs
    )
    formula = design.formula.text if design else ""
    table = as_table(data, wanted_by(spec, {**given, "formula": formula}, given.get(BY)))
    if design and table is None:
        raise DataError("Give the new rows as a table that holds the formula's predictors.")
    present = set() if table is None else set(map(fold, table.columns))
    sized = [len(each) for each in inputs.values() if np.ndim(each)]
    count = len(table) if table is not None else sized[0] if sized else 1

    for name, each in specs.items():
        if name not in inputs and fold(old.columns.get(name, name)) in present:
            given[name] = old.columns.get(name, name)
        elif name not in inputs and (name in old.columns or name not in given):
            given.pop(name, None)
            # Trials default to one, which predicts a probability. No such default is safe for
            # an exposure that the fit was given.
            if each.kind == "label":
                given[name] = [NEW_GROUP] * count
            elif name in old.constants and each.required:
                given[name] = old.constants[name]
            elif table is not None and name not in (
                *old.defaulted,
                trials,
            ):
                column = old.columns.get(name, name)
                raise DataError(
                    f"The new rows need their {name}: add a column {column!r}, or pass {name}=."
                )
        elif each.kind == "label" and table is None and not np.ndim(given[name]):
            given[name] = [given[name]] * count
    by = given.get(BY) if fold(given.get(BY)) in present else None
    given = {name: given[name] for name in specs if name in given}
    placeholder = pd.Series(np.zeros(count), None if table is None else table.index)
    specs = {"rows": InputSpec("rows", "real"), **specs}
    given["rows"] = placeholder.to_numpy() if table is None else placeholder
    new, _ = check_rows(specs, given, table, by=by)

    values = {**{name: np.zeros(count) for name in spec.inputs}, **new.values}
    levels = dict(new.levels)
    for name, labels in new.levels.items():
        levels[name] = tuple(dict.fromkeys([*old.levels[name], *labels]))
        values[name] = pd.Index(levels[name]).get_indexer(labels)[new[name]]
    if len(levels.get(BY, ())) > len(old.groups or ()):
        raise DataError(unknown("group", levels[BY][-1], old.levels[BY]))
    if spec.ordered:
        values["time"] = old.count + np.arange(count)
    rows: Any = replace(old, values=values, count=count, levels=levels)
    if design:
        from bayes_models.formula.matrices import design_on

        rows = replace(rows, design=design_on(design, table))
    return rows, placeholder.index


def _every_category(problem: Problem, inputs: Mapping[str, Any]) -> tuple[Rows, pd.Index]:
    """One row for each category, which together hold ``n`` observations."""
    for name in inputs.keys() - {"n"}:
        raise DataError(unknown("input to predict from", name, ["n"]))
    count, category = list(problem.spec.inputs)[:2]
    labels = problem.rows.levels[category]
    counts = np.eye(1, len(labels))[0] * whole("n", inputs.get("n", 1), 0, 2**53)
    values = {count: counts, category: np.arange(len(labels))}
    return Rows(values, len(labels), {category: labels}), pd.Index(labels, name=category)

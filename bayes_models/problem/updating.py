"""Add further observations to a problem."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_models.errors import DataError
from bayes_models.inputs.rows import BY, FREQUENCY, WEIGHTS, Rows, concatenate
from bayes_models.outcomes import outcome_of
from bayes_models.problem.assignment import assign, reassign
from bayes_models.problem.carrying import carried, further_table
from bayes_models.problem.preparation import LINK, refuse_unknown_arguments
from bayes_models.problem.problem import Problem, refuse_survey, require_rows
from bayes_models.problem.streaming import Reduced, Reducers


def extended(
    problem: Problem, inputs: Mapping[str, object], data: object, missing: str, reducers: Reducers
) -> Problem:
    """The problem that all the rows together would have given.

    ``reducers`` are needed only if the first rows were streamed.
    """
    spec, old, design = problem.spec, problem.rows, problem.design
    outcome = outcome_of(spec)
    refuse_unknown_arguments(spec, (name for name in inputs if name != BY))
    inputs = {name: value for name, value in inputs.items() if value is not None}
    if spec.family and spec.with_link(inputs.pop(LINK, None)) is not spec:
        raise DataError(f"Further rows keep the link of the first. Leave out {LINK}=.")
    # A regression's outcome is named by its formula.
    names = [name for name in spec.arguments if design is None or name != outcome.name]
    names += [BY] if old.groups else []
    for alias, name in outcome.aliases.items():
        if alias in inputs or (alias in old.columns and name not in inputs):
            names[names.index(name)] = alias
    table = further_table(problem, data, inputs, names)
    inputs = outcome.encoding(old) | _with_carried(problem, inputs, names, table)
    by = inputs.pop(BY, None)
    if (by is None) != (old.groups is None):
        raise DataError("Give by= with the new rows if, and only if, the first rows had it.")

    if design is not None:
        from bayes_models.problem.regression import extended_regression, regression_rows

        require_rows(problem, "Updating a regression")
        inputs = {"formula": design.formula.text, **inputs}
        new, _, frame = regression_rows(
            spec, inputs, table, missing, by=by, earlier=old, fitted=design
        )
        return extended_regression(problem, concatenate([old, _continuing(problem, new)]), frame)

    new, _ = outcome.read(inputs, table, by=by, missing=missing, earlier=old)
    new = _continuing(problem, new)
    if problem.streamed:
        whole = Reduced(old, problem.reduced).merged(Reduced.of(new, reducers), reducers)
        return replace(assign(spec, whole.rows, problem.given), reduced=whole.sides)
    return reassign(problem, concatenate([old, new]))


def _with_carried(
    problem: Problem, inputs: Mapping[str, object], names: list[str], table: pd.DataFrame | None
) -> dict[str, object]:
    """The call's own inputs, and for the others whatever carries over from the first call."""
    outcome, columns = outcome_of(problem.spec), problem.rows.columns
    found = dict(inputs)
    for name in [name for name in names if name not in inputs]:
        if table is not None and name in columns:
            # If the table lacks the column, reading it says so.
            found[name] = columns[name]
        elif name != outcome.name:
            value = carried(problem, name, table)
            # That all the first rows were censored was an observation, and says nothing of these.
            if isinstance(value, str) or name in (*outcome.conditions, FREQUENCY):
                found[name] = value
    return {name: value for name, value in found.items() if value is not None}


def _continuing(problem: Problem, new: Rows) -> Rows:
    """The new rows with labels that fit the old ones'. An input that was forgotten is refused."""
    old = problem.rows
    refuse_survey(new, "An update")
    if old.weighted or new.weighted:
        if FREQUENCY in old.defaulted and FREQUENCY not in new.values:
            # The first rows got theirs from being merged.
            new = replace(new, defaulted=(*new.defaulted, FREQUENCY))
        elif FREQUENCY not in new.values and np.any(old.weights != 1):
            raise DataError(f"The first rows had {FREQUENCY}, so the new rows need it too.")
        new = replace(new, values={**new.values, FREQUENCY: new.weights})
    for name in set(new.defaulted) - {WEIGHTS, FREQUENCY}:
        default = problem.spec.inputs[name].default
        before = old.constants.get(name, old.values.get(name, np.nan))
        if name not in old.defaulted and (default is None or np.any(before != default)):
            raise DataError(
                f"The first rows had {name}, so the new rows need it too. Pass {name}= with one "
                "value for each row, or for all of them."
            )
    return outcome_of(problem.spec).number_further_rows(old, new)

"""From the arguments of a public call to a `Problem`."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace

import pandas as pd

from bayes_models.errors import DataError
from bayes_models.inputs.advice import unknown_argument
from bayes_models.inputs.columns import index_digest
from bayes_models.inputs.tables import Wanted, as_table, batches, can_stream
from bayes_models.outcomes import outcome_of
from bayes_models.problem.assignment import assign, read_priors
from bayes_models.problem.problem import Problem
from bayes_models.problem.streaming import Reducers, stream
from bayes_models.registry import ModelSpec, lookup

#: The argument that chooses among a family's links.
LINK = "link"


def refuse_unknown_arguments(spec: ModelSpec, names: Iterable[str]) -> None:
    """Refuse a keyword argument that is not one of the model's inputs."""
    known = outcome_of(spec).keywords
    if spec.family is not None:
        known = ["formula", *known[1:], LINK]
    for name in names:
        if name not in known:
            raise DataError(unknown_argument(name, known, spec.name))


def wanted_by(spec: ModelSpec, inputs: Mapping[str, object], by: object = None) -> Wanted:
    """The columns that these arguments name."""
    given = [(each, inputs.get(name)) for name, each in spec.arguments.items()]
    labels = [by, *(value for each, value in given if each.kind == "label")]
    values = [inputs.get(name) for name in [*spec.arguments, *outcome_of(spec).aliases]]
    return Wanted.of(values, labels, inputs.get("formula"))


def _name_columns(inputs: Mapping[str, object], by: object) -> bool:
    """Whether there is a formula, and no argument has a value of its own for each row."""
    each_row = [by, *(x for name, x in inputs.items() if name not in ("formula", "levels"))]
    return inputs.get("formula") is not None and all(map(pd.api.types.is_scalar, each_row))


def prepare(
    model: str | ModelSpec,
    inputs: Mapping[str, object],
    *,
    data: object = None,
    priors: object = None,
    by: object = None,
    missing: str = "raise",
    reducers: Reducers | None = None,
) -> Problem:
    """Check everything that can be checked without model maths.

    Data that come in batches are streamed for a regression, and for a model with ``reducers``.
    """
    spec = lookup(model)
    refuse_unknown_arguments(spec, inputs)
    if spec.family:
        inputs = dict(inputs)
        spec = spec.with_link(inputs.pop(LINK, None))
    given, wanted = read_priors(priors), wanted_by(spec, inputs, by)
    if reducers and can_stream(data):
        tables = batches(data, wanted)
        rows, reduced = stream(outcome_of(spec), reducers, inputs, tables, by, missing)
        return replace(assign(spec, rows, given), reduced=reduced)
    if spec.family and can_stream(data) and _name_columns(inputs, by):
        from bayes_models.problem.streamed_regression import streamed_regression

        return streamed_regression(spec, inputs, data, missing, by, given)
    table = as_table(data, wanted)
    if spec.family is None:
        rows, _ = outcome_of(spec).read(inputs, table, by=by, missing=missing)
        problem = assign(spec, rows, given)
    else:
        # Imported here because formulaic is slow to import, and only regressions need it.
        from bayes_models.problem.regression import new_regression

        problem = new_regression(spec, inputs, table, missing, by, given)
    if table is None or not isinstance(data, str | os.PathLike):
        return problem
    # Read by pandas, the file's rows would be numbered from 0.
    digest = index_digest(pd.RangeIndex(len(table)))
    notes = (*table.attrs.get("notes", ()), *problem.notes)
    return replace(problem, notes=notes, index_digest=digest)

"""From the arguments of a public call to a `Problem`."""

from collections.abc import Mapping
from typing import Any

from bayes_models.inputs.checks import check_rows
from bayes_models.inputs.tables import as_table
from bayes_models.problem.assignment import assign, read_priors
from bayes_models.problem.problem import Problem
from bayes_models.registry import ModelSpec, lookup


def prepare(
    model: str | ModelSpec,
    inputs: Mapping[str, Any],
    *,
    data: Any = None,
    priors: Any = None,
    by: Any = None,
    missing: str = "raise",
) -> Problem:
    """Check everything that can be checked without model maths."""
    spec = lookup(model)
    given = read_priors(priors)
    if spec.link is not None:
        from bayes_models.problem.regression import prepare_regression

        return prepare_regression(spec, inputs, as_table(data), given, by=by, missing=missing)
    rows, _ = check_rows(spec.inputs, inputs, as_table(data), by=by, missing=missing)
    return assign(spec, rows, given)

"""The `Problem` of a regression: its design, its parameters and priors that scale with the data."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayes_models.errors import DataError, PriorError, listing, unknown
from bayes_models.formatting import number
from bayes_models.formula.design import INTERCEPT, Design, RegressionRows
from bayes_models.formula.frame import incomplete, needed, typed_frame
from bayes_models.formula.geometry import Geometry
from bayes_models.formula.matrices import make_design
from bayes_models.formula.matrix import evaluate
from bayes_models.formula.parsing import Formula, parse
from bayes_models.inputs.checks import check_rows
from bayes_models.inputs.columns import Column, find_column
from bayes_models.inputs.kinds import accepted
from bayes_models.inputs.rows import Rows
from bayes_models.parameters import Parameter
from bayes_models.priors import Prior, make_prior
from bayes_models.problem.assignment import JOINT, assign
from bayes_models.problem.problem import Problem
from bayes_models.registry import ModelSpec

ALL_SLOPES = "coefficients"
#: A default prior's sd, as the change in the linear predictor, in units of the outcome's spread,
#: that one spread of the predictor may bring.
WIDTH = 2.5


def regression_rows(
    spec: ModelSpec, inputs: Mapping[str, Any], table: Any, missing: str, **options: Any
) -> tuple[Rows, Formula, pd.DataFrame]:
    """A regression's checked inputs, its formula, and the typed columns of its predictors."""
    names = ["formula", *accepted(spec.inputs)[1:]]
    for name in inputs:
        if name not in names:
            raise DataError(unknown("input", name, names))
    if table is None or inputs.get("formula") is None:
        raise DataError(f'{spec.name} needs formula="y ~ x" and its columns as data=.')
    inputs = dict(inputs)
    formula = parse(inputs.pop("formula"), table.columns)
    sources = {name: find_column(table.columns, name, "formula") for name in needed(formula)}
    outcome = [Column.of(name, name, table) for name in formula.outcome_columns]
    cure = None if missing == "drop" else 'Fill it in, or pass missing="drop".'
    absent = incomplete([*outcome, *(Column.of(name, name, table) for name in sources)], cure)

    (term,) = formula.outcome
    title = inputs[spec.outcome] = outcome[0].name
    if term.factors[0].eval_method.value != "lookup":
        numbers = pd.DataFrame({each.name: each.numbers() for each in outcome}, table.index)
        made = evaluate(formula.outcome, numbers[~absent])
        if len(made.columns) != 1:
            raise DataError(f"The outcome {term} must be a single column of numbers.")
        title, inputs[spec.outcome] = made.columns[0], pd.Series(np.nan, table.index)
        inputs[spec.outcome][~absent] = made.values[:, 0]
    rows, kept = check_rows(spec.inputs, inputs, table, missing=missing, absent=absent, **options)
    if rows.dropped:
        table = table[list(dict.fromkeys(sources.values()))][kept]
    rows = replace(rows, columns={**rows.columns, spec.outcome: title})
    return rows, formula, typed_frame(formula, table)


def parameters_of(design: Design) -> list[Parameter]:
    """The parameters that a formula brings."""
    found = [Parameter(name, "real") for name in design.main.coefficients]
    return found + [parameter for term in design.terms for parameter in term.parameters()]


def regression_problem(
    spec: ModelSpec,
    checked: Rows,
    formula: Formula,
    frame: pd.DataFrame,
    given: Mapping[str, Prior],
) -> Problem:
    """Make the design, fill in default priors, and note columns that cannot be told apart."""
    rows = RegressionRows(**{**vars(checked), "design": make_design(formula, frame)})
    design, columns = rows.design, rows.design.main.fixed.columns
    parameters = parameters_of(design)
    names = [*(p.name for p in parameters), *spec.parameters, ALL_SLOPES, JOINT, "chain", "draw"]
    names += {term.factor for term in design.terms} & set(names)
    names += [term.correlation_prior for term in design.terms if term.correlations]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise DataError(f"The name {twice!r} would stand for two things. Rename or drop a column.")

    original, given = given, dict(given)
    if slopes := given.pop(ALL_SLOPES, None):
        given = {**dict.fromkeys(columns[design.main.has_intercept :], slopes), **given}
    for term in design.terms:
        if (prior := given.get(term.correlation_prior)) and prior.family != "LKJ":
            raise PriorError(f"The prior for {term.correlation_prior} is LKJ(eta); got {prior}.")
    geometry = Geometry.of(design.main.fixed.values, design.main.has_intercept)
    defaults = _defaults(spec, rows, geometry)
    centred = design.main.has_intercept and INTERCEPT not in given and JOINT not in given
    if centred:
        rows = replace(rows, design=design.with_main(replace(design.main, prior_at=geometry.means)))
    problem = assign(spec, rows, given, {p.name: p for p in parameters}, defaults)

    stated = dict(problem.stated)
    for name in defaults.keys() & stated.keys() - given.keys():
        stated[name] = _rounded(defaults[name])
    if centred and len(columns) > 1:
        stated[INTERCEPT] += " at the predictors' means"
    notes = list(problem.notes)
    if redundant := [name for name, bad in zip(columns, geometry.redundant, strict=True) if bad]:
        notes.append(
            f"The columns {listing(redundant)} are constant or repeat one another, so only their "
            "priors tell their coefficients apart."
        )
    return replace(problem, given=original, stated=stated, notes=tuple(notes))


def _defaults(spec: ModelSpec, rows: RegressionRows, geometry: Geometry) -> dict[str, Prior]:
    design, outcome = rows.design, rows[spec.outcome]
    baseline = float(spec.builder.baseline(rows))
    unit = 1.0
    if spec.family.link == "identity":
        unit = float(outcome.std()) if np.ptp(outcome) else abs(baseline) or 1.0
    # Without an intercept, the coefficients must also carry the outcome's level.
    reach = WIDTH * (unit if design.main.has_intercept else np.hypot(unit, baseline))
    defaults = {
        name: make_prior("Normal", 0, reach / spread)
        for name, spread in zip(design.main.fixed.columns, geometry.own_spread, strict=True)
    }
    if design.main.has_intercept:
        defaults[INTERCEPT] = make_prior("Normal", baseline, reach)
    for term in design.terms:
        defaults |= term.default_priors(unit)
    for name, declared in spec.parameters.items():
        if declared.scaled and declared.prior:
            *shapes, scale = (declared.prior[each] for each in declared.prior.names)
            defaults[name] = make_prior(declared.prior.family, *shapes, scale * unit)
    return defaults


def _rounded(prior: Prior) -> str:
    values: Any = prior.values
    if prior.family == "Normal":
        return f"Normal({number(*values)}, {values[1]:.4g})"
    return f"{prior.family}({', '.join(f'{value:.4g}' for value in values)})"

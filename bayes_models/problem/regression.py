"""The `Problem` of a regression: its rows, its design, its parameters and their priors."""

from collections.abc import Mapping
from dataclasses import fields, replace

import numpy as np
import pandas as pd

from bayes_models.errors import DataError, PriorError, listing
from bayes_models.formula.building import make_design
from bayes_models.formula.checks import check_continues, check_factors, check_parameters
from bayes_models.formula.design import Design, Predictor, RegressionRows, design_of
from bayes_models.formula.evaluation import values_of
from bayes_models.formula.expressions import Expression
from bayes_models.formula.frame import incomplete, joined, typed_frame, typed_like, typed_outcome
from bayes_models.formula.geometry import Geometry
from bayes_models.formula.matrix import Matrix
from bayes_models.formula.names import ALL_SLOPES
from bayes_models.formula.parsing import Formula, parse
from bayes_models.formula.terms.base import Term
from bayes_models.inputs.checks import check_missing
from bayes_models.inputs.columns import Column
from bayes_models.inputs.rows import FREQUENCY, Array, Rows
from bayes_models.inputs.weights import with_weights
from bayes_models.outcomes import outcome_of
from bayes_models.priors import Prior
from bayes_models.problem.assignment import JOINT, KEPT_PRIORS, assign, has_todays_defaults
from bayes_models.problem.default_formulas import refuse_confounded_exposure, with_default_formulas
from bayes_models.problem.default_priors import informative_weights, regression_priors
from bayes_models.problem.problem import Problem
from bayes_models.registry import ModelSpec

_AT_MEANS = " at the predictors' means"


def new_regression(
    spec: ModelSpec,
    inputs: Mapping[str, object],
    table: pd.DataFrame | None,
    missing: str,
    by: object,
    given: Mapping[str, Prior],
    counts: pd.Series | None = None,
) -> Problem:
    """From the arguments of a call. ``counts`` says how often each row of the table occurs."""
    if table is not None and inputs.get("formula") is not None:
        inputs, table = with_default_formulas(spec, inputs, table, given)
    rows, formula, frame = regression_rows(spec, inputs, table, missing, by=by)
    if counts is not None:
        rows = _repeated(spec, rows, counts.loc[frame.index].to_numpy(), counts.sum())
    problem = regression_problem(spec, rows, formula, frame, given)
    refuse_confounded_exposure(problem)
    return problem


def _repeated(spec: ModelSpec, rows: Rows, counts: Array, total: float) -> Rows:
    """Each row so many times, of a ``total`` that includes those that were dropped."""
    rows = replace(
        rows,
        values={**rows.values, FREQUENCY: counts * rows.values.get(FREQUENCY, 1.0)},
        constants={name: value for name, value in rows.constants.items() if name != FREQUENCY},
        defaulted=rows.defaulted + (FREQUENCY,) * (FREQUENCY not in rows.values),
        dropped=round(total - counts.sum()),
    )
    trials = outcome_of(spec).trials
    return with_weights(rows, rows[trials] if trials else 1.0)


def regression_rows(
    spec: ModelSpec,
    inputs: Mapping[str, object],
    table: pd.DataFrame | None,
    missing: str,
    *,
    by: object = None,
    earlier: Rows | None = None,
    fitted: Design | None = None,
) -> tuple[Rows, Formula, pd.DataFrame]:
    """A regression's checked inputs, its formula, and the typed columns that the formula reads.

    For further rows of a problem, ``earlier`` are its rows and ``fitted`` is its design.
    """
    if table is None or inputs.get("formula") is None:
        raise DataError(f'{spec.name} needs formula="y ~ x" and its columns as data=.')
    check_missing(missing)
    inputs = dict(inputs)
    formula = parse(inputs.pop("formula"))
    check_parameters(spec, formula)
    outcome = formula.outcome
    if fitted is not None:
        check_continues(fitted.formula, formula)
    columns = [
        replace(Column.of("formula", name, table), name=name)
        for name in [*outcome.columns, *formula.columns]
    ]
    cure = None if missing == "drop" else 'Fill it in, or pass missing="drop".'
    absent = np.broadcast_to(incomplete(columns, cure), len(table))

    inputs[spec.outcome] = outcome.columns[0]
    if not outcome.is_column:
        values = np.full(len(table), np.nan)
        # A stateful transform has to wait for all the rows: see `_with_outcome_redone`.
        if outcome.stateful:
            values[~absent] = spec.inputs[spec.outcome].kind == "positive"
        elif not absent.all():
            values[~absent] = values_of(outcome, typed_outcome(outcome, table)[~absent])
        inputs[spec.outcome] = Column(outcome.label, pd.Series(values, table.index), indexed=True)
    rows, kept = outcome_of(spec).read(
        inputs, table, by=by, missing=missing, absent=absent, earlier=earlier
    )
    rows = replace(rows, columns={**rows.columns, spec.outcome: outcome.label})

    if rows.dropped:
        sources = {column.source for column in columns}
        table = table.loc[kept, [str(name) in sources for name in table.columns]]
    if fitted is None:
        frame = typed_frame(formula, table)
    else:
        frame = typed_like(formula, fitted.frame, table, new_levels=True)
    if not outcome.is_column:
        own = typed_outcome(outcome, table)
        check_factors([outcome] if fitted is None else [], own)
        for name in own.columns.difference(frame.columns) if outcome.stateful else ():
            frame[name] = own[name].array
    return rows, formula, frame


def regression_problem(
    spec: ModelSpec, rows: Rows, formula: Formula, frame: pd.DataFrame, given: Mapping[str, Prior]
) -> Problem:
    """The problem for what `regression_rows` returned."""
    return with_priors(spec, with_design(spec, rows, formula, frame), given)


def extended_regression(problem: Problem, rows: Rows, new_frame: pd.DataFrame) -> Problem:
    """The same regression on all the ``rows``, of which the last are those of ``new_frame``."""
    spec, old = problem.spec, design_of(problem.rows)
    if not set(new_frame) <= set(old.frame):
        raise DataError(
            f"This fit holds {old.formula.outcome.label} but not the column it was made from, so "
            "it cannot be worked out again with more rows. Fit all the rows at once."
        )
    extended = with_design(spec, rows, old.formula, joined(old.frame, new_frame), old)
    assert isinstance(problem.rows, RegressionRows)
    today = with_priors(spec, problem.rows, problem.given)
    is_current = has_todays_defaults(problem, today) and all(
        (then.prior_at is None) == (now.prior_at is None)
        for then, now in zip(old.layout, design_of(today.rows).layout, strict=True)
    )
    return with_priors(spec, extended, problem.given, None if is_current else problem)


def with_design(
    spec: ModelSpec, rows: Rows, formula: Formula, frame: pd.DataFrame, like: Design | None = None
) -> RegressionRows:
    """What `regression_rows` returned, with the formula evaluated."""
    check_factors(formula.factors, frame)
    if formula.outcome.stateful:
        rows = _with_outcome_redone(spec, rows, formula.outcome, frame)
    checked = {each.name: getattr(rows, each.name) for each in fields(Rows)}
    design = make_design(spec, formula, frame, like, rows.levels.get(spec.outcome, ()))
    return RegressionRows(**checked, design=design)


def _with_outcome_redone(
    spec: ModelSpec, rows: Rows, outcome: Expression, frame: pd.DataFrame
) -> Rows:
    """An outcome such as ``center(y)``, from all the rows that are fitted and no others."""
    values = Column(outcome.label, pd.Series(values_of(outcome, frame), frame.index))
    inputs = {
        name: rows[name] for name in outcome_of(spec).conditions if name not in rows.defaulted
    }
    checked, _ = outcome_of(spec).read({**inputs, spec.outcome: values}, None)
    return replace(rows, values={**rows.values, spec.outcome: checked[spec.outcome]})


def with_priors(
    spec: ModelSpec, rows: RegressionRows, given: Mapping[str, Prior], kept: Problem | None = None
) -> Problem:
    """Fill in the default priors: today's for these rows, or else those of the problem ``kept``."""
    design = rows.design
    each_given = _for_each_parameter(spec, design, given)
    weights = [informative_weights(spec, rows, each) for each in design.predictors]
    geometries = list(
        map(Geometry.of_matrix, (p.fixed for p in design.predictors), weights, strict=True)
    )
    defaults = regression_priors(spec, rows, geometries, each_given)
    predictors = [
        _centred(predictor, geometry, each_given, own)
        for predictor, geometry, own in zip(design.predictors, geometries, weights, strict=True)
    ]
    if kept is not None:
        defaults |= {name: kept.priors[name] for name in defaults if name in kept.priors}
        predictors = list(
            map(_centred_as, predictors, design_of(kept.rows).predictors, strict=True)
        )
    rows = replace(rows, design=replace(design, predictors=tuple(predictors)))

    parameters = {each.name: each for predictor in predictors for each in predictor.parameters}
    modelled = [predictor.parameter for predictor in predictors if not predictor.is_main]
    problem = assign(spec, rows, each_given, parameters, defaults, modelled)

    stated, notes = dict(problem.stated), list(problem.notes)
    for predictor, geometry in zip(predictors, geometries, strict=True):
        for name in _priors_at_means(predictor):
            stated[name] += _AT_MEANS
        notes += dict.fromkeys(n for t in predictor.terms for n in t.notes if n not in notes)
        if geometry.redundant.any():
            columns = listing(np.array(predictor.coefficients)[geometry.redundant])
            notes.append(
                f"The columns {columns} are constant or repeat one another, so only their priors "
                "tell their coefficients apart."
            )
    notes += [KEPT_PRIORS] if kept is not None else []
    return replace(problem, given=given, stated=stated, notes=tuple(notes))


def _for_each_parameter(
    spec: ModelSpec, design: Design, given: Mapping[str, Prior]
) -> dict[str, Prior]:
    """The user's priors, with one for all the slopes given to each."""
    given = dict(given)
    of_outcome = given.pop(ALL_SLOPES, None)
    for predictor in design.predictors:
        otherwise = of_outcome if predictor.is_main else None
        if slopes := given.pop(predictor.prefix + ALL_SLOPES, otherwise):
            given = dict.fromkeys(predictor.coefficients[predictor.has_intercept :], slopes) | given
    for term in design.terms:
        if (prior := given.get(term.correlation_prior)) and prior.family != "LKJ":
            raise PriorError(f"The prior for {term.correlation_prior} is LKJ(eta); got {prior}.")
    for predictor in (each for each in design.predictors if not each.is_main):
        name = predictor.parameter
        twins = [
            p.name for p in spec.parameters.values() if name in (p.square_of, p.square_root_of)
        ]
        keys = [name, *twins, *([JOINT] if spec.joint in (name, *twins) else [])]
        if misplaced := [key for key in keys if key in given]:
            raise PriorError(
                f"{name} has a formula, so it takes no prior {misplaced[0]!r}. Put priors on its "
                f"coefficients, on the {predictor.link} scale: {listing(predictor.coefficients)}."
            )
    return given


def _centred(
    predictor: Predictor, geometry: Geometry, given: Mapping[str, Prior], weights: Array
) -> Predictor:
    """Default priors on an intercept apply at the columns' means, wherever their zero may be."""

    def centred(term: Term) -> Term:
        if not term.intercept_priors or any(key in given for key in term.intercept_priors):
            return replace(term, prior_at=None)
        means = np.average(term.matrix.values[:, 1:], axis=0, weights=weights)
        return replace(term, prior_at=np.append(0.0, means))

    location = predictor.coefficients[0] if predictor.has_intercept else predictor.cutpoints
    is_default = location is not None and not given.keys() & {location, JOINT}
    prior_at = geometry.means if is_default else None
    return replace(predictor, prior_at=prior_at, terms=tuple(map(centred, predictor.terms)))


def _centred_as(predictor: Predictor, earlier: Predictor) -> Predictor:
    """With its priors where they were before. A column that is new was zero on the earlier rows."""

    def moved(prior_at: Array | None, old: Matrix, new: Matrix) -> Array | None:
        if prior_at is None:
            return None
        return pd.Series(prior_at, old.columns).reindex(new.columns, fill_value=0.0).to_numpy()

    terms = tuple(
        replace(term, prior_at=moved(old.prior_at, old.matrix, term.matrix))
        for term, old in zip(predictor.terms, earlier.terms, strict=True)
    )
    prior_at = moved(earlier.prior_at, earlier.fixed, predictor.fixed)
    return replace(predictor, prior_at=prior_at, terms=terms)


def _priors_at_means(predictor: Predictor) -> list[str]:
    keys = [key for t in predictor.terms if t.prior_at is not None for key in t.intercept_priors]
    if predictor.prior_at is not None and len(predictor.coefficients) > predictor.has_intercept:
        keys.append(predictor.cutpoints or predictor.coefficients[0])
    return keys

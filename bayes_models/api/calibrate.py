"""`calibrate`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bayes_models.api.calls import public
from bayes_models.api.executors import run_all, seed_from
from bayes_models.errors import DataError
from bayes_models.inputs.checks import length_of
from bayes_models.inputs.columns import has_column
from bayes_models.inputs.rows import Rows, repeats
from bayes_models.inputs.settings import whole
from bayes_models.inputs.tables import as_table
from bayes_models.outcomes import outcome_of
from bayes_models.problem import Problem
from bayes_models.problem.preparation import prepare, wanted_by
from bayes_models.problem.problem import refuse_survey
from bayes_models.reference.density import summary_of
from bayes_models.reference.simulation import require_proper
from bayes_models.registry import ModelSpec, lookup
from bayes_models.validation.calibration import Calibration, judge, rank_once

MOST_ROWS = 10_000_000


@public("Calibrating {model}")
def calibrate(
    model: str,
    *,
    priors: Mapping[str, Any] | None = None,
    simulations: int = 200,
    seed: int | None = None,
    executor: Any = None,
    progress: bool | None = None,
    **design: Any,
) -> Calibration:
    """Simulation-based calibration: draw a truth, simulate data, fit, and rank the truth.

    Parameters
    ----------
    priors
        As for `bm.fit`. All must be proper.
    **design
        The model's inputs without the outcome, such as ``n=50`` or ``formula=`` and ``data=``.
        Where they do not fix the number of rows, ``rows=`` does (20 by default).
    """
    simulations, seed = whole("simulations", simulations, 1, 1_000_000), seed_from(seed)
    problem = _template(lookup(model), priors, design)
    require_proper(problem, "Calibration")
    summary_of(problem)
    jobs = [
        (problem.with_rows(problem.rows), each)
        for each in np.random.SeedSequence(seed).spawn(simulations)
    ]
    return judge(run_all(rank_once, jobs, executor), seed)


def _template(
    spec: ModelSpec, priors: Mapping[str, object] | None, design: Mapping[str, object]
) -> Problem:
    """A problem with a placeholder for the outcome, which each simulation replaces."""
    inputs = dict(design)
    missing = str(inputs.pop("missing", "raise"))
    asked = _observations_asked_for(spec, inputs)
    table = as_table(inputs.pop("data", None), wanted_by(spec, inputs))
    outcome, rows = outcome_of(spec), length_of(inputs.values()) if table is None else len(table)
    if spec.family is None and inputs.get(outcome.name) is None:
        if outcome.independent_rows and asked is not None:
            whole("rows", asked, 1, MOST_ROWS)
        inputs[outcome.name] = outcome.placeholder(inputs, rows, asked)
    elif spec.family is not None and table is not None:
        from bayes_models.formula.parsing import parse

        formula = parse(inputs.get("formula"))
        if not all(has_column(table, name) for name in formula.outcome_columns):
            # What is simulated is the left-hand side as a whole, such as log(y).
            name = outcome.name
            while has_column(table, name):
                name += "_"
            inputs["formula"] = f"{name} ~{formula.text.partition('~')[2]}"
            table = table.assign(**{name: outcome.placeholder(inputs, rows, asked)})
    problem = prepare(spec, inputs, data=table, priors=priors, missing=missing)
    return replace(problem.with_rows(_one_by_one(problem.rows)), notes=())


def _one_by_one(rows: Rows) -> Rows:
    """A row that counts several times stands for as many observations, each simulated alone."""
    refuse_survey(rows, "Calibration")
    if not rows.weighted:
        return rows
    if rows.weights.sum() > MOST_ROWS:
        raise DataError(
            "Calibration simulates each observation, so the frequencies must add up to at most "
            f"{MOST_ROWS:,}. Lower them, or leave them out."
        )
    return rows.take(repeats(rows.weights, MOST_ROWS)).unweighted()


def _observations_asked_for(spec: ModelSpec, inputs: dict[str, object]) -> int | None:
    """Take ``rows=`` out of the inputs, and ``n=`` too where the model has no input so called."""
    asked = None
    for name in ("rows", "n"):
        if name not in spec.inputs and (value := inputs.pop(name, None)) is not None:
            asked = whole(name, value, 1, 2**40)
    return asked

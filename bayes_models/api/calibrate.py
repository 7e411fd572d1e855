"""`calibrate`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayes_models.api.executors import progress_bar, run_all, seed_from
from bayes_models.inputs.columns import fold
from bayes_models.inputs.settings import whole
from bayes_models.inputs.tables import as_table
from bayes_models.problem import Problem
from bayes_models.problem.preparation import prepare, wanted_by
from bayes_models.reference.density import summary_of
from bayes_models.reference.simulation import require_proper
from bayes_models.registry import ModelSpec, lookup
from bayes_models.validation.calibration import Calibration, judge, rank_once

DEFAULT_ROWS = 20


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
    with progress_bar(f"Calibrating {problem.spec.name}", progress) as report:
        return judge(run_all(rank_once, jobs, executor, report), seed)


def _template(spec: ModelSpec, priors: Any, design: dict[str, Any]) -> Problem:
    """A problem with a placeholder for the outcome, which each simulation replaces."""
    count = design.pop("rows", None)
    if "n" not in spec.inputs:
        count = design.pop("n", count)
    table = as_table(design.pop("data", None), wanted_by(spec, design))
    blank = float(spec.inputs[spec.outcome].kind in ("positive", "nonnegative", "tally"))
    if spec.family is not None and table is not None:
        from bayes_models.formula.parsing import parse

        for name in parse(design.get("formula"), table.columns).outcome_columns:
            if fold(name) not in map(fold, table.columns):
                table = table.assign(**{name: blank})
    elif spec.family is None and design.get(spec.outcome) is None:
        sizes = [len(each) for each in design.values() if pd.api.types.is_list_like(each)]
        sizes = sizes if table is None else [len(table)]
        trials = spec.inputs[spec.outcome].at_most in design
        if spec.inputs[spec.outcome].kind == "tally":
            blank, count = (
                float(whole("n", count or DEFAULT_ROWS, 1, 2**40)) // (sizes or [3])[0] or 1.0,
                3,
            )
        pooled = any(each.per for each in spec.parameters.values())
        count = whole("rows", count or (1 if trials and not pooled else DEFAULT_ROWS), 1, 10**7)
        design[spec.outcome] = np.full(sizes[0] if sizes else count, blank)
    missing = design.pop("missing", "raise")
    return replace(prepare(spec, design, data=table, priors=priors, missing=missing), notes=())

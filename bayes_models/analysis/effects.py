"""A regression's coefficients in terms that a reader can use."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd

from bayes_models.analysis.prediction import flat, in_row_chunks
from bayes_models.errors import DataError
from bayes_models.formatting import ESTIMATES
from bayes_models.formula.design import design_of
from bayes_models.formula.matrices import design_on
from bayes_models.inputs.columns import label_text
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.problem import Problem
from bayes_models.reference.simulation import expected
from bayes_models.results.estimates import estimates
from bayes_models.results.sampled import SampledPosterior

#: Draws are thinned, to no fewer than 500, so that draws times rows stays near this.
_WORK = 10_000_000


def ratios(fit: SampledPosterior, prob: float) -> pd.DataFrame:
    """See `Fit.ratios`."""
    if not fit.problem.spec.family or fit.problem.spec.family.link not in ("logit", "log"):
        raise DataError(f"Ratios need a regression with a logit or log link, not {fit.model}.")
    design = _design(fit, "A ratio")
    rows = {
        fit.problem.parameters[name].labels(group)[0]: estimates(np.exp(run.draws[name]), prob)[0]
        for name in design.main.fixed.columns[design.main.has_intercept :]
        for group, _, run in fit.parts
    }
    table = pd.DataFrame.from_dict(rows, orient="index", columns=ESTIMATES)
    return table.rename_axis(
        "odds ratio" if fit.problem.spec.family.link == "logit" else "rate ratio"
    )


def average_effects(fit: SampledPosterior, prob: float) -> pd.DataFrame:
    """See `Fit.average_effects`."""
    design = _design(fit, "An average effect")
    rows = {}
    for name, levels in design.covariates.items():
        whole = design.frame[name]
        for group, problem, run in fit.parts:
            values = flat(run)
            step = max(len(values[problem.sampled[0]]) // max(_WORK // problem.rows.count, 500), 1)
            values = {key: each[::step] for key, each in values.items()}
            column = design_of(problem.rows).frame[name]
            if levels:
                first, *others = levels
                base = _average(problem, values, name, first)
                found = {
                    f"{name}: {label_text(level)} vs {label_text(first)}": _average(
                        problem, values, name, level
                    )
                    - base
                    for level in others
                }
            else:
                # A spline is not defined outside the data, so the differences stay inside.
                reach = 1e-4 * (whole.std() or 1.0)
                up, down = (
                    (column + each).clip(whole.min(), whole.max()) for each in (reach, -reach)
                )
                weight = 1 / np.maximum((up - down).to_numpy(), 1e-300)
                found = {
                    name: _average(problem, values, name, up, weight)
                    - _average(problem, values, name, down, weight)
                }
            for label, effect in found.items():
                rows[label if group is None else f"{label} [{group}]"] = estimates(
                    effect[None], prob
                )[0]
    return pd.DataFrame.from_dict(rows, orient="index", columns=ESTIMATES)


def typical_curve(fit: SampledPosterior, table: pd.DataFrame, prob: float) -> pd.DataFrame:
    """See `Fit.typical_curve`."""
    design = _design(fit, "A curve")
    if fit.problem.rows.groups:
        raise DataError("With by= there is no one curve. Use predict.")
    first = design.frame.iloc[0]
    table = table.assign(
        **{name: first[name] for name in design.formula.grouping if name not in table}
    )
    rows = _unit_rows(
        fit.problem, (made := design_on(design, table)).with_main(replace(made.main, terms=()))
    )
    values = flat(fit.runs[0])
    chunks = in_row_chunks(fit.problem, rows, np.arange(rows.count), values, 0)
    found = [estimates(expected(fit.problem, some, part)[None], prob) for _, part, some in chunks]
    return pd.DataFrame(np.vstack(found), table.index, ESTIMATES)


def _design(fit: SampledPosterior, purpose: str) -> Any:
    if fit.problem.spec.family is None:
        raise DataError(f"{purpose} needs a regression, not {fit.model}.")
    return design_of(fit.problem.rows)


def _unit_rows(problem: Problem, design: Any) -> Any:
    """Rows for a design, each with one trial or one unit of exposure."""
    count, rows = len(design.frame), cast(Any, problem.rows)
    inputs = problem.spec.inputs.items()
    values = {name: np.full(count, float(each.default or 0)) for name, each in inputs}
    return replace(rows, values=values, count=count, design=design)


def _average(problem: Problem, values: Values, name: str, setting: Any, weight: Any = 1.0) -> Array:
    """The mean over rows of the weighted expected outcome, with one predictor set."""
    design = design_of(problem.rows)
    rows = _unit_rows(problem, design_on(design, design.frame.assign(**{name: setting})))
    weight = np.broadcast_to(weight, rows.count)
    chunks = in_row_chunks(problem, rows, np.arange(rows.count), values, 0)
    return sum(expected(problem, some, part) @ weight[at] for at, part, some in chunks) / rows.count

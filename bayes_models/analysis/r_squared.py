"""Bayesian R squared (Gelman, Goodrich, Gabry and Vehtari 2019, The American Statistician 73).

For each draw it is the variance of the rows' expected values, over that plus the mean variance of
an outcome about its expected value. For categories both are summed over the 0/1 indicators, which
with two categories is the same thing.

A row's size explains nothing. Trials count one by one. With an exposure, the variances are those of
the rates, each row weighted by its exposure, so that the unit of that makes no difference.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_models.analysis.row_values import mean_outcomes
from bayes_models.analysis.tables import summarised
from bayes_models.errors import DataError
from bayes_models.formatting import ESTIMATES
from bayes_models.formula.design import design_of
from bayes_models.inputs.rows import Array
from bayes_models.inputs.settings import probability
from bayes_models.outcomes import outcome_of
from bayes_models.parameters import Values
from bayes_models.problem import Problem
from bayes_models.problem.problem import require_rows
from bayes_models.reference.density import in_chunks, outcome
from bayes_models.results.sampled import SampledPosterior
from bayes_models.results.table import noted

#: Draws are thinned, to no fewer than `_FEWEST_DRAWS`, so that draws times rows stays near this.
_WORK = 4_000_000
_FEWEST_DRAWS = 200


def r_squared(
    fit: SampledPosterior, prob: float = 0.95, draws: bool = False
) -> pd.DataFrame | Array:
    """See `Fit.r2`."""
    problem, design = fit.problem, fit.problem.design
    if design is None:
        raise DataError(f"R squared needs a regression, not {fit.model}.")
    require_rows(problem, "R squared")
    probability(prob)
    total = fit.draw_count
    step = max(total // max(_WORK // problem.rows.count, _FEWEST_DRAWS), 1)
    # A Student t's variance is infinite from nu = 2 down, and near there says nothing of the data.
    from_residuals = "nu" in problem.spec.parameters
    columns = []
    for i, (_, part, _) in enumerate(fit.parts):
        values = {name: each[::step] for name, each in fit.flat(i).items()}
        chunks = in_chunks(values, part.rows.count)
        columns.append(np.concatenate([_shares(part, some, from_residuals) for some in chunks]))
    shares = np.stack(columns, axis=1)
    if draws:
        return shares
    name = problem.rows.columns.get(problem.spec.outcome)
    name = f"{name}{outcome_of(problem.spec).per_unit(problem.rows)}"
    left = "residuals'" if from_residuals else "model's own"
    notes = [
        f"The share of the variance of {name} that the predictions explain, in the fitted rows; "
        f"the rest is the {left} variance about them."
    ]
    if any(not term.is_smooth for term in design.terms):
        notes.append("The fitted group effects count as explaining.")
    if step > 1:
        notes.append(f"With this many rows, {len(shares):,} of the {total:,} draws are used.")
    labels = ["r2" if group is None else f"r2[{group}]" for group, _, _ in fit.parts]
    return noted(pd.DataFrame(summarised(shares, prob), labels, ESTIMATES), notes)


def _shares(problem: Problem, values: Values, from_residuals: bool) -> Array:
    kind, main = outcome_of(problem.spec), design_of(problem.rows).main
    rows = kind.uncensored(problem.rows)
    weights, sizes, known = rows.weights, kind.sizes(rows), np.zeros(rows.count)
    if kind.trials:
        weights, sizes = kind.observations(rows), np.ones(rows.count)
        rows = replace(rows, values={**rows.values, kind.trials: sizes}, constants={})
    if main.offset is not None and main.link == "identity":
        known = main.offset
    elif main.offset is not None and main.link == "log" and kind.discrete:
        sizes = sizes * np.exp(main.offset - main.offset.max())
    count, shares = weights.sum(), weights * sizes / (weights @ sizes)
    per_size = np.divide(1, sizes, out=np.zeros(rows.count), where=sizes > 0)

    def variance(each_row: Array) -> Array:
        gaps = each_row - (shares @ each_row)[:, None]
        return (shares @ np.square(gaps)).sum(axis=1) * (count / (count - 1) if count > 1 else 1)

    with np.errstate(over="ignore", invalid="ignore"):
        means = mean_outcomes(problem, values, rows)
        if kind.categories(rows) is not None:
            left = (shares @ (means * (1 - means))).sum(axis=1)
        elif from_residuals:
            left = variance(rows[kind.name][:, None] - means)
        else:
            variances = np.broadcast_to(outcome(problem, rows, values).var(), means.shape[:2])
            left = np.nan_to_num(variances) @ (shares * per_size**2)
        explained = variance((means - known[:, None]) * per_size[:, None])
        return explained / (explained + left)

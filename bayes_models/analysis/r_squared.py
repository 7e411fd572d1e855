"""Bayesian R squared (Gelman, Goodrich, Gabry and Vehtari 2019, The American Statistician 73).

For each draw it is the variance of the rows' expected values, over that plus the mean variance of
an outcome about its expected value. For categories both are summed over the 0/1 indicators, which
with two categories is the same thing.
"""

import numpy as np
import pandas as pd

from bayes_models.analysis.row_values import mean_outcomes
from bayes_models.analysis.tables import summarised
from bayes_models.errors import DataError
from bayes_models.formatting import ESTIMATES
from bayes_models.inputs.rows import Array
from bayes_models.inputs.settings import probability
from bayes_models.outcomes import outcome_of
from bayes_models.parameters import Values
from bayes_models.problem import Problem
from bayes_models.reference.density import in_chunks, outcome
from bayes_models.results.sampled import SampledPosterior
from bayes_models.results.table import noted

#: Draws are thinned, to no fewer than `_FEWEST_DRAWS`, so that draws times rows stays near this.
_WORK = 40_000_000
_FEWEST_DRAWS = 200


def r_squared(
    fit: SampledPosterior, prob: float = 0.95, draws: bool = False
) -> pd.DataFrame | Array:
    """See `Fit.r2`."""
    problem, design = fit.problem, fit.problem.design
    if design is None:
        raise DataError(f"R squared needs a regression, not {fit.model}.")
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
    kind = outcome_of(problem.spec)
    rows = kind.uncensored(problem.rows)
    weights = rows.weights / rows.weights.sum()

    def variance(each_row: Array) -> Array:
        gaps = each_row - (weights @ each_row)[:, None]
        count = rows.weights.sum()
        return (weights @ np.square(gaps)).sum(axis=1) * (count / (count - 1) if count > 1 else 1)

    with np.errstate(over="ignore", invalid="ignore"):
        means = mean_outcomes(problem, values, rows)
        if kind.categories(rows) is not None:
            left = (weights @ (means * (1 - means))).sum(axis=1)
        elif from_residuals:
            left = variance(rows[kind.name][:, None] - means)
        else:
            left = np.broadcast_to(outcome(problem, rows, values).var(), means.shape[:2]) @ weights
        explained = variance(means)
        return explained / (explained + left)

"""The linear predictor and the group effects' prior, straight from their definitions."""

from typing import Any

import numpy as np
from scipy import stats

from bayes_models.formula.design import INTERCEPT, design_of
from bayes_models.formula.terms.group import GroupTerm
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.problem import Problem


def predictor(rows: Any, values: Values) -> Array:
    """eta, as (point, row)."""
    fixed = rows.design.main.fixed
    eta = np.stack([values[name] for name in fixed.columns], axis=-1) @ fixed.values.T
    for term in rows.design.terms:
        for name, column in zip(term.effects, term.matrix.values.T, strict=True):
            eta += values[name][:, term.index] * column
    return eta


def where_priors_apply(problem: Problem, values: Values, sign: float = 1.0) -> dict[str, Array]:
    """With the Intercept moved to where its prior is; ``sign=-1`` moves it back."""
    design = design_of(problem.rows)
    if design.main.prior_at is None:
        return dict(values)
    slopes = zip(design.main.fixed.columns[1:], design.main.prior_at[1:], strict=True)
    shift = sum(values[name] * mean for name, mean in slopes)
    return {**values, INTERCEPT: values[INTERCEPT] + sign * shift}


def correlation_matrix(term: GroupTerm, values: Values) -> Array:
    """As (point, column, column)."""
    matrix = np.tile(np.eye(len(term.sds)), (len(values[term.sds[0]]), 1, 1))
    for (i, j), name in term.correlations.items():
        matrix[:, i, j] = matrix[:, j, i] = values[name]
    return matrix


def log_group_prior(problem: Problem, values: Values) -> Any:
    """Multivariate normal effects, and LKJ's ``det ** (eta - 1)`` on their correlations."""
    total: Any = 0.0
    for term in design_of(problem.rows).terms:
        sds = np.stack([values[name] for name in term.sds], axis=-1)
        scaled = np.stack([values[name] for name in term.effects], axis=1) / sds[..., None]
        correlation = correlation_matrix(term, values)
        log_determinant = np.linalg.slogdet(correlation)[1]
        squares = (scaled * (np.linalg.pinv(correlation, 1e-300) @ scaled)).sum(axis=(1, 2))
        total += -squares / 2 - len(term.levels) * (np.log(sds).sum(axis=1) + log_determinant / 2)
        if term.correlations:
            total += (problem.priors[term.correlation_prior]["eta"] - 1) * log_determinant
    return total


def draw_correlations(problem: Problem, size: int, rng: np.random.Generator) -> Values:
    """LKJ draws: a Wishart matrix with ``K - 1 + 2 eta`` degrees of freedom, rescaled."""
    values = {}
    for term in design_of(problem.rows).terms:
        if term.correlations:
            k = len(term.sds)
            freedom = k - 1 + 2 * problem.priors[term.correlation_prior]["eta"]
            drawn = stats.wishart.rvs(freedom, np.eye(k), size, rng).reshape(size, k, k)
            for (i, j), name in term.correlations.items():
                values[name] = drawn[:, i, j] / np.sqrt(drawn[:, i, i] * drawn[:, j, j])
    return values


def effects_from(term: GroupTerm, values: Values, normals: Array) -> Values:
    """Effects for new groups, from standard normals shaped (point, column, group)."""
    spreads, axes = np.linalg.eigh(correlation_matrix(term, values))
    drawn = (axes * np.sqrt(np.maximum(spreads, 0))[:, None]) @ normals
    pairs = enumerate(zip(term.effects, term.sds, strict=True))
    return {name: values[sd][:, None] * drawn[:, k] for k, (name, sd) in pairs}

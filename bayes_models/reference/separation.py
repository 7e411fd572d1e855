"""Directions in which a predictor's coefficients can run off without the likelihood falling.

See Albert and Anderson (1984, Biometrika 71), and Konis (2007), Linear programming algorithms for
detecting separated data in binary logistic regression models.
"""

import numpy as np

from bayes_models.formula.design import Predictor
from bayes_models.formula.geometry import Geometry
from bayes_models.inputs.rows import Array
from bayes_models.outcomes import outcome_of
from bayes_models.outcomes.base import ZERO
from bayes_models.problem import Problem
from bayes_models.reference.interface import reference_of


def limits_of(problem: Problem, predictor: Predictor, *, together: bool = False) -> Array:
    """For each row: 1 if it gains as the predictor rises, -1 as it falls, 0 if it holds it in
    place, and NaN if it says nothing of it.

    With a predictor for each category, ``together`` asks about all of them moving as one.
    """
    rows, outcome, limits = (
        problem.rows,
        outcome_of(problem.spec),
        reference_of(problem.spec).limits,
    )
    if predictor.parameter == ZERO and outcome.has_own_zeros:
        signs = np.where(rows[outcome.name] == 0, 1.0, -1.0)
    elif limits is None:
        signs = np.zeros(rows.count)
    elif predictor.category is not None:
        signs = limits(rows)[0 if together else rows.levels[outcome.name].index(predictor.category)]
    else:
        signs = limits(rows) if predictor.is_main else 0.0 * np.atleast_2d(limits(rows))[0]
    return np.where(rows.weights > 0, signs, np.nan)


def separating(
    problem: Problem, predictor: Predictor, signs: Array, free: Array, free_cutpoints: bool = True
) -> Array | None:
    """Such a direction among the ``free`` coefficients, if there is one.

    Its first element is a shift of the whole predictor, which only cutpoints can make. The others
    are for the predictor's columns.
    """
    used = ~np.isnan(signs)
    if not signs[used].any():
        return None
    matrix = predictor.fixed.values
    matrix, signs = matrix if used.all() and free.all() else matrix[used][:, free], signs[used]
    # A slope can run off only in a direction in which its prior has no bound.
    ways = np.array([np.isinf(problem.priors[n].support) * [-1, 1] for n in predictor.coefficients])
    ways[: predictor.has_intercept] = -1, 1
    ways, direction = ways[free], np.zeros(1 + len(free))
    has_cutpoints = predictor.cutpoints is not None and free_cutpoints
    has_intercept = predictor.has_intercept and free[0]
    geometry = Geometry.of(matrix, has_intercept)
    means = matrix.mean(axis=0) if has_cutpoints else geometry.means
    scale = matrix.std(axis=0) if has_cutpoints else geometry.spread
    scale = np.where(scale > 0, scale, 1.0)
    if has_cutpoints:
        categories = problem.rows[problem.spec.outcome][used].astype(int)
        found = _ordered(categories, (matrix - means) / scale, ways)
    else:
        found = _solved(matrix, means, scale, signs, ways)
    if found is None:
        return None
    slopes = found[: len(scale)] / scale
    direction[1:][free] = slopes
    direction[int(has_intercept)] -= means @ slopes
    if has_cutpoints:
        direction[0] -= np.median(found[len(scale) :])
    return direction


def _ordered(categories: Array, matrix: Array, ways: Array) -> Array | None:
    """A row must stay above the cutpoint below it, and below the one above: two binary rows."""
    count = categories.max()
    above, below = categories > 0, categories < count
    cutpoints = np.eye(count)[np.append(categories[above] - 1, categories[below])]
    stacked = np.hstack([np.vstack([matrix[above], matrix[below]]), -cutpoints])
    signs = np.repeat([1.0, -1.0], [above.sum(), below.sum()])
    ways, width = np.vstack([ways, np.tile([-1, 1], (count, 1))]), stacked.shape[1]
    return _solved(stacked, np.zeros(width), np.ones(width), signs, ways)


def _solved(matrix: Array, means: Array, scale: Array, signs: Array, ways: Array) -> Array | None:
    """For the columns ``(matrix - means) / scale``, each of which may move within its ``ways``.

    The linear program starts from a few rows, and adds those that its answer violates.
    """
    from scipy.optimize import linprog

    gain = (signs @ matrix - signs.sum() * means) / scale
    rows = np.arange(0, len(matrix), max(len(matrix) // (50 + 8 * len(scale)), 1))
    for _ in range(30):
        some, held = (matrix[rows] - means) / scale, signs[rows] == 0
        bounds = np.vstack([-signs[rows, None] * some, some[held], -some[held]])
        answer = linprog(-gain, A_ub=bounds, b_ub=np.zeros(len(bounds)), bounds=ways)
        if not answer.success or -answer.fun < 1e-6:
            return None
        eta = matrix @ (answer.x / scale) - means @ (answer.x / scale)
        violation = np.where(signs == 0, np.abs(eta), -signs * eta)
        if violation.max() < 1e-6:
            return np.where(np.abs(answer.x) > 1e-6, answer.x, 0.0)
        rows = np.union1d(rows, np.argsort(violation)[-10 * len(scale) :])
    return None

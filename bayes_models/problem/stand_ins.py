"""A few made-up rows that give a linear model the likelihood of any number of real ones.

That likelihood depends on the rows only through their count and the means and cross products of the
outcome and the design's columns. A QR decomposition keeps those, a batch at a time (Golub and Van
Loan, Matrix Computations, section 6.5). The mean, plus and minus each row of the triangle, then has
the same moments: the sigma points of Julier and Uhlmann (1997, Proc. SPIE 3068).
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from bayes_models.formula.design import Predictor, RegressionRows
from bayes_models.inputs.rows import FREQUENCY, WEIGHTS, Array
from bayes_models.problem.problem import Reduction

_BLOCK = 4096


def columns_of(outcome: Array, predictor: Predictor) -> Array:
    """The outcome, the fixed columns and the offsets, side by side."""
    offsets = [] if predictor.offsets is None else [predictor.offsets.values]
    return np.column_stack([outcome, predictor.fixed.values, *offsets])


def sigma_points(batches: Iterable[tuple[Array, Array]], origin: Array) -> Reduction:
    """From batches of `columns_of` and their weights: the "points", and the "count" of the rows.

    ``origin`` is any one row. Columns are taken about it, so that a large mean costs no digits.
    """
    width, count = len(origin), 0.0
    triangle = np.zeros((width + 1, width + 1))
    for columns, weights in batches:
        count += weights.sum()
        for start in range(0, len(columns), _BLOCK):
            roots = np.sqrt(weights[start : start + _BLOCK, None])
            block = np.hstack([roots, roots * (columns[start : start + _BLOCK] - origin)])
            triangle = np.linalg.qr(np.vstack([triangle, block]), mode="r")
    # Beside a first column of ones, the first row holds the means and the rest is centred.
    means = origin + triangle[0, 1:] / triangle[0, 0]
    steps = triangle[1:, 1:] * np.sqrt(width / count)
    return {"points": np.vstack([means + steps, means - steps]), "count": count}


def standing_in(rows: RegressionRows, outcome: str, stand_ins: Reduction) -> RegressionRows:
    """The rows with `sigma_points` for their outcome, weights and matrices.

    The design keeps its frame of real rows, for the levels and the ranges of the predictors. There
    must be at least as many of those as points, which are repeated to make up the number.
    """
    which = np.arange(rows.count) % len(stand_ins["points"])
    weights = stand_ins["count"] / len(stand_ins["points"]) / np.bincount(which)[which]
    main = rows.design.main
    y, fixed, offsets = np.hsplit(stand_ins["points"][which], [1, 1 + len(main.fixed.columns)])
    main = replace(
        main,
        fixed=replace(main.fixed, values=fixed.copy()),
        offsets=main.offsets and replace(main.offsets, values=offsets),
    )
    inputs = {name: each for name, each in rows.values.items() if name != FREQUENCY}
    return replace(
        rows,
        values={**inputs, outcome: y.ravel(), WEIGHTS: weights},
        constants={n: x for n, x in rows.constants.items() if n not in (WEIGHTS, FREQUENCY)},
        design=replace(rows.design, predictors=(main,)),
        weighted=True,
    )

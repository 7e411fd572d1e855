"""y ~ Normal(eta, sigma)"""

from typing import TYPE_CHECKING

import numpy as np

from bayes_models.builders import Statistics, pt
from bayes_models.builders.shared.predictor import collapsed, design_statistics, linear_predictor
from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values

if TYPE_CHECKING:
    from bayes_models.builders.shared.model import Model
    from bayes_models.formula.design import RegressionRows

_BLOCK = 2048


def baseline(rows: Rows) -> float:
    return float(rows["y"].mean())


def statistics(rows: "RegressionRows") -> Statistics:
    """Weighted rows with the same sum of squared errors as the data, whatever the parameters."""
    level = baseline(rows) if rows.design.main.has_intercept else 0.0
    y = rows["y"] - level
    if rows.design.terms:
        design, total = collapsed(rows)
        weight = total(np.ones(rows.count))
        means = total(y) / weight
        within = max(y @ y - weight @ means**2, 0.0) if len(means) < rows.count else 0.0
        return {**design, "y": means + level, "weight": weight, "within": within, "n": rows.count}
    # The triangle of a QR decomposition has a row for each column, however many rows went in.
    design = design_statistics(rows)
    triangle = np.empty((0, len(design["X"]) + 1))
    for i in range(0, rows.count, _BLOCK):
        block = np.vstack([design["X"][:, i : i + _BLOCK], y[i : i + _BLOCK]])
        triangle = np.linalg.qr(np.vstack([triangle, block.T]), mode="r")
    y, weight = triangle[:, -1] + level * triangle[:, 0], np.ones(len(triangle))
    return {
        **design,
        "X": triangle.T[:-1],
        "y": y,
        "weight": weight,
        "within": 0.0,
        "n": rows.count,
    }


def build(model: "Model", data: Statistics) -> None:
    sigma2 = model.parameter("sigma2")
    eta = linear_predictor(model, data, dispersion=sigma2)
    squares = data["within"] + pt.sum(data["weight"] * (data["y"] - eta) ** 2)
    model.likelihood(-data["n"] / 2 * pt.log(sigma2) - squares / (2 * sigma2))


def working(data: Statistics, eta: Array, values: Values | None) -> tuple[Array, Array]:
    return data["weight"], data["weight"] * (data["y"] - eta)

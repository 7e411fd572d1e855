"""y ~ Normal(eta, sigma)"""

import numpy as np

from bayes_models.builders import Tensor, Tensors, pm, pt
from bayes_models.builders.design_rows import DesignRows, ReducedRows
from bayes_models.inputs.rows import Rows

_BLOCK = 2048


def distribution(data: Tensors, values: Tensors) -> Tensor:
    return pm.Normal.dist(values["eta"], values["sigma"])


def statistics(rows: Rows, design: DesignRows) -> ReducedRows:
    """Weighted rows with the same sum of squared errors as the data, whatever the parameters."""
    level = rows["y"].mean() if design.has_intercept else 0.0
    y, times = rows["y"] - level, rows.weights
    if design.terms:
        design, total = design.merged()
        weight = total(times)
        means = total(times * y) / np.where(weight > 0, weight, 1)
        within = 0.0 if total.sets is None else np.sum(times * (y - means[total.sets]) ** 2)
        y = means + level
    else:
        # The triangle of a QR decomposition has a row for each column, however many rows went in.
        triangle = np.empty((0, len(design.columns) + 1))
        for i in range(0, rows.count, _BLOCK):
            block = np.vstack([design.columns[:, i : i + _BLOCK], y[i : i + _BLOCK]])
            block *= np.sqrt(times[i : i + _BLOCK])
            triangle = np.linalg.qr(np.vstack([triangle, block.T]), mode="r")
        design, within = DesignRows(triangle.T[:-1]), 0.0
        y, weight = triangle[:, -1] + level * triangle[:, 0], np.ones(len(triangle))
    totals = {"rows": np.array([times.sum()]), "within": np.array([within])}
    return ReducedRows(design, {"y": y, "weight": weight}, totals)


def log_likelihood(data: Tensors, values: Tensors) -> Tensor:
    squares = data["within"].sum() + pt.sum(data["weight"] * (data["y"] - values["eta"]) ** 2)
    return -data["rows"].sum() * pt.log(values["sigma"]) - squares / (2 * values["sigma"] ** 2)

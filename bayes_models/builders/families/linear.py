"""y ~ Normal(eta, sigma)"""

import numpy as np

from bayes_models.builders import Tensor, Tensors, pm, pt
from bayes_models.builders.design_rows import DesignRows, ReducedRows
from bayes_models.builders.least_squares import fewest_rows
from bayes_models.inputs.rows import Rows


def distribution(data: Tensors, values: Tensors) -> Tensor:
    return pm.Normal.dist(values["eta"], values["sigma"])


def statistics(rows: Rows, design: DesignRows) -> ReducedRows:
    """Few rows with the same sum of squared errors as the data, whatever the parameters."""
    level = rows["y"].mean() if design.has_intercept else 0.0
    design, y = fewest_rows(design, rows["y"] - level, rows.weights)
    y += level * design.columns[:1].sum(axis=0)
    return ReducedRows(design, {"y": y}, {"rows": np.array([rows.weights.sum()], float)})


def log_likelihood(data: Tensors, values: Tensors) -> Tensor:
    squares = pt.sum((data["y"] - values["eta"]) ** 2)
    return -data["rows"].sum() * pt.log(values["sigma"]) - squares / (2 * values["sigma"] ** 2)

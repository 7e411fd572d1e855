"""y ~ Normal(eta, sqrt(sigma**2 + se**2))"""

import numpy as np

from bayes_models.builders import Tensor, Tensors, pm, pt
from bayes_models.builders.design_rows import DesignRows, ReducedRows
from bayes_models.builders.least_squares import fewest_rows
from bayes_models.builders.normal_rows import error_scale, normal_log_likelihood, normal_statistics
from bayes_models.inputs.rows import Rows


def distribution(data: Tensors, values: Tensors) -> Tensor:
    return pm.Normal.dist(values["eta"], error_scale(data, values))


def statistics(rows: Rows, design: DesignRows) -> ReducedRows:
    """Few rows with the same sum of squared errors as the data, whatever the parameters."""
    if design.others or rows["se"].any():
        design, total = design.merged(rows["se"])
        known = {"se": total.common(rows["se"])} if rows["se"].any() else {}
        each_row = {**normal_statistics(rows["y"], rows.weights, total), **known}
        return ReducedRows(design, each_row, allows_formulas=True)
    level = rows["y"].mean() if design.has_intercept else 0.0
    design, y = fewest_rows(design, rows["y"] - level, rows.weights)
    y += level * design.columns[:1].sum(axis=0)
    return ReducedRows(design, {"y": y}, {"rows": np.array([rows.weights.sum()], float)})


def log_likelihood(data: Tensors, values: Tensors) -> Tensor:
    if "rows" not in data:
        return normal_log_likelihood(data, values)
    squares = pt.sum((data["y"] - values["eta"]) ** 2)
    return -data["rows"].sum() * pt.log(values["sigma"]) - squares / (2 * values["sigma"] ** 2)

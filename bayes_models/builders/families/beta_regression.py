"""y ~ Beta with mean logistic(eta) (Ferrari and Cribari-Neto 2004, J. Applied Statistics 31)."""

import numpy as np

from bayes_models.builders import Tensor, Tensors, pm, pt
from bayes_models.builders.design_rows import DesignRows, ReducedRows
from bayes_models.builders.special import beta_shapes
from bayes_models.inputs.rows import Rows


def distribution(data: Tensors, values: Tensors) -> Tensor:
    return pm.Beta.dist(*beta_shapes(values))


def statistics(rows: Rows, design: DesignRows) -> ReducedRows:
    design, total = design.merged()
    each_row = {
        "weight": total(rows.weights),
        "log_y": total(rows.weights * np.log(rows["y"])),
        "log_rest": total(rows.weights * np.log1p(-rows["y"])),
    }
    return ReducedRows(design, each_row, allows_formulas=True)


def log_likelihood(data: Tensors, values: Tensors) -> Tensor:
    a, b = beta_shapes(values)
    log_beta = pt.gammaln(a) + pt.gammaln(b) - pt.gammaln(values["concentration"])
    return pt.sum(a * data["log_y"] + b * data["log_rest"] - data["weight"] * log_beta)

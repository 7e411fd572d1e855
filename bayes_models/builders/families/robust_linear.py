"""y ~ StudentT(nu, eta, sigma)"""

from typing import TYPE_CHECKING

import numpy as np

from bayes_models.builders import Statistics, pt
from bayes_models.builders.shared.predictor import design_statistics, linear_predictor
from bayes_models.builders.shared.special import log_rising
from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values

if TYPE_CHECKING:
    from bayes_models.builders.shared.model import Model
    from bayes_models.formula.design import RegressionRows


def baseline(rows: Rows) -> float:
    return float(np.median(rows["y"]))


def statistics(rows: "RegressionRows") -> Statistics:
    return {**design_statistics(rows), "y": rows["y"], "n": rows.count}


def build(model: "Model", data: Statistics) -> None:
    sigma, nu = model.parameter("sigma"), model.parameter("nu")
    eta = linear_predictor(model, data, dispersion=sigma**2 * (nu + 3) / (nu + 1))
    model.likelihood(data["n"] * (log_rising(nu / 2, 0.5) - pt.log(nu) / 2 - pt.log(sigma)))
    model.likelihood(
        -(nu + 1) / 2 * pt.sum(pt.log1p((data["y"] - eta) ** 2 * (1 / (nu * sigma**2))))
    )


def working(data: Statistics, eta: Array, values: Values | None) -> tuple[Array, Array]:
    residual = data["y"] - eta
    if values is not None:
        residual *= (values["nu"] + 3) / (values["nu"] + (residual / values["sigma"]) ** 2)
    return np.ones_like(eta), residual

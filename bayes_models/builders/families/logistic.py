"""y ~ Binomial(n, logistic(eta))"""

from typing import TYPE_CHECKING

import numpy as np

from bayes_models.builders import Statistics, pt
from bayes_models.builders.shared.predictor import collapsed, linear_predictor
from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values

if TYPE_CHECKING:
    from bayes_models.builders.shared.model import Model
    from bayes_models.formula.design import RegressionRows


def baseline(rows: Rows) -> float:
    return float(np.log((rows["y"].sum() + 0.5) / ((rows["n"] - rows["y"]).sum() + 0.5)))


def statistics(rows: "RegressionRows") -> Statistics:
    design, total = collapsed(rows)
    return {**design, "y": total(rows["y"]), "n": total(rows["n"])}


def build(model: "Model", data: Statistics) -> None:
    eta = linear_predictor(model, data)
    model.likelihood(data["y"] * eta - data["n"] * pt.softplus(eta))


def working(data: Statistics, eta: Array, values: Values | None) -> tuple[Array, Array]:
    chance = (1 + np.tanh(eta / 2)) / 2
    return data["n"] * chance * (1 - chance), data["y"] - data["n"] * chance

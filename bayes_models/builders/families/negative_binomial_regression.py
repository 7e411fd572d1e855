"""y ~ NegativeBinomial with mean exposure * exp(eta) and variance mean + mean**2 / alpha."""

from typing import TYPE_CHECKING

import numpy as np

from bayes_models.builders import Statistics, pt
from bayes_models.builders.families import poisson_regression
from bayes_models.builders.shared.predictor import design_statistics, linear_predictor
from bayes_models.builders.shared.special import log_rising
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values

if TYPE_CHECKING:
    from bayes_models.builders.shared.model import Model
    from bayes_models.formula.design import RegressionRows

baseline = poisson_regression.baseline


def statistics(rows: "RegressionRows") -> Statistics:
    """The gamma functions depend on the count alone, so each distinct count needs them once."""
    counts, times = np.unique(rows["y"], return_counts=True)
    each_row = {"y": rows["y"], "exposure": rows["exposure"]}
    return {**design_statistics(rows), **each_row, "counts": counts, "times": times.astype(float)}


def build(model: "Model", data: Statistics) -> None:
    alpha = model.parameter("alpha")
    eta = linear_predictor(model, data)
    y, counts = data["y"], data["counts"]
    model.likelihood(data["times"] * (log_rising(alpha, counts) - counts * pt.log(alpha)))
    model.likelihood(y * eta - (y + alpha) * pt.log1p(data["exposure"] * pt.exp(eta) / alpha))


def working(data: Statistics, eta: Array, values: Values | None) -> tuple[Array, Array]:
    expected = data["exposure"] * np.exp(eta)
    damping = 1 / (1 + expected / (1.0 if values is None else values["alpha"]))
    return expected * damping, (data["y"] - expected) * damping

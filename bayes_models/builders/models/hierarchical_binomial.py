"""y ~ Binomial(n, theta[group]) and theta ~ Beta, with theta integrated out."""

import numpy as np

from bayes_models.builders import Statistics, Tensor, Tensors, pm
from bayes_models.builders.interface import Model
from bayes_models.builders.special import log_rising
from bayes_models.inputs.rows import Rows
from bayes_models.parameters import Values


def distribution(data: Tensors, values: Tensors) -> Tensor:
    return pm.Binomial.dist(data["n"].astype("int64"), values["theta"][data["group"]])


def population(data: Tensors, values: Tensors) -> Tensor:
    mean, concentration = values["mean"], values["concentration"]
    return pm.Beta.dist(mean * concentration, (1 - mean) * concentration)


def statistics(rows: Rows) -> Statistics:
    successes = rows.total(rows["y"], "group")
    return {"successes": successes, "failures": rows.total(rows["n"], "group") - successes}


def build(model: Model, data: Tensors) -> None:
    mean, concentration = model.parameter("mean"), model.parameter("concentration")
    model.likelihood(
        log_rising(mean * concentration, data["successes"])
        + log_rising((1 - mean) * concentration, data["failures"])
        - log_rising(concentration, data["successes"] + data["failures"])
    )


def recover(data: Statistics, values: Values, rng: np.random.Generator) -> Values:
    mean, concentration = values["mean"][..., None], values["concentration"][..., None]
    a, b = mean * concentration, (1 - mean) * concentration
    return {"theta": rng.beta(a + data["successes"], b + data["failures"])}

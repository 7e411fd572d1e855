"""y ~ Normal(theta[group], sigma) and theta ~ Normal(mu, tau), with theta integrated out."""

import numpy as np

from bayes_models.builders import Statistics, Tensor, Tensors, pm, pt
from bayes_models.builders.interface import Model
from bayes_models.builders.models import normal
from bayes_models.inputs.rows import Rows
from bayes_models.parameters import Values


def distribution(data: Tensors, values: Tensors) -> Tensor:
    return pm.Normal.dist(values["theta"][data["group"]], data["sigma"])


def population(data: Tensors, values: Tensors) -> Tensor:
    return pm.Normal.dist(values["mu"], values["tau"])


def statistics(rows: Rows) -> Statistics:
    """Each group's mean and its variance. Sums are taken about ``origin``, to keep digits."""
    pooled = normal.moments(rows, rows["y"], rows["sigma"] ** -2.0, "group")
    return {"y": pooled["mean"], "variance": 1 / pooled["n"], "origin": pooled["mean"][0]}


def build(model: Model, data: Tensors) -> None:
    tau = model.parameter("tau")
    weight = 1 / (data["variance"] + tau**2)
    near = data["origin"] + (weight * (data["y"] - data["origin"])).sum() / weight.sum()
    mu = model.parameter("mu", near=near, precision=weight.sum())
    model.likelihood((pt.log(weight) - weight * (data["y"] - mu) ** 2) / 2)


def starts(data: Statistics) -> list[Values]:
    return [
        {"tau": np.sqrt(data["y"].var() + data["variance"].min()), "mu": np.array(data["y"].mean())}
    ]


def recover(data: Statistics, values: Values, rng: np.random.Generator) -> Values:
    mu, tau = values["mu"][..., None], values["tau"][..., None]
    own_weight = tau**2 / (tau**2 + data["variance"])
    mean, variance = mu + own_weight * (data["y"] - mu), own_weight * data["variance"]
    return {"theta": rng.normal(mean, np.sqrt(variance))}

"""y ~ Poisson(rate[group] * exposure) and rate ~ Gamma, with the rates integrated out."""

import numpy as np

from bayes_models.builders import Statistics, Tensor, Tensors, pm, pt
from bayes_models.builders.interface import Model
from bayes_models.builders.special import log_rising
from bayes_models.inputs.rows import Rows
from bayes_models.parameters import Values


def distribution(data: Tensors, values: Tensors) -> Tensor:
    return pm.Poisson.dist(values["rate"][data["group"]] * data["exposure"])


def population(data: Tensors, values: Tensors) -> Tensor:
    return pm.Gamma.dist(values["shape"], values["shape"] / values["mean"])


def statistics(rows: Rows) -> Statistics:
    events, exposure = rows.total(rows["y"], "group"), rows.total(rows["exposure"], "group")
    return {"events": events, "exposure": exposure}


def build(model: Model, data: Tensors) -> None:
    mean, shape = model.parameter("mean"), model.parameter("shape")
    model.likelihood(
        log_rising(shape, data["events"])
        + data["events"] * (pt.log(mean) - pt.log(shape))
        - (shape + data["events"]) * pt.log1p(mean * data["exposure"] / shape)
    )


def starts(data: Statistics) -> list[Values]:
    return [{"mean": (data["events"].sum() + 0.5) / (data["exposure"].sum() or 1.0)}]


def recover(data: Statistics, values: Values, rng: np.random.Generator) -> Values:
    shape, mean = values["shape"][..., None], values["mean"][..., None]
    return {"rate": rng.gamma(shape + data["events"]) / (shape / mean + data["exposure"])}

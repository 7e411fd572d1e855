"""y ~ Normal(theta[group], sigma) and theta ~ Normal(mu, tau), with theta integrated out."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_models.builders import Statistics, pm, pt
from bayes_models.builders.models import normal
from bayes_models.inputs.rows import Rows
from bayes_models.parameters import Values

if TYPE_CHECKING:
    from bayes_models.builders.shared.model import Model


def statistics(rows: Rows) -> Statistics:
    pooled = normal.moments(rows, rows["y"], rows["sigma"] ** -2.0, "group")
    return {"y": pooled["mean"], "variance": 1 / pooled["n"]}


def _updated(data: Statistics, mu: Any, tau: Any) -> tuple[Any, Any]:
    trust = tau**2 / (tau**2 + data["variance"])
    return mu + trust * (data["y"] - mu), (trust * data["variance"]) ** 0.5


def build(model: "Model", data: Statistics) -> None:
    tau = model.parameter("tau")
    weight = 1 / (data["variance"] + tau**2)
    near = data["y"][0] + (weight * (data["y"] - data["y"][0])).sum() / weight.sum()
    mu = model.parameter("mu", near=near, precision=weight.sum())
    model.likelihood((pt.log(weight) - weight * (data["y"] - mu) ** 2) / 2)
    model.recovered("theta", lambda: pm.Normal.dist(*_updated(data, mu, tau)))


def starts(data: Statistics) -> list[Values]:
    return [{"tau": np.sqrt(data["y"].var() + data["variance"].min()), "mu": data["y"].mean()}]


def recover(data: Statistics, values: Values, rng: np.random.Generator) -> Values:
    mu, tau = values["mu"][..., None], values["tau"][..., None]
    return {"theta": rng.normal(*_updated(data, mu, tau))}

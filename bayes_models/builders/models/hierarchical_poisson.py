"""y ~ Poisson(rate[group] * exposure) and rate ~ Gamma, with the rates integrated out."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_models.builders import Statistics, pm, pt
from bayes_models.builders.shared.special import log_rising
from bayes_models.inputs.rows import Rows
from bayes_models.parameters import Values

if TYPE_CHECKING:
    from bayes_models.builders.shared.model import Model


def statistics(rows: Rows) -> Statistics:
    events, exposure = rows.total(rows["y"], "group"), rows.total(rows["exposure"], "group")
    return {"events": events, "exposure": exposure}


def _updated(data: Statistics, mean: Any, shape: Any) -> tuple[Any, Any]:
    return shape + data["events"], shape / mean + data["exposure"]


def build(model: "Model", data: Statistics) -> None:
    mean, shape = model.parameter("mean"), model.parameter("shape")
    model.likelihood(
        log_rising(shape, data["events"])
        + data["events"] * (pt.log(mean) - pt.log(shape))
        - (shape + data["events"]) * pt.log1p(mean * data["exposure"] / shape)
    )
    model.recovered("rate", lambda: pm.Gamma.dist(*_updated(data, mean, shape)))


def starts(data: Statistics) -> list[Values]:
    return [{"mean": (data["events"].sum() + 0.5) / (data["exposure"].sum() or 1.0)}]


def recover(data: Statistics, values: Values, rng: np.random.Generator) -> Values:
    shape, rate = _updated(data, values["mean"][..., None], values["shape"][..., None])
    return {"rate": rng.gamma(shape) / rate}

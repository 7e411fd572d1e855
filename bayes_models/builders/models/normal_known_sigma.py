"""y ~ Normal(mu, sigma) with sigma known. ``n`` is the total precision."""

from bayes_models.builders import Statistics, Tensor, Tensors, pm
from bayes_models.builders.interface import Model
from bayes_models.builders.models import normal
from bayes_models.inputs.rows import Rows
from bayes_models.parameters import Values

merge = normal.merge


def distribution(data: Tensors, values: Tensors) -> Tensor:
    return pm.Normal.dist(values["mu"], data["sigma"])


def statistics(rows: Rows) -> Statistics:
    return normal.moments(rows, rows["y"], rows.compact("sigma") ** -2.0)


def build(model: Model, data: Tensors) -> None:
    mu = model.parameter("mu", near=data["mean"], precision=data["n"])
    model.likelihood(-data["n"] * (data["mean"] - mu) ** 2 / 2)


def starts(data: Statistics) -> list[Values]:
    return [{"mu": data["mean"]}]

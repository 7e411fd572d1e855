"""y ~ Normal(mu, sigma) with mu known."""

from bayes_models.builders import Statistics, Tensor, Tensors, add, pm, pt
from bayes_models.builders.interface import Model
from bayes_models.inputs.rows import Rows

merge = add


def distribution(data: Tensors, values: Tensors) -> Tensor:
    return pm.Normal.dist(data["mu"], values["sigma"])


def statistics(rows: Rows) -> Statistics:
    return {"n": rows.total(1.0), "squares": rows.total((rows["y"] - rows["mu"]) ** 2)}


def build(model: Model, data: Tensors) -> None:
    sigma2 = model.parameter("sigma2")
    model.likelihood(-data["n"] / 2 * pt.log(sigma2) - data["squares"] / (2 * sigma2))

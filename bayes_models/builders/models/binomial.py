"""y ~ Binomial(n, theta)"""

from bayes_models.builders import Statistics, Tensor, Tensors, add, pm, pt
from bayes_models.builders.interface import Model
from bayes_models.inputs.rows import Rows

merge = add


def distribution(data: Tensors, values: Tensors) -> Tensor:
    return pm.Binomial.dist(data["n"].astype("int64"), values["theta"])


def statistics(rows: Rows) -> Statistics:
    return {"successes": rows.total(rows["y"]), "failures": rows.total(rows["n"] - rows["y"])}


def build(model: Model, data: Tensors) -> None:
    theta = model.parameter("theta")
    model.likelihood(data["successes"] * pt.log(theta) + data["failures"] * pt.log1p(-theta))

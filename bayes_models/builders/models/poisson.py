"""y ~ Poisson(rate * exposure)"""

from bayes_models.builders import Statistics, Tensor, Tensors, add, pm, pt
from bayes_models.builders.interface import Model
from bayes_models.inputs.rows import Rows

merge = add


def distribution(data: Tensors, values: Tensors) -> Tensor:
    return pm.Poisson.dist(values["rate"] * data["exposure"])


def statistics(rows: Rows) -> Statistics:
    return {"events": rows.total(rows["y"]), "exposure": rows.total(rows["exposure"])}


def build(model: Model, data: Tensors) -> None:
    rate = model.parameter("rate")
    model.likelihood(data["events"] * pt.log(rate) - rate * data["exposure"])

"""y ~ Multinomial(sum(y), theta)"""

from bayes_models.builders import Statistics, Tensor, Tensors, pm, pt
from bayes_models.builders.interface import Model
from bayes_models.inputs.rows import Rows


def distribution(data: Tensors, values: Tensors) -> Tensor:
    """A category's share is split evenly among its rows."""
    rows_in = pt.bincount(data["category"])[data["category"]]
    shares = values["theta"][data["category"]] / rows_in
    return pm.Multinomial.dist(data["y"].sum().astype("int64"), shares)


def statistics(rows: Rows) -> Statistics:
    return {"counts": rows.total(rows["y"], "category")}


def build(model: Model, data: Tensors) -> None:
    theta = model.parameter("theta")
    model.likelihood(data["counts"] * pt.log(theta))

"""y ~ Normal(mu, sigma) with mu known."""

from typing import TYPE_CHECKING

from bayes_models.builders import Statistics, add, pt
from bayes_models.inputs.rows import Rows

if TYPE_CHECKING:
    from bayes_models.builders.shared.model import Model

merge = add


def statistics(rows: Rows) -> Statistics:
    return {"n": rows.total(1.0), "squares": rows.total((rows["y"] - rows["mu"]) ** 2)}


def build(model: "Model", data: Statistics) -> None:
    sigma2 = model.parameter("sigma2")
    model.likelihood(-data["n"] / 2 * pt.log(sigma2) - data["squares"] / (2 * sigma2))

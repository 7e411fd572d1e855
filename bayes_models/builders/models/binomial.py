"""y ~ Binomial(n, theta)"""

from typing import TYPE_CHECKING

from bayes_models.builders import Statistics, add, pt
from bayes_models.inputs.rows import Rows

if TYPE_CHECKING:
    from bayes_models.builders.shared.model import Model

merge = add


def statistics(rows: Rows) -> Statistics:
    return {"successes": rows.total(rows["y"]), "failures": rows.total(rows["n"] - rows["y"])}


def build(model: "Model", data: Statistics) -> None:
    theta = model.parameter("theta")
    model.likelihood(data["successes"] * pt.log(theta) + data["failures"] * pt.log1p(-theta))

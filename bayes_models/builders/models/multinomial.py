"""y ~ Multinomial(sum(y), theta)"""

from typing import TYPE_CHECKING

from bayes_models.builders import Statistics, pt
from bayes_models.inputs.rows import Rows

if TYPE_CHECKING:
    from bayes_models.builders.shared.model import Model


def statistics(rows: Rows) -> Statistics:
    return {"counts": rows.total(rows["y"], "category")}


def build(model: "Model", data: Statistics) -> None:
    theta = model.parameter("theta")
    model.likelihood(data["counts"] * pt.log(theta))

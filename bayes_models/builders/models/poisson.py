"""y ~ Poisson(rate * exposure)"""

from typing import TYPE_CHECKING

from bayes_models.builders import Statistics, add, pt
from bayes_models.inputs.rows import Rows

if TYPE_CHECKING:
    from bayes_models.builders.shared.model import Model

merge = add


def statistics(rows: Rows) -> Statistics:
    return {"events": rows.total(rows["y"]), "exposure": rows.total(rows["exposure"])}


def build(model: "Model", data: Statistics) -> None:
    rate = model.parameter("rate")
    model.likelihood(data["events"] * pt.log(rate) - rate * data["exposure"])

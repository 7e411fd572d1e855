"""y ~ Exponential(rate): the likelihood of the uncensored events over the time at risk."""

from bayes_models.builders import Statistics, Tensor, Tensors, pm
from bayes_models.builders.models import poisson
from bayes_models.builders.special import censor
from bayes_models.inputs.rows import Rows

merge, build = poisson.merge, poisson.build


def distribution(data: Tensors, values: Tensors) -> Tensor:
    return censor(pm.Exponential.dist(values["rate"]), data["y"], data["censored"])


def statistics(rows: Rows) -> Statistics:
    return {"events": rows.total(rows["censored"] == 0), "exposure": rows.total(rows["y"])}

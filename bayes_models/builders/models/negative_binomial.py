"""y ~ NegativeBinomial(r, theta): r successes and y failures in each row. Geometric has r = 1."""

from bayes_models.builders import Statistics, Tensor, Tensors, pm
from bayes_models.builders.models import binomial
from bayes_models.inputs.rows import Rows

merge, build = binomial.merge, binomial.build


def distribution(data: Tensors, values: Tensors) -> Tensor:
    return pm.NegativeBinomial.dist(n=data.get("r", 1.0), p=values["theta"])


def statistics(rows: Rows) -> Statistics:
    return {"successes": rows.total(rows.values.get("r", 1.0)), "failures": rows.total(rows["y"])}

"""y ~ Gamma(shape, rate): each y is the wait for ``shape`` events."""

from bayes_models.builders import Statistics, Tensor, Tensors, pm
from bayes_models.builders.models import poisson
from bayes_models.inputs.rows import Rows

merge, build = poisson.merge, poisson.build


def distribution(data: Tensors, values: Tensors) -> Tensor:
    return pm.Gamma.dist(data["shape"], values["rate"])


def statistics(rows: Rows) -> Statistics:
    return {"events": rows.total(rows["shape"]), "exposure": rows.total(rows["y"])}

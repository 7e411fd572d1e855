"""y ~ StudentT(nu, eta, sigma)"""

from bayes_models.builders import Tensor, Tensors, pm


def distribution(data: Tensors, values: Tensors) -> Tensor:
    return pm.StudentT.dist(values["nu"], mu=values["eta"], sigma=values["sigma"])

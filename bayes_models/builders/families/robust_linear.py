"""y ~ StudentT(nu, eta, sigma)"""

from bayes_models.builders import Tensor, Tensors, pm, pt
from bayes_models.builders.special import log_rising


def distribution(data: Tensors, values: Tensors) -> Tensor:
    return pm.StudentT.dist(values["nu"], mu=values["eta"], sigma=values["sigma"])


def log_likelihood(data: Tensors, values: Tensors) -> Tensor:
    """In PyMC's, two log-gamma functions cancel, which leaves only rounding for a large nu."""
    nu, sigma = values["nu"], values["sigma"]
    peak = log_rising(nu / 2, 0.5) - pt.log(nu) / 2 - pt.log(sigma)
    squares = (data["y"] - values["eta"]) ** 2 * (1 / (nu * sigma**2))
    return pt.sum(data["weights"] * (peak - (nu + 1) / 2 * pt.log1p(squares)))

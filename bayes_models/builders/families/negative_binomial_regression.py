"""y ~ NegativeBinomial with mean exposure * exp(eta) and variance mean + mean**2 / alpha."""

from bayes_models.builders import Tensor, Tensors, counts, pm, pt

statistics = counts.negative_binomial_rows


def distribution(data: Tensors, values: Tensors) -> Tensor:
    return pm.NegativeBinomial.dist(mu=counts.mean_count(data, values), alpha=values["alpha"])


def log_likelihood(data: Tensors, values: Tensors) -> Tensor:
    terms = counts.negative_binomial_terms(data, values)
    return pt.sum((data["zeros"] + data["nonzeros"]) * terms.log_none) + terms.rest

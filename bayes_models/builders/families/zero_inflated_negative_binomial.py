"""y is zero with the chance ``zero``, and else negative binomial."""

from bayes_models.builders import Tensor, Tensors, counts, pm
from bayes_models.builders.zeros import inflated_counts

statistics = counts.negative_binomial_rows


def distribution(data: Tensors, values: Tensors) -> Tensor:
    mean = counts.mean_count(data, values)
    return pm.ZeroInflatedNegativeBinomial.dist(1 - values["zero"], mu=mean, alpha=values["alpha"])


def log_likelihood(data: Tensors, values: Tensors) -> Tensor:
    terms = counts.negative_binomial_terms(data, values)
    return inflated_counts(data, values, terms.log_none) + terms.rest

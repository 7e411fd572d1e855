"""y is zero with the chance ``zero``, and else Poisson, given that it is not zero."""

from bayes_models.builders import Tensor, Tensors, counts, pm
from bayes_models.builders.zeros import hurdle_counts

statistics = counts.poisson_rows


def distribution(data: Tensors, values: Tensors) -> Tensor:
    mean = counts.mean_count(data, values)
    return pm.HurdlePoisson.dist(1 - values["zero"], mu=mean)


def log_likelihood(data: Tensors, values: Tensors) -> Tensor:
    terms = counts.poisson_terms(data, values)
    return hurdle_counts(data, values, terms.log_none) + terms.rest

"""P(y = k) is proportional to exp(eta[k]), with 0 for the first category: the multinomial logit."""

from functools import reduce

from bayes_models.builders import Tensor, Tensors, pm, pt
from bayes_models.formula.names import of_each_category


def distribution(data: Tensors, values: Tensors) -> Tensor:
    etas = of_each_category(values)
    return pm.Categorical.dist(logit_p=pt.stack([pt.zeros_like(etas[0]), *etas], axis=-1))


def log_likelihood(data: Tensors, values: Tensors) -> Tensor:
    from pytensor.gradient import disconnected_grad

    etas = of_each_category(values)
    own = pt.add(*(pt.eq(data["y"], k) * eta for k, eta in enumerate(etas, 1)), 0)
    # The largest is taken out, so that nothing overflows.
    top = disconnected_grad(reduce(pt.maximum, etas, 0))
    total = pt.add(pt.exp(-top), *(pt.exp(eta - top) for eta in etas))
    return pt.sum(data["weights"] * (own - top - pt.log(total)))

"""Normal measurements on merged rows, each of which may have a variance of its own."""

from bayes_models.builders import Statistics, Tensor, Tensors, pt
from bayes_models.builders.design_rows import Totals
from bayes_models.inputs.rows import Array


def normal_statistics(y: Array, weights: Array, total: Totals) -> Statistics:
    """The number of each row's measurements, their mean, and their sum of squares about it."""
    # Sums of numbers far from zero would lose the digits in which they differ.
    level = y.mean()
    means = total.means(y - level, weights)
    within = total(weights * (y - level - total.each(means)) ** 2)
    return {"weight": total(weights), "mean": means + level, "within": within}


def normal_log_likelihood(data: Tensors, values: Tensors) -> Tensor:
    """With any known errors ``se`` on top of sigma."""
    squares = data["within"] + data["weight"] * (data["mean"] - values["eta"]) ** 2
    scale = error_scale(data, values)
    return -pt.sum(data["weight"] * pt.log(scale) + squares * scale**-2 / 2)


def error_scale(data: Tensors, values: Tensors) -> Tensor:
    """Sigma, together with the known errors if there are any."""
    sigma = values["sigma"]
    return pt.sqrt(sigma**2 + data["se"] ** 2) if "se" in data else sigma

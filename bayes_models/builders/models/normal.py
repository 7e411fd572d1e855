"""y ~ Normal(mu, sigma)"""

import numpy as np

from bayes_models.builders import Statistics, Tensor, Tensors, pm, pt
from bayes_models.builders.interface import Model
from bayes_models.inputs.rows import BY, Array, Rows
from bayes_models.parameters import Values


def distribution(data: Tensors, values: Tensors) -> Tensor:
    return pm.Normal.dist(values["mu"], values["sigma"])


def statistics(rows: Rows) -> Statistics:
    return moments(rows, rows["y"])


def moments(rows: Rows, y: Array, weight: Array | float = 1.0, within: str = BY) -> Statistics:
    """Total weight, mean, and squares about the mean: raw squares would cancel near 1e9."""
    n = rows.total(weight, within)
    mean = y[0] + rows.total((y - y[0]) * weight, within) / np.where(n > 0, n, 1)
    squares = rows.total((y - rows.each(mean, within)) ** 2 * weight, within)
    return {"n": n, "mean": mean, "squares": squares}


def merge(a: Statistics, b: Statistics) -> Statistics:
    """The pairwise formula of Chan, Golub and LeVeque (1983)."""
    n = a["n"] + b["n"]
    gap, share = b["mean"] - a["mean"], b["n"] / np.where(n > 0, n, 1)
    squares = a["squares"] + b["squares"] + gap**2 * a["n"] * share
    return {"n": n, "mean": a["mean"] + gap * share, "squares": squares}


def build(model: Model, data: Tensors) -> None:
    sigma2 = model.parameter("sigma2")
    mu = model.parameter("mu", near=data["mean"], precision=data["n"] / sigma2)
    squares = data["squares"] + data["n"] * (data["mean"] - mu) ** 2
    model.likelihood(-data["n"] / 2 * pt.log(sigma2) - squares / (2 * sigma2))


def starts(data: Statistics) -> list[Values]:
    return [{"sigma2": data["squares"] / data["n"], "mu": data["mean"]}]

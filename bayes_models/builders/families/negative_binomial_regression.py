"""y ~ NegativeBinomial with mean exposure * exp(eta) and variance mean + mean**2 / alpha."""

import numpy as np

from bayes_models.builders import Tensor, Tensors, pm, pt
from bayes_models.builders.design_rows import DesignRows, ReducedRows
from bayes_models.builders.special import log_rising
from bayes_models.inputs.rows import Rows


def distribution(data: Tensors, values: Tensors) -> Tensor:
    mean = data["exposure"] * pt.exp(values["eta"])
    return pm.NegativeBinomial.dist(mu=mean, alpha=values["alpha"])


def statistics(rows: Rows, design: DesignRows) -> ReducedRows:
    """The gamma functions depend on the count alone, so each distinct count needs them once."""
    counts, which = np.unique(rows["y"], return_inverse=True)
    each_row = {"y": rows["y"], "exposure": rows["exposure"], "weights": rows.weights}
    once = {"counts": counts, "times": np.bincount(which, rows.weights)}
    return ReducedRows(design, each_row, once)


def log_likelihood(data: Tensors, values: Tensors) -> Tensor:
    y, counts, eta, alpha = data["y"], data["counts"], values["eta"], values["alpha"]
    ways = data["times"] * (log_rising(alpha, counts) - counts * pt.log(alpha))
    each_row = y * eta - (y + alpha) * pt.log1p(data["exposure"] * pt.exp(eta) / alpha)
    return pt.sum(ways) + pt.sum(data["weights"] * each_row)

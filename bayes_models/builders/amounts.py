"""Gamma and lognormal amounts on merged rows, for the families with and without a hurdle.

Each function on rows is given the ``weights`` of the amounts, which are zero in the other rows.
"""

import numpy as np

from bayes_models.builders import Statistics, Tensor, Tensors, pt
from bayes_models.builders.design_rows import Totals
from bayes_models.builders.normal_rows import normal_statistics
from bayes_models.inputs.rows import Array


def _logs(amounts: Array) -> Array:
    return np.log(np.where(amounts > 0, amounts, 1))


def gamma_statistics(y: Array, weights: Array, total: Totals) -> Statistics:
    """The log of each row's mean, and how far the logs of its amounts fall short of that in all."""
    log_mean = _logs(total.means(y, weights))
    shortfall = total(weights * (total.each(log_mean) - _logs(y)))
    return {"amounts": total(weights), "log_mean": log_mean, "shortfall": shortfall}


def gamma_log_likelihood(data: Tensors, values: Tensors) -> Tensor:
    """From the deviance, which has no unit and keeps its digits when the shape is large."""
    shape, error = values["shape"], data["log_mean"] - values["eta"]
    peak = shape * (pt.log(shape) - 1) - pt.gammaln(shape)
    half_deviance = data["amounts"] * (pt.exp(error) - 1 - error) + data["shortfall"]
    return pt.sum(data["amounts"] * peak - shape * half_deviance)


def lognormal_statistics(y: Array, weights: Array, total: Totals) -> Statistics:
    """For `normal_rows.normal_log_likelihood`."""
    return normal_statistics(_logs(y), weights, total)

"""Normal measurements of known mean. Inverse gamma is conjugate, and predicts by the Student t."""

from collections.abc import Mapping

import numpy as np
import scipy

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.priors import Prior
from bayes_models.reference import Guess, Summary, pool
from bayes_models.reference.conjugate import (
    as_inverse_gamma,
    log_gamma_integral,
)
from bayes_models.reference.distributions.base import Closed
from bayes_models.reference.models import normal
from bayes_models.reference.solution import Solution
from bayes_models.reference.tails import (
    Given,
    Moments,
)

merge = pool


def outcome(rows: Rows, values: Values) -> Closed:
    return Closed(scipy.stats.norm, rows["mu"], values["sigma"])


def summarise(rows: Rows) -> Summary:
    return {"size": rows.total(1.0), "scatter": rows.total((rows["y"] - rows["mu"]) ** 2)}


def log_likelihood(summary: Summary, values: Values) -> Array:
    return -(summary["size"] * np.log(values["sigma2"]) + summary["scatter"] / values["sigma2"]) / 2


def tails(summary: Summary, priors: Mapping[str, Prior]) -> Summary:
    return normal.variance_tails(summary["scatter"], summary["size"], 0, 0)


def tail_indexes(given: Given) -> Moments:
    return Moments(outcome=given.parameters["sigma"].times_noise())


def starts(summary: Summary) -> list[Guess]:
    return [{"sigma2": summary["scatter"] / summary["size"] or 1.0}]


def posterior(summary: Summary, priors: Mapping[str, Prior]) -> Solution | None:
    if (start := as_inverse_gamma(priors)) is None:
        return None
    shape, scale = start[0] + summary["size"] / 2, start[1] + summary["scatter"] / 2
    return Solution(
        {"sigma2": Closed(scipy.stats.invgamma, shape, scale=scale)},
        log_integral=log_gamma_integral(shape, scale) - log_gamma_integral(*start),
        predictive=lambda new: Closed(
            scipy.stats.t, 2 * shape, new["mu"][0], np.sqrt(scale / shape)
        ),
    )

"""Normal measurements of known sd. Normal is conjugate, and predicts by the normal."""

from collections.abc import Mapping

import numpy as np
import scipy

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.priors import Prior
from bayes_models.reference import Guess, Summary
from bayes_models.reference.distributions.base import Closed
from bayes_models.reference.models import normal
from bayes_models.reference.solution import Solution

merge = normal.merge


def outcome(rows: Rows, values: Values) -> Closed:
    return Closed(scipy.stats.norm, values["mu"], rows["sigma"])


def summarise(rows: Rows) -> Summary:
    """The size is the total precision."""
    return normal.describe(rows, rows["y"], 1 / np.square(rows.compact("sigma")))


def log_likelihood(summary: Summary, values: Values) -> Array:
    return -summary["size"] * np.square(values["mu"] - summary["centre"]) / 2


def starts(summary: Summary) -> list[Guess]:
    return [{"mu": summary["centre"]}]


def posterior(summary: Summary, priors: Mapping[str, Prior]) -> Solution | None:
    prior = priors["mu"]
    if prior.family not in ("Flat", "Normal"):
        return None
    centre, precision = (prior["mu"], 1 / prior["sigma"] ** 2) if prior.proper else (0.0, 0.0)
    both = merge({"centre": centre, "size": precision, "scatter": 0.0}, {**summary, "scatter": 0.0})
    mean, variance = both["centre"], 1 / both["size"]
    return Solution(
        {"mu": Closed(scipy.stats.norm, mean, np.sqrt(variance))},
        log_integral=(np.log(precision * variance) - both["scatter"]) / 2 if prior.proper else None,
        predictive=lambda new: Closed(
            scipy.stats.norm, mean, np.sqrt(variance + new["sigma"][0] ** 2)
        ),
    )

"""Lognormal amounts: the normal model for their logarithms."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import scipy

from bayes_models.inputs.rows import Rows
from bayes_models.parameters import Values
from bayes_models.priors import Prior
from bayes_models.reference import Summary
from bayes_models.reference.distributions.base import Closed, Distribution
from bayes_models.reference.models import normal
from bayes_models.reference.solution import Solution

merge, log_likelihood, tails, starts = (
    normal.merge,
    normal.log_likelihood,
    normal.tails,
    normal.starts,
)


def outcome(rows: Rows, values: Values) -> Closed:
    return Closed(scipy.stats.lognorm, values["sigma"], scale=np.exp(values["mu"]))


def summarise(rows: Rows) -> Summary:
    return normal.describe(rows, np.log(rows["y"]))


def posterior(summary: Summary, priors: Mapping[str, Prior]) -> Solution | None:
    found: Any = normal.posterior(summary, priors)
    return found and replace(found, predictive=lambda new: _LogStudent(found.predictive(new)))


class _LogStudent(Distribution):
    """The exponential of a Student t, which has no finite mean."""

    def __init__(self, student: Closed) -> None:
        self.student = student

    def logpdf(self, x: Any) -> Any:
        log_x = np.log(np.maximum(x, 1e-300))
        return np.where(np.greater(x, 0), self.student.logpdf(log_x) - log_x, -np.inf)[()]

    def cdf(self, x: Any) -> Any:
        with np.errstate(divide="ignore"):
            return self.student.cdf(np.log(np.maximum(x, 0.0)))

    def ppf(self, q: Any) -> Any:
        return np.exp(self.student.ppf(q))

    def mean(self) -> float:
        return np.inf

    var = mean

"""Lognormal amounts: the normal model for their logarithms."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import scipy
from numpy.typing import ArrayLike

from bayes_models.inputs.rows import Rows
from bayes_models.parameters import Values
from bayes_models.priors import Prior
from bayes_models.reference import Summary
from bayes_models.reference.distributions.base import Closed, Distribution, Numbers
from bayes_models.reference.models import normal
from bayes_models.reference.solution import Solution
from bayes_models.reference.tails import (
    Given,
    Moments,
    Tails,
    exponential_rate,
)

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


def tail_indexes(given: Given) -> Moments:
    """The expected amount is ``exp(mu + sigma2 / 2)``, which outgrows any power of sigma2.

    So however many rows there are, its moments need a prior that falls as ``exp(-rate * sigma2)``.
    """
    priors = given.priors
    on_variance = "sigma2" in priors
    rate = exponential_rate(*((priors["sigma2"], 1) if on_variance else (priors["sigma"], 2)))
    # Far out the variance of mu is sigma2 / size, unless a normal or bounded prior holds it.
    spread = (exponential_rate(priors["mu"], 1) < np.inf) / given.summary["size"]
    cause = (
        "a lognormal mean grows as exp(sigma ** 2 / 2), faster than the posterior of sigma falls "
        "off unless its prior has an upper bound"
    )
    if rate == np.inf:
        return Moments({"mu": given.location("mu", "sigma")})
    with np.errstate(divide="ignore"):
        # The k-th moment of the expected amount exists if (k + spread * k**2) / 2 < rate.
        root = np.sqrt(1 + 8 * rate * spread)
        expected = Tails(upper=4 * rate / (1 + root), zero=(1 + root) / (2 * spread), cause=cause)
    return Moments(
        {"mu": given.location("mu", "sigma")},
        expected=expected,
        outcome=Tails(upper=np.sqrt(2 * rate / (1 + spread)), cause=cause),
    )


def posterior(summary: Summary, priors: Mapping[str, Prior]) -> Solution | None:
    found = normal.posterior(summary, priors)
    if found is None or (of_log := found.predictive) is None:
        return found
    return replace(found, predictive=lambda new: (t := of_log(new)) and _LogStudent(t))


class _LogStudent(Distribution):
    """The exponential of a Student t, which has no finite mean."""

    def __init__(self, student: Distribution) -> None:
        self.student = student

    def logpdf(self, x: ArrayLike) -> Numbers:
        log_x = np.log(np.maximum(x, 1e-300))
        return np.where(np.greater(x, 0), self.student.logpdf(log_x) - log_x, -np.inf)[()]

    def cdf(self, x: ArrayLike) -> Numbers:
        with np.errstate(divide="ignore"):
            return self.student.cdf(np.log(np.maximum(x, 0.0)))

    def ppf(self, q: ArrayLike) -> Numbers:
        return np.exp(self.student.ppf(q))

    def mean(self) -> Numbers:
        return np.array(np.inf)[()]

    var = mean

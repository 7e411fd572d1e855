"""Exponential waits, right-censored. Gamma is conjugate, and predicts by the Lomax."""

from collections.abc import Mapping

import numpy as np
import scipy

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.priors import Prior
from bayes_models.reference import Summary, pool
from bayes_models.reference.censoring import watched_as_before
from bayes_models.reference.conjugate import gamma_update
from bayes_models.reference.distributions.base import Closed
from bayes_models.reference.models import poisson
from bayes_models.reference.solution import Solution
from bayes_models.reference.tails import (
    Given,
    Moments,
)

merge, log_likelihood, tails, starts = pool, poisson.log_likelihood, poisson.tails, poisson.starts


def outcome(rows: Rows, values: Values) -> Closed:
    return Closed(scipy.stats.expon, scale=1 / values["rate"])


def pointwise(rows: Rows, values: Values) -> Array:
    y, scale = rows["y"], 1 / values["rate"]
    return np.where(
        rows["censored"],
        scipy.stats.expon.logsf(y, 0, scale),
        scipy.stats.expon.logpdf(y, 0, scale),
    )


def simulate(rows: Rows, values: Values, rng: np.random.Generator) -> Values:
    waits = rng.exponential(1 / values["rate"], (len(values["rate"]), rows.count))
    return watched_as_before(rows, waits)


def summarise(rows: Rows) -> Summary:
    return {"count": rows.total(1 - rows["censored"]), "time": rows.total(rows["y"])}


def tail_indexes(given: Given) -> Moments:
    wait = given.parameters["rate"].power(-1)
    return Moments(expected=wait, outcome=wait)


def posterior(summary: Summary, priors: Mapping[str, Prior]) -> Solution | None:
    def predictive(shape: Array, rate: Array, new: Rows) -> Closed:
        return Closed(scipy.stats.lomax, shape, scale=rate)

    return gamma_update(priors["rate"], summary["count"], summary["time"], predictive)

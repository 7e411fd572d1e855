"""Gamma amounts of known shape. Gamma is conjugate, and predicts by the beta prime."""

from collections.abc import Mapping

import scipy

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.priors import Prior
from bayes_models.reference import Summary, pool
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
    return Closed(scipy.stats.gamma, rows["shape"], scale=1 / values["rate"])


def summarise(rows: Rows) -> Summary:
    return {"count": rows.total(rows["shape"]), "time": rows.total(rows["y"])}


def tail_indexes(given: Given) -> Moments:
    amount = given.parameters["rate"].power(-1)
    return Moments(expected=amount, outcome=amount)


def posterior(summary: Summary, priors: Mapping[str, Prior]) -> Solution | None:
    def predictive(shape: Array, rate: Array, new: Rows) -> Closed:
        return Closed(scipy.stats.betaprime, new["shape"][0], shape, scale=rate)

    return gamma_update(priors["rate"], summary["count"], summary["time"], predictive)

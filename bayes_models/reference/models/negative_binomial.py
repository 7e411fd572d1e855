"""Failures before the r-th success. Beta is conjugate: it predicts the beta negative binomial."""

from collections.abc import Mapping

import numpy as np
import scipy

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.priors import Prior
from bayes_models.reference import Summary, pool
from bayes_models.reference.conjugate import beta_update
from bayes_models.reference.distributions.base import Closed
from bayes_models.reference.models import binomial
from bayes_models.reference.solution import Solution
from bayes_models.reference.tails import (
    Given,
    Moments,
    Tails,
)

merge, log_likelihood, starts = pool, binomial.log_likelihood, binomial.starts


def _r(rows: Rows) -> Array:
    return rows["r"] if "r" in rows.values else np.ones(rows.count)


def outcome(rows: Rows, values: Values) -> Closed:
    return Closed(scipy.stats.nbinom, _r(rows), values["theta"])


def summarise(rows: Rows) -> Summary:
    return {"hits": rows.total(_r(rows)), "misses": rows.total(rows["y"])}


def tail_indexes(given: Given) -> Moments:
    """The expected failures go as (1 - theta) / theta."""
    theta, prior = given.proportion("theta", given.summary["hits"]), given.priors["theta"]
    near_one = prior["beta"] if prior.family == "Beta" else 1.0
    failures = Tails(upper=theta.zero, zero=given.summary["misses"] + near_one)
    return Moments({"theta": theta}, expected=failures, outcome=failures)


def posterior(summary: Summary, priors: Mapping[str, Prior]) -> Solution | None:
    def predictive(a: Array, b: Array, new: Rows) -> Closed | None:
        # SciPy has it for a whole number of successes only.
        return Closed(scipy.stats.betanbinom, _r(new)[0], a, b) if _r(new)[0].is_integer() else None

    return beta_update(priors["theta"], summary["hits"], summary["misses"], predictive)

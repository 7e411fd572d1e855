"""Poisson counts. Gamma is conjugate, and predicts by the negative binomial."""

from collections.abc import Mapping

import numpy as np
import scipy
from scipy.special import xlog1py, xlogy

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.priors import Prior
from bayes_models.reference import Guess, Summary, pool
from bayes_models.reference.conjugate import gamma_update
from bayes_models.reference.distributions.base import Closed
from bayes_models.reference.solution import Solution
from bayes_models.reference.tails import (
    Given,
    Moments,
)

merge = pool


def outcome(rows: Rows, values: Values) -> Closed:
    return Closed(scipy.stats.poisson, values["rate"] * rows["exposure"])


def summarise(rows: Rows) -> Summary:
    return {"count": rows.total(rows["y"]), "time": rows.total(rows["exposure"])}


def log_likelihood(summary: Summary, values: Values) -> Array:
    """Less its maximum, since terms of 1e11 would leave few digits for the differences."""
    count, expected = summary["count"], summary["time"] * values["rate"]
    if not summary["time"]:
        return xlogy(count, values["rate"])
    near = xlog1py(count, (expected - count) / (count or 1))
    far = xlogy(count, expected / (count or 1))
    return np.where(expected > count / 2, near, far) - (expected - count)


def tails(summary: Summary, priors: Mapping[str, Prior]) -> Summary:
    return {"rate": (summary["count"], np.where(summary["time"] > 0, -np.inf, summary["count"]))}


def tail_indexes(given: Given) -> Moments:
    return Moments(expected=given.parameters["rate"], outcome=given.parameters["rate"])


def starts(summary: Summary) -> list[Guess]:
    return [{"rate": (summary["count"] + 1) / (summary["time"] or 1)}]


def posterior(summary: Summary, priors: Mapping[str, Prior]) -> Solution | None:
    def predictive(shape: Array, rate: Array, new: Rows) -> Closed:
        return Closed(scipy.stats.nbinom, shape, rate / (rate + new["exposure"][0]))

    return gamma_update(priors["rate"], summary["count"], summary["time"], predictive)

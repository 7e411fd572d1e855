"""Binomial rows. Beta is conjugate, and predicts by the beta-binomial."""

from collections.abc import Mapping

import scipy
from scipy.special import xlog1py, xlogy

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.priors import Prior
from bayes_models.reference import Guess, Summary, pool
from bayes_models.reference.conjugate import beta_update
from bayes_models.reference.distributions.base import Closed
from bayes_models.reference.solution import Solution
from bayes_models.reference.tails import (
    Given,
    Moments,
)

merge = pool


def outcome(rows: Rows, values: Values) -> Closed:
    return Closed(scipy.stats.binom, rows["n"], values["theta"])


def summarise(rows: Rows) -> Summary:
    hits = rows.total(rows["y"])
    return {"hits": hits, "misses": rows.total(rows["n"]) - hits}


def log_likelihood(summary: Summary, values: Values) -> Array:
    return xlogy(summary["hits"], values["theta"]) + xlog1py(summary["misses"], -values["theta"])


def tail_indexes(given: Given) -> Moments:
    theta = given.proportion("theta", given.summary["hits"])
    return Moments({"theta": theta}, expected=theta)


def starts(summary: Summary) -> list[Guess]:
    return [{"theta": (summary["hits"] + 1) / (summary["hits"] + summary["misses"] + 2)}]


def posterior(summary: Summary, priors: Mapping[str, Prior]) -> Solution | None:
    def predictive(a: Array, b: Array, new: Rows) -> Closed:
        return Closed(scipy.stats.betabinom, new["n"][0], a, b)

    return beta_update(priors["theta"], summary["hits"], summary["misses"], predictive)

"""Binomial groups with Beta proportions: each group is beta-binomial."""

from collections.abc import Mapping

import numpy as np
import scipy
from scipy.special import betaln

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.priors import Prior
from bayes_models.reference import Guess, Summary
from bayes_models.reference.conjugate import sum_of_log_rising
from bayes_models.reference.distributions.base import Closed
from bayes_models.reference.tails import (
    Given,
    Moments,
    Tails,
)


def outcome(rows: Rows, values: Values) -> Closed:
    return Closed(scipy.stats.binom, rows["n"], values["theta"])


def _shapes(values: Values) -> tuple[Array, Array]:
    return values["mean"] * values["concentration"], (1 - values["mean"]) * values["concentration"]


def population(rows: Rows, values: Values) -> Closed:
    return Closed(scipy.stats.beta, *_shapes(values))


def summarise(rows: Rows) -> Summary:
    return {"hits": rows.total(rows["y"], "group"), "trials": rows.total(rows["n"], "group")}


def log_likelihood(summary: Summary, values: Values) -> Array:
    hits, trials = summary["hits"], summary["trials"]
    a, b = _shapes(values)
    return (
        sum_of_log_rising(a, hits)
        + sum_of_log_rising(b, trials - hits)
        - sum_of_log_rising(a + b, trials)
    )


def conditional(summary: Summary, values: Values, level: slice | list[int]) -> Closed:
    a, b = _shapes(values)
    hits, trials = summary["hits"][level], summary["trials"][level]
    return Closed(scipy.stats.beta, a + hits, b + (trials - hits))


def constant(rows: Rows) -> float:
    return -np.sum(np.log1p(rows["n"]) + betaln(rows["y"] + 1, rows["n"] - rows["y"] + 1))


def tails(summary: Summary, priors: Mapping[str, Prior]) -> Summary:
    mixed = (summary["hits"] > 0) & (summary["hits"] < summary["trials"])
    return {"concentration": (mixed.sum(), 0)}


def tail_indexes(given: Given) -> Moments:
    prior_hits = given.lowest("mean") * given.lowest("concentration")
    hits = given.summary["hits"]
    mean = given.proportion("mean", int(np.count_nonzero(hits)))
    return Moments({"mean": mean, "theta": Tails(zero=prior_hits + hits)})


def starts(summary: Summary) -> list[Guess]:
    mean = (summary["hits"].sum() + 1) / (summary["trials"].sum() + 2)
    return [{"mean": mean, "concentration": np.float64(10)}]

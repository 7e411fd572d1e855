"""Counts by category. Dirichlet is conjugate, and each share is Beta."""

from collections.abc import Mapping

import numpy as np
import scipy
from scipy.special import gammaln, xlogy

from bayes_models.errors import DataError
from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.priors import Prior
from bayes_models.reference import Summary
from bayes_models.reference.distributions.base import Closed
from bayes_models.reference.solution import Solution
from bayes_models.reference.tails import (
    Given,
    Moments,
    Tails,
)


def outcome(rows: Rows, values: Values) -> Closed:
    """Each row's count on its own, out of all the observations."""
    return Closed(scipy.stats.binom, rows["y"].sum(), values["theta"])


def pointwise(rows: Rows, values: Values) -> Array:
    return xlogy(rows["y"], values["theta"])


def simulate(rows: Rows, values: Values, rng: np.random.Generator) -> Values:
    """New counts by category, shared evenly among the rows of each category."""
    rows_in = np.bincount(rows["category"])[rows["category"]]
    chances = values["theta"] / rows_in
    drawn = rng.multinomial(int(rows["y"].sum()), chances / chances.sum(axis=1, keepdims=True))
    return {"y": drawn.astype(float)}


def summarise(rows: Rows) -> Summary:
    if len(rows.levels["category"]) < 2:
        raise DataError("y has only one category. Give counts for two or more, zeros included.")
    return {"counts": rows.total(rows["y"], "category")}


def log_likelihood(summary: Summary, values: Values) -> Array:
    return xlogy(summary["counts"], values["theta"]).sum(axis=-1)


def constant(rows: Rows) -> float:
    counts = summarise(rows)["counts"]
    return gammaln(counts.sum() + 1) - gammaln(counts + 1).sum()


def tail_indexes(given: Given) -> Moments:
    return Moments({"theta": Tails(zero=given.priors["theta"]["a"] + given.summary["counts"])})


def posterior(summary: Summary, priors: Mapping[str, Prior]) -> Solution | None:
    start = np.array(priors["theta"]["a"])
    a = start + summary["counts"]
    return Solution(
        {"theta": Closed(scipy.stats.beta, a, a.sum() - a)},
        log_integral=(gammaln(a) - gammaln(start)).sum() - gammaln(a.sum()) + gammaln(start.sum()),
        sampler=lambda size, rng: {"theta": rng.dirichlet(a, size)},
        predictive=lambda new: Closed(scipy.stats.betabinom, new["y"].sum(), a, a.sum() - a),
    )

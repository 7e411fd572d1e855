"""Normal estimates of normal group means: each group is normal with both variances."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import scipy

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.priors import Prior
from bayes_models.reference import Guess, Summary
from bayes_models.reference.distributions.base import Closed
from bayes_models.reference.models import normal
from bayes_models.reference.tails import (
    FEW_GROUPS,
    Given,
    Moments,
)


def outcome(rows: Rows, values: Values) -> Closed:
    return Closed(scipy.stats.norm, values["theta"], rows["sigma"])


def population(rows: Rows, values: Values) -> Closed:
    return Closed(scipy.stats.norm, values["mu"], values["tau"])


def summarise(rows: Rows) -> Summary:
    return normal.describe(rows, rows["y"], 1 / np.square(rows["sigma"]), "group")


def log_likelihood(summary: Summary, values: Values) -> Array:
    sd = np.hypot(values["tau"][:, None], summary["size"] ** -0.5)
    return scipy.stats.norm.logpdf(summary["centre"], values["mu"][:, None], sd).sum(axis=1)


def conditional(summary: Summary, values: Values, level: slice | list[int]) -> Closed:
    centre, size = summary["centre"][level], summary["size"][level]
    precision = size + values["tau"] ** -2
    return Closed(
        scipy.stats.norm, values["mu"] + (centre - values["mu"]) * size / precision, precision**-0.5
    )


def constant(rows: Rows) -> float:
    groups = summarise(rows)
    within = scipy.stats.norm.logpdf(
        rows["y"], groups["centre"][rows["group"]], rows["sigma"]
    ).sum()
    return within - scipy.stats.norm.logpdf(0, 0, groups["size"] ** -0.5).sum()


def tails(summary: Summary, priors: Mapping[str, Prior]) -> Summary:
    return {"tau": (0, (not priors["mu"].proper) - len(summary["size"]))}


def tail_indexes(given: Given) -> Moments:
    tau = replace(given.parameters["tau"], cause=FEW_GROUPS)
    mu = replace(given.location("mu", "tau"), cause=FEW_GROUPS)
    new = mu.plus(tau.times_noise())
    return Moments({"mu": mu, "tau": tau}, new_expected=new, new_outcome=new)


def starts(summary: Summary) -> list[Guess]:
    return [{"mu": summary["centre"].mean(), "tau": np.ptp(summary["centre"]) or 1.0}]

"""Poisson groups with Gamma rates: each group is negative binomial."""

from collections.abc import Mapping

import numpy as np
import scipy
from scipy.special import gammaln, xlog1py, xlogy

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
    prior_tails,
)


def outcome(rows: Rows, values: Values) -> Closed:
    return Closed(scipy.stats.poisson, values["rate"] * rows["exposure"])


def population(rows: Rows, values: Values) -> Closed:
    return Closed(scipy.stats.gamma, values["shape"], scale=values["mean"] / values["shape"])


def summarise(rows: Rows) -> Summary:
    return {"count": rows.total(rows["y"], "group"), "time": rows.total(rows["exposure"], "group")}


def log_likelihood(summary: Summary, values: Values) -> Array:
    shape, scale = values["shape"][:, None], (values["mean"] / values["shape"])[:, None]
    count, time = summary["count"], summary["time"]
    each = -xlog1py(shape, scale * time) - xlogy(count, 1 / scale + time)
    return sum_of_log_rising(values["shape"], count) + each.sum(axis=1)


def conditional(summary: Summary, values: Values, level: slice | list[int]) -> Closed:
    rate = values["shape"] / values["mean"] + summary["time"][level]
    return Closed(scipy.stats.gamma, values["shape"] + summary["count"][level], scale=1 / rate)


def constant(rows: Rows) -> float:
    return np.sum(xlogy(rows["y"], rows["exposure"]) - gammaln(rows["y"] + 1))


def tails(summary: Summary, priors: Mapping[str, Prior]) -> Summary:
    far = -np.inf if summary["time"].any() else 0
    return {"mean": (summary["count"].sum(), far), "shape": (np.count_nonzero(summary["count"]), 0)}


def tail_indexes(given: Given) -> Moments:
    """Given the shape, each group's likelihood falls as ``mean ** -shape``."""
    shape, groups = given.lowest("shape"), np.count_nonzero(given.summary["time"])
    mean = Tails(
        upper=prior_tails(given.priors["mean"]).upper + groups * shape,
        zero=prior_tails(given.priors["mean"]).zero + given.summary["count"].sum(),
        cause="a few groups that may differ widely leave a long tail on their mean",
        nearly=True,
    )
    rate = Tails(zero=shape + given.summary["count"])
    return Moments({"mean": mean, "rate": rate}, new_expected=mean, new_outcome=mean)


def starts(summary: Summary) -> list[Guess]:
    return [{"mean": (summary["count"].sum() + 1) / (summary["time"].sum() or 1)}]

"""Poisson counts with one change of rate. Under Gamma priors every changepoint is enumerated."""

from collections.abc import Mapping

import numpy as np
import scipy
from scipy.special import gammaln

from bayes_models.errors import DataError
from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.priors import Prior
from bayes_models.reference import Guess, Summary
from bayes_models.reference.conjugate import (
    as_gamma,
    log_gamma_integral,
)
from bayes_models.reference.distributions.base import Closed, Distribution
from bayes_models.reference.distributions.mixtures import Mixture, Points, heaviest
from bayes_models.reference.solution import Solution
from bayes_models.reference.tails import (
    Given,
    Moments,
)

_RATES = ("rate_before", "rate_after")


def outcome(rows: Rows, values: Values) -> Closed:
    """Rows without a ``time`` of their own are the series itself, in order."""
    time = rows.values.get("time", np.arange(rows.count))
    early = time < values["changepoint"]
    return Closed(scipy.stats.poisson, np.where(early, values["rate_before"], values["rate_after"]))


def population(rows: Rows, values: Values) -> Closed:
    return Closed(scipy.stats.randint, 1, rows.count)


def summarise(rows: Rows) -> Summary:
    """The count and length of each side, as (side, changepoint)."""
    if rows.count < 2:
        raise DataError("y needs at least two rows for its rate to change between them.")
    counts = [np.add.accumulate(rows["y"])[:-1], np.add.accumulate(rows["y"][::-1])[-2::-1]]
    lengths = np.arange(1.0, rows.count)
    return {"counts": np.array(counts), "lengths": np.array([lengths, lengths[::-1]])}


def _joint(summary: Summary, values: Values) -> Array:
    """The log likelihood and the uniform prior, as (point, changepoint)."""
    rates = np.stack([np.ravel(values[name]) for name in _RATES], axis=-1)
    each = np.log(np.maximum(rates, 1e-320)) @ summary["counts"] - rates @ summary["lengths"]
    return each - np.log(each.shape[1])


def log_likelihood(summary: Summary, values: Values) -> Array:
    each = _joint(summary, values)
    top = each.max(axis=1)
    return top + np.log(np.exp(each - top[:, None]).sum(axis=1))


def conditional(summary: Summary, values: Values, level: slice | list[int]) -> tuple[Array, Array]:
    chances = np.exp(_joint(summary, values) - log_likelihood(summary, values)[:, None])
    return summary["lengths"][0], chances


def constant(rows: Rows) -> float:
    return -gammaln(rows["y"] + 1).sum()


def tails(summary: Summary, priors: Mapping[str, Prior]) -> Summary:
    return {name: (x.min(), -np.inf) for name, x in zip(_RATES, summary["counts"], strict=True)}


def tail_indexes(given: Given) -> Moments:
    before, after = (given.parameters[name] for name in _RATES)
    return Moments(expected=before.plus(after), outcome=before.plus(after))


def starts(summary: Summary) -> list[Guess]:
    shapes = summary["counts"] + 1
    fit = np.pad(
        log_gamma_integral(shapes, summary["lengths"]).sum(axis=0), 1, constant_values=-np.inf
    )
    tops = np.flatnonzero((fit[1:-1] >= fit[:-2]) & (fit[1:-1] > fit[2:]))
    best = tops[np.argsort(-fit[1 + tops])][:12]
    return [dict(zip(_RATES, (shapes / summary["lengths"])[:, i], strict=True)) for i in best]


def posterior(summary: Summary, priors: Mapping[str, Prior]) -> Solution | None:
    before, after = (as_gamma(priors[name]) for name in _RATES)
    if before is None or after is None:
        return None
    start = np.array([before, after])
    shapes, rates = start[:, :1] + summary["counts"], start[:, 1:] + summary["lengths"]
    log_chances = log_gamma_integral(shapes, rates).sum(axis=0)
    total = np.logaddexp.reduce(log_chances)
    chances, changepoints = np.exp(log_chances - total), summary["lengths"][0]
    kept = heaviest(chances, 1e-13)
    both = Closed(scipy.stats.gamma, shapes, scale=1 / rates)
    sides = {name: both[i, kept] for i, name in enumerate(_RATES)}

    def sampler(size: int, rng: np.random.Generator) -> Values:
        i = rng.choice(len(kept), size, p=chances[kept] / chances[kept].sum())
        drawn = {name: side[i].rvs(None, rng) for name, side in sides.items()}
        return {**drawn, "changepoint": changepoints[kept[i]]}

    marginals: dict[str, Distribution] = {
        name: Mixture(side, chances[kept]) for name, side in sides.items()
    }
    return Solution(
        {**marginals, "changepoint": Points(changepoints, chances, discrete=True)},
        "enumeration",
        total - np.log(len(chances)) - log_gamma_integral(*start.T).sum(),
        sampler,
    )

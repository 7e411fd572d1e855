"""Populations with a known truth, for the coverage study. They share no code with the package.

In each, ``arm`` adds `Design.effect` to a linear predictor and ``x`` has a slope of 0.4. Neither is
drawn from a prior. A family is one line of `FAMILIES`, and every feature of `Design` applies to it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit, softmax

SLOPE, SHAPE, TIME = 0.4, 1.5, 2.0
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(15)


@dataclass(frozen=True)
class Family:
    """``outcome(eta, size)`` is a SciPy distribution, or the chances of categories."""

    outcome: Callable
    intercept: float = 0.5
    #: What makes a zero: "hurdle" or "inflated".
    zeros: str = ""


def _negative_binomial(eta, size):
    return stats.nbinom(2, 2 / (2 + size * np.exp(eta)))


def _poisson(eta, size):
    return stats.poisson(size * np.exp(eta))


def _gamma(eta, size):
    return stats.gamma(2, scale=np.exp(eta) / 2)


def _lognormal(eta, size):
    return stats.lognorm(0.8, scale=np.exp(eta))


def _ordered(eta, count):
    cuts = stats.logistic.ppf(np.arange(1, count) / count) * 1.15 + 0.7
    return np.diff(expit(cuts - eta[..., None]), prepend=0, append=1)


def _unordered(eta, count):
    return softmax(eta[..., None] * np.linspace(-1, 1, count), axis=-1)


FAMILIES = {
    "linear": Family(lambda eta, size: stats.norm(eta, 1), 5),
    "robust_linear": Family(lambda eta, size: stats.t(4, eta), 5),
    "logistic": Family(lambda eta, size: stats.binom(size.astype(int), expit(eta)), -0.8),
    "beta_binomial_regression": Family(
        lambda eta, size: stats.betabinom(size.astype(int), 12 * expit(eta), 12 * expit(-eta)), -0.8
    ),
    "beta_regression": Family(
        lambda eta, size: stats.beta(12 * expit(eta), 12 * expit(-eta)), -0.3
    ),
    "poisson_regression": Family(_poisson),
    "negative_binomial_regression": Family(_negative_binomial),
    "zero_inflated_poisson": Family(_poisson, 1, "inflated"),
    "zero_inflated_negative_binomial": Family(_negative_binomial, 1.5, "inflated"),
    "hurdle_poisson": Family(_poisson, zeros="hurdle"),
    "hurdle_negative_binomial": Family(_negative_binomial, zeros="hurdle"),
    "hurdle_gamma": Family(_gamma, zeros="hurdle"),
    "hurdle_lognormal": Family(_lognormal, zeros="hurdle"),
    "gamma_regression": Family(_gamma),
    "lognormal_regression": Family(_lognormal),
    "weibull_regression": Family(lambda eta, size: stats.weibull_min(SHAPE, scale=np.exp(eta))),
    "exponential_regression": Family(lambda eta, size: stats.expon(scale=np.exp(-eta)), -1),
    "ordinal": Family(_ordered),
    "categorical": Family(_unordered, 0),
}


@dataclass(frozen=True)
class Design:
    """How one study's data come about, and how it is fitted."""

    model: str
    rows: int
    effect: float = 0.5
    #: Whether equal rows are merged into one with a frequency, or for "n" with trials.
    aggregated: str = ""
    #: Whether rows differ in their trials or exposure, and more so in one arm.
    sized: bool = False
    #: With ``slopes``, the arm's effect differs between the groups too.
    groups: int = 0
    slopes: bool = False
    #: Sampling that depends on the outcome, with its weights; clusters that the model leaves out.
    weighted: bool = False
    clusters: int = 0
    strata: bool = False
    censored: bool = False
    categories: int = 0
    #: Each row is a study with a known error, and there is no predictor.
    studies: bool = False
    #: The smooth that x is fitted by, "s" or "gp", if it acts through a wave.
    curved: str = ""

    def __str__(self):
        given = [(name, x) for name, x in list(vars(self).items())[3:] if x]
        words = [name if x is True else f"{name} {x}" for name, x in given]
        return ", ".join([self.model, f"{self.rows} rows", *words])

    @property
    def family(self):
        return FAMILIES[self.model]

    @property
    def sds(self):
        """Of the groups' or clusters' intercepts, and of their effects of the arm."""
        return 0.5 * bool(self.groups or self.clusters), 0.4 * self.slopes

    def eta(self, table):
        along = np.sin(2 * table["x"]) if self.curved else table["x"]
        return (
            self.family.intercept + self.effect * (table["arm"] == "B") + SLOPE * along
        ).to_numpy()

    def zero(self, table, eta, size):
        """The chance of a family's own zero. With an exposure, a hurdle is no obstacle at all."""
        if self.family.zeros == "hurdle" and self.sized:
            return self.family.outcome(eta, size).pmf(0)
        if self.family.zeros == "hurdle":
            return expit(0.3 - 0.6 * (table["arm"] == "B") - 0.3 * table["x"]).to_numpy()
        return np.full(len(table), 0.25 * bool(self.family.zeros))

    def draw(self, rng):
        """The table, the arguments of `bm.fit`, and how much each row is of the population."""
        if self.studies:
            errors = rng.uniform(0.1, 0.5, self.rows)
            y = rng.normal(self.effect, np.hypot(errors, 0.25))
            return pd.DataFrame({"y": y, "se": errors}), {"formula": "y ~ 1", "se": "se"}, None
        count = self.rows * (2 if self.weighted else 1)
        table = pd.DataFrame({"x": rng.normal(size=count), "size": 1.0})
        table["x"] = table["x"].round().clip(-2, 2) if self.aggregated else table["x"]
        table["arm"] = np.where(rng.random(count) < expit(0.5 * table["x"]), "B", "A")
        call = {"formula": f"y ~ arm + {self.curved}(x)" if self.curved else "y ~ arm + x"}
        if self.sized:
            is_trials = self.model in ("logistic", "beta_binomial_regression")
            size = rng.uniform(0.5, 2, count) * np.where(table["arm"] == "B", 1.5, 1)
            table["size"] = np.round(8 * size) if is_trials else size
            call["n" if is_trials else "exposure"] = "size"
        levels = self.groups or self.clusters or 1
        table["g"] = rng.integers(levels, size=count)
        effects = rng.normal(0, self.sds, (levels, 2))[table["g"]]
        eta = self.eta(table) + effects[:, 0] + effects[:, 1] * (table["arm"] == "B").to_numpy()
        table["y"] = self._outcomes(table, eta, rng)
        if self.groups:
            call["formula"] += " + (1 + arm | g)" if self.slopes else " + (1 | g)"
        if self.censored:
            ends = rng.uniform(0.5, 4, count)
            table["seen"], table["y"] = table["y"] <= ends, np.minimum(table["y"], ends)
            call["event"] = "seen"
        table["w"] = 1.0
        if self.weighted:
            chance = np.where(table["y"] > table["y"].mean(), 0.75, 0.3)
            table["w"] = 1000 / chance
            table, call["sampling_weights"] = table[rng.random(count) < chance], "w"
        if self.clusters:
            call["cluster"] = "g"
        if self.strata:
            table["stratum"], call["strata"] = table["g"] % 4, "stratum"
        people = table["w"] * table["size"]
        return (*self._aggregated(table, call), table.assign(people=people))

    def _outcomes(self, table, eta, rng):
        size = table["size"].to_numpy()
        if self.categories:
            chances = self.family.outcome(eta, self.categories)
            return (chances.cumsum(axis=1)[:, :-1] < rng.random((len(eta), 1))).sum(axis=1)
        outcome = self.family.outcome(eta, size)
        if self.family.zeros == "hurdle":
            y = outcome.ppf(rng.uniform(outcome.cdf(0), 1))
        else:
            y = outcome.rvs(len(eta), rng)
        return y * (rng.random(len(eta)) >= self.zero(table, eta, size))

    def _aggregated(self, table, call):
        keys = ["arm", "x", "g", "w", "size", *["stratum"] * self.strata]
        if self.aggregated == "n":
            totals = table.groupby(keys, as_index=False).agg(y=("y", "sum"), n=("y", "size"))
            return totals, {**call, "n": "n"}
        if self.aggregated:
            counted = table.groupby([*keys, "y"]).size().rename("times").reset_index()
            return counted, {**call, "frequency": "times"}
        return table, call

    @property
    def quantity(self):
        """The arguments that say what is compared: a mean, unless there is none to be had."""
        if self.censored:
            return {"times": [TIME]}
        return {"kind": "score"} if self.model == "ordinal" else {}

    def truth(self, table, labels):
        """That quantity, averaged over the table's people and over the population of groups."""
        size, total = table["size"].to_numpy(), 0.0
        sd = np.hypot(self.sds[0], self.sds[1] * (table["arm"] == "B").to_numpy())
        for node, weight in (
            zip(_NODES, _WEIGHTS, strict=True) if sd.any() else [(0, _WEIGHTS.sum())]
        ):
            eta = self.eta(table) + sd * node
            if self.model == "ordinal":
                value = self.family.outcome(eta, self.categories) @ np.arange(self.categories)
            elif self.categories:
                value = self.family.outcome(eta, self.categories)[:, labels[-1]]
            elif self.censored:
                value = self.family.outcome(eta, size).sf(TIME)
            else:
                outcome = self.family.outcome(eta, size)
                value = outcome.mean() * (1 - self.zero(table, eta, size)) / size
                value = value / outcome.sf(0) if self.family.zeros == "hurdle" else value
            total += weight / _WEIGHTS.sum() * np.average(value, weights=table["people"])
        return total

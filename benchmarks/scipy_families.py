"""The families that statsmodels lacks in part or in whole, from SciPy's distributions alone.

They give data, and the likelihoods to maximise, for the prior study and for the tests.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special, stats


@dataclass(frozen=True)
class Family:
    """Its methods take the predictor, the parameters by name, and any exposure or trials."""

    dist: object
    #: The arguments of ``dist``, from the inverse link, the size, and the parameter ``spread``.
    arguments: Callable
    spread: str | None = None
    #: "inflated" or "hurdle".
    zeros: str | None = None
    #: The input that gives the size of each row.
    size: str | None = None
    inverse_link: Callable = np.exp
    censored: bool = False

    @property
    def parameters(self):
        return [name for name in (self.zeros and "zero", self.spread) if name]

    @property
    def discrete(self):
        return isinstance(self.dist, stats.rv_discrete)

    def _arguments(self, eta, values, size):
        return self.arguments(self.inverse_link(eta), size, values.get(self.spread))

    def _above_zero(self, arguments):
        """The chance that is left of the distribution, once a hurdle has cut off its zeros."""
        cuts = self.zeros == "hurdle" and self.discrete
        return -np.expm1(self.dist.logpmf(0, *arguments)) if cuts else 1.0

    def draw(self, eta, values, size, rng):
        arguments = self._arguments(eta, values, size)
        if self.zeros == "hurdle":
            y = self.dist.isf(rng.random(len(eta)) * self._above_zero(arguments), *arguments)
        else:
            y = self.dist.rvs(*arguments, random_state=rng)
        return np.where(rng.random(len(eta)) < values.get("zero", 0), 0, y)

    def mean(self, eta, values, size=1):
        arguments = self._arguments(eta, values, size)
        above = self.dist.mean(*arguments) / self._above_zero(arguments)
        return (1 - values.get("zero", 0)) * above

    def log_likelihood(self, y, eta, values, size=1, censored=False):
        """Of each row."""
        arguments, zero = self._arguments(eta, values, size), values.get("zero")
        found = (self.dist.logpmf if self.discrete else self.dist.logpdf)(y, *arguments)
        if np.any(censored):
            return np.where(censored, self.dist.logsf(y, *arguments), found)
        if self.zeros is None:
            return found
        found = found + np.log1p(-zero) - np.log(self._above_zero(arguments))
        by_chance = np.exp(found) if self.zeros == "inflated" else 0
        return np.where(y == 0, np.log(zero + by_chance), found)


_POISSON = stats.poisson, lambda rate, t, _: (t * rate,)
_NEGATIVE_BINOMIAL = stats.nbinom, lambda rate, t, a: (a, a / (a + t * rate)), "alpha"
_GAMMA = stats.gamma, lambda mean, _, shape: (shape, 0, mean / shape), "shape"
_LOGNORMAL = stats.lognorm, lambda median, _, sigma: (sigma, 0, median), "sigma"
_ON_LOG_ODDS = {"spread": "concentration", "inverse_link": special.expit}
FAMILIES = {
    "zero_inflated_poisson": Family(*_POISSON, zeros="inflated", size="exposure"),
    "zero_inflated_negative_binomial": Family(*_NEGATIVE_BINOMIAL, "inflated", "exposure"),
    "hurdle_poisson": Family(*_POISSON, zeros="hurdle", size="exposure"),
    "hurdle_negative_binomial": Family(*_NEGATIVE_BINOMIAL, "hurdle", "exposure"),
    "hurdle_lognormal": Family(*_LOGNORMAL, "hurdle"),
    "hurdle_gamma": Family(*_GAMMA, "hurdle"),
    "gamma_regression": Family(*_GAMMA),
    "beta_regression": Family(stats.beta, lambda p, _, c: (c * p, c * (1 - p)), **_ON_LOG_ODDS),
    "beta_binomial_regression": Family(
        stats.betabinom, lambda p, n, c: (n, c * p, c * (1 - p)), size="n", **_ON_LOG_ODDS
    ),
    "weibull_regression": Family(
        stats.weibull_min, lambda scale, _, shape: (shape, 0, scale), "shape", censored=True
    ),
    "lognormal_regression": Family(*_LOGNORMAL, censored=True),
}

"""The reference side's own map from the real line to each parameter's range."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, log_expit

from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.problem import Problem
from bayes_models.reference.density import completed, log_prior


@dataclass(frozen=True)
class Range:
    """An increasing map onto the values between two ends, which may be infinite."""

    lower: float
    upper: float

    @property
    def _bounded(self) -> tuple[bool, bool]:
        return self.lower > -np.inf, self.upper < np.inf

    @property
    def reach(self) -> float:
        """How far out the map stays usable."""
        return 300.0 if any(self._bounded) else 1e150

    def value(self, u: Any) -> Any:
        """x from u."""
        match self._bounded:
            case True, True:
                return self.lower + (self.upper - self.lower) * expit(u)
            case True, False:
                return self.lower + np.exp(u)
            case False, True:
                return self.upper - np.exp(-u)
        return u

    def position(self, x: Any) -> Any:
        """u from x."""
        if not any(self._bounded):
            return np.asarray(x, np.float64)
        x = np.clip(x, self.lower, self.upper)
        with np.errstate(divide="ignore"):
            above = np.log(x - self.lower) if self._bounded[0] else 0
            return above - (np.log(self.upper - x) if self._bounded[1] else 0)

    def log_slope(self, u: Any) -> Any:
        """log dx/du."""
        if all(self._bounded):
            return np.log(self.upper - self.lower) + log_expit(u) + log_expit(-u)
        return u * (self._bounded[0] - self._bounded[1])


class Coordinates:
    """Points, as rows of u, for a problem whose sampled parameters are single numbers."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.names = problem, problem.sampled
        self.ranges = [Range(*problem.priors[name].support) for name in self.names]

    def values(self, points: Array) -> Values:
        """The parameters at each point."""
        named = zip(self.names, self.ranges, points.T, strict=True)
        return completed(self.problem, {name: each.value(u) for name, each, u in named})

    def points(self, values: Values) -> Array:
        """The points with these parameters."""
        named = zip(self.names, self.ranges, strict=True)
        return np.stack([each.position(np.ravel(values[name])) for name, each in named], axis=-1)

    def log_prior(self, points: Array) -> Array:
        """The prior's density of u."""
        slopes = sum(each.log_slope(u) for each, u in zip(self.ranges, points.T, strict=True))
        return log_prior(self.problem, self.values(points)) + slopes

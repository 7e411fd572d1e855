"""The reference side's own maps from unconstrained coordinates ``u`` to the parameters.

They are the usual ones: see "Constraint Transforms" in the Stan Reference Manual.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit, log_softmax

from bayes_models.inputs.rows import Array
from bayes_models.parameters import Parameter, Values
from bayes_models.problem import Problem
from bayes_models.reference.density import completed, log_likelihood, log_prior
from bayes_models.reference.integration.optimisers import LogDensity


@dataclass(frozen=True)
class Range:
    """An increasing map from the real line onto the values between two ends, finite or not."""

    lower: float
    upper: float

    @property
    def _bounded(self) -> tuple[bool, bool]:
        return self.lower > -np.inf, self.upper < np.inf

    @property
    def reach(self) -> float:
        """The largest u at which the map does not overflow."""
        return 300.0 if any(self._bounded) else 1e150

    def value(self, u: ArrayLike) -> Array:
        """x from u."""
        u = np.asarray(u)
        match self._bounded:
            case True, True:
                return self.lower + (self.upper - self.lower) * expit(u)
            case True, False:
                return self.lower + np.exp(u)
            case False, True:
                return self.upper - np.exp(-u)
        return u[()]

    def position(self, x: ArrayLike) -> Array:
        """u from x."""
        x = np.asarray(x, np.float64)
        if not any(self._bounded):
            return x
        x = np.clip(x, self.lower, self.upper)
        with np.errstate(divide="ignore"):
            above = np.log(x - self.lower) if self._bounded[0] else np.zeros_like(x)
            return above - (np.log(self.upper - x) if self._bounded[1] else 0)

    def log_slope(self, u: Array) -> Array:
        """log dx/du."""
        if all(self._bounded):
            return np.log(self.upper - self.lower) + log_expit(u) + log_expit(-u)
        return u * (self._bounded[0] - self._bounded[1])


class Transform(Protocol):
    """The map for one parameter, or one matrix of correlations. ``u`` is (point, coordinate)."""

    @property
    def labels(self) -> list[str]:
        """For each coordinate, the summary row that it moves."""

    def values(self, u: Array) -> Values:
        """The parameters at u."""

    def position(self, values: Values) -> Array:
        """The way back."""

    def log_jacobian(self, u: Array) -> Array:
        """log |d parameters / d u| at each point."""


@dataclass(frozen=True)
class Elementwise:
    """A number, or each element of a vector or matrix on its own."""

    parameter: Parameter
    range: Range

    @property
    def labels(self) -> list[str]:
        return self.parameter.labels()

    def values(self, u: Array) -> Values:
        return {self.parameter.name: self.range.value(u if self.parameter.axes else u[:, 0])}

    def position(self, values: Values) -> Array:
        return self.range.position(np.reshape(values[self.parameter.name], (-1, len(self.labels))))

    def log_jacobian(self, u: Array) -> Array:
        return self.range.log_slope(u).sum(axis=1)


class Ordered(Elementwise):
    """The first element, and the log of each step up."""

    def values(self, u: Array) -> Values:
        return super().values(self._increasing(u))

    def position(self, values: Values) -> Array:
        increasing = super().position(values)
        return np.hstack([increasing[:, :1], np.log(np.diff(increasing))])

    def log_jacobian(self, u: Array) -> Array:
        return super().log_jacobian(self._increasing(u)) + u[:, 1:].sum(axis=1)

    @staticmethod
    def _increasing(u: Array) -> Array:
        return np.hstack([u[:, :1], np.exp(u[:, 1:])]).cumsum(axis=1)


@dataclass(frozen=True)
class Simplex:
    """The log of each share over the last one."""

    parameter: Parameter

    @property
    def labels(self) -> list[str]:
        return self.parameter.labels()[:-1]

    def values(self, u: Array) -> Values:
        return {self.parameter.name: np.exp(self._log_shares(u))}

    def position(self, values: Values) -> Array:
        logs = np.log(np.reshape(values[self.parameter.name], (-1, self.parameter.size)))
        return logs[:, :-1] - logs[:, -1:]

    def log_jacobian(self, u: Array) -> Array:
        return self._log_shares(u).sum(axis=1)

    @staticmethod
    def _log_shares(u: Array) -> Array:
        return log_softmax(np.pad(u, ((0, 0), (0, 1))), axis=1)


@dataclass(frozen=True)
class Correlations:
    """For columns i < j, the atanh of their partial correlation given the columns before i."""

    #: The parameter for each pair (i, j), in order.
    names: Mapping[tuple[int, int], str]

    @property
    def labels(self) -> list[str]:
        return list(self.names.values())

    def values(self, u: Array) -> Values:
        partial = dict(zip(self.names, np.tanh(u).T, strict=True))
        found = {}
        for (i, j), name in self.names.items():
            r = partial[i, j]
            for k in reversed(range(i)):
                a, b = partial[k, i], partial[k, j]
                r = a * b + r * np.sqrt((1 - a**2) * (1 - b**2))
            found[name] = r
        return found

    def position(self, values: Values) -> Array:
        partial: dict[tuple[int, int], Array] = {}
        for (i, j), name in self.names.items():
            r = np.ravel(values[name]).astype(np.float64)
            for k in range(i):
                a, b = partial[k, i], partial[k, j]
                r = (r - a * b) / np.sqrt((1 - a**2) * (1 - b**2))
            partial[i, j] = r
        return np.arctanh(np.stack(list(partial.values()), axis=-1))

    def log_jacobian(self, u: Array) -> Array:
        columns = 1 + max(j for _, j in self.names)
        powers = np.array([(columns - i) / 2 for i, _ in self.names])
        log_one_less_square = np.log(4) + log_expit(2 * u) + log_expit(-2 * u)
        return log_one_less_square @ powers


class Coordinates:
    """Points, as rows of u, for some of a problem's parameters: by default all that are sampled.

    The sds and correlations of a term are those where its priors apply (`Term.prior_at`).
    """

    def __init__(self, problem: Problem, names: Sequence[str] | None = None) -> None:
        self.problem, self.names = problem, list(problem.sampled if names is None else names)
        terms = problem.design.terms if problem.design else ()
        matrices = [Correlations(term.correlations) for term in terms if term.correlations]
        in_a_matrix = {name for matrix in matrices for name in matrix.labels}
        self.transforms: list[Transform] = [
            *(self._transform(name) for name in self.names if name not in in_a_matrix),
            *(matrix for matrix in matrices if matrix.labels[0] in self.names),
        ]
        self.labels = [label for each in self.transforms for label in each.labels]
        self._ends = np.cumsum([len(each.labels) for each in self.transforms])[:-1]

    def _transform(self, name: str) -> Transform:
        parameter = self.problem.parameters[name]
        if parameter.support == "simplex":
            return Simplex(parameter)
        kind = Ordered if parameter.support == "ordered" else Elementwise
        return kind(parameter, self.range_of(name))

    def range_of(self, name: str) -> Range:
        """Where the prior of a free parameter has mass."""
        return Range(*self.problem.priors[name].support)

    def _split(self, points: Array) -> list[tuple[Transform, Array]]:
        return list(zip(self.transforms, np.split(points, self._ends, axis=1), strict=True))

    def values(self, points: Array) -> Values:
        """The parameters at each point."""
        found = {name: x for each, u in self._split(points) for name, x in each.values(u).items()}
        return completed(self.problem, found)

    def points(self, values: Values) -> Array:
        """The points with these parameters. Chains are put end to end."""
        return np.hstack([each.position(values) for each in self.transforms])

    def log_jacobian(self, points: Array) -> Array:
        """log |d parameters / d u| at each point."""
        return np.sum([each.log_jacobian(u) for each, u in self._split(points)], axis=0)

    def log_prior(self, points: Array) -> Array:
        """The prior's density of u, when u holds every sampled parameter."""
        return log_prior(self.problem, self.values(points)) + self.log_jacobian(points)

    def log_likelihood(self, points: Array) -> Array:
        """Likewise the likelihood."""
        return log_likelihood(self.problem, self.values(points))

    def log_posterior(self, points: Array, likelihood: LogDensity | None = None) -> Array:
        """Their sum, or the sum with another ``likelihood``. Minus infinity where undefined."""
        total = self.log_prior(points) + (likelihood or self.log_likelihood)(points)
        return np.where(np.isfinite(total), total, -np.inf)

"""The posterior of a compared quantity in several groups: from draws, or from exact marginals."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Protocol

import numpy as np

from bayes_models.analysis.compared import Compared
from bayes_models.analysis.tables import summarised
from bayes_models.errors import NoReferenceError
from bayes_models.inputs.rows import Array
from bayes_models.reference import ranking, solving
from bayes_models.reference.distributions.base import Distribution
from bayes_models.results.exact import ExactPosterior
from bayes_models.results.sampled import SampledPosterior

#: An exact posterior is drawn from if the quantity has no marginal of its own: this often, less
#: where the draws times the groups and rows would pass `_MOST_CELLS`.
_EXACT_DRAWS, _MOST_CELLS, _FEWEST_DRAWS = 1_000_000, 10_000_000, 4000
#: How many groups' draws are held at once.
_GROUPS_KEPT = 2500


class Groups(Protocol):
    """The posterior of the compared quantity in some groups. A contrast takes the first two."""

    notes: list[str]

    def best(self, sign: float, unbounded_above: Array) -> tuple[Array, Array]:
        """The chance that each is the largest of ``sign * x``, and its expected shortfall."""

    def quantiles(self, level: float) -> Array:
        """One for each group."""

    def chance_above(self) -> float:
        """That the first is above the second."""

    def difference(self, prob: float) -> Array:
        """`ESTIMATES` of the first less the second."""

    def ratio(self, prob: float, floor: float) -> Array:
        """`ESTIMATES` of the first over the second. Below ``floor`` the second is negligible."""


class Draws:
    """From draws. They are made one group at a time, since there may be very many groups."""

    def __init__(self, draws_of: Callable[[int], Array], count: int) -> None:
        self.draws_of, self.count = lru_cache(_GROUPS_KEPT)(draws_of), count
        self.notes: list[str] = []

    def best(self, sign: float, unbounded_above: Array) -> tuple[Array, Array]:
        top, ties = np.array(-np.inf), np.array(0)
        for i in range(self.count):
            x = sign * self.draws_of(i)
            top, ties = np.maximum(top, x), np.where(x > top, 1, ties + (x == top))
        chances, losses = np.empty((2, self.count))
        for i in range(self.count):
            shortfall = top - sign * self.draws_of(i)
            chances[i], losses[i] = np.mean((shortfall == 0) / ties), shortfall.mean()
        return chances, losses

    def quantiles(self, level: float) -> Array:
        return np.array([np.quantile(self.draws_of(i), level) for i in range(self.count)])

    def chance_above(self) -> float:
        return float(np.mean(self.draws_of(0) > self.draws_of(1)))

    def difference(self, prob: float) -> Array:
        return summarised(self.differences, prob)

    def ratio(self, prob: float, floor: float) -> Array:
        return summarised(self.ratios, prob)

    @property
    def differences(self) -> Array:
        return self.draws_of(0) - self.draws_of(1)

    @property
    def ratios(self) -> Array:
        a, b = self.draws_of(0), self.draws_of(1)
        with np.errstate(all="ignore"):
            return a / np.where(b == 0, 1e-300, b)


class _Marginals:
    """From independent exact marginals, by integration."""

    def __init__(self, marginals: Distribution) -> None:
        self.marginals = marginals
        self.notes: list[str] = []

    def best(self, sign: float, unbounded_above: Array) -> tuple[Array, Array]:
        with np.errstate(invalid="ignore"):
            chances, losses = ranking.best_of(self.marginals, sign)
        for i in np.flatnonzero(unbounded_above) if len(chances) > 1 else ():
            losses[i] = ranking.shortfall_of(self.marginals, sign, int(i))
        return chances, losses

    def quantiles(self, level: float) -> Array:
        return self.marginals.ppf(level)

    def chance_above(self) -> float:
        return ranking.chance_above(self.marginals[0], self.marginals[1])

    def difference(self, prob: float) -> Array:
        return ranking.difference_of(self.marginals[0], self.marginals[1], _levels(prob))

    def ratio(self, prob: float, floor: float) -> Array:
        a, b = self.marginals[0], self.marginals[1]
        return ranking.ratio_of(a, b, _levels(prob), floor)


def _levels(prob: float) -> list[float]:
    return [(1 - prob) / 2, 0.5, (1 + prob) / 2]


def groups_of(
    result: SampledPosterior | ExactPosterior, quantity: Compared, which: Sequence[int]
) -> Groups:
    problem, line = result.problem, quantity.line
    if isinstance(result, SampledPosterior):
        if problem.rows.groups:
            return Draws(lambda i: quantity.evaluate(problem, result.flat(which[i])), len(which))
        levels = quantity.evaluate(problem, result.flat())
        return Draws(lambda i: levels[:, which[i]], len(which))
    if not problem.rows.groups:
        raise NoReferenceError(
            f"The elements of {quantity.name} are not independent. Compare them on a bm.fit."
        )
    if line is None:
        return _exact_draws(result, quantity, which)
    marginals = result[line.parameter][np.array(which)]
    return _Marginals(
        ranking.Rescaled(marginals, line.shift, line.scale, reciprocal=line.reciprocal)
    )


def _exact_draws(post: ExactPosterior, quantity: Compared, which: Sequence[int]) -> Draws:
    """A few groups take the same random numbers, so that their errors largely cancel.

    Each group's draws are then rotated by a different amount, which makes them independent.
    """
    count = len(which)
    cells = count * (quantity.rows.count if quantity.rows else 1)
    size = max(min(_EXACT_DRAWS, _MOST_CELLS // cells // 1000 * 1000), _FEWEST_DRAWS)

    def draws_of(i: int) -> Array:
        rng = np.random.default_rng(0 if count <= 10 else i)
        drawn = solving.draw(*post.parts[which[i]], size, rng)
        return np.roll(quantity.evaluate(post.problem, drawn), i * size // count)

    found = Draws(draws_of, count)
    found.notes.append(f"From {size:,} draws of the exact posterior.")
    return found

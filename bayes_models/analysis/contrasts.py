"""Which group or level is best, and how far one is above another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Protocol

import numpy as np
import pandas as pd

from bayes_models.analysis.compared import Compared, compared
from bayes_models.analysis.levels import (
    LevelOptions,
    for_each_category,
    group_means,
    is_column,
    level_means,
    what_to_compare,
    why_no_ratio,
)
from bayes_models.errors import DataError, NoReferenceError, unknown
from bayes_models.formatting import ESTIMATES
from bayes_models.formula.design import design_of
from bayes_models.inputs.columns import label_text
from bayes_models.inputs.rows import BY, Array
from bayes_models.inputs.settings import probability
from bayes_models.outcomes import outcome_of
from bayes_models.parameters import SUPPORTS
from bayes_models.reference import ranking, solving
from bayes_models.reference.distributions.base import Distribution
from bayes_models.reference.tails import Tails
from bayes_models.results.estimates import estimates
from bayes_models.results.exact import ExactPosterior
from bayes_models.results.sampled import SampledPosterior
from bayes_models.results.table import noted

#: An exact posterior is drawn from if the quantity has no marginal of its own: this often, less
#: where the draws times the groups and rows would pass `_MOST_CELLS`.
_EXACT_DRAWS, _MOST_CELLS, _FEWEST_DRAWS = 1_000_000, 10_000_000, 4000
#: A quantity that could be negative has a ratio if it is positive down to this quantile.
_RARELY = 0.001
#: How many groups' draws are held at once.
_GROUPS_KEPT = 2500
_NEAR_ZERO = "the baseline could be arbitrarily near zero"


@dataclass(frozen=True)
class _Comparison:
    """Groups or levels, and the posterior of the quantity by which they are compared."""

    labels: pd.Index
    #: The quantity, as a reader should see it.
    name: str
    #: With an element for each label.
    tails: Tails
    #: The posterior for the labels at some positions.
    among: Callable[[Sequence[int]], "_Groups"]
    #: Whether the quantity could be negative, whatever the posterior says.
    signed: bool
    notes: Sequence[str] = ()
    #: Why a ratio would mean nothing, if it would not.
    no_ratio: str = ""


def _comparison(
    result: SampledPosterior | ExactPosterior,
    parameter: str | None,
    options: LevelOptions,
    labels: Sequence[object] = (),
) -> _Comparison:
    problem = result.problem
    is_real = problem.spec.inputs[problem.spec.outcome].kind == "real"
    parameter = what_to_compare(problem, parameter, labels)
    of_groups = bool(problem.design and problem.rows.groups and parameter is None)
    # `compared` serves exact posteriors and any number of groups, but only for a plain mean.
    is_plain = options == LevelOptions() and not outcome_of(problem.spec).categories(problem.rows)
    if is_column(problem, parameter) or (of_groups and not is_plain):
        if not isinstance(result, SampledPosterior):
            raise NoReferenceError("A regression's levels and categories are compared on a bm.fit.")
        found = (
            group_means(result, options)
            if of_groups
            else level_means(result, str(parameter), options, labels)
        )
        return _Comparison(
            found.labels,
            found.name,
            found.tails,
            lambda which: _Draws(lambda i: found.draws[:, which[i]], len(which)),
            is_real,
            found.notes,
            found.no_ratio,
        )
    if options != LevelOptions():
        raise DataError("category=, groups= and scale= are for the levels of a regression.")
    quantity, columns = compared(problem, parameter), problem.rows.columns
    terms = problem.design.terms if problem.design and not problem.rows.groups else ()
    notes = [
        f"Name {term.factor!r} in place of the parameter to compare expected outcomes."
        for term in terms
        if parameter in term.effects and term.factor in design_of(problem.rows).frame
    ]
    own = quantity.parameter and problem.parameters[quantity.parameter]
    return _Comparison(
        pd.Index(quantity.groups, name=columns.get(BY) or columns.get("group", "group")),
        quantity.name,
        result.tails(quantity.parameter),
        partial(_groups, result, quantity),
        SUPPORTS[own.support][0] < 0 if own else is_real,
        notes,
        why_no_ratio(problem) if of_groups else "",
    )


def best(
    result: SampledPosterior | ExactPosterior,
    parameter: str | None,
    lower_is_better: bool,
    options: LevelOptions | None = None,
) -> pd.DataFrame:
    """See `Fit.best`."""
    comparison = _comparison(result, parameter, options or LevelOptions())
    groups, tails = comparison.among(range(len(comparison.labels))), comparison.tails
    tails = tails.negated() if lower_is_better else tails
    # A loss is unbounded if the group itself may be far down, or any other far up.
    far_up = np.less_equal(tails.upper, 1)
    unbounded = np.less_equal(tails.lower, 1) | (far_up.sum() - far_up > 0)
    chances, losses = groups.best(-1.0 if lower_is_better else 1.0, far_up & ~unbounded)
    losses = np.where(unbounded, np.inf, np.maximum(losses, 0))
    if len(chances) == 1:
        losses, unbounded = np.zeros(1), np.zeros(1, bool)

    notes = [f"The best group has the {'low' if lower_is_better else 'high'}est {comparison.name}."]
    notes += comparison.notes
    if unbounded.any():
        notes.append(
            f"An expected loss is infinite, since some posterior has no finite mean: "
            f"{tails.cause}. Go by prob_best and by contrasts."
        )
    table = pd.DataFrame({"prob_best": chances, "expected_loss": losses}, comparison.labels)
    return noted(table, [*notes, *groups.notes])


def contrast(
    result: SampledPosterior | ExactPosterior,
    group: object,
    baseline: object,
    parameter: str | None,
    prob: float,
    options: LevelOptions | None = None,
) -> pd.DataFrame:
    """See `Fit.contrast`."""
    probability(prob)
    options, pair = options or LevelOptions(), (group, baseline)
    tables = {
        each.category: _contrast(_comparison(result, parameter, each, pair), group, baseline, prob)
        for each in for_each_category(result.problem, parameter, options, pair)
    }
    if len(tables) == 1:
        return tables.popitem()[1]
    first, second = map(label_text, pair)
    notes = [note for table in tables.values() for note in table.attrs["notes"][1:]]
    heading = f"{first} against {second}, by the probability of each category."
    return noted(pd.concat(tables), dict.fromkeys([heading, *notes]))


def contrast_draws(
    fit: SampledPosterior,
    group: object,
    baseline: object,
    parameter: str | None,
    options: LevelOptions,
) -> Array:
    """With one column for each row that `contrast` gives."""
    columns = []
    for each in for_each_category(fit.problem, parameter, options, (group, baseline)):
        comparison = _comparison(fit, parameter, each, (group, baseline))
        pair = comparison.among(_positions(tuple(comparison.labels), group, baseline))
        assert isinstance(pair, _Draws)
        a, b = pair.draws_of(0), pair.draws_of(1)
        with np.errstate(all="ignore"):
            ratio = np.full(len(a), np.nan) if _why_no_ratio(comparison, pair) else a / b
        columns += [a - b, ratio, ratio - 1]
    return np.stack(columns, axis=1)


def _why_no_ratio(comparison: _Comparison, pair: "_Groups") -> str:
    lowest = pair.quantiles(_RARELY).min()
    if not comparison.no_ratio and (lowest < 0 or (comparison.signed and lowest == 0)):
        return "the values may be zero or negative"
    return comparison.no_ratio


def _contrast(
    comparison: _Comparison, group: object, baseline: object, prob: float
) -> pd.DataFrame:
    at = _positions(tuple(comparison.labels), group, baseline)
    pair = comparison.among(at)
    a, b = (comparison.tails.at(i) for i in at)
    first, second = comparison.labels[at]
    notes = [f"{first} against {second}, by the {comparison.name}.", *comparison.notes]

    gap = a.minus(b)
    difference, causes = gap.corrected(pair.difference(prob)), gap.notes("the difference")
    ratio = np.full(len(ESTIMATES), np.nan)
    low, median = pair.quantiles(_RARELY), pair.quantiles(0.5)
    signed = comparison.signed
    if why := _why_no_ratio(comparison, pair):
        causes.append(f"There is no ratio or lift, since {why}.")
    else:
        # A normal mean has some density at zero. That counts only within about 4.6 sds of it.
        near_zero = Tails(1, 1) if signed and low[1] < median[1] / 3 else Tails(upper=b.zero)
        tails = a.plus(Tails(near_zero.lower, near_zero.upper, cause=_NEAR_ZERO))
        ratio = tails.corrected(pair.ratio(prob, floor=median[1] / 10 if signed else 0.0))
        if (tails.missing, tails.cause) == (gap.missing, gap.cause):
            causes = tails.notes("the difference, the ratio and the lift")
        else:
            causes += tails.notes("the ratio and the lift")

    rows = {"difference": difference, "ratio": ratio, "lift": ratio - [1, 0, 1, 1, 1]}
    table = pd.DataFrame.from_dict(rows, orient="index", columns=ESTIMATES)
    table["prob_greater"] = np.where(table["median"].isna(), np.nan, pair.chance_above())
    return noted(table, [*notes, *causes, *pair.notes])


def _positions(groups: tuple[str, ...], first: object, second: object) -> list[int]:
    labels = [label_text(first), label_text(second)]
    for label in labels:
        if label not in groups:
            raise DataError(unknown("group", label, groups))
    if labels[0] == labels[1]:
        raise DataError(f"Name two different groups; got {labels[0]!r} twice.")
    return [groups.index(label) for label in labels]


class _Groups(Protocol):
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


class _Draws:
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
        return estimates((self.draws_of(0) - self.draws_of(1))[None], prob)[0]

    def ratio(self, prob: float, floor: float) -> Array:
        a, b = self.draws_of(0), self.draws_of(1)
        with np.errstate(all="ignore"):
            return estimates((a / np.where(b == 0, 1e-300, b))[None], prob)[0]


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


def _groups(
    result: SampledPosterior | ExactPosterior, quantity: Compared, which: Sequence[int]
) -> _Groups:
    problem, line = result.problem, quantity.line
    if isinstance(result, SampledPosterior):
        if problem.rows.groups:
            return _Draws(lambda i: quantity.evaluate(problem, result.flat(which[i])), len(which))
        levels = quantity.evaluate(problem, result.flat())
        return _Draws(lambda i: levels[:, which[i]], len(which))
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


def _exact_draws(post: ExactPosterior, quantity: Compared, which: Sequence[int]) -> _Draws:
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

    found = _Draws(draws_of, count)
    found.notes.append(f"From {size:,} draws of the exact posterior.")
    return found

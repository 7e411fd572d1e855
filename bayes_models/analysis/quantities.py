"""What is estimated for a row. Predictions, averages, effects and contrasts all start from it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from bayes_models.analysis.group_averages import GroupAverage, PredictorMoments
from bayes_models.analysis.heavy_tails import K_OF_A_FINDING, K_OF_A_NEW_OUTCOME, tails_of
from bayes_models.analysis.row_values import (
    GROUPS,
    mean_outcomes,
    new_outcomes,
    size_column,
    with_groups,
)
from bayes_models.analysis.transformed import Transform, required_transform
from bayes_models.errors import DataError, unknown
from bayes_models.formula.design import MAIN, Design, Predictor, design_of
from bayes_models.inputs.columns import Column, label_text
from bayes_models.inputs.rows import Array, Rows
from bayes_models.inputs.settings import choice
from bayes_models.outcomes import outcome_of
from bayes_models.outcomes.censored import CENSORED, CensoredTime
from bayes_models.parameters import Values
from bayes_models.problem import Problem
from bayes_models.reference.density import count_of, for_rows
from bayes_models.reference.distributions.base import LEVELS, WEIGHTS, Closed, Distribution
from bayes_models.reference.interface import reference_of
from bayes_models.reference.regression import linear_predictor
from bayes_models.reference.tails import LIGHT, Tails, side_by_side
from bayes_models.results.sampled import SampledPosterior

#: The kinds that are a function of the parameters. A new "outcome" is random besides.
FIXED_KINDS = ("mean", "median", "linear", "score")
#: Those that grow with a row's trials or exposure.
_OF_OUTCOME = ("mean", "median")
#: About this many rows and draws are tried, in choosing how to average over groups.
_TRIED = 24


@dataclass(frozen=True)
class Quantity:
    """A number for each draw and row, or several: one for each category or time."""

    problem: Problem
    #: One of `FIXED_KINDS`; or "outcome", "parameter" or "survival".
    kind: str = "mean"
    #: The family's parameter, of the kinds "parameter" and "linear".
    parameter: str | None = None
    #: What is undone, to give a transformed outcome on its own scale.
    transform: Transform | None = None
    #: One of `GROUPS`.
    groups: str = "fitted"
    times: Array | None = None
    #: With ``groups="population"``, the average over the effects. See `over_groups`.
    average: GroupAverage = field(default_factory=GroupAverage)

    def __call__(
        self,
        values: Values,
        rows: Rows,
        rng: np.random.Generator | None = None,
        normals: PredictorMoments | None = None,
    ) -> Array:
        """As (draw, row, category or time). ``normals`` stand in for the rows' own predictors."""
        # A draw far out in a heavy tail may overflow. It still counts towards the quantiles.
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            if normals is None and not self.averaged:
                return self._at(values, rows, None, rng)
            normals = normals or self.average.normals(design_of(rows), values)
            return self.average(partial(self._at, values, rows), normals)

    def for_one_unit(
        self, values: Values, rows: Rows, normals: PredictorMoments | None = None
    ) -> Array:
        """Per trial or unit of exposure, for `unit_rows`."""
        found, outcome = self(values, rows, None, normals), outcome_of(self.problem.spec)
        if self.kind in _OF_OUTCOME and size_column(self.problem):
            return found / outcome.sizes(rows)[:, None]
        return found

    def over_groups(self, values: Values, named: Collection[str] = ()) -> Quantity:
        """With ``groups="population"``: averaged over each factor whose columns are not all named.

        ``values`` are the fit's draws, on which the rule of integration is tried.
        """
        design = self.problem.design
        if design is None or self.groups != "population":
            return self
        written = (term.grouping for term in design.formula.terms if term.grouping)
        factors = {":".join(columns) for columns in written if not set(columns) <= set(named)}
        if not factors:
            return replace(self, average=GroupAverage())
        few = {name: each[:: -(-len(each) // _TRIED)] for name, each in values.items()}
        # Spread evenly over the observations, however those are gathered into rows.
        ends = np.cumsum(self.problem.rows.weights)
        middles = (np.arange(_TRIED) + 0.5) * ends[-1] / _TRIED
        rows = self.problem.rows.take(ends.searchsorted(middles, side="right"))
        with np.errstate(all="ignore"):
            average = GroupAverage.of(factors, partial(self._at, few, rows), design_of(rows), few)
        return replace(self, average=average)

    @property
    def averaged(self) -> frozenset[str]:
        """The factors that it is averaged over."""
        return self.average.factors

    def with_own_groups(self, design: Design) -> Design:
        """The design with the group effects that are meant."""
        return with_groups(design, self.groups, self.averaged)

    def _at(
        self,
        values: Values,
        rows: Rows,
        linear: Mapping[str, Array] | None,
        rng: np.random.Generator | None = None,
    ) -> Array:
        """``linear`` stands in for the rows' linear predictors."""
        found = self._evaluate(values, rows, linear, rng)
        found = found if found.ndim == 3 else found[..., None]
        return np.broadcast_to(found, (count_of(values), rows.count, self.width))

    def _evaluate(
        self,
        values: Values,
        rows: Rows,
        linear: Mapping[str, Array] | None,
        rng: np.random.Generator | None,
    ) -> Array:
        problem, undo = self.problem, self.transform.inverse if self.transform else np.asarray
        if self.kind == "outcome":
            assert rng is not None
            return undo(new_outcomes(problem, values, rows, rng))
        if self.kind == "mean" and (self.transform is None or self.transform.is_line):
            return undo(mean_outcomes(problem, values, rows, linear))
        if self.kind == "score":
            return mean_outcomes(problem, values, rows, linear) @ self.scores
        if self.kind == "linear" and self.parameter is not None:
            (own,) = (p for p in design_of(rows).predictors if p.parameter == self.parameter)
            return linear[self.parameter] if linear else linear_predictor(own, values)
        shaped = for_rows(problem, rows, values, linear)
        if self.times is not None:
            return np.stack([self._survival(rows, shaped, time) for time in self.times], axis=-1)
        if self.kind in ("linear", "parameter"):
            if (name := self.parameter or MAIN) not in shaped:
                raise DataError(f"{name} has no value for these rows. See summary().")
            return shaped[name]
        distribution = Closed.of(reference_of(problem.spec).outcome(rows, shaped))
        if self.kind == "median":
            return undo(distribution.median())
        return self._mean_on_own_scale(distribution)

    def _survival(self, rows: Rows, shaped: Values, time: float) -> Array:
        """It is the likelihood of a row that is censored then."""
        spec, reference = self.problem.spec, reference_of(self.problem.spec)
        if reference.pointwise is None:
            return Closed.of(reference.outcome(rows, shaped)).sf(time)
        at = {spec.outcome: np.full(rows.count, time), CENSORED: np.ones(rows.count)}
        censored = replace(rows, values={**rows.values, **at}, constants={})
        return np.exp(reference.pointwise(censored, shaped))

    def _mean_on_own_scale(self, distribution: Distribution) -> Array:
        """By Gauss-Hermite quadrature. Undoing the transform of the mean would give the median."""
        assert self.transform is not None
        family = distribution.dist.name if isinstance(distribution, Closed) else None
        if distribution.discrete or self.transform.has("pole") or family == "t":
            raise DataError(
                f"Under this model {self.transform.column} need not have a mean on its own scale. "
                'Ask for kind="median".'
            )
        if family == "norm":
            assert isinstance(distribution, Closed)
            centre, sd = distribution.args
            nodes = (centre + sd * score for score in distribution.dist.ppf(LEVELS))
        else:
            nodes = (distribution.ppf(level) for level in LEVELS)
        terms = zip(WEIGHTS, map(self.transform.inverse, nodes), strict=True)
        return np.asarray(sum(weight * value for weight, value in terms))

    @property
    def is_rank(self) -> bool:
        """Whether it is the score of ordered categories that are not numbers themselves."""
        if self.kind != "score":
            return False
        first, *_, last = self.problem.rows.levels[self.problem.spec.outcome]
        return (label_text(self.scores[0]), label_text(self.scores[-1])) != (first, last)

    @cached_property
    def categories_or_times(self) -> pd.Index | None:
        """The categories or times, if a row has several values."""
        if self.times is not None:
            return pd.Index(self.times, name="time")
        categories = outcome_of(self.problem.spec).categories(self.problem.rows)
        if categories is None or self.parameter is not None or self.kind == "score":
            return None
        if self.kind == "linear":
            # Unordered categories have a predictor each, but for the baseline.
            own = [each.category for each in self.predictors if each.category is not None]
            return pd.Index(own, name=self._outcome) if own else None
        return pd.Index(categories, name=self._outcome)

    @cached_property
    def scores(self) -> Array:
        """Ordered categories as numbers: their labels if those are rising numbers, else ranks."""
        labels = self.problem.rows.levels[self.problem.spec.outcome]
        numbers = pd.to_numeric(pd.Series(labels), errors="coerce").to_numpy(np.float64)
        return numbers if (np.diff(numbers) > 0).all() else np.arange(1.0, len(labels) + 1)

    @property
    def width(self) -> int:
        """How many values a row has."""
        return 1 if self.categories_or_times is None else len(self.categories_or_times)

    @property
    def predictors(self) -> tuple[Predictor, ...]:
        """Those of the fitted design that it depends on."""
        design = self.problem.design
        if design is None:
            return ()
        if self.kind not in ("linear", "parameter"):
            return design.predictors
        declared = self.problem.spec.parameters
        if self.parameter is None:
            return tuple(p for p in design.predictors if p.is_main)
        asked = declared[self.parameter]
        names = (asked.name, asked.square_of, asked.square_root_of)
        twins = [n for n, p in declared.items() if asked.name in (p.square_of, p.square_root_of)]
        return tuple(p for p in design.predictors if p.parameter in (*names, *twins))

    def is_linear(self, values: Values) -> bool:
        """Whether its average over rows is its value at their average columns.

        That is so for a mean that is the linear predictor itself, which is tried at some values.
        """
        design = self.problem.design
        if self.kind != "mean" or design is None or design.main.link != "identity":
            return self.kind == "linear"
        if self.categories_or_times is not None or (self.transform and not self.transform.is_line):
            return False
        eta = np.array([[-1e9, -30, -1, 0, 0.5, 30, 1e9]])
        rows = self.problem.rows.take(np.zeros(eta.size, int))
        linear = {each.parameter: eta * each.is_main for each in design.predictors}
        first = {name: each[:1] for name, each in values.items()}
        with np.errstate(all="ignore"):
            return np.array_equal(mean_outcomes(self.problem, first, rows, linear)[..., 0], eta)

    @property
    def _outcome(self) -> str:
        name = self.problem.spec.outcome
        column = self.problem.rows.columns.get(name, name)
        return self.problem.captioned(self.transform.column if self.transform else column)

    @property
    def name(self) -> str:
        """As a reader should see it, with its scale."""
        outcome, family = self._outcome, self.problem.spec.family
        if self.kind == "parameter":
            return f"the parameter {self.parameter}"
        if self.kind == "linear":
            assert family is not None
            link = self.predictors[0].link if self.parameter else family.link
            return f"the linear predictor of {self.parameter or outcome} ({link} link)"
        if self.kind == "survival":
            return "the chance of lasting beyond each time"
        if self.kind == "score":
            if not self.is_rank:
                return f"the expected {outcome}"
            first = self.problem.rows.levels[self.problem.spec.outcome][0]
            return f"the expected rank of {outcome}, from 1 for {first} to {len(self.scores)}"
        if self.categories_or_times is not None:
            which = "probability" if self.kind == "mean" else "0/1 indicator, in a new row,"
            return f"the {which} of each category of {outcome}"
        if self.kind == "mean" and (success := self.problem.rows.success) is not None:
            outcome = f"{outcome} = {success}"
        if self.is_chance:
            return f"the chance of {outcome}"
        words = {"mean": "the expected", "median": "the median", "outcome": "a new value of"}
        return f"{words[self.kind]} {outcome}"

    @property
    def per_unit(self) -> str:
        """Words for `for_one_unit`."""
        words = outcome_of(self.problem.spec).per_unit(self.problem.rows, self.problem.captioned)
        return words if self.kind in _OF_OUTCOME else ""

    @property
    def is_chance(self) -> bool:
        """Whether `for_one_unit` is a probability."""
        if self.kind == "parameter":
            return self.problem.spec.parameters[str(self.parameter)].support == "unit"
        outcome = outcome_of(self.problem.spec)
        has_chances = outcome.trials or outcome.categories(self.problem.rows)
        return self.kind == "survival" or (self.kind == "mean" and bool(has_chances))

    @property
    def is_bounded(self) -> bool:
        """Whether it has every moment, however skewed its draws."""
        family = self.problem.spec.family
        return self.is_chance or (
            self.kind != "linear" and self.parameter is None and family is not None
            and family.link not in ("identity", "log")
        )  # fmt: skip

    def known_tails(self, fit: SampledPosterior) -> Tails | None:
        """A regression's, where they need not be judged from the draws.

        If no coefficient has a mean, as with one residual degree of freedom, then nothing
        unbounded that is made of them has one.
        """
        if self.is_bounded:
            return LIGHT
        names = [name for own in self.predictors for name in own.coefficients]
        if names and all(fit.tails(name).index.max() <= 1 for name in names):
            return Tails(1.0, 1.0, cause=fit.tails(names[0]).cause)
        return None

    @property
    def group_notes(self) -> list[str]:
        """Which group effects are meant, if there are any."""
        factors = [t.factor for p in self.predictors for t in p.terms if not t.is_smooth]
        meant: dict[str, list[str]] = {}
        for factor in dict.fromkeys(factors):
            is_named = self.groups == "population" and factor not in self.averaged
            meant.setdefault("fitted" if is_named else self.groups, []).append(factor)
        words = [GROUPS[groups].format(" and ".join(own)) for groups, own in meant.items()]
        return [f'groups="{self.groups}": {"; ".join(words)}.'] if words else []

    def _has_mean(self, values: Values) -> bool:
        first = {name: each[:1] for name, each in values.items()}
        try:
            replace(self, kind="mean")._at(first, self.problem.rows.take(slice(1)), None)
        except DataError:
            return False
        return True

    def tails(self, fit: SampledPosterior, group: int, draws: Array, new: Array) -> Tails:
        """For each row of some draws of it, in the group of ``by=`` at this position.

        ``new`` marks the rows whose group was not fitted. A regression's draws speak for
        themselves, but for the noise of a new outcome, which its family knows better.
        """
        moments, is_outcome = fit.moments(group), self.kind == "outcome"
        if self.problem.design is not None:
            if known := self.known_tails(fit):
                return known
            if is_outcome and self.transform and not self._has_mean(fit.flat(group)):
                return Tails(1.0, 1.0, cause=f"{self.transform.column} has none on its own scale")
            found = tails_of(draws, K_OF_A_NEW_OUTCOME if is_outcome else K_OF_A_FINDING)
            return found.plus(moments.outcome) if is_outcome and not self.transform else found
        if self.kind == "parameter":
            own = moments.parameters.get(str(self.parameter), LIGHT)
            return Tails(float(np.min(own.lower)), float(np.min(own.upper)), cause=own.cause)
        if self.categories_or_times is not None:
            return LIGHT
        fitted = moments.outcome if is_outcome else moments.expected
        unseen = moments.new_outcome if is_outcome else moments.new_expected
        return side_by_side([fitted, unseen] if new.any() else [fitted], 1).at(1 * new[:, None])


def quantity_of(
    problem: Problem,
    kind: str = "mean",
    parameter: str | None = None,
    scale: str | None = None,
    groups: str = "fitted",
    times: object = None,
    kinds: tuple[str, ...] = FIXED_KINDS,
) -> Quantity:
    """From a call's arguments, which are checked here."""
    choice("kind", kind, kinds)
    choice("groups", groups, GROUPS)
    design, outcome = problem.design, outcome_of(problem.spec)
    if design is None and (groups != "fitted" or kind == "linear"):
        asked = 'kind="linear"' if kind == "linear" else "groups="
        raise DataError(f"{asked} is for a regression, not {problem.spec.name}. Leave it out.")
    if kind == "score" and not (design and design.main.cutpoints):
        raise DataError(f'kind="score" is for ordered categories, not {problem.spec.name}.')
    if (kind, groups) == ("outcome", "population"):
        raise DataError('A new outcome is in one group. Pass groups="new" for one not yet seen.')
    transform = None
    if scale is not None and choice("scale", scale, ("outcome", "fitted")) == "outcome":
        if kind == "linear" or parameter is not None:
            raise DataError(
                'scale="outcome" is for the outcome. Leave out parameter= and "linear".'
            )
        transform = required_transform(problem)
    if times is not None:
        if (kind, parameter, transform) != ("mean", None, None):
            raise DataError("times= asks for survival. Leave out kind=, parameter= and scale=.")
        return Quantity(problem, "survival", groups=groups, times=_times(problem, times))
    if parameter is None:
        if kind == "median" and outcome.categories(problem.rows) is not None:
            raise DataError("Categories have probabilities, and no median. Leave out kind=.")
        return Quantity(problem, kind, None, transform, groups)
    return _of_parameter(problem, kind, parameter, groups)


def _of_parameter(problem: Problem, kind: str, parameter: str, groups: str) -> Quantity:
    if kind not in ("mean", "linear"):
        raise DataError(f'A parameter has no kind="{kind}". Leave out one of the two.')
    if parameter == MAIN and problem.design is not None:
        return Quantity(problem, "linear", groups=groups)
    known = [name for name, each in problem.spec.parameters.items() if each.support != "ordered"]
    if parameter not in known:
        raise DataError(f"{unknown('parameter', parameter, known)} For the mean, leave it out.")
    predictors = problem.design.predictors if problem.design else ()
    if kind == "linear" and parameter not in [each.parameter for each in predictors]:
        raise DataError(
            f"{parameter} has no formula, so it has no linear predictor. Leave out kind=."
        )
    return Quantity(problem, kind if kind == "linear" else "parameter", parameter, groups=groups)


def _times(problem: Problem, given: object) -> Array:
    name = problem.spec.name
    if not isinstance(outcome_of(problem.spec), CensoredTime):
        raise DataError(f"Survival needs a model of times, such as weibull_regression, not {name}.")
    column = Column.of("times", given, None)
    times = column.numbers()
    column.refuse(~(times >= 0), "but a time must be zero or more.")
    if not len(times):
        raise DataError("times is empty. Give at least one.")
    return times

"""What is estimated for a row. Predictions, averages, effects and contrasts all start from it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bayes_models.analysis.row_values import GROUPS, mean_outcomes, new_outcomes, unit_rows
from bayes_models.analysis.transformed import Transform, required_transform
from bayes_models.errors import DataError, unknown
from bayes_models.formula.design import MAIN, Predictor, design_of
from bayes_models.inputs.columns import Column
from bayes_models.inputs.rows import Array, Rows
from bayes_models.inputs.settings import choice
from bayes_models.outcomes import outcome_of
from bayes_models.outcomes.censored import CensoredTime
from bayes_models.parameters import Values
from bayes_models.problem import Problem
from bayes_models.reference.density import count_of, for_rows
from bayes_models.reference.distributions.base import LEVELS, WEIGHTS, Closed, Distribution
from bayes_models.reference.interface import reference_of
from bayes_models.reference.regression import linear_predictor
from bayes_models.reference.tails import LIGHT, Tails, heaviest_of
from bayes_models.results.sampled import SampledPosterior

#: The kinds that are a function of the parameters. A new "outcome" is random besides.
FIXED_KINDS = ("mean", "median", "linear")
_RARELY = 0.005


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

    def __call__(
        self,
        values: Values,
        rows: Rows,
        linear: Mapping[str, Array] | None = None,
        rng: np.random.Generator | None = None,
    ) -> Array:
        """As (draw, row, `inner`). ``linear`` stands in for the rows' linear predictors."""
        # A draw far out in a heavy tail may overflow. It still counts towards the quantiles.
        with np.errstate(over="ignore", invalid="ignore"):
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
        if self.kind == "linear" and self.parameter is not None:
            (own,) = (p for p in design_of(rows).predictors if p.parameter == self.parameter)
            return linear[self.parameter] if linear else linear_predictor(own, values)
        shaped = for_rows(problem, rows, values, linear)
        if self.kind in ("linear", "parameter"):
            if (name := self.parameter or MAIN) not in shaped:
                raise DataError(f"{name} has no value for these rows. See summary().")
            return shaped[name]
        distribution = Closed.of(reference_of(problem.spec).outcome(rows, shaped))
        if self.times is not None:
            return np.stack([distribution.sf(time) for time in self.times], axis=-1)
        if self.kind == "median":
            return undo(distribution.median())
        return self._mean_on_own_scale(distribution)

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

    @cached_property
    def inner(self) -> pd.Index | None:
        """The categories or times, if a row has several values."""
        if self.times is not None:
            return pd.Index(self.times, name="time")
        categories = outcome_of(self.problem.spec).categories(self.problem.rows)
        if categories is None or self.parameter is not None:
            return None
        if self.kind == "linear":
            # Unordered categories have a predictor each, but for the baseline.
            own = [each.category for each in self.predictors if each.category is not None]
            return pd.Index(own, name=self._outcome) if own else None
        return pd.Index(categories, name=self._outcome)

    @property
    def width(self) -> int:
        """How many values a row has."""
        return 1 if self.inner is None else len(self.inner)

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
        if self.inner is not None or (self.transform and not self.transform.is_line):
            return False
        eta = np.array([[-1e9, -30, -1, 0, 0.5, 30, 1e9]])
        rows = unit_rows(self.problem, design.take(np.zeros(eta.size, int)))
        linear = {each.parameter: eta * each.is_main for each in design.predictors}
        first = {name: each[:1] for name, each in values.items()}
        with np.errstate(all="ignore"):
            return np.array_equal(mean_outcomes(self.problem, first, rows, linear)[..., 0], eta)

    @property
    def _outcome(self) -> str:
        name = self.problem.spec.outcome
        return (
            self.transform.column if self.transform else self.problem.rows.columns.get(name, name)
        )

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
        if self.inner is not None:
            which = "probability" if self.kind == "mean" else "0/1 indicator, in a new row,"
            return f"the {which} of each category of {outcome}"
        words = {"mean": "the expected", "median": "the median", "outcome": "a new value of"}
        return f"{words[self.kind]} {outcome}"

    @property
    def per_unit(self) -> str:
        """Words for a value that is taken at one trial or one unit of exposure."""
        words = outcome_of(self.problem.spec).at_standard_size(self.problem.rows)
        return words if self.kind in ("mean", "median") else ""

    @property
    def group_notes(self) -> list[str]:
        """Which group effects are meant, if there are any."""
        terms = [t for p in self.predictors for t in p.terms if not t.is_smooth]
        if not terms:
            return []
        factors = " and ".join(dict.fromkeys(term.factor for term in terms))
        return [f'groups="{self.groups}": {GROUPS[self.groups].format(factors)}.']

    def tails(self, fit: SampledPosterior, group: int, in_new_group: bool = False) -> Tails:
        """Which moments it has, in the group of ``by=`` at this position."""
        moments, new = fit.moments(group), in_new_group or self.groups == "new"
        if self.kind == "parameter":
            return _widest(moments.parameters.get(str(self.parameter), LIGHT))
        if self.kind == "linear":
            names = [name for each in self.predictors for name in each.coefficients]
            either_way = heaviest_of([moments.parameters[name] for name in names])
            return either_way.minus(either_way)
        if self.inner is not None:
            return LIGHT
        if self.kind == "outcome":
            tails = moments.new_outcome if new else moments.outcome
        elif self.kind == "median" and self.problem.spec.family:
            tails = replace(self, kind="linear").tails(fit, group)
        else:
            tails = moments.new_expected if new else moments.expected
        if self.transform and self.transform.has("pole") and self.kind == "outcome":
            return Tails(1, 1, cause="undoing the transform divides by a value that may be near 0")
        if self.transform and self.transform.has("log"):
            return self._tails_of_exponential(fit, group)
        return tails

    def _tails_of_exponential(self, fit: SampledPosterior, group: int) -> Tails:
        """The k-th moment weighs exp(k sigma ** 2 / 2) against a tail of about sigma ** -rows.

        Far enough out that always grows. It counts only if it does so within the posterior's reach.
        """
        assert self.transform is not None
        _, part, run = fit.parts[group]
        cause = "undoing the log stretches its upper tail, which the data do not cut short"
        if self.kind == "outcome" and "nu" in self.problem.spec.parameters:
            return Tails(upper=0, cause=cause)  # no power of exp(t) has a mean, for a Student t
        if "sigma" not in run.draws or self.kind == "median":
            return LIGHT
        top = part.rows[part.spec.outcome].max()
        ends = top + np.array([0, 1]) * np.quantile(run.draws["sigma"], 1 - _RARELY)
        reach = np.ptp(self.transform.log_jacobian(ends))
        return Tails(upper=part.rows.count / reach**2, cause=cause)


def _widest(tails: Tails) -> Tails:
    """One index for all the elements of a vector."""
    return Tails(float(np.min(tails.lower)), float(np.min(tails.upper)), cause=tails.cause)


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

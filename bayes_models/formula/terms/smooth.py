"""What splines and Gaussian processes share: a curve in one variable, as weighted basis functions.

The weights are the term's effects, at its only level. With ``by=`` each level of a category has a
term of its own, which is zero on the other levels' rows, as in mgcv (Wood 2017, Generalized
Additive Models, section 5.5.3).
"""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Protocol, Self

import numpy as np
import pandas as pd

from bayes_models.errors import DataError, listing
from bayes_models.formula.evaluation import MOST_CELLS, MOST_COLUMNS, evaluate
from bayes_models.formula.expressions import Expression
from bayes_models.formula.matrix import Matrix, Recipe
from bayes_models.formula.terms.base import Term, WrittenTerm
from bayes_models.formula.terms.smooth_calls import SmoothCall, read_call
from bayes_models.formula.wilkinson import Product, Sum
from bayes_models.inputs.columns import Column
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Parameter, Values

#: The fewest distinct values of x that can show a curve.
FEWEST_VALUES = 4
#: The names of the two basis functions that are zero over the fitted range, and grow beyond it.
BEYOND = ("below", "above")


class Basis(Protocol):
    """Functions of one variable."""

    @property
    def names(self) -> tuple[str, ...]:
        """One for each function."""

    def __call__(self, x: Array) -> Array:
        """As (row, function)."""


@dataclass(frozen=True)
class SmoothRecipe:
    """The `Recipe` of a smooth's columns."""

    call: SmoothCall
    #: Makes x, with any fitted mean or sd that it needs.
    x: Recipe
    basis: Basis
    labels: tuple[str, ...]
    #: The fitted levels of ``by``, and the one whose curve this is.
    levels: tuple[str, ...]
    level: str | None
    hides_intercept = False

    @property
    def products(self) -> tuple[Product, ...]:
        return (self.call.factors,) * len(self.labels)

    def of_columns(self, kept: Array) -> Self:
        assert kept.all(), "A smooth is one term."
        return self

    def values_on(self, frame: pd.DataFrame) -> Array:
        x = self.x.values_on(frame)[:, 0]
        if self.call.by is None:
            return self.basis(x)
        values, own = np.zeros((len(x), len(self.labels))), self.rows_in(frame)
        values[own] = self.basis(x[own])
        return values

    def places(self, frame: pd.DataFrame) -> Array:
        """Where each row lies along the curve."""
        return self.call.places(self.x.values_on(frame)[:, 0])

    def rows_in(self, frame: pd.DataFrame) -> Array:
        """Which rows the curve applies to."""
        if self.call.by is None:
            return np.ones(len(frame), bool)
        column = _by_column(self.call.by, frame)
        codes, labels = column.labels()
        column.refuse(
            ~np.isin(labels, self.levels)[codes],
            f"a level that was not fitted. Use one of {listing(self.levels)}.",
        )
        return (np.array(labels) == self.level)[codes]


@dataclass(frozen=True, kw_only=True)
class Smooth(Term):
    """One curve. Its ``factor`` is its name without the prefix."""

    is_smooth = True

    recipe: SmoothRecipe
    #: The size of the basis, as ``k=`` counts it, and the largest that these rows allow.
    k: int
    largest_k: int
    #: Whether nine tenths of the fitted rows lie within a tenth of the range of x.
    is_bunched: bool

    @property
    def name(self) -> str:
        """Such as ``s(x)``, ``sigma_s(x)`` or ``s(x):g[A]``."""
        return self.prefix + self.factor

    @property
    def call(self) -> SmoothCall:
        """As the formula has it."""
        return self.recipe.call

    @property
    def x(self) -> Expression:
        """What it is a curve in."""
        return self.call.x

    @property
    def by(self) -> Expression | None:
        """The category that has a curve for each level."""
        return self.call.by

    @property
    def level(self) -> str | None:
        """The level of `by` whose curve this is."""
        return self.recipe.level

    @property
    def sd(self) -> str:
        """The parameter for the curve's typical height."""
        return f"sd({self.name})"

    @property
    def hyperparameters(self) -> list[str]:
        """The parameters that say how the curve behaves. Its weights mean little one by one."""
        return [self.sd]

    @property
    def effects(self) -> list[str]:
        return [self.prefix + column for column in self.matrix.columns]

    @property
    def notes(self) -> list[str]:
        if not self.is_bunched:
            return []
        x = self.x.label
        return [
            f"Most values of {x} lie in a small part of its range. {self.call.name} bends as much "
            f"everywhere as it does there, so it may be wild elsewhere. Try log({x}) or sqrt({x})."
        ]

    def parameters(self) -> list[Parameter]:
        return [
            *(Parameter(name, "positive") for name in self.hyperparameters),
            *(Parameter(name, "real", "latent", (self.axis,)) for name in self.effects),
        ]

    def on(self, frame: pd.DataFrame) -> Self:
        return replace(self, index=np.zeros(len(frame), np.intp), matrix=self.matrix.on(frame))

    def curve(self, frame: pd.DataFrame, values: Values) -> Array:
        """What it adds to the predictor of a typed frame's rows, as (draw, row)."""
        return np.hstack([values[name] for name in self.effects]) @ self.recipe.values_on(frame).T

    @property
    def is_complete(self) -> bool:
        """Whether it can take any value at each fitted x, so that no basis could do more."""
        return False

    def is_too_coarse(self, values: Values) -> bool:
        """Whether these draws of its own parameters call for a larger basis."""
        return False


@dataclass(frozen=True, kw_only=True)
class WrittenSmooth(WrittenTerm):
    """A call such as ``s(x, k=20, by=g)``."""

    #: The function's name in a formula, the arguments that it takes by name, and what it makes.
    function: ClassVar[str]
    arguments: ClassVar[tuple[str, ...]]
    makes: ClassVar[type[Smooth]]

    call: SmoothCall

    @classmethod
    def read(cls, summand: str) -> list[Self]:
        call = read_call(summand, cls.function, cls.arguments)
        if call is None:
            return []
        unpenalised = [call.x_as_term] if cls.has_line(call) else []
        if call.by_as_term:
            unpenalised += [call.by_as_term, *(f"{call.by_as_term}:{x}" for x in unpenalised)]
        return [
            cls(
                text=call.text,
                factors=call.factors,
                dates=call.x.columns if call.x.is_column else (),
                fixed=tuple(unpenalised),
                call=call,
            )
        ]

    @classmethod
    def has_line(cls, call: SmoothCall) -> bool:
        """Whether a straight line in x joins the fixed part."""
        return False

    @abstractmethod
    def sizes(self, distinct: Array) -> tuple[int, int]:
        """The default ``k`` and the largest, for these distinct `SmoothCall.places`, in order."""

    @abstractmethod
    def basis(self, x: Array, k: int) -> Basis:
        """For the fitted rows."""

    def make(self, frame: pd.DataFrame, prefix: str) -> list[Term]:
        call, x = self.call, self._x(frame)
        distinct = np.unique(call.places(x.values[:, 0]))
        if len(distinct) < FEWEST_VALUES:
            raise DataError(
                f"{self.text} needs at least {FEWEST_VALUES} distinct values of {call.x.label}"
                f"{' within its period' if call.period else ''}, and there are {len(distinct)}. "
                f"Write {call.x.label} for a straight line, or C({call.x.label}) for a category."
            )
        default, largest = self.sizes(distinct)
        if (k := call.k or default) > largest:
            raise DataError(
                f"In {self.text}, k is too large: with {len(distinct):,} distinct values of "
                f"{call.x.label} it can be at most {largest}. Lower it or leave it out."
            )
        levels = self._levels(frame)
        self._refuse_if_huge(k, max(len(levels), 1), len(frame))
        basis, index = self.basis(x.values[:, 0], k), np.zeros(len(frame), np.intp)
        lower, upper = np.quantile(x.values, [0.05, 0.95])
        is_bunched = call.period is None and bool(upper - lower < 0.1 * np.ptp(distinct))
        make = partial(self.makes, prefix=prefix, k=k, largest_k=largest, is_bunched=is_bunched)
        terms: list[Term] = []
        for level in levels or [None]:
            name = call.name if call.by is None else f"{call.name}:{call.by.label}[{level}]"
            labels = tuple(f"{name}.{each}" for each in basis.names)
            recipe = SmoothRecipe(call, x.recipe, basis, labels, levels, level)
            matrix = Matrix(recipe.values_on(frame), labels, recipe)
            terms.append(make(name, ("all",), index, matrix, recipe=recipe))
        return terms

    def _x(self, frame: pd.DataFrame) -> Matrix:
        x = self.call.x
        if x.is_category(frame):
            raise DataError(
                f"{self.text} needs numbers or dates, and {x.label} is a category. Write {x.label} "
                f"alone, or for a curve at each of its levels {self.function}(x, by={x.label})."
            )
        made = evaluate(Sum(x.label, ((x,),)), frame)
        if len(made.columns) != 1:
            raise DataError(f"In {self.text}, {x.label} must be a single column of numbers.")
        return made

    def _levels(self, frame: pd.DataFrame) -> tuple[str, ...]:
        if (by := self.call.by) is None:
            return ()
        _, levels = _by_column(by, frame).labels()
        if len(levels) > 2 and not by.is_category(frame):
            raise DataError(
                f"In {self.text}, by= takes a category, and {by.label} holds numbers. If they are "
                f"codes, write by=C({by.label})."
            )
        return levels

    def _refuse_if_huge(self, k: int, curves: int, rows: int) -> None:
        if k * curves > MOST_COLUMNS or k * curves * rows > MOST_CELLS:
            raise DataError(
                f"{self.text} would have {rows:,} rows and {curves:,} x {k} columns; the limits "
                f"are {MOST_COLUMNS:,} columns and {MOST_CELLS:,} cells. Lower k, or give the "
                "levels of a large category lines around one curve, as s(x) + (1 + x | g)."
            )

    def clash(self, other: WrittenTerm) -> str | None:
        if isinstance(other, WrittenSmooth) and self.call.is_like(other.call):
            return f"{self.text} and {other.text} are the same curve twice. Leave one out."
        return None


def _by_column(by: Expression, frame: pd.DataFrame) -> Column:
    return Column(by.columns[0], frame[by.columns[0]])

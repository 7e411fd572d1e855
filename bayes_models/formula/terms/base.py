"""What every term with a normal prior on its effects has in common.

A term adds ``matrix.values[i] @ effects[index[i]]`` to the predictor of row i. The effects of each
level are independent of the other levels', and Normal with mean zero, the sds that `Term.scales`
gives and the correlations that `Term.correlations` names. Group effects have many levels and few
columns; a penalised smooth or a basis-function Gaussian process has one level and many columns
(Wood 2017, Generalized Additive Models, section 5.4).

A kind of term is one file in this folder. It holds a subclass of `Term`, and a subclass of
`WrittenTerm` whose ``read`` recognises it in a formula; `parsing` finds the file by itself. The
builders need nothing else of a term. Its reference is the file of the same name in
``reference/terms``.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, ClassVar, Self

import pandas as pd

from bayes_models.formula.matrix import Matrix
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Axis, Parameter
from bayes_models.priors import Prior

if TYPE_CHECKING:
    from pytensor.tensor import TensorVariable

    from bayes_models.formula.expressions import Expression


@dataclass(frozen=True)
class Scale:
    """The prior sd of one column's effects: ``function(*parameters, *constants)`` in PyTensor."""

    function: Callable[..., "TensorVariable"]
    parameters: tuple[str, ...]
    constants: tuple[float, ...] = ()


def itself(sd: "TensorVariable") -> "TensorVariable":
    """The function of a `Scale` that is simply a parameter."""
    return sd


@dataclass(frozen=True)
class Term(ABC):
    """A block of effects, with its columns, its prior and its labels."""

    #: The name of its file, here and in ``reference/terms``.
    kind: ClassVar[str]
    #: Whether it is a curve, which all rows share, and not a set of groups.
    is_smooth: ClassVar[bool] = False

    #: What the levels are levels of, as the formula spells it.
    factor: str
    levels: tuple[str, ...]
    #: Each row's position in ``levels``.
    index: Array
    matrix: Matrix
    #: Starts each of its parameters' names: "" for the main predictor, else such as "sigma_".
    prefix: str = ""
    #: If the first column is an intercept, the other columns' values at which the priors apply,
    #: with 0 in the first place. The priors on sds and correlations are then about the effects
    #: ``(b[0] + prior_at @ b, b[1], ...)``. Parameters are reported for ``b`` either way.
    prior_at: Array | None = None
    #: What the axis of its effects is called, if the name ``factor`` is taken.
    axis_name: str | None = None

    @property
    def axis(self) -> Axis:
        """What its effects run over."""
        return Axis(self.axis_name or self.factor, self.levels)

    @property
    @abstractmethod
    def effects(self) -> list[str]:
        """For each column, the vector parameter that holds its effect at every level."""

    @property
    @abstractmethod
    def scales(self) -> list[Scale]:
        """For each column, the sd of its effects."""

    @property
    def correlations(self) -> dict[tuple[int, int], str]:
        """The parameter for each pair of columns, in order; none if they are independent."""
        return {}

    @property
    def correlation_prior(self) -> str:
        """The key of the LKJ prior on the matrix of those correlations."""
        return f"{self.prefix}cor({self.factor})"

    @property
    def intercept_priors(self) -> list[str]:
        """The keys of the priors whose meaning depends on `prior_at`.

        If the user gives none of them, they apply at the columns' means.
        """
        return []

    @property
    def notes(self) -> list[str]:
        """What a reader of the fit should know about it."""
        return []

    @abstractmethod
    def parameters(self) -> list[Parameter]:
        """Those of its scales, its correlations and its effects."""

    @abstractmethod
    def default_priors(self, unit: float) -> dict[str, Prior]:
        """For a predictor in which a change of ``unit`` is large."""

    @abstractmethod
    def on(self, frame: pd.DataFrame) -> Self:
        """The same columns for new rows. Levels that were not fitted extend ``levels``."""

    def take(self, index: Array | slice) -> Self:
        """Some of the rows, with all of the levels."""
        return replace(self, index=self.index[index], matrix=self.matrix.take(index))


@dataclass(frozen=True, kw_only=True)
class WrittenTerm(ABC):
    """A term as a formula states it, before there are data."""

    #: As the user would write it.
    text: str = field(compare=False)
    #: What its columns are made of.
    factors: tuple["Expression", ...] = ()
    #: The columns of the data that it reads as labels. New rows may bring new ones.
    grouping: tuple[str, ...] = ()
    #: Those columns of ``factors`` that may hold dates, which it then gets as days since 1970.
    dates: tuple[str, ...] = ()
    #: Terms that it adds to the fixed part, with aliases: a smooth's unpenalised straight line.
    fixed: tuple[str, ...] = ()

    @classmethod
    @abstractmethod
    def read(cls, summand: str) -> Sequence[Self]:
        """The terms that one summand of a formula stands for; none if it is of another kind.

        In ``summand``, `aliases` stand for the columns. Pass what is to be evaluated through
        `read_expression` or `read_sum`, which vet it.
        """

    @abstractmethod
    def make(self, frame: pd.DataFrame, prefix: str) -> list[Term]:
        """The term on the rows to be fitted; several if the data say how many, as with ``by=``."""

    def clash(self, other: "WrittenTerm") -> str | None:
        """What is wrong with having both in one formula, and the cure; None if nothing is."""
        return f"The formula has {self.text} twice. Leave one out." if self == other else None

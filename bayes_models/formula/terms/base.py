"""What every term with a normal prior on its effects has in common.

A term adds ``matrix.values[i] @ effects[index[i]]`` to the predictor of row i. The effects of each
level are independent of the other levels', and Normal with mean zero, the sds that `Term.scales`
gives and the correlations that `Term.correlations` names. Group effects have many levels and few
columns; a penalised smooth or a basis-function Gaussian process has one level and many columns
(Wood 2017, Generalized Additive Models, section 5.4).

The builders need nothing else of a term. Its reference is the file of the same name in
``reference/terms``.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

import pandas as pd

from bayes_models.formula.matrix import Matrix
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Parameter
from bayes_models.priors import Prior

if TYPE_CHECKING:
    from pytensor.tensor import TensorVariable


@dataclass(frozen=True)
class Scale:
    """The prior sd of one column's effects: ``function(*parameters, *constants)`` in PyTensor."""

    function: Callable[..., "TensorVariable"]
    parameters: tuple[str, ...]
    constants: tuple[float, ...] = ()


@dataclass(frozen=True)
class Term(ABC):
    """A block of effects, with its columns, its prior and its labels."""

    #: The name of its file, here and in ``reference/terms``.
    kind: ClassVar[str]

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

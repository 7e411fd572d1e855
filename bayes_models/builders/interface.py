"""What a builder's file holds. docs/adding-a-model.md has the same as a guide."""

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Protocol

import numpy as np

from bayes_models.builders import Statistics, Tensor, Tensors
from bayes_models.builders.design_rows import DesignRows, ReducedRows
from bayes_models.errors import RegistryError
from bayes_models.inputs.rows import Rows
from bayes_models.parameters import Values
from bayes_models.registry import ModelSpec
from bayes_models.registry.hooks import read_hooks


class Model(Protocol):
    """What ``build`` writes its model with, inside a ``pm.Model``."""

    def parameter(
        self, name: str, near: Tensor | None = None, precision: Tensor | None = None
    ) -> Tensor:
        """A parameter, with the user's prior.

        ``near`` and ``precision`` say where the data alone put a real parameter, given the
        others. NUTS then moves it in standard errors from there, which removes funnels.
        """

    def likelihood(self, log_density: Tensor) -> None:
        """Add a log likelihood. Terms that hold no parameter can be left out."""


class Distribution(Protocol):
    """An unnamed PyMC variable, such as ``pm.Normal.dist(values["mu"], data["sigma"])``."""

    def __call__(self, data: Tensors, values: Tensors, /) -> Tensor:
        """``data`` holds the inputs, one value for each row, and ``values`` the parameters."""


@dataclass(frozen=True)
class Builder:
    """The functions of a model that is not a regression. Only ``build`` is required."""

    #: Writes the density that NUTS samples, from the statistics.
    build: Callable[[Model, Tensors], None]
    #: Reduces the rows. By default ``build`` gets the rows themselves.
    statistics: Callable[[Rows], Statistics] | None = None
    #: The statistics of two batches together, which lets the model stream.
    merge: Callable[[Statistics, Statistics], Statistics] | None = None
    #: Parameter values near each mode that the posterior may have.
    starts: Callable[[Statistics], list[Values]] | None = None
    #: Draws of the parameter that ``build`` sums out, given draws of the others.
    recover: Callable[[Statistics, Values, np.random.Generator], Values] | None = None
    #: That of each row's outcome. With it, `bm.build` gives a model with an observed variable.
    distribution: Distribution | None = None
    #: That of the summed-out parameter, given the others.
    population: Distribution | None = None


@dataclass(frozen=True)
class FamilyBuilder:
    """The functions of a regression family. Only ``distribution`` is required.

    ``values["eta"]`` is the linear predictor, and the family's own parameters are beside it: each
    a single number, or a vector if it has a formula. The compiled density is ``log_likelihood`` if
    there is one, and else that of ``distribution``. So it is, too, when a second parameter has a
    formula and ``statistics`` does not say that it `ReducedRows.allows_formulas`.
    """

    #: That of each row's outcome. `bm.build` always uses it.
    distribution: Distribution
    #: Fewer rows, or cheaper ones, with the same likelihood.
    statistics: Callable[[Rows, DesignRows], ReducedRows] | None = None
    #: The log likelihood of a block of those, or of the rows themselves, up to a constant.
    log_likelihood: Callable[[Tensors, Tensors], Tensor] | None = None


def builder_of(spec: ModelSpec) -> Builder:
    """The builder of a model whose ``spec.family`` is None. It may be just a ``build`` function."""
    code = spec.builder
    code = SimpleNamespace(build=code) if callable(code) and "build" not in dir(code) else code
    return read_hooks(Builder, code, f"the builder of {spec.name!r}")


def family_builder_of(spec: ModelSpec) -> FamilyBuilder:
    """The builder of a regression."""
    found = read_hooks(FamilyBuilder, spec.builder, f"the builder of {spec.name!r}", spec.family)
    if found.statistics and not found.log_likelihood:
        raise RegistryError(f"The builder of {spec.name!r} has statistics but no log_likelihood.")
    return found

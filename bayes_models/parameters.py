"""The parameters of one problem: their names, ranges and shapes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Literal

import numpy as np
from numpy.typing import NDArray

#: Parameter values by name. Leading axes run over points or over (chain, draw). A vector or a
#: matrix has one more axis, the last, which runs over its `Parameter.levels`.
type Values = Mapping[str, NDArray[np.float64]]

#: The range of each element, by the name of a support.
SUPPORTS = {
    "real": (-math.inf, math.inf),
    "positive": (0.0, math.inf),
    "unit": (0.0, 1.0),
    "simplex": (0.0, 1.0),
    "ordered": (-math.inf, math.inf),
    "correlation": (-1.0, 1.0),
    "integer": (-math.inf, math.inf),
}


@dataclass(frozen=True)
class Axis:
    """One dimension of a vector or matrix parameter, such as the groups of a factor."""

    name: str
    levels: tuple[str, ...]


@dataclass(frozen=True)
class Parameter:
    """A number, a vector (one axis) or a matrix (two).

    Its role is one of:

    - ``free``: NUTS moves it, and ``problem.priors[name]`` is the prior of each element.
    - ``latent``: NUTS moves it, and the model supplies its prior (group effects, correlations).
    - ``derived``: it is ``source ** power``.
    - ``recovered``: it is summed out for NUTS and drawn afterwards, given the others.

    An ``ordered`` vector increases. Its density is that of independent elements, sorted.
    """

    name: str
    support: str
    role: Literal["free", "latent", "derived", "recovered"] = "free"
    axes: tuple[Axis, ...] = ()
    source: str | None = None
    power: float = 1.0

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of levels along each axis."""
        return tuple(len(axis.levels) for axis in self.axes)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def dim(self) -> str | None:
        """The name of a vector's axis."""
        return self.axes[0].name if len(self.axes) == 1 else None

    @cached_property
    def levels(self) -> tuple[str, ...] | None:
        """A label for each element, a matrix row by row. None for a single number."""
        if len(self.axes) < 2:
            return self.axes[0].levels if self.axes else None
        return tuple(map(", ".join, product(*(axis.levels for axis in self.axes))))

    def labels(self, group: str | None = None) -> list[str]:
        """Its rows in a summary: ``theta``, ``theta[A]``, or with a group too ``theta[A, x]``."""
        if self.levels is None:
            return [self.name if group is None else f"{self.name}[{group}]"]
        prefix = "" if group is None else f"{group}, "
        return [f"{self.name}[{prefix}{level}]" for level in self.levels]


def variable_name(name: str) -> str:
    """A name as PyMC, xarray and netCDF take it: a division slash stands in for "/"."""
    return name.replace("/", "\N{DIVISION SLASH}").replace("::", ": :")

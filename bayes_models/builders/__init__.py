"""The models in PyMC: one file each in ``models`` and ``families``, as `interface` describes.

``pm`` and ``pt`` here import PyMC and PyTensor on first use, so a cached model needs neither.

A regression's fit makes no ``pm.Model``: `targets` joins its family's likelihood to the priors. The
model of `bm.build`, in `plain`, is held to that density by the tests and not by ``validate()``.
"""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING

from bayes_models.inputs.rows import Array

#: Numbers and arrays by name, which a builder works out from the rows.
type Statistics = Mapping[str, Array]
type Tensor = TensorVariable
#: Data or parameters by name. They are symbolic, so that one compilation serves all values.
type Tensors = Mapping[str, Tensor]


class _Deferred:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(import_module(self._module), name)


if TYPE_CHECKING:
    import pymc as pm
    import pytensor.tensor as pt
    from pytensor.tensor import TensorVariable
else:
    pm, pt = map(_Deferred, ("pymc", "pytensor.tensor"))

__all__ = ["Statistics", "Tensor", "Tensors", "add", "pm", "pt"]


def add(a: Statistics, b: Statistics) -> Statistics:
    """The ``merge`` of statistics that are sums over rows."""
    return {name: a[name] + b[name] for name in a}

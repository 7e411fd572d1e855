"""The models as NUTS sees them: one file each.

A builder has ``build(model, data)``, which writes the PyMC model, and may have:

- ``statistics(rows)``: what ``data`` holds. By default, the rows themselves.
- ``merge(a, b)``: the statistics of two batches together, which lets the model stream.
- ``starts(statistics)``: parameter values near each mode that the posterior may have.
- ``recover(statistics, values, rng)``: draws of the parameters that ``build`` sums out.

``pm`` and ``pt`` here import PyMC and PyTensor on first use, so a cached model needs neither.
"""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

type Statistics = Mapping[str, Any]


class _Deferred:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(import_module(self._module), name)


pm: Any = _Deferred("pymc")
pt: Any = _Deferred("pytensor.tensor")


def add(a: Statistics, b: Statistics) -> Statistics:
    """The ``merge`` of statistics that are sums over rows."""
    return {name: a[name] + b[name] for name in a}

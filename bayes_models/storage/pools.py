"""The small arrays of a saved fit, end to end in two long ones.

A netCDF variable for each would make a fit with thousands of groups slow to write and to open.
"""

import math
from collections.abc import Mapping
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from bayes_models.errors import DataError
from bayes_models.inputs.rows import Array
from bayes_models.storage.schema import ArrayRecord

_TYPES = {"floats": np.float64, "integers": np.int64}
#: Truth values, whole numbers, dates and floats. NumPy's other kinds can hold any object.
_KINDS = "biuMf"


class PoolWriter:
    """Collects arrays, and says where each one went."""

    def __init__(self) -> None:
        self._parts: dict[str, list[Array]] = {name: [] for name in _TYPES}
        self._filled = dict.fromkeys(_TYPES, 0)

    def add(self, values: ArrayLike) -> ArrayRecord:
        """Append one array."""
        array = np.asarray(values)
        if array.dtype.kind not in _KINDS:
            raise DataError(f"Only numbers can be saved with a fit, not {values!r:.80}.")
        pool: Literal["floats", "integers"] = "floats" if array.dtype.kind == "f" else "integers"
        start = self._filled[pool]
        self._parts[pool].append(array.ravel().astype(_TYPES[pool]))
        self._filled[pool] += array.size
        return {"pool": pool, "start": start, "shape": list(array.shape), "dtype": array.dtype.name}

    def add_each(self, arrays: Mapping[str, ArrayLike]) -> dict[str, ArrayRecord]:
        """Append arrays that have names."""
        return {name: self.add(values) for name, values in arrays.items()}

    def pools(self) -> dict[str, Array]:
        """The two long arrays."""
        return {n: np.concatenate([np.empty(0, t), *self._parts[n]]) for n, t in _TYPES.items()}


class PoolReader:
    """Gives the arrays back."""

    def __init__(self, pools: Mapping[str, Array]) -> None:
        self._pools = pools

    def get(self, record: ArrayRecord) -> Array:
        """One array."""
        dtype, start = np.dtype(record["dtype"]), record["start"]
        if dtype.kind not in _KINDS:
            raise ValueError(f"an array has the type {dtype}")
        values = self._pools[record["pool"]][start : start + math.prod(record["shape"])]
        return values.reshape(record["shape"]).astype(dtype)[()]

    def get_each(self, records: Mapping[str, ArrayRecord]) -> dict[str, Array]:
        """Arrays that have names."""
        return {name: self.get(record) for name, record in records.items()}

"""The one form that all compiled model code takes, so that pieces can be joined at run time.

    worked = routine(x, out, table)

``x`` holds the free inputs end to end, and ``out`` gets the outputs end to end. A log density is
followed in ``out`` by its gradient. ``table`` is the address of the routine's data, and ``worked``
is 1 or 0 (the reverse of nutpie's status, which `sampling.transport_code` returns). For a compiled
graph the table is the length of each free input, then each data array's address and shape:

    | length | length | ... | address | rows | address | address | rows | columns | ...
      free inputs             a vector         a number  a matrix
"""

import ctypes
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numba import types
from numpy.typing import ArrayLike

from bayes_models.compile.machine_code import Code, compiled, from_python
from bayes_models.compile.memory import DOUBLES, Doubles, Packed, advance, call
from bayes_models.errors import RegistryError
from bayes_models.inputs.rows import Array


def signature(table: types.Type = types.int64) -> object:
    """A routine's type in numba."""
    return types.int64(DOUBLES, DOUBLES, table)


def as_data(value: ArrayLike) -> Array:
    """Contiguous float64; int64 only for an array of integers, which may be an index."""
    array = np.asarray(value)
    index = array.dtype.kind in "iu" and array.ndim > 0
    return np.asarray(array, np.int64 if index else np.float64, order="C")


@dataclass(frozen=True)
class Routine:
    """Compiled code with its data attached, and the number of values that it writes."""

    code: Code
    table: Packed
    width: int

    @classmethod
    def of_graph(
        cls, code: Code, lengths: Sequence[int], data: Mapping[str, ArrayLike], width: int
    ) -> Routine:
        """Attach data to a compiled graph whose free inputs have these lengths."""
        arrays = [as_data(data[name]) for name in code.data]
        words = [*lengths, *(word for x in arrays for word in (x.ctypes.data, *x.shape))]
        return cls(code, Packed(np.array(words, np.int64), [arrays]), width)

    def __call__(self, points: Doubles) -> Doubles:
        """A row of outputs for each row of inputs."""
        points = np.ascontiguousarray(points, np.float64)
        outputs = np.empty((len(points), self.width))
        routine = self.code.address, self.table.address
        arrays = points.ctypes.data, points.shape[1], outputs.ctypes.data, self.width
        if not _repeater()(*routine, len(points), *arrays):
            raise RegistryError(
                "The model's builder raised an error on this data. Check its vectors' lengths."
            )
        return outputs


def _repeat(
    routine: int, table: int, count: int, x: Doubles, inputs: int, out: Doubles, outputs: int
) -> int:
    worked = 1
    for i in range(count):
        worked &= call(routine, advance(x, i * inputs), advance(out, i * outputs), table)
    return worked


@cache
def _repeater() -> Callable[..., int]:
    whole = types.int64
    kind = whole(whole, whole, whole, DOUBLES, whole, DOUBLES, whole)
    code = compiled("repeat", lambda: from_python(_repeat, kind))
    return ctypes.CFUNCTYPE(*[ctypes.c_int64] * 8)(code.address)

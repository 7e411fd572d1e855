"""A design matrix times a vector, and a group index into one, as PyTensor operations.

PyTensor's own product calls BLAS through a pointer that only this process knows, so its code could
not be cached, and BLAS's threads would fight with the chains'. Its own indexing is fused
into the loop over rows, which then cannot be vectorised.
"""

from typing import Any

import numba
import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch import numba_funcify

_BLOCK = 1024
_jit = numba.njit(fastmath={"reassoc", "contract"}, no_cpython_wrapper=True, no_cfunc_wrapper=True)


class _Linear(Op):
    """A linear map of a vector, fixed by data. Its gradient is the ``transposed`` map."""

    __props__ = ("transposed",)

    def __init__(self, transposed: bool = False) -> None:
        self.transposed = transposed

    def make_node(self, *inputs: Any) -> Any:
        return Apply(self, [pt.as_tensor(each) for each in inputs], [pt.dvector()])

    def connection_pattern(self, node: Any) -> list[list[bool]]:
        return [[i == 0] for i in range(len(node.inputs))]

    def pullback(self, inputs: list[Any], outputs: list[Any], cotangents: list[Any]) -> list[Any]:
        back = type(self)(not self.transposed)(cotangents[0], *inputs[1:])
        return [back, *(DisconnectedType()() for _ in inputs[1:])]


class Product(_Linear):
    """``vector @ matrix``."""

    def perform(self, node: Any, inputs: list[Any], outputs: list[Any]) -> None:
        vector, matrix = inputs
        outputs[0][0] = matrix @ vector if self.transposed else vector @ matrix

    def infer_shape(self, *arguments: Any) -> list[Any]:
        return [(arguments[-1][1][0 if self.transposed else 1],)]


class Lookup(_Linear):
    """``vector[index]``. The third input is data as long as the vector."""

    def perform(self, node: Any, inputs: list[Any], outputs: list[Any]) -> None:
        vector, index, like = inputs
        outputs[0][0] = np.bincount(index, vector, len(like)) if self.transposed else vector[index]

    def infer_shape(self, *arguments: Any) -> list[Any]:
        return [arguments[-1][2 if self.transposed else 1]]


@_jit
def _gather(vector: Any, index: Any, like: Any) -> Any:
    result = np.empty(len(index))
    for i in range(len(index)):
        result[i] = vector[np.uint64(index[i])]
    return result


@_jit
def _scatter(vector: Any, index: Any, like: Any) -> Any:
    result = np.zeros(len(like))
    for i in range(len(index)):
        result[np.uint64(index[i])] += vector[i]
    return result


@_jit
def _combine(vector: Any, matrix: Any) -> Any:
    """A block at a time, so that the result stays in the processor's cache."""
    result = np.empty(matrix.shape[1])
    for start in range(0, len(result), _BLOCK):
        block = result[start : start + _BLOCK]
        for i in range(len(block)):
            block[i] = 0.0
        for j in range(len(vector)):
            weight, row = vector[j], matrix[j, start : start + _BLOCK]
            for i in range(len(block)):
                block[i] += weight * row[i]
    return result


@_jit
def _project(vector: Any, matrix: Any) -> Any:
    result = np.empty(len(matrix))
    for j in range(len(result)):
        result[j] = 0.0
    for start in range(0, len(vector), _BLOCK):
        block = vector[start : start + _BLOCK]
        for j in range(len(result)):
            total, row = 0.0, matrix[j, start : start + _BLOCK]
            for i in range(len(block)):
                total += block[i] * row[i]
            result[j] += total
    return result


numba_funcify.register(Product)(lambda op, **_: _project if op.transposed else _combine)
numba_funcify.register(Lookup)(lambda op, **_: _scatter if op.transposed else _gather)

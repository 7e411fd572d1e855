"""A design matrix times a vector, as PyTensor operations.

PyTensor's own product calls BLAS through a pointer that only this process knows, so its code could
not be cached, and BLAS's threads would fight with the chains'.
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


class Product(Op):
    """``vector @ matrix``, or ``matrix @ vector`` if ``transposed``. The matrix is data."""

    __props__ = ("transposed",)

    def __init__(self, transposed: bool = False) -> None:
        self.transposed = transposed

    def make_node(self, vector: Any, matrix: Any) -> Any:
        return Apply(self, [pt.as_tensor(vector), pt.as_tensor(matrix)], [pt.dvector()])

    def perform(self, node: Any, inputs: list[Any], outputs: list[Any]) -> None:
        vector, matrix = inputs
        outputs[0][0] = matrix @ vector if self.transposed else vector @ matrix

    def infer_shape(self, *arguments: Any) -> list[Any]:
        return [(arguments[-1][1][0 if self.transposed else 1],)]

    def connection_pattern(self, node: Any) -> list[list[bool]]:
        return [[True], [False]]

    def pullback(self, inputs: list[Any], outputs: list[Any], cotangents: list[Any]) -> list[Any]:
        return [Product(not self.transposed)(cotangents[0], inputs[1]), DisconnectedType()()]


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


@numba_funcify.register(Product)
def _compile(op: Product, **options: Any) -> Any:
    return _project if op.transposed else _combine

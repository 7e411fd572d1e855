"""Swap a graph's elementary functions for ones that vectorise and never call Python.

The C library's ``exp`` and ``log1p`` take one number at a time and are most of the cost of a
regression's gradient. These are short polynomials that LLVM runs several rows at once, and that
agree with NumPy to a few units in the last place.
"""

import math
from typing import Any

import numba
import numpy as np
import pytensor.scalar as ps
import pytensor.tensor as pt
from numba import types
from numba.extending import intrinsic
from pytensor.graph import FunctionGraph
from pytensor.link.numba.dispatch import numba_funcify
from pytensor.link.numba.dispatch.basic import numba_njit
from pytensor.link.numba.dispatch.scalar import _gamma_kernels
from pytensor.tensor.elemwise import Elemwise
from scipy.special import psi

# ln 2 in two parts; the first times a whole number is exact.
_LN2_HIGH = round(math.log(2) * 2**32) / 2**32
_LN2_LOW = -4.2009150726810846e-11
_EXP = tuple(1 / math.factorial(k) for k in range(13, -1, -1))
_ATANH = tuple(2 / k for k in range(21, 0, -2))
_ROUNDER = 1.5 * 2**52  # adding it leaves the nearest whole number in the low bits
_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))
_jit = numba.njit(fastmath={"contract"}, error_model="numpy", forceinline=True)


def _reinterpret(source: Any, target: Any) -> Any:
    @intrinsic
    def cast(typing: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.bitcast(arguments[0], context.get_value_type(target))

        return target(source), emit

    return cast


_bits, _real = _reinterpret(types.float64, types.int64), _reinterpret(types.int64, types.float64)


@_jit
def exp(x: float) -> float:
    """``2**k * exp(r)`` with ``|r| <= ln(2) / 2``. Underflows at -708 and overflows at 709."""
    rounded = x * (1 / math.log(2)) + _ROUNDER
    k = rounded - _ROUNDER
    r = (x - k * _LN2_HIGH) - k * _LN2_LOW
    c, s = _EXP, r * r
    odd = (((((c[0] * s + c[2]) * s + c[4]) * s + c[6]) * s + c[8]) * s + c[10]) * s + c[12]
    even = ((((c[1] * s + c[3]) * s + c[5]) * s + c[7]) * s + c[9]) * s + c[11]
    value = (1 + (odd * r + even * s)) * _real((_bits(rounded) + 1023) << 52)
    value = 0.0 if x < -708 else value
    return math.inf if x > 709 else value


@_jit
def log1p(x: float) -> float:
    """``k ln 2 + 2 atanh(f / (2 + f))``, where ``1 + x = 2**k (1 + f)`` and f is small."""
    whole = _bits(1 + x)
    power = (whole - _ROOT_HALF) >> 52
    f = x if power == 0 else _real(whole - (power << 52)) - 1
    t = f / (2 + f)
    c, s = _ATANH, t * t
    high = (((c[0] * s + c[1]) * s + c[2]) * s + c[3]) * s + c[4]
    low = ((((c[5] * s + c[6]) * s + c[7]) * s + c[8]) * s + c[9]) * s + c[10]
    k = _real(power + _ROUNDER_BITS) - _ROUNDER
    value = k * math.log(2) + t * (high * (s * s * s) * (s * s * s) + low)
    value = value if x < math.inf else x
    value = -math.inf if x == -1 else value
    return math.nan if x < -1 else value


class _Function(ps.UnaryScalarOp):
    """A function of one float64, with a plain form for constant folding and a compiled one."""

    def __init__(self, name: str, plain: Any, compiled: Any) -> None:
        self.name, self.impl, self.compiled = name, plain, compiled

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return hash(self.name)

    def supports_c_code(self, inputs: Any, outputs: Any) -> bool:
        """PyTensor fuses only operations that say so, whatever the backend."""
        return True


@numba_funcify.register(_Function)
def _compile(op: _Function, **options: Any) -> Any:
    return op.compiled


_exp = Elemwise(_Function("fast_exp", np.exp, exp))
_log1p = Elemwise(_Function("fast_log1p", np.log1p, log1p))
# PyTensor's digamma asks SciPy about negative numbers, which no density has.
_psi = Elemwise(_Function("positive_psi", psi, _gamma_kernels(numba_njit, "float64")[1]))


def _replacement(op: Any, x: Any) -> Any:
    if isinstance(op, ps.math.Psi):
        return _psi(x)
    if x.ndim == 0:
        return None
    if isinstance(op, ps.Exp):
        return _exp(x)
    if isinstance(op, ps.Log1p):
        return _log1p(x)
    if isinstance(op, ps.math.Softplus):
        return pt.switch(x > 0, x, 0.0) + _log1p(_exp(-abs(x)))
    if isinstance(op, ps.math.Sigmoid):
        return pt.switch(x > 0, 1.0, _exp(-abs(x))) / (1 + _exp(-abs(x)))
    return None


def vectorised(outputs: list[Any]) -> list[Any]:
    """The same outputs. Use it last: the new operations have no gradients and no rewrites."""
    graph = FunctionGraph(outputs=outputs, clone=True, copy_inputs=False)
    for node in graph.toposort():
        if isinstance(node.op, Elemwise) and node.inputs[0].dtype == "float64":
            new = _replacement(node.op.scalar_op, node.inputs[0])
            if new is not None:
                graph.replace(node.outputs[0], new)
    return list(graph.outputs)

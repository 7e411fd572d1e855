"""Compile any graph to a `routine` with PyTensor's numba backend, which takes some seconds."""

from collections.abc import Callable, Sequence

import numba
import pytensor
import pytensor.scalar as ps
import pytensor.tensor as pt
from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.extending import intrinsic
from pytensor.compile.mode import get_mode
from pytensor.graph import FunctionGraph, graph_replace
from pytensor.link.numba.dispatch.basic import numba_njit
from pytensor.link.numba.dispatch.scalar import _gamma_kernels, register_scalar_funcify
from pytensor.tensor import TensorVariable
from pytensor.tensor.elemwise import Elemwise
from scipy.special import psi

from bayes_models.compile.elementary import WHOLE
from bayes_models.compile.machine_code import Code, from_python
from bayes_models.compile.memory import DOUBLES, INTEGERS, Doubles, Integers, advance
from bayes_models.compile.routine import signature


def compile_general(
    free: Sequence[TensorVariable],
    data: Sequence[TensorVariable],
    outputs: Sequence[TensorVariable],
) -> Code:
    """The `routine` for these outputs. If the graph raises, it returns 0."""
    function = _jit([*free, *data], _with_positive_digamma(outputs))
    read_inputs = _reader(free, data)

    def routine(x: Doubles, out: Doubles, table: Integers) -> int:
        _write_outputs(function(*read_inputs(x, table)), out)
        return 1

    return from_python(routine, signature(INTEGERS))


def _jit(leaves: list[TensorVariable], outputs: list[TensorVariable]) -> Callable[..., object]:
    """Single numbers go in and out as scalars, which compile faster and need no allocation."""
    inputs = [x.type() if x.ndim else ps.get_scalar_type(x.dtype)() for x in leaves]
    stand_ins = {leaf: pt.as_tensor(x) for leaf, x in zip(leaves, inputs, strict=True)}
    outputs = [x.astype("float64") for x in graph_replace(outputs, stand_ins, strict=False)]
    outputs = [x if x.ndim else pt.scalar_from_tensor(x) for x in outputs]
    with pytensor.config.change_flags(numba__cache=False):
        function = pytensor.function(
            inputs,
            [pytensor.Out(x, borrow=True) for x in outputs],
            mode=get_mode("NUMBA"),
            on_unused_input="ignore",
        )
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    return numba.njit(function.vm.jit_fn.py_func, **options)


def _reader(free: Sequence[TensorVariable], data: Sequence[TensorVariable]) -> Callable[..., tuple]:
    """A compiled function that gives all the inputs, by the layout that `routine` describes."""
    elements = [numba.from_dtype(x.type.numpy_dtype) for x in [*free, *data]]
    kinds = [
        types.Array(element, x.ndim, "C") if x.ndim else element
        for x, element in zip([*free, *data], elements, strict=True)
    ]
    result = types.Tuple(kinds)

    def emit(context: BaseContext, code: ir.IRBuilder, _: object, given: list[ir.Value]) -> object:
        position, table = given
        words = (code.load(code.gep(table, [WHOLE(i)])) for i in range(2**31))
        places = []
        for variable in free:
            length = next(words)
            places.append((position, [length] * variable.ndim))
            position = code.gep(position, [length])
        for variable, element in zip(data, elements[len(free) :], strict=True):
            start = code.inttoptr(next(words), context.get_value_type(element).as_pointer())
            places.append((start, [next(words) for _ in range(variable.ndim)]))

        inputs = []
        for (start, shape), kind, element in zip(places, kinds, elements, strict=True):
            if not shape:
                inputs.append(code.load(start))
                continue
            shape_type = types.UniTuple(types.int64, len(shape))
            view = kind(types.CPointer(element), shape_type)
            arguments = start, context.make_tuple(code, shape_type, shape)
            inputs.append(context.compile_internal(code, _as_array, view, arguments))
        return context.make_tuple(code, result, inputs)

    return intrinsic(lambda typing, x, table: (result(x, table), emit))


def _as_array(start: Doubles, shape: tuple[int, ...]) -> Doubles:
    return numba.carray(start, shape)


@intrinsic
def _write_outputs(typing: object, outputs: types.Type, out: types.Type) -> tuple[object, object]:
    def emit(context: BaseContext, code: ir.IRBuilder, _: object, given: list[ir.Value]) -> object:
        position = given[1]
        for i, kind in enumerate(outputs):
            write = _write_vector if isinstance(kind, types.Array) else _write_number
            arguments = code.extract_value(given[0], i), position
            position = context.compile_internal(code, write, DOUBLES(kind, DOUBLES), arguments)
        return position

    return DOUBLES(outputs, out), emit


def _write_vector(vector: Doubles, out: Doubles) -> Doubles:
    for i in range(len(vector)):
        out[i] = vector[i]
    return advance(out, len(vector))


def _write_number(number: float, out: Doubles) -> Doubles:
    out[0] = number
    return advance(out, 1)


class _PositiveDigamma(ps.UnaryScalarOp):
    """PyTensor's own asks SciPy about negative numbers, and so its code could not be cached."""

    impl = staticmethod(psi)


@register_scalar_funcify(_PositiveDigamma)
def _compile_digamma(op: _PositiveDigamma, **options: object) -> tuple[object, None]:
    return _gamma_kernels(numba_njit, "float64")[1], None


_digamma = Elemwise(_PositiveDigamma())


def _with_positive_digamma(outputs: Sequence[TensorVariable]) -> list[TensorVariable]:
    graph = FunctionGraph(outputs=list(outputs), clone=True, copy_inputs=False)
    for node in graph.toposort():
        elementwise = isinstance(node.op, Elemwise) and node.inputs[0].dtype == "float64"
        if elementwise and isinstance(node.op.scalar_op, ps.math.Psi):
            graph.replace(node.outputs[0], _digamma(node.inputs[0]))
    return list(graph.outputs)

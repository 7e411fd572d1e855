"""Compile a graph of elementwise arithmetic, sums and maxima to plain loops, through LLVM.

Most log densities are of this kind. Single numbers are computed once. Each sum, and each vector
that is an output, is a job for a loop, and the jobs that are ready share one loop over the
elements. No vector is stored on the way, so nothing is allocated.
"""

import math
import os
from collections import defaultdict
from collections.abc import Sequence

import pytensor.scalar as ps
from llvmlite import ir
from numba.core import cgutils
from pytensor.compile.ops import ViewOp
from pytensor.graph.basic import Constant
from pytensor.graph.traversal import ancestors, toposort
from pytensor.tensor import TensorVariable
from pytensor.tensor.elemwise import CAReduce, DimShuffle, Elemwise

from bayes_models.compile import operations
from bayes_models.compile.elementary import DOUBLE, WHOLE, Number
from bayes_models.compile.machine_code import Code, from_llvm, new_module

_POINTER = DOUBLE.as_pointer()


class NotElementwiseError(Exception):
    """The graph holds something that this module does not compile."""


def compile_loops(
    free: Sequence[TensorVariable],
    data: Sequence[TensorVariable],
    outputs: Sequence[TensorVariable],
) -> Code:
    """The `routine` for these outputs."""
    symbol = f"loops_{os.urandom(8).hex()}"
    module = new_module(symbol)
    kind = ir.FunctionType(WHOLE, [_POINTER, _POINTER, WHOLE.as_pointer()])
    function = ir.Function(module, kind, symbol)
    function.args[1].add_attribute("noalias")
    writer = _Writer(function)
    writer.read_inputs(free, data)
    writer.write_outputs(outputs)
    return from_llvm(module, symbol)


def _is_vector(variable: TensorVariable) -> bool:
    """A vector that is known to have one element counts as a number."""
    return variable.type.shape not in ((), (1,))


class _Writer:
    """The body of one routine."""

    def __init__(self, function: ir.Function) -> None:
        self.code = ir.IRBuilder(function.append_basic_block())
        self.x, self.out, self.table = function.args
        #: The numbers computed so far, outside any loop.
        self.numbers: dict[TensorVariable, Number] = {}
        #: Where each input vector starts, and its length.
        self.starts: dict[TensorVariable, ir.Value] = {}
        self.lengths: dict[TensorVariable, ir.Value] = {}
        #: For each vector, the inputs that it is elementwise in, and so is as long as.
        self.inputs_of: dict[TensorVariable, list[TensorVariable]] = {}

    def read_inputs(self, free: Sequence[TensorVariable], data: Sequence[TensorVariable]) -> None:
        """By the layout that `routine` describes."""
        code, position = self.code, self.x
        words = (code.load(code.gep(self.table, [WHOLE(i)])) for i in range(2**31))
        for variable in free:
            length = next(words)
            self._read(variable, position, length)
            position = code.gep(position, [length])
        for variable in data:
            start = code.inttoptr(next(words), _POINTER)
            self._read(variable, start, next(words) if variable.ndim else WHOLE(1))

    def _read(self, variable: TensorVariable, start: ir.Value, length: ir.Value) -> None:
        if variable.dtype != "float64" or variable.ndim > 1:
            raise NotElementwiseError(variable)
        if _is_vector(variable):
            self.starts[variable], self.lengths[variable] = start, length
            self.inputs_of[variable] = [variable]
        else:
            self.numbers[variable] = Number(self.code, self.code.load(start))

    def write_outputs(self, outputs: Sequence[TensorVariable]) -> None:
        """Every loop, in the order that their results are needed, and then the single numbers."""
        self._trace_vectors(outputs)
        places, position = [], self.out
        for output in outputs:
            places.append(position)
            length = self.lengths[self.inputs_of[output][0]] if _is_vector(output) else WHOLE(1)
            position = self.code.gep(position, [length])

        sums = [x for x in ancestors(outputs) if x.owner and isinstance(x.owner.op, CAReduce)]
        sums = [x for x in sums if _is_vector(x.owner.inputs[0])]
        stores = [(x, place) for x, place in zip(outputs, places, strict=True) if _is_vector(x)]
        while sums or stores:
            waiting = set(sums)

            def ready(vector: TensorVariable, waiting: set[TensorVariable] = waiting) -> bool:
                return waiting.isdisjoint(ancestors([vector]))

            loops: dict[TensorVariable, tuple[list, list]] = defaultdict(lambda: ([], []))
            for total in [x for x in sums if ready(x.owner.inputs[0])]:
                loops[self.inputs_of[total.owner.inputs[0]][0]][0].append(total)
                sums.remove(total)
            for vector, place in stores:
                if ready(vector):
                    loops[self.inputs_of[vector][0]][1].append((vector, place))
            stores = [(vector, place) for vector, place in stores if not ready(vector)]
            for first_input, jobs in loops.items():
                self._loop(self.lengths[first_input], *jobs)

        self._compute_numbers([x for x in outputs if not _is_vector(x)])
        for output, place in zip(outputs, places, strict=True):
            if not _is_vector(output):
                self.code.store(self.numbers[output].value, place)
        self.code.ret(WHOLE(1))

    def _trace_vectors(self, outputs: Sequence[TensorVariable]) -> None:
        """Fill `inputs_of`. The routine fails if vectors that meet differ in length."""
        for node in toposort(outputs):
            if (
                not isinstance(node.op, Elemwise | DimShuffle | CAReduce | ViewOp)
                or len(node.outputs) > 1
            ):
                raise NotElementwiseError(node)
            vectors = [x for x in node.inputs if _is_vector(x)]
            if node.outputs[0].ndim > 1 or any(x not in self.inputs_of for x in vectors):
                raise NotElementwiseError(node)
            if _is_vector(node.outputs[0]):
                # All the vectors that have met share one list, whose first stands for them.
                joined = list(dict.fromkeys(i for x in vectors for i in self.inputs_of[x]))
                for variable, inputs in self.inputs_of.items():
                    if inputs[0] in joined:
                        self.inputs_of[variable] = joined
                self.inputs_of[node.outputs[0]] = joined
        if any(_is_vector(output) and output not in self.inputs_of for output in outputs):
            raise NotElementwiseError(outputs)
        for variable, length in self.lengths.items():
            other = self.lengths[self.inputs_of[variable][0]]
            with self.code.if_then(self.code.icmp_signed("!=", length, other), likely=False):
                self.code.ret(WHOLE(0))

    def _loop(
        self,
        length: ir.Value,
        sums: list[TensorVariable],
        stores: list[tuple[TensorVariable, ir.Value]],
    ) -> None:
        code = self.code
        vectors = [total.owner.inputs[0] for total in sums] + [vector for vector, _ in stores]
        needed = list(ancestors(vectors, blockers=list(self.numbers)))
        self._compute_numbers([x for x in needed if not _is_vector(x)])
        cells = []
        for total in sums:
            if not isinstance(total.owner.op.scalar_op, ps.Add | ps.Maximum):
                raise NotElementwiseError(total)
            start = 0.0 if isinstance(total.owner.op.scalar_op, ps.Add) else -math.inf
            cells.append(cgutils.alloca_once_value(code, DOUBLE(start)))

        with cgutils.for_range(code, length) as loop:
            known = dict(self.numbers)
            for variable in (x for x in needed if x in self.starts):
                element = code.load(code.gep(self.starts[variable], [loop.index]))
                known[variable] = Number(code, element)
            self._compute(vectors, known, operations.IN_LOOPS)
            for total, cell in zip(sums, cells, strict=True):
                so_far, element = Number(code, code.load(cell)), known[total.owner.inputs[0]]
                if isinstance(total.owner.op.scalar_op, ps.Add):
                    code.store(code.fadd(so_far.value, element.value, flags=("reassoc",)), cell)
                else:
                    code.store(operations.maximum(so_far, element).value, cell)
            for vector, place in stores:
                code.store(known[vector].value, code.gep(place, [loop.index]))
        for total, cell in zip(sums, cells, strict=True):
            self.numbers[total] = Number(code, code.load(cell))

    def _compute_numbers(self, wanted: Sequence[TensorVariable]) -> None:
        self._compute(wanted, self.numbers, operations.ONCE)

    def _compute(
        self,
        wanted: Sequence[TensorVariable],
        known: dict[TensorVariable, Number],
        table: dict[type, operations.Operation],
    ) -> None:
        """Add to ``known`` the wanted variables, and all that they need."""
        nodes = list(toposort(wanted, blockers=list(known)))
        for variable in [*wanted, *(x for node in nodes for x in node.inputs)]:
            if isinstance(variable, Constant):
                known[variable] = Number(self.code, DOUBLE(float(variable.data.item())))
        for node in nodes:
            result, inputs = node.outputs[0], [known[x] for x in node.inputs]
            if not isinstance(node.op, Elemwise):
                # A number is the same with an axis added, or summed over.
                known[result] = inputs[0]
                continue
            kind = type(node.op.scalar_op)
            if result.dtype == "bool" and kind in operations.LOGICAL:
                operation = operations.LOGICAL.get(kind)
            else:
                operation = operations.CASTS.get(result.dtype[0]) if kind is ps.Cast else None
            if (operation := operation or table.get(kind)) is None:
                raise NotElementwiseError(node)
            known[result] = operation(*inputs)

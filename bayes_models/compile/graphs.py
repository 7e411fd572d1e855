"""From a PyTensor graph to a `routine`. Only a process that must compile imports this."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.logprob.utils import local_remove_check_parameter
from pytensor.gradient import disconnected_grad
from pytensor.graph import FunctionGraph, rewrite_graph
from pytensor.graph.basic import Constant
from pytensor.graph.traversal import graph_inputs
from pytensor.tensor import TensorVariable
from pytensor.tensor.special import LogSumExp

from bayes_models.compile import loops
from bayes_models.compile.machine_code import Code

_REWRITES = ["canonicalize", "stabilize", local_remove_check_parameter.__name__]


@dataclass(frozen=True)
class Graph:
    """Outputs as functions of free numbers and vectors, and of named data."""

    free: Sequence[TensorVariable]
    data: Mapping[str, TensorVariable]
    outputs: Sequence[TensorVariable]
    #: Whether each output, a single number, is followed by its gradient in the free inputs.
    differentiate: bool = False

    def fingerprint(self) -> str:
        """Equal for graphs that compute the same thing, wherever their Python came from."""
        text = pytensor.dprint(list(self.outputs), file="str", print_type=True)
        digest = hashlib.sha256(f"{text}{len(self.free)}{self.differentiate}".encode())
        names = {value: name for name, value in [*enumerate(self.free), *self.data.items()]}
        for leaf in graph_inputs(self.outputs):
            known = leaf.data if isinstance(leaf, Constant) else names.get(leaf, leaf.name)
            digest.update(
                known.tobytes() if isinstance(known, np.ndarray) else repr(known).encode()
            )
        return digest.hexdigest()


def compile_graph(graph: Graph) -> Code:
    """As plain loops if the graph is only arithmetic and sums, else by PyTensor's own backend.

    The first takes a tenth of a second, and the second several seconds.
    """
    # Stabilise before differentiating, so that log(sigmoid(u)) never passes through a rounded 1.
    # That comes first on its own, since the canonical form hides log1p(-sigmoid(u)) from it.
    outputs = _rewritten(graph.outputs, ["stabilize"])
    outputs = _with_plain_log_sums(_rewritten(outputs, _REWRITES))
    if graph.differentiate:
        outputs = [each for output in outputs for each in (output, *_gradient(output, graph.free))]
        outputs = _rewritten(outputs, _REWRITES, "local_log_sum_exp")
    used = set(graph_inputs(outputs))
    data = {name: value for name, value in graph.data.items() if value in used}
    try:
        code = loops.compile_loops(graph.free, list(data.values()), outputs)
    except loops.NotElementwiseError:
        from bayes_models.compile.general import compile_general

        code = compile_general(graph.free, list(data.values()), outputs)
    return replace(code, data=list(data))


def _rewritten(
    outputs: Sequence[TensorVariable], rewrites: list[str], *excluded: str
) -> list[TensorVariable]:
    """A number that stands for every element stays so, and does not become an array."""
    excluded = ("local_second_to_alloc", *excluded)
    return rewrite_graph(list(outputs), include=rewrites, exclude=excluded)


def _with_plain_log_sums(outputs: list[TensorVariable]) -> list[TensorVariable]:
    """Spell out each ``logsumexp`` of a vector as a maximum and a sum, which `loops` compiles."""
    graph = FunctionGraph(outputs=outputs, clone=True, copy_inputs=False)
    for node in graph.toposort():
        if isinstance(node.op, LogSumExp) and node.inputs[0].type.shape == (None,):
            top = disconnected_grad(node.inputs[0].max())
            graph.replace(node.outputs[0], top + pt.log(pt.exp(node.inputs[0] - top).sum()))
    return list(graph.outputs)


def _gradient(output: TensorVariable, free: Sequence[TensorVariable]) -> list[TensorVariable]:
    return pt.grad(output.astype("float64"), list(free), disconnected_inputs="ignore")

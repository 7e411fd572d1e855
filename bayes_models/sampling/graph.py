"""From a builder's PyMC model to one C function of a flat vector and a table of inputs."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.compile.mode import get_mode
from pytensor.graph import graph_replace, rewrite_graph
from pytensor.graph.basic import Constant
from pytensor.graph.traversal import graph_inputs

from bayes_models.builders.shared.model import Model
from bayes_models.builders.shared.plan import Plan
from bayes_models.errors import RegistryError
from bayes_models.parameters import variable_name
from bayes_models.sampling import native
from bayes_models.sampling.elementary import vectorised
from bayes_models.sampling.kernel import exact_logs


@dataclass(frozen=True)
class Graph:
    """The log density and the parameters, as functions of free variables and data."""

    model: Model
    free: list[Any]
    #: For each free variable: the block it stands for, and its length or where to find that.
    slots: list[dict[str, Any]]
    log_density: Any
    outputs: list[Any]

    def fingerprint(self) -> str:
        """Equal for graphs that compute the same thing, wherever the builder's code came from."""
        roots = [self.log_density, *self.outputs]
        text = pytensor.dprint(roots, file="str", print_type=True) + repr(self.slots)
        digest = hashlib.sha256(text.encode())
        names = {id(value): name for name, value in self.model.data.items()}
        for leaf in graph_inputs(roots):
            fixed = leaf.data if isinstance(leaf, Constant) else names.get(id(leaf), leaf.name)
            digest.update(
                fixed.tobytes() if isinstance(fixed, np.ndarray) else repr(fixed).encode()
            )
        return digest.hexdigest()


def trace(plan: Plan) -> Graph:
    """Run the builder."""
    model = Model(plan, plain=False)
    pymc, problem = model.pymc, plan.problem

    def tensor(name: str) -> Any:
        if name not in model.values and variable_name(name) not in pymc.named_vars:
            raise RegistryError(f"The builder of {problem.spec.name!r} never defines {name!r}.")
        return model.values[name] if name in model.values else pymc[variable_name(name)]

    outputs = [value for value in map(tensor, problem.sampled) if value is not None]
    for name in exact_logs(problem):
        value = tensor(name)
        bounded = problem.parameters[name].support != "positive"
        outputs.append(pt.log(value) - pt.log1p(-value) if bounded else pt.log(value))

    slots = []
    for rv in sorted(pymc.free_RVs, key=lambda rv: rv.name in model.local):
        value = pymc.rvs_to_values[rv]
        length = model.lengths.get(rv.name) or (value.type.shape or (None,))[0]
        if value.dtype != "float64" or value.ndim > 1 or (value.ndim and length is None):
            raise RegistryError(
                f"{rv.name!r} in the builder of {problem.spec.name!r} must be a continuous number, "
                "a vector of fixed length, or come from model.parameter."
            )
        block = model.blocks.get(rv.name)
        slots.append((value, {"block": block, "length": length, "local": rv.name in model.local}))
    # Shared variables of the builder's own become constants, so the fingerprint covers them.
    roots = [pymc.logp(), *pymc.replace_rvs_by_values(outputs)]
    inputs = set(model.data.values())
    own = [x for x in graph_inputs(roots) if hasattr(x, "get_value") and x not in inputs]
    if own:
        roots = graph_replace(roots, {x: pt.as_tensor(x.get_value()) for x in own})
    return Graph(model, [v for v, _ in slots], [slot for _, slot in slots], roots[0], roots[1:])


def compile_graph(graph: Graph) -> tuple[Any, dict[str, Any]]:
    """The `native.KERNEL` of a graph, and notes on its inputs."""
    # Stabilise before differentiating, so that log(sigmoid(u)) never passes through a rounded 1.
    # That comes first on its own, since the canonical form hides log1p(-sigmoid(u)) from it.
    stable = rewrite_graph([graph.log_density, *graph.outputs], include=["stabilize"])
    rewrites = ["canonicalize", "stabilize", "local_remove_check_parameter"]
    log_density, *outputs = rewrite_graph(stable, include=rewrites)
    gradients = pt.grad(log_density, graph.free, disconnected_inputs="ignore")
    tasks = [vectorised(rewrite_graph([log_density, *gradients], include=rewrites)), outputs]

    used = set(graph_inputs([*tasks[0], *tasks[1]]))
    data = {name: value for name, value in graph.model.data.items() if value in used}
    leaves = [*graph.free, *data.values()]
    functions = [_jit(leaves, task) for task in tasks]
    source = _source(graph.free, list(data.values()), outputs)
    scope = {
        **vars(native),
        "carray": numba.carray,
        "density": functions[0],
        "values": functions[1],
    }
    exec(source, scope)
    kernel = numba.cfunc(native.KERNEL, error_model="numpy")(scope["kernel"])
    return kernel, {"inputs": list(data), "slots": graph.slots}


def _jit(leaves: list[Any], outputs: list[Any]) -> Any:
    """Single numbers go in and out as scalars, which compile faster and need no allocation."""
    inputs = [x.type() if x.ndim else pytensor.scalar.get_scalar_type(x.dtype)() for x in leaves]
    stand_ins = [
        x if hasattr(x.type, "shape") and x.type.shape else pt.as_tensor(x) for x in inputs
    ]
    outputs = graph_replace(outputs, dict(zip(leaves, stand_ins, strict=True)), strict=False)
    outputs = [x if x.ndim else pt.scalar_from_tensor(x) for x in outputs]
    with pytensor.config.change_flags(numba__cache=False):
        function = pytensor.function(
            inputs,
            [pytensor.Out(x, borrow=True) for x in outputs],
            mode=get_mode("NUMBA"),
            on_unused_input="ignore",
        )
    # Callees inherit forceinline. Without it a long formula stays a call, and is not vectorised.
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(function.vm.jit_fn.py_func, **options)


def _source(free: list[Any], data: list[Any], outputs: list[Any]) -> str:
    """The wrapper. The table holds the dimension, the number of outputs, where each free variable
    starts, and each input's address and shape (see `kernel.Kernel`).
    """
    starts = [f"table[{2 + i}]" for i in range(len(free) + 1)]
    arguments = [
        f"carray(advance(x, {starts[i]}), {starts[i + 1]} - {starts[i]})"
        if value.ndim
        else f"x[{starts[i]}]"
        for i, value in enumerate(free)
    ]
    at = 2 + len(starts)
    for value in data:
        pointer = f"{'doubles' if value.dtype == 'float64' else 'integers'}_at(table[{at}])"
        shape = "".join(f"table[{at + 1 + axis}], " for axis in range(value.ndim))
        arguments.append(f"carray({pointer}, ({shape}))" if value.ndim else f"{pointer}[0]")
        at += 1 + value.ndim

    def store(source: str, target: str, values: list[Any], first: int) -> str:
        lines = []
        for i, value in enumerate(values, first):
            step = f"{target}[0] = {{}}; {target} = advance({target}, 1)"
            lines.append(
                f"for v in {source}[{i}]: {step.format('v')}"
                if value.ndim
                else step.format(f"{source}[{i}]")
            )
        return "\n            ".join(lines)

    return f"""
def kernel(task, count, x, grad, out, table):
    for _ in range(count):
        arguments = ({", ".join(arguments)},)
        if task == 0:
            densities = density(*arguments)
            out[0] = densities[0]; out = advance(out, 1)
            {store("densities", "grad", free, 1)}
        else:
            results = values(*arguments)
            {store("results", "out", outputs, 0)}
        x = advance(x, table[0])
    return 1
"""

"""Run a builder on symbolic data, and take the graphs of its density and its parameters."""

from collections.abc import Mapping
from dataclasses import dataclass

import pytensor
import pytensor.tensor as pt
from pytensor.compile import SharedVariable
from pytensor.graph import graph_replace
from pytensor.graph.traversal import graph_inputs

from bayes_models.builders import Tensor
from bayes_models.builders.interface import Builder
from bayes_models.builders.model import SampledModel
from bayes_models.compile.graphs import Graph
from bayes_models.errors import RegistryError
from bayes_models.inputs.rows import Array
from bayes_models.parameters import variable_name
from bayes_models.problem import Problem


@dataclass(frozen=True)
class Trace:
    """Two graphs with the same free variables."""

    density: Graph
    outputs: Graph
    #: For each free variable, the parameter that it stands for, or else its length.
    free: list[str | int]


def trace(
    problem: Problem, builder: Builder, data: Mapping[str, Mapping[str, Array]], logged: list[str]
) -> Trace:
    """The outputs are the sampled parameters, the log or logit of the ``logged`` ones, and last the
    log Jacobian that the density includes.
    """
    shared = {
        part: {key: pytensor.shared(x, borrow=True) for key, x in each.items()}
        for part, each in data.items()
    }
    model = SampledModel(problem, {name: shared[f"prior of {name}"] for name in problem.priors})
    with model.pymc as pymc:
        builder.build(model, shared["statistics"])

    def tensor(name: str) -> Tensor:
        if name in model.values:
            return _flat(model.values[name])
        if variable_name(name) not in pymc.named_vars:
            raise RegistryError(f"The builder of {problem.spec.name!r} never defines {name!r}.")
        value, axes = pymc[variable_name(name)], problem.parameters[name].axes
        if bool(value.ndim) != bool(axes):
            raise RegistryError(
                f"The entry of {problem.spec.name!r} makes {name!r} "
                f"{'a vector' if axes else 'a single number'}, but its builder does not."
            )
        # The outputs have room for the entry's length, whatever length the builder gave it.
        return pt.specify_shape(_flat(value), shared["zeros"][name].shape) if axes else value

    outputs = [tensor(name) for name in problem.sampled]
    for name in logged:
        value, positive = tensor(name), problem.parameters[name].support == "positive"
        outputs.append(pt.log(value) if positive else pt.log(value) - pt.log1p(-value))
    outputs.append(model.log_jacobian())

    named = {f"{part}: {key}": x for part, each in shared.items() for key, x in each.items()}
    roots = [pymc.logp(), *pymc.replace_rvs_by_values(outputs)]
    # Shared variables of the builder's own become constants, so that the fingerprint covers them.
    known = set(named.values())
    if own := [x for x in graph_inputs(roots) if isinstance(x, SharedVariable) and x not in known]:
        roots = graph_replace(roots, {x: pt.as_tensor(x.get_value()) for x in own})
    free = [pymc.rvs_to_values[rv] for rv in pymc.free_RVs]
    return Trace(
        Graph(free, named, roots[:1], differentiate=True),
        Graph(free, named, roots[1:]),
        [_described(model, rv.name, value) for rv, value in zip(pymc.free_RVs, free, strict=True)],
    )


def _flat(value: Tensor) -> Tensor:
    return value.ravel() if value.ndim > 1 else value


def _described(model: SampledModel, name: str, value: Tensor) -> str | int:
    parameters = {variable_name(each): each for each in model.values}
    if name in parameters:
        return parameters[name]
    length = value.type.shape[0] if value.ndim else 1
    if value.dtype != "float64" or value.ndim > 1 or length is None:
        raise RegistryError(
            f"{name!r} in the builder of {model.problem.spec.name!r} must be a continuous number, "
            "a vector of fixed length, or come from model.parameter."
        )
    return length

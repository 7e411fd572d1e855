"""A compiled model with one problem's numbers attached."""

import ctypes
from collections.abc import Mapping
from typing import Any

import numpy as np

from bayes_models.builders.shared.plan import Plan, as_input
from bayes_models.errors import RegistryError
from bayes_models.inputs.rows import Array
from bayes_models.problem import Problem
from bayes_models.sampling import native

DENSITY, VALUES = 0, 1
_CALL = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * 2, *[ctypes.c_void_p] * 4)
_of_users: dict[tuple[str, str], tuple[Any, native.Code]] = {}


def exact_logs(problem: Problem) -> list[str]:
    """The parameters whose log or logit is an output too, since they can round to 0 or 1."""
    bounded = ("positive", "unit", "simplex")
    return [n for n, p in problem.parameters.items() if p.role == "free" and p.support in bounded]


class Kernel:
    """The log density of the unconstrained vector ``u``, and the parameters that it stands for.

    The first ``shared`` of the ``dimension`` coordinates belong to the whole model. The rest are
    ``local``: runs of one coordinate for each group.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan, self.problem = plan, plan.problem
        self.code = _code(plan)
        self._call = _CALL(self.code.address)
        self.numbers = dict(plan.numbers)

        #: The coordinate of each block that is a single number.
        self.coordinate: dict[str, int] = {}
        self.local: list[slice] = []
        self._starts = [0]
        for slot in self.code.notes["slots"]:
            start, length = self._starts[-1], slot["length"]
            if length is None:
                self.coordinate[slot["block"]], length = start, 1
            elif isinstance(length, list):
                length = len(self.numbers[length[0]]) + length[1]
            if slot["local"]:
                self.local.append(slice(start, start + length))
            self._starts.append(start + length)
        self.dimension = self._starts[-1]
        self.shared = self.local[0].start if self.local else self.dimension

        #: Where each parameter is among the outputs, and where each of the `exact_logs` is.
        self.columns: dict[str, Any] = {}
        self.log_columns: dict[str, Any] = {}
        self.width = 0
        problem = self.problem
        for places, names in (
            (self.columns, problem.sampled),
            (self.log_columns, exact_logs(problem)),
        ):
            for name in names:
                levels = problem.parameters[name].levels
                places[name] = slice(self.width, self.width + len(levels)) if levels else self.width
                self.width += len(levels) if levels else 1
        self.update({})

    def update(self, numbers: Mapping[str, Any]) -> None:
        """Replace some of the inputs."""
        self.numbers |= {name: as_input(value) for name, value in numbers.items()}
        table = [self.dimension, self.width, *self._starts]
        for name in self.code.notes["inputs"]:
            table += [self.numbers[name].ctypes.data, *self.numbers[name].shape]
        self.table = np.array(table, np.int64)
        self._table_address = self.table.ctypes.data

    def density(self, points: Array) -> tuple[Array, Array]:
        """The log density and its gradient at each row, with -inf where either is not finite."""
        results, gradients = np.empty(len(points)), np.empty(points.shape)
        self._run(DENSITY, points, gradients, results)
        results[~np.isfinite(results)] = -np.inf
        return results, gradients

    def outputs(self, points: Array) -> Array:
        """The flat parameters for each row."""
        results = np.empty((len(points), self.width))
        self._run(VALUES, points, results, results)
        return results

    def named(self, outputs: Array) -> dict[str, Array]:
        """Flat parameters by name, with the derived ones."""
        values = {name: outputs[..., at] for name, at in self.columns.items()}
        for name, parameter in self.problem.parameters.items():
            if parameter.source is not None:
                values[name] = values[parameter.source] ** parameter.power
        return values

    def _run(self, task: int, points: Array, gradients: Array, results: Array) -> None:
        points = np.ascontiguousarray(points, np.float64)
        addresses = (array.ctypes.data for array in (points, gradients, results))
        if not self._call(task, len(points), *addresses, self._table_address):
            raise RegistryError(f"The builder of {self.problem.spec.name!r} raised on this data.")


def _code(plan: Plan) -> native.Code:
    """A built-in model is known by its source. Another's code may hide in closures or in other
    files, so it is known by the graph that it builds.
    """

    def make(graph: Any = None) -> tuple[Any, Any]:
        from bayes_models.sampling.graph import compile_graph, trace

        return compile_graph(graph or trace(plan))

    builder = plan.problem.spec.builder
    build = getattr(builder, "build", builder)
    home = getattr(build, "__module__", None) or ""
    if home.startswith("bayes_models.builders."):
        return native.compiled(f"{home}.{build.__name__}{plan.structure}", make)

    key = (plan.problem.spec.token, plan.structure)
    with native.lock:
        if key not in _of_users or _of_users[key][0] is not build:
            from bayes_models.sampling.graph import trace

            graph = trace(plan)
            code = native.compiled(graph.fingerprint() + plan.structure, lambda: make(graph))
            _of_users[key] = (build, code)
        return _of_users[key][1]

"""The target of a model that is not a regression: its builder's PyMC model, compiled whole.

The statistics and the priors' numbers are data, so the code depends only on the builder and on the
families of the priors.
"""

import json
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from bayes_models.builders.interface import builder_of
from bayes_models.builders.prior_shapes import numbers_of, structure_of
from bayes_models.builders.values import statistics_of
from bayes_models.compile.machine_code import Code
from bayes_models.compile.pieces import compiled_piece
from bayes_models.compile.routine import Routine, as_data
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.problem import Problem
from bayes_models.targets.simplex import on_coordinates
from bayes_models.targets.target import with_derived

if TYPE_CHECKING:
    from bayes_models.targets.tracing import Trace


class WholeModel:
    """A `Target` with no latent coordinates."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self._builder = problem, builder_of(problem.spec)
        self._statistics = {name: as_data(x) for name, x in statistics_of(problem).items()}
        parameters = problem.parameters
        self._logged = [
            name
            for name, each in parameters.items()
            if each.role == "free" and each.support in ("positive", "unit", "simplex")
        ]
        zeros = {n: np.zeros(parameters[n].size) for n in problem.sampled if parameters[n].axes}
        data = {"statistics": self._statistics, "zeros": zeros} | {
            f"prior of {name}": _prior_data(problem, name) for name in problem.priors
        }
        density, outputs = self._compile(data)

        # Each free variable is a parameter, named, or else one of the builder's own, of a length.
        free: list[str | int] = json.loads(density.notes)
        lengths = [x if isinstance(x, int) else parameters[x].size for x in free]
        is_simplex = [isinstance(x, str) and parameters[x].support == "simplex" for x in free]
        starts = np.cumsum([0, *np.subtract(lengths, is_simplex)]).tolist()
        self.dimension = self.shared = starts[-1]
        self.coefficients: set[int] = set()
        self._coordinate = {
            name: start
            for name, start in zip(free, starts, strict=False)
            if isinstance(name, str) and not parameters[name].axes
        }
        self._columns, width = _columns_of(problem, problem.sampled, 0)
        self._log_columns, width = _columns_of(problem, self._logged, width)
        flat = {f"{part}: {key}": x for part, each in data.items() for key, x in each.items()}
        of_graph = Routine.of_graph(density, lengths, flat, 1 + sum(lengths))
        self.density = on_coordinates(of_graph, lengths, is_simplex, is_density=True)
        of_graph = Routine.of_graph(outputs, lengths, flat, width + 1)
        self.outputs = on_coordinates(of_graph, lengths, is_simplex, is_density=False)
        # Outputs of the wrong length raise here, and not inside nutpie.
        self.outputs(np.zeros((1, self.dimension)))

    def _compile(self, data: Mapping[str, Mapping[str, Array]]) -> tuple[Code, Code]:
        problem, parameters = self.problem, self.problem.parameters.values()

        @cache
        def traced() -> "Trace":
            from bayes_models.targets.tracing import trace

            return trace(problem, self._builder, data, self._logged)

        structure = [
            [(name, structure_of(prior)) for name, prior in problem.priors.items()],
            [(name, x.ndim, x.dtype.kind) for name, x in self._statistics.items()],
            [(p.name, p.support, p.role, len(p.axes), p.source, p.power) for p in parameters],
            problem.spec.joint,
        ]
        density, outputs = (
            compiled_piece(
                self._builder.build,
                f"{task} {structure}",
                make,
                lambda: json.dumps(traced().free),
                problem.spec.token,
            )
            for task, make in (
                ("density", lambda: traced().density),
                ("outputs", lambda: traced().outputs),
            )
        )
        return density, outputs

    def parameters(self, outputs: Array) -> Values:
        """See `Target`, as for the methods below."""
        values = {name: outputs[..., at] for name, at in self._columns.items()}
        return with_derived(self.problem, values)

    def log_jacobian(self, outputs: Array) -> Array:
        return outputs[..., -1]

    def unconstrained(self, outputs: Array) -> Values:
        return {name: outputs[..., at] for name, at in self._log_columns.items()}

    def bijective_parameters(self, outputs: Array) -> Array | None:
        columns: list[int] = []
        for name, at in self._columns.items():
            elements = list(range(at.start, at.stop)) if isinstance(at, slice) else [at]
            # The last share of a simplex follows from the others.
            simplex = self.problem.parameters[name].support == "simplex"
            columns += elements[:-1] if simplex else elements
        return outputs[..., columns] if len(columns) == self.dimension else None

    def independent_latents(self) -> list[Array]:
        return []

    def first_guesses(self) -> list[Values]:
        starts = self._builder.starts
        return [self._with_sources(guess) for guess in starts(self._statistics)] if starts else [{}]

    def _with_sources(self, guess: Values) -> Values:
        """A guess for sigma2 is one for sigma, if that is the one with the prior."""
        derived = [p for p in self.problem.parameters.values() if p.source and p.name in guess]
        return {**{str(p.source): guess[p.name] ** (1 / p.power) for p in derived}, **guess}

    def rough_scales(self) -> Array:
        return np.ones(self.shared)

    def point_for(self, point: Array, guess: Values) -> Array:
        """By narrowing a grid, since a builder may map a coordinate to its parameter in any way."""
        point = point.copy()
        for name, wanted in guess.items():
            if name not in self._coordinate:
                continue
            low, high = -350.0, 350.0
            for _ in range(7):
                grid = np.linspace(low, high, 33)
                points = np.tile(point, (len(grid), 1))
                points[:, self._coordinate[name]] = np.sinh(grid)
                values = self.outputs(points)[:, self._columns[name]]
                above = values > wanted
                if not (above.any() and (values <= wanted).any()):
                    break
                i = int(np.argmax(above != above[0]))
                low, high = grid[i - 1], grid[i]
            point[self._coordinate[name]] = np.sinh((low + high) / 2)
        return point

    def recentre(self, point: Array) -> None:
        """There is nothing to move."""

    def recovered(self, draws: Values, rng: np.random.Generator) -> Values:
        recover = self._builder.recover
        return recover(self._statistics, draws, rng) if recover else {}


def _prior_data(problem: Problem, name: str) -> dict[str, Array]:
    """A prior's numbers, and for each of the parameter's axes a vector that is as long."""
    numbers = {key: np.asarray(x, float) for key, x in numbers_of(problem.priors[name]).items()}
    shape = problem.parameters[name].shape
    return numbers | {f"axis{i}": np.zeros(length) for i, length in enumerate(shape)}


def _columns_of(problem: Problem, names: list[str], at: int) -> tuple[dict[str, int | slice], int]:
    """Where these parameters are among the outputs, from a first column on, and where they end."""
    columns: dict[str, int | slice] = {}
    for name in names:
        parameter = problem.parameters[name]
        columns[name] = slice(at, at + parameter.size) if parameter.axes else at
        at += parameter.size
    return columns, at

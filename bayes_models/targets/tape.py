"""A regression's priors and covariances, as a list of small compiled steps.

Every number has a slot on the tape. A step reads some slots, and gives the value of a new one and
a term of the log density, each with its partial derivatives. The compiled density runs the steps in
order, and then backwards for the gradient (reverse-mode differentiation). Which prior goes where is
therefore data: only the steps themselves are compiled, once each.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from bayes_models.builders import Tensor, Tensors, pm, pt
from bayes_models.builders.prior_shapes import numbers_of, structure_of
from bayes_models.compile.pieces import compiled_piece
from bayes_models.compile.routine import Routine
from bayes_models.priors import Prior
from bayes_models.targets import records

if TYPE_CHECKING:
    from bayes_models.compile.graphs import Graph

#: From the slots read and the step's constants, the value and the term of the log density.
type StepGraph = Callable[[Sequence[Tensor], Tensors], tuple[Tensor, Tensor | float]]


@dataclass(frozen=True)
class Slot:
    """A number on a tape. Arithmetic on it adds steps."""

    tape: "Tape"
    position: int

    def __add__(self, other: "Slot | float") -> "Slot":
        return self.tape.step(_multiply_add, [self, 1.0, other])

    def __mul__(self, other: "Slot | float") -> "Slot":
        return self.tape.step(_multiply_add, [self, other, 0.0])

    def __pow__(self, exponent: float) -> "Slot":
        return self.tape.step(_power, [self], {"exponent": exponent})

    __radd__, __rmul__ = __add__, __mul__

    def log(self) -> "Slot":
        """The logarithm."""
        return self.tape.step(_log, [self], {"times": 0.0})

    def add_log_to_density(self, times: float) -> None:
        """Add a multiple of the logarithm to the log density."""
        self.tape.step(_log, [self], {"times": times})


class Tape:
    """The steps so far, and the slots of the coordinates that NUTS moves."""

    def __init__(self) -> None:
        self.coordinates: list[int] = []
        #: What each slot holds at the start: its value if it is a constant.
        self._initial: list[float] = []
        self._constants: dict[float, Slot] = {}
        self._steps: list[records.Step] = []
        self._routines: list[Routine] = []

    def _new(self, value: float = 0.0) -> Slot:
        self._initial.append(value)
        return Slot(self, len(self._initial) - 1)

    def position(self, number: Slot | float) -> int:
        """Where a number is. A constant gets a slot on first use."""
        if isinstance(number, Slot):
            return number.position
        if number not in self._constants:
            self._constants[number] = self._new(number)
        return self._constants[number].position

    def parameter(
        self,
        prior: Prior,
        variance: Slot | None = None,
        beside: Slot | None = None,
        side: float = 1,
    ) -> Slot:
        """A new coordinate, mapped to a value with this prior.

        ``variance`` is that of a NormalInverseGamma prior, and ``beside`` a neighbour in an ordered
        vector, which this is above if ``side`` is 1 and below if it is -1.
        """
        coordinate = self._new()
        self.coordinates.append(coordinate.position)

        def graph(inputs: Sequence[Tensor], numbers: Tensors) -> tuple[Tensor, Tensor]:
            from bayes_models.builders import priors

            u, transform = inputs[0], priors.transform(prior, numbers)
            if prior.family == "InducedDirichlet":
                gap, log_jacobian = priors.cutpoint_gap(numbers, u) if beside else (None, 0.0)
                value = u if gap is None else inputs[-1] + side * gap
                return value, priors.log_cutpoint(numbers, value, gap) + log_jacobian
            if beside:
                value, log_jacobian = inputs[-1] + side * pt.exp(u), u
            elif transform:
                value, log_jacobian = transform.backward(u), transform.log_jac_det(u)
            else:
                value, log_jacobian = u, 0.0
            variable = priors.within_bounds(prior, numbers, inputs[1] if variance else None)
            return value, pm.logp(variable, value) + log_jacobian

        inputs = [each for each in (coordinate, variance, beside) if each]
        variant = f"{structure_of(prior)} {f'ordered {side}' if beside else ''}"
        return self._add(Tape.parameter, variant, graph, inputs, numbers_of(prior))

    def apply(
        self, function: Callable[..., Tensor], inputs: Sequence[Slot], constants: Sequence[float]
    ) -> Slot:
        """``function(*inputs, *constants)``, for a function written in PyTensor."""

        def graph(inputs: Sequence[Tensor], constants: Tensors) -> tuple[Tensor, float]:
            return function(*inputs, *constants.values()), 0.0

        named = {str(i): value for i, value in enumerate(constants)}
        return self._add(function, f"{len(inputs)} {len(named)}", graph, inputs, named)

    def step(
        self,
        graph: StepGraph,
        inputs: Sequence[Slot | float],
        constants: Mapping[str, ArrayLike] | None = None,
    ) -> Slot:
        """One of the steps at the end of this file."""
        return self._add(graph, "", graph, inputs, constants or {})

    def _add(
        self,
        source: Callable[..., object],
        variant: str,
        graph: StepGraph,
        inputs: Sequence[Slot | float],
        constants: Mapping[str, ArrayLike],
    ) -> Slot:
        data = {name: np.asarray(value, float) for name, value in constants.items()}

        def make() -> "Graph":
            from bayes_models.compile.graphs import Graph

            free = [pt.dscalar() for _ in inputs]
            symbols = {name: pt.tensor(shape=(None,) * x.ndim) for name, x in data.items()}
            outputs = [pt.as_tensor(each) for each in graph(free, symbols)]
            return Graph(free, symbols, outputs, differentiate=True)

        code = compiled_piece(source, variant, make)
        routine = Routine.of_graph(code, [1] * len(inputs), data, 2 + 2 * len(inputs))
        positions, result = np.array([self.position(each) for each in inputs]), self._new()
        self._routines.append(routine)
        self._steps.append(
            records.Step(
                code.address, routine.table.address, len(inputs), positions, result.position
            )
        )
        return result

    def record(self) -> records.Tape:
        """What the compiled density reads. It is valid for as long as this tape lives."""
        return records.Tape(
            slot_count=len(self._initial),
            initial=np.array(self._initial),
            coordinate_count=len(self.coordinates),
            coordinates=np.array(self.coordinates),
            step_count=len(self._steps),
            steps=self._steps,
            work=sum(routine.width for routine in self._routines),
        )


def _multiply_add(inputs: Sequence[Tensor], constants: Tensors) -> tuple[Tensor, float]:
    return inputs[0] * inputs[1] + inputs[2], 0.0


def _power(inputs: Sequence[Tensor], constants: Tensors) -> tuple[Tensor, float]:
    return inputs[0] ** constants["exponent"], 0.0


def _log(inputs: Sequence[Tensor], constants: Tensors) -> tuple[Tensor, Tensor]:
    return pt.log(inputs[0]), constants["times"] * pt.log(inputs[0])


def relative_power(inputs: Sequence[Tensor], constants: Tensors) -> tuple[Tensor, float]:
    """The first input, times a power of the second's ratio to a reference value."""
    return inputs[0] * (inputs[1] / constants["reference"]) ** constants["exponent"], 0.0

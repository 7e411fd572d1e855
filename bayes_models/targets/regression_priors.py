"""A regression's parameters on a `Tape`, with their priors."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np

from bayes_models.builders import covariance
from bayes_models.errors import RegistryError
from bayes_models.formula.design import Design, Predictor
from bayes_models.formula.terms.base import Term, itself
from bayes_models.inputs.rows import Array
from bayes_models.priors import Prior, make_prior
from bayes_models.problem import Problem
from bayes_models.targets.tape import Slot, Tape, relative_power


@dataclass(frozen=True)
class Dispersion:
    """A slot that holds the product of ``(parameter / reference) ** exponent`` over some slots."""

    position: int
    sources: Array
    #: As (source, 2). The compiled steps read this array in place.
    constants: Array

    def set(self, references: Array, exponents: Array) -> None:
        """Make it 1 where the parameters have these values."""
        self.constants[:, 0], self.constants[:, 1] = references, exponents


class RegressionPriors:
    """Where a prior applies at the columns' means, the slot of that name holds the value there."""

    def __init__(self, problem: Problem, design: Design, latent: list[str]) -> None:
        self._problem, self.tape = problem, Tape()
        self._slots: dict[str, list[Slot]] = {}
        #: The coordinate of each free parameter that is a single number.
        self.coordinate: dict[str, int] = {}
        for name, parameter in problem.parameters.items():
            if parameter.role == "free" and name not in latent:
                self._elements(name)
        free = dict(self._slots)
        #: Each term's Cholesky factor, by the name of its first effect.
        self._roots = {term.effects[0]: self._covariance_root(term) for term in design.terms}

        groups = [*free.values(), *(list(root.values()) for root in self._roots.values())]
        #: The slots that `read` needs, in order.
        self.reported_slots = [slot.position for group in groups for slot in group]
        self._free = list(free)

    def _elements(self, name: str) -> list[Slot]:
        if name in self._slots:
            return self._slots[name]
        parameter, slots = self._problem.parameters[name], []
        if parameter.source is not None:
            slots = [each**parameter.power for each in self._elements(parameter.source)]
        elif parameter.role != "free" or parameter.support == "simplex":
            raise RegistryError(f"A regression family cannot have a parameter like {name!r}.")
        else:
            prior, variance = self._problem.priors[name], None
            if prior.family == "NormalGivenVariance":
                (variance,) = self._elements(str(self._problem.spec.joint))
            if not parameter.axes:
                self.coordinate[name] = len(self.tape.coordinates)
            if parameter.support == "ordered":
                slots = self._ordered(prior, parameter.size)
            else:
                slots = [self.tape.parameter(prior, variance) for _ in range(parameter.size)]
        self._slots[name] = slots
        return slots

    def _ordered(self, prior: Prior, size: int) -> list[Slot]:
        """From the middle outwards. The data fix that one best, and the outer gaps least."""
        slots = [self.tape.parameter(prior)]
        for _ in range(size // 2):
            slots.append(self.tape.parameter(prior, beside=slots[-1]))
        while len(slots) < size:
            slots.insert(0, self.tape.parameter(prior, beside=slots[0], side=-1))
        return slots

    def _covariance_root(self, term: Term) -> covariance.Triangle[Slot]:
        slots = {}
        for scale in dict.fromkeys(term.scales):
            inputs = [self._elements(name)[0] for name in scale.parameters]
            slots[scale] = self.tape.apply(scale.function, inputs, scale.constants)
        sds = [slots[scale] for scale in term.scales]
        priors = covariance.partial_correlation_priors(term, self._problem.priors)
        halves = {pair: self.tape.parameter(prior) for pair, prior in priors.items()}
        return covariance.covariance_root(sds, halves)

    def positions(self, names: Iterable[str]) -> list[int]:
        """The slots of these parameters' elements."""
        return [slot.position for name in names for slot in self._elements(name)]

    def coefficients(self, predictor: Predictor, centre: Array) -> dict[int, int]:
        """The slots of the coefficients that are on the tape, by column.

        They are for columns with ``centre`` taken off, so the intercept is the value there.
        """
        names = enumerate(predictor.coefficients)
        slots = {j: self._slots[name][0] for j, name in names if name in self._slots}
        if predictor.prior_at is None:
            for j in np.flatnonzero(centre).tolist():
                slots[0] += slots[j] * float(centre[j])
        return {j: slot.position for j, slot in slots.items()}

    def precision(self, term: Term) -> Array:
        """The slots of a term's prior precision. Each call adds its determinant to the density."""
        root, size = self._roots[term.effects[0]], len(term.effects)
        slots = np.full((size, size), self.tape.position(0.0))
        # Columns that share an sd, as a spline's do, share its steps.
        diagonal = [root[k, k] for k in range(size)]
        if term.correlations:
            entries = covariance.precision(root)
        else:
            inverses = {sd: sd**-2 for sd in dict.fromkeys(diagonal)}
            entries = {(k, k): inverses[sd] for k, sd in enumerate(diagonal)}
        for (j, k), slot in entries.items():
            slots[j, k] = slots[k, j] = slot.position
        for sd, count in Counter(diagonal).items():
            sd.add_log_to_density(-count * len(term.levels))
        return slots

    def dispersion(self, names: Iterable[str]) -> Dispersion:
        """Of those among these parameters that are single positive numbers."""
        parameters = [self._problem.parameters[name] for name in names]
        sources = [
            self._elements(p.name)[0] for p in parameters if p.support == "positive" and not p.axes
        ]
        product: Slot | float = 1.0
        constants = np.ones((len(sources), 2))
        for source, own in zip(sources, constants, strict=True):
            named = {"reference": own[0, ...], "exponent": own[1, ...]}
            product = self.tape.step(relative_power, [product, source], named)
        positions = np.array([source.position for source in sources], np.int64)
        return Dispersion(self.tape.position(product), positions, constants)

    def read(
        self, outputs: Array
    ) -> tuple[dict[str, Array], dict[str, covariance.Triangle[Array]]]:
        """The free parameters and the Cholesky factors, from the values of `reported_slots`."""
        values, at = {}, 0
        for name in self._free:
            parameter = self._problem.parameters[name]
            values[name] = outputs[..., slice(at, at + parameter.size) if parameter.axes else at]
            at += parameter.size
        roots = {}
        for name, root in self._roots.items():
            roots[name] = {pair: outputs[..., i] for i, pair in enumerate(root, at)}
            at += len(root)
        return values, roots


@cache
def compile_default_steps() -> None:
    """Compile every step that a formula brings under default priors, so that none comes later."""
    tape = Tape()
    defaults = [make_prior("Normal"), make_prior("HalfStudentT", 4), make_prior("Beta", 2, 2)]
    slot, *_ = [tape.parameter(prior) for prior in defaults]
    tape.step(relative_power, [(slot * slot) ** 2, slot.log()], {"reference": 1, "exponent": 1})
    tape.apply(itself, [slot], [])

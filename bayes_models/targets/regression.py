"""The target of a regression: compiled pieces, joined as its formulas say.

`tape` holds the priors, `effects` the coordinates of the terms' effects, and `likelihood` the
family. `regression_code` runs them.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from bayes_models.builders import covariance
from bayes_models.builders.design_rows import DesignRows
from bayes_models.builders.prior_shapes import position_of, typical_value
from bayes_models.compile.memory import pack
from bayes_models.compile.routine import Routine
from bayes_models.formula.design import LINK_OF_SUPPORT, Design, Predictor
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.problem import Problem
from bayes_models.problem.default_priors import baseline
from bayes_models.targets import records
from bayes_models.targets.effects import EffectsApproximation, no_effects
from bayes_models.targets.likelihood import Likelihood, RowDerivatives
from bayes_models.targets.regression_code import regression_code
from bayes_models.targets.regression_priors import RegressionPriors, compile_default_steps
from bayes_models.targets.target import with_derived

#: Newton's method stops when a step gains less than this in log density.
_SMALL_GAIN = 0.02


class Regression:
    """A `Target` whose latent coordinates are the effects of all its terms."""

    def __init__(self, problem: Problem, design: Design) -> None:
        self.problem, self._design = problem, design
        self._priors = priors = RegressionPriors(problem, design)
        centres = {each.parameter: _centre_of(each) for each in design.predictors}
        arrays = {p.parameter: DesignRows.of(p, centres[p.parameter]) for p in design.predictors}
        main, alone = design.main.parameter, len(design.predictors) == 1
        self._likelihood = likelihood = Likelihood.of(problem, arrays[main], main_alone=alone)
        arrays[main] = likelihood.rows.design

        slots = {
            p.parameter: priors.coefficients(p, centres[p.parameter]) for p in design.predictors
        }
        for name in likelihood.predictors:
            if name not in arrays:
                # A parameter without a formula is a predictor with only an intercept.
                link = LINK_OF_SUPPORT[problem.spec.parameters[name].support]
                arrays[name] = DesignRows(np.ones((1, problem.rows.count)))
                slots[name] = [priors.on_link_scale(name, link)]
        self._arrays = [arrays[name] for name in likelihood.predictors]
        self._coefficients = [np.array(slots[name], np.int64) for name in likelihood.predictors]
        self._family_slots = np.array(priors.positions(likelihood.parameters), np.int64)
        self._lay_out_terms(arrays)

        self._dispersion = priors.dispersion(likelihood.parameters if self._terms else ())
        self._unit = _unit_of(problem)
        self.shared = len(priors.tape.coordinates)
        self.dimension = self.shared + sum(t.level_count * t.width for t in self._terms)
        self._blocks = [
            (start, count, likelihood.on(start, count))
            for start, count in likelihood.blocks(sum(map(len, self._coefficients)))
        ]
        self._approximation = self._rows = None
        if self._terms:
            self._approximation = EffectsApproximation(self._arrays, self._terms)
            units = [self._unit] + [1.0] * (len(self._arrays) - 1)
            self._rows = RowDerivatives(likelihood, units)
        self._is_centred = False
        self._attach(no_effects(self._dispersion.position))
        # What another formula of this family could need is compiled now, so that it need not wait.
        compile_default_steps()
        Likelihood.compile_both_forms(problem)

    def _lay_out_terms(self, arrays: Mapping[str, DesignRows]) -> None:
        """The term with the most levels first: eliminating its effects then fills in the least."""
        found = [
            (term, rows, self._likelihood.predictors.index(predictor.parameter))
            for predictor in self._design.predictors
            for term, rows in zip(predictor.terms, arrays[predictor.parameter].terms, strict=True)
        ]
        found.sort(key=lambda each: -len(each[0].levels))
        self._formula_terms = [term for term, _, _ in found]
        self._terms: list[records.Term] = []
        first = 0
        for term, rows, predictor in found:
            shape = len(term.levels), len(term.effects)
            precision = self._priors.precision(term)
            self._terms.append(
                records.Term(predictor, first, *shape, rows.index, rows.columns, precision)
            )
            first += shape[0] * shape[1]

    def _attach(self, effects: records.Effects) -> None:
        """Make the routines, with this approximation of the effects."""
        columns = [
            records.Column(i, slot, values)
            for i, (slots, rows) in enumerate(zip(self._coefficients, self._arrays, strict=True))
            for slot, values in zip(slots, rows.columns, strict=True)
        ]
        rows = records.Rows(
            count=self._arrays[0].count,
            predictor_count=len(self._arrays),
            routine=self._likelihood.code.address,
            parameter_count=len(self._family_slots),
            parameters=self._family_slots,
            block_count=len(self._blocks),
            blocks=[records.Block(at, count, on.table.address) for at, count, on in self._blocks],
        )
        tape, terms = self._priors.tape.record(), self._terms if effects.count else []
        model = pack(
            records.Regression(tape, len(columns), columns, len(terms), terms, effects, rows)
        )

        def routine(slots: Sequence[int] | None) -> Routine:
            count = -1 if slots is None else len(slots)
            table = pack(records.Task(count, np.array(slots or []), model))  # type: ignore[arg-type]
            width = 1 + self.dimension if slots is None else len(slots) + effects.count
            return Routine(regression_code(), table, width)

        self.density, self.outputs = routine(None), routine(self._priors.reported_slots)
        self._whole_tape = routine(range(tape.slot_count))

    def _state(self, point: Array) -> tuple[Array, Array]:
        """The values on the tape, and the effects, which are zero before the first `recentre`."""
        found, count = self._whole_tape(point[None])[0], self.dimension - self.shared
        return (found[:-count], found[-count:]) if self._is_centred else (found, np.zeros(count))

    def recentre(self, point: Array) -> None:
        """By Newton's method. Its step is to where the latent coordinates are zero."""
        if self._approximation is None or self._rows is None:
            return
        approximation, rows = self._approximation, self._rows
        values, b = self._state(point)
        origin = np.where(np.arange(self.dimension) < self.shared, point, 0)
        coefficients, family = [values[x] for x in self._coefficients], values[self._family_slots]
        prior_precision = approximation.prior_precision(values)

        def height(b: Array) -> float:
            log_likelihood, _ = rows.scores(approximation.predictors(coefficients, b), family)
            return log_likelihood - b @ (prior_precision @ b) / 2

        best = height(b)
        for _ in range(40):
            etas = approximation.predictors(coefficients, b)
            scores, weights = rows.scores(etas, family)[1], rows.weights(etas, family)
            self._dispersion.set(values[self._dispersion.sources], self._exponents(etas, values))
            effects = approximation.at(coefficients, b, scores, weights, prior_precision)
            self._attach(effects._replace(dispersion=self._dispersion.position))
            self._is_centred = True
            step = self._state(origin)[1] - b
            for length in 0.5 ** np.arange(30):
                if (reached := height(b + length * step)) > best - 1e-9 * abs(best):
                    break
            if not reached > best + _SMALL_GAIN:
                return
            b, best = b + length * step, reached

    def _exponents(self, etas: Array, values: Array) -> Array:
        """The power of each positive parameter by which the rows' information falls."""
        assert self._rows is not None
        exponents = []
        for source in self._dispersion.sources:
            family = values[self._family_slots]
            up, down = (
                self._rows.weights(etas, family * np.exp(change * (self._family_slots == source)))
                for change in (0.05, -0.05)
            )
            exponents.append(np.log(down.sum() / up.sum()) / 0.1)
        return np.nan_to_num(exponents, posinf=0, neginf=0)

    def parameters(self, outputs: Array) -> Values:
        """See `Target`, as for the methods below."""
        values, roots = self._priors.read(outputs)
        effects = outputs[..., len(self._priors.reported_slots) :]
        for predictor in self._design.predictors:
            coefficients = [values[name] for name in predictor.coefficients]
            values |= covariance.reported_intercept(predictor, coefficients)
        for term, laid in zip(self._formula_terms, self._terms, strict=True):
            own = effects[..., laid.first : laid.first + laid.level_count * laid.width]
            columns = [own[..., k :: laid.width] for k in range(laid.width)]
            values |= covariance.reported_term(term, roots[term.effects[0]], columns)
        return with_derived(self.problem, values)

    def logs(self, outputs: Array) -> Values:
        """None, since a regression's parameters stay far from where they would round."""
        return {}

    def one_to_one(self, outputs: Array) -> Array:
        values, shape = self.parameters(outputs), (*outputs.shape[:-1], -1)
        effects = {name for term in self._formula_terms for name in term.effects}
        shared = [
            values[name].reshape(shape) for name in self.problem.sampled if name not in effects
        ]
        latent = [
            np.stack([values[name] for name in term.effects], axis=-1).reshape(shape)
            for term in self._formula_terms
        ]
        return np.concatenate([*shared, *latent], axis=-1)

    def independent_latents(self) -> list[Array]:
        sets = self._approximation.independent_sets() if self._approximation else []
        return [self.shared + each for each in sets]

    def first_guesses(self) -> list[Values]:
        """Scales and the other predictors' intercepts are where their default priors are."""
        problem, guess = self.problem, {}
        for name, declared in problem.spec.parameters.items():
            if declared.scaled and name in problem.parameters:
                parameter = problem.parameters[name]
                guess[parameter.source or name] = self._unit ** (1 / parameter.power)
        for predictor in self._design.predictors:
            unit = self._unit if predictor is self._design.main else 1.0
            for term in predictor.terms:
                defaults = term.default_priors(unit)
                names = {name for scale in term.scales for name in scale.parameters}
                guess |= {name: typical_value(defaults[name]) for name in names}
            if predictor.has_intercept:
                name = predictor.coefficients[0]
                is_main = predictor is self._design.main
                prior = problem.priors[name]
                guess[name] = (
                    baseline(problem.spec, problem.rows) if is_main else typical_value(prior)
                )
        return [{name: np.asarray(value) for name, value in guess.items()}]

    def rough_scales(self) -> Array:
        scales = np.ones(self.shared)
        for predictor in self._design.predictors:
            unit = self._unit if predictor is self._design.main else 1.0
            sample = predictor.fixed.values[:: max(len(predictor.fixed.values) // 1000, 1)]
            for name, spread in zip(predictor.coefficients, sample.std(axis=0), strict=True):
                if np.isinf(self.problem.priors[name].support).all():
                    scales[self._priors.coordinate[name]] = unit / (spread or 1.0)
        return scales

    def placed(self, point: Array, guess: Mapping[str, float]) -> Array:
        point = point.copy()
        for name in guess.keys() & self._priors.coordinate.keys():
            position = position_of(self.problem.priors[name], float(guess[name]))
            point[self._priors.coordinate[name]] = position
        return point

    def recovered(self, draws: Values, rng: np.random.Generator) -> Values:
        return {}


def _centre_of(predictor: Predictor) -> Array:
    """What is taken off each column, so that one far from zero does not cost the sum its digits."""
    if predictor.prior_at is not None:
        return predictor.prior_at
    centre = np.zeros(len(predictor.coefficients))
    if predictor.has_intercept:
        centre[1:] = predictor.fixed.values.mean(axis=0)[1:]
    return centre


def _unit_of(problem: Problem) -> float:
    """The size of a large change in the main predictor."""
    family = problem.spec.family
    if family is None or family.link != "identity":
        return 1.0
    return float(problem.rows[problem.spec.outcome].std()) or 1.0

"""The target of a regression: compiled pieces, joined as its formulas say.

`tape` holds the priors, `effects` the coordinates of the terms' effects, and `likelihood` the
family. `regression_code` runs them.
"""

from collections.abc import Sequence

import numpy as np

from bayes_models.builders import covariance
from bayes_models.builders.prior_shapes import position_of, typical_value
from bayes_models.compile.memory import pack
from bayes_models.compile.routine import Routine
from bayes_models.formula.design import Design
from bayes_models.formula.terms.base import Term
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.problem import Problem
from bayes_models.problem.default_priors import baseline
from bayes_models.targets import leverage, records
from bayes_models.targets.effects import EffectsApproximation, no_effects
from bayes_models.targets.elimination import factorising_code
from bayes_models.targets.layout import Layout, latent_coefficients
from bayes_models.targets.likelihood import Likelihood, RowDerivatives
from bayes_models.targets.regression_code import regression_code
from bayes_models.targets.regression_priors import RegressionPriors, compile_default_steps
from bayes_models.targets.target import with_derived

#: Newton's method stops when a step gains less than this in log density.
_SMALL_GAIN = 0.02


class Regression:
    """A `Target` whose latent coordinates are its terms' effects and its `latent_coefficients`."""

    def __init__(self, problem: Problem, design: Design) -> None:
        self.problem, self._design = problem, design
        latent = latent_coefficients(problem, design)
        self._priors = priors = RegressionPriors(problem, design, latent)
        self._layout, self._likelihood = layout, likelihood = Layout.of(
            problem, design, priors, latent
        )
        self._family_slots = np.array(priors.positions(likelihood.parameters), np.int64)
        self._dispersion = priors.dispersion(likelihood.parameters if layout.terms else ())
        self._unit = _unit_of(problem)
        self.shared = len(priors.tape.coordinates)
        self.dimension = self.shared + layout.effect_count
        names = {name for predictor in design.predictors for name in predictor.coefficients}
        self.coefficients = {at for name, at in priors.coordinate.items() if name in names}

        width = len(layout.columns) + sum(term.width for term in layout.terms)
        self._blocks = [
            (at, count, likelihood.on(at, count)) for at, count in likelihood.blocks(width)
        ]
        self._approximation = self._rows = None
        if layout.terms:
            self._approximation = EffectsApproximation(
                layout, len(likelihood.predictors), problem.rows.count
            )
            self._rows = RowDerivatives(likelihood)
        #: The sd of each row's main predictor given the shared coordinates, as far as it is known.
        self._noise = np.full(likelihood.rows.design.count, 1e-3 * self._unit)
        self._is_centred = False
        self._stretches: list[leverage.Stretch] = []
        self._attach(no_effects(self._dispersion.position))
        # What another formula of this family could need is compiled now, so that it need not wait.
        compile_default_steps()
        factorising_code()
        Likelihood.compile_other_forms(problem)

    def _attach(self, effects: records.Effects) -> None:
        """Make the routines, with this approximation of the effects."""
        rows = records.Rows(
            row_count=self._likelihood.rows.design.count,
            predictor_count=len(self._likelihood.predictors),
            routine=self._likelihood.code.address,
            parameter_count=len(self._family_slots),
            parameters=self._family_slots,
            block_count=len(self._blocks),
            blocks=[records.Block(at, count, on.table.address) for at, count, on in self._blocks],
        )
        tape, columns = self._priors.tape.record(), self._layout.columns
        terms = self._layout.terms if effects.size else []
        model = pack(
            records.Regression(tape, len(columns), columns, len(terms), terms, effects, rows)
        )

        def routine(slots: Sequence[int] | None) -> Routine:
            count = -1 if slots is None else len(slots)
            table = pack(records.Task(count, np.array(slots or []), model))  # type: ignore[arg-type]
            width = 1 + (self.dimension if slots is None else len(slots) + effects.size)
            return Routine(regression_code(), table, width)

        self.density, self.outputs = routine(None), routine(self._priors.reported_slots)
        self._whole_tape = routine(range(tape.slot_count))

    def _state(self, point: Array) -> tuple[Array, Array]:
        """The values on the tape, and the effects; before the first `recentre`, a guess at them."""
        found, layout = self._whole_tape(point[None])[0], self._layout
        if self._is_centred:
            return found[: -layout.effect_count - 1], found[-layout.effect_count :]
        effects, (guess,) = np.zeros(layout.effect_count), self.first_guesses()
        for name, mean in layout.prior_means.items():
            effects[layout.places[name]] = guess.get(name, 0.0) - mean
        return found[:-1], effects

    def recentre(self, point: Array) -> None:
        """Update the predictors' uncertainty, then the dispersion, then the effects' centre."""
        if self._approximation is None:
            return
        values, b = self._state(point)
        origin = np.where(np.arange(self.dimension) < self.shared, point, 0)
        if self._is_centred:
            self._noise = (self._noise + self._predictor_sds(origin, values)) / 2
        self._dispersion.set(values[self._dispersion.sources], self._exponents(values, b))
        self._centre_effects(origin, values, b)
        self._stretches = self._find_stretches(origin)
        if self._stretches:
            jacobian_at = len(self._priors.reported_slots)
            self.density = leverage.stretched(self.density, self._stretches, self.shared, 0)
            self.outputs = leverage.stretched(
                self.outputs, self._stretches, self.shared, jacobian_at
            )

    def _find_stretches(self, origin: Array) -> list[leverage.Stretch]:
        """From how the predictors move with each effect, and the rows' information with them."""
        assert self._approximation is not None
        assert self._rows is not None
        count, rows = self._layout.effect_count, self._likelihood.rows.design.count
        small = count <= leverage.MOST_EFFECTS and count * rows <= leverage.MOST_CELLS
        if not small or self._design.predictors[-1].is_main:
            return []
        (values, b), predictors = self._state(origin), self._approximation.predictors
        etas, family = predictors(values, b), values[self._family_slots]
        moved = self.outputs(origin + np.eye(self.dimension)[self.shared :])[:, -count:]
        slopes = np.stack([predictors(0 * values, each - b) for each in moved], axis=-1)
        weights = self._rows.averaged(etas, self._noise, family)[2][0]
        log_ratios = np.zeros((rows, count))
        for i, step in enumerate(0.05 * np.eye(len(etas))[1:, :, None], 1):
            up, down = (
                self._rows.averaged(etas + sign * step, self._noise, family)[2][0]
                for sign in (1, -1)
            )
            log_ratios += np.log(up / down)[:, None] / 0.1 * slopes[i]
        return leverage.stretches_for(slopes[0], log_ratios, weights)

    def _centre_effects(self, origin: Array, values: Array, b: Array) -> None:
        """Newton's method from b, which leaves the routines with its last approximation.

        An approximation about b puts the latent origin at the peak of its quadratic. So the effects
        at ``origin`` are the end of Newton's step, and nothing needs solving here.
        """
        assert self._approximation is not None
        assert self._rows is not None
        approximation, rows = self._approximation, self._rows
        family = values[self._family_slots]
        prior_precision = approximation.prior_precision(values)

        def derivatives(b: Array) -> tuple[float, Array, Array]:
            etas = approximation.predictors(values, b)
            height, scores, weights = rows.averaged(etas, self._noise, family)
            return height - b @ (prior_precision @ b) / 2, scores, weights

        best, scores, weights = derivatives(b)
        for _ in range(40):
            effects = approximation.at(values, b, scores, weights, prior_precision)
            self._attach(effects._replace(dispersion=self._dispersion.position))
            self._is_centred = True
            step = self._state(origin)[1] - b
            for length in 0.5 ** np.arange(30):
                reached, scores, weights = derivatives(b + length * step)
                if reached > best - 1e-9 * abs(best):
                    break
            if not reached > best + _SMALL_GAIN:
                return
            b, best = b + length * step, reached

    def _predictor_sds(self, origin: Array, values: Array) -> Array:
        """From a few draws of the latent coordinates, and no more than a large change."""
        assert self._approximation is not None
        rng, points = np.random.default_rng(0), np.tile(origin, (25, 1))
        points[1:, self.shared :] = rng.normal(size=(24, self._layout.effect_count))
        centre, *others = self.outputs(points)[:, -self._layout.effect_count :]
        changes = (self._approximation.predictors(0 * values, b - centre)[0] for b in others)
        return np.sqrt(sum(map(np.square, changes)) / len(others)).clip(
            1e-9 * self._unit, 2 * self._unit
        )

    def _exponents(self, values: Array, b: Array) -> Array:
        """The power of each positive parameter by which the rows' information falls."""
        assert self._rows is not None
        assert self._approximation is not None
        etas, exponents = self._approximation.predictors(values, b), []
        for source in self._dispersion.sources:
            changes = np.exp(np.outer([0.05, -0.05], self._family_slots == source))
            up, down = (
                self._rows.averaged(etas, self._noise, family)[2].sum()
                for family in values[self._family_slots] * changes
            )
            exponents.append(np.log(down / up) / 0.1)
        return np.nan_to_num(exponents, posinf=0, neginf=0)

    def parameters(self, outputs: Array) -> Values:
        """See `Target`, as for the methods below."""
        values, main = self._with_cutpoints_at_means(outputs), self._design.main
        if main.cutpoints and main.prior_at is not None:
            slopes = [values[name][..., None] for name in main.coefficients]
            at_means = values[main.cutpoints]
            values[main.cutpoints] = covariance.reported_cutpoints(main, at_means, slopes)
        return values

    def _with_cutpoints_at_means(self, outputs: Array) -> dict[str, Array]:
        """With cutpoints still at `Predictor.prior_at`. Moving them to zero has a Jacobian of 1."""
        values, roots = self._priors.read(outputs)
        values |= self._layout.parameters(outputs[..., len(self._priors.reported_slots) + 1 :])
        for predictor in self._design.predictors:
            coefficients = [values[name] for name in predictor.coefficients]
            values |= covariance.reported_intercept(predictor, coefficients)
        for term in self._design.terms:
            effects = [values[name] for name in term.effects]
            values |= covariance.reported_term(term, roots[term.effects[0]], effects)
            # Rounding can take a correlation just past its range.
            values |= {name: values[name].clip(-1, 1) for name in term.correlations.values()}
        return with_derived(self.problem, values)

    def log_jacobian(self, outputs: Array) -> Array:
        roots, total = self._priors.read(outputs)[1], outputs[..., len(self._priors.reported_slots)]
        terms = [term for term in self._design.terms if term.correlations]
        return total + sum(_correlation_jacobian(term, roots[term.effects[0]]) for term in terms)

    def unconstrained(self, outputs: Array) -> Values:
        """Empty, since a regression's parameters stay far from where they would round."""
        return {}

    def bijective_parameters(self, outputs: Array) -> Array:
        values = self._with_cutpoints_at_means(outputs)
        shape, places = outputs.shape[:-1], self._layout.places
        shared = [values[n].reshape(*shape, -1) for n in self.problem.sampled if n not in places]
        latent = np.empty((*shape, self._layout.effect_count))
        for name, at in places.items():
            latent[..., at] = values[name]
        return np.concatenate([*shared, latent], axis=-1)

    def independent_latents(self) -> list[Array]:
        if self._approximation is None or self._stretches:
            return []
        return [self.shared + each for each in self._approximation.independent_sets()]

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
                guess[name] = (
                    baseline(problem.spec, problem.rows, predictor)
                    if predictor.is_main
                    else typical_value(problem.priors[name])
                )
        return [{name: np.asarray(value) for name, value in guess.items()}]

    def rough_scales(self) -> Array:
        scales = np.ones(self.shared)
        for predictor in self._design.predictors:
            unit = self._unit if predictor is self._design.main else 1.0
            sample = predictor.fixed.values[:: max(len(predictor.fixed.values) // 1000, 1)]
            for name, spread in zip(predictor.coefficients, sample.std(axis=0), strict=True):
                unbounded = np.isinf(self.problem.priors[name].support).all()
                if unbounded and name in self._priors.coordinate:
                    scales[self._priors.coordinate[name]] = unit / (spread or 1.0)
        return scales

    def point_for(self, point: Array, guess: Values) -> Array:
        point = point.copy()
        for name in guess.keys() & self._priors.coordinate.keys():
            position = position_of(self.problem.priors[name], float(guess[name]))
            point[self._priors.coordinate[name]] = position
        return point

    def recovered(self, draws: Values, rng: np.random.Generator) -> Values:
        return {}


def _correlation_jacobian(term: Term, root: covariance.Triangle[Array]) -> Array:
    """The log Jacobian from a term's sds and partial correlations to those that users see.

    Lewandowski, Kurowicka and Joe (2009), J. Multivariate Analysis 100, theorem 4. Moving the
    intercept keeps the volume of covariance matrices, whose element holds ``prod(sds) ** size``.
    """
    size, total = len(term.effects), np.zeros_like(root[0, 0])
    for j, k in term.correlations:
        after = sum(root[k, m] ** 2 for m in range(j + 1, k + 1))
        total += (size - 2 - j) / 2 * np.log(after / (after + root[k, j] ** 2))
    if term.prior_at is not None:
        reported = covariance.reported_term(term, root, [total] * size)
        total += size * np.log(root[0, 0] / reported[term.scales[0].parameters[0]])
    return total


def _unit_of(problem: Problem) -> float:
    """The size of a large change in the main predictor."""
    family = problem.spec.family
    if family is None or family.link != "identity":
        return 1.0
    return float(problem.rows[problem.spec.outcome].std()) or 1.0

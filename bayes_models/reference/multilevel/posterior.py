"""The reference's log density of a regression with terms, and its gradient (the score).

A family need give only each row's log likelihood. Unless it has ``scores``, the derivatives with
respect to a linear predictor are finite differences, taken for all the rows at once. The chain rule
does the rest.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from scipy import sparse

from bayes_models.formula.design import MAIN, Predictor, design_of
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.problem import Problem
from bayes_models.reference.density import for_rows, log_prior_of, weighted_pointwise
from bayes_models.reference.integration.coordinates import Coordinates
from bayes_models.reference.interface import reference_of
from bayes_models.reference.multilevel.blocks import Block, covariance_root, inverse, times
from bayes_models.reference.regression import with_centred_intercepts, with_centred_terms
from bayes_models.reference.terms import term_reference
from bayes_models.threads import for_each

#: Points times rows in one evaluation of the likelihood: few enough to stay in the CPU's cache.
_CELLS = 100_000


class Scales(NamedTuple):
    """Rough posterior sds, which set the steps of finite differences."""

    hyper: Array
    coefficients: Array
    #: Of a typical row's linear predictor, by the predictor's parameter.
    predictors: dict[str, float]


class MultilevelPosterior:
    """``h`` is shaped (point, hyperparameter) and ``x`` (point, latent).

    Terms and cutpoints are taken where their priors apply. A coefficient whose prior has bounds
    counts as a hyperparameter, since x must be free to take any value.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, self.design = problem, design_of(problem.rows)
        self.blocks: list[Block] = []
        for term in sorted(self.design.terms, key=lambda t: -len(t.levels) * len(t.effects)):
            self.blocks.append(
                Block(term_reference(term), self.blocks[-1].span.stop if self.blocks else 0)
            )
        every = [name for each in self.design.predictors for name in each.coefficients]
        #: They follow the effects in x, from ``first_coefficient`` on.
        self.coefficients = [n for n in every if problem.priors[n].support == (-np.inf, np.inf)]
        self.first_coefficient = self.blocks[-1].span.stop
        self.size = self.first_coefficient + len(self.coefficients)
        latent = {*self.coefficients, *(name for t in self.design.terms for name in t.effects)}
        self.hyper = Coordinates(problem, [name for name in problem.sampled if name not in latent])
        owned = [
            {label for p in block.reference.term.parameters() for label in p.labels()}
            for block in self.blocks
        ]
        #: Whether a hyperparameter is in a block's prior, as (block, hyperparameter).
        self.of_block = np.array([[label in each for label in self.hyper.labels] for each in owned])
        #: For each hyperparameter, whether it belongs to a term. The others are in the likelihood.
        self.of_terms = self.of_block.any(axis=0)

    def hyperparameters(self, values: Values) -> Array:
        """h, from the parameters as they are reported."""
        names = [*self.hyper.names, *self.coefficients]
        values = {name: np.asarray(values[name], np.float64) for name in names}
        return self.hyper.points(with_centred_terms(self.design, values)[0])

    def split(self, values: Values) -> tuple[Array, Array]:
        """h and x, from the parameters as they are reported."""
        values = {name: np.asarray(each, np.float64) for name, each in values.items()}
        centred, _ = with_centred_terms(self.design, values)
        h = self.hyper.points(centred)
        effects = [b.reference.effects(centred).mT.reshape(len(h), -1) for b in self.blocks]
        return h, np.column_stack([*effects, *(centred[name] for name in self.coefficients)])

    @cached_property
    def matrices(self) -> dict[str, sparse.csr_array]:
        """For each predictor, the matrix from x to its rows."""
        return {each.parameter: self._matrix(each) for each in self.design.predictors}

    def _matrix(self, predictor: Predictor) -> sparse.csr_array:
        count, parts = self.problem.rows.count, []
        for block in self.blocks:
            term, (_, columns) = block.reference.term, block.shape
            if any(term is each for each in predictor.terms):
                centred = term.matrix.values - (0 if term.prior_at is None else term.prior_at)
                places = block.start + columns * term.index[:, None] + np.arange(columns)
                parts.append((centred, places))
        for name, column in zip(predictor.coefficients, _columns(predictor).T, strict=True):
            if name in self.coefficients:
                place = self.first_coefficient + self.coefficients.index(name)
                parts.append((column, np.full(count, place)))
        if not parts:
            return sparse.csr_array((count, self.size))
        entries, places = (np.column_stack(each) for each in zip(*parts, strict=True))
        row_starts = np.arange(count + 1) * entries.shape[1]
        matrix = sparse.csr_array((entries.ravel(), places.ravel(), row_starts), (count, self.size))
        matrix.eliminate_zeros()
        return matrix

    @cached_property
    def _quickest(self) -> dict[str, Array | sparse.csr_array]:
        """The `matrices`, as dense arrays where few of their entries are zero."""
        return {
            name: each.toarray() if 8 * each.nnz > np.prod(each.shape) else each
            for name, each in self.matrices.items()
        }

    # The likelihood

    def _chunks(self, points: int) -> list[slice]:
        step = max(_CELLS // self.problem.rows.count, 4)
        return [slice(start, start + step) for start in range(0, points, step)]

    def _linear(self, x: Array) -> dict[str, Array]:
        """x's part in each predictor."""
        return {name: np.ascontiguousarray(x @ each.T) for name, each in self._quickest.items()}

    def _by_chunk(self, h: Array, x: Array) -> Iterator[tuple[slice, Values, dict[str, Array]]]:
        """A few points at a time: which, their hyperparameters, and their `_linear`."""
        values = self.hyper.values(h)
        for some in self._chunks(len(h)):
            yield some, _at(values, some), self._linear(x[some])

    def _pointwise(self, values: Values, linear: dict[str, Array]) -> Array:
        return weighted_pointwise(self.problem, values, self._whole(values, linear))

    def _whole(self, values: Values, linear: dict[str, Array]) -> dict[str, Array]:
        """The predictors with their offsets, and any coefficients that are hyperparameters."""
        linear = dict(linear)
        for each in self.design.predictors:
            if each.offset is not None:
                linear[each.parameter] = linear[each.parameter] + each.offset
            for j, name in enumerate(each.coefficients):
                if name in values:
                    bounded = values[name][:, None] * _columns(each)[:, j]
                    linear[each.parameter] = linear[each.parameter] + bounded
        return linear

    def pointwise(self, h: Array, x: Array) -> Array:
        """Each row's log likelihood at a single point."""
        _, values, linear = next(self._by_chunk(h[None], x[None]))
        return self._pointwise(values, linear)[0]

    def row_curvatures(self, h: Array, x: Array, scales: Scales) -> Array:
        """Minus each row's Hessian in the predictors, as (row, predictor, predictor).

        It is averaged over the points, and each predictor is in units of its scale.
        """
        units, step = np.eye(len(scales.predictors)), 1 / 4

        def along(direction: Array) -> Array:
            total = np.zeros(self.problem.rows.count)
            moves = dict(zip(scales.predictors, step * direction, strict=True))
            for _, values, linear in self._by_chunk(h, x):
                for sign in (1, -1) if direction.any() else (0,):
                    moved = {
                        n: linear[n] + sign * moves[n] * s for n, s in scales.predictors.items()
                    }
                    total += self._pointwise(values, moved).sum(axis=0)
            return total / len(h) / step**2

        twice_here = 2 * along(0 * units[0])
        own = [twice_here - along(unit) for unit in units]
        found = np.array(own).T[:, None] * units
        for i, j in combinations(range(len(units)), 2):
            both = twice_here - along(units[i] + units[j])
            found[:, i, j] = found[:, j, i] = (both - own[i] - own[j]) / 2
        return found

    def likelihood_scores(self, h: Array, x: Array, scales: Scales) -> tuple[Array, Array]:
        """The gradient of the log likelihood with respect to h, and to x.

        This is most of a validation's work, so the differences are forward ones, which share one
        evaluation. Their steps are so short a part of an sd that the bias cannot show.
        """
        of_h, of_x = np.zeros_like(h), np.zeros_like(x)
        steps = np.diag(1e-4 * scales.hyper)
        moved = {k: self.hyper.values(h + steps[k]) for k in np.flatnonzero(~self.of_terms)}
        unmoved = self.hyper.values(h)

        def differentiate(some: slice) -> None:
            values, linear = _at(unmoved, some), self._linear(x[some])
            if scores := self._by_formula(values, linear):
                of_x[some] = scores.pop(MAIN) @ self._quickest[MAIN]
                for (k, end), (name, score) in product(moved.items(), scores.items()):
                    rise = (end[name][some] - values[name]).reshape(score.shape)
                    of_h[some, k] += (score * rise).sum(axis=1) / steps[k, k]
                return
            here = self._pointwise(values, linear)
            for name, scale in scales.predictors.items():
                step = _exact_step(1e-5 * scale, linear[name])
                up = self._pointwise(values, {**linear, name: linear[name] + step})
                of_x[some] += (up - here) @ self._quickest[name] / step
            for k, end in moved.items():
                up = self._pointwise(_at(end, some), linear)
                of_h[some, k] = (up - here).sum(axis=1) / steps[k, k]

        for_each(differentiate, self._chunks(len(h)))
        return of_h, of_x

    def _by_formula(self, values: Values, linear: dict[str, Array]) -> dict[str, Array]:
        """The family's own ``scores``, if they are all that is needed."""
        problem, scores = self.problem, reference_of(self.problem.spec).scores
        if not scores or list(linear) != [MAIN] or values.keys() & self.design.main.coefficients:
            return {}
        shaped = for_rows(problem, problem.rows, values, self._whole(values, linear))
        return dict(scores(problem.rows, shaped) or {})

    # The priors

    def precisions(self, h: Array) -> list[Array]:
        """`Block.precision` for each block."""
        values = self.hyper.values(h)
        return [block.precision(values) for block in self.blocks]

    def stretches(self, h: Array) -> list[Array]:
        """For each block, how its effects move with each of its own hyperparameters, non-centred.

        That is ``dL inv(L)``, for the Cholesky factor L of a level's prior covariance, shaped
        (hyperparameter, point, set, column, column).
        """
        step, found = 1e-4, []
        for block, own in zip(self.blocks, self.of_block, strict=True):
            moves = step * np.eye(h.shape[1])[own]
            here, *ends = (
                covariance_root(block.precision(self.hyper.values(h + move)))
                for move in (0, *moves, *-moves)
            )
            slopes = np.subtract(ends[: len(moves)], ends[len(moves) :]) / (2 * step)
            found.append(times(slopes, inverse(here)))
        return found

    def centred_values(self, h: Array, x: Array) -> Values:
        """Every parameter but the effects, where its prior applies."""
        named = dict(zip(self.coefficients, x[:, self.first_coefficient :].T, strict=True))
        return with_centred_intercepts(self.design, {**self.hyper.values(h), **named})

    def _log_other_priors(self, h: Array, x: Array) -> Array:
        """The log prior density of h and the coefficients."""
        problem, values = self.problem, self.centred_values(h, x)
        total = self.hyper.log_jacobian(h)
        for name, parameter in problem.parameters.items():
            if parameter.role == "free":
                total += log_prior_of(problem, name, values)
        for block in self.blocks:
            total += block.reference.log_correlation_prior(values, problem.priors)
        return total

    def coefficient_priors(self, h: Array, x: Array, scales: Scales) -> tuple[Array, Array]:
        """The gradient of the coefficients' log prior, and minus its Hessian, averaged."""
        values, count = self.centred_values(h, x), len(self.coefficients)
        slopes, curvatures = np.empty((len(h), count)), np.empty(count)
        repeated = {name: np.concatenate([each] * 5) for name, each in values.items()}
        for j, name in enumerate(self.coefficients):
            # A long step spreads out the curvature at a kink, such as a Laplace prior has.
            long = scales.coefficients[j]
            step = _exact_step(1e-3 * long, values[name])
            moved = values[name] + np.array([[-long], [-step], [0], [step], [long]])
            heights = log_prior_of(self.problem, name, {**repeated, name: moved.ravel()})
            far_down, down, here, up, far_up = heights.reshape(moved.shape)
            slopes[:, j] = (up - down) / (2 * step)
            curvatures[j] = max((2 * here - far_up - far_down).mean() / long**2, 0)
        # The chain rule, through the linear map that centres the intercepts.
        units = dict.fromkeys(self.hyper.names, np.zeros(count))
        units |= dict(zip(self.coefficients, np.eye(count), strict=True))
        centred = with_centred_intercepts(self.design, units)
        centring = np.reshape([centred[name] for name in self.coefficients], (count, count))
        return slopes @ centring, centring.T @ (curvatures[:, None] * centring)

    def prior_scores(
        self, h: Array, x: Array, scales: Scales, stretches: list[Array]
    ) -> tuple[Array, Array]:
        """The gradient of the log prior with respect to h, and to x."""
        of_h = _gradient(lambda moved: self._log_other_priors(moved, x), h, 1e-5 * scales.hyper)
        of_x = np.empty_like(x)
        of_x[:, self.first_coefficient :], _ = self.coefficient_priors(h, x, scales)
        each = zip(self.blocks, self.of_block, self.precisions(h), stretches, strict=True)
        for block, own, precision, stretch in each:
            # A level's log density is -|inv(L) u|^2 / 2 - log det L.
            effects = block.sets(x)
            pulled = times(effects, precision)
            of_x[:, block.span] = -block.flat(pulled)
            excess = times(pulled.mT, effects) - block.shape[0] * np.eye(block.width)
            of_h[:, own] += np.einsum("kpsij,psij->pk", stretch, excess)
        return of_h, of_x

    # Both

    def log_density(self, h: Array, x: Array) -> Array:
        """Up to a constant. Minus infinity where it is undefined."""
        total, values = self._log_other_priors(h, x), dict(self.hyper.values(h))
        for block in self.blocks:
            values |= zip(
                block.reference.term.effects, np.moveaxis(block.of(x), -1, 0), strict=True
            )
            total += block.reference.log_effects_prior(values)
        for some, hyper, linear in self._by_chunk(h, x):
            total[some] += self._pointwise(hyper, linear).sum(axis=1)
        return np.where(np.isfinite(total), total, -np.inf)

    def scales(self, h: Array, x: Array) -> Scales:
        """From a few points that are spread as the posterior is."""
        predictors = {}
        for each in self.design.predictors:
            spreads = (self.matrices[each.parameter] @ x[:20].T).std(axis=1)
            typical = float(np.median(spreads[spreads > 0])) if spreads.any() else 1.0
            predictors[each.parameter] = typical if each.link == "identity" else min(typical, 1.0)
        return Scales(h.std(axis=0), x[:, self.first_coefficient :].std(axis=0), predictors)


def _at(values: Values, points: slice) -> Values:
    return {name: each[points] for name, each in values.items()}


def _columns(predictor: Predictor) -> Array:
    """The fixed columns, less their means if the cutpoints are taken there."""
    if predictor.cutpoints is None or predictor.prior_at is None:
        return predictor.fixed.values
    return predictor.fixed.values - predictor.prior_at


def _exact_step(wanted: float, values: Array) -> float:
    """A power of two that is not lost in the rounding of the values that it is added to."""
    return float(2 ** np.ceil(np.log2(max(wanted, 4 * np.spacing(np.abs(values).max())))))


def _gradient(function: Callable[[Array], Array], points: Array, steps: Array) -> Array:
    """A gradient by forward differences, as (point, coordinate)."""
    ends = np.stack([function(points + step) for step in np.diag(steps)], axis=-1)
    return (ends - function(points)[:, None]) / steps

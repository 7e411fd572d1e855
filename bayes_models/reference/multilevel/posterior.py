"""The reference's log density of a regression with terms, and its gradient (the score).

A family gives only each row's log likelihood. Its derivatives with respect to a linear predictor
are central differences, taken for all the rows at once, and the chain rule does the rest.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from bayes_models.formula.design import Predictor, design_of
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.problem import Problem
from bayes_models.reference.density import log_prior_of, weighted_pointwise
from bayes_models.reference.integration.coordinates import Coordinates
from bayes_models.reference.regression import with_centred_intercepts, with_centred_terms
from bayes_models.reference.terms import term_reference
from bayes_models.reference.terms.base import TermReference

#: Points times rows in one evaluation of the likelihood: few enough to stay in the CPU's cache.
_CELLS = 100_000


@dataclass(frozen=True)
class Block:
    """Where one term's effects lie in x: level by level, each with all its columns."""

    reference: TermReference
    start: int

    @property
    def shape(self) -> tuple[int, int]:
        """Levels and columns."""
        return len(self.reference.term.levels), len(self.reference.term.effects)

    @property
    def end(self) -> int:
        return self.start + self.shape[0] * self.shape[1]

    def of(self, x: Array) -> Array:
        """Its part of an array shaped (..., latent), as (..., level, column)."""
        return x[..., self.start : self.end].reshape(*x.shape[:-1], *self.shape)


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
                Block(term_reference(term), self.blocks[-1].end if self.blocks else 0)
            )
        every = [name for each in self.design.predictors for name in each.coefficients]
        #: They follow the effects in x, from ``first_coefficient`` on.
        self.coefficients = [n for n in every if problem.priors[n].support == (-np.inf, np.inf)]
        self.first_coefficient = self.blocks[-1].end
        self.size = self.first_coefficient + len(self.coefficients)
        latent = {*self.coefficients, *(name for t in self.design.terms for name in t.effects)}
        self.hyper = Coordinates(problem, [name for name in problem.sampled if name not in latent])
        of_terms = {
            label for t in self.design.terms for p in t.parameters() for label in p.labels()
        }
        #: For each hyperparameter, whether it belongs to a term. The others are in the likelihood.
        self.of_terms = np.array([label in of_terms for label in self.hyper.labels])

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

    # The likelihood

    def _by_chunk(self, h: Array, x: Array) -> Iterator[tuple[slice, Values, dict[str, Array]]]:
        """A few points at a time: which, their hyperparameters, and x's part in the predictors."""
        step, values = max(_CELLS // self.problem.rows.count, 4), self.hyper.values(h)
        for start in range(0, len(h), step):
            some = slice(start, start + step)
            linear = {name: (each @ x[some].T).T.copy() for name, each in self.matrices.items()}
            yield some, {name: each[some] for name, each in values.items()}, linear

    def _pointwise(self, values: Values, linear: dict[str, Array]) -> Array:
        linear = dict(linear)
        for each in self.design.predictors:
            if each.offset is not None:
                linear[each.parameter] = linear[each.parameter] + each.offset
            for j, name in enumerate(each.coefficients):
                if name in values:
                    bounded = values[name][:, None] * _columns(each)[:, j]
                    linear[each.parameter] = linear[each.parameter] + bounded
        return weighted_pointwise(self.problem, values, linear)

    def pointwise(self, h: Array, x: Array) -> Array:
        """Each row's log likelihood at a single point."""
        _, values, linear = next(self._by_chunk(h[None], x[None]))
        return self._pointwise(values, linear)[0]

    def _moved(
        self, values: Values, linear: dict[str, Array], name: str, step: float
    ) -> tuple[Array, Array]:
        """Each row's log likelihood with one predictor a step up, and a step down."""
        up, down = ({**linear, name: linear[name] + each} for each in (step, -step))
        return self._pointwise(values, up), self._pointwise(values, down)

    def row_curvatures(self, h: Array, x: Array, scales: Scales) -> dict[str, Array]:
        """For each predictor, minus the second derivative of each row, averaged over the points."""
        totals = {name: np.zeros(self.problem.rows.count) for name in self.matrices}
        for _, values, linear in self._by_chunk(h, x):
            here = self._pointwise(values, linear)
            for name, scale in scales.predictors.items():
                up, down = self._moved(values, linear, name, scale / 4)
                totals[name] += (2 * here - up - down).sum(axis=0) / (scale / 4) ** 2
        return {name: total / len(h) for name, total in totals.items()}

    def likelihood_scores(self, h: Array, x: Array, scales: Scales) -> tuple[Array, Array]:
        """The gradient of the log likelihood with respect to h, and to x."""
        of_h, of_x = np.zeros_like(h), np.zeros_like(x)
        steps = 1e-3 * scales.hyper
        moved = {
            k: [self.hyper.values(h + sign * steps * np.eye(len(steps))[k]) for sign in (1, -1)]
            for k in np.flatnonzero(~self.of_terms)
        }
        for some, values, linear in self._by_chunk(h, x):
            for name, scale in scales.predictors.items():
                step = _exact_step(1e-3 * scale, linear[name])
                up, down = self._moved(values, linear, name, step)
                of_x[some] += (up - down) @ self.matrices[name] / (2 * step)
            for k, ends in moved.items():
                up, down = (
                    self._pointwise({name: each[some] for name, each in end.items()}, linear)
                    for end in ends
                )
                of_h[some, k] = (up - down).sum(axis=1) / (2 * steps[k])
        return of_h, of_x

    # The priors

    def precisions(self, h: Array) -> list[Array]:
        """For each block, the prior precision of one level, as (point, column, column)."""
        values = self.hyper.values(h)
        return [block.reference.precision(values) for block in self.blocks]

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

    def prior_scores(self, h: Array, x: Array, scales: Scales) -> tuple[Array, Array]:
        """The gradient of the log prior with respect to h, and to x."""
        of_h = _gradient(lambda moved: self._log_other_priors(moved, x), h, 1e-3 * scales.hyper)
        of_x = np.empty_like(x)
        of_x[:, self.first_coefficient :], _ = self.coefficient_priors(h, x, scales)
        each = zip(self.blocks, self.precisions(h), slopes_of(self.precisions, h), strict=True)
        for block, precision, slopes in each:
            # A level's log density is (log det P - u' P u) / 2, for the precision P.
            effects = block.of(x)
            of_x[:, block.start : block.end] = -(effects @ precision).reshape(len(x), -1)
            excess = effects.mT @ effects - block.shape[0] * np.linalg.inv(precision)
            of_h -= np.einsum("pkij,pij->pk", slopes, excess) / 2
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


def _columns(predictor: Predictor) -> Array:
    """The fixed columns, less their means if the cutpoints are taken there."""
    if predictor.cutpoints is None or predictor.prior_at is None:
        return predictor.fixed.values
    return predictor.fixed.values - predictor.prior_at


def slopes_of(matrices: Callable[[Array], list[Array]], h: Array) -> list[Array]:
    """The derivatives of a matrix for each block, as (point, hyperparameter, column, column)."""
    step = 1e-4 * np.eye(h.shape[1])
    ends = (matrices((h[:, None] + each).reshape(-1, h.shape[1])) for each in (step, -step))
    return [(a - b).reshape(*h.shape, *a.shape[1:]) / 2e-4 for a, b in zip(*ends, strict=True)]


def _exact_step(wanted: float, values: Array) -> float:
    """A power of two that is not lost in the rounding of the values that it is added to."""
    return float(2 ** np.ceil(np.log2(max(wanted, 4 * np.spacing(np.abs(values).max())))))


def _gradient(function: Callable[[Array], Array], points: Array, steps: Array) -> Array:
    """A gradient by central differences, as (point, coordinate)."""
    changes = [function(points + step) - function(points - step) for step in np.diag(steps)]
    return np.stack(changes, axis=-1) / (2 * steps)

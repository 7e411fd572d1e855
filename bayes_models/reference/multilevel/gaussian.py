"""The exact posterior of a normal regression with one or two terms of one column each.

Given sigma and the sds, the coefficients and effects are normal, so they can be integrated out.
Quadrature does the two or three parameters that are left, and each coefficient's or effect's
marginal is then a mixture of normals. See Bates et al. (2015), Fitting linear mixed-effects models
using lme4, J. Stat. Softw. 67, section 3.

Below, ``u`` is the effects of the larger term, and ``rest`` is the other term's effects followed by
the coefficients.
"""

from dataclasses import replace
from itertools import product

import numpy as np
import scipy

from bayes_models.formula.design import design_of
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.problem import Problem
from bayes_models.reference.density import log_prior_of, pointwise
from bayes_models.reference.distributions.base import Closed, Distribution, Stack
from bayes_models.reference.distributions.mixtures import Mixture
from bayes_models.reference.integration.coordinates import Coordinates
from bayes_models.reference.integration.modes import distinct, starts_in_priors
from bayes_models.reference.integration.optimisers import newton
from bayes_models.reference.integration.quadrature import around_modes
from bayes_models.reference.regression import with_centred_intercepts
from bayes_models.reference.solution import Solution
from bayes_models.reference.terms import term_reference

#: By the number of terms, the most effects in ``u`` and the largest ``rest``. Beyond them
#: quadrature takes more than a few seconds.
MOST = {1: (500, 30), 2: (60, 12)}


def can_integrate_effects(problem: Problem) -> bool:
    """Whether `by_integrating_effects` applies."""
    design, variance = problem.design, problem.spec.joint
    if design is None or variance is None or len(design.predictors) > 1:
        return False
    terms, coefficients = design.terms, design.main.coefficients
    if len(terms) not in MOST or any(len(term.effects) > 1 for term in terms):
        return False
    *others, largest = sorted(len(term.levels) for term in terms)
    most_effects, largest_rest = MOST[len(terms)]
    conjugate = ("Normal", "NormalGivenVariance", "Flat")
    return (
        largest <= most_effects
        and sum(others) + len(coefficients) <= largest_rest
        and len(problem.sampled) == len(coefficients) + 2 * len(terms) + 1
        and all(problem.priors[name].family in conjugate for name in coefficients)
        and _is_normal(problem, variance)
    )


def _is_normal(problem: Problem, variance: str) -> bool:
    """Whether the family's rows are Normal(eta, sigma), as opposed to censored, say."""
    main, y = design_of(problem.rows).main, problem.rows[problem.spec.outcome]
    sigma = (y.std() or 1.0) * np.array([[0.5], [2.0]])
    eta = y.mean() + sigma * np.linspace(-1, 1, len(y))
    values = {n: sigma[:, 0] ** (2 if n == variance else 1) for n in problem.spec.parameters}
    found = pointwise(problem, values, {main.parameter: eta})
    return np.allclose(found, scipy.stats.norm.logpdf(y, eta, sigma))


class _Hyperparameters(Coordinates):
    """Sigma and the sds, with a likelihood from which everything else is integrated out."""

    def __init__(self, problem: Problem) -> None:
        self.design = design = design_of(problem.rows)
        main = design.main
        latent = [*main.coefficients, *(term.effects[0] for term in design.terms)]
        super().__init__(problem, [name for name in problem.sampled if name not in latent])
        self.first, *self.others = sorted(design.terms, key=lambda term: -len(term.levels))

        # The coefficients are taken where their priors apply, and as distances from the least
        # squares fit, which keeps the digits of an outcome that is far from zero.
        fixed = main.fixed.values - (0 if main.prior_at is None else main.prior_at)
        y, norms = problem.rows[problem.spec.outcome], np.linalg.norm(fixed, axis=0) + 1e-300
        y = y if main.offset is None else y - main.offset
        self.origin = np.linalg.lstsq(fixed / norms, y)[0] / norms
        indicators = [np.eye(len(t.levels))[t.index] * t.matrix.values for t in self.others]
        columns = np.column_stack([*indicators, fixed, y - fixed @ self.origin])
        self.spread = float(columns[:, -1].std()) or 1.0

        # The products of [rest, y] split into a part within the larger term's levels, and one
        # between them. Only the second depends on that term's sd, and only through a level's size.
        index, levels, roots = self.first.index, len(self.first.levels), problem.rows.weights**0.5
        z, columns = roots * self.first.matrix.values[:, 0], roots[:, None] * columns
        self.sizes = np.bincount(index, z**2, levels)
        self.totals = np.column_stack([np.bincount(index, z * each, levels) for each in columns.T])
        means = self.totals / np.maximum(self.sizes, 1e-300)[:, None]
        within = columns - z[:, None] * means[index]
        self.within = within.T @ within
        self.distinct_sizes, which, self.counts = np.unique(
            self.sizes, return_inverse=True, return_counts=True
        )
        self.between = np.zeros((len(self.counts), *self.within.shape))
        np.add.at(self.between, which, means[:, :, None] * self.totals[:, None])

    def _variances(self, values: Values) -> tuple[Array, Array]:
        """Of the errors and of u, each as (point, 1)."""
        of_u = term_reference(self.first).sds(values) ** 2
        return values[str(self.problem.spec.joint)][:, None], of_u

    def _prior_of_rest(self, values: Values) -> tuple[Array, Array]:
        """Its precisions as (point, element), which are 0 for a flat prior, and its means."""
        errors, _ = self._variances(values)
        precisions = [
            term_reference(t).sds(values).repeat(len(t.levels), 1) ** -2 for t in self.others
        ]
        means = [0.0] * sum(len(term.levels) for term in self.others)
        for name, origin in zip(self.design.main.coefficients, self.origin, strict=True):
            prior = self.problem.priors[name]
            if prior.family == "NormalGivenVariance":
                precisions.append(prior["kappa"] / errors)
            else:
                precisions.append(np.full_like(errors, prior["sigma"] ** -2 if prior.proper else 0))
            means.append(prior["mu"] - origin if prior.proper else 0.0)
        return np.hstack(precisions), np.array(means)

    def _factor(self, values: Values) -> Array:
        """The Cholesky factor of the products of [rest, y], with u integrated out.

        Without its last row and column it is that of the posterior precision of ``rest``. The
        square of its last element is the penalised sum of squares.
        """
        (errors, of_u), (precisions, means) = self._variances(values), self._prior_of_rest(values)
        # A normal prior counts as one more row for each element.
        rows = np.column_stack([np.eye(len(means)), means])
        weights = np.hstack([1 / errors, 1 / (errors + self.distinct_sizes * of_u), precisions])
        parts = np.concatenate([[self.within], self.between, rows[:, :, None] * rows[:, None]])
        # Bounds on the weights, and a little more on the diagonal, keep it positive definite.
        parts = parts * (1 + 1e-13 * np.eye(len(self.within)))
        weights = np.clip(np.nan_to_num(weights), 1e-150, 1e150)
        return np.linalg.cholesky(np.tensordot(weights, parts, 1))

    def log_prior(self, points: Array) -> Array:
        values = self.values(points)
        return self.log_jacobian(points) + sum(
            log_prior_of(self.problem, n, values) for n in self.names
        )

    def log_likelihood(self, points: Array) -> Array:
        """With all its constants, if the priors are proper."""
        chunks = np.array_split(points, len(points) // 5000 + 1)
        found = np.concatenate([self._log_marginal(self.values(chunk)) for chunk in chunks])
        # Further out, the bounds in `_factor` would make it wrong.
        return np.where(np.abs(points).max(axis=1) < 150, found, -np.inf)

    def _log_marginal(self, values: Values) -> Array:
        (errors, of_u), (precisions, _) = self._variances(values), self._prior_of_rest(values)
        diagonal = np.linalg.diagonal(self._factor(values))
        log_determinant = (
            self.problem.rows.weights.sum() * np.log(2 * np.pi * errors[:, 0])
            + np.log1p(self.distinct_sizes * of_u / errors) @ self.counts
            + 2 * np.log(diagonal[:, :-1]).sum(axis=1)
            - np.log(precisions[:, precisions.any(axis=0)]).sum(axis=1)
        )
        return -(log_determinant + diagonal[:, -1] ** 2) / 2

    def latents(self, values: Values, of_rest: Array, of_u: Array) -> Values:
        """The coefficients and effects that are these numbers of sds from their means, given h.

        ``of_rest`` and ``of_u`` broadcast to (point, element). Standard normals give draws.
        """
        (errors, variance), factor = self._variances(values), self._factor(values)
        rest = np.linalg.solve(factor[:, :-1, :-1].mT, (factor[:, -1, :-1] + of_rest)[..., None])
        shrunk = variance / (errors + self.sizes * variance)
        left = self.totals[:, -1] - rest[..., 0] @ self.totals[:, :-1].T
        found = {self.first.effects[0]: shrunk * left + np.sqrt(errors * shrunk) * of_u}
        effects, coefficients = np.split(rest[..., 0], [-len(self.origin)], axis=1)
        found |= {term.effects[0]: effects for term in self.others}
        found |= zip(self.design.main.coefficients, (coefficients + self.origin).T, strict=True)
        return with_centred_intercepts(self.design, found, sign=-1)


def by_integrating_effects(problem: Problem) -> Solution:
    """See `can_integrate_effects` for when."""
    space = _Hyperparameters(problem)
    size, rest = len(space.names), len(space.within) - 1
    with np.errstate(all="ignore"):
        # Any of the variances may be the one that accounts for the outcome's spread, or for a
        # prior that is far from it.
        starts = np.array(list(product([0.1, 30], repeat=size))) * space.spread
        starts = space.points(dict(zip(space.names, starts.T, strict=True)))
        starts[~np.isfinite(starts)] = 0
        found = [newton(space.log_posterior, start, np.eye(size)) for start in starts]
        best = max(found, key=lambda mode: mode.height)
        found += [newton(space.log_posterior, *start) for start in starts_in_priors(space, best)]
    solution = around_modes(space, space.log_posterior, distinct(found))
    assert solution.rule is not None
    assert solution.sampler is not None
    (values, weights), draw_hyperparameters = solution.rule(), solution.sampler

    # The latents are linear in independent standard normals, so their variances add up over those.
    none = np.zeros(rest), np.zeros(1)
    means = space.latents(values, *none)
    variances = dict.fromkeys(means, np.zeros(1))
    for unit in [*((row, none[1]) for row in np.eye(rest)), (none[0], np.ones(1))]:
        for name, moved in space.latents(values, *unit).items():
            variances[name] = variances[name] + (moved - means[name]) ** 2

    def marginal(mean: Array, variance: Array) -> Distribution:
        if mean.ndim == 1:
            return Mixture(Closed(scipy.stats.norm, mean, np.sqrt(variance)), weights)
        return Stack([marginal(*each) for each in zip(mean.T, variance.T, strict=True)])

    def sampler(count: int, rng: np.random.Generator) -> Values:
        drawn = draw_hyperparameters(count, rng)
        normals = (rng.standard_normal((count, each)) for each in (rest, len(space.sizes)))
        return {**drawn, **space.latents(drawn, *normals)}

    marginals = {name: marginal(means[name], variances[name]) for name in means}
    return replace(
        solution, marginals={**solution.marginals, **marginals}, sampler=sampler, rule=None
    )

"""A reference posterior for many parameters, by Pareto-smoothed importance sampling.

The draws under test only suggest where to look: the reference's density sets the weights.
"""

import warnings

import numpy as np
from arviz_stats.base import array_stats

from bayes_models.errors import NoReferenceError
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.problem import Problem
from bayes_models.reference.density import log_likelihood
from bayes_models.reference.distributions.base import Distribution, Stack
from bayes_models.reference.distributions.mixtures import Points
from bayes_models.reference.integration.coordinates import Coordinates
from bayes_models.reference.solution import Solution
from bayes_models.validation.joint import WeightedSample

WORST_K_HAT = 0.7
ENOUGH_ESS = 1500
_SIZES = (4000, 4000, 12000, 24000)


def by_importance(problem: Problem, draws: Values) -> tuple[Solution, WeightedSample]:
    """Propose from a Student t, refitted to the weighted points until the weights are good."""
    if problem.design and problem.design.terms:
        raise NoReferenceError("There is no reference posterior for a model with group effects.")
    space, rng = Coordinates(problem), np.random.default_rng(0)
    points = space.points(draws)
    points = points[np.isfinite(points).all(axis=1)]
    dimension = points.shape[1]
    if len(points) <= 2 * dimension:
        raise NoReferenceError("There are too few draws to start importance sampling from.")
    weights, freedom = np.full(len(points), 1 / len(points)), 4 + dimension
    for size in _SIZES:
        centre = weights @ points
        root = np.linalg.qr((points - centre) * np.sqrt(weights)[:, None], mode="r")
        steps = rng.standard_normal((size, dimension))
        steps /= np.sqrt(rng.chisquare(freedom, (size, 1)) / freedom)
        points = centre + steps @ root
        log_proposal = -(freedom + dimension) / 2 * np.log1p((steps**2).sum(axis=1) / freedom)
        ratios = (
            space.log_prior(points) + log_likelihood(problem, space.values(points)) - log_proposal
        )
        if not np.isfinite(ratios).any():
            raise NoReferenceError("The reference density is zero wherever the draws are.")
        ratios = np.where(np.isfinite(ratios), ratios - ratios[np.isfinite(ratios)].max(), -1e300)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            # ArviZ takes log likelihoods, whose negatives are LOO's log ratios.
            smoothed, k_hat = array_stats.psislw(-ratios)
        weights = np.exp(smoothed) / np.exp(smoothed).sum()
        ess = 1 / (weights @ weights)
        if k_hat < WORST_K_HAT and ess > ENOUGH_ESS:
            values = space.values(points)
            marginals = {name: _marginal(x, weights) for name, x in values.items()}
            return Solution(marginals, "importance"), WeightedSample(values, weights, random=True)
        # Flatten the weights until enough points count to fit the next proposal.
        while 1 / (weights @ weights) < min(20 * dimension, size / 4) and ratios.min() < -1e-9:
            ratios = ratios / 1.5
            weights = np.exp(ratios) / np.exp(ratios).sum()
    raise PoorWeightsError(
        f"Importance sampling is unreliable here (k-hat {k_hat:.2f}, ESS {ess:.0f}; it needs "
        f"k-hat below {WORST_K_HAT} and ESS above {ENOUGH_ESS})."
    )


def _marginal(x: Array, weights: Array) -> Distribution:
    if x.ndim == 1:
        return Points(x, weights, discrete=False)
    return Stack([_marginal(column, weights) for column in x.T])


class PoorWeightsError(NoReferenceError):
    """Importance sampling ran, and cannot be trusted."""

"""A reference posterior for many parameters, by adaptive importance sampling.

The proposal is a mixture of Student t distributions: one fitted to the draws under test, others to
their outermost few if they have a long tail, and one at each other mode that the reference finds by
itself. The draws only suggest where to look, since the reference's density sets the weights.

Cappe et al. (2008), Adaptive importance sampling in general mixture classes, Statistics and
Computing 18. Vehtari et al. (2024), Pareto smoothed importance sampling, JMLR 25.
"""

import warnings
from dataclasses import dataclass

import numpy as np
from arviz_stats.base import array_stats
from scipy.special import chdtri, logsumexp, softmax

from bayes_models.errors import NoReferenceError
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.reference.distributions.base import Distribution, Stack
from bayes_models.reference.distributions.mixtures import Points
from bayes_models.reference.integration.coordinates import Coordinates
from bayes_models.reference.integration.modes import find_modes
from bayes_models.reference.integration.optimisers import Mode
from bayes_models.reference.solution import Solution
from bayes_models.reference.solving import with_all_marginals
from bayes_models.validation.draws import Draws
from bayes_models.validation.evidence import WeightedSample

WORST_K_HAT = 0.7
LEAST_WEIGHTED_ESS = 1500
#: The number of points in each round.
_SIZES = (4000, 4000, 12000, 24000)
#: The effective points for each dimension that it takes to fit a covariance.
_TO_REFIT = 20
#: Draws have a long tail if this share of them is where one normal draw in 10,000 would be.
_LONG_TAIL = 0.002


class PoorWeightsError(NoReferenceError):
    """Importance sampling ran, and cannot be trusted."""


@dataclass(frozen=True)
class _Student:
    """A multivariate t. Its tails get lighter with the dimension, or few points would count."""

    centre: Array
    #: A square root of the scale matrix.
    axes: Array

    @classmethod
    def fitted(cls, points: Array, weights: Array) -> _Student:
        weights = weights / weights.sum()
        centre = weights @ points
        return cls(centre, np.linalg.qr((points - centre) * np.sqrt(weights)[:, None], mode="r").T)

    def widened(self, axes: Array) -> _Student:
        """With the scale matrix of these axes added to its own."""
        return _Student(self.centre, np.linalg.qr(np.vstack([self.axes.T, axes.T]), mode="r").T)

    @property
    def freedom(self) -> int:
        return 4 + len(self.centre)

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        steps = rng.standard_normal((size, len(self.centre)))
        steps /= np.sqrt(rng.chisquare(self.freedom, (size, 1)) / self.freedom)
        return self.centre + steps @ self.axes.T

    def squared_distances(self, points: Array) -> Array:
        return np.square(np.linalg.solve(self.axes, (points - self.centre).T)).sum(axis=0)

    def log_density(self, points: Array) -> Array:
        """Up to a constant that depends only on the dimension."""
        squares = self.squared_distances(points)
        kernel = -(self.freedom + len(self.centre)) / 2 * np.log1p(squares / self.freedom)
        return kernel - np.linalg.slogdet(self.axes).logabsdet


def by_importance(draws: Draws) -> tuple[Solution, WeightedSample]:
    """Propose, weight, and refit the proposal to the weighted points, until that works."""
    space, rng = Coordinates(draws.problem), np.random.default_rng(0)
    components = _first_proposal(space, draws.flat)
    shares = np.full(len(components), 1 / len(components))
    batches: list[tuple[Array, Array, Array]] = []
    lacking, dimension = 0.0, len(components[0].centre)
    for size in _SIZES:
        counts = np.ceil((lacking or size) * shares).astype(int)
        new = np.vstack([c.draw(n, rng) for c, n in zip(components, counts, strict=True)])
        densities = np.log(counts / counts.sum()) + np.transpose(
            [c.log_density(new) for c in components]
        )
        batches.append((new, densities, space.log_posterior(new) - logsumexp(densities, axis=1)))
        points, each, log_ratios = map(np.concatenate, zip(*batches, strict=True))
        if not np.isfinite(log_ratios).any():
            raise NoReferenceError("The reference density is zero wherever the draws are.")
        log_ratios = np.maximum(log_ratios - log_ratios.max(), -1e300)
        weights, k_hat = _pareto_smoothed(log_ratios)
        if k_hat < WORST_K_HAT and _ess(weights) > LEAST_WEIGHTED_ESS:
            sample = WeightedSample(space.values(points), weights, random=True)
            return with_all_marginals(draws.problem, _solution(sample)), sample
        failure = f"k-hat {k_hat:.2f}, ESS {_ess(weights):.0f}"
        if k_hat < WORST_K_HAT and LEAST_WEIGHTED_ESS / 5 < _ess(weights) < _TO_REFIT * dimension:
            # The proposal will do, and one that was fitted to so few points would be worse.
            lacking = len(points) * (1.15 * LEAST_WEIGHTED_ESS / _ess(weights) - 1)
            continue
        batches, lacking = [], 0.0
        # Each component takes its share of each point's weight. None is starved of points.
        belongs = softmax(each.T, axis=0)
        # It keeps a trace of its old spread, in case its weight is all on a few points.
        components = [
            _Student.fitted(points, _tempered(log_ratios, own, dimension)).widened(old.axes / 1000)
            for own, old in zip(belongs, components, strict=True)
        ]
        shares = 0.8 * belongs @ weights + 0.2 / len(components)
    raise PoorWeightsError(
        f"Importance sampling is unreliable here ({failure}; it needs k-hat below {WORST_K_HAT} "
        f"and ESS above {LEAST_WEIGHTED_ESS})."
    )


def _first_proposal(space: Coordinates, values: Values) -> list[_Student]:
    points = space.points(values)
    points = points[np.isfinite(points).all(axis=1)]
    if len(points) <= 2 * points.shape[1]:
        raise NoReferenceError("There are too few draws to start importance sampling from.")
    own = _Student.fitted(points, np.ones(len(points)))
    if not np.diag(own.axes).all():
        raise NoReferenceError("The draws do not vary enough to start importance sampling from.")
    known = Mode(own.centre, own.axes, space.log_posterior(own.centre[None])[0])
    modes = find_modes(space.log_posterior, space, known)
    others = [_Student(mode.centre, mode.axes) for mode in modes if mode is not known]
    return [own, *_in_the_tails(own, points), *others]


def _in_the_tails(whole: _Student, points: Array) -> list[_Student]:
    """Components for the draws that lie far beyond where normal ones would.

    A thin plateau, as where a mixture's second part vanishes, holds mass that one t never visits.
    The weights cannot show that, since the points that would have large ones are never drawn.
    """
    dimension, squares = points.shape[1], whole.squared_distances(points)
    if np.mean(squares > chdtri(dimension, 1e-4)) < _LONG_TAIL:
        return []
    outermost, sizes = np.argsort(-squares), {len(points) // 10, len(points) // 50}
    parts = [points[outermost[: max(size, 6 * dimension)]] for size in sorted(sizes)]
    # A chain may repeat its outermost draws, so each part takes on some of the whole's spread.
    fitted = [_Student.fitted(part, np.ones(len(part))) for part in parts]
    return [each.widened(whole.axes / 4) for each in fitted]


def _pareto_smoothed(log_ratios: Array) -> tuple[Array, float]:
    """The weights, and the shape of their tail."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # ArviZ takes log likelihoods, whose negatives are LOO's log ratios.
        try:
            smoothed, k_hat = array_stats.psislw(-log_ratios)
        except ValueError:
            # A few points have all the weight, and leave no tail to fit.
            smoothed, k_hat = log_ratios, np.inf
    return softmax(smoothed), float(k_hat)


def _ess(weights: Array) -> float:
    return float(weights.sum() ** 2 / (weights @ weights))


def _tempered(log_ratios: Array, belongs: Array, dimension: int) -> Array:
    """One component's weights, flattened until enough points count to fit a covariance."""
    enough = min(_TO_REFIT * dimension, _ess(belongs) / 4)
    while True:
        weights = softmax(log_ratios + np.log(belongs))
        if _ess(weights) >= enough or log_ratios.min() > -1e-9:
            return weights
        log_ratios = log_ratios / 1.5


def _solution(sample: WeightedSample) -> Solution:
    def marginal(x: Array) -> Distribution:
        if x.ndim == 1:
            return Points(x, sample.weights, discrete=False)
        return Stack([marginal(column) for column in x.T])

    marginals = {name: marginal(x) for name, x in sample.values.items()}
    return Solution(marginals, "importance", rule=lambda: (sample.values, sample.weights))

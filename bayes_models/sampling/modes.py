"""The modes of a target and the normal approximation at each, by Newton's method.

Curvature comes from differences of the gradient along the previous iteration's whitened axes, so
badly scaled and highly correlated parameters cost only an iteration or two more.

With latent effects the target is already in their conditional standard errors, Jacobian included.
Averaging over them approximates the marginal posterior of the shared coordinates. Its mode is the
one that is sought, and not the joint mode, which often lies at an sd of zero.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from bayes_models.builders.prior_shapes import is_rough, peaks
from bayes_models.inputs.rows import Array
from bayes_models.targets.target import Target, log_density

#: The step for differences of the gradient, in standard deviations.
_STEP = 1e-2
#: A mode whose log mass is this far below the heaviest's is left out.
_NEGLIGIBLE = 14.0
_LATENT_DRAWS = 4
#: The most numbers in one batch of points.
_MOST_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Mode:
    """A normal approximation: ``u = centre + moved(w)``, with w standard normal."""

    centre: Array
    #: One column for each shared coordinate: how far every coordinate moves with it.
    axes: Array
    log_density: float = -np.inf

    @property
    def shared(self) -> int:
        """The number of axes. Each later coordinate of w moves only its own coordinate of u."""
        return self.axes.shape[1]

    def moved(self, w: Array) -> Array:
        """The change in u for each row of w."""
        change = w[..., : self.shared] @ self.axes.T
        change[..., self.shared :] += w[..., self.shared :]
        return change

    def whitened(self, u: Array) -> Array:
        """The w of each row of u."""
        k, w = self.shared, u - self.centre
        w[..., :k] = np.linalg.solve(self.axes[:k], w[..., :k].T).T
        w[..., k:] -= w[..., :k] @ self.axes[k:].T
        return w

    def gradient_in_w(self, gradient: Array) -> Array:
        """From gradients in u."""
        return np.concatenate([gradient @ self.axes, gradient[..., self.shared :]], axis=-1)

    def distance(self, point: Array) -> float:
        """How many standard deviations away a point is, in the shared coordinates."""
        return float(np.linalg.norm(self.whitened(point)[: self.shared]))

    @property
    def log_volume(self) -> float:
        """The log determinant of the map from w to u."""
        return float(np.linalg.slogdet(self.axes[: self.shared])[1])

    @property
    def log_mass(self) -> float:
        """Laplace's estimate of the mass around the mode, up to a constant."""
        return self.log_density + self.log_volume


def unit_normal(target: Target) -> Mode:
    """What is assumed before any search."""
    axes = np.eye(target.dimension, target.shared) * target.rough_scales()
    return Mode(np.zeros(target.dimension), axes)


def find_modes(target: Target) -> list[Mode]:
    """The modes that matter, heaviest first; none if the density is nowhere finite.

    The search starts where the data suggest, and then from each peak of a prior. On the way it
    recentres the target's latent coordinates, which changes the target.
    """
    problem, blank = target.problem, unit_normal(target)
    first, *others = target.first_guesses()
    best = _first_mode(target, replace(blank, centre=target.point_for(blank.centre, first)))
    for name, prior in problem.priors.items():
        # A regression's many priors are wide, and a search from each would only cost time.
        if problem.design is None or is_rough(prior):
            others += [{name: np.array(peak)} for peak in peaks(prior)]

    modes = [best] if np.isfinite(best.log_density) else []
    for guess in others:
        start = target.point_for(best.centre, guess)
        # A peak of the prior can be far narrower than the mode that it sits on.
        narrow = any(is_rough(problem.priors[name]) for name in guess if name in problem.priors)
        if narrow or all(mode.distance(start) > 2 for mode in modes):
            found = _climb(target, replace(blank, centre=start))
            if np.isfinite(found.log_density) and all(_differ(found, mode) for mode in modes):
                modes.append(found)
    modes.sort(key=lambda mode: -mode.log_mass)
    modes = [mode for mode in modes if mode.log_mass > modes[0].log_mass - _NEGLIGIBLE]
    return [_triangular(mode, axis_order(target, mode)) for mode in modes]


def _first_mode(target: Target, mode: Mode) -> Mode:
    """The latent coordinates are good only near where they were centred, so they follow along."""
    if target.shared == target.dimension:
        return _climb(target, mode)
    is_shared = np.arange(target.dimension) < target.shared
    for turn in range(30):
        target.recentre(mode.centre)
        start = mode.centre * is_shared
        mode = _climb(target, Mode(start, mode.axes * is_shared[:, None]), iterations=6)
        if turn > 1 and mode.distance(start) < 0.3:
            break
    return mode


def marginal_density(target: Target, points: Array) -> tuple[Array, Array]:
    """The log density and its gradient, averaged over a few fixed draws of the latent coordinates.

    As a function of the shared coordinates that estimates a tight lower bound on their marginal log
    density (Jordan et al. 1999, Machine Learning 37).
    """
    if target.shared == target.dimension:
        return log_density(target, points)
    draws, heights, gradients = _latent_draws(target.dimension, target.shared), [], []
    for some in np.array_split(points, -(-len(points) * draws.size // _MOST_AT_ONCE)):
        each = log_density(target, (some[:, None] + draws).reshape(-1, target.dimension))
        heights.append(each[0].reshape(-1, len(draws)).mean(axis=1))
        gradients.append(each[1].reshape(-1, *draws.shape).mean(axis=1))
    return np.concatenate(heights), np.concatenate(gradients)


@lru_cache(1)
def _latent_draws(dimension: int, shared: int) -> Array:
    """In opposite pairs."""
    draws = np.random.default_rng(0).normal(size=(_LATENT_DRAWS, dimension))
    draws[:, :shared] = 0
    return np.vstack([draws, -draws])


def _differ(a: Mode, b: Mode) -> bool:
    return max(a.distance(b.centre), b.distance(a.centre)) > 1


def _climb(target: Target, mode: Mode, iterations: int = 100) -> Mode:
    height = marginal_density(target, mode.centre[None])[0][0]
    if not np.isfinite(height):
        normals = np.random.default_rng(0).normal(size=(64, target.dimension))
        points = mode.centre + np.geomspace(0.1, 100, 64)[:, None] * normals
        heights = marginal_density(target, points)[0]
        mode, height = replace(mode, centre=points[heights.argmax()]), heights.max()
    mode = replace(mode, log_density=height)
    for _ in range(iterations if np.isfinite(height) else 0):
        mode, gradient, settled = _whiten(target, mode)
        if settled and gradient @ gradient < 1e-3:
            break
        # The curvature in w is the identity, so Newton's step is the gradient.
        higher = _line_search(target, mode, gradient)
        if settled and higher.log_density < mode.log_density + 1e-4:
            return higher
        mode = higher
    return mode


def _whiten(target: Target, mode: Mode) -> tuple[Mode, Array, bool]:
    """The mode with fresh axes, the gradient along them, and whether they barely changed."""
    k = mode.shared
    points = np.vstack([mode.centre, mode.centre + _STEP * mode.axes.T])
    gradients = marginal_density(target, points)[1]
    in_w = mode.gradient_in_w(gradients)
    curvature = (in_w[0] - in_w[1:]) / _STEP
    if not np.isfinite(curvature).all():
        return replace(mode, axes=mode.axes / 30), np.zeros(k), False

    # The latent coordinates have unit curvature, so this is the Schur complement.
    coupling = curvature[:, k:].T
    marginal = curvature[:, :k] - coupling.T @ coupling
    if (np.diag(marginal) < 0).any() and (np.diag(curvature) > 0).all():
        # Where they are far from normal, as with very few events, that is untrue and overshoots.
        coupling, marginal = 0 * coupling, curvature[:, :k]
    # Equal diagonals keep the eigenvalues accurate. Their absolute values make every step climb.
    scales = np.sqrt(np.clip(np.abs(np.diag(marginal)), 1e-4, 1e200))
    marginal = marginal / np.outer(scales, scales)
    values, vectors = np.linalg.eigh((marginal + marginal.T) / 2)
    change = vectors / np.sqrt(np.clip(np.abs(values), 1e-4, None)) / scales[:, None]
    axes = mode.axes @ change
    axes[k:] -= coupling @ change
    mode = replace(mode, axes=axes)
    stretch = np.linalg.svd(change, compute_uv=False)
    return mode, gradients[0] @ axes, bool(stretch[0] < 2 and stretch[-1] > 0.5)


def _line_search(target: Target, mode: Mode, gradient: Array) -> Mode:
    """Shorten the step until it climbs, then double or halve it for as long as that is better."""
    step, slope = mode.axes @ gradient, gradient @ gradient
    correlated = any(each.support == "correlation" for each in target.problem.parameters.values())

    def height(length: float) -> float:
        found = float(marginal_density(target, (mode.centre + length * step)[None])[0][0])
        # Where a correlation rounds to 1, the effects' density is rounding error of any size. It
        # shows as a gain far beyond the slope's.
        too_good = found > mode.log_density + 10 * (1 + slope * length)
        return -np.inf if too_good and correlated else found

    length, best = 1.0, height(1.0)
    while not best > mode.log_density:
        length /= 4
        if length < 1e-40 or (length < 1e-3 and best > mode.log_density - 1e-6):
            return mode
        best = height(length)
    for ratio in (2.0, 0.5):
        while length < 1e30 and (further := height(length * ratio)) > best:
            length, best = length * ratio, further
    return replace(mode, centre=mode.centre + length * step, log_density=best)


def axis_order(target: Target, mode: Mode) -> list[int]:
    """The coordinate that each axis is the last to move.

    With effects, the least certain scales go first and the coefficients last, to follow them.
    """
    if target.shared == target.dimension:
        return list(range(target.shared))
    sds = np.linalg.norm(mode.axes[: mode.shared], axis=1).astype(np.float32)
    return sorted(range(target.shared), key=lambda j: 0 if j in target.coefficients else -sds[j])


def _triangular(mode: Mode, order: list[int]) -> Mode:
    """Rotate the axes so that each coordinate in turn moves with one more of them.

    Independent parameters then get one each to themselves.
    """
    rotation, triangle = np.linalg.qr(mode.axes[order].T)
    return replace(mode, axes=mode.axes @ (rotation * np.sign(np.diag(triangle))))

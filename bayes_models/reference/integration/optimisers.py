"""Two ways to climb a log density of which only the values are known.

Both take finite differences, and evaluate many points in each call, since a call to SciPy's
densities costs far more than a point. See Nocedal and Wright (2006), Numerical Optimization,
chapters 3 and 6.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from bayes_models.inputs.rows import Array

#: From (point, coordinate) to (point,). Minus infinity, never NaN, where there is no density.
type LogDensity = Callable[[Array], Array]

#: The multiples of a proposed step that a line search tries, all at once.
STEP_LENGTHS = 2.0 ** np.array([-24, -16, -11, -7, -4, -2, -1, 0, 1, 2, 4, 7])


@dataclass(frozen=True)
class Mode:
    """A maximum of a log density, with the normal approximation there."""

    centre: Array
    #: A square root of the covariance: its columns are steps of one standard deviation.
    axes: Array
    height: float

    @property
    def log_mass(self) -> float:
        """By Laplace's approximation, up to a constant."""
        return self.height + float(np.linalg.slogdet(self.axes).logabsdet)

    def distance(self, point: Array) -> float:
        """From the centre, in standard deviations (the Mahalanobis distance)."""
        return float(np.linalg.norm(np.linalg.solve(self.axes, point - self.centre)))


def newton(log_density: LogDensity, centre: Array, axes: Array) -> Mode:
    """Newton's method. Each step rescales the axes to the curvature, so units do not matter."""
    size = len(centre)
    pairs = list(combinations(range(size), 2))
    eye = np.eye(size)
    directions = np.vstack([eye, *(eye[i] + eye[j] for i, j in pairs)])
    centre, height = _finite_start(log_density, centre, axes)
    for _ in range(150 if height > -np.inf else 0):
        # Far from the mode the density's rounding would swamp a small difference.
        step = max(0.3, np.sqrt(1e-11 * abs(height)))
        offsets = step * directions @ axes.T
        up, down = log_density(np.vstack([centre + offsets, centre - offsets])).reshape(2, -1)
        curvature = (2 * height - up - down) / step**2
        too_long = ~(np.abs(curvature[:size]) < 30)
        if too_long.any() or not np.isfinite(curvature).all():
            # Differences over many standard deviations say little about the slope here.
            shrink = np.clip(np.sqrt(np.abs(curvature[:size])), 2, 30)
            axes = axes / np.where(too_long | ~too_long.any(), np.nan_to_num(shrink, nan=30), 1)
            continue
        precision = np.diag(curvature[:size])
        for (i, j), along_both in zip(pairs, curvature[size:], strict=True):
            precision[i, j] = precision[j, i] = (along_both - curvature[i] - curvature[j]) / 2
        # With the eigenvalues' signs dropped, the step leads uphill even where it is not concave.
        eigenvalues, eigenvectors = np.linalg.eigh(precision)
        whiten = eigenvectors / np.sqrt(np.maximum(np.abs(eigenvalues), 1e-3))
        gradient = (up - down)[:size] / (2 * step) @ whiten
        axes = axes @ whiten
        tried = centre + STEP_LENGTHS[:, None] * (axes @ gradient)
        heights = log_density(tried)
        gain = heights.max() - height
        if gain > 0:
            centre, height = tried[heights.argmax()], heights.max()
        axes_fit = (np.abs(np.log(np.abs(eigenvalues) + 1e-300)) < 1.5).all()
        if gain < 1e-3 and axes_fit:
            break
    return Mode(centre, axes, float(height))


def _finite_start(log_density: LogDensity, centre: Array, axes: Array) -> tuple[Array, float]:
    """The point and its height; or, if it has no density, the best of some around it."""
    height = log_density(centre[None])[0]
    if height > -np.inf:
        return centre, height
    steps = np.random.default_rng(0).normal(size=(200, len(centre)))
    tried = centre + np.geomspace(0.1, 300, 200)[:, None] * steps @ axes.T
    heights = log_density(tried)
    return tried[heights.argmax()], heights.max()


def quasi_newton(log_density: LogDensity, starts: Array, axes: Array) -> tuple[Array, Array]:
    """BFGS from all the starts at once: where each one ends, and its height there.

    A step costs one point for each coordinate, where Newton's costs one for each pair. ``axes``
    is a first guess at the scale.
    """
    points, heights = starts.copy(), log_density(starts)
    count, size = starts.shape
    covariances = np.tile(np.eye(size), (count, 1, 1))
    last_steps, last_gradients = np.zeros((2, count, size))
    moving, stalls = np.flatnonzero(heights > -np.inf), np.zeros(count, int)

    def heights_at(offsets: Array) -> Array:
        tried = points[moving, None] + offsets @ axes.T
        return log_density(tried.reshape(-1, size)).reshape(len(moving), -1)

    for _ in range(50 + 5 * size):
        if not len(moving):
            break
        widths = np.maximum(1e-4, 1e-7 * np.sqrt(np.abs(heights[moving, None])))
        gradients = (heights_at(widths[..., None] * np.eye(size)) - heights[moving, None]) / widths
        gradients[~np.isfinite(gradients)] = 0
        covariances[moving] = _bfgs_update(
            covariances[moving], last_steps[moving], last_gradients[moving] - gradients
        )
        steps = STEP_LENGTHS[:, None] * np.matvec(covariances[moving], gradients)[:, None]
        tried = heights_at(steps)
        gains = tried.max(axis=1) - heights[moving]
        last_steps[moving] = steps[np.arange(len(moving)), tried.argmax(axis=1)]
        last_gradients[moving] = gradients
        last_steps[moving[gains <= 0]] = 0
        points[moving] += last_steps[moving] @ axes.T
        heights[moving] += np.maximum(gains, 0)
        # Far from the first mode the axes can be much too short, which looks like the top. So a
        # start that stalls gets one more try with longer ones.
        stalled = moving[gains < 1e-4]
        covariances[stalled] += 1e4 * np.eye(size)
        stalls[stalled] += 1
        moving = moving[stalls[moving] < 2]
    return points, log_density(points)


def _bfgs_update(covariances: Array, steps: Array, changes: Array) -> Array:
    """Make each covariance map its change in gradient to its step, where that curved downwards."""
    curvature = np.vecdot(steps, changes)
    weight = np.divide(1, curvature, out=np.zeros_like(curvature), where=curvature > 1e-12)
    weighted = weight[:, None, None] * steps[:, :, None]
    project = np.eye(steps.shape[1]) - weighted * changes[:, None]
    return project @ covariances @ project.mT + weighted * steps[:, None]

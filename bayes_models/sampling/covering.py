"""Cover an awkward posterior of a few parameters with a mixture of normal distributions.

Modes alone miss arms and funnels, such as those of a changepoint that may lie at either end of its
series. So a normal mixture is fitted to the density, by EM on importance samples
(mixture population Monte Carlo: Cappé et al. 2008, Statistics and Computing 18).
"""

from dataclasses import replace

import numpy as np

from bayes_models.inputs.rows import Array
from bayes_models.sampling.modes import Mode
from bayes_models.targets.target import Target, log_density
from bayes_models.threads import for_each

MOST_DIMENSIONS = 4
_POINTS, _AT_ONCE = 3000, 200
_WIDENINGS = (3.0, 10.0, 30.0, 100.0)


def cover(target: Target, modes: list[Mode]) -> list[Mode]:
    """Components whose ``log_density`` is the mixture component's height, heaviest first."""
    main, size = modes[0], target.dimension
    widths = np.linalg.norm(main.axes, axis=1)
    arms = [
        replace(main, axes=np.diag(widths * np.where(np.arange(size) == axis, times, 1)))
        for axis in range(size)
        for times in _WIDENINGS
    ]
    # In units of the main mode, where the numbers are near 1.
    back = np.linalg.inv(main.axes)
    centres = np.array([back @ (mode.centre - main.centre) for mode in [*modes, *arms]])
    roots = np.array([back @ mode.axes for mode in [*modes, *arms]])
    shares = np.full(len(centres), 1 / len(centres))
    rng = np.random.default_rng(0)
    for _ in range(3):
        # Even a light component gets its points, a little beyond its present reach.
        chosen = (shares + 1 / len(shares)) / 2
        which = np.searchsorted(chosen.cumsum(), (np.arange(_POINTS) + 0.5) / _POINTS)
        normals = rng.standard_normal((_POINTS, size, 1))
        points = centres[which] + 1.3 * (roots[which] @ normals)[..., 0]
        heights = _heights(target, main.centre + points @ main.axes.T)
        ratios = heights - _responsibilities(points, centres, 1.3 * roots, chosen)[1]
        weights = np.exp(ratios - ratios.max())
        weights = np.minimum(weights, weights.mean() * np.sqrt(_POINTS))
        for _ in range(5):
            centres, roots, shares = _step(points, weights / weights.sum(), centres, roots, shares)
    components = []
    for i in np.argsort(-shares):
        component = Mode(main.centre + main.axes @ centres[i], main.axes @ roots[i])
        height = main.log_density + main.log_volume + np.log(shares[i]) - component.log_volume
        components.append(replace(component, log_density=height))
    return components


def _heights(target: Target, points: Array) -> Array:
    found = np.empty(len(points))

    def fill(start: int) -> None:
        found[start : start + _AT_ONCE] = log_density(target, points[start : start + _AT_ONCE])[0]

    for_each(fill, range(0, len(points), _AT_ONCE))
    return found


def _responsibilities(
    points: Array, centres: Array, roots: Array, shares: Array
) -> tuple[Array, Array]:
    """As (component, point), and the mixture's log density up to a constant."""
    steps = np.linalg.inv(roots) @ (points.T - centres[..., None])
    each = (np.log(shares) - np.linalg.slogdet(roots)[1])[:, None] - (steps**2).sum(axis=1) / 2
    top = each.max(axis=0)
    each = np.exp(each - top)
    return each / each.sum(axis=0), top + np.log(each.sum(axis=0))


def _step(
    points: Array, weights: Array, centres: Array, roots: Array, shares: Array
) -> tuple[Array, ...]:
    """One EM step. A component that rests on few points keeps most of its old shape."""
    mass = _responsibilities(points, centres, roots, shares)[0] * weights
    shares = mass.sum(axis=1)
    kept = shares > 1e-7
    mass, centres, roots = mass[kept] / shares[kept, None], centres[kept], roots[kept]
    trust = 1 / (1 + 5 * (mass**2).sum(axis=1))
    centres = centres + trust[:, None] * (mass @ points - centres)
    gaps = points.T - centres[..., None]
    scatter, old = (gaps * mass[:, None]) @ gaps.swapaxes(1, 2), roots @ roots.swapaxes(1, 2)
    covariances = old + trust[:, None, None] * (scatter - old)
    return centres, np.linalg.cholesky(covariances), shares[kept] / shares[kept].sum()

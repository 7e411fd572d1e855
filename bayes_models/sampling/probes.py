"""The density that NUTS moved on, as a density of the user's parameters, for validation to compare.

Each Jacobian on the way, z -> u -> parameters, is found by differences of the compiled maps. None
comes from the formulas that the density uses, so a wrong one shows.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import ndtr, ndtri

from bayes_models.inputs.rows import Array
from bayes_models.sampling.run import Probes
from bayes_models.sampling.transport import Transport
from bayes_models.sampling.transport_code import FLOOR

NO_PROBES = Probes({}, np.empty(0), np.empty(0))
_EPS = np.finfo(float).eps
#: For differences, in standard deviations. The longer ones serve where the shorter lose digits.
_STEPS = (1e-5, 1e-3, 3e-2, 0.3, 30.0)
_LATENT_STEP = 32.0


def probe(transport: Transport) -> Probes:
    """At up to twelve points around the modes, at up to three times the posterior's width."""
    target, modes = transport.target, transport.modes
    size, latents = target.dimension, target.independent_latents()
    dense = target.shared if latents else size
    count = int(np.clip(2000 // (dense + len(latents)), 4, 12))
    spreads = np.geomspace(0.3, 3 if size < 50 else 1, count)[:, None]
    z = spreads * np.random.default_rng(0).normal(size=(count, transport.dimension))
    chosen = np.arange(count) % len(modes)
    z = _selecting(transport, z, chosen)
    outputs = transport.outputs(z)
    if target.bijective_parameters(outputs) is None:
        return NO_PROBES
    u = transport.displacement(z) + [modes[c].centre for c in chosen.tolist()]

    def parameters(u: Array) -> Array:
        return np.asarray(target.bijective_parameters(target.outputs(u)))

    height, error = _density_of_u(transport, z, u)
    widths = np.concatenate(
        [np.linalg.norm(modes[0].axes[: target.shared], axis=1), np.ones(size - target.shared)]
    )
    log_volume, volume_error = _log_jacobian(parameters, u, widths, dense, latents)
    return Probes(target.parameters(outputs), height - log_volume, error + volume_error)


def _selecting(transport: Transport, z: Array, chosen: Array) -> Array:
    """The points, with the selecting coordinate in the middle of these components' ranges."""
    if len(transport.modes) > 1:
        ends = ndtr(np.append(-np.inf, transport.thresholds))
        z = z.copy()
        z[:, transport.target.dimension] = ndtri((ends[chosen] + ends[chosen + 1]) / 2)
    return z


def _density_of_u(transport: Transport, z: Array, u: Array) -> tuple[Array, Array]:
    """The log density and its error. Every component can reach u, so their densities are summed."""
    target, modes, size = transport.target, transport.modes, transport.target.dimension
    if len(modes) > 1:
        idle = z[:, size:]
        z = np.vstack([np.hstack([mode.whitened(u), idle]) for mode in modes])
        z = _selecting(transport, z, np.repeat(np.arange(len(modes)), len(u)))
    latents = [np.arange(target.shared, size)] if size > target.shared else []
    log_volume, error = _log_jacobian(
        transport.displacement, z, np.ones(size), target.shared, latents
    )
    heights = transport.log_density(z)
    error += 64 * _EPS * (np.abs(heights) + abs(modes[0].log_density) + (z**2).sum(axis=1))
    if len(modes) > 1:
        # On the floor, the density says nothing of the target's.
        error[heights < 1e-6 - FLOOR - (z**2).sum(axis=1) / 2] = 1e3

    # The coordinates after the target's are standard normal, and are integrated out.
    each = (heights - log_volume + (z[:, size:] ** 2).sum(axis=1) / 2).reshape(len(modes), -1)
    each += np.log(np.diff(ndtr(transport.thresholds), prepend=0))[:, None]
    total = np.logaddexp.reduce(each, axis=0)
    shares = np.exp(each - total)
    return total, np.where(shares > 0, shares * error.reshape(shares.shape), 0).sum(axis=0)


def _log_jacobian(
    function: Callable[[Array], Array],
    points: Array,
    widths: Array,
    shared: int,
    latents: Sequence[Array],
) -> tuple[Array, Array]:
    """log |d function / d point| and its error, from whichever step gives the least error.

    Only the first ``len(widths)`` coordinates move. The Jacobian is a dense block for the shared
    ones and a triangle for the rest, whose diagonal is found for each set of ``latents`` at once.
    """
    best, least = np.zeros(len(points)), np.full(len(points), np.inf)
    for step in _STEPS:
        todo = np.flatnonzero(least > 1e-7)
        for some in np.array_split(todo, -(-len(todo) * shared * len(widths) // 2_000_000)):
            if not len(some):
                continue
            (fine, rounding), (coarse, _) = (
                _log_determinant(function, points[some], size * widths[:shared])
                for size in (step, 2 * step)
            )
            error = np.nan_to_num(np.abs(fine - coarse) + rounding, nan=np.inf, posinf=np.inf)
            better = error < least[some]
            best[some[better]], least[some[better]] = fine[better], error[better]
        if (least <= 1e-4).all():
            break
    diagonal, rounding = _log_diagonal(function, points, latents)
    return best + diagonal, least + np.nan_to_num(rounding, nan=np.inf, posinf=np.inf)


def _log_determinant(
    function: Callable[[Array], Array], points: Array, steps: Array
) -> tuple[Array, Array]:
    """Of the shared coordinates' block, by central differences, with a bound on its rounding."""
    shared = len(steps)
    moves = np.eye(shared, points.shape[1]) * steps[:, None]
    ends = [points[:, None] + sign * moves for sign in (1, -1)]
    up, down = (
        function(x.reshape(-1, x.shape[-1])).reshape(*x.shape[:2], -1)[..., :shared] for x in ends
    )
    # Both ends are rounded, and a correlation at each of the half-dozen operations that make it.
    change, noise = up - down, 8 * _EPS * np.abs(up)
    sign, total = np.linalg.slogdet(change)
    regular = (sign != 0) & np.isfinite(total)
    inverse = np.linalg.inv(np.where(regular[:, None, None], change, np.eye(shared)))
    rounding = (np.abs(inverse.swapaxes(1, 2)) * noise * (change != 0)).sum(axis=(1, 2))
    return total - np.log(np.diagonal(ends[0] - ends[1], axis1=1, axis2=2)).sum(axis=1), rounding


def _log_diagonal(
    function: Callable[[Array], Array], points: Array, latents: Sequence[Array]
) -> tuple[Array, Array]:
    """The same for the latent coordinates. The maps are affine in those, so one step serves."""
    total, rounding = np.zeros((2, len(points)))
    before = function(points) if latents else points
    for together in latents:
        moved = points.copy()
        moved[:, together] += _LATENT_STEP
        after = function(moved)[:, together]
        change = np.abs(after - before[:, together])
        total += np.log(change / (moved[:, together] - points[:, together])).sum(axis=1)
        # A latent is its value at the mode plus a change, and is no more precise than that value.
        sizes = np.abs(after) + np.abs(before[:, together]) + np.abs(before[0, together])
        rounding += 2 * _EPS * (sizes / change).sum(axis=1)
    return total, rounding

"""The sampled density as a density of the user's parameters, for validation to compare."""

import numpy as np

from bayes_models.inputs.rows import Array
from bayes_models.sampling.kernel import Kernel
from bayes_models.sampling.modes import Mode
from bayes_models.sampling.run import Probes

COUNT = 12
NO_PROBES = Probes({}, np.empty(0), np.empty(0))
_EPS = np.finfo(float).eps
_STEPS = np.array([1e-4, 3e-2, 30.0])


def probe(kernel: Kernel, modes: list[Mode]) -> Probes:
    """Points scattered around the modes, at up to three times the posterior's width."""
    rng = np.random.default_rng(0)
    size = kernel.dimension
    spreads = np.geomspace(0.3, 3 if size < 50 else 1, COUNT)
    near = [modes[i % len(modes)] for i in range(COUNT)]
    points = np.array(
        [m.centre + m.moved(s * rng.normal(size=size)) for m, s in zip(near, spreads, strict=True)]
    )
    # The last share of a simplex follows from the others.
    kept = [
        np.atleast_1d(np.arange(kernel.width)[at])[: -1 if support == "simplex" else None]
        for name, at in kernel.columns.items()
        for support in [kernel.problem.parameters[name].support]
    ]
    columns = np.concatenate(kept)
    if len(columns) != size:
        # The builder has variables that are not parameters, so there is no such density.
        return NO_PROBES
    heights = kernel.density(points)[0]
    log_volume, error = _log_jacobian(kernel, modes[0], points, columns)
    values = kernel.named(kernel.outputs(points))
    return Probes(values, heights - log_volume, error + 64 * _EPS * np.abs(heights))


def _log_jacobian(kernel: Kernel, mode: Mode, points: Array, columns: Array) -> tuple[Array, Array]:
    """log |d parameters / d u| and its error, from whichever step size gives the least error."""
    k = kernel.shared
    widths = np.sqrt((mode.factor**2).sum(axis=1) + mode.scale**2)
    steps = np.zeros((k + len(kernel.local), kernel.dimension))
    steps[:k, :k] = np.diag(widths[:k])
    for i, run in enumerate(kernel.local):
        steps[k + i, run] = widths[run]

    best, least = np.zeros(len(points)), np.full(len(points), np.inf)
    for size in _STEPS:
        todo = np.flatnonzero(least > 1e-7)
        for some in np.array_split(todo, max(len(todo) * steps.size // 1_000_000, 1)):
            fine, rounding = _log_determinant(kernel, points[some], size * steps, columns)
            coarse, _ = _log_determinant(kernel, points[some], 2 * size * steps, columns)
            error = np.nan_to_num(np.abs(fine - coarse) + rounding, nan=np.inf, posinf=np.inf)
            better = error < least[some]
            best[some[better]], least[some[better]] = fine[better], error[better]
        if (least <= 1e-4).all():
            break
    return best, least


def _log_determinant(
    kernel: Kernel, points: Array, steps: Array, columns: Array
) -> tuple[Array, Array]:
    """Shared parameters depend on shared coordinates only, and a group's effects on no other
    group's. So the determinant is that of one dense block, times a small one for each group.
    """
    k = kernel.shared
    ends = [points[:, None] + sign * steps for sign in (1, -1)]
    up, down = (
        kernel.outputs(end.reshape(-1, kernel.dimension))[:, columns].reshape(end.shape)
        for end in ends
    )
    change, noise = up - down, 2 * _EPS * np.abs(up)
    total = -np.log(np.where(steps > 0, ends[0] - ends[1], 1)).sum(axis=(1, 2))
    # The map from a term's steps to its effects is a product of two triangles, so not a triangle.
    blocks: list[tuple[Array, ...]] = [(change[:, None, :k, :k], noise[:, None, :k, :k])]
    first = 0
    for term in getattr(getattr(kernel.problem.rows, "design", None), "terms", ()):
        runs = kernel.local[first : first + len(term.effects)]
        rows = slice(k + first, k + first + len(runs))
        blocks.append(
            tuple(
                np.stack([x[:, rows, run] for run in runs], -1).swapaxes(1, 2)
                for x in (change, noise)
            )
        )
        first += len(runs)
    rounding = np.zeros(len(points))
    for block, error in blocks:
        sign, log_size = np.linalg.slogdet(block)
        regular = (sign != 0) & np.isfinite(log_size)
        inverse = np.linalg.inv(np.where(regular[..., None, None], block, np.eye(block.shape[-1])))
        total += log_size.sum(axis=1)
        rounding += (np.abs(inverse.swapaxes(-1, -2)) * error * (block != 0)).sum(axis=(1, 2, 3))
    return total, rounding

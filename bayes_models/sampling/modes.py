"""The modes of a kernel's density and the curvature there, by Newton's method.

Curvature comes from differences of the gradient along the previous iteration's whitened axes, so
badly scaled and highly correlated parameters cost only an iteration or two more.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayes_models.builders.shared import groups
from bayes_models.builders.shared.plan import is_rough, peaks
from bayes_models.formula.design import design_of
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.problem import Problem
from bayes_models.sampling.kernel import Kernel

_STEP = 1e-2
_MOST_DENSE = 600
_NEGLIGIBLE = 14.0


@dataclass(frozen=True)
class Mode:
    """``u = centre + factor @ w[:k] + scale * w`` makes the density about standard normal in w.

    ``factor`` has k columns, and ``scale`` is zero in the first k coordinates.
    """

    centre: Array
    factor: Array
    scale: Array
    log_density: float = -np.inf

    def moved(self, w: Array) -> Array:
        """The change in u for each row of w."""
        return w[..., : self.factor.shape[1]] @ self.factor.T + self.scale * w

    def pulled(self, gradient: Array) -> Array:
        """Gradients in u as gradients in w."""
        result = self.scale * gradient
        result[..., : self.factor.shape[1]] = gradient @ self.factor
        return result

    def distance(self, point: Array) -> float:
        """How many standard deviations away a point is, in the first k coordinates."""
        k = self.factor.shape[1]
        return float(np.linalg.norm(np.linalg.solve(self.factor[:k], (point - self.centre)[:k])))

    @property
    def log_volume(self) -> float:
        """The log determinant of the map."""
        k = self.factor.shape[1]
        return float(np.linalg.slogdet(self.factor[:k])[1] + np.log(self.scale[k:]).sum())


def find_modes(kernel: Kernel) -> list[Mode]:
    """The modes that matter, heaviest first; none if the density is nowhere finite."""
    problem, size, k = kernel.problem, kernel.dimension, kernel.shared
    blank = Mode(np.zeros(size), np.eye(size, k), 1.0 * (np.arange(size) >= k))
    kernel.update(groups.approximate(problem, kernel.numbers, None) if kernel.local else {})
    first, *others = first_guesses(kernel)
    best = _climb(kernel, replace(blank, centre=_place(kernel, blank.centre, first)))
    for _ in range(3 if kernel.local and hasattr(problem.spec.builder, "working") else 0):
        values = kernel.named(kernel.outputs(best.centre[None])[0])
        kernel.update(groups.approximate(problem, kernel.numbers, values))
        best = _climb(kernel, best)

    for name, prior in problem.priors.items():
        if problem.spec.family is None or is_rough(prior):
            others += [{name: np.array(peak)} for peak in peaks(prior)]
    modes = [best] if np.isfinite(best.log_density) else []
    for guess in others:
        start = _place(kernel, best.centre, guess)
        # A peak of the prior can be far narrower than the mode that it sits on.
        narrow = any(is_rough(problem.priors[name]) for name in guess)
        if narrow or all(mode.distance(start) > 2 for mode in modes):
            found = _climb(kernel, replace(blank, centre=start))
            if np.isfinite(found.log_density) and all(_differ(found, mode) for mode in modes):
                modes.append(found)
    modes.sort(key=log_mass, reverse=True)
    modes = [mode for mode in modes if log_mass(mode) > log_mass(modes[0]) - _NEGLIGIBLE]
    if "group1.index" in kernel.numbers and size <= _MOST_DENSE:
        # The effects of crossed or nested terms are correlated with one another.
        modes = [_whiten(kernel, _as_dense(mode))[0] for mode in modes]
    return [_triangular(mode) for mode in modes]


def log_mass(mode: Mode) -> float:
    """Laplace's estimate of the mass around a mode."""
    return mode.log_density + mode.log_volume


def _differ(a: Mode, b: Mode) -> bool:
    return max(a.distance(b.centre), b.distance(a.centre)) > 1


def first_guesses(kernel: Kernel) -> list[Values]:
    """Where the builder, or the outcome's scale, suggests looking."""
    problem, builder = kernel.problem, kernel.problem.spec.builder
    if hasattr(builder, "starts"):
        return [_with_twins(problem, guess) for guess in builder.starts(kernel.numbers)]
    if problem.spec.family is None:
        return [{}]
    # On the outcome's own scale, whatever its unit.
    guess: dict[str, Any] = {"Intercept": np.float64(builder.baseline(problem.rows))}
    if problem.spec.family.link == "identity":
        spread = problem.rows[problem.spec.outcome].std() or 1.0
        for name, declared in problem.spec.parameters.items():
            guess |= {name: spread} if declared.scaled else {}
        guess |= {sd: spread / 2 for term in design_of(problem.rows).terms for sd in term.sds}
    return [_with_twins(problem, guess)]


def _with_twins(problem: Problem, guess: Values) -> Values:
    """A guess for sigma2 is one for sigma, if that is the one with the prior."""
    twins = [p for p in problem.parameters.values() if p.source and p.name in guess]
    return {**{str(p.source): guess[p.name] ** (1 / p.power) for p in twins}, **guess}


def _place(kernel: Kernel, point: Array, guess: Values) -> Array:
    """Move single coordinates until the parameters take the guessed values, or come closest."""
    point = point.copy()
    for name, target in guess.items():
        if name not in kernel.problem.priors:
            continue
        coordinate = kernel.coordinate.get(kernel.plan.block_of(name).key)
        if coordinate is None:
            continue
        low, high = -350.0, 350.0
        for _ in range(7):
            grid = np.linspace(low, high, 33)
            points = np.tile(point, (len(grid), 1))
            points[:, coordinate] = np.sinh(grid)
            values = kernel.outputs(points)[:, kernel.columns[name]]
            if not (values <= target).any() or not (values > target).any():
                break
            above = values > target
            i = int(np.argmax(above != above[0]))
            low, high = grid[i - 1], grid[i]
        point[coordinate] = np.sinh((low + high) / 2)
    return point


def _climb(kernel: Kernel, mode: Mode) -> Mode:
    height = kernel.density(mode.centre[None])[0][0]
    if not np.isfinite(height):
        spreads = np.geomspace(0.1, 100, 64)[:, None]
        points = mode.centre + spreads * np.random.default_rng(0).normal(
            size=(64, len(mode.centre))
        )
        heights = kernel.density(points)[0]
        mode, height = replace(mode, centre=points[heights.argmax()]), heights.max()
    mode = replace(mode, log_density=height)
    for _ in range(100 if np.isfinite(height) else 0):
        mode, gradient, settled = _whiten(kernel, mode)
        if settled and gradient @ gradient < 1e-3:
            break
        higher = _line_search(kernel, mode, mode.moved(gradient))
        if settled and higher.log_density < mode.log_density + 1e-4:
            return higher
        mode = higher
    return mode


def _whiten(kernel: Kernel, mode: Mode) -> tuple[Mode, Array, bool]:
    """The mode with fresh axes, the gradient along them, and whether they barely changed."""
    size, k = mode.factor.shape
    local = kernel.local if k < size else []
    axes = np.eye(1 + k + len(local), size, -1)
    axes[1 + k :] = 0
    for i, run in enumerate(local):
        axes[1 + k + i, run] = 1
    gradients = kernel.density(mode.centre + _STEP * mode.moved(axes))[1]
    pulled = mode.pulled(gradients)
    curvature = (pulled[0] - pulled[1:]) / _STEP
    if not np.isfinite(curvature).all():
        return replace(mode, factor=mode.factor / 30, scale=mode.scale / 30), np.zeros(size), False

    own = np.ones(size)
    for i, run in enumerate(local):
        own[run] = np.clip(np.abs(curvature[k + i, run]), 1e-2, None)
    coupling = curvature[:k, k:].T / own[k:, None]
    reduced = curvature[:k, :k] - curvature[:k, k:] @ coupling
    balance = np.sqrt(np.clip(np.abs(np.diag(reduced)), 1e-4, 1e200))
    reduced = reduced / np.outer(balance, balance)
    values, vectors = np.linalg.eigh((reduced + reduced.T) / 2)
    turn = vectors / np.sqrt(np.clip(np.abs(values), 1e-4, None)) / balance[:, None]
    factor = mode.factor @ turn
    factor[k:] -= mode.scale[k:, None] * (coupling @ turn)
    mode = replace(mode, factor=factor, scale=mode.scale / np.sqrt(own))
    stretch = np.linalg.svd(turn, compute_uv=False)
    return mode, mode.pulled(gradients[0]), bool(stretch[0] < 2 and stretch[-1] > 0.5)


def _line_search(kernel: Kernel, mode: Mode, step: Array) -> Mode:
    """Halve the step until it climbs, then halve or double it for as long as that is better."""

    def height(length: float) -> float:
        return float(kernel.density((mode.centre + length * step)[None])[0][0])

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


def _as_dense(mode: Mode) -> Mode:
    size = len(mode.centre)
    return replace(mode, factor=mode.moved(np.eye(size)).T, scale=np.zeros(size))


def _triangular(mode: Mode) -> Mode:
    """Rotate the axes so that independent parameters each get one to themselves."""
    k = mode.factor.shape[1]
    rotation, triangle = np.linalg.qr(mode.factor[:k].T)
    return replace(mode, factor=mode.factor @ (rotation * np.sign(np.diag(triangle))))

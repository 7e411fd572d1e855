"""The posterior of one to three parameters, by numerical integration of the reference density.

Three sets of coordinates are in play. The parameters come from unconstrained ``u`` (see
``coordinates``), and a grid is laid out in ``t``, with ``u = centre + factor @ t`` and t in
standard deviations from the main mode. The rescaling follows Naylor and Smith (1982), Applications
of a method for the efficient computation of posterior distributions, Applied Statistics 31.
"""

from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from bayes_models.errors import NoReferenceError
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.priors import Prior
from bayes_models.priors.distributions import distribution
from bayes_models.problem import Problem
from bayes_models.reference.density import cost_of
from bayes_models.reference.distributions.mixtures import heaviest
from bayes_models.reference.integration.coordinates import Coordinates
from bayes_models.reference.integration.grid import EFFORT, Grid, Panels, integrate
from bayes_models.reference.integration.interpolation import interpolated
from bayes_models.reference.integration.modes import components, find_modes
from bayes_models.reference.integration.optimisers import LogDensity, Mode
from bayes_models.reference.solution import Solution

MOST_PARAMETERS = 3
#: The largest error in a probability with which there is still an answer.
WORST_ERROR = 2e-3
#: The first panels' edges, in standard deviations from a mode.
_EDGES = np.array([-9, -6.3, -4.3, -2.7, -1.3, 0, 1.3, 2.7, 4.3, 6.3, 9])


def can_integrate(problem: Problem) -> bool:
    """Whether the sampled parameters are at most three single numbers."""
    parameters = [problem.parameters[name] for name in problem.sampled]
    return len(parameters) <= MOST_PARAMETERS and not any(p.axes for p in parameters)


def by_quadrature(problem: Problem, *, with_data: bool = True) -> Solution:
    """Find the modes, lay panels around them, and refine. Without data, this is the prior."""
    space = Coordinates(problem)
    likelihood = space.log_likelihood if with_data else _no_data
    density: LogDensity = partial(space.log_posterior, likelihood=likelihood)
    with np.errstate(all="ignore"):
        modes = find_modes(density, space)
        if len(modes) == 1 and len(space.names) > 1 and cost_of(problem) > 100:
            quicker = interpolated(likelihood, density, modes[0])
            density = partial(space.log_posterior, likelihood=quicker or likelihood)
    return around_modes(space, density, modes)


def around_modes(space: Coordinates, density: LogDensity, modes: list[Mode]) -> Solution:
    """Integrate a log density whose modes are known."""
    if not modes:
        raise NoReferenceError("The posterior density is zero wherever it was tried.")
    with np.errstate(all="ignore"):
        frames = _frames(modes)
        grids = [_integrate(density, space, modes, frame) for frame in frames]
        error = max(grid.error for grid in grids)
        marginals = [g.marginals()[0] for g in grids] if len(grids) > 1 else grids[0].marginals()
    # Each grid gives the same integral, so their disagreement is one more measure of the error.
    log_integrals = [g.log_integral + f.log_volume for g, f in zip(grids, frames, strict=True)]
    error = max(error, float(np.ptp(log_integrals)))
    if not error < WORST_ERROR:
        raise NoReferenceError(
            f"Quadrature could not resolve this posterior (estimated error {error:.1g}). "
            "It may be improper, or spread over hundreds of orders of magnitude."
        )
    grid, frame = grids[0], frames[0]

    @cache
    def rule() -> tuple[Values, Array]:
        """The same panels with fewer nodes, which is enough for a smooth function's mean."""
        order = EFFORT[len(grid.axes)].nodes_for_means
        axes = [replace(axis, order=order) for axis in grid.axes]
        with np.errstate(all="ignore"):
            mass = Grid.of(lambda t: density(frame.points(t)), axes).mass
        kept = heaviest(mass.ravel(), 1e-9 if len(axes) > 1 else 1e-16)
        places = zip(axes, np.unravel_index(kept, mass.shape), strict=True)
        t = np.stack([axis.nodes.ravel()[i] for axis, i in places], axis=-1)
        return space.values(frame.points(t)), mass.ravel()[kept] / mass.ravel()[kept].sum()

    def sampler(size: int, rng: np.random.Generator) -> Values:
        return space.values(frame.points(grid.draw(size, rng)))

    named = dict(zip(space.names, marginals, strict=True))
    joint = sampler if len(named) > 1 else None
    return Solution(named, "quadrature", log_integrals[0], joint, rule, error=error)


def _no_data(points: Array) -> Array:
    return np.zeros(len(points))


@dataclass(frozen=True)
class _Frame:
    """Where a grid lies. Its axis j follows the parameter ``order[j]``."""

    centre: Array
    factor: Array
    order: list[int]

    def points(self, t: Array) -> Array:
        return self.centre + t @ self.factor.T

    @property
    def log_volume(self) -> float:
        return float(np.linalg.slogdet(self.factor).logabsdet)


def _frames(modes: list[Mode]) -> list[_Frame]:
    """One grid along the parameters' own axes; or, if they are correlated, one for each of them.

    That grid is sheared by a Cholesky factor in which the parameter comes first. The parameter
    then depends on the first axis alone, and summing over the others gives its marginal.
    """
    centre, axes = modes[0].centre, modes[0].axes
    size, widths = len(centre), np.linalg.norm(axes, axis=1)
    if len(modes) > 1 or np.linalg.cond(axes / widths[:, None]) < 2:
        return [_Frame(centre, np.diag(widths), list(range(size)))]
    frames = []
    for first in range(size):
        order = [first, *(i for i in range(size) if i != first)]
        triangle = np.linalg.qr(axes[order].T, mode="r").T
        factor = np.empty((size, size))
        factor[order] = triangle * np.sign(np.diag(triangle))
        frames.append(_Frame(centre, factor, order))
    return frames


def _integrate(density: LogDensity, space: Coordinates, modes: list[Mode], frame: _Frame) -> Grid:
    axes = []
    for j, i in enumerate(frame.order):
        edges, centre, unit = _EDGES, frame.centre[i], frame.factor[i, j]
        limits = space.range_of(space.names[i])
        if np.count_nonzero(frame.factor[i]) == 1:
            marks = [*_marks_of_other_modes(modes, i), _marks_of_prior(space, space.names[i])]
            edges = np.union1d(edges, (np.concatenate(marks) - centre) / unit)
            edges = edges[np.abs(centre + unit * edges) < limits.reach]
            edges = edges[np.diff(edges, prepend=-np.inf) > 1e-9]
        if len(edges) < 3:
            raise NoReferenceError("This posterior spreads over hundreds of orders of magnitude.")
        axes.append(Panels(edges, EFFORT[len(frame.order)].nodes, centre, unit, limits))
    # The rounding in the log density: its own, and that of u in standard deviations.
    spacing = np.abs(np.linalg.inv(modes[0].axes)) @ np.spacing(np.abs(frame.centre))
    noise = 4e-16 * abs(modes[0].height) + spacing.max()
    return integrate(lambda t: density(frame.points(t)), axes, noise)


def _marks_of_other_modes(modes: list[Mode], i: int) -> list[Array]:
    """Edges along coordinate i for each mode that a heavier one's edges do not already suit."""
    kept: list[tuple[float, float]] = []
    for mode in modes:
        centre, width = mode.centre[i], float(np.linalg.norm(mode.axes[i]))
        if not any(abs(centre - c) < w and 0.6 < width / w < 1.6 for c, w in kept):
            kept.append((centre, width))
    return [centre + width * _EDGES for centre, width in kept[1:]]


def _marks_of_prior(space: Coordinates, name: str) -> Array:
    """The values of u at which a panel should end for the prior's sake."""
    prior, limits = space.problem.priors[name], space.range_of(name)
    marks = limits.position(_kinks(prior))
    marks = marks[np.isfinite(marks)][: 2000 if len(space.names) == 1 else 20]
    if len(parts := components(prior)) > 1:
        # A narrow component of a mixture can be a shoulder, which no search for modes finds.
        quantiles = [distribution(p).ppf(np.array([1e-7, 0.02, 0.98, 1 - 1e-7])) for p in parts]
        marks = np.append(marks, limits.position(quantiles))
    return marks[np.isfinite(marks)]


def _kinks(prior: Prior) -> list[float]:
    """Where the density jumps or bends."""
    if prior.family == "Truncated":
        return [*prior.support, *_kinks(prior["dist"])]
    if prior.family == "Mixture":
        return [x for part in prior["comp_dists"] for x in _kinks(part)]
    inner = {"Interpolated": "x_points", "Laplace": "mu", "Triangular": "c"}.get(prior.family)
    return [*prior.support, *(np.atleast_1d(prior[inner]) if inner else ())]

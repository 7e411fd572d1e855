"""The posterior of one to three parameters, by numerical integration of the reference density."""

from dataclasses import replace
from functools import cache, partial
from itertools import product

import numpy as np
from numpy.polynomial import chebyshev

from bayes_models.errors import NoReferenceError
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.priors import Prior
from bayes_models.priors.distributions import distribution
from bayes_models.problem import Problem
from bayes_models.reference.density import cost_of, log_likelihood
from bayes_models.reference.distributions.mixtures import heaviest
from bayes_models.reference.integration.coordinates import Coordinates
from bayes_models.reference.integration.grid import Axis, Grid, integrate, order_for
from bayes_models.reference.integration.peaks import LogDensity, Peak, find_peaks, pieces
from bayes_models.reference.solution import Solution

MOST_PARAMETERS = 3
WORST_ERROR = 2e-3
_HALF = np.array([1.3, 2.7, 4.3, 6.3, 9])
_EDGES = np.concatenate([-_HALF[::-1], [0], _HALF])


def can_integrate(problem: Problem) -> bool:
    """Whether the sampled parameters are at most three single numbers."""
    parameters = [problem.parameters[name] for name in problem.sampled]
    return len(parameters) <= MOST_PARAMETERS and all(p.levels is None for p in parameters)


def by_quadrature(problem: Problem, *, with_data: bool = True) -> Solution:
    """Find the peaks, lay panels around them, and refine. Without data, this is the prior."""
    space = Coordinates(problem)

    def likelihood(points: Array) -> Array:
        return log_likelihood(problem, space.values(points)) if with_data else np.zeros(len(points))

    with np.errstate(all="ignore"):
        peaks = find_peaks(partial(_posterior, space, likelihood), space)
        if not peaks:
            raise NoReferenceError("The posterior density is zero wherever it was tried.")
        quick: LogDensity = likelihood
        if len(peaks) == 1 and len(space.names) > 1 and cost_of(problem) > 100:
            quick = _interpolated(space, likelihood, peaks[0]) or likelihood
        density = partial(_posterior, space, quick)
        frames = _frames(space, peaks)
        grids = [_integrate(density, space, peaks, *frame) for frame in frames]
        tables = [grid.marginals() for grid in grids]
        error = max(grid.error for grid in grids)
    integrals = [
        g.log_integral + np.linalg.slogdet(f)[1] for g, (_, f) in zip(grids, frames, strict=True)
    ]
    error = max(error, float(np.ptp(integrals)))
    if not error < WORST_ERROR:
        raise NoReferenceError(
            f"Quadrature could not resolve this posterior (estimated error {error:.1g}). "
            "It may be improper, or spread over hundreds of orders of magnitude."
        )
    marginals = [each[0] for each in tables] if len(grids) > 1 else tables[0]
    grid, factor = grids[0], frames[0][1]

    def values(t: Array) -> Values:
        return space.values(peaks[0].centre + t @ factor.T)

    @cache
    def rule() -> tuple[Values, Array]:
        order = {1: grid.axes[0].order, 2: 5, 3: 4}[len(grid.axes)]
        axes = [replace(axis, order=order) for axis in grid.axes]
        with np.errstate(all="ignore"):
            mass = Grid.of(lambda t: density(peaks[0].centre + t @ factor.T), axes).mass
        kept = heaviest(mass.ravel(), 1e-9 if len(axes) > 1 else 1e-16)
        places = zip(axes, np.unravel_index(kept, mass.shape), strict=True)
        t = np.stack([axis.nodes.ravel()[i] for axis, i in places], axis=-1)
        return values(t), mass.ravel()[kept] / mass.ravel()[kept].sum()

    def sampler(size: int, rng: np.random.Generator) -> Values:
        """A cell by its mass, then a point within it."""
        mass = grid.mass
        cells = np.unravel_index(
            rng.choice(mass.size, size, p=mass.ravel() / mass.sum()), mass.shape
        )
        t = [
            axis.edges[0] + axis.weights.cumsum()[i] - rng.random(size) * axis.weights.ravel()[i]
            for axis, i in zip(grid.axes, cells, strict=True)
        ]
        return values(np.stack(t, axis=-1))

    named = dict(zip(space.names, marginals, strict=True))
    return Solution(
        named, "quadrature", integrals[0], sampler if len(named) > 1 else None, rule, error=error
    )


def _posterior(space: Coordinates, likelihood: LogDensity, points: Array) -> Array:
    total = space.log_prior(points) + likelihood(points)
    return np.where(np.isfinite(total), total, -np.inf)


def _kinks(prior: Prior) -> list[float]:
    """Where the density jumps or bends."""
    if prior.family == "Truncated":
        return [*prior.support, *_kinks(prior["dist"])]
    if prior.family == "Mixture":
        return [x for part in prior["comp_dists"] for x in _kinks(part)]
    inner = {"Interpolated": "x_points", "Laplace": "mu", "Triangular": "c"}.get(prior.family)
    return [*prior.support, *(np.atleast_1d(prior[inner]) if inner else ())]


def _corners(space: Coordinates, i: int) -> Array:
    corners = space.range_of(space.names[i]).position(
        np.array(_kinks(space.problem.priors[space.names[i]]))
    )
    return corners[np.isfinite(corners)]


def _frames(space: Coordinates, peaks: list[Peak]) -> list[tuple[list[int], Array]]:
    """Which parameter each axis follows, and the matrix from t to u.

    Correlated parameters need one sheared grid each, whose first axis is that parameter alone.
    """
    axes, size = peaks[0].axes, len(space.names)
    widths = np.linalg.norm(axes, axis=1)
    if len(peaks) > 1 or np.linalg.cond(axes / widths[:, None]) < 2:
        return [(list(range(size)), np.diag(widths))]
    frames = []
    for first in range(size):
        order = [first, *(i for i in range(size) if i != first)]
        triangle = np.linalg.qr(axes[order].T, mode="r").T
        factor = np.empty((size, size))
        factor[order] = triangle * np.sign(np.diag(triangle))
        frames.append((order, factor))
    return frames


def _integrate(
    density: LogDensity, space: Coordinates, peaks: list[Peak], order: list[int], factor: Array
) -> Grid:
    centre, axes = peaks[0].centre, []
    for j, i in enumerate(order):
        edges, unit = _EDGES, factor[i, j]
        if np.count_nonzero(factor[i]) == 1:
            marks = [p.centre[i] + np.linalg.norm(p.axes[i]) * _EDGES for p in peaks[1:]]
            # A narrow piece of a prior can be a shoulder rather than a peak.
            parts = pieces(space.problem.priors[space.names[i]])
            marks += [_landmarks(space, i, part) for part in parts if len(parts) > 1]
            marks.append(_corners(space, i)[: 2000 if len(order) == 1 else 20])
            edges = np.union1d(edges, (np.concatenate(marks) - centre[i]) / unit)
            edges = edges[np.abs(centre[i] + unit * edges) < space.range_of(space.names[i]).reach]
            edges = edges[np.diff(edges, prepend=-np.inf) > 1e-9]
        if len(edges) < 3:
            raise NoReferenceError("This posterior spreads over hundreds of orders of magnitude.")
        axes.append(
            Axis(edges, order_for(len(order)), centre[i], unit, space.range_of(space.names[i]))
        )
    spacing = np.abs(np.linalg.inv(peaks[0].axes)) @ np.spacing(np.abs(centre))
    noise = 4e-16 * abs(peaks[0].height) + spacing.max()
    return integrate(lambda t: density(centre + t @ factor.T), axes, noise)


def _landmarks(space: Coordinates, i: int, part: Prior) -> Array:
    marks = space.range_of(space.names[i]).position(
        distribution(part).ppf(np.array([1e-7, 0.02, 0.98, 1 - 1e-7]))
    )
    return marks[np.isfinite(marks)]


def _interpolated(space: Coordinates, likelihood: LogDensity, peak: Peak) -> LogDensity | None:
    """A Chebyshev series for a costly log likelihood, on a box that holds the whole posterior.

    With many rows it is nearly quadratic, so a few hundred evaluations stand in for a million.
    """
    size = len(peak.centre)
    rim = np.array(
        [each for each in product(np.linspace(-1, 1, 5), repeat=size) if 1 in np.abs(each)]
    )
    for reach in (7.5, 10.0, 14.0):
        box = reach * peak.axes
        if _posterior(space, likelihood, peak.centre + rim @ box.T).max() < peak.height - 22:
            break
    else:
        return None
    for terms in (7, 11, 17, 25):
        nodes = chebyshev.chebpts1(terms)
        points = np.array(list(product(nodes, repeat=size)))
        series = likelihood(peak.centre + points @ box.T).reshape([terms] * size)
        inverse = np.linalg.inv(chebyshev.chebvander(nodes, terms - 1))
        for _ in range(size):
            series = np.tensordot(series, inverse, (0, 1))
        last = max(np.abs(series.take([-2, -1], axis)).max() for axis in range(size))
        if last < {2: 1e-8, 3: 1e-4}[size] + 1e-14 * abs(peak.height):
            return partial(_series_at, series, peak.centre, np.linalg.inv(box))
    return None


def _series_at(series: Array, centre: Array, to_box: Array, points: Array) -> Array:
    parts = []
    for some in np.array_split((points - centre) @ to_box.T, len(points) // 20_000 + 1):
        bases = chebyshev.chebvander(some.T, len(series) - 1)
        value = np.tensordot(bases[0], series, 1)
        for basis in bases[1:]:
            value = np.einsum("ni...,ni->n...", value, basis)
        parts.append(np.where((np.abs(some) <= 1).all(axis=1), value, -np.inf))
    return np.concatenate(parts)

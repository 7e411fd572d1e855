"""A product of Gauss-Legendre rules whose panels split and extend until it is resolved.

On each panel a marginal density is a Legendre series, whose last terms estimate its error, as in
Gonnet (2010), Increasing the reliability of adaptive quadrature using explicit interpolants, ACM
Transactions on Mathematical Software 37.
"""

from dataclasses import dataclass
from functools import cache, reduce
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import ArrayLike

from bayes_models.inputs.rows import Array
from bayes_models.reference.distributions.base import Distribution, Numbers
from bayes_models.reference.integration.coordinates import Range
from bayes_models.reference.integration.optimisers import LogDensity


class Effort(NamedTuple):
    """How hard to try."""

    #: In a panel: for the marginals, and for the mean of a smooth function.
    nodes: int
    nodes_for_means: int
    #: The error in a probability that is aimed for.
    error: float
    #: The mass that may lie beyond the last panel.
    tail: float
    most_cells: int


#: By the number of parameters.
EFFORT = {
    1: Effort(12, 12, 1e-10, 1e-15, 200_000),
    2: Effort(10, 5, 2e-8, 1e-12, 1_500_000),
    3: Effort(8, 4, 1e-5, 1e-9, 3_000_000),
}


@cache
def _rule(order: int) -> tuple[Array, Array, Array]:
    """Nodes and weights on (-1, 1), and the matrix from values there to Legendre coefficients."""
    nodes, weights = legendre.leggauss(order)
    return nodes, weights, np.linalg.inv(legendre.legvander(nodes, order - 1)).T


@dataclass(frozen=True)
class Panels:
    """One axis of a grid. Without shear, the parameter is ``range.value(centre + unit * t)``."""

    edges: Array
    #: The number of nodes in each panel.
    order: int
    centre: float
    unit: float
    range: Range

    @property
    def nodes(self) -> Array:
        """As (panel, node)."""
        return self.edges[:-1, None] + np.diff(self.edges)[:, None] * (_rule(self.order)[0] + 1) / 2

    @property
    def weights(self) -> Array:
        """As (panel, node)."""
        return np.diff(self.edges)[:, None] * _rule(self.order)[1] / 2

    def value(self, t: Array | float) -> Array:
        """The parameter at t."""
        return self.range.value(self.centre + self.unit * t)


class Tabulated(Distribution):
    """A marginal as a polynomial on each panel, from the mass at the nodes."""

    def __init__(self, axis: Panels, mass: Array) -> None:
        self.axis, self.mass = axis, mass.reshape(-1, axis.order) / mass.sum()
        self.series = (self.mass / axis.weights) @ _rule(axis.order)[2]
        self.half_widths = np.diff(axis.edges) / 2
        self.integrals = legendre.legint(self.series.T * self.half_widths, lbnd=-1)
        self.below = np.concatenate([[0], self.mass.sum(axis=1).cumsum()])
        #: For each panel, the mass in the last two terms of its series.
        self.errors = np.abs(self.series[:, -2:]).sum(axis=1) * self.half_widths / axis.order

    def _locate(self, x: ArrayLike) -> tuple[Array, Array, Array]:
        """u, the panel, and the place s in it, from -1 to 1."""
        u = self.axis.range.position(x)
        t = (u - self.axis.centre) / self.axis.unit
        panel = np.clip(np.searchsorted(self.axis.edges, t) - 1, 0, len(self.series) - 1)
        return u, panel, (t - self.axis.edges[panel]) / self.half_widths[panel] - 1

    def _cumulative(self, panel: Array, s: Array) -> Array:
        return self.below[panel] + legendre.legval(s, self.integrals[:, panel], tensor=False)

    def logpdf(self, x: ArrayLike) -> Numbers:
        u, panel, s = self._locate(x)
        with np.errstate(all="ignore"):
            height = legendre.legval(s, self.series.T[:, panel], tensor=False) / self.axis.unit
            log_height = np.log(np.maximum(height, 0)) - self.axis.range.log_slope(u)
        return np.where(np.abs(s) <= 1, log_height, -np.inf)[()]

    def cdf(self, x: ArrayLike) -> Numbers:
        _, panel, s = self._locate(x)
        return np.clip(self._cumulative(panel, np.clip(s, -1, 1)), 0, 1)

    def ppf(self, q: ArrayLike) -> Numbers:
        q = np.asarray(q, np.float64)
        panel = np.clip(np.searchsorted(self.below, q) - 1, 0, len(self.series) - 1)
        # Bisection within the panel, then one step of linear interpolation.
        s = np.zeros(q.shape)
        for halving in range(1, 25):
            s = s + np.where(self._cumulative(panel, s) < q, 1, -1) * 0.5**halving
        low, high = (self._cumulative(panel, s + sign * 0.5**24) for sign in (-1, 1))
        s = s + 0.5**24 * np.clip((2 * q - low - high) / np.maximum(high - low, 1e-300), -1, 1)
        x = self.axis.value(self.axis.edges[panel] + (s + 1) * self.half_widths[panel])
        x = np.where(q <= 0, self.axis.range.lower, np.where(q >= 1, self.axis.range.upper, x))
        return np.where((q >= 0) & (q <= 1), x, np.nan)[()]

    def moment_shares(self, exponent: float, power: int) -> Array:
        """Each panel's share of a moment of ``x ** exponent`` about the centre."""
        x, centre = self.axis.value(self.axis.nodes) ** exponent, self.axis.value(0.0) ** exponent
        with np.errstate(all="ignore"):
            parts = np.where(self.mass > 0, self.mass * np.abs(x - centre) ** power, 0).sum(axis=1)
            return parts / parts.sum()

    def power_moments(self, exponent: float) -> tuple[Numbers, Numbers]:
        """A moment that the outermost panel still adds to does not exist."""
        exists = [self.moment_shares(exponent, power)[[0, -1]].max() < 1e-3 for power in (1, 2)]
        if not exists[0]:
            mean = np.inf if self.axis.range.lower > -np.inf else np.nan
            return np.array(mean)[()], np.array(np.inf)[()]
        x, centre = self.axis.value(self.axis.nodes) ** exponent, self.axis.value(0.0) ** exponent
        gaps = np.where(self.mass > 0, x - centre, 0)
        shift = (self.mass * gaps).sum()
        variance = (self.mass * (gaps - shift) ** 2).sum() if exists[1] else np.inf
        return centre + shift, np.array(variance)[()]

    def mean(self) -> Numbers:
        return self.power_moments(1)[0]

    def var(self) -> Numbers:
        return self.power_moments(1)[1]


@dataclass(frozen=True)
class Grid:
    """A log density on the product of some axes."""

    axes: list[Panels]
    heights: Array

    @classmethod
    def of(cls, log_density: LogDensity, axes: list[Panels], known: Grid | None = None) -> Grid:
        """Evaluate at the nodes that a ``known`` grid does not have."""
        nodes = [axis.nodes.ravel() for axis in axes]
        heights = np.full([len(each) for each in nodes], np.nan)
        if known is not None:
            shared = [
                np.intersect1d(new, old.nodes, return_indices=True)[1:]
                for new, old in zip(nodes, known.axes, strict=True)
            ]
            here, there = zip(*shared, strict=True)
            heights[np.ix_(*here)] = known.heights[np.ix_(*there)]
        todo = np.nonzero(np.isnan(heights))
        heights[todo] = log_density(np.stack([t[i] for t, i in zip(nodes, todo, strict=True)], -1))
        return cls(axes, heights)

    @property
    def mass(self) -> Array:
        """At each node, relative to the highest density."""
        volume = reduce(np.multiply.outer, [axis.weights.ravel() for axis in self.axes])
        return np.exp(self.heights - self.heights.max()) * volume

    @property
    def log_integral(self) -> float:
        """Over t."""
        return float(self.heights.max() + np.log(self.mass.sum()))

    def marginals(self) -> list[Tabulated]:
        """Along each axis."""
        mass, every = self.mass, set(range(len(self.axes)))
        return [Tabulated(a, mass.sum(axis=tuple(every - {i}))) for i, a in enumerate(self.axes)]

    @property
    def error(self) -> float:
        """What the series leave unresolved, and the mass at the very ends."""
        return max(m.errors.sum() + m.mass[0, 0] + m.mass[-1, -1] for m in self.marginals())

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        """Random values of t: a node by its mass, then a point in the cell that it stands for."""
        mass = self.mass
        chosen = rng.choice(mass.size, size, p=mass.ravel() / mass.sum())
        t = [
            axis.edges[0] + axis.weights.cumsum()[i] - rng.random(size) * axis.weights.ravel()[i]
            for axis, i in zip(self.axes, np.unravel_index(chosen, mass.shape), strict=True)
        ]
        return np.stack(t, axis=-1)


def integrate(log_density: LogDensity, axes: list[Panels], noise: float) -> Grid:
    """Refine until the error is below the aim, or below the ``noise`` in the log density."""
    effort = EFFORT[len(axes)]
    grid = Grid.of(log_density, axes)
    for _ in range(40):
        axes = [
            _refined(marginal, max(effort.error, noise), effort.tail)
            for marginal in grid.marginals()
        ]
        cells = np.prod([axis.nodes.size for axis in axes])
        if cells == grid.heights.size or cells > effort.most_cells:
            break
        grid = Grid.of(log_density, axes, grid)
    return grid


def _refined(marginal: Tabulated, aim: float, tail: float) -> Panels:
    """Halve the panels that are not resolved, and add one at an end that still matters."""
    axis = marginal.axis
    edges, mass = axis.edges, marginal.mass.sum(axis=1)
    shares = [marginal.moment_shares(1, power) for power in (1, 2)]
    added = []
    errors = marginal.errors
    for share in shares:
        if share[[0, -1]].max() < 1e-3:
            # Far out, a small error in the mass can be a large one in a moment.
            errors = np.maximum(errors, marginal.errors * share / np.maximum(mass, 1e-300) / 100)
    rough = errors > aim / 4
    added += list((edges[:-1][rough] + edges[1:][rough]) / 2)
    for end, inner in ((0, 1), (-1, -2)):
        # A moment that exists may need more of the tail than the mass does.
        converging = any(tail * 1e3 < s[end] < s[inner] for s in shares)
        if mass[end] > tail or converging:
            further = edges[end] + 1.5 * (edges[end] - edges[inner]) + 0.2 * edges[end]
            if abs(axis.centre + axis.unit * further) < axis.range.reach:
                added.append(further)
    return Panels(np.union1d(edges, added), axis.order, axis.centre, axis.unit, axis.range)

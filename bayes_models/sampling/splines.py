"""Straighten the density along one axis: knots of the map that makes it standard normal.

This is what lets NUTS cross a posterior such as Beta(20.01, .01), whose logit has a wall on one
side and on the other a tail a hundred times as long.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import exprel, ndtri

from bayes_models.inputs.rows import Array

#: Rows of (normal score, position, slope), increasing. With no rows the axis is left straight.
type Knots = Array

#: The log density is held above its top less this.
_FLOOR = 100.0
_CHECK = np.array([-3.0, -1.5, 0.0, 1.5, 3.0])
_GRID = np.sinh(np.linspace(-14, 14, 113))


def departure(profile: Callable[[Array], Array]) -> float:
    """How far a log density is from standard normal, within three standard deviations."""
    return float(np.ptp(np.maximum(profile(_CHECK) + _CHECK**2 / 2, -1e300)))


def fit_knots(
    profile: Callable[[Array], Array], bumps: list[tuple[float, float]], *, every_node: bool
) -> Knots:
    """Tabulate the log density around each (centre, width), and invert its distribution function.

    ``every_node`` follows each kink and gap; otherwise the map is smooth.
    """
    w, height = _tabulate(profile, bumps, every_node=every_node)
    # The log density is taken as linear between nodes, and floored so that the map has no jump.
    height = np.maximum(height - height.max(), -_FLOOR)
    mass = np.diff(w) * np.exp(np.maximum(height[1:], height[:-1]))
    mass *= exprel(-np.abs(np.diff(height)))
    total = mass.sum()
    below = np.concatenate([[0], np.cumsum(mass)]) / total
    z = ndtri(np.clip(below, 0, 1))
    slope = np.exp(-(z**2) / 2 - height) * total / np.sqrt(2 * np.pi)
    # One knot for each small cell of z, over the range that draws can reach.
    inside = np.flatnonzero(np.abs(z) < 5.2)
    cells = np.floor(z[inside] / (1e-7 if every_node else 0.3))
    starts = np.flatnonzero(np.diff(cells, prepend=-np.inf) > 0)
    if every_node:
        # Both ends of a gap, so that it is crossed in one short step.
        starts = np.union1d(starts, np.maximum(starts - 1, 0))
        z = z + np.arange(len(z)) * 1e-12
    knots = np.array([z, w, slope]).T[inside[starts]]
    return knots if len(knots) > 3 and np.isfinite(knots).all() else knots[:0]


def _tabulate(
    profile: Callable[[Array], Array], bumps: list[tuple[float, float]], *, every_node: bool
) -> tuple[Array, Array]:
    """Nodes and the log density there. An interval that holds mass is split while it is steep."""
    rounds, steepest, heaviest = (12, 0.1, 4) if every_node else (5, 0.4, 0)
    w = np.unique(np.concatenate([centre + width * _GRID for centre, width in bumps]))
    height = profile(w)
    for _ in range(rounds):
        log_mass = np.maximum(height[1:], height[:-1]) + np.log(np.diff(w))
        steep = ~(np.abs(np.diff(height)) < steepest) & (log_mass > log_mass.max() - 16)
        heavy = (log_mass > log_mass.max() - heaviest) & (len(w) < 1000)
        split = steep | heavy
        if not split.any() or len(w) > 20_000:
            break
        added = (w[:-1][split, None] + np.diff(w)[split, None] * [0.25, 0.5, 0.75]).ravel()
        w, order = np.unique(np.concatenate([w, added]), return_index=True)
        height = np.concatenate([height, profile(added)])[order]
    return w, height

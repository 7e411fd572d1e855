"""Follow the posterior's ridge along one axis, where the normal approximation goes straight on.

As a group sd grows, binary rows' effects and coefficients grow with it; as one variance component
vanishes, another takes its place. So at nodes along an axis, the later coordinates get the shifts
and scales of a mean-field normal approximation, by natural-gradient steps (Khan and Lin 2017,
AISTATS). Its bound on the log density stands in for the axis's marginal, which `splines`
straightens. Applied axis after axis, this is an autoregressive flow (Kingma et al. 2016, NIPS).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import ndtri

from bayes_models.inputs.rows import Array
from bayes_models.sampling import splines
from bayes_models.sampling.transport_code import REACH, Ridge

#: From rows of z to the log density at each, and its gradient.
type Density = Callable[[Array], tuple[Array, Array]]

STRAIGHT = Ridge(-1, 0, np.empty(0), np.empty(0))
_PAIRS = 8
#: An axis is left straight if at three sds its log density is off by less than this.
_CLOSE = 0.5
#: The nodes are about this far apart in normal scores, and reach this far.
_SPACING, _FURTHEST, _MOST_NODES = 0.9, 5.0, 14
#: At one node, the most steps, and the gain in log density that is too small to try for.
_MOST_STEPS, _SMALL_GAIN = 6, 0.05


@dataclass(frozen=True)
class _Node:
    """A normal approximation of the later coordinates, at one position on the axis."""

    position: float
    #: The shifts and the log scales, as (2, coordinate).
    normal: Array
    height: float
    #: The natural-gradient step from ``normal``.
    step: Array

    def gain(self, step: Array) -> Array:
        """The divergence that a step makes in each coordinate, to second order."""
        return (step[0] * np.exp(-self.normal[1])) ** 2 / 2 + step[1] ** 2


def normal_points(dimension: int) -> Array:
    """Opposite pairs of points, in which each coordinate takes the same quantiles in some order."""
    rng, half = np.random.default_rng(0), ndtri(0.5 + (np.arange(_PAIRS) + 0.5) / (2 * _PAIRS))
    half = rng.permuted(np.tile(half[:, None] / np.sqrt(np.mean(half**2)), dimension), axis=0)
    half *= rng.choice([-1, 1], half.shape)
    return np.vstack([half, -half])


def fit_ridge(path: Path, own: int, shared: int) -> tuple[splines.Knots, Ridge]:
    """The spline and the ridge of an axis that belongs to the coordinate ``own``."""
    middle = path.improved(path.node(0.0))
    nodes = [*reversed(path.outwards(middle, -1)), middle, *path.outwards(middle, 1)]
    positions = np.array([node.position for node in nodes])
    knots = _knots(positions, np.array([node.height for node in nodes]))
    if not len(knots):
        return knots, STRAIGHT

    # With normal errors, the latent coordinates are exact already.
    later = shared - path.axis - 1
    if max(node.gain(node.normal)[later:].sum() for node in nodes) > _SMALL_GAIN:
        later = middle.normal.shape[1]
    if not later:
        return knots, STRAIGHT._replace(own=own)
    places = np.interp(np.arange(1 - REACH, REACH), knots[:, 0], knots[:, 1])
    curve = CubicSpline(positions, [node.normal[:, :later] for node in nodes])
    values = curve(places.clip(positions[0], positions[-1]))
    # A B-spline passes inside its coefficients, by an eighth of their second difference.
    values[1:-1] -= np.diff(values, 2, axis=0) / 8
    shifts, log_scales = np.pad(values, ((1, 1), (0, 0), (0, 0)), "edge").swapaxes(0, 1)
    return knots, Ridge(own, later, shifts, np.exp(log_scales.clip(-7, 7)))


@dataclass(frozen=True)
class Path:
    """Along one axis of a density, with the earlier axes at the mode."""

    density: Density
    #: From `normal_points`.
    normals: Array
    axis: int

    def is_straight(self) -> bool:
        """Whether the normal approximation serves as it is, or else nothing can."""
        middle, *ends = map(self.node, (0.0, -3.0, 3.0))
        misses = [abs(middle.height - 4.5 - end.height) for end in ends]
        misses += [middle.gain(end.step - middle.step).sum() for end in ends]
        return bool(np.max(misses) < _CLOSE or not np.isfinite(middle.height))

    def node(self, position: float, normal: Array | None = None) -> _Node:
        """By default, with the standard normal."""
        if normal is None:
            normal = np.zeros((2, self.normals.shape[1] - self.axis - 1))
        later, scales = slice(self.axis + 1, None), np.exp(normal[1])
        z, moves = np.zeros_like(self.normals), scales * self.normals[:, later]
        z[:, self.axis], z[:, later] = position, normal[0] + moves
        heights, gradients = self.density(z)
        # By Stein's lemma, and as a multiple of the approximation's own.
        precision = np.maximum(-np.einsum("pj,pj->j", gradients[:, later], moves) / len(z), 0.25)
        shift = (scales * gradients[:, later].mean(axis=0) / precision).clip(-1.5, 1.5)
        step = np.array([scales * shift, -np.log(np.minimum(precision, 16)) / 2])
        return _Node(position, normal, float(heights.mean() + normal[1].sum()), step)

    def improved(self, node: _Node) -> _Node:
        """Steps are halved until they climb."""
        length = 1.0
        for _ in range(_MOST_STEPS):
            if not node.gain(length * node.step).sum() > _SMALL_GAIN:
                break
            tried = self.node(node.position, node.normal + length * node.step)
            node, length = (tried, length) if tried.height > node.height else (node, length / 2)
        return node

    def outwards(self, middle: _Node, direction: int) -> list[_Node]:
        """Each node starts from the line through the last two."""
        nodes, last, trend = [], middle, np.zeros_like(middle.normal)
        stride, score, top = direction * _SPACING, 0.0, middle.height
        for _ in range(_MOST_NODES):
            node = self.improved(self.node(last.position + stride, last.normal + stride * trend))
            reached = np.sqrt(2 * max(top - node.height, 0))
            if not reached < score + 2.5 * _SPACING:
                stride /= 2.5
                continue
            nodes.append(node)
            if reached > _FURTHEST:
                break
            trend = (node.normal - last.normal) / stride
            stride *= _SPACING / max(reached - score, _SPACING / 2)
            last, score, top = node, reached, max(top, node.height)
        return nodes


def _knots(positions: Array, heights: Array) -> splines.Knots:
    """Beyond the nodes, the log density falls in a straight line."""
    if len(positions) < 4:
        return np.empty((0, 3))
    curve, ends = CubicSpline(positions, heights), (positions[0], positions[-1])
    falls = np.maximum(np.diff(heights)[[0, -1]] / np.diff(positions)[[0, -1]] * [1, -1], 0.1)

    def profile(w: Array) -> Array:
        inside = w.clip(*ends)
        return curve(inside) - np.where(w < inside, *falls) * np.abs(w - inside)

    return splines.fit_knots(profile, [(0.0, 1.0)], every_node=False)

"""The compiled side of `transport`: the map from z to u, and the log density of z."""

import math
from typing import NamedTuple

from numba import types

from bayes_models.compile.machine_code import Code, compiled, from_python
from bayes_models.compile.memory import (
    DOUBLES,
    Doubles,
    Integers,
    add_multiple,
    advance,
    allocate,
    call,
    count_one,
    dot,
    jit,
    numba_type,
    release,
)
from bayes_models.compile.routine import signature

#: With several components, the log density of z is held above the standard normal's less this. A
#: jump that lands on a wall is then simply not accepted, where it would have counted as a
#: divergence. The mass that this adds, about exp(-50), is far below rounding.
FLOOR = 50.0


#: A `Ridge` has a node at each whole normal score up to this far from zero.
REACH = 6
#: Along a ridge, the normal approximation carries other coordinates at most this many sds.
_LEAN = 3.0


class Ridge(NamedTuple):
    """How the ``width`` coordinates after an axis are shifted and scaled along it: see `ridges`."""

    #: The coordinate of u that belongs to the axis, or -1 if the axis is left a straight line.
    own: int
    width: int
    #: The coefficients of quadratic B-splines, as (node, coordinate).
    shifts: Doubles
    scales: Doubles


class Component(NamedTuple):
    """One normal approximation, with a spline and a ridge on some of its axes."""

    #: It is used when the selecting coordinate is below this, and above the one before's.
    threshold: float
    #: The log of its volume over its weight, less a constant that all components share.
    log_scale: float
    centre: Doubles
    #: As (axis, coordinate).
    axes: Doubles
    #: From a change in the shared coordinates to w, as (axis, shared coordinate).
    inverse_axes: Doubles
    #: Axis j has the knots from ``knot_starts[j]`` to ``knot_starts[j + 1]``, each (z, w, slope).
    knot_starts: Integers
    knots: Doubles
    #: One for each axis.
    ridges: list[Ridge]


class Map(NamedTuple):
    """A target, and the components that cover it."""

    dimension: int
    shared: int
    #: How many numbers `displacement_code` writes.
    written: int
    #: The addresses of the target's routines and their tables.
    density: int
    density_table: int
    outputs: int
    outputs_table: int
    #: Whether NUTS steers by the standard normal's gradient in place of the true one.
    steer_by_normal: int
    component_count: int
    components: list[Component]


class Sampled(NamedTuple):
    """What nutpie passes back: the address of `displacement_code`, and that of its `Map`."""

    displacement: int
    table: int
    map: Map
    #: Room for this many draws, each the target's outputs and then the map's part of the density.
    room: int
    width: int
    draws: Doubles
    #: One number, which counts the draws made.
    drawn: Integers


def displacement_code() -> Code:
    """The `routine` from z to the change in u from its component's centre.

    After that it writes the component, then each axis's dw/dz, then each d log(dw/dz) / dz, then
    the ridges' log Jacobian, each axis's d lean / dw, and last z as the ridges leave it.
    """
    kind = signature(types.CPointer(numba_type(Map)))
    return compiled("displacement", lambda: from_python(_displacement, kind))


def nutpie_code() -> tuple[Code, Code]:
    """The log density of z, and what records a draw at z, as nutpie calls them."""
    size, sampled = types.int64, types.CPointer(numba_type(Sampled))
    density = types.int64(size, DOUBLES, DOUBLES, DOUBLES, sampled)
    outputs = types.int64(size, size, DOUBLES, DOUBLES, sampled)
    return (
        compiled("density of z", lambda: from_python(_log_density, density)),
        compiled("draw at z", lambda: from_python(_record_draw, outputs)),
    )


@jit
def _spline(knots: Doubles, count: int, z: float) -> tuple[float, float, float]:
    """w, dw/dz and d log(dw/dz) / dz, for a monotone rational-quadratic spline.

    Gregory and Delbourgo (1982), IMA J. Numer. Anal. 2. Beyond its ends it is a straight line.
    """
    low, high = 0, count - 1
    if z <= knots[0] or z >= knots[3 * high]:
        end = 0 if z <= knots[0] else 3 * high
        return knots[end + 1] + knots[end + 2] * (z - knots[end]), knots[end + 2], 0.0
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if knots[3 * middle] <= z else (low, middle)
    at = advance(knots, 3 * low)
    width, rise, left, right = at[3] - at[0], at[4] - at[1], at[2], at[5]
    t, slope = (z - at[0]) / width, rise / width
    s, excess = 1 - t, left + right - 2 * slope
    below = slope + excess * t * s
    above = right * t * t + 2 * slope * t * s + left * s * s
    change = (right * t + slope * (s - t) - left * s) / above - excess * (s - t) / below
    w = at[1] + rise * t * (slope * t + left * s) / below
    return w, slope * slope * above / (below * below), 2 * change / width


@jit
def _basis(z: float) -> tuple[int, float]:
    """The node before the nearest one, and how far z is from the nearest."""
    place = z + REACH
    place = 0.5 if not place > 0.5 else 2 * REACH - 0.5000001 if place >= 2 * REACH - 0.5 else place
    nearest = int(place + 0.5)
    return nearest - 1, place - nearest


@jit
def _quadratic(nodes: Doubles, stride: int, offset: float) -> tuple[float, float]:
    """A uniform quadratic B-spline and its slope, from the three nodes around."""
    before, middle, after = nodes[0], nodes[stride], nodes[2 * stride]
    slope, bend = (after - before) / 2, before - 2 * middle + after
    return middle + slope * offset + bend * (offset * offset / 2 + 0.125), slope + bend * offset


@jit
def _follow(ridge: Ridge, z: float, later: Doubles) -> float:
    """Shift and scale the later coordinates. Returns the log Jacobian."""
    (node, offset), count, total = _basis(z), ridge.width, 0.0
    for start in range(0, count, 32):
        at, x, product = node * count + start, advance(later, start), 1.0
        for i in range(32 if count - start > 32 else count - start):
            scale = _quadratic(advance(ridge.scales, at + i), count, offset)[0]
            x[i] = _quadratic(advance(ridge.shifts, at + i), count, offset)[0] + scale * x[i]
            product *= scale
        total += math.log(product)
    return total


@jit
def _follow_backward(ridge: Ridge, z: float, later: Doubles, gradient: Doubles) -> float:
    """Take the later coordinates and their gradient back. Returns the derivative in z."""
    (node, offset), count, total = _basis(z), ridge.width, 0.0
    for i in range(count):
        shift, d_shift = _quadratic(advance(ridge.shifts, node * count + i), count, offset)
        scale, d_scale = _quadratic(advance(ridge.scales, node * count + i), count, offset)
        inverse = 1 / scale
        later[i] = before = (later[i] - shift) * inverse
        total += gradient[i] * (d_shift + d_scale * before) + d_scale * inverse
        gradient[i] *= scale
    return total


def _displacement(z: Doubles, out: Doubles, table: list[Map]) -> int:
    fitted = table[0]
    size, shared, chosen = fitted.dimension, fitted.shared, 0
    while chosen + 1 < fitted.component_count and z[size] > fitted.components[chosen].threshold:
        chosen += 1
    component, out[size] = fitted.components[chosen], chosen
    moved, log_jacobian = advance(out, size + 2 + 3 * shared), 0.0
    for i in range(size):
        moved[i] = z[i]
    for j in range(shared):
        log_jacobian += _follow(component.ridges[j], moved[j], advance(moved, j + 1))
    out[size + 1 + 2 * shared] = log_jacobian
    for i in range(size):
        out[i] = moved[i] if i >= shared else 0.0
    for j in range(shared):
        first, end = component.knot_starts[j], component.knot_starts[j + 1]
        w, slope, bend = moved[j], 1.0, 0.0
        if end > first:
            w, slope, bend = _spline(advance(component.knots, 3 * first), end - first, moved[j])
        # A long tail of one coordinate would otherwise drag the others far off the ridge.
        own, axis, share = component.ridges[j].own, advance(component.axes, j * size), 1.0
        if own >= 0:
            share = 1 / math.sqrt(1 + (w / _LEAN) ** 2)
            out[own] += (1 - share) * w * axis[own]
        add_multiple(out, share * w, axis, size)
        out[size + 2 + 2 * shared + j] = share**3
        out[size + 1 + j], out[size + 1 + shared + j] = slope, bend
    return 1


@jit
def _log_responsibility(fitted: Map, own: int, u: Doubles, gradient: Doubles) -> float:
    """The log of a component's share of the normal mixture at u. Adds its gradient."""
    shared, count = fitted.shared, fitted.component_count
    heights = allocate(count * (1 + shared) + shared, 8)
    offset, gradients = advance(heights, count), advance(heights, count + shared)
    top = -math.inf
    for c in range(count):
        component = fitted.components[c]
        heights[c] = -component.log_scale
        for j in range(shared):
            offset[j] = u[j] - component.centre[j]
        for j in range(shared):
            row = advance(component.inverse_axes, j * shared)
            w = dot(row, offset, shared)
            heights[c] -= w * w / 2
            add_multiple(advance(gradients, c * shared), -w, row, shared)
        top = heights[c] if heights[c] > top else top
    total = 0.0
    for c in range(count):
        total += math.exp(heights[c] - top)
    for c in range(count):
        weight = (c == own) - math.exp(heights[c] - top) / total
        add_multiple(gradient, weight, advance(gradients, c * shared), shared)
    result = heights[own] - top - math.log(total)
    release(heights)
    return result


@jit
def _log_factor(fitted: Map, dimension: int, z: Doubles, u: Doubles, gradient: Doubles) -> float:
    """The log density of z less the target's. ``u`` is followed by what `displacement_code` wrote.

    With several components, this adds their part to the gradient in u.
    """
    size, chosen = fitted.dimension, int(u[fitted.dimension])
    total = fitted.components[chosen].log_scale + u[size + 1 + 2 * fitted.shared]
    if fitted.component_count > 1:
        total += _log_responsibility(fitted, chosen, u, gradient)
    for j in range(fitted.shared):
        if u[size + 1 + j] != 1:
            total += math.log(u[size + 1 + j])
    for i in range(size, dimension):
        total -= z[i] * z[i] / 2
    return total


def _log_density(
    dimension: int, z: Doubles, gradient: Doubles, result: Doubles, sampled: list[Sampled]
) -> int:
    """Returns 0, or 1 for a divergence."""
    fitted = sampled[0].map
    size, shared = fitted.dimension, fitted.shared
    u = allocate(fitted.written + 1 + size, 8)
    slopes, bends = advance(u, size + 1), advance(u, size + 1 + shared)
    leans, moved = advance(bends, shared + 1), advance(bends, 2 * shared + 1)
    found = advance(u, fitted.written)
    call(sampled[0].displacement, z, u, sampled[0].table)
    component, gradient_in_u = fitted.components[int(u[size])], advance(found, 1)
    add_multiple(u, 1.0, component.centre, size)

    worked = call(fitted.density, u, found, fitted.density_table)
    total = found[0] + _log_factor(fitted, dimension, z, u, gradient_in_u)
    for j in range(shared):
        own, axis = component.ridges[j].own, advance(component.axes, j * size)
        in_w = leans[j] * dot(axis, gradient_in_u, size)
        if own >= 0:
            in_w += (1 - leans[j]) * axis[own] * gradient_in_u[own]
        gradient[j] = -z[j] if fitted.steer_by_normal else in_w * slopes[j] + bends[j]
    for i in range(shared, size):
        gradient[i] = gradient_in_u[i]
    for j in range(shared - 1, -1, -1):
        later = advance(moved, j + 1), advance(gradient, j + 1)
        gradient[j] += _follow_backward(component.ridges[j], moved[j], later[0], later[1])
    for i in range(size, dimension):
        gradient[i] = -z[i]
    release(u)
    floor = -dot(z, z, dimension) / 2 - FLOOR
    if fitted.component_count > 1 and total < floor:
        total = floor
    result[0] = total
    return 0 if worked and abs(total) + dot(gradient, gradient, size) < math.inf else 1


def _record_draw(dimension: int, _: int, z: Doubles, out: Doubles, sampled: list[Sampled]) -> int:
    """Fills the next row of ``draws`` and gives nutpie its number. Returns 0, or -1 if not."""
    fitted, number = sampled[0].map, count_one(sampled[0].drawn)
    if number >= sampled[0].room:
        return -1
    size, shared, width = fitted.dimension, fitted.shared, sampled[0].width
    u, row = allocate(fitted.written + shared, 8), advance(sampled[0].draws, number * width)
    call(sampled[0].displacement, z, u, sampled[0].table)
    chosen = int(u[size])
    add_multiple(u, 1.0, fitted.components[chosen].centre, size)
    worked = call(fitted.outputs, u, row, fitted.outputs_table)
    unused_gradient = advance(u, fitted.written)
    row[width - 1], out[0] = _log_factor(fitted, dimension, z, u, unused_gradient), number
    release(u)
    return 0 if worked else -1

"""The change of variables from what NUTS moves, z, to the kernel's u.

It is fitted to the builder's own density and leaves the posterior exact. Each axis is warped
(`warp`), then whitened (`modes`). With several modes each has such a chart, and one more standard
normal coordinate picks the chart. Chart c then targets ``p(u) r_c(u)``, where the shares ``r``
sum to one, so the draws of u follow p, and a step across a threshold jumps between modes.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numba
import numpy as np
from numba import types
from scipy.special import ndtri

from bayes_models.builders.shared.plan import is_rough
from bayes_models.inputs.rows import Array
from bayes_models.sampling import native, warp
from bayes_models.sampling.blocks import row_blocks
from bayes_models.sampling.kernel import DENSITY, VALUES, Kernel
from bayes_models.sampling.modes import Mode, log_mass
from bayes_models.sampling.native import (
    DOUBLES,
    INTEGERS,
    advance,
    call_kernel,
    doubles_at,
    integers_at,
)

# In one or two dimensions NUTS turns back after a step or two, and successive draws stay alike.
# Idle standard normal coordinates make it run half an orbit, which triples the ESS.
FEWEST = 4
# The header, which the compiled functions read.
CODE, TABLE, SIZE, SHARED, CHARTS, GUIDED, DRAWN, BLOCKS, TABLES, FIRST_CHART = range(10)
# For each chart, the addresses of its arrays.
CENTRE, FACTOR, SCALE, INVERSE, CONSTANTS, KNOTS, KNOT_STARTS, PER_CHART = range(8)
# Its constants.
THRESHOLD, LOG_JACOBIAN, LOG_HEIGHT = range(3)


@dataclass(frozen=True)
class Transport:
    """The header of a fitted map, with all that it points to."""

    header: Array
    dimension: int
    kernel: Kernel
    kept: list[Any]

    @property
    def jumps(self) -> bool:
        """Whether the density of z has steps in it."""
        return bool(self.header[CHARTS] > 1 or self.header[GUIDED])

    @property
    def drawn(self) -> int:
        """About how many draws have been made."""
        return int(self.header[DRAWN])

    def start(self, seed: int) -> Array:
        """A chain's first point, as widely spread as the posterior for R-hat's sake."""
        return np.random.default_rng(seed).normal(size=self.dimension)


def fit_transport(kernel: Kernel, modes: list[Mode]) -> Transport:
    """Charts for these modes."""
    size, k = modes[0].factor.shape
    # One rough dimension is tabulated whole. Its true gradient would show only the table's
    # ripples, so NUTS steers by the normal's; the true density still decides what is accepted.
    rough = size == 1 and (len(modes) > 1 or any(map(is_rough, kernel.problem.priors.values())))
    charts = modes[:1] if rough else modes
    log_weights = np.array([log_mass(mode) for mode in charts])
    log_weights -= np.logaddexp.reduce(log_weights)
    thresholds = ndtri(np.minimum(np.cumsum(np.exp(log_weights)), 1))

    arrays = []
    for mode, log_weight, threshold in zip(charts, log_weights, thresholds, strict=True):
        knots = []
        for axis in range(k):
            profile, fitted = partial(_profile, kernel, mode, axis), None
            if rough:
                unit = mode.factor[0, 0]
                bumps = [((m.centre - mode.centre)[0] / unit, m.factor[0, 0] / unit) for m in modes]
                fitted = warp.fit_knots(profile, bumps, every_node=True)
            elif len(modes) == 1 and axis < kernel.shared and warp.misfit(profile) > 1:
                fitted = warp.fit_knots(profile, [(0.0, 1.0)], every_node=False)
            knots.append(np.empty(0) if fitted is None else fitted.T.ravel())
        constants = [threshold, mode.log_volume - log_weight, log_weight - mode.log_volume]
        constants[LOG_JACOBIAN] -= modes[0].log_density + modes[0].log_volume
        inverse = np.linalg.inv(mode.factor[:k]) if len(charts) > 1 else np.empty(0)
        starts = np.cumsum([0, *map(len, knots)])
        parts = (
            mode.centre,
            mode.factor,
            mode.scale,
            inverse,
            constants,
            np.concatenate(knots),
            starts,
        )
        arrays += [np.ascontiguousarray(part) for part in parts]
    header = [kernel.code.address, kernel.table.ctypes.data, size, k, len(charts), rough, 0]
    blocks = row_blocks(kernel, modes[0].centre + modes[0].moved(np.ones(size)))
    tables = np.array([block.table.ctypes.data for block in blocks], np.int64)
    header += [len(blocks), tables.ctypes.data]
    header += [array.ctypes.data for array in arrays]
    return Transport(
        np.array(header, np.int64),
        max(size + (len(charts) > 1), FEWEST),
        kernel,
        [arrays, blocks, tables],
    )


def _profile(kernel: Kernel, mode: Mode, axis: int, w: Array) -> Array:
    return kernel.density(mode.centre + w[:, None] * mode.factor[:, axis])[0] - mode.log_density


_jit = numba.njit(
    error_model="numpy",
    no_cpython_wrapper=True,
    no_cfunc_wrapper=True,
    fastmath={"reassoc", "contract"},
)


@_jit
def _spline(knots: Any, count: int, z: float) -> tuple[float, float, float]:
    """A monotone rational-quadratic spline, linear beyond its ends: w, w' and (log w')'."""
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
    s, bend = 1 - t, left + right - 2 * slope
    below = slope + bend * t * s
    above = right * t * t + 2 * slope * t * s + left * s * s
    change = (right * t + slope * (s - t) - left * s) / above - bend * (s - t) / below
    w = at[1] + rise * t * (slope * t + left * s) / below
    return w, slope * slope * above / (below * below), 2 * change / width


@_jit
def _place(header: Any, z: Any, u: Any, warps: Any) -> int:
    """Fill u, and ``warps`` with each axis's w, w' and (log w')'. Returns the chart."""
    size, k, c = header[SIZE], header[SHARED], 0
    chart = advance(header, FIRST_CHART)
    while c + 1 < header[CHARTS] and z[size] > doubles_at(chart[CONSTANTS])[THRESHOLD]:
        c, chart = c + 1, advance(chart, PER_CHART)
    starts = integers_at(chart[KNOT_STARTS])
    for j in range(k):
        warps[j], warps[k + j], warps[2 * k + j] = z[j], 1.0, 0.0
        if starts[j + 1] > starts[j]:
            knots, count = (
                advance(doubles_at(chart[KNOTS]), starts[j]),
                (starts[j + 1] - starts[j]) // 3,
            )
            warps[j], warps[k + j], warps[2 * k + j] = _spline(knots, count, z[j])
    centre, factor, scale = (
        doubles_at(chart[CENTRE]),
        doubles_at(chart[FACTOR]),
        doubles_at(chart[SCALE]),
    )
    for i in range(size):
        step = scale[i] * z[i]
        for j in range(k):
            step += factor[i * k + j] * warps[j]
        u[i] = centre[i] + step
    return c


@_jit
def _log_share(header: Any, own: int, u: Any, gradient: Any, work: Any) -> float:
    """``log r`` of a chart, by normal approximations of the modes; adds to the gradient."""
    k, charts = header[SHARED], header[CHARTS]
    top = -math.inf
    for c in range(charts):
        chart, row = advance(header, FIRST_CHART + c * PER_CHART), advance(work, c * (k + 1))
        centre, inverse = doubles_at(chart[CENTRE]), doubles_at(chart[INVERSE])
        row[k] = doubles_at(chart[CONSTANTS])[LOG_HEIGHT]
        for j in range(k):
            row[j] = 0.0
        for i in range(k):
            w = 0.0
            for j in range(k):
                w += inverse[i * k + j] * (u[j] - centre[j])
            row[k] -= w * w / 2
            for j in range(k):
                row[j] -= w * inverse[i * k + j]
        top = row[k] if row[k] > top else top
    total = 0.0
    for c in range(charts):
        total += math.exp(work[c * (k + 1) + k] - top)
    for c in range(charts):
        weight = (c == own) - math.exp(work[c * (k + 1) + k] - top) / total
        for j in range(k):
            gradient[j] += weight * work[c * (k + 1) + j]
    return work[own * (k + 1) + k] - top - math.log(total)


@_jit
def _sum_blocks(header: Any, u: Any, gradient: Any, result: Any, work: Any) -> int:
    """The kernel's density and gradient, over `blocks`."""
    tables, last = integers_at(header[TABLES]), header[BLOCKS] - 1
    total, worked = 0.0, 1
    for i in range(header[SIZE]):
        gradient[i] = 0.0
    for b in range(last + 1):
        worked &= call_kernel(header[CODE], DENSITY, u, work, result, integers_at(tables[b]))
        times = 1.0 if b < last else 1.0 - last
        total += times * result[0]
        for i in range(header[SIZE]):
            gradient[i] += times * work[i]
    result[0] = total
    return worked


def _log_density(dimension: int, z: Any, gradient: Any, result: Any, header: Any) -> int:
    """nutpie's signature: 0 is success, and a positive code a divergence."""
    size, k = header[SIZE], header[SHARED]
    memory = native.allocate(3 * size + 3 * k + header[CHARTS] * (k + 1))
    u, pull, warps = memory, advance(memory, size), advance(memory, 3 * size)
    c = _place(header, z, u, warps)
    worked = _sum_blocks(header, u, pull, result, advance(memory, 2 * size))
    chart = advance(header, FIRST_CHART + c * PER_CHART)
    total = result[0] + doubles_at(chart[CONSTANTS])[LOG_JACOBIAN]
    if header[CHARTS] > 1:
        total += _log_share(header, c, u, pull, advance(warps, 3 * k))
    for i in range(size, np.int64(dimension)):
        total -= z[i] * z[i] / 2
        gradient[i] = -z[i]
    factor, scale = doubles_at(chart[FACTOR]), doubles_at(chart[SCALE])
    for i in range(size):
        gradient[i] = scale[i] * pull[i]
    for i in range(size):
        for j in range(k):
            gradient[j] += factor[i * k + j] * pull[i]
    check = 0.0
    for j in range(size):
        if header[GUIDED]:
            gradient[j] = -z[j]
        elif j < k:
            gradient[j] = gradient[j] * warps[k + j] + warps[2 * k + j]
        if j < k and warps[k + j] != 1:
            total += math.log(warps[k + j])
        check += gradient[j]
    native.release(memory)
    result[0] = total
    return 0 if worked and abs(total + check) < math.inf else 1


def _parameters(dimension: int, width: int, z: Any, outputs: Any, header: Any) -> int:
    u = native.allocate(header[SIZE] + 3 * header[SHARED])
    _place(header, z, u, advance(u, header[SIZE]))
    worked = call_kernel(header[CODE], VALUES, u, outputs, outputs, integers_at(header[TABLE]))
    native.release(u)
    header[DRAWN] += 1
    return 0 if worked else -1


def entry_points() -> tuple[int, int]:
    """The addresses of the log density of z, and of the map from z to the parameters."""
    size, doubles = types.uint64, [DOUBLES] * 2
    signatures = {
        _log_density: types.int64(size, *doubles, DOUBLES, INTEGERS),
        _parameters: types.int64(size, size, *doubles, INTEGERS),
    }
    first, second = (
        native.compiled(function.__name__, partial(_compile, function, signature)).address
        for function, signature in signatures.items()
    )
    return first, second


def _compile(function: Any, signature: Any) -> tuple[Any, None]:
    return numba.cfunc(signature, error_model="numpy")(function), None

"""Let the main predictor's effects follow the predictor of a spread, as in ``sigma ~ s(x)``.

`effects` holds each row's information at its value at the mode. But where a curve rests on a few
rows, as at the end of the data, it is only as certain as their sigma is small, and that is
uncertain too. The two make a funnel, in which NUTS diverges.

A row has a *direction* among the standardised effects: the one that moves its main predictor. If
the rows there supply a share H of the precision, and their information is r times that at the mode,
the sd in that direction is ``(1 - H + H r) ** -0.5`` times as large (Sherman and Morrison 1950,
Ann. Math. Stat. 21). So each row in turn stretches its direction by the power of that factor which
is its own part of H. This only picks the coordinates: the posterior stays exact.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import types

from bayes_models.compile.machine_code import Code, compiled, from_python
from bayes_models.compile.memory import (
    Doubles,
    add_multiple,
    advance,
    allocate,
    call,
    dot,
    numba_type,
    pack,
    release,
)
from bayes_models.compile.routine import Routine, signature
from bayes_models.inputs.rows import Array

#: It is done for at most this many effects, rows times effects, and rows that are followed.
MOST_EFFECTS, MOST_CELLS, _MOST_ROWS = 300, 5_000_000, 300
#: By the sd of the log of its stretch: one row that makes a funnel, and one that is left out.
_FUNNEL, _NEGLIGIBLE = 0.1, 0.003


class Stretch(NamedTuple):
    """What one row does."""

    #: A unit vector, and the gradient of log r. No effect has a part in both.
    direction: Doubles
    log_ratio: Doubles
    #: H, and the row's own leverage over H.
    share: float
    power: float


class _Table(NamedTuple):
    routine: int
    table: int
    shared: int
    size: int
    #: The output that holds the log Jacobian. If it is the first, the gradient follows it.
    jacobian_at: int
    stretch_count: int
    stretches: list[Stretch]


def stretches_for(slopes: Array, log_ratios: Array, weights: Array) -> list[Stretch]:
    """There are none unless there is a funnel.

    ``slopes`` and ``log_ratios`` are the gradients of each row's main predictor and of the log of
    its information, ``weights``, as (row, standardised effect).
    """
    sds = np.linalg.norm(slopes, axis=1)
    leverages = np.minimum(weights * sds**2, 0.98)
    importance = np.nan_to_num(leverages * np.linalg.norm(log_ratios, axis=1) / 2, posinf=0)
    if importance.max() < _FUNNEL:
        return []
    information = slopes.T @ (weights[:, None] * slopes)
    found = []
    for i in np.argsort(-importance)[: min(np.sum(importance > _NEGLIGIBLE), _MOST_ROWS)]:
        direction = slopes[i] / sds[i]
        share = min(direction @ information @ direction, 0.98)
        found.append(Stretch(direction, log_ratios[i], share, leverages[i] / share))
    return found


def stretched(routine: Routine, stretches: list[Stretch], shared: int, jacobian_at: int) -> Routine:
    """A density's or its outputs' routine, after the stretches of its latent coordinates."""
    size, inner = len(stretches[0].direction), (routine.code.address, routine.table.address)
    table = pack(_Table(*inner, shared, size, jacobian_at, len(stretches), stretches))
    table.kept.append(routine)
    return Routine(_code(), table, routine.width)


def _code() -> Code:
    kind = signature(types.CPointer(numba_type(_Table)))
    return compiled("stretch", lambda: from_python(_stretch, kind))


def _stretch(u: Doubles, out: Doubles, tables: list[_Table]) -> int:
    table = tables[0]
    size, count = table.size, table.stretch_count
    moved = allocate(table.shared + size + 3 * count, 8)
    add_multiple(moved, 1.0, u, table.shared + size)
    z = advance(moved, table.shared)
    # For each row its factor, and the derivatives in log r of that factor's log and of the move.
    kept, log_jacobian = advance(z, size), 0.0
    for i in range(count):
        row = table.stretches[i]
        of_rows = row.share * math.exp(dot(row.log_ratio, z, size))
        log_factor = -row.power / 2 * math.log(1 - row.share + of_rows)
        factor, along = math.exp(log_factor), dot(row.direction, z, size)
        add_multiple(z, (factor - 1) * along, row.direction, size)
        log_jacobian += log_factor
        slope = -row.power / 2 * of_rows / (1 - row.share + of_rows)
        kept[3 * i], kept[3 * i + 1] = factor, slope
        kept[3 * i + 2] = slope * factor * along

    worked = call(table.routine, moved, out, table.table)
    out[table.jacobian_at] += log_jacobian
    if table.jacobian_at == 0:
        gradient = advance(out, 1 + table.shared)
        for i in range(count - 1, -1, -1):
            row = table.stretches[i]
            d_along = dot(row.direction, gradient, size)
            add_multiple(gradient, (kept[3 * i] - 1) * d_along, row.direction, size)
            add_multiple(gradient, kept[3 * i + 1] + kept[3 * i + 2] * d_along, row.log_ratio, size)
    release(moved)
    return worked

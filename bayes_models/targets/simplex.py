"""Stick-breaking: a simplex of K shares from K - 1 coordinates, each the logit of a share of what
the earlier ones left. Under a Dirichlet distribution these are independent.

A builder's graph takes the logs of the shares. This step, compiled once, comes before it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import types

from bayes_models.compile.machine_code import compiled, from_python
from bayes_models.compile.memory import (
    Doubles,
    Integers,
    advance,
    allocate,
    call,
    numba_type,
    pack,
    release,
)
from bayes_models.compile.routine import Routine, signature

#: What an input of the graph is: a coordinate itself, a share with a coordinate, or a last share.
_PLAIN, _SHARE, _LAST = range(3)


class _Inner(NamedTuple):
    routine: int
    table: int
    input_count: int
    coordinate_count: int
    roles: Integers
    is_density: int


def on_coordinates(
    inner: Routine, lengths: Sequence[int], is_simplex: Sequence[bool], *, is_density: bool
) -> Routine:
    """A routine whose free vectors have these lengths, as one of the coordinates."""
    if not any(is_simplex):
        return inner
    roles = [
        role
        for length, simplex in zip(lengths, is_simplex, strict=True)
        for role in ([_SHARE] * (length - 1) + [_LAST] if simplex else [_PLAIN] * length)
    ]
    counts = len(roles), len(roles) - sum(is_simplex)
    table = pack(
        _Inner(inner.code.address, inner.table.address, *counts, np.array(roles), is_density)
    )
    table.kept.append(inner)
    kind = signature(types.CPointer(numba_type(_Inner)))
    code = compiled("stick breaking", lambda: from_python(_break_sticks, kind))
    return Routine(code, table, 1 + counts[1] if is_density else inner.width)


def _break_sticks(u: Doubles, out: Doubles, table: list[_Inner]) -> int:
    inner = table[0]
    x = allocate(2 * inner.input_count + 1, 8)
    found, log_left, j = advance(x, inner.input_count), 0.0, 0
    for i in range(inner.input_count):
        if inner.roles[i] == _LAST:
            x[i], log_left = log_left, 0.0
            continue
        x[i] = u[j]
        if inner.roles[i] == _SHARE:
            rest = math.log1p(math.exp(-abs(u[j])))
            x[i] = log_left - rest + (u[j] if u[j] < 0 else 0.0)
            log_left -= rest + (u[j] if u[j] > 0 else 0.0)
        j += 1
    worked = call(inner.routine, x, found if inner.is_density else out, inner.table)
    if inner.is_density:
        # Backwards. A coordinate moves its own share, and all the later ones together.
        out[0], later = found[0], 0.0
        for back in range(inner.input_count):
            i = inner.input_count - 1 - back
            own = found[1 + i]
            if inner.roles[i] == _LAST:
                later = own
                continue
            j -= 1
            out[1 + j] = own
            if inner.roles[i] == _SHARE:
                out[1 + j] = own / (1 + math.exp(u[j])) - later / (1 + math.exp(-u[j]))
                later += own
    release(x)
    return worked

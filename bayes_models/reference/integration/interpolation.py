"""A Chebyshev series that stands in for a costly log likelihood.

With many rows a log likelihood is nearly quadratic, so a few hundred evaluations do for the million
that quadrature needs. See Trefethen (2013), Approximation Theory and Approximation Practice.
"""

from functools import partial
from itertools import product

import numpy as np
from numpy.polynomial import chebyshev

from bayes_models.inputs.rows import Array
from bayes_models.reference.integration.optimisers import LogDensity, Mode

#: By dimension, the size below which the last terms of a series must fall.
_TOLERANCE = {2: 1e-8, 3: 1e-4}
#: On the box's surface, the log posterior must be this far below the mode.
_DROP = 22


def interpolated(likelihood: LogDensity, posterior: LogDensity, mode: Mode) -> LogDensity | None:
    """The series on a box that holds the whole posterior. None if there is no such series."""
    size = len(mode.centre)
    lattice = np.array(list(product(np.linspace(-1, 1, 5), repeat=size)))
    surface = lattice[np.abs(lattice).max(axis=1) == 1]
    for standard_deviations in (7.5, 10.0, 14.0):
        box = standard_deviations * mode.axes
        if posterior(mode.centre + surface @ box.T).max() < mode.height - _DROP:
            break
    else:
        return None
    for terms in (7, 11, 17, 25):
        nodes = chebyshev.chebpts1(terms)
        points = np.array(list(product(nodes, repeat=size)))
        series = likelihood(mode.centre + points @ box.T).reshape([terms] * size)
        to_coefficients = np.linalg.inv(chebyshev.chebvander(nodes, terms - 1))
        for _ in range(size):
            series = np.tensordot(series, to_coefficients, (0, 1))
        last = max(np.abs(series.take([-2, -1], axis)).max() for axis in range(size))
        if last < _TOLERANCE[size] + 1e-14 * abs(mode.height):
            return partial(_series_at, series, mode.centre, np.linalg.inv(box))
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

"""Faults in the sampler's changes of variables, each with a fit that goes through it."""

from contextlib import contextmanager
from types import SimpleNamespace
from unittest import mock

import numba
import numpy as np
from numba import types

from bayes_models.compile.memory import DOUBLES, call
from bayes_models.sampling import transport, transport_code
from bayes_models.targets.regression_priors import RegressionPriors


@contextmanager
def one_component_too_heavy():
    """The volume of one mode's component is overstated."""

    def component(**fields):
        last = fields["threshold"] == np.inf
        return right(**{**fields, "log_scale": fields["log_scale"] + 0.01 * last})

    right = transport.Component
    with mock.patch.object(transport, "Component", component):
        yield


@contextmanager
def spline_without_its_jacobian():
    """The draws go through the spline, but the density leaves out its slope."""
    right, kinds = transport_code.displacement_code().address, [DOUBLES, DOUBLES, types.int64]

    @numba.cfunc(types.int64(*kinds))
    def flat_slopes(z, out, table):
        """For one dimension, where the slope and its change follow u and the component."""
        worked = call(right, z, out, table)
        out[2], out[3] = 1.0, 0.0
        return worked

    wrong = SimpleNamespace(address=flat_slopes.address)
    with mock.patch.object(transport_code, "displacement_code", return_value=wrong):
        yield


@contextmanager
def effects_without_their_determinant():
    """One level too few in the determinant of the effects' prior, as if it were a Jacobian."""

    def precision(self, term):
        slots = right(self, term)
        self._roots[term.effects[0]][0, 0].add_log_to_density(1)
        return slots

    right = RegressionPriors.precision
    with mock.patch.object(RegressionPriors, "precision", precision):
        yield


_TWO_PEAKS = {"mu": "Mixture([.5, .5], [Normal(-5, .1), Normal(5, .1)])"}
_GROUPS = {"y": np.sin(np.arange(40)) + np.arange(40) % 8, "g": np.arange(40) % 8}

#: Each fault, and the model and arguments of a fit.
WRONG_TRANSPORTS = {
    "spline_without_its_jacobian": (spline_without_its_jacobian, "binomial", {"y": 0, "n": 20}),
    "one_component_too_heavy": (
        one_component_too_heavy,
        "normal",
        {"y": [-1, 0, 1, 0], "priors": _TWO_PEAKS},
    ),
    "effects_without_their_determinant": (
        effects_without_their_determinant,
        "linear",
        {"formula": "y ~ (1 | g)", "data": _GROUPS},
    ),
}

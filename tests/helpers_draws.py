"""Fits made without NUTS, for testing what is worked out from draws."""

import numpy as np

from bayes_models.api.fitted import Fit
from bayes_models.problem.preparation import prepare
from bayes_models.sampling.run import Diagnostics, Run

CHAINS, DRAWS = 2, 200


def with_draws(model, *, data=None, priors=None, by=None, **inputs):
    """A fit whose draws are arbitrary values of the right shapes and supports."""
    problem, rng = prepare(model, inputs, data=data, priors=priors, by=by), np.random.default_rng(0)
    return Fit(problem, [_run(problem, rng) for _ in problem.split()], seed=1)


def _run(problem, rng):
    draws = {}
    for name, parameter in problem.parameters.items():
        shape = (CHAINS, DRAWS, *([parameter.size] if parameter.axes else []))
        normals = rng.normal(0.2, 0.1, shape)
        draws[name] = np.exp(normals) if parameter.support == "positive" else normals
        if parameter.support == "unit":
            draws[name] = 1 / (1 + np.exp(normals))
        if parameter.support == "ordered":
            draws[name] = np.exp(normals).cumsum(axis=-1)
    for name, parameter in problem.parameters.items():
        if parameter.source:
            draws[name] = draws[parameter.source] ** parameter.power
    stats = {"diverging": np.zeros((CHAINS, DRAWS), bool)}
    diagnostics = Diagnostics([], True, 1.0, CHAINS * DRAWS, 0, 1)
    return Run(draws, None, stats, {}, diagnostics, None)

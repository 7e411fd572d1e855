"""The density check: the sampled log density minus the reference's must be one constant.

It sees errors far too small for any number of draws to show.
"""

import numpy as np

from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.problem import Problem
from bayes_models.reference.density import log_likelihood, log_prior
from bayes_models.sampling.run import Probes

#: Beyond this many rows the reference's own summary of them stands in, if it has one.
MOST_RAW_ROWS = 2_000
_TOLERANCE = 1e-6
_SHAKES = 3


def density_mismatch(problem: Problem, probes: Probes) -> float | None:
    """By how much the difference varies if rounding cannot explain it, else 0. None if unknown."""
    count = len(probes.log_density)
    if not count:
        return None
    # Moving the parameters in their last digits shows how much rounding can matter.
    rng = np.random.default_rng(0)
    values = {}
    for name in problem.sampled:
        x = probes.values[name]
        shaken = [x + 4 * np.spacing(x) * rng.choice([-1, 1], x.shape) for _ in range(_SHAKES)]
        values[name] = np.concatenate([x, *shaken])
    reference, *others = _log_density(problem, values).reshape(-1, count)
    rounding = np.abs(others - reference).max(axis=0) + 1e-13 * np.abs(reference)
    slack = _TOLERANCE + 4 * (rounding + probes.error)
    difference = probes.log_density - reference
    usable = np.isfinite(difference) & (slack < 0.5)
    if usable.sum() < 3:
        return None
    difference, slack = difference[usable], slack[usable]
    return (
        float(np.ptp(difference))
        if (difference - slack).max() > (difference + slack).min()
        else 0.0
    )


def _log_density(problem: Problem, values: Values) -> Array:
    recovers = any(parameter.role == "recovered" for parameter in problem.parameters.values())
    raw = not (recovers or problem.streamed or problem.rows.count > MOST_RAW_ROWS)
    return log_prior(problem, values) + log_likelihood(problem, values, raw=raw)

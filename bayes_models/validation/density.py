"""The density check: the sampled log density minus the reference's must be one constant.

It sees errors far too small for any number of draws to show. The sampler supplies its density at a
few points, the `Probes`, and the only tolerance is what rounding can explain.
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
#: How many times each point is moved in its last digits.
_PERTURBATIONS = 3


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
        moved = [
            x + 4 * np.spacing(x) * rng.choice([-1, 1], x.shape) for _ in range(_PERTURBATIONS)
        ]
        values[name] = np.concatenate([x, *moved])
    reference, *others = _log_density(problem, values).reshape(-1, count)
    rounding = np.abs(others - reference).max(axis=0) + 1e-13 * np.abs(reference)
    slack = _TOLERANCE + 4 * (rounding + probes.error)
    difference = probes.log_density - reference
    likely = (probes.log_density > probes.log_density.max() - 20) & (probes.error < 1e-4)
    if (likely & np.isneginf([reference, *others]).all(axis=0)).any():
        return np.inf
    usable = np.isfinite(difference) & (slack < 0.5)
    if usable.sum() < 3:
        return None
    difference, slack = difference[usable], slack[usable]
    one_constant_fits = (difference - slack).max() <= (difference + slack).min()
    return 0.0 if one_constant_fits else float(np.ptp(difference))


def _log_density(problem: Problem, values: Values) -> Array:
    """From the raw rows where it can be, so that a fault in both sides' reductions shows."""
    recovers = any(parameter.role == "recovered" for parameter in problem.parameters.values())
    raw = not (recovers or problem.streamed or problem.rows.count > MOST_RAW_ROWS)
    return log_prior(problem, values) + log_likelihood(problem, values, raw=raw)

"""The textbook updates. Each takes a prior and totals, and gives None if it is not conjugate.

See Gelman et al., Bayesian Data Analysis, third edition, chapters 2 and 3. A total is one number,
or one for each group of ``by=``.
"""

from collections.abc import Callable, Mapping

import numpy as np
import scipy
from scipy.special import betaln, gammaln, xlogy

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.priors import Prior
from bayes_models.reference.distributions.base import Closed
from bayes_models.reference.solution import Solution

#: The distribution of a new row's outcome, from the posterior's two arguments.
type Predictive = Callable[[Array, Array, Rows], Closed | None]


def beta_update(
    prior: Prior, successes: Array, failures: Array, predictive: Predictive
) -> Solution | None:
    """``theta ** successes * (1 - theta) ** failures``."""
    if prior.family == "Uniform" and prior.support == (0, 1):
        a0, b0 = 1.0, 1.0
    elif prior.family == "Beta":
        a0, b0 = prior["alpha"], prior["beta"]
    else:
        return None
    a, b = a0 + successes, b0 + failures
    return Solution(
        {"theta": Closed(scipy.stats.beta, a, b)},
        log_integral=betaln(a, b) - betaln(a0, b0),
        predictive=lambda new: predictive(a, b, new),
    )


def as_gamma(prior: Prior) -> tuple[float, float] | None:
    """Shape and rate, the improper limits included."""
    match prior.family:
        case "Gamma":
            return prior["alpha"], prior["beta"]
        case "Exponential":
            return 1.0, prior["lam"]
        case "Power":
            return prior["exponent"] + 1, 0.0
        case "HalfFlat":
            return 1.0, 0.0
    return None


def log_gamma_integral(shape: Array | float, rate: Array | float) -> Array:
    """The log of the integral of ``x ** (shape - 1) * exp(-rate * x)``."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return gammaln(shape) - shape * np.log(rate)


def gamma_update(
    prior: Prior, events: Array, exposure: Array, predictive: Predictive
) -> Solution | None:
    """``rate ** events * exp(-rate * exposure)`` over its maximum."""
    if (start := as_gamma(prior)) is None:
        return None
    shape, rate = start[0] + events, start[1] + exposure
    top = np.where(exposure > 0, xlogy(events, events) - xlogy(events, exposure) - events, 0)
    return Solution(
        {"rate": Closed(scipy.stats.gamma, shape, scale=1 / rate)},
        log_integral=log_gamma_integral(shape, rate) - log_gamma_integral(*start) - top,
        predictive=lambda new: predictive(shape, rate, new),
    )


def as_inverse_gamma(priors: Mapping[str, Prior]) -> tuple[float, float] | None:
    """Shape and scale for ``sigma2``, also from a power law on it or on ``sigma``."""
    prior = priors.get("sigma2") or priors["sigma"]
    if prior.family == "InverseGamma" and "sigma2" in priors:
        return prior["alpha"], prior["beta"]
    if prior.proper:
        return None
    exponent = prior["exponent"] if prior.family == "Power" else 0.0
    return -(exponent + 1) / (1 if "sigma2" in priors else 2), 0.0


def as_normal_given_variance(prior: Prior) -> tuple[float, float] | None:
    """Mean and prior sample size, which for a flat prior is zero."""
    if prior.family == "NormalGivenVariance":
        return prior["mu"], prior["kappa"]
    return (0.0, 0.0) if prior.family == "Flat" else None


def draw_given_variance(
    variance: Closed, locate: Callable[[Array, np.random.Generator], Values]
) -> Callable[[int, np.random.Generator], Values]:
    """Joint draws: the inverse gamma variance, then ``locate(sigma, rng)``."""

    def sampler(size: int, rng: np.random.Generator) -> Values:
        # SciPy would invert the distribution function, which is far slower.
        sigma2 = variance.kwds["scale"] / rng.gamma(variance.args[0], size=size)
        return {"sigma2": sigma2, "sigma": np.sqrt(sigma2), **locate(np.sqrt(sigma2), rng)}

    return sampler


def sum_of_log_rising(x: Array, counts: Array) -> Array:
    """For each x, ``log(x (x + 1) ... (x + count - 1))`` summed over the counts.

    By the beta function, which keeps its digits for a large x.
    """
    counts, times = np.unique(counts[counts > 0], return_counts=True)
    return (gammaln(counts) - betaln(x[:, None], counts)) @ times

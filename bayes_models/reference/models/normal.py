"""Normal measurements. Normal-inverse-gamma is conjugate, and predicts by the Student t."""

from collections.abc import Mapping

import numpy as np
import scipy

from bayes_models.inputs.rows import BY, Array, Rows
from bayes_models.parameters import Values
from bayes_models.priors import Prior
from bayes_models.reference import Guess, Summary
from bayes_models.reference.conjugate import (
    as_inverse_gamma,
    as_normal_given_variance,
    draw_given_variance,
    log_gamma_integral,
)
from bayes_models.reference.distributions.base import Closed
from bayes_models.reference.solution import Solution
from bayes_models.reference.tails import (
    Given,
    Moments,
)


def outcome(rows: Rows, values: Values) -> Closed:
    return Closed(scipy.stats.norm, values["mu"], values["sigma"])


def summarise(rows: Rows) -> Summary:
    return describe(rows, rows["y"])


def describe(rows: Rows, y: Array, weights: Array | float = 1.0, within: str = BY) -> Summary:
    """The size, centre and scatter of weighted values, by two passes with a correction."""
    size = rows.total(weights, within)
    divisor = np.maximum(size, 1e-300)
    centre = rows.total(weights * y, within) / divisor
    centre = centre + rows.total((y - rows.each(centre, within)) * weights, within) / divisor
    scatter = rows.total((y - rows.each(centre, within)) ** 2 * weights, within)
    return {"size": size, "centre": centre, "scatter": scatter}


def merge(a: Summary, b: Summary) -> Summary:
    """Each batch's scatter, plus that of its centre about the common one."""
    size = a["size"] + b["size"]
    from_a = a["centre"] + (b["centre"] - a["centre"]) * (b["size"] / np.maximum(size, 1e-300))
    centre = np.where(a["size"] > 0, from_a, b["centre"])[()]
    scatter = sum(x["scatter"] + x["size"] * np.square(x["centre"] - centre) for x in (a, b))
    return {"size": size, "centre": centre, "scatter": scatter}


def log_likelihood(summary: Summary, values: Values) -> Array:
    scatter = summary["scatter"] + summary["size"] * np.square(values["mu"] - summary["centre"])
    return -(summary["size"] * np.log(values["sigma2"]) + scatter / values["sigma2"]) / 2


def variance_tails(scatter: Array | float, size: Array, free: int, flat: int) -> Summary:
    """For ``size`` rows and ``free`` means, of which ``flat`` have an improper prior."""
    return {"sigma2": (np.where(scatter > 0, np.inf, (free - size) / 2), (flat - size) / 2)}


def tails(summary: Summary, priors: Mapping[str, Prior]) -> Summary:
    return variance_tails(summary["scatter"], summary["size"], 1, not priors["mu"].proper)


def tail_indexes(given: Given) -> Moments:
    mu = given.location("mu", "sigma")
    noise = given.parameters["sigma"].times_noise()
    return Moments({"mu": mu}, expected=mu, outcome=mu.plus(noise))


def starts(summary: Summary) -> list[Guess]:
    return [{"mu": summary["centre"], "sigma2": summary["scatter"] / summary["size"] or 1.0}]


def posterior(summary: Summary, priors: Mapping[str, Prior]) -> Solution | None:
    location, spread = as_normal_given_variance(priors["mu"]), as_inverse_gamma(priors)
    if location is None or spread is None:
        return None
    both = merge({"centre": location[0], "size": location[1], "scatter": 0.0}, summary)
    mean, kappa = both["centre"], both["size"]
    shape = spread[0] + (summary["size"] - (location[1] == 0)) / 2
    scale = spread[1] + both["scatter"] / 2
    variance = Closed(scipy.stats.invgamma, shape, scale=scale)
    with np.errstate(divide="ignore", invalid="ignore"):
        log_integral = log_gamma_integral(shape, scale) - log_gamma_integral(*spread)
        log_integral += np.log(location[1] / kappa) / 2

    def student(size: Array) -> Closed:
        return Closed(scipy.stats.t, 2 * shape, loc=mean, scale=np.sqrt(scale / shape * size))

    return Solution(
        {"mu": student(1 / kappa), "sigma2": variance},
        log_integral=log_integral,
        sampler=draw_given_variance(
            variance, lambda sigma, rng: {"mu": rng.normal(mean, sigma / np.sqrt(kappa))}
        ),
        predictive=lambda new: student(1 + 1 / kappa),
    )

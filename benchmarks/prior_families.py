"""The prior study's cases for the families of `benchmarks.scipy_families`."""

import numpy as np
from scipy import special

from benchmarks.prior_tools import (
    Case,
    Estimate,
    between,
    is_nearly_quadratic,
    log_linear,
    maximise,
)
from benchmarks.scipy_families import FAMILIES

#: The range of each family's parameter of spread.
SPREADS = {
    "nbinom": (0.2, 300),
    "gamma": (0.2, 1e4),
    "lognorm": (0.01, 4),
    "weibull_min": (0.3, 50),
    "beta": (2, 3000),
    "betabinom": (1, 1000),
}


def _truth(family, eta, rng):
    """The predictor at some level, the parameter of spread, and the rows' size."""
    spread = between(rng, *SPREADS[family.dist.name]) if family.spread else 1.0
    if family.size == "exposure":
        exposure = between(rng, 1e-3, 1e9)
        mean = max(spread, 1) * between(rng, 0.5, 50)
        return eta + np.log(mean / exposure), spread, exposure
    if family.spread != "concentration":
        return eta + rng.uniform(-15, 15), spread, 1
    # A rare event needs many trials, and a greater concentration to vary as much.
    rarity = rng.choice([1, between(rng, 1, 1e4)])
    trials = int(rarity * max(spread, 5) * between(rng, 1, 20))
    return (eta / 2 - np.log(rarity)) * rng.choice([-1, 1]), spread * rarity, trials


def case(model, rng):
    """Half of the cases with zeros give them the outcome's formula too."""
    family = FAMILIES[model]
    regression, eta = log_linear(rng, 1000)
    columns, k, count = regression.columns, regression.width, len(eta)
    has_formula = bool(family.zeros) and rng.random() < 0.5
    log_odds = rng.uniform(-2.5, 3) + has_formula * rng.uniform(-1.5, 1.5) * eta
    eta, spread, size = _truth(family, eta, rng)
    zero_columns = columns if has_formula else np.ones((count, int(bool(family.zeros))))

    def values_at(point):
        values = {family.spread: np.exp(point[-1])}
        if family.zeros:
            values["zero"] = special.expit(zero_columns @ point[k : k + zero_columns.shape[1]])
        return values

    truth = [columns.T @ eta / count, zero_columns.T @ log_odds / count]
    truth = np.concatenate([*truth, [np.log(spread)] * bool(family.spread)])
    y = family.draw(eta, values_at(truth), size, rng)
    data, inputs, running = {}, {family.size: size} if family.size else {}, np.zeros(count, bool)
    if family.censored:
        end = np.quantile(y, min(between(rng, 0.03, 2), 1))
        y, running = np.minimum(y, end), y > end
        data["running"], inputs["censored"] = running, "running"

    # A count above a hurdle says something only if it is more than the least that it could be.
    events = (y > (family.discrete and family.zeros == "hurdle")) & ~running
    kinds = [events, *([y == 0] if has_formula else []), *([y < size] if "n" in inputs else [])]
    if not all(regression.has_enough(1.0 * each) for each in kinds):
        return None
    if (family.zeros and np.sum(y == 0) < 10) or (model == "beta_regression" and y.max() == 1):
        return None

    def log_likelihood(point):
        return family.log_likelihood(y, columns @ point[:k], values_at(point), size, running).sum()

    steps, height = 0.01 * np.eye(len(truth)), log_likelihood(truth)
    bends = [2 * height - log_likelihood(truth + h) - log_likelihood(truth - h) for h in steps]
    if not np.all(np.greater(bends, 0) & np.isfinite(bends)):
        return None
    best, covariance = maximise(log_likelihood, truth, 0.01 / np.sqrt(bends))
    if not is_nearly_quadratic(log_likelihood, best, covariance):
        return None

    found = regression.case(best, covariance, {"y": y, **data}, inputs)
    call, estimates, errors = found.call, found.estimates, np.sqrt(np.diag(covariance))
    if family.spread:
        estimates[family.spread] = Estimate(best[-1], errors[-1], logged=True)
    if has_formula:
        of_zero = regression.case(best[k:], covariance[k:, k:], {}).estimates
        estimates |= {f"zero_{name}": each for name, each in of_zero.items()}
        call["formula"] = [call["formula"], call["formula"].replace("y ~", "zero ~")]
    elif family.zeros == "hurdle":
        estimates["zero_Intercept"] = Estimate(best[k], errors[k])
        call["formula"] = [call["formula"], "zero ~ 1"]
    elif family.zeros:
        zero = special.expit(best[k])
        estimates["zero"] = Estimate(zero, zero * (1 - zero) * errors[k])
    return Case(call, estimates)

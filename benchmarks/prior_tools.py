"""What the prior study's cases are made with: awkward predictors, and maximum likelihood."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import optimize, stats
from statsmodels.tools.numdiff import approx_fprime, approx_hess

#: Data are informative with this many events for each parameter, and as many non-events.
EVENTS = 10


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float
    #: Whether these are of the parameter's logarithm.
    logged: bool = False


@dataclass(frozen=True)
class Case:
    #: The arguments of ``bm.fit``.
    call: dict
    estimates: dict[str, Estimate]


def between(rng, low, high, size=None):
    """Evenly spread over the orders of magnitude."""
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def rows(rng, low=30, high=3000):
    return int(between(rng, low, high))


def maximise(log_likelihood, start, scales):
    """The maximum and its covariance. ``scales`` are rough standard errors."""

    def cost(steps):
        return -log_likelihood(start + steps * scales)

    def slope(steps):
        # Log likelihoods of large counts carry rounding errors, which a small step would magnify.
        return approx_fprime(steps, cost, epsilon=0.1, centered=True)

    steps = optimize.minimize(cost, np.zeros(len(start)), jac=slope, options={"gtol": 0.01}).x
    curvature = approx_hess(steps, cost, epsilon=0.1)
    is_peak = np.isfinite(curvature).all() and np.linalg.eigvalsh(curvature)[0] > 0
    if not is_peak or slope(steps) @ np.linalg.solve(curvature, slope(steps)) > 0.01:
        return start, np.full((len(start), len(start)), np.nan)
    return start + steps * scales, np.linalg.inv(curvature) * np.outer(scales, scales)


def is_nearly_quadratic(log_likelihood, best, covariance):
    """Whether standard errors describe the likelihood, as they do not if one row holds a slope.

    Three standard errors along any parameter, a quadratic has fallen by 4.5. This asks for at least
    half of that, and at most three times.
    """
    steps = 3 * covariance / np.sqrt(np.diag(covariance))[:, None]
    falls = [log_likelihood(best) - log_likelihood(best + step) for step in [*steps, *-steps]]
    return all(4.5 / 2 < fall < 4.5 * 3 for fall in falls)


def predictors(rng, count, steepest):
    """One to three columns, and their sum on the link's scale, whose median is zero."""
    columns, eta = {}, np.zeros(count)
    for name in ["a", "b", "c"][: rng.integers(1, 4)]:
        shapes = ["normal", "lognormal", "student", "years", "rare", *["collinear"] * len(columns)]
        match rng.choice(shapes):
            case "normal":
                x = rng.normal(size=count)
            case "lognormal":
                x = rng.lognormal(0, rng.uniform(1, 2.5), count)
            case "student":
                x = rng.standard_t(2, count)
            case "years":
                x = rng.integers(2010, 2024, count).astype(float)
            case "rare":
                x = rng.permutation(np.arange(count) < max(0.03 * count, 20)).astype(float)
            case "collinear":
                x = columns["a"] + rng.normal(
                    0, between(rng, 1e-3, 0.2) * columns["a"].std(), count
                )
        spread = stats.iqr(x) or 1.0
        slope = rng.choice([-1, 0, 1, 1]) * between(rng, 0.1, steepest) / spread
        eta += slope * (x - np.median(x))
        offset = rng.choice([0, 0, 1e4]) * spread
        columns[name] = (x + offset) * rng.choice([1, 1, 1e-6, 1e6])
    return pd.DataFrame(columns), eta - np.median(eta)


class Regression:
    """A table's columns made orthogonal, on which any optimiser does well."""

    def __init__(self, table):
        self.table = table
        matrix = np.column_stack([np.ones(len(table)), table])
        sizes = np.abs(matrix).max(axis=0)
        basis, triangle = np.linalg.qr(matrix / sizes)
        self.columns = basis * np.sqrt(len(table))
        self.back = np.linalg.inv(triangle) * np.sqrt(len(table)) / sizes[:, None]
        self.width = matrix.shape[1]

    def has_enough(self, events):
        """Events for each coefficient, and in each class of a yes/no column."""
        binary = [x for _, x in self.table.items() if x.nunique() == 2]
        classes = [events[x == level].sum() for x in binary for level in x.unique()]
        return events.sum() >= EVENTS * self.width and min(classes, default=np.inf) >= EVENTS / 2

    def case(self, best, covariance, data, inputs=(), positive=()):
        """``best`` has the coefficients, and then the logarithms of the parameters ``positive``."""
        k = self.width
        values = self.back @ best[:k]
        errors = np.sqrt(np.diag(self.back @ covariance[:k, :k] @ self.back.T))
        labels = ["Intercept", *self.table]
        estimates = dict(zip(labels, map(Estimate, values, errors, strict=True), strict=True))
        for i, name in enumerate(positive, k):
            estimates[name] = Estimate(best[i], np.sqrt(covariance[i, i]), logged=True)
        call = {"formula": f"y ~ {' + '.join(self.table)}", "data": self.table.assign(**data)}
        return Case({**call, **dict(inputs)}, estimates)

    def glm(self, outcome, family, eta, **options):
        """Started at the true ``eta``. None unless it converges to a nearly quadratic peak."""
        start = self.columns.T @ eta / len(eta)
        model = sm.GLM(outcome, self.columns, family, **options)
        try:
            found = model.fit(start_params=start)
        except ValueError:
            return None
        best, covariance = found.params, found.cov_params()
        is_sound = found.converged and is_nearly_quadratic(model.loglike, best, covariance)
        return (best, covariance) if is_sound else None


def log_linear(rng, most=3000):
    """Columns, and a log rate whose range is at most 12."""
    table, eta = predictors(rng, rows(rng, 60, most), steepest=5)
    return Regression(table), eta * min(1, 12 / (np.ptp(eta) or 1))

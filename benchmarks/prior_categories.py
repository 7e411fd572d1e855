"""The prior study's cases for the families whose outcome is a category."""

import numpy as np
import statsmodels.api as sm
from scipy import linalg, special

from benchmarks.prior_tools import (
    EVENTS,
    Case,
    Estimate,
    Regression,
    between,
    is_nearly_quadratic,
    maximise,
    predictors,
    rows,
)


def ordinal(rng):
    """Three to seven categories, whose shares differ up to thirtyfold."""
    table, eta = predictors(rng, rows(rng, 200, 3000), steepest=10)
    latent, shares = eta + rng.logistic(size=len(eta)), between(rng, 1, 30, rng.integers(3, 8))
    cutpoints = np.quantile(latent, shares.cumsum()[:-1] / shares.sum())
    y, regression = np.digitize(latent, cutpoints), Regression(table)
    columns, slopes = regression.columns[:, 1:], regression.width - 1
    if np.bincount(y).min() < EVENTS or not all(map(regression.has_enough, (y > 0, y < y.max()))):
        return None

    def log_likelihood(point):
        ends, centred = np.r_[-np.inf, point[slopes:], np.inf], columns @ point[:slopes]
        return np.log(special.expit(ends[y + 1] - centred) - special.expit(ends[y] - centred)).sum()

    start = np.append(columns.T @ eta / len(y), cutpoints - eta.mean())
    best, covariance = maximise(log_likelihood, start, np.full(len(start), 2 / np.sqrt(len(y))))
    if not is_nearly_quadratic(log_likelihood, best, covariance):
        return None
    # The orthogonal columns hold some of an intercept, which the cutpoints take up.
    back = linalg.block_diag(regression.back[1:, 1:], np.eye(len(cutpoints)))
    back[slopes:, :slopes] = -regression.back[0, 1:]
    labels = [*table, *(f"cutpoint[{k}|{k + 1}]" for k in range(len(cutpoints)))]
    estimates = map(
        Estimate, back @ best, np.sqrt(np.diag(back @ covariance @ back.T)), strict=True
    )
    call = {"formula": f"y ~ {' + '.join(table)}", "data": table.assign(y=y)}
    return Case(call, dict(zip(labels, estimates, strict=True)))


def categorical(rng):
    table, eta = predictors(rng, rows(rng, 300, 3000), steepest=5)
    count, regression = rng.integers(3, 5), Regression(table)
    etas = np.outer(eta, rng.uniform(-1, 1, count)) + rng.uniform(-1.5, 1.5, count)
    y = np.argmax(etas + rng.gumbel(size=etas.shape), axis=1)
    if not all(regression.has_enough(y == k) for k in range(count)):
        return None
    model = sm.MNLogit(y, regression.columns)
    start = regression.columns.T @ (etas[:, 1:] - etas[:, :1]) / len(y)
    best, covariance = maximise(
        model.loglike, start.T.ravel(), np.full(start.size, 2 / np.sqrt(len(y)))
    )
    if not is_nearly_quadratic(model.loglike, best, covariance):
        return None
    estimates, width = {}, regression.width
    for k in range(1, count):
        own = slice((k - 1) * width, k * width)
        case = regression.case(best[own], covariance[own, own], {"y": y})
        estimates |= {f"{k}_{label}": each for label, each in case.estimates.items()}
    return Case(case.call, estimates)

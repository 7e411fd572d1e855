"""Smooths written by hand in PyMC, with our default priors but none of our bases.

A penalised cubic spline is a Gaussian process (Wahba 1990, Spline Models for Observational Data,
chapters 1 and 2). Its basis here is the leading eigenvectors of that process's covariance, much as
mgcv and brms make theirs.
"""

import numpy as np
import pymc as pm

#: The covariance is decomposed on at most this many values of x.
_MOST_KNOTS = 300


def _eigenbasis(covariance, x, count, line):
    knots = np.unique(x)
    knots = knots[np.linspace(0, len(knots) - 1, min(len(knots), _MOST_KNOTS)).astype(int)]

    def without_line(at, columns):
        return columns - np.vander(at, 2) @ np.linalg.lstsq(np.vander(at, 2), columns)[0]

    square = covariance(knots[:, None], knots)
    square = without_line(knots, without_line(knots, square).T) if line else square
    values, vectors = np.linalg.eigh(square)
    basis = covariance(x[:, None], knots) @ (vectors[:, -count:] / np.sqrt(values[-count:]))
    basis = without_line(x, basis) if line else basis
    return basis / np.sqrt(np.square(basis).sum(axis=1).mean())


def _penalised(name, basis, unit):
    sd = pm.HalfStudentT(f"{name}_sd", nu=4, sigma=2.5 * unit)
    return pm.math.dot(basis, sd * pm.Normal(f"{name}_weights", shape=basis.shape[1]))


def spline(name, x, unit, count=18):
    """With its straight line."""
    x = (x - x.mean()) / x.std()
    basis = _eigenbasis(lambda a, b: np.abs(a - b) ** 3, x, count, line=True)
    return pm.Normal(f"{name}_slope", 0, 2.5 * unit) * x + _penalised(name, basis, unit)


def season(name, x, period, unit, count=11):
    def covariance(a, b):
        lag = (a - b) / period % 1
        return 1 / 30 - (lag * (1 - lag)) ** 2

    return _penalised(name, _eigenbasis(covariance, x, count, line=False), unit)


def process(name, x, unit, count=32, boundary=3):
    sd = pm.HalfStudentT(f"{name}_sd", nu=4, sigma=unit)
    length = pm.LogNormal(f"{name}_lengthscale", np.log(0.3 * np.ptp(x)), 0.8)
    covariance = sd**2 * pm.gp.cov.Matern52(1, ls=length)
    approximation = pm.gp.HSGP([count], c=boundary, cov_func=covariance)
    basis, roots = approximation.prior_linearized(x[:, None])
    return pm.math.dot(basis, roots * pm.Normal(f"{name}_weights", shape=count))


def normal(y, curve, log_sigma=None):
    """``curve(unit)`` and ``log_sigma(unit)`` add to each predictor's intercept."""
    with pm.Model() as model:
        eta = pm.Normal("Intercept", y.mean(), 2.5 * y.std()) + curve(y.std())
        if log_sigma is None:
            sigma = pm.HalfStudentT("sigma", nu=4, sigma=y.std())
        else:
            level = pm.Normal("sigma_Intercept", np.log(0.74 * y.std()), 2.5)
            sigma = pm.math.exp(level + log_sigma(1.0))
        pm.Normal("y", eta, sigma, observed=y)
    return model, eta


def poisson(y, curve):
    with pm.Model() as model:
        eta = pm.Normal("Intercept", np.log(y.mean()), 2.5) + curve(1.0)
        pm.Poisson("y", pm.math.exp(eta), observed=y)
    return model, eta

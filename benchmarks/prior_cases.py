"""Informative data of awkward but ordinary shapes, with their maximum likelihood estimates.

The estimates come from statsmodels, from SciPy's optimiser or from textbook formulas, and never
from this package. Whether data count as informative is decided from the data and those estimates
alone, before any posterior is seen: enough events, and a likelihood that standard errors describe.
"""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import special, stats

from benchmarks import prior_categories, prior_families
from benchmarks.prior_tools import (
    EVENTS,
    Case,
    Estimate,
    Regression,
    between,
    is_nearly_quadratic,
    log_linear,
    maximise,
    predictors,
    rows,
)
from benchmarks.scipy_families import FAMILIES

#: Data are informative if the log of each positive parameter has a standard error below this.
WIDEST_LOG_ERROR = 0.5


def informative_case(model, seed):
    """The first informative data set that this seed gives."""
    rng = np.random.default_rng([seed, *model.encode()])
    while True:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            case = MAKERS[model](rng)
        if case and all(
            0 < each.error < (WIDEST_LOG_ERROR if each.logged else np.inf)
            for each in case.estimates.values()
        ):
            return case


def log_rate(events, exposure):
    return Estimate(np.log(events / exposure), 1 / np.sqrt(events), logged=True)


# Classic models


def binomial(rng):
    chance = between(rng, 1e-8, 0.5)
    trials = int(between(rng, 10, 1e4) / chance)
    y = rng.binomial(trials, chance if rng.random() < 0.5 else 1 - chance)
    p = y / trials
    if min(y, trials - y) >= EVENTS:
        return Case({"y": y, "n": trials}, {"theta": Estimate(p, np.sqrt(p * (1 - p) / trials))})


def normal(rng, known=None, logged=False):
    count = rows(rng)
    sigma = between(rng, 0.01, 3) if logged else between(rng, 1e-6, 1e6)
    mu = rng.uniform(-15, 15) if logged else sigma * between(rng, 0.01, 1e6) * rng.choice([-1, 1])
    y = rng.normal(mu, sigma, count)
    sd = sigma if known == "sigma" else np.sqrt(np.mean((y - (mu if known else y.mean())) ** 2))
    estimates = {
        "mu": Estimate(y.mean(), sd / np.sqrt(count)),
        "sigma": Estimate(np.log(sd), 1 / np.sqrt(2 * count), logged=True),
    }
    estimates.pop(known, None)
    constants = {known: {"mu": mu, "sigma": sigma}[known]} if known else {}
    return Case({"y": np.exp(y) if logged else y, **constants}, estimates)


def poisson(rng):
    exposure = between(rng, 1e-6, 1e9) * rng.lognormal(0, 2, rows(rng, 1, 100))
    y = rng.poisson(between(rng, 10, 1e6) * exposure / exposure.sum())
    if y.sum() >= EVENTS:
        return Case({"y": y, "exposure": exposure}, {"rate": log_rate(y.sum(), exposure.sum())})


def exponential(rng):
    waits = rng.exponential(between(rng, 1e-6, 1e9), rows(rng))
    end = np.quantile(waits, between(rng, 0.01, 1))
    y, events = np.minimum(waits, end), np.sum(waits <= end)
    if events >= EVENTS:
        return Case({"y": y, "censored": waits > end}, {"rate": log_rate(events, y.sum())})


def gamma_known_shape(rng):
    shape = between(rng, 0.3, 1000)
    y = rng.gamma(shape, between(rng, 1e-6, 1e9), rows(rng))
    return Case({"y": y, "shape": shape}, {"rate": log_rate(shape * len(y), y.sum())})


def negative_binomial(rng, geometric=False):
    r = 1 if geometric else int(between(rng, 1, 100))
    y = rng.negative_binomial(r, special.expit(rng.uniform(-14, 5)), rows(rng, 10))
    p = r * len(y) / (r * len(y) + y.sum())
    if y.sum() >= EVENTS:
        estimate = Estimate(p, p * np.sqrt((1 - p) / (r * len(y))))
        return Case({"y": y} if geometric else {"y": y, "r": r}, {"theta": estimate})


def multinomial(rng):
    """Zipf's law: a few large categories and many small ones. The small ones are not compared."""
    categories = int(between(rng, 2, 300))
    weights = np.arange(1, categories + 1) ** -rng.uniform(0, 2.5)
    total = int(categories * between(rng, 5, 1000))
    y = rng.multinomial(total, weights / weights.sum())
    shares = y / total
    errors = np.sqrt(shares * (1 - shares) / total)
    large = np.flatnonzero(np.minimum(y, total - y) >= EVENTS)[:10]
    if large.size:
        call = {"y": y, "category": [f"c{i}" for i in range(categories)]}
        return Case(call, {f"theta[c{i}]": Estimate(shares[i], errors[i]) for i in large})


def poisson_changepoint(rng):
    lengths = rng.integers(10, 100, 2)
    y = rng.poisson(np.repeat(between(rng, 0.1, 1e5) * between(rng, 1, 100, 2), lengths))
    before, at = np.cumsum(y)[:-1], np.arange(1, len(y))
    after, rest = y.sum() - before, len(y) - at
    profile = special.xlogy(before, before / at) + special.xlogy(after, after / rest)
    best = profile.argmax()
    # The rates' standard errors take the changepoint as known, so the data must place it.
    is_placed = np.ptp(at[profile > profile[best] - 5]) <= 3
    if is_placed and min(before[best], after[best]) >= EVENTS:
        rates = {
            "rate_before": log_rate(before[best], at[best]),
            "rate_after": log_rate(after[best], rest[best]),
        }
        return Case({"y": y}, rates)


# Hierarchical models, by their marginal likelihoods


def _pooled(call, log_likelihood, start, scales, labels):
    best, covariance = maximise(log_likelihood, np.array(start), np.array(scales))
    errors = np.sqrt(np.diag(covariance))
    pairs = zip(labels, best, errors, strict=True)
    return Case(call, {name: Estimate(value, error, name != "mu") for name, value, error in pairs})


def _groups_of_counts(rng):
    """How many groups, how alike their rates are, and the events expected in each."""
    groups, shape = rows(rng, 20, 150), between(rng, 0.3, 3000)
    return groups, shape, max(shape, 1) * between(rng, 2, 100) * rng.lognormal(0, 1, groups)


def hierarchical_binomial(rng):
    groups, shape, expected = _groups_of_counts(rng)
    mean = between(rng, 1e-6, 0.5) if rng.random() < 0.7 else rng.uniform(0.05, 0.95)
    concentration, n = shape / (mean * (1 - mean)), np.ceil(expected / (mean * (1 - mean)))
    y = rng.binomial(
        n.astype(int), rng.beta(mean * concentration, (1 - mean) * concentration, groups)
    )
    if n.max() > 1e10:  # beyond this, SciPy's log beta function is too coarse to differentiate
        return None

    def log_likelihood(logs):
        p, size = np.exp(logs)
        return stats.betabinom.logpmf(y, n, p * size, (1 - p) * size).sum()

    start = np.log([mean, concentration])
    scales = (1 - mean) / np.sqrt(shape * groups), np.sqrt(2 / groups)
    return _pooled({"y": y, "n": n}, log_likelihood, start, scales, ["mean", "concentration"])


def hierarchical_poisson(rng):
    groups, shape, expected = _groups_of_counts(rng)
    mean = between(rng, 1e-8, 1e4)
    y, exposure = rng.poisson(expected * rng.gamma(shape, 1 / shape, groups)), expected / mean

    def log_likelihood(logs):
        rate, size = np.exp(logs)
        return stats.nbinom.logpmf(y, size, size / (size + rate * exposure)).sum()

    start, scales = np.log([mean, shape]), (1 / np.sqrt(shape * groups), np.sqrt(2 / groups))
    call = {"y": y, "exposure": exposure}
    return _pooled(call, log_likelihood, start, scales, ["mean", "shape"])


def hierarchical_normal(rng):
    groups, tau = rows(rng, 15, 150), between(rng, 1e-6, 1e6)
    mu, sigma = (
        tau * between(rng, 0.01, 1e4),
        tau * between(rng, 0.01, 1) * rng.lognormal(0, 1, groups),
    )
    y = rng.normal(mu, np.hypot(tau, sigma))

    def log_likelihood(point):
        return stats.norm.logpdf(y, point[0], np.hypot(np.exp(point[1]), sigma)).sum()

    scales = np.array([tau, 1]) / np.sqrt(groups)
    call = {"y": y, "sigma": sigma}
    return _pooled(call, log_likelihood, [mu, np.log(tau)], scales, ["mu", "tau"])


# Regressions


def linear(rng):
    table, eta = predictors(rng, rows(rng, 50), steepest=1000)
    y = (eta + rng.normal(size=len(eta)) + rng.choice([0, 1e5])) * between(rng, 1e-6, 1e6)
    regression = Regression(table)
    found = sm.OLS(y, regression.columns).fit()
    best = np.append(found.params, np.log(found.ssr / len(y)) / 2)
    covariance = np.diag(np.append(found.bse**2, 1 / (2 * len(y))))
    return regression.case(best, covariance, {"y": y}, positive=["sigma"])


def robust_linear(rng):
    table, eta = predictors(rng, rows(rng, 100, 1000), steepest=100)
    nu, unit = between(rng, 1, 6), between(rng, 1e-6, 1e6)
    eta = (eta + rng.choice([0, 1e4])) * unit
    y, regression = eta + unit * rng.standard_t(nu, len(eta)), Regression(table)

    def log_likelihood(point):
        sigma, freedom = np.exp(point[-2:])
        return stats.t.logpdf(y, freedom, regression.columns @ point[:-2], sigma).sum()

    start = np.append(regression.columns.T @ eta / len(y), np.log([unit, nu]))
    scales = np.append(np.full(regression.width, unit), [1, 3]) / np.sqrt(len(y))
    best, covariance = maximise(log_likelihood, start, scales)
    if is_nearly_quadratic(log_likelihood, best, covariance):
        return regression.case(best, covariance, {"y": y}, positive=["sigma", "nu"])


def logistic(rng):
    has_trials = rng.random() < 0.3
    table, eta = predictors(
        rng, rows(rng, *((40, 300) if has_trials else (200, 3000))), steepest=10
    )
    n = np.full(len(eta), int(between(rng, 5, 1e6)) if has_trials else 1)
    eta -= rng.uniform(0, np.log(n[0]) + 4)
    y, regression = rng.binomial(n, special.expit(eta)), Regression(table)
    if not (regression.has_enough(y) and regression.has_enough(n - y)):
        return None
    found = regression.glm(np.column_stack([y, n - y]), sm.families.Binomial(), eta)
    # Steep curves leave few rows in doubt, and only those inform the slope.
    if found:
        chance = special.expit(regression.columns @ found[0])
        if regression.has_enough(2 * n * chance * (1 - chance)):
            return regression.case(*found, {"y": y, "n": n}, {"n": "n"})


def poisson_regression(rng):
    regression, eta = log_linear(rng)
    exposure = between(rng, 1e-3, 1e9) * rng.lognormal(0, 1, len(eta))
    eta += np.log(between(rng, 30, 1e6) / (exposure @ np.exp(eta)))
    y = rng.poisson(exposure * np.exp(eta))
    # Hundreds of events in one row say little about a slope.
    if regression.has_enough(np.minimum(y, EVENTS / 2)) and (
        found := regression.glm(y, sm.families.Poisson(), eta, exposure=exposure)
    ):
        return regression.case(*found, {"y": y, "t": exposure}, {"exposure": "t"})


def negative_binomial_regression(rng):
    regression, eta = log_linear(rng, 1000)
    alpha, exposure = between(rng, 0.1, 1000), between(rng, 1e-3, 1e9)
    eta += np.log(max(alpha, 0.3) * between(rng, 0.5, 50) / exposure)
    y = rng.negative_binomial(alpha, alpha / (alpha + exposure * np.exp(eta)))
    # However large a count is, it says no more about its mean than alpha events would.
    if not regression.has_enough(np.minimum(y, alpha)):
        return None

    def log_likelihood(point):
        size, mean = np.exp(point[-1]), exposure * np.exp(regression.columns @ point[:-1])
        return stats.nbinom.logpmf(y, size, size / (size + mean)).sum()

    start = np.append(regression.columns.T @ eta / len(y), np.log(alpha))
    scales = np.append(np.full(regression.width, 1 / np.sqrt(alpha)), 2) / np.sqrt(len(y))
    best, covariance = maximise(log_likelihood, start, scales)
    if is_nearly_quadratic(log_likelihood, best, covariance):
        return regression.case(best, covariance, {"y": y}, {"exposure": exposure}, ["alpha"])


def exponential_regression(rng):
    """The likelihood is that of a Poisson count of 0 or 1, with the time as its exposure."""
    regression, eta = log_linear(rng)
    eta += rng.uniform(-15, 10)
    waits = rng.exponential(np.exp(-eta))
    end = np.quantile(waits, between(rng, 0.03, 1))
    y, events = np.minimum(waits, end), (waits <= end).astype(float)
    if regression.has_enough(events) and (
        found := regression.glm(events, sm.families.Poisson(), eta, exposure=y)
    ):
        return regression.case(*found, {"y": y, "running": waits > end}, {"censored": "running"})


MAKERS = {
    "binomial": binomial,
    "normal_known_sigma": partial(normal, known="sigma"),
    "normal_known_mu": partial(normal, known="mu"),
    "normal": normal,
    "poisson": poisson,
    "exponential": exponential,
    "multinomial": multinomial,
    "negative_binomial": negative_binomial,
    "geometric": partial(negative_binomial, geometric=True),
    "gamma_known_shape": gamma_known_shape,
    "lognormal": partial(normal, logged=True),
    "poisson_changepoint": poisson_changepoint,
    "hierarchical_binomial": hierarchical_binomial,
    "hierarchical_poisson": hierarchical_poisson,
    "hierarchical_normal": hierarchical_normal,
    "linear": linear,
    "robust_linear": robust_linear,
    "logistic": logistic,
    "poisson_regression": poisson_regression,
    "negative_binomial_regression": negative_binomial_regression,
    "exponential_regression": exponential_regression,
    "ordinal": prior_categories.ordinal,
    "categorical": prior_categories.categorical,
    **{model: partial(prior_families.case, model) for model in FAMILIES},
}
#: The models whose likelihood can rise without end along a slope.
SEPARATED = (
    "logistic",
    "poisson_regression",
    "negative_binomial_regression",
    "exponential_regression",
    "zero_inflated_poisson",
    "zero_inflated_negative_binomial",
    "hurdle_poisson",
    "hurdle_negative_binomial",
    "beta_binomial_regression",
    "weibull_regression",
    "lognormal_regression",
)


def separated_case(model, seed):
    """A call in which the rows on one side of a threshold have no events, and the slope's sign."""
    rng = np.random.default_rng([seed, *model.encode(), 1])
    count, sign = rows(rng, 8, 300), rng.choice([-1, 1])
    is_binary = model != "logistic" or rng.random() < 0.5
    x = np.arange(count) % 2 if is_binary else rng.normal(size=count)
    happens = sign * x > np.mean(sign * x)
    data = pd.DataFrame({"x": (x + rng.choice([0, 2000])) * between(rng, 1e-3, 1e3), "y": happens})
    call = {"formula": "y ~ x", "data": data}
    if model == "exponential_regression":
        data["y"], data["running"] = np.where(happens, rng.random(count), 1), ~happens
        call["censored"] = "running"
    elif model in ("weibull_regression", "lognormal_regression"):
        # Their predictor is of the time, which falls as the rate rises.
        data["y"], data["running"] = np.where(happens, rng.random(count), 1), ~happens
        call["censored"], sign = "running", -sign
    elif model != "logistic":
        data["y"] = happens * (1 + rng.poisson(3, count)) + model.startswith("hurdle")
        call |= {"n": 20} if model == "beta_binomial_regression" else {}
    return call, sign

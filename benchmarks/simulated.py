"""Outcomes from each regression family, drawn with NumPy alone."""

import numpy as np
from scipy.special import expit

BASIC_FAMILIES = (
    "linear",
    "robust_linear",
    "logistic",
    "poisson_regression",
    "negative_binomial_regression",
    "exponential_regression",
)
FURTHER_FAMILIES = (
    "ordinal",
    "categorical",
    "zero_inflated_poisson",
    "zero_inflated_negative_binomial",
    "hurdle_poisson",
    "hurdle_negative_binomial",
    "hurdle_lognormal",
    "hurdle_gamma",
    "gamma_regression",
    "beta_regression",
    "beta_binomial_regression",
    "weibull_regression",
    "lognormal_regression",
)
FAMILIES = BASIC_FAMILIES + FURTHER_FAMILIES
#: For each family that has one, a parameter that `outcomes` can vary from row to row.
SECOND_PARAMETER = {
    **dict.fromkeys(["linear", "robust_linear", "lognormal_regression"], "sigma"),
    "negative_binomial_regression": "alpha",
    **{model: "zero" for model in FAMILIES if model.startswith(("zero_", "hurdle_"))},
    **dict.fromkeys(["gamma_regression", "weibull_regression"], "shape"),
    **dict.fromkeys(["beta_regression", "beta_binomial_regression"], "concentration"),
}


def outcomes(rng, model, eta, unit=1.0, link="logit", second=0.0, se=0.0):
    """The column ``y``, and any ``n`` or ``event`` that goes with it.

    ``second`` is added to the family's `SECOND_PARAMETER` on the scale of its link.
    """
    n, factor = len(eta), np.exp(second)

    def noise():
        """With the link's inverse as its distribution function."""
        draw = {"logit": rng.logistic, "probit": rng.normal, "cloglog": rng.gumbel}[link]
        return -draw(size=n)

    def binary():
        return rng.random(n) < expit(eta) if link == "logit" else noise() < eta

    def ordered():
        latent = eta + noise()
        return np.digitize(latent, np.quantile(latent, [0.2, 0.55, 0.8]))

    def category():
        chosen = (np.outer(eta, [0, 1, -0.5]) + rng.gumbel(size=(n, 3))).argmax(axis=1)
        chosen[:3] = range(3)  # So that none is empty.
        return np.array(["a", "b", "c"])[chosen]

    def counts(alpha=None):
        return rng.poisson(np.exp(eta + 0.7) * (rng.gamma(alpha, 1 / alpha, n) if alpha else 1))

    def positive_counts(alpha=None):
        y = counts(alpha)
        while not y.all():
            y = np.where(y > 0, y, counts(alpha))
        return y

    def with_zeros(y):
        return y * (rng.random(n) > expit(second - 1))

    def gamma(shape):
        return unit * rng.gamma(shape, np.exp(eta) / shape)

    def shares():
        drawn = rng.beta(8 * factor * expit(eta), 8 * factor * expit(-eta))
        return np.clip(drawn, 1e-12, 1 - 1e-12)

    def successes():
        trials = rng.integers(2, 30, n)
        return {"y": rng.binomial(trials, shares()), "n": trials}

    def censored(times):
        ends = rng.exponential(5, n)
        return {"y": unit * np.minimum(times, ends), "event": times < ends}

    drawn = {
        "linear": lambda: unit * rng.normal(eta, np.hypot(factor, se)),
        "robust_linear": lambda: unit * (eta + np.hypot(factor, se) * rng.standard_t(4, n)),
        "logistic": binary,
        "poisson_regression": lambda: rng.poisson(np.exp(eta)),
        "negative_binomial_regression": lambda: rng.poisson(
            np.exp(eta) * rng.gamma(2 * factor, 0.5 / factor, n)
        ),
        "exponential_regression": lambda: rng.exponential(unit * np.exp(-eta)),
        "ordinal": ordered,
        "categorical": category,
        "zero_inflated_poisson": lambda: with_zeros(counts()),
        "zero_inflated_negative_binomial": lambda: with_zeros(counts(3)),
        "hurdle_poisson": lambda: with_zeros(positive_counts()),
        "hurdle_negative_binomial": lambda: with_zeros(positive_counts(3)),
        "hurdle_lognormal": lambda: with_zeros(unit * rng.lognormal(eta, 0.7)),
        "hurdle_gamma": lambda: with_zeros(gamma(2)),
        "gamma_regression": lambda: gamma(2 * factor),
        "beta_regression": shares,
        "beta_binomial_regression": successes,
        "weibull_regression": lambda: censored(np.exp(eta) * rng.weibull(1.5 * factor, n)),
        "lognormal_regression": lambda: censored(rng.lognormal(eta, 0.7 * factor)),
    }[model]()
    return drawn if isinstance(drawn, dict) else {"y": drawn}


def with_outcome(data, columns):
    """The arguments of `bm.fit` for a table and what `outcomes` gave."""
    return {"data": data.assign(**columns), **{name: name for name in columns if name != "y"}}

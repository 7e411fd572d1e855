"""Builders with the mistakes that people make, each registered beside the right reference."""

from importlib import import_module
from types import SimpleNamespace

import numpy as np

import bayes_models as bm
from bayes_models.builders import pm, pt
from bayes_models.builders.families import logistic, poisson_regression
from bayes_models.builders.models import (
    binomial,
    exponential,
    hierarchical_normal,
    normal,
    normal_known_mu,
    normal_known_sigma,
    poisson,
    poisson_changepoint,
)


def scale_for_rate(model, data):
    rate = pm.Gamma("rate", alpha=2, beta=1 / 10)
    model.likelihood(data["events"] * pt.log(rate) - rate * data["exposure"])


def mean_for_rate(model, data):
    rate = model.parameter("rate")
    model.likelihood(-data["events"] * pt.log(rate) - data["exposure"] / rate)


def variance_for_sd(model, data):
    sd = model.parameter("sigma2")
    model.likelihood(-data["n"] * pt.log(sd) - data["squares"] / (2 * sd**2))


def missing_jacobian(model, data):
    theta = pm.Deterministic("theta", pt.sigmoid(pm.Flat("log_odds")))
    model.likelihood(data["successes"] * pt.log(theta) + data["failures"] * pt.log1p(-theta))


def prior_off_by_one(model, data):
    theta = pm.Beta("theta", 2, 1)
    model.likelihood(data["successes"] * pt.log(theta) + data["failures"] * pt.log1p(-theta))


def prior_ignored(model, data):
    model.likelihood(-data["n"] * (data["mean"] - pm.Flat("mu")) ** 2 / 2)


def data_ignored(model, data):
    model.parameter("theta")


def changed(module, **changes):
    """A builder's statistics, of rows in which some inputs are replaced."""

    def statistics(rows, *design):
        values = {name: change(rows[name]) for name, change in changes.items()}
        return module.statistics(
            type(rows)(**{**vars(rows), "constants": {}, "values": {**rows.values, **values}}),
            *design,
        )

    return {"statistics": statistics}


def without_last_row(module):
    return {"statistics": lambda rows: module.statistics(rows.take(slice(-1)))}


def last_trials_dropped(rows, design):
    def but_last(values):
        return np.append(values[:-1], 0)

    return changed(logistic, y=but_last, n=but_last)["statistics"](rows, design)


def degrees_of_freedom(rows):
    return {**normal.statistics(rows), "n": rows.count - 1.0}


def recover_late(data, values, rng):
    return {"changepoint": poisson_changepoint.recover(data, values, rng)["changepoint"] + 1}


def recover_unpooled(data, values, rng):
    return hierarchical_normal.recover(data, {**values, "tau": 3 * values["tau"]}, rng)


#: Each mistake: the model, its right builder, and what is replaced.
MISTAKES = {
    "scale_for_rate_in_prior": ("exponential", exponential, {"build": scale_for_rate}),
    "mean_for_rate": ("exponential", exponential, {"build": mean_for_rate}),
    "variance_for_sd": ("normal_known_mu", normal_known_mu, {"build": variance_for_sd}),
    "sd_for_variance": (
        "normal_known_sigma",
        normal_known_sigma,
        changed(normal_known_sigma, sigma=np.sqrt),
    ),
    "missing_jacobian": ("binomial", binomial, {"build": missing_jacobian}),
    "prior_off_by_one": ("binomial", binomial, {"build": prior_off_by_one}),
    "prior_ignored": ("normal_known_sigma", normal_known_sigma, {"build": prior_ignored}),
    "data_ignored": ("binomial", binomial, {"build": data_ignored}),
    "one_trial_too_many": ("binomial", binomial, changed(binomial, n=lambda n: n + 1)),
    "exposure_ignored": ("poisson", poisson, changed(poisson, exposure=np.ones_like)),
    "censoring_ignored": ("exponential", exponential, changed(exponential, censored=np.zeros_like)),
    "last_row_dropped": ("poisson", poisson, without_last_row(poisson)),
    "one_degree_of_freedom_lost": ("normal", normal, {"statistics": degrees_of_freedom}),
    "regression_exposure_ignored": (
        "poisson_regression",
        poisson_regression,
        changed(poisson_regression, exposure=np.ones_like),
    ),
    "regression_last_row_dropped": ("logistic", logistic, {"statistics": last_trials_dropped}),
    "changepoint_off_by_one": (
        "poisson_changepoint",
        poisson_changepoint,
        {"recover": recover_late},
    ),
    "too_little_pooling": (
        "hierarchical_normal",
        hierarchical_normal,
        {"recover": recover_unpooled},
    ),
}


def misread(model, name, change):
    """The mistake of a family that takes ``change(values)`` for one of its values."""
    module = _family(model)

    def log_likelihood(data, values, link=None):
        options = {"link": link} if link else {}
        return module.log_likelihood(data, {**values, name: change(values)}, **options)

    return model, module, {"log_likelihood": log_likelihood}


def _family(model):
    return import_module(f"bayes_models.builders.families.{model}")


def _wrong_rows(model, **changes):
    return model, _family(model), changed(_family(model), **changes)


#: As `MISTAKES`, one for each further family.
FAMILY_MISTAKES = {
    "eta_added_to_cutpoints": misread("ordinal", "eta", lambda v: -v["eta"]),
    "previous_category_as_baseline": misread(
        "categorical", "eta[2]", lambda v: v["eta[1]"] + v["eta[2]"]
    ),
    "chance_of_a_count_for_zero": misread("zero_inflated_poisson", "zero", lambda v: 1 - v["zero"]),
    "dispersion_for_alpha": misread(
        "zero_inflated_negative_binomial", "alpha", lambda v: 1 / v["alpha"]
    ),
    "mixture_for_hurdle": ("hurdle_poisson", _family("zero_inflated_poisson"), {}),
    "alpha_squared": misread("hurdle_negative_binomial", "alpha", lambda v: v["alpha"] ** 2),
    "log_mean_for_log_median": misread(
        "hurdle_lognormal", "eta", lambda v: v["eta"] - v["sigma"] ** 2 / 2
    ),
    "log_scale_for_log_mean": misread(
        "hurdle_gamma", "eta", lambda v: v["eta"] + pt.log(v["shape"])
    ),
    "dispersion_for_shape": misread("gamma_regression", "shape", lambda v: 1 / v["shape"]),
    "concentration_doubled": misread(
        "beta_regression", "concentration", lambda v: 2 * v["concentration"]
    ),
    "one_failure_too_many": _wrong_rows("beta_binomial_regression", n=lambda n: n + 1),
    "censored_times_as_events": _wrong_rows("weibull_regression", censored=np.zeros_like),
    "variance_for_sigma": misread("lognormal_regression", "sigma", lambda v: v["sigma"] ** 2),
}


def register_wrong(mistake):
    """Register the mistake as a model, and return the model it imitates."""
    model, module, replaced = (MISTAKES | FAMILY_MISTAKES)[mistake]
    spec = bm.describe(model)

    def fields(part):
        return {k: {f: x for f, x in vars(v).items() if f != "name"} for k, v in part.items()}

    entry = {
        "description": f"{model}, with a mistake",
        "inputs": fields(spec.inputs),
        "parameters": fields(spec.parameters),
        "builder": SimpleNamespace(**{**vars(module), **replaced}),
        "reference": spec.reference_source,
        **{name: getattr(spec, name) for name in ("joint", "ordered", "example")},
    }
    if spec.family:
        entry |= vars(spec.family)
        entry["other_links"] = entry.pop("links")[1:]
    bm.register({mistake: entry})
    return model

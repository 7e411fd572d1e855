"""Average effects against their formulas, worked out by hand from the draws."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit

import bayes_models as bm
from tests.helpers_draws import with_draws


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(5)
    size = 300
    return pd.DataFrame(
        {
            "y": rng.integers(0, 2, size),
            "age": rng.integers(50, 80, size),
            "wide": 10 ** rng.uniform(-6, 6, size),
            "k": rng.poisson(1.5, size),
            "x": rng.normal(size=size),
            "year": rng.integers(2010, 2020, size),
            "arm": rng.choice(["a", "b"], size),
            "site": rng.choice(list("PQR"), size),
        }
    )


def column(fit, label):
    return fit.draws(label)[:, None]


def assert_effect(fit, label, each_row, rel=1e-6):
    right = each_row.mean(axis=1)
    found = fit.average_effects(groups="fitted").loc[label]
    assert list(found[["lower", "median", "upper"]]) == approx(
        np.quantile(right, [0.025, 0.5, 0.975]), rel=rel
    )


@pytest.mark.parametrize("term", ["I(age >= 65)", "I(age > 64.5)", "I(age // 65)"])
def test_a_jump_gives_the_effect_of_one_more_year(data, term):
    fit = with_draws("logistic", formula=f"y ~ {term}", data=data)
    base, jump = (column(fit, label) for label in fit.labels)
    crosses = (data["age"] == 64).to_numpy()
    assert_effect(fit, "age: +1", (expit(base + jump) - expit(base)) * crosses)
    assert "jumps" in repr(fit.average_effects())


def test_a_step_suits_the_scale_of_the_column(data):
    for values, label in ((data["age"] // 10 * 10, "a: +10"), (data["age"] / 100, "a: +0.1")):
        table = data.assign(a=values)
        fit = with_draws("linear", formula=f"x ~ I(a > {values.mean()})", data=table)
        assert list(fit.average_effects().index) == [label]


@pytest.mark.parametrize(
    ("name", "term", "function", "slope"),
    [
        ("wide", "log(wide)", np.log, lambda x: 1 / x),
        ("wide", "sqrt(wide)", np.sqrt, lambda x: 0.5 / np.sqrt(x)),
        ("wide", "wide", lambda x: x, np.ones_like),
        ("k", "I(k ** 2)", np.square, lambda k: 2 * k),
        ("k", "log1p(k)", np.log1p, lambda k: 1 / (1 + k)),
        ("x", "abs(x)", np.abs, np.sign),
        ("age", "log(age - 49.999)", lambda a: np.log(a - 49.999), lambda a: 1 / (a - 49.999)),
    ],
)
def test_a_smooth_term_gives_its_slope(data, name, term, function, slope):
    fit = with_draws("logistic", formula=f"y ~ {term}", data=data)
    base, beta = (column(fit, label) for label in fit.labels)
    x = data[name].to_numpy(float)
    chance = expit(base + beta * function(x))
    assert_effect(fit, name, chance * (1 - chance) * beta * slope(x))


@pytest.mark.parametrize(
    ("term", "function"), [("sqrt(k)", np.sqrt), ("abs(k - 2)", lambda k: np.abs(k - 2))]
)
def test_a_term_without_a_slope_at_the_data_gives_a_step(data, term, function):
    fit = with_draws("linear", formula=f"x ~ {term}", data=data)
    k = data["k"].to_numpy()
    assert_effect(fit, "k: +1", column(fit, fit.labels[1]) * (function(k + 1) - function(k)))


def test_a_step_stays_where_a_spline_is_defined(data):
    fit = with_draws("linear", formula="x ~ bs(age, df=4) + I(age >= 65)", data=data)
    inside = data[data["age"] < data["age"].max()]
    before, after = (fit.predict(inside.assign(age=inside["age"] + i), draws=True) for i in (0, 1))
    assert_effect(fit, "age: +1", after - before)
    assert "left out" in repr(fit.average_effects())


def test_a_column_that_is_also_a_group_gives_its_slope(data):
    fit = with_draws("linear", formula="x ~ year + (1 | year)", data=data)
    assert_effect(fit, "year", column(fit, "year"))


def test_a_slope_includes_the_groups_own(data):
    fit = with_draws("linear", formula="x ~ age + (0 + age | site)", data=data)
    own = np.hstack([column(fit, f"age|site[{site}]") for site in data["site"]])
    assert_effect(fit, "age", column(fit, "age") + own)


def test_a_level_moves_a_row_only_to_a_group_that_was_fitted(data):
    crossed = with_draws("linear", formula="x ~ arm + (1 | site:arm)", data=data)
    effects = {
        arm: np.hstack([column(crossed, f"Intercept|site:arm[{s}:{arm}]") for s in data["site"]])
        for arm in "ab"
    }
    assert_effect(crossed, "arm: b vs a", column(crossed, "arm[T.b]") + effects["b"] - effects["a"])
    table = data.assign(site=data["site"] + data["arm"])
    nested = with_draws("linear", formula="x ~ arm + (1 | site:arm)", data=table)
    assert_effect(nested, "arm: b vs a", column(nested, "arm[T.b]"))


def test_a_formula_for_sigma(data):
    fit = with_draws(
        "linear", formula=["x ~ k", "sigma ~ y + I(age / 100) + (1 | site)"], data=data
    )
    effects = fit.average_effects()
    assert_effect(fit, "k", column(fit, "k"))
    assert not effects.loc[["y: 1 vs 0", "age"]].any(axis=None)
    assert "'age' is exactly zero" in repr(effects)
    assert fit.ratios().loc["sigma_y", "mean"] == approx(np.exp(fit.draws("sigma_y")).mean())

    new = {"k": 0, "y": [1, 1], "age": 0, "site": ["P", "elsewhere"]}
    log_sigma = sum(map(fit.draws, ["sigma_Intercept", "sigma_y", "sigma_Intercept|site[P]"]))
    errors = fit.predict(new, kind="outcome", draws=True)[:, 0] - fit.draws("Intercept")
    assert np.std(errors / np.exp(log_sigma)) == approx(1, abs=4.5 / np.sqrt(2 * len(errors)))
    assert list(fit.predict(new)["new_group"]) == [False, True]
    assert np.isfinite(fit.predictive_check(draws=20)).all(axis=None)


def test_a_mean_that_does_not_exist_is_not_given():
    call = {"y": [23, 61, 14, 900]}
    fit, post = bm.fit("lognormal", seed=1, **call), bm.exact("lognormal", **call)
    for kind in ("mean", "outcome"):
        found = fit.predict(kind=kind)
        assert found["mean"][0] == post.predictive().mean() == np.inf
        assert np.isfinite(found[["lower", "median", "upper"]]).all(axis=None)
        assert "no finite mean" in repr(found)


def test_effects_and_ratios_without_a_mean():
    table = {"x": [0.0, 1, 2], "y": [0.3, 1.9, 1.2]}
    priors = {"Intercept": "Flat()", "x": "Flat()", "sigma2": "Power(-1)"}
    # With one degree of freedom, the slope and the line have Cauchy posteriors.
    fit = bm.fit("linear", formula="y ~ x", data=table, priors=priors, seed=1)
    for found in (fit.average_effects(), fit.typical_curve({"x": [5]}), fit.predict()):
        assert not np.isfinite(found["mean"]).any()
        assert np.isfinite(found["median"]).all()
    separated = {"x": [0, 0, 1, 1], "y": [0, 1, 1, 1]}
    fit = bm.fit(
        "logistic", formula="y ~ x", data=separated, priors={"x": "Cauchy(0, 2.5)"}, seed=1
    )
    assert not np.isfinite(fit.ratios().loc["x", "mean"])
    assert np.isfinite(fit.average_effects()[["lower", "median", "upper"]]).all(axis=None)


@pytest.mark.parametrize(
    ("model", "call"),
    [
        ("normal", {"y": [1.0, 2]}),
        ("normal", {"y": [1.0, 2, 4]}),
        ("exponential", {"y": [1.0]}),
        ("exponential", {"y": [1.0, 3]}),
        ("exponential", {"y": [1.0], "censored": True, "priors": {"rate": "HalfNormal(1)"}}),
        ("geometric", {"y": [3]}),
        ("gamma_known_shape", {"y": [2.0], "shape": 1.5}),
        ("normal_known_mu", {"y": [2.0], "mu": 0, "priors": {"sigma": "HalfCauchy(1)"}}),
    ],
)
def test_fit_and_exact_agree_on_which_predictive_moments_exist(model, call):
    exact = bm.exact(model, **call).predictive()
    sampled = bm.fit(model, seed=1, **call).predict().iloc[0]
    assert not np.isfinite(exact.std())
    for found, right in ((sampled["mean"], exact.mean()), (sampled["sd"], exact.std())):
        assert np.isfinite(found) if np.isfinite(right) else found == approx(right, nan_ok=True)

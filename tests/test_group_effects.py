import tracemalloc

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bayes_models as bm
from bayes_models.problem.preparation import prepare
from tests.helpers import assert_mean


def grouped(rows, groups, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(size=rows), "g": rng.integers(groups, size=rows)})
    frame["h"] = rng.choice(list("abcde"), rows)
    eta = 0.5 * frame["x"] + rng.normal(size=groups)[frame["g"]]
    return frame.assign(y=rng.random(rows) < 1 / (1 + np.exp(-eta)))


@pytest.fixture(scope="module")
def fit():
    return bm.fit("logistic", formula="y ~ x + (1 | g)", data=grouped(600, 20), seed=1)


def test_validation_says_what_was_not_checked(fit):
    found = fit.validate()
    assert (found.verdict, found.reference, found.density) == ("inconclusive", "none", "pass")
    assert "Not checked" in found.reasons[0]


def test_new_groups_are_independent_draws_from_the_population(fit):
    new = pd.DataFrame({"x": 0.0, "g": ["one", "two", "one", 3]})
    draws = fit.predict(new, draws=True, seed=5)
    effects = np.log(draws / (1 - draws)) - fit.draws("Intercept")[:, None]
    scores = effects[:, :2] / fit.draws("sd(Intercept|g)")[:, None]
    assert np.cov(scores.T) == approx(np.eye(2), abs=0.1)
    assert effects[:, 2] == approx(effects[:, 0])
    assert effects[:, 3] == approx(fit.draws("Intercept|g[3]"))
    assert np.array_equal(fit.predict(new, draws=True, seed=5), draws)
    assert not np.array_equal(fit.predict(new, draws=True, seed=6), draws)


def test_few_rows_in_each_group():
    few = bm.fit("logistic", formula="y ~ x + (1 | g)", data=grouped(400, 200), seed=1)
    assert few.diagnostics.ok, few.diagnostics


@pytest.mark.parametrize("groups", ["(1 | g) + (1 | h)", "(1 | h/g)"])
def test_crossed_and_nested(groups):
    both = bm.fit("logistic", formula=f"y ~ x + {groups}", data=grouped(500, 8), seed=1)
    assert both.diagnostics.ok, both.diagnostics
    assert both.validate().density == "pass"
    assert sum(label.startswith("sd(") for label in both.labels) == 2


def test_calibration():
    design = grouped(60, 6)[["x", "g"]]
    priors = {"Intercept": "Normal(0, 1)", "x": "Normal(0, 1)"}
    found = bm.calibrate("logistic", formula="y ~ x + (1 | g)", data=design, priors=priors, seed=1)
    assert found, found


def test_many_groups_need_no_dense_matrix():
    data = grouped(100_000, 20_000)
    tracemalloc.start()
    problem = prepare("logistic", {"formula": "y ~ x + (1 + x | g)"}, data=data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert problem.rows.design.terms[0].index.shape == (100_000,)
    assert peak < 60e6


def test_radon_agrees_with_pymc_by_hand(table):
    import arviz as az
    import pymc as pm

    radon = table("radon")
    sds = ["sd(Intercept|county_idx)", "sd(floor_measure|county_idx)"]
    priors = dict.fromkeys(["Intercept", "floor_measure"], "Normal(0, 5)")
    priors |= dict.fromkeys([*sds, "sigma"], "HalfNormal(1)")
    formula = "log_radon ~ floor_measure + (1 + floor_measure | county_idx)"
    fit = bm.fit("linear", formula=formula, data=radon, priors=priors, seed=1)
    assert fit.diagnostics.ok, fit.diagnostics
    assert fit.validate().density == "pass"

    county, floor = radon["county_idx"].to_numpy() - 1, radon["floor_measure"].to_numpy()
    with pm.Model():
        beta, sd = pm.Normal("beta", 0, 5, shape=2), pm.HalfNormal("sd", 1, shape=2)
        rho = pm.Deterministic("rho", 2 * pm.Beta("half", 2, 2) - 1)
        z = pm.Normal("z", shape=(2, county.max() + 1))
        a = pm.Deterministic("a", sd[0] * z[0])
        b = sd[1] * (rho * z[0] + pm.math.sqrt(1 - rho**2) * z[1])
        mean = beta[0] + a[county] + (beta[1] + b[county]) * floor
        pm.Normal("y", mean, pm.HalfNormal("sigma", 1), observed=radon["log_radon"].to_numpy())
        tree = pm.sample(chains=4, target_accept=0.9, random_seed=1, progressbar=False)
    theirs = az.summary(tree, var_names=["beta", "sd", "rho", "sigma", "a"], round_to="none")
    ours = ["Intercept", "floor_measure", *sds, "cor(Intercept,floor_measure|county_idx)", "sigma"]
    names = ["beta[0]", "beta[1]", "sd[0]", "sd[1]", "rho", "sigma", "a[0]"]
    for label, name in zip([*ours, "Intercept|county_idx[1]"], names, strict=True):
        assert_mean(fit, label, theirs.loc[name, "mean"], theirs.loc[name, "mcse_mean"])
        assert fit.draws(label).std() == approx(theirs.loc[name, "sd"], rel=0.12)

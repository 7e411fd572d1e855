"""Hard but legitimate input, at default settings."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import bayes_models as bm
from tests.helpers import assert_mean, assert_sound


@pytest.mark.parametrize("a", [0.5, 0.01])
@pytest.mark.parametrize("y", [0, 20])
def test_all_or_nothing(y, a):
    fit = bm.fit("binomial", y=y, n=20, priors={"theta": f"Beta({a}, {a})"}, seed=1)
    assert_mean(fit, "theta", (y + a) / (20 + 2 * a))
    assert_sound(fit)


def test_a_rate_whose_mass_underflows():
    fit = bm.fit("poisson", y=[0] * 20, priors={"rate": "Gamma(.001, .001)"}, seed=1)
    logs = fit.runs[0].unconstrained["rate"] + np.log(20.001)
    assert np.mean(fit.draws("rate") == 0) > 0.4
    assert np.mean(logs < stats.loggamma.ppf(0.25, 0.001)) == approx(0.25, abs=0.04)
    assert_sound(fit)


@pytest.mark.parametrize(
    ("model", "call", "label", "mean"),
    [
        ("binomial", {"y": np.array([5 * 10**9]), "n": np.array([10**12])}, "theta", 0.005),
        ("poisson", {"y": np.full(3, 5 * 10**9)}, "rate", 5e9),
        ("exponential", {"y": np.array([1, 2, 5]) * 1e-9}, "rate", 3 / 8e-9),
        ("exponential", {"y": np.array([1, 2, 5]) * 1e12}, "rate", 3 / 8e12),
        ("binomial", {"y": [3, 4], "n": 10}, "theta", 8 / 22),
    ],
)
def test_extreme_sizes(model, call, label, mean):
    assert bm.exact(model, **call)[label].mean() == approx(mean, rel=1e-9, abs=0)
    fit = bm.fit(model, seed=1, **call)
    assert_mean(fit, label, mean)
    assert_sound(fit)


def test_a_tiny_spread_far_from_zero():
    y = 1e9 + 1e-3 * np.random.default_rng(0).normal(size=100)
    fit = bm.fit("normal", y=y, seed=1)
    assert_mean(fit, "sigma2", np.var(y - 1e9) * 100 / 97)
    assert_sound(fit)
    _, _, _, lower, _, upper, *_ = next(x for x in str(fit).splitlines() if x[:3] == "mu ").split()
    assert float(lower) < float(upper)


def test_unseeded_fits_differ_and_record_their_seeds():
    first, second = (bm.fit("binomial", y=3, n=9) for _ in range(2))
    assert not np.array_equal(first.draws("theta"), second.draws("theta"))
    again = bm.fit("binomial", y=3, n=9, seed=first.seed)
    assert np.array_equal(again.draws("theta"), first.draws("theta"))


def test_both_modes_of_a_mixture_get_their_weight():
    call = {
        "y": [1.0],
        "sigma": 5,
        "priors": {"mu": "Mixture([.5, .5], [Normal(-5, .001), Normal(5, 1)])"},
    }
    left, right = stats.norm.pdf(1, [-5, 5], np.hypot(5, [0.001, 1]))
    chance = left / (left + right)
    assert bm.exact("normal_known_sigma", **call)["mu"].cdf(-2) == approx(chance, abs=1e-8)
    fit = bm.fit("normal_known_sigma", seed=1, **call)
    assert fit.prob("mu", upper=-2) == approx(chance, abs=0.04)
    assert_sound(fit)


def test_two_modes_beside_another_parameter():
    priors = {"mu": "Mixture([.5, .5], [Normal(-5, .1), Normal(5, .1)])"}
    fit = bm.fit("normal", y=[-1, 0, 1, 0], priors=priors, seed=1)
    assert fit.prob("mu", upper=0) == approx(0.5, abs=0.05)
    assert_sound(fit)


@pytest.mark.parametrize("level", [5, 500])
def test_two_distant_changepoints(level):
    fit = bm.fit("poisson_changepoint", y=np.repeat([level, 3 * level, level], 30), seed=1)
    assert fit.prob("changepoint", upper=45) == approx(0.5, abs=0.05)
    assert_sound(fit)


@pytest.mark.parametrize("y", [np.random.default_rng(0).poisson(10, 200), [0, 0, 0, 0, 0, 1, 0, 0]])
def test_a_series_that_never_changes(y):
    assert_sound(bm.fit("poisson_changepoint", y=y, seed=1))


def test_two_observations_give_a_cauchy():
    fit = bm.fit("normal", y=[1, 3], seed=1)
    assert fit.prob("mu", 1, 3) == approx(0.5, abs=0.04)
    assert "no finite mean" in fit.notes[0]
    assert_sound(fit)


def test_sparse_dirichlet():
    assert_sound(bm.fit("multinomial", y=[0, 0, 5, 99], priors={"theta": "Dirichlet(.01)"}, seed=1))

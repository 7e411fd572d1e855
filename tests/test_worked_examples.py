"""Published and hand-computed answers, by the exact route and by NUTS."""

from math import comb

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import bayes_models as bm
from tests.helpers import assert_mean, assert_sound

TENT = "Interpolated([0, .385, .485, .585, 1], [1, 1, 11, 1, 1])"


def test_placenta_previa():
    post = bm.exact("binomial", y=437, n=980)
    row = post.summary().loc["theta"]
    assert list(row[["mean", "lower", "upper"]]) == approx([0.44603, 0.41507, 0.47720], abs=5e-6)
    assert post["theta"].cdf(0.485) == post.prob("theta", upper=0.485) == approx(0.99283, abs=5e-6)
    fit = bm.fit("binomial", y=437, n=980, seed=1)
    assert_mean(fit, "theta", 438 / 982)
    assert_sound(fit)


def test_placenta_previa_under_a_tabulated_prior():
    call = {"y": 437, "n": 980, "priors": {"theta": TENT}}
    row = bm.exact("binomial", **call).summary().loc["theta"]
    found = list(row[["mean", "median", "lower", "upper"]])
    assert found == approx([0.44952, 0.44946, 0.41949, 0.47986], abs=5e-6)
    fit = bm.fit("binomial", seed=1, **call)
    assert_mean(fit, "theta", 0.44952)
    assert_sound(fit)


def test_evidence_and_prior_predictive_of_a_coin():
    post = bm.exact("binomial", y=6, n=10)
    assert np.exp(post.log_evidence) == approx(1 / 11)
    assert post.prior_predictive(n=10).pmf(np.arange(11)) == approx(np.full(11, 1 / 11))
    flips = bm.exact("binomial", y=[1] * 6 + [0] * 4)
    assert np.exp(flips.log_evidence) == approx(0.0004329, abs=5e-8)


@pytest.mark.parametrize(("prior", "chance"), [("Beta(1, 1)", 11 / 12), ("Beta(2, 2)", 12 / 14)])
def test_rule_of_succession(prior, chance):
    post = bm.exact("binomial", y=10, n=10, priors={"theta": prior})
    assert post.predictive().pmf(1) == approx(chance)


def test_left_handers_in_a_hall():
    post = bm.exact("binomial", y=6, n=50, priors={"theta": "Beta(8, 60)"})
    total = post.predictive(population=300)
    assert total.mean() == approx(35.661, abs=5e-4)
    assert total.interval(0.9) == (22, 52)


def test_algae(reference_data):
    call = {"data": reference_data / "algae.csv", "y": "algae", "priors": {"theta": "Beta(2, 10)"}}
    post = bm.exact("binomial", **call)
    assert post["theta"].interval(0.9) == approx((0.12656, 0.19782), abs=5e-6)
    assert post["theta"].cdf(0.2) == approx(0.95861, abs=5e-6)
    assert_mean(bm.fit("binomial", seed=1, **call), "theta", 46 / 286)


def test_normal_with_known_sigma():
    call = {"y": [1, 2, 3], "sigma": 2, "priors": {"mu": "Normal(0, 2)"}}
    post = bm.exact("normal_known_sigma", **call)
    assert (post["mu"].mean(), post["mu"].std(), post.predictive().var()) == approx((1.5, 1, 5))
    evidence = stats.multivariate_normal(np.zeros(3), 4 * np.eye(3) + 4).logpdf([1, 2, 3])
    assert post.log_evidence == approx(evidence)
    assert_mean(bm.fit("normal_known_sigma", seed=1, **call), "mu", 1.5)


def test_windshield(table):
    row = bm.exact("normal", y="hardness", data=table("windshield")).summary().loc["mu"]
    assert list(row[["mean", "lower", "upper"]]) == approx([14.6112, 13.4781, 15.7444], abs=5e-5)
    fit = bm.fit("normal", y="hardness", data=table("windshield"), seed=1)
    assert_mean(fit, "mu", 14.6112)
    assert_sound(fit)


@pytest.mark.parametrize(("censored", "shape"), [(False, 5), ([False, False, True], 4)])
def test_waits(censored, shape):
    call = {"y": [2, 4, 6], "censored": censored, "priors": {"rate": "Gamma(2, 4)"}}
    post = bm.exact("exponential", **call)
    assert post["rate"].cdf(0.3) == approx(stats.gamma.cdf(0.3, shape, scale=1 / 16))
    assert post.predictive().sf(8) == approx((16 / 24) ** shape)
    assert_mean(bm.fit("exponential", seed=1, **call), "rate", shape / 16)


def test_poisson_predictive():
    call = {"y": 30, "exposure": 10, "priors": {"rate": "Gamma(1, 1)"}}
    new = bm.exact("poisson", **call).predictive(exposure=5)
    assert (new.mean(), new.var()) == approx((14.091, 20.496), abs=5e-4)
    draws = bm.fit("poisson", seed=1, **call).predict(exposure=5, draws=True)
    assert draws.mean() == approx(14.091, abs=4.5 * (20.496 / 4000) ** 0.5)


def test_a_against_b():
    call = {"y": [120, 145], "n": 1000, "by": ["A", "B"]}
    best = bm.exact("binomial", **call).best()
    assert best.loc["B", "prob_best"] == approx(0.95020, abs=5e-6)
    assert best.loc["B", "expected_loss"] == approx(0.000316, abs=5e-7)
    sampled = bm.fit("binomial", seed=1, **call).best()
    assert sampled.loc["B", "prob_best"] == approx(0.9502, abs=4.5 * (0.0473 / 2000) ** 0.5)


def test_text_messages(table):
    priors = dict.fromkeys(["rate_before", "rate_after"], "Gamma(1, 0.05)")
    call = {"y": "messages", "data": table("text_messages"), "priors": priors}
    post = bm.exact("poisson_changepoint", **call)
    assert post["changepoint"].pmf([45, 44, 43]) == approx([0.4864, 0.3648, 0.1081], abs=5e-5)
    assert [post[name].mean() for name in priors] == approx([17.758, 22.690], abs=5e-4)
    fit = bm.fit("poisson_changepoint", seed=1, **call)
    assert fit.prob("changepoint", 45, 45) == approx(0.4864, abs=4.5 * 0.5 / 4000**0.5)
    assert_sound(fit)


def test_rat_tumours(table):
    call = {"y": "tumours", "n": "rats", "group": "experiment", "data": table("rat_tumours")}
    call["priors"] = {"mean": "Beta(1, 1)", "concentration": "Pareto(1.5, 1)"}
    post = bm.exact("hierarchical_binomial", **call)
    assert [post["mean"].mean(), post["theta[71]"].mean()] == approx([0.1451, 0.2151], abs=5e-5)
    assert post["concentration"].mean() == approx(14.85, abs=5e-3)
    fit = bm.fit("hierarchical_binomial", seed=1, **call)
    assert_mean(fit, "theta[71]", 0.2151)
    assert_sound(fit)


def test_eight_schools(table):
    call = {"y": "effect", "sigma": "se", "group": "school", "data": table("eight_schools")}
    call["priors"] = {"mu": "Normal(0, 5)", "tau": "HalfCauchy(5)"}
    post, fit = (
        bm.exact("hierarchical_normal", **call),
        bm.fit("hierarchical_normal", seed=1, **call),
    )
    for label, mean, sd in [("mu", 4.41, 3.31), ("tau", 3.60, 3.20), ("theta[A]", 6.15, 5.62)]:
        assert (post[label].mean(), post[label].std()) == approx((mean, sd), abs=0.03 * sd)
        assert_mean(fit, label, mean, 0.01 * sd)
    assert_sound(fit)


def test_multinomial_is_dirichlet():
    post = bm.exact("multinomial", y={"red": 3, "green": 0, "blue": 5})
    assert list(post.summary()["mean"]) == approx([4 / 11, 1 / 11, 6 / 11])
    assert np.exp(post.log_evidence) == approx(1 / comb(10, 2))
    assert post.predictive(n=11).mean() == approx([4, 1, 6])
    labels = bm.exact("multinomial", y=["b", "a", "b"])
    assert labels["theta[b]"].mean() == approx(3 / 5)


@pytest.mark.parametrize(
    ("model", "call", "label", "mean"),
    [
        ("geometric", {"y": [0, 3, 1]}, "theta", 4 / 9),
        ("negative_binomial", {"y": [2, 5], "r": 3}, "theta", 7 / 15),
        ("gamma_known_shape", {"y": [2, 6], "shape": 3}, "rate", 6 / 8),
        ("lognormal", {"y": np.exp([1, 2, 6, 3, 3])}, "mu", 3),
        ("normal_known_mu", {"y": [1, -1, 2, -2, 3, 3], "mu": 0}, "sigma2", 28 / 4),
        ("poisson", {"y": [1, 4], "exposure": [1, 3]}, "rate", 5.5 / 4),
    ],
)
def test_default_priors_by_hand(model, call, label, mean):
    assert bm.exact(model, **call)[label].mean() == approx(mean)

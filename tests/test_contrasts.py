"""`best` and `contrast` compare the expected outcome."""

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, stats
from scipy.special import expit

import bayes_models as bm

AMOUNTS = np.array([23.0, 61, 14, 38, 112, 27, 45, 19, 74, 33, 52, 41])
BY = ["A"] * 12 + ["B"] * 12


@pytest.mark.parametrize("unit", [1, 100, 1e-9])
@pytest.mark.parametrize(
    ("model", "inputs"),
    [("lognormal", {}), ("normal", {}), ("exponential", {}), ("gamma_known_shape", {"shape": 3})],
)
def test_half_as_much_again_is_a_lift_of_a_half(model, inputs, unit):
    post = bm.exact(model, y=unit * np.r_[AMOUNTS, 1.5 * AMOUNTS], by=BY, **inputs)
    found = post.contrast("B", "A")
    assert found.loc["lift", "median"] == approx(0.5, abs=1e-5)
    assert "by the expected outcome" in str(found)


def test_a_lognormal_group_can_win_by_its_spread():
    scores = stats.norm.ppf((np.arange(200) + 0.5) / 200)
    y, by = np.exp(np.r_[0.2 + 0.3 * scores, 1.2 * scores]), ["A"] * 200 + ["B"] * 200
    rng, means = np.random.default_rng(0), []
    for logs in np.log(y).reshape(2, -1):
        variance = 199 * logs.var(ddof=1) / rng.chisquare(199, 400_000)
        means.append(np.exp(rng.normal(logs.mean(), np.sqrt(variance / 200)) + variance / 2))
    lift = np.quantile(means[1] / means[0] - 1, [0.025, 0.5, 0.975])
    fit = bm.fit("lognormal", y=y, by=by, seed=1)
    for result, error in ((fit, 0.05), (fit.exact(), 0.005)):
        found = result.contrast("B", "A").loc["lift", ["lower", "median", "upper"]]
        assert list(found) == approx(lift, abs=error)
        assert result.best()["prob_best"].idxmax() == "B"
        assert result.best("mu")["prob_best"].idxmax() == "A"


def test_failures_before_a_success():
    call = {"y": [7, 12, 4, 9, 15, 26], "r": 3, "by": [*"AAABBB"]}
    # Under Beta(a, b), the odds against a success are beta prime (b, a).
    a, b = stats.betaprime(24, 10, scale=3), stats.betaprime(51, 10, scale=3)
    above = integrate.quad(lambda x: b.pdf(x) * a.cdf(x), 0, np.inf)[0]
    fit = bm.fit("negative_binomial", seed=1, **call)
    for result, error in ((fit, 0.08), (fit.exact(), 1e-5)):
        found = result.contrast("B", "A").loc["difference"]
        right = [b.mean() - a.mean(), np.hypot(a.std(), b.std()), above]
        assert list(found[["mean", "sd", "prob_greater"]]) == approx(right, rel=error)
        assert result.best("theta").loc["A", "prob_best"] == approx(above, rel=error)


def test_a_regression_is_compared_on_the_same_rows():
    x = np.r_[np.linspace(-2, 1, 10), np.linspace(-1, 2, 10)]
    data = {"x": x, "y": np.round(4000 * expit(x)), "n": [4000] * 20, "g": [*"A" * 10, *"B" * 10]}
    post = bm.exact("logistic", formula="y ~ x", n="n", by="g", data=data)
    # Both follow one curve, though B's rows lie higher on it.
    found = post.contrast("B", "A")
    assert found.loc["ratio", "median"] == approx(1, abs=1e-3)
    assert "per trial, averaged over all rows" in str(found)


def test_a_known_mean_leaves_the_variance_to_compare():
    post = bm.exact("normal_known_mu", y=[1, -1, 1, 5, -4, 6], mu=0, by=[*"AAABBB"])
    assert "highest sigma2" in str(post.best())
    assert post.best().loc["B", "prob_best"] == approx(stats.f(3, 3).cdf(77 / 3), abs=1e-5)


def test_the_loss_of_a_group_whose_own_mean_is_infinite():
    post = bm.exact("exponential", y=[5, 3, 8, 9, 2], by=[*"ABBBB"])
    a, b = stats.invgamma(1, scale=5), stats.invgamma(4, scale=22)
    loss = integrate.quad(lambda x: a.cdf(x) * b.sf(x), 0, np.inf)[0]
    assert list(post.best()["expected_loss"]) == approx([loss, np.inf], rel=1e-4)
    assert list(post.best(lower_is_better=True)["expected_loss"]) == approx(
        [np.inf, loss], rel=1e-3
    )

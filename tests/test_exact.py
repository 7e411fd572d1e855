"""Exact posteriors: quadrature, updating, groups, evidence."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import integrate, stats

import bayes_models as bm
from bayes_models.problem.preparation import prepare
from bayes_models.reference.integration.quadrature import by_quadrature

AMOUNTS = st.lists(st.integers(1, 500), min_size=8, max_size=30, unique=True)
KNOWN = {
    "binomial": {"n": 500},
    "poisson": {},
    "exponential": {},
    "geometric": {},
    "normal": {},
    "lognormal": {},
    "normal_known_mu": {"mu": 0.5},
    "normal_known_sigma": {"sigma": 20},
    "gamma_known_shape": {"shape": 2},
}


@pytest.mark.parametrize("model", KNOWN)
@given(y=AMOUNTS, random=st.randoms(), cut=st.integers(2, 7))
def test_batches_in_any_order_equal_one_fit(model, y, random, cut):
    whole = bm.exact(model, y=y, **KNOWN[model]).summary()
    random.shuffle(y)
    post = bm.exact(model, y=y[:cut], **KNOWN[model]).update(y=y[cut:], **KNOWN[model])
    pd.testing.assert_frame_equal(post.summary(), whole, rtol=1e-9)


@pytest.mark.parametrize(
    ("model", "scaled", "label", "power"),
    [
        ("normal", ["y"], "mu", 1),
        ("normal", ["y"], "sigma2", 2),
        ("exponential", ["y"], "rate", -1),
        ("normal_known_sigma", ["y", "sigma"], "mu", 1),
        ("poisson", ["exposure"], "rate", -1),
    ],
)
@given(y=AMOUNTS, exponent=st.integers(-9, 9))
def test_a_change_of_unit_only_rescales(model, scaled, label, power, y, exponent):
    inputs, unit = (
        {"y": np.array(y), **{name: 3.0 for name in scaled if name != "y"}},
        10.0**exponent,
    )
    before = bm.exact(model, **inputs).summary().loc[label]
    changed = {name: value * (unit if name in scaled else 1) for name, value in inputs.items()}
    after = bm.exact(model, **changed).summary().loc[label]
    assert list(after / unit**power) == approx(list(before), rel=1e-8)
    drawn = bm.fit(model, seed=1, draws=250, **changed).summary().loc[label]
    assert drawn["mean"] == approx(after["mean"], abs=5 * drawn["mcse_mean"], rel=0)


@pytest.mark.parametrize(
    ("model", "inputs", "right"),
    [
        ("binomial", {"y": 3e8, "n": 1e9}, stats.beta(3e8 + 1, 7e8 + 1)),
        ("poisson", {"y": [5e9] * 3}, stats.gamma(15e9 + 0.5, scale=1 / 3)),
        ("poisson", {"y": [0]}, stats.gamma(0.5)),
        ("exponential", {"y": [1e-9, 3e-9]}, stats.gamma(2, scale=1 / 4e-9)),
    ],
)
def test_quadrature_finds_narrow_and_skewed_peaks(model, inputs, right):
    solution = by_quadrature(prepare(model, inputs))
    (found,) = solution.marginals.values()
    levels = np.array([0.001, 0.3, 0.975])
    x = right.ppf(levels)
    assert [found.mean(), found.std(), *found.ppf(levels)] == approx(
        [right.mean(), right.std(), *x], abs=1e-6 * right.std(), rel=0
    )
    assert found.cdf(x) == approx(levels, abs=1e-6)
    assert found.pdf(x) == approx(right.pdf(x), rel=1e-4)
    assert stats.kstest(found.rvs(2000, 1), right.cdf).pvalue > 1e-3
    assert solution.error < 1e-6


def test_a_moment_that_does_not_exist_is_infinite():
    priors = {"sigma": "HalfCauchy(1)"}
    post = bm.exact("normal_known_mu", y=[2.0], mu=0, priors=priors)
    assert np.isfinite(post["sigma"].mean())
    assert post["sigma"].std() == post["sigma2"].mean() == np.inf


def test_predictive_under_any_prior():
    post = bm.exact(
        "binomial", y=3, n=9, priors={"theta": "Mixture([.5, .5], [Beta(2, 5), Beta(2, 5)])"}
    )
    right = stats.betabinom(20, 5, 11)
    assert post.predictive(n=20).pmf(np.arange(21)) == approx(right.pmf(np.arange(21)))
    assert post.predictive(n=20).interval(0.9) == right.interval(0.9)
    assert post.prior_predictive(n=20).mean() == approx(20 * 2 / 7)


def test_student_predictive():
    y = np.array([3.0, 5, 4, 9, 6])
    right = stats.t(4, y.mean(), y.std(ddof=1) * 1.2**0.5)
    assert bm.exact("normal", y=y).predictive().interval() == approx(right.interval(0.95))
    assert bm.exact("lognormal", y=np.exp(y)).predictive().cdf(np.exp(7)) == approx(right.cdf(7))


def test_highest_density_interval():
    rate = bm.exact("poisson", y=[2])["rate"]
    lower, upper = rate.hdi(0.9)
    right = stats.gamma(2.5)
    assert right.cdf(upper) - right.cdf(lower) == approx(0.9)
    assert right.pdf(lower) == approx(right.pdf(upper), rel=1e-4)
    assert bm.exact("binomial", y=0, n=9)["theta"].hdi() == approx((0, 1 - 0.05**0.1))


def test_bayes_factor_and_its_refusal():
    vague, firm = (
        bm.exact("binomial", y=6, n=10, priors={"theta": f"Beta({a}, {a})"}) for a in (1, 9)
    )
    assert bm.bayes_factor(firm, vague) == approx(11 * stats.betabinom.pmf(6, 10, 9, 9))
    assert list(bm.compare({"vague": vague, "firm": firm}).index) == ["firm", "vague"]
    with pytest.raises(bm.PriorError, match="proper"):
        _ = bm.exact("poisson", y=[1, 2]).log_evidence
    with pytest.raises(bm.DataError, match="same outcomes"):
        bm.bayes_factor(vague, bm.exact("binomial", y=5, n=10))


@pytest.mark.parametrize(
    "model",
    ["hierarchical_binomial", "hierarchical_poisson", "hierarchical_normal", "poisson_changepoint"],
)
def test_evidence_is_the_prior_mean_of_the_likelihood(model):
    rng, size, y = np.random.default_rng(0), 400_000, np.array([2, 1, 4])
    first, second = rng.beta(2, 3, (size, 1)), rng.gamma(4, 1, (size, 1))
    shape, group = (size, 2), [0, 0, 1]
    inputs, rows = {
        "hierarchical_binomial": lambda: (
            {"n": 6},
            stats.binom(6, rng.beta(first * second, (1 - first) * second, shape)[:, group]).pmf,
        ),
        "hierarchical_poisson": lambda: (
            {"exposure": 5},
            stats.poisson(5 * rng.gamma(second, first / second, shape)[:, group]).pmf,
        ),
        "hierarchical_normal": lambda: (
            {"sigma": 2},
            stats.norm(rng.normal(first, second, shape)[:, group], 2).pdf,
        ),
        "poisson_changepoint": lambda: (
            {},
            stats.poisson(
                np.where(np.arange(3) < rng.integers(1, 3, (size, 1)), first, second)
            ).pmf,
        ),
    }[model]()
    priors = dict(zip(bm.describe(model).parameters, ["Beta(2, 3)", "Gamma(4, 1)"], strict=False))
    post = bm.exact(model, y=y, priors=priors, **inputs, **({"group": group} if inputs else {}))
    each = rows(y).prod(axis=1)
    assert np.exp(post.log_evidence) == approx(each.mean(), abs=4.5 * each.std() / size**0.5)


def test_bayes_rule():
    found = bm.bayes_rule({"ill": 1, "well": 99}, {"well": 0.05, "ill": 0.9})
    assert found.loc["ill", "posterior"] == approx(0.9 / (0.9 + 4.95))
    with pytest.raises(bm.DataError, match="impossible"):
        bm.bayes_rule([1, 0], [0, 1])


@pytest.mark.parametrize("priors", [None, {"rate": "HalfNormal(5)"}])
def test_each_group_is_fitted_on_its_own(priors):
    data = pd.DataFrame({"y": [3, 9, 4, 0, 7], "site": ["b", "a", "b", "c", "a"]})
    post = bm.exact("poisson", y="y", by="site", data=data, priors=priors)
    assert list(post.summary().index) == ["rate[a]", "rate[b]", "rate[c]"]
    for site, rows in data.groupby("site"):
        alone = bm.exact("poisson", y=rows["y"], priors=priors).summary().loc["rate"]
        assert list(post.summary().loc[f"rate[{site}]"]) == approx(list(alone))
    batched = bm.exact("poisson", y="y", by="site", data=data[:1], priors=priors).update(
        data=data[1:]
    )
    pd.testing.assert_frame_equal(batched.summary(), post.summary())


@pytest.mark.parametrize("lower", [False, True])
def test_best_of_unlike_groups(lower):
    y, n = np.array([1, 30, 3100, 0]), np.array([3, 100, 10_000, 2])
    best = bm.exact("binomial", y=y, n=n, by=list("abcd")).best(lower_is_better=lower)
    each = stats.beta(y + 1, n - y + 1)
    for i in range(4):

        def wins(x, i=i):
            return each.pdf(x)[i] * np.delete(each.sf(x) if lower else each.cdf(x), i).prod()

        right = integrate.quad(wins, 0, 1, points=[0.29, 0.31, 0.33], limit=200)[0]
        assert best["prob_best"].iloc[i] == approx(right, abs=2e-6)


def test_contrast_of_two_rates():
    post = bm.exact("exponential", y=[1, 2, 3, 4, 9, 7, 8, 6], by=list("AAAABBBB"))
    found, ratio = post.contrast("A", "B", "rate"), stats.f(8, 8, scale=3)
    right = [ratio.mean(), ratio.std(), *ratio.ppf([0.025, 0.5, 0.975]), ratio.sf(1)]
    assert list(found.loc["ratio"]) == approx(right, rel=1e-4)
    assert found.loc["lift", "median"] == approx(ratio.median() - 1)
    assert found.loc["difference", "mean"] == approx(4 / 10 - 4 / 30)


def test_updates_that_bring_new_labels():
    shares = bm.exact("multinomial", y={"a": 1, "b": 2}).update(y={"c": 4, "a": 1})
    assert list(shares.summary()["mean"]) == approx([3 / 11, 3 / 11, 5 / 11])
    coin = bm.exact("binomial", y=["H", "T"], success="H").update(y=["T", "T"])
    assert coin["theta"].mean() == approx(2 / 6)
    with pytest.raises(bm.DataError, match="third label"):
        coin.update(y=["edge"])
    first = bm.exact("hierarchical_binomial", y=[1, 5], n=9).update(y=[3], n=9)
    whole = bm.exact("hierarchical_binomial", y=[1, 5, 3], n=9)
    assert first["theta[2]"].mean() == approx(whole["theta[2]"].mean())


def test_a_fits_exact_posterior_updates_under_the_same_priors():
    priors = {"joint": "NormalInverseGamma(0, 1, 2, 3)"}
    later = bm.fit("normal", y=[1, 2], priors=priors, seed=1).exact().update(y=[9])
    assert later["mu"].mean() == approx(12 / 4)


def test_joint_draws_have_the_marginals():
    post = bm.exact(
        "hierarchical_normal", y=[1, 4, 9, 3, 6, 2], sigma=2, priors={"tau": "HalfNormal(3)"}
    )
    drawn = post.sample(1000, seed=1)
    for label in ("mu", "tau", "theta[2]"):
        assert stats.kstest(drawn[label], post[label].cdf).pvalue > 1e-3

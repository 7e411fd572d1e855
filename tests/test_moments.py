"""A mean or an sd that does not exist is not a number, from draws or otherwise."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import bayes_models as bm
from bayes_models.testing import example_call
from tests.helpers_draws import with_draws


def exists(table):
    return np.isfinite(table[["mean", "sd"]]).to_numpy().tolist()


def has_moments(distribution):
    return np.isfinite([distribution.mean(), distribution.std()]).tolist()


@pytest.mark.parametrize("rows", range(2, 8))
def test_a_small_normal_sample(rows):
    y = np.arange(rows) ** 2.0
    freedom = rows - 1
    right = [
        has_moments(stats.t(freedom)),
        has_moments(stats.invgamma(freedom / 2)),
        [freedom > 1, freedom > 2],
    ]
    fit = with_draws("normal", y=y)
    assert exists(fit.summary()) == exists(bm.exact("normal", y=y).summary()) == right
    assert np.isfinite(fit.summary()[["lower", "median", "upper"]]).all(axis=None)
    assert ("no finite" in str(fit)) == (rows < 6)
    assert np.isfinite(fit.summary()["mcse_mean"]).tolist() == [sd for _, sd in right]


def test_a_flat_regression_loses_a_degree_of_freedom_for_each_column():
    priors = {"Intercept": "Flat()", "x": "Flat()", "sigma2": "Power(-1)"}
    data = {"x": [1, 2, 3, 4], "y": [1, 3, 2, 5]}
    fit = with_draws("linear", formula="y ~ x", data=data, priors=priors)
    assert exists(fit.summary().loc[["x"]]) == [has_moments(stats.t(2))]


@pytest.mark.parametrize(
    ("groups", "prior", "right"),
    [
        (3, "HalfFlat()", [False, False]),
        (4, "HalfFlat()", [True, False]),
        (5, "HalfFlat()", [True, True]),
        (2, "HalfCauchy(5)", [True, False]),
        (2, "HalfNormal(5)", [True, True]),
    ],
)
def test_the_sd_between_few_groups(groups, prior, right):
    """Under a flat mean the likelihood falls as tau ** (1 - groups) (Gelman 2006)."""
    call = {"y": 4.0 * np.arange(groups), "sigma": 2, "priors": {"tau": prior}}
    post = bm.exact("hierarchical_normal", **call)
    for result in (post, with_draws("hierarchical_normal", **call)):
        assert exists(result.summary()) == [right, right] + [[True, True]] * groups
    assert has_moments(post["tau"]) == right


@pytest.mark.parametrize("hits", [0, 1, 2])
def test_a_ratio_over_few_successes(hits):
    fit = bm.fit("binomial", y=[hits, 5], n=100, by=["A", "B"], seed=1)
    for result in (fit, fit.exact()):
        found = result.contrast("B", "A")
        # The reciprocal of a Beta(a, b) is one plus a beta prime (b, a).
        ratio = has_moments(stats.betaprime(101 - hits, hits + 1))
        assert exists(found) == [[True, True], ratio, ratio]
        assert np.isfinite(found["upper"]).all()
        assert ("near zero" in str(found)) == (hits < 2)


def test_the_expected_loss_beside_a_group_of_two():
    call = {"y": [0, 5, 3, 8, 9, 2, 4, 6], "by": [*"AABBBBBB"]}
    post = bm.exact("normal", **call)
    assert list(post.best()["expected_loss"]) == [np.inf, np.inf]
    assert "no finite mean" in str(post.best())
    assert np.isnan(post.contrast("A", "B").loc["difference", "mean"])
    assert post.contrast("A", "B").loc["difference", "median"] == approx(2.5 - 32 / 6)
    assert exists(post.summary().loc[["mu[A]", "mu[B]"]]) == [[False, False], [True, True]]


@pytest.mark.parametrize(
    ("prior", "missing"),
    [
        ({}, "mean or sd"),
        ({"sigma": "Exponential(1)"}, "mean or sd"),
        ({"sigma": "HalfNormal(2)"}, "mean or sd"),
        ({"sigma": "HalfNormal(0.8)"}, "sd"),
        ({"sigma": "HalfNormal(0.5)"}, None),
        ({"sigma": "Uniform(0, 3)"}, None),
    ],
)
def test_a_lognormal_mean_needs_a_prior_that_outruns_it(prior, missing):
    """exp(k * sigma ** 2 / 2) against exp(-sigma ** 2 / (2 * s ** 2)) needs k < 1 / s ** 2."""
    fit = with_draws("lognormal", y=np.arange(1, 31), priors=prior)
    assert fit.moments().expected.missing == missing


@pytest.mark.parametrize(
    ("failures", "prior", "slope"),
    [
        (0, "Cauchy(0, 2.5)", "mean or sd"),
        (0, "StudentT(4, 0, 2.5)", None),
        (0, "Normal(0, 2.5)", None),
        (1, "Flat()", None),
        (3, "Cauchy(0, 2.5)", None),
    ],
)
def test_an_arm_with_few_failures(failures, prior, slope):
    """Its odds are beta prime (successes, failures) under a flat prior."""
    data = {"x": [0] * 10 + [1] * 10, "y": [0, 1] * 5 + [0] * failures + [1] * (10 - failures)}
    priors = {"x": prior, "Intercept": "Normal(0, 2)"}
    found = with_draws("logistic", formula="y ~ x", data=data, priors=priors).moments()
    assert found.parameters["x"].missing == slope


@pytest.mark.parametrize("model", ["binomial", "normal", "hierarchical_poisson", "logistic"])
def test_ordinary_posteriors_keep_their_means(model):
    post = bm.exact(model, **{**example_call(model), "priors": None})
    assert np.isfinite(post.summary()).all(axis=None)
    assert not any("no finite" in note for note in post.notes)


@pytest.mark.parametrize(("y", "has_mean"), [([4, 4, 4, 2, 2, 6], True), ([1, 50, 0], False)])
def test_the_mean_of_a_few_rates(y, has_mean):
    """Given the shape it has a mean if shape * groups > 1, as nearly always for like rates."""
    fit = bm.fit("hierarchical_poisson", y=y, seed=1)
    sampled, exact = (each.summary().loc["mean"] for each in (fit, fit.exact()))
    assert np.isfinite(exact["mean"]) == has_mean
    assert sampled["mean"] == approx(exact["mean"], rel=0.03)

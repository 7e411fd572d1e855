"""Default priors leave informative data alone. benchmarks/prior_study.py is the full study."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx

import bayes_models as bm
from bayes_models.problem.preparation import prepare
from bayes_models.registry.catalogue import built_in
from benchmarks import prior_study
from benchmarks.prior_cases import SEPARATED


@pytest.mark.parametrize("model", built_in())
def test_within_a_standard_error_of_the_maximum_likelihood(model):
    for seed in range(3):
        distance, label = prior_study.distance(model, seed)
        assert distance < 1, (seed, label)


@pytest.mark.parametrize("model", SEPARATED)
def test_separation_gives_a_finite_sensible_answer(model):
    assert all(prior_study.is_sensible_under_separation(model, seed) for seed in range(3))


@pytest.mark.parametrize("flipped", [False, True])
def test_rare_events_are_pooled_as_counts_would_be(flipped):
    y, n = np.array([4, 4, 4, 2, 2, 6]), 1e6
    counts = bm.exact("hierarchical_poisson", y=y, exposure=n)["mean"]
    shares = bm.exact("hierarchical_binomial", y=n - y if flipped else y, n=n)["mean"]
    assert abs(flipped - shares.mean()) == approx(y.mean() / n, rel=0.15)
    assert sorted(abs(flipped - shares.ppf([0.1, 0.9]))) == approx(counts.ppf([0.1, 0.9]), rel=0.1)


def test_groups_of_by_may_differ_by_orders_of_magnitude():
    y = np.random.default_rng(0).poisson(40, 12)
    n, arm = np.repeat([1e8, 100], 6), np.repeat(["rare", "common"], 6)
    post = bm.exact("hierarchical_binomial", y=y, n=n, by=arm)
    assert post["mean[rare]"].ppf(0.5) == approx(y[:6].mean() / 1e8, rel=0.1)
    data = {"y": y, "n": n, "arm": arm}
    post = bm.exact("logistic", formula="y ~ 1", n="n", by="arm", data=data)["Intercept[rare]"]
    assert post.mean() == approx(np.log(y[:6].mean() / 1e8), abs=0.2 * post.std())


def test_many_categories_do_not_swamp_a_large_one():
    share = bm.exact("multinomial", y=[1000] + [1] * 1000)["theta[0]"]
    assert share.mean() == approx(0.5, abs=np.sqrt(0.25 / 2000))


def test_a_heavy_tailed_predictor():
    rng = np.random.default_rng(0)
    x = rng.lognormal(0, 2.5, 300)
    data = pd.DataFrame({"x": x, "y": 1 * (rng.logistic(size=300) < 0.8 * x - 1)})
    with np.errstate(over="ignore"):
        best = smf.logit("y ~ x", data).fit(disp=False)
    found = bm.exact("logistic", formula="y ~ x", data=data).summary()
    assert (abs(found["mean"] - best.params) < 0.5 * best.bse).all()
    assert list(found["sd"]) == approx(list(best.bse), rel=0.1)


def test_a_miscoded_predictor_does_not_tighten_a_robust_fit():
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    data = pd.DataFrame({"x": np.append(9999, x[1:]), "y": x + rng.normal(size=300)})
    priors = prepare("robust_linear", {"formula": "y ~ x"}, data=data).priors
    assert priors["x"]["sigma"] > 1
    assert priors["Intercept"]["sigma"] > data["x"].mean()


@pytest.mark.parametrize("model", [name for name, spec in built_in().items() if spec.family])
def test_shifting_and_rescaling_a_predictor_moves_the_priors_with_it(model):
    rng = np.random.default_rng(0)
    x, g = rng.lognormal(0, 1.5, 400), rng.integers(0, 9, 400)
    data = pd.DataFrame({"x": x, "g": g, "y": 1 * (rng.logistic(size=400) < 2 * x - 3)})
    if built_in()[model].inputs["y"].kind in ("positive", "proportion"):
        data["y"] = 0.01 + 0.9 * data["y"]
    call = {"formula": "y ~ x + (1 + x | g)"}
    plain = prepare(model, call, data=data)
    moved = prepare(model, call, data=data.assign(x=2000 + x / 50)[::-1])
    for name, prior in plain.priors.items():
        *shape, scale = prior.values
        stretch = 50 if name.replace("1_", "").replace("zero_", "") in ("x", "sd(x|g)") else 1
        assert moved.priors[name].values == approx((*shape, scale * stretch), rel=1e-6)
    for centre in (moved.design.main.prior_at, moved.design.terms[0].prior_at):
        assert centre == approx([0, 2000 + x.mean() / 50][-len(centre) :])
    assert moved.stated[moved.design.terms[0].sds[0]].endswith("at the predictors' means")


@pytest.mark.parametrize("given", [{"sd(Intercept|g)": "HalfNormal(1)"}, {"cor(g)": "LKJ(1)"}])
def test_a_users_prior_on_a_group_intercept_applies_at_zero(given):
    data = {"y": [1, 3, 2, 5], "x": [7, 8, 9, 11], "g": list("aabb")}
    problem = prepare("linear", {"formula": "y ~ x + (x | g)"}, data=data, priors=given)
    assert problem.design.terms[0].prior_at is None
    assert "means" not in problem.stated["sd(Intercept|g)"] + problem.stated["cor(g)"]

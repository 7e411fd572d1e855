"""Bad input gets one clear error, from every entry point, before anything is compiled."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import bayes_models as bm
from bayes_models.sampling import sampler
from bayes_models.testing import example_call

DATA = pd.DataFrame({"hits": [1, 2], "tries": [3, 4]})
CLASSIC = [name for name in bm.models() if not bm.describe(name).family]


@pytest.fixture(params=[bm.fit, bm.exact])
def call(request, monkeypatch):
    monkeypatch.setattr(sampler, "target_of", lambda *_: pytest.fail("reached the compiler"))
    return request.param


@pytest.mark.parametrize(
    ("model", "inputs", "words"),
    [
        ("binomial", {"y": [3, 11], "n": 10}, "y is 11 at row 1, more than n = 10"),
        ("poisson", {"y": [1, -2]}, "y is -2 at row 1.*negative"),
        ("poisson", {"y": [2.0, 2.5]}, "y is 2.5 at row 1.*whole number"),
        ("poisson", {"y": [1, 2], "exposure": [1, 2, 3]}, "differ in length: 2 and 3"),
        ("poisson", {"y": [0, 2], "exposure": [0, 0]}, "y is 2 at row 1, but exposure is 0"),
        ("poisson", {"y": pd.Series([1, 2]), "exposure": pd.Series([1, 2], [1, 0])}, "indexes"),
        ("poisson", {"y": [[1, 2], [3, 4]]}, "one plain value"),
        ("poisson", {"y": np.ones((2, 2))}, "flat list"),
        ("poisson", {"y": np.ma.array([1, 2], mask=[0, 1])}, "row 1, a missing value"),
        ("poisson", {"y": [2**53 + 2]}, "2\\*\\*53"),
        ("poisson", {}, "y is missing"),
        ("poisson", {"y": "hits"}, "data="),
        ("binomial", {"y": [1, 2, 2]}, "success=2"),
        ("binomial", {"y": ["yes", "no"]}, "'yes' at row 0.*success="),
        ("binomial", {"y": ["yes", "no"], "success": "yep"}, "'yep' never occurs"),
        ("binomial", {"y": ["y", "n", "n", "?"], "success": "y"}, r"'\?' at row 3, a third label"),
        ("normal", {"y": ["4.5", "4,5"]}, "'4,5' at row 1, which is not a number"),
        ("normal", {"y": pd.to_timedelta([1, 2], "D")}, "plain numbers"),
        ("normal_known_sigma", {"y": [1], "sigma": 0}, "sigma is 0.*above zero"),
        ("exponential", {"y": [1, 2], "censored": [0, 2]}, "censored is 2 at row 1"),
        ("poisson_changepoint", {"y": [3]}, "two rows"),
        ("binomal", {"y": 1}, "Did you mean 'binomial'"),
        ("logit", {"formula": "hits ~ tries", "data": DATA}, 'Use "logistic"'),
        ("OLS", {"formula": "hits ~ tries", "data": DATA}, 'Use "linear"'),
        ("glm", {"family": "poisson"}, '"poisson_regression"'),
        ("bernoulli", {"y": 1}, '"logistic" with a formula, or "binomial"'),
        ("gaussian", {"y": 1}, '"linear" with a formula, or "normal"'),
        ("hits ~ tries", {"data": DATA}, "name comes first"),
        ("poisson", {"formula": "hits ~ tries", "data": DATA}, "'poisson_regression'"),
        ("poisson", {"y": 1, "target_accept": 0.99}, "tuned for you"),
        ("poisson", {"y": 1, "random_seed": 1}, "called 'seed'"),
        ("poisson", {"y": 1, "prior": {}}, "Did you mean 'priors'"),
        (
            "linear",
            {"formula": "hits ~ tries", "data": DATA, "family": "t"},
            "name sets the family",
        ),
        ("linear", {"formula": "hits ~ tries", "data": DATA, "cores": 2}, "executor="),
        ("poisson", {"y": 1, "exposur": 2}, "Did you mean 'exposure'"),
        ("binomial", {"y": "hit", "n": "tries", "data": DATA}, "Did you mean 'hits'"),
        ("binomial", {"y": [np.nan], "missing": "drop"}, "No rows are left"),
        ("binomial", {"y": [0, 1], "by": ["a", None]}, "by is .* at row 1, a missing value"),
    ],
)
def test_bad_data(call, model, inputs, words):
    with pytest.raises(bm.DataError, match=words):
        call(model, **inputs)


@pytest.mark.parametrize("model", CLASSIC)
@pytest.mark.parametrize(("value", "words"), [(np.nan, "missing"), (np.inf, "finite")])
def test_no_model_takes_a_non_finite_value(call, model, value, words):
    inputs = dict(example_call(model))
    inputs["y"] = np.append(np.atleast_1d(inputs["y"])[:-1], value)
    with pytest.raises(bm.DataError, match=f"row {len(inputs['y']) - 1}.*{words}"):
        call(model, **inputs)


@pytest.mark.parametrize("model", CLASSIC)
def test_no_model_takes_no_rows(call, model):
    known = {name: 1 for name, each in bm.describe(model).inputs.items() if each.required}
    with pytest.raises(bm.DataError, match="no rows"):
        call(model, **{**known, "y": []})


@pytest.mark.parametrize(
    ("model", "y", "priors", "words"),
    [
        ("binomial", 1, {"theta": "Beta(-1, 1)"}, "alpha must be positive"),
        ("binomial", 1, {"thta": "Beta(1, 1)"}, "Did you mean 'theta'"),
        ("binomial", 1, {"theta": "Normal(0, 1)"}, "outside that support.*Truncated"),
        ("binomial", 1, {"theta": "Uniform(2, 3)"}, "outside that support"),
        ("binomial", 1, {"theta": "Betta(1, 1)"}, "Did you mean 'Beta'"),
        ("binomial", 1, {"theta": "Beta(1)"}, "beta is missing"),
        ("binomial", 1, {"theta": "__import__('os').getcwd()"}, "Cannot read"),
        ("binomial", 1, {"theta": "Mixture([.5, .6], [Beta(1, 1), Beta(2, 2)])"}, "sum to 1"),
        ("binomial", 1, "Beta(1, 1)", "must map"),
        ("poisson", 1, {"rate": stats.gamma(2, 4)}, "loc=4"),
        ("normal", [1, 2], {"sigma": "HalfNormal(1)", "sigma2": "HalfNormal(1)"}, "only one"),
        ("normal", [4.0], None, "improper"),
        ("normal", [0.1, 0.1, 0.1], {"sigma": "HalfCauchy(1)"}, "improper"),
        ("exponential", [0, 0], None, "improper"),
    ],
)
def test_bad_priors(call, model, y, priors, words):
    with pytest.raises(bm.PriorError, match=words):
        call(model, y=y, priors=priors)


def test_an_improper_posterior_names_its_group(call):
    with pytest.raises(bm.PriorError, match="group 'b'.*proper prior"):
        call("exponential", y=[1, 2], censored=[0, 1], by=["a", "b"])


@pytest.mark.parametrize(
    "settings", [{"draws": 0}, {"chains": 1.5}, {"seed": -1}, {"draws": 10**8}, {"missing": "skip"}]
)
def test_bad_settings(settings):
    with pytest.raises(bm.DataError, match=f"(?i){next(iter(settings))}"):
        bm.fit("binomial", y=1, **settings)


def test_dropping_is_reported():
    post = bm.exact("poisson", y=[4, np.nan, 6], missing="drop", priors={"rate": "Gamma(1, 1)"})
    assert (post["rate"].mean(), post["rate"].var(), post.dropped) == approx((11 / 3, 11 / 9, 1))
    assert "Dropped 1 row" in str(post)


@pytest.mark.parametrize(
    "inputs",
    [
        {"y": [True, False, True]},
        {"y": ["1", "0", "1.0"]},
        {"y": [2, 1, 2], "success": 2},
        {"y": ["Yes", "no", " yes "], "success": "yes"},
        {"y": pd.Series([1, 0, 1], dtype="Int64")},
        {"y": pd.Categorical(["a", "b", "a"]), "success": "a"},
        {"y": 2.0, "n": 3},
    ],
)
def test_spellings_of_two_in_three(inputs):
    assert bm.exact("binomial", **inputs)["theta"].mean() == approx(3 / 5)


def test_a_result_keeps_its_own_copy_of_the_data():
    y = np.array([1.0, 2, 3])
    post = bm.exact("poisson", y=y)
    y[:] = 100
    assert post.update(y=[4])["rate"].mean() == approx(10.5 / 4)

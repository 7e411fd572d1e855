"""Each kind of outcome: its encoding, its predictive check, and what it can be compared with."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx
from scipy import stats
from scipy.special import expit, gammaln

import bayes_models as bm
from bayes_models.api.calibrate import _template
from bayes_models.outcomes import outcome_of
from bayes_models.problem.preparation import prepare
from bayes_models.registry.schema import freeze
from tests.helpers_draws import with_draws

BETA, GAMMA = {"theta": "Beta(1, 1)"}, {"rate": "Gamma(2, 1)"}
NORMAL = {"joint": "NormalInverseGamma(0, 1, 2, 2)"}


@pytest.mark.parametrize(
    ("y", "shares"),
    [
        ([True, False, True, True], {"False": 2, "True": 4}),
        (pd.Series([True, False, True, True], dtype="boolean"), {"False": 2, "True": 4}),
        (np.array([True, False, True, True], object), {"False": 2, "True": 4}),
        (pd.Categorical([5, 3, 5, 5]), {"3": 2, "5": 4}),
        (pd.Series([5.0, 3, 5, 5], dtype="category"), {"3": 2, "5": 4}),
    ],
)
def test_booleans_and_categoricals_are_labels(y, shares):
    right = {f"theta[{label}]": count / 6 for label, count in shares.items()}
    for post in (bm.exact("multinomial", y=y), bm.exact("multinomial", y="a", data={"a": y})):
        assert dict(post.summary()["mean"]) == approx(right)


def test_a_tally_is_checked_by_its_shares():
    fit = bm.fit("multinomial", y=list("aab" * 20), seed=1)
    found = fit.predictive_check()
    assert dict(found["observed"]) == approx({"share of a": 2 / 3, "share of b": 1 / 3})
    assert found["p_value"].between(0.3, 0.7).all()


FOLLOW_UP = {
    "all at one time": lambda rng, arm: np.full(len(arm), 5.0),
    "short": lambda rng, arm: np.full(len(arm), 0.5),
    "random": lambda rng, arm: rng.exponential(3, len(arm)),
    "staggered": lambda rng, arm: rng.uniform(1, 8, len(arm)),
    "by arm": lambda rng, arm: np.where(arm, 0.7, 12.0),
}


@pytest.mark.parametrize("pattern", FOLLOW_UP)
def test_censored_p_values_are_uniform_under_the_truth(pattern):
    """With the true rates in place of a posterior, which would make the p-values too central."""
    rng, outcome, p_values = np.random.default_rng(1), outcome_of(bm.describe("exponential")), []
    arm = np.arange(400) % 3 == 0
    scale = np.where(arm, 1.0, 6.0)
    for _ in range(25):
        waits, ends = rng.exponential(scale), FOLLOW_UP[pattern](rng, arm)
        rows = prepare("exponential", {"y": np.minimum(waits, ends), "censored": waits > ends}).rows
        simulated = outcome.as_observed(rows, rng.exponential(scale, (40, len(arm))), rng)
        seen = outcome.statistics(rows, outcome.observed(rows))
        found = outcome.statistics(rows, simulated)
        p_values.append([np.mean(found[name] > seen[name]) for name in found])
    assert np.mean(p_values, axis=0) == approx(0.5, abs=4 / np.sqrt(12 * 25))
    assert np.mean(np.abs(np.array(p_values) - 0.5) > 0.45) < 0.25


def test_the_censored_check_passes_the_true_model_and_fails_a_wrong_one():
    rng = np.random.default_rng(2)
    for waits, is_true in ((rng.exponential(6, 500), True), (6 * rng.weibull(2, 500), False)):
        fit = bm.fit("exponential", y=np.minimum(waits, 5), censored=waits > 5, seed=1)
        found = fit.predictive_check(draws=200)
        assert found["p_value"].between(0.01, 0.99).all() == is_true
        # With one end of follow-up, Kaplan-Meier is the share of waits that are longer.
        times = found.index.str.removeprefix("survival at ").astype(float)
        assert list(found["observed"]) == approx([np.mean(waits > time) for time in times])
        axis = fit.plot("ppc").axes[0]
        assert "Kaplan-Meier" in axis.get_ylabel()
        assert axis.lines[-1].get_ydata()[-1] == approx(np.mean(waits > 5))


COUNTS = {"y": [0, 1, 1, 0, 1]}
WAITS = {"y": [1.0, 2, 3], "priors": GAMMA}


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        (("normal", {**COUNTS, "priors": NORMAL}), ("poisson", COUNTS), "density"),
        (("binomial", COUNTS), ("exponential", COUNTS), "density"),
        (("binomial", {"y": 6, "n": 10}), ("binomial", {"y": 6, "n": 1000}), "different trials"),
        (("exponential", WAITS), ("exponential", {**WAITS, "censored": [0, 0, 1]}), "censored"),
        (("lognormal", {"y": [1, 2, 3]}), ("exponential", {**WAITS, "censored": True}), "censored"),
        (("poisson", COUNTS), ("multinomial", COUNTS), "total"),
        (
            ("multinomial", {"y": list("aab")}),
            ("multinomial", {"y": list("aba")}),
            "different categories",
        ),
        (
            ("linear", {"formula": "y ~ 1", "data": {"y": [1, 2, 4]}}),
            ("linear", {"formula": "I(y % 3) ~ 1", "data": {"y": [1, 2, 4]}}),
            "transformed",
        ),
    ],
)
def test_unlike_likelihoods_are_not_compared(first, second, reason):
    one, other = (bm.exact(model, **call) for model, call in (first, second))
    with pytest.raises(bm.DataError, match=reason):
        bm.bayes_factor(one, other)
    with pytest.raises(bm.DataError, match=f"cannot be compared.*{reason}"):
        bm.compare({"other": other, "one": one})


def test_like_likelihoods_are_compared():
    poisson = bm.exact("poisson", y=6, exposure=3, priors=GAMMA)
    evidence = stats.nbinom.pmf(6, 2, 1 / 4)
    for other, right in [
        (bm.exact("poisson", y=6, exposure=9, priors=GAMMA), stats.nbinom.pmf(6, 2, 1 / 10)),
        (bm.exact("negative_binomial", y=6, r=2, priors=BETA), stats.betanbinom.pmf(6, 2, 1, 1)),
        (bm.exact("binomial", y=6, n=10), 1 / 11),
    ]:
        assert bm.bayes_factor(poisson, other) == approx(evidence / right)


def test_shares_by_group_against_pooled_shares():
    def log_chance_of_sequence(*counts):
        return gammaln(np.add(counts, 1)).sum() - gammaln(sum(counts) + 2)

    y = list("aaaab" + "bbbba")
    apart, pooled = (bm.exact("multinomial", y=y, by=by) for by in ([1] * 5 + [2] * 5, None))
    right = np.exp(2 * log_chance_of_sequence(4, 1) - log_chance_of_sequence(5, 5))
    assert bm.bayes_factor(apart, pooled) == approx(right)
    assert bm.compare({"a": apart, "p": pooled}).loc["p", "bayes_factor"] == approx(1 / right)


@pytest.fixture(scope="module")
def ratings():
    """An ordinal family of the user's own, which is never sampled here."""

    def below(values, k):
        cuts = np.pad(values["cut"], ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))
        return expit(cuts[:, k] - values["eta"])

    def pointwise(rows, values):
        return np.log(
            below(values, rows["y"].astype(int) + 1) - below(values, rows["y"].astype(int))
        )

    def simulate(rows, values, rng):
        latent = rng.logistic(values["eta"])
        return {"y": (latent[..., None] > values["cut"][:, None]).sum(axis=-1)}

    entry = {
        "description": "Ratings.",
        "link": "logit",
        "inputs": {"y": {"kind": "label"}},
        "parameters": {"cut": {"support": "ordered", "between": "y", "prior": "Normal(0, 3)"}},
        "builder": "bayes_models.builders.families.logistic",
        "reference": SimpleNamespace(outcome=pointwise, pointwise=pointwise, simulate=simulate),
    }
    spec = freeze("ratings", entry, Path())
    labels = pd.Categorical(["low", "high", "mid", "low"] * 5, ["low", "mid", "high"], ordered=True)
    return spec, pd.DataFrame({"y": labels, "x": np.linspace(-2, 2, 20)})


def test_a_category_is_predicted_by_its_chances(ratings):
    spec, data = ratings
    fit = with_draws(spec, formula="y ~ x", data=data)
    slope, cut = fit.draws("x")[:, None], fit.draws("cut[low|mid]")[:, None]
    lowest = expit(cut - slope * data["x"].to_numpy())
    found = fit.predict(data[["x"]])
    assert list(found.index[:4]) == [(0, "low"), (0, "mid"), (0, "high"), (1, "low")]
    assert list(found["mean"][::3]) == approx(lowest.mean(axis=0))
    assert fit.predict(kind="outcome", draws=True).reshape(-1, 3).sum(axis=1) == approx(1)
    effect = fit.average_effects().loc["x on low", "mean"]
    assert effect == approx((-slope * lowest * (1 - lowest)).mean())
    assert fit.predictive_check().loc["share of low", "observed"] == 0.5
    assert fit.plot("ppc").axes[0].get_xticklabels()[2].get_text() == "high"
    with pytest.raises(bm.DataError, match="no order"):
        prepare(spec, {"formula": "y ~ x"}, data=data.astype({"y": str}))


@pytest.mark.parametrize(
    ("model", "design", "rows", "total"),
    [
        ("binomial", {"n": 30}, 1, 0),
        ("binomial", {"n": 30, "rows": 4}, 4, 0),
        ("hierarchical_binomial", {"n": 30}, 20, 0),
        ("poisson", {"exposure": [1, 2, 3]}, 3, 0),
        ("exponential", {"n": 7}, 7, 7),
        ("multinomial", {"n": 50}, 3, 50),
        ("multinomial", {"n": 50, "category": list("abcd")}, 4, 50),
        ("linear", {"formula": "log(a / b) ~ y", "data": {"y": [1, 2, 4]}}, 3, 0),
    ],
)
def test_calibration_has_the_size_asked_for(model, design, rows, total):
    made = _template(bm.describe(model), None, design).rows
    assert (made.count, made["y"].sum()) == (rows, total)


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_table_of_counts_keeps_its_column_names(table):
    post = bm.exact("multinomial", y=table({"v": [1, 2], "u": [3, 4]}))
    assert dict(post.summary()["mean"]) == approx({"theta[v]": 4 / 12, "theta[u]": 8 / 12})

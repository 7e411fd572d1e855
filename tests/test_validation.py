"""A small, seeded version of benchmarks/validation_study.py, and the verdict's edges."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import bayes_models as bm
from bayes_models.reference import interface
from bayes_models.reference.interface import reference_of
from bayes_models.testing import CHECKS, confirmed_validation, example_call
from bayes_models.validation import bands
from benchmarks.validation_study import ERRORS, false_alarms, power, wrong_builder
from benchmarks.wrong_models import MISTAKES, register_wrong

COIN = {"y": 30, "n": 100}


def coin_draws(shape, seed=0):
    return np.random.default_rng(seed).beta(31, 71, shape)


def test_false_alarms_are_rare():
    verdicts = false_alarms(range(200), ("binomial", "poisson", "exponential", "geometric"))
    assert verdicts["fail"] <= 2
    assert verdicts["pass"] >= 196


@pytest.mark.parametrize("error", ERRORS)
def test_power(error):
    assert power(range(60), *ERRORS[error]) >= 0.95


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_wrong_builder_is_rejected(mistake):
    assert wrong_builder(mistake)[1].verdict == "fail"


def test_the_density_check_sees_what_draws_cannot():
    register_wrong("one_trial_too_many")
    fit = bm.fit("one_trial_too_many", y=5e5, n=1e6, seed=1)
    assert bm.validate(fit.idata, "binomial", y=5e5, n=1e6)
    assert fit.validate().density == "fail"


def test_a_failure_says_what_is_off():
    draws = coin_draws((4, 1000))
    found = bm.validate({"theta": draws.mean() + 0.85 * (draws - draws.mean())}, "binomial", **COIN)
    assert not found
    assert found.reasons[0].startswith("theta: sd 1")
    assert "% too small" in found.reasons[0]
    assert "Monte Carlo errors" in found.reasons[0]


@pytest.mark.parametrize(
    "draws",
    [
        coin_draws((4, 50)),
        coin_draws((1, 2)),
        np.full((4, 1000), 31 / 102),
        np.vstack([coin_draws((39, 1000)), np.full((1, 1000), 31 / 102)]),
        np.repeat(coin_draws((4, 20)), 50, axis=1),
        np.where(np.arange(1000) == 7, 1.5, coin_draws((4, 1000))),
    ],
    ids=["short", "two", "constant", "one stuck", "sticky", "impossible"],
)
def test_poor_chains_never_pass(draws):
    assert bm.validate({"theta": draws}, "binomial", **COIN).verdict != "pass"


def test_draws_that_round_to_one_are_no_alarm():
    draws = np.random.default_rng(0).beta(20.01, 0.01, (4, 1000))
    for kind in (np.float64, np.float32):
        assert bm.validate(
            {"theta": draws.astype(kind)},
            "binomial",
            y=20,
            n=20,
            priors={"theta": "Beta(.01, .01)"},
        )


def test_right_marginals_with_the_wrong_joint_fail():
    rng, y = np.random.default_rng(0), np.array([1.0, 4, 2, 7])
    sigma2 = stats.invgamma.rvs(1.5, scale=y.var() * 2, size=(4, 1000), random_state=rng)
    mu = rng.normal(y.mean(), np.sqrt(sigma2 / 4))
    assert bm.validate({"mu": mu, "sigma": np.sqrt(sigma2)}, "normal", y=y)
    found = bm.validate({"mu": rng.permuted(mu), "sigma2": sigma2}, "normal", y=y)
    assert found.verdict == "fail"
    assert all("joint" in reason for reason in found.reasons)


def test_hand_written_pymc():
    import pymc as pm

    with pm.Model():
        pm.Binomial("y", 100, pm.Beta("theta", 1, 1), observed=30)
        tree = pm.sample(chains=4, random_seed=1, progressbar=False, nuts_sampler="nutpie")
    assert bm.validate(tree, "binomial", **COIN)
    assert bm.validate(tree, "binomial", y=32, n=100).verdict == "fail"
    with pytest.raises(bm.DataError, match="no 'rate'"):
        bm.validate(tree, "poisson", y=3)


def test_calibration_rejects_a_model_that_ignores_its_data():
    register_wrong("data_ignored")
    found = bm.calibrate("data_ignored", priors={"theta": "Beta(2, 2)"}, n=30, seed=1)
    assert found.verdict == "fail"
    assert list(found.table.index[~found.table["ok"]]) == ["log_likelihood"]
    assert bm.calibrate("binomial", priors={"theta": "Beta(2, 2)"}, n=30, seed=1)


def test_calibration_counts_failures_and_needs_proper_priors():
    found = bm.calibrate("poisson", priors={"rate": "LogNormal(45, 5)"}, simulations=60, seed=1)
    assert found.verdict == "inconclusive"
    assert len(found.failures) + len(found.ranks) == 60
    assert bm.calibrate("binomial", n=5, simulations=10, seed=1).verdict == "inconclusive"
    with pytest.raises(bm.PriorError, match="proper"):
        bm.calibrate("poisson", priors=None)


@pytest.mark.parametrize(("count", "possible"), [(200, 100), (1000, 20)])
def test_bands_hold_uniform_ranks_as_often_as_they_say(count, possible):
    lower, upper = bands.simultaneous_band(count, possible, 0.05)
    below = np.random.default_rng(0).multinomial(count, [1 / possible] * possible, 20_000).cumsum(1)
    left = ((below < lower) | (below > upper)).any(axis=1).mean()
    assert left == pytest.approx(1 - bands.coverage(lower, upper), abs=0.007)
    assert 0.035 < left < 0.057


def test_a_real_error_survives_the_confirming_run():
    call = example_call(register_wrong("changepoint_off_by_one"))
    found, repeated = confirmed_validation(bm.fit("changepoint_off_by_one", seed=1, **call), call)
    assert (found.verdict, found.density, repeated) == ("fail", "pass", True)


def mirrored(predictors):
    """Each row twice, once with y negated, so every coefficient's posterior is symmetric."""
    rng = np.random.default_rng(predictors)
    x = pd.DataFrame(rng.normal(size=(20 + 5 * predictors, predictors))).add_prefix("x")
    y = 2 * x.sum(axis=1) + rng.normal(0, 0.1, len(x))
    return pd.concat([x.assign(y=y), x.assign(y=-y)], ignore_index=True)


@pytest.mark.parametrize("formula", ["0 + x0", "x0", "x0 + x1 + x2", "x0 + x1 + x2 + x3 + x4 + x5"])
def test_a_mode_that_the_draws_never_reached(formula):
    data = mirrored(formula.count("x"))
    call = {"formula": f"y ~ {formula}", "data": data, "priors": {"nu": "Gamma(20, 40)"}}
    # A prior far from zero keeps the sampler in one mode, and hardly changes that mode's shape.
    held = {**call["priors"], **{name: "Normal(2, 0.3)" for name in data if name != "y"}}
    fit = bm.fit("robust_linear", seed=1, **{**call, "priors": held})
    assert (fit.draws("x0") > 0).all()
    found = bm.validate(fit, "robust_linear", **call)
    assert found.verdict == "fail", found
    assert found.table.loc["x0", "exact_mean"] == pytest.approx(0, abs=0.25)


def test_draws_are_matched_by_their_labels_or_refused():
    call = {"y": [10, 50, 90], "n": 100, "by": ["c", "a", "b"]}
    draws = np.random.default_rng(0).beta([11, 51, 91], [91, 51, 11], (4, 1000, 3))
    labelled = xr.DataArray(draws, {"k": call["by"]}, ["chain", "draw", "k"])
    assert bm.validate({"theta": labelled}, "binomial", **call)
    by_name = {f"theta[{group}]": draws[..., i] for i, group in enumerate(call["by"])}
    assert bm.validate(by_name, "binomial", **call)
    assert bm.validate({"theta": draws}, "binomial", **{**call, "by": ["a", "b", "c"]})
    for unlabelled in (draws, labelled.drop_vars("k")):
        with pytest.raises(bm.DataError, match="no labels"):
            bm.validate({"theta": unlabelled}, "binomial", **call)
    with pytest.raises(bm.DataError, match="labelled 'C', 'A', 'B'"):
        bm.validate({"theta": labelled.assign_coords(k=[*"CAB"])}, "binomial", **call)
    pooled = {"mean": draws[..., 0], "concentration": draws[..., 0], "theta": draws}
    with pytest.raises(bm.DataError, match="no labels"):
        bm.validate(pooled, "hierarchical_binomial", y=call["y"], n=100, group=call["by"])


def test_checks_that_do_not_apply_are_skipped_and_censoring_is_checked(monkeypatch):
    call = {"y": [1.0, 2, 5, 5], "censored": [0, 0, 1, 1]}
    fit, check = bm.fit("exponential", seed=1, **call), CHECKS["pointwise_matches_outcome"]
    assert check(fit, call) == "passed"
    assert check(bm.fit("binomial", seed=1, **COIN), COIN) == "skipped"
    ignoring = replace(reference_of(fit.problem.spec), pointwise=None)
    monkeypatch.setitem(interface._by_token, fit.problem.spec.token, ignoring)
    with pytest.raises(AssertionError, match=r"row 2.*survival"):
        check(fit, call)


def test_a_second_predictor_without_terms():
    rng = np.random.default_rng(0)
    x = rng.normal(size=60)
    data = {"x": x, "y": rng.normal(x, np.exp(x / 2))}
    found = bm.fit("linear", formula=["y ~ x", "sigma ~ x"], data=data, seed=1).validate()
    assert (found.verdict, found.reference, found.density) == ("pass", "importance", "pass")


def test_matrix_and_ordered_parameters_are_checked_and_calibrated():
    def build(model, data):
        means, cuts = model.parameter("mean"), model.parameter("cut")
        centre = means[data["a"], data["b"]] + cuts[1] - cuts[0]
        model.likelihood(-((data["y"] - centre) ** 2).sum() / 2)

    def outcome(rows, values):
        return stats.norm(values["mean"] + np.diff(values["cut"]), 1)

    entry = {
        "description": "A mean for each cell, plus the gap between two cut points",
        "inputs": {"y": {"kind": "real"}, "a": {"kind": "label"}, "b": {"kind": "label"}},
        "parameters": {
            "mean": {"support": "real", "per": ["a", "b"], "prior": "Normal(0, 1)"},
            "cut": {"support": "ordered", "between": "b", "prior": "Normal(0, 1)"},
        },
        "builder": build,
        "reference": SimpleNamespace(outcome=outcome),
    }
    bm.register({"cells": entry})
    cells = {"a": [*"qqqppp"], "b": [*"uvwwvu"]}
    found = bm.fit("cells", y=[3.0, -1, 0, 2, 4, 1], seed=1, **cells).validate()
    assert (found.verdict, found.reference, found.density) == ("pass", "importance", "pass"), found
    ranks = bm.calibrate("cells", simulations=3, seed=1, **cells).ranks
    assert len(ranks) == 3
    assert {"mean[p, u]", "mean[q, w]", "cut[u|v]", "cut[v|w]"} <= set(ranks)

"""Averages over many rows, which are pooled, against the plain mean of every row's prediction."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bayes_models as bm
from bayes_models.analysis import pooling

ROWS = 5000


@pytest.fixture
def verdicts(monkeypatch):
    """Whether each pooled sum was kept."""
    found, is_close = [], pooling._is_close

    def recording(*arguments):
        found.append(is_close(*arguments))
        return found[-1]

    monkeypatch.setattr(pooling, "_is_close", recording)
    return found


def predictors(rng):
    data = pd.DataFrame({"x": rng.normal(size=ROWS), "z": rng.exponential(size=ROWS)})
    return data.assign(arm=rng.choice([*"ab"], ROWS))


def assert_same_draws(found, right):
    assert (found - right).std() < 0.1 * right.std()
    assert abs((found - right).mean()) < 0.03 * right.std()


@pytest.mark.parametrize("model", ["logistic", "poisson_regression"])
def test_pooled_averages_and_slopes_are_the_plain_ones(model, verdicts):
    rng = np.random.default_rng(0)
    data = predictors(rng)
    eta = data["x"] - 0.5 * data["z"] + 0.4 * (data["arm"] == "b")
    data["y"] = rng.binomial(1, expit(eta)) if model == "logistic" else rng.poisson(np.exp(eta))
    fit = bm.fit(model, formula="y ~ x + z + arm", data=data, seed=1, draws=250)
    a, b, fitted = (
        fit.predict(rows, draws=True) for rows in (data.assign(arm="a"), data.assign(arm="b"), data)
    )
    assert_same_draws(fit.average_predictions(at="arm", draws=True)[:, 1], b.mean(axis=1))
    slope, step = fit.average_effects(["x", "arm"], draws=True).T
    assert_same_draws(step, (b - a).mean(axis=1))
    rates = fitted * (1 - fitted) if model == "logistic" else fitted
    assert_same_draws(slope, fit.draws("x") * rates.mean(axis=1))
    assert verdicts == [True, True]


def test_rows_that_drift_apart_between_draws_are_not_pooled(verdicts):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(ROWS, 8))).add_prefix("x")
    formula, data = f"y ~ {' + '.join(data)}", data.assign(y=rng.poisson(2, ROWS))
    fit = bm.fit("poisson_regression", formula=formula, data=data[:30], seed=1, draws=250)
    found = fit.average_predictions(data, draws=True)[:, 0]
    assert verdicts == [False]
    assert found == pytest.approx(fit.predict(data, draws=True).mean(axis=1))

"""Columns, inputs and parameters have separate namespaces, from the fit to the saved file."""

import numpy as np
import pandas as pd
import pytest

import bayes_models as bm

#: Names for a predictor and a group, under a model that has such inputs or parameters.
PAIRS = [
    ("logistic", "n", "N"),
    ("negative_binomial_regression", "exposure", "alpha"),
    ("linear", "y", "sigma"),
    ("linear", "group", "by"),
    ("linear", "eta", "row"),
    ("linear", "chain", "draw"),
    ("linear", "changepoint", "Intercept"),
]


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    x, g = rng.uniform(1, 9, 80), rng.integers(0, 8, 80)
    eta = x / 2 - 2 + rng.normal(size=8)[g]
    return pd.DataFrame({"x": x, "g": g, "out": 1 * (rng.logistic(size=80) < eta)})


def numbers(model, data, folder, x="x", g="g"):
    data = data.rename(columns={"x": x, "g": g})
    formula = f"out ~ {x} + (1 | {g})"
    bm.fit(model, formula=formula, data=data, chains=2, draws=400, seed=1).save(folder / "fit.nc")
    fit = bm.load(folder / "fit.nc")
    tables = fit.summary(), fit.predict(data[:4]), fit.average_effects()
    assert len(fit.idata["posterior"].data_vars) == len(fit.problem.parameters)
    return np.concatenate([table["median"] for table in tables])


@pytest.fixture(scope="module")
def plain(data, tmp_path_factory):
    models = {model for model, _, _ in PAIRS}
    return {model: numbers(model, data, tmp_path_factory.mktemp(model)) for model in models}


@pytest.mark.parametrize(("model", "x", "g"), PAIRS + [(model, g, x) for model, x, g in PAIRS])
def test_renaming_columns_changes_no_number(data, plain, tmp_path, model, x, g):
    assert np.array_equal(numbers(model, data, tmp_path, x, g), plain[model])

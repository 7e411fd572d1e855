"""Columns, inputs and parameters have separate namespaces, from the fit to the saved file."""

import numpy as np
import pandas as pd
import pytest

import bayes_models as bm

NAMES = "n N y exposure sigma alpha group by eta row chain draw changepoint C I log Intercept"
#: For each name, a model that has such an input or parameter. The others go to `linear`.
MODELS = {
    **dict.fromkeys(["n", "N"], "logistic"),
    **dict.fromkeys(["exposure", "alpha"], "negative_binomial_regression"),
}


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
    models = {*MODELS.values(), "linear"}
    return {model: numbers(model, data, tmp_path_factory.mktemp(model)) for model in models}


@pytest.mark.parametrize("role", ["x", "g"])
@pytest.mark.parametrize("name", NAMES.split())
def test_renaming_a_column_changes_no_number(data, plain, tmp_path, name, role):
    model = MODELS.get(name, "linear")
    assert np.array_equal(numbers(model, data, tmp_path, **{role: name}), plain[model])

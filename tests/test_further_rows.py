"""What predictions and updates inherit from the first call, and how their labels are matched."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit

import bayes_models as bm

FIVE = ["mean", "sd", "lower", "median", "upper"]
CONJUGATE = {"joint": "NormalInverseGamma(0, 0.01, 2, 2)"}


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(3)
    x = rng.uniform(0, 120, 80)
    return pd.DataFrame(
        {"x": x, "won": rng.random(80) < expit(x / 40 - 1.5), "k": rng.poisson(np.exp(x / 80))}
    )


@pytest.mark.parametrize(
    ("model", "outcome", "name", "inverse_link"),
    [
        ("logistic", "won", "N", expit),
        ("logistic", "won", "n", expit),
        ("poisson_regression", "k", "exposure", np.exp),
    ],
)
def test_a_column_is_no_input_just_for_its_name(data, model, outcome, name, inverse_link):
    new = pd.DataFrame({name: [0, 40, 120], "x": [0, 40, 120]})
    for predictor in (name, "x"):
        table = data.assign(**{name: data["x"].round()})
        fit = bm.fit(model, formula=f"{outcome} ~ {predictor}", data=table, seed=1, draws=300)
        eta = fit.draws("Intercept")[:, None] + np.outer(fit.draws(predictor), new["x"])
        assert list(fit.predict(new)["mean"]) == approx(inverse_link(eta).mean(axis=0))


def test_a_constant_is_not_overruled_by_a_predictor_or_a_stray_column(data):
    table = data.rename(columns={"x": "Exposure"})
    fit = bm.fit("poisson_regression", formula="k ~ Exposure", exposure=3, data=table, seed=1)
    rate = np.exp(fit.draws("Intercept") + 50 * fit.draws("Exposure")).mean()
    assert fit.predict({"Exposure": [50]})["mean"][0] == approx(3 * rate)
    both = {"Exposure": [50], "exposure": [7]}
    with pytest.raises(bm.DataError, match="exposure was 3.*pass exposure='exposure'"):
        fit.predict(both)
    assert fit.predict(both, exposure="exposure")["mean"][0] == approx(7 * rate)


def test_a_constant_carries_over_to_an_update():
    first = bm.exact("poisson", y=[4, 7], exposure=1000)
    for later in (first.update(y=[5, 6]), first.update(y="k", data={"k": [5, 6]})):
        assert later["rate"].mean() == approx(22.5 / 4000)
    assert bm.exact("binomial", y=[6], n=10).update(y=[1])["theta"].mean() == approx(8 / 22)


def test_a_constant_beside_a_column_of_its_name_is_asked_about():
    first = bm.exact("binomial", y="won", n=100, data={"won": [30, 40]})
    with pytest.raises(bm.DataError, match="n was 100.*pass n='n'.*n=100"):
        first.update(data={"won": [50], "n": [1000]})
    assert first.update(data={"won": [50], "n": [1000]}, n="n")["theta"].mean() == 121 / 1202
    assert first.update(data={"won": [50], "n": [100]})["theta"].mean() == approx(121 / 302)


@pytest.mark.parametrize(
    ("model", "first", "name"),
    [
        ("poisson", {"exposure": [2, 3]}, "exposure"),
        ("binomial", {"n": [20, 30]}, "n"),
        ("exponential", {"censored": [0, 1]}, "censored"),
        ("exponential", {"censored": True, "priors": {"rate": "Gamma(1, 1)"}}, "censored"),
        ("hierarchical_binomial", {"n": 9, "group": ["a", "b"]}, "group"),
        ("multinomial", {"category": ["a", "b"]}, "category"),
    ],
)
def test_an_input_that_an_update_forgets_is_refused(model, first, name):
    with pytest.raises(bm.DataError, match=f"first rows had {name}.*{name}="):
        bm.exact(model, y=[4, 7], **first).update(y=[1, 1])


def test_an_update_redoes_a_transform_of_the_outcome(data):
    table = data.assign(y=data["x"] + data["k"]).sort_values("x")
    call = {"formula": "center(y) ~ x", "priors": CONJUGATE}
    later = bm.exact("linear", data=table[:40], **call).update(data=table[40:])
    columns = np.column_stack([np.ones(80), table["x"]])
    centred = table["y"] - table["y"].mean()
    ridge = np.linalg.solve(columns.T @ columns + 0.01 * np.eye(2), columns.T @ centred)
    assert [later["Intercept"].mean(), later["x"].mean()] == approx(ridge)


def test_labels_of_an_update_are_matched_to_the_fitted_ones(tmp_path):
    (tmp_path / "rows.csv").write_text("site,y\n001,3\n002,5\n")
    first = bm.exact("poisson", y="y", by="site", data=tmp_path / "rows.csv")
    later = first.update(data=pd.read_csv(tmp_path / "rows.csv"))
    assert dict(later.summary()["mean"]) == approx({"rate[001]": 3.25, "rate[002]": 5.25})
    with pytest.raises(bm.DataError, match="'site2'.*'Site2'"):
        bm.exact("poisson", y=[1, 2], by=["Site1", "Site2"]).update(y=[3], by=["site2"])
    with pytest.raises(bm.DataError, match="'a'.*'A'"):
        bm.exact("multinomial", y={"A": 1, "B": 2}).update(y={"a": 4})


def test_a_new_group_is_marked_and_a_respelt_one_is_found():
    table = {"y": [3, 9, 1, 14], "id": ["001", "002", "003", "004"]}
    fit = bm.fit("hierarchical_poisson", y="y", group="id", data=table, seed=1)
    found = fit.predict({"id": [2, 9]}, kind="mean")
    assert found["mean"][0] == approx(fit.draws("rate[002]").mean())
    assert list(found["new_group"]) == [False, True]
    assert "not fitted (1 of 2)" in repr(found)
    assert list(fit.predict({"id": [2]}).columns) == FIVE
    with pytest.raises(bm.DataError, match="'2.0'.*'002'"):
        fit.predict(group="2.0")


def test_a_group_of_by_is_matched_or_refused():
    fit = bm.fit("poisson", y="y", by="id", data={"y": [3, 90], "id": ["01", "02"]}, seed=1)
    right = fit.draws("rate[02]").mean()
    assert fit.predict({"id": [2]}, kind="mean")["mean"][0] == approx(right)
    assert fit.predict(by="02", kind="mean")["mean"][0] == approx(right)
    with pytest.raises(bm.DataError, match="Unknown group '3'"):
        fit.predict({"id": [3]})


def test_an_update_words_an_unknown_argument():
    with pytest.raises(bm.DataError, match="'exposur'.*Did you mean 'exposure'"):
        bm.exact("poisson", y=[1]).update(y=[2], exposur=3)


def test_a_censored_column_that_the_first_call_did_not_have_is_asked_about():
    first = bm.exact("exponential", y="t", censored=False, data={"t": [1, 2]})
    assert first.update(data={"t": [3]})["rate"].mean() == approx(3 / 6)
    with pytest.raises(bm.DataError, match="censored was 0"):
        first.update(data={"t": [3], "censored": [1]})

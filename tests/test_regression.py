import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import bayes_models as bm
from tests.helpers import assert_mean, assert_sound, run_python

FLAT = {"Intercept": "Flat()", "coefficients": "Flat()"}
SEPARATED = pd.DataFrame({"x": [-2, -1, 1, 2], "y": [0, 0, 1, 1]})


@pytest.fixture(scope="module")
def data():
    rng, n = np.random.default_rng(0), 150
    frame = pd.DataFrame({"x": rng.normal(50, 9, n), "f": rng.choice(list("abc"), n)})
    eta = 0.05 * (frame["x"] - 50) + 0.5 * (frame["f"] == "c")
    frame["years"] = rng.uniform(1, 4, n)
    return frame.assign(y=rng.normal(eta), count=rng.poisson(frame["years"] * np.exp(eta)))


def test_bioassay(table):
    call = {
        "formula": "deaths ~ log_dose",
        "n": "animals",
        "data": table("bioassay"),
        "priors": FLAT,
    }
    exact = bm.exact("logistic", **call).summary()
    assert list(exact["mean"]) + list(exact["sd"]) == approx([1.315, 11.64, 1.102, 5.77], rel=6e-4)
    fit = bm.fit("logistic", seed=1, **call)
    assert_mean(fit, "log_dose", 11.64)
    assert_sound(fit)


def test_kidiq(table):
    priors = {**FLAT, "sigma": "HalfCauchy(2.5)"}
    fit = bm.fit(
        "linear", formula="kid_score ~ mom_hs * mom_iq", data=table("kidiq"), priors=priors, seed=1
    )
    right = [(-11.36, 13.69), (51.03, 15.25), (0.967, 0.148), (-0.482, 0.161), (17.98, 0.614)]
    labels = ["Intercept", "mom_hs", "mom_iq", "mom_hs:mom_iq", "sigma"]
    for label, (mean, sd) in zip(labels, right, strict=True):
        assert_mean(fit, label, mean, 0.01 * sd)
        assert fit.draws(label).std() == approx(sd, rel=0.08)
    assert fit.validate().reference == "importance"
    assert_sound(fit)


@pytest.mark.parametrize(
    ("model", "name", "formula", "right"),
    [
        (
            "logistic",
            "wells",
            "switched ~ I(dist / 100) + arsenic",
            {
                "Intercept": (0.003, 0.079),
                "I(dist / 100)": (-0.897, 0.104),
                "arsenic": (0.461, 0.041),
            },
        ),
        ("poisson_regression", "traffic_deaths", "deaths ~ year", {"year": (-0.02582, 0.00117)}),
    ],
)
def test_near_the_maximum_likelihood(table, model, name, formula, right):
    fit = bm.fit(model, formula=formula, data=table(name), seed=1)
    for label, (estimate, error) in right.items():
        assert tuple(fit.summary().loc[label, ["mean", "sd"]]) == approx(
            (estimate, error), abs=0.1 * error
        )
    # Quadrature would pass over the rows too often for the three parameters of wells.
    assert fit.validate().reference == ("importance" if name == "wells" else "quadrature")
    assert_sound(fit)


def test_conjugate_linear_is_least_squares(data):
    post = bm.exact("linear", formula="y ~ x", data=data, priors={**FLAT, "sigma2": "Power(-1)"})
    line = stats.linregress(data["x"], data["y"])
    assert post["x"].interval() == approx(
        stats.t.interval(0.95, len(data) - 2, line.slope, line.stderr)
    )
    priors = {"joint": "NormalInverseGamma(0, 0.5, 3, 2)"}
    matrix = np.column_stack([np.ones(len(data)), data["x"]])
    marginal = stats.multivariate_t(
        shape=2 / 3 * (np.eye(len(data)) + matrix @ matrix.T / 0.5), df=6
    )
    post = bm.exact("linear", formula="y ~ x", data=data[:40], priors=priors).update(data=data[40:])
    assert post.log_evidence == approx(marginal.logpdf(data["y"]))


def test_default_priors_have_no_unit(data):
    plain = bm.exact("poisson_regression", formula="count ~ x", exposure="years", data=data)
    other = data.assign(x=1e6 * data["x"] + 1e9, years=data["years"] * 3.2e7)
    moved = bm.exact("poisson_regression", formula="count ~ x", exposure="years", data=other)
    assert list(moved.summary().loc["x"] * 1e6) == approx(list(plain.summary().loc["x"]), rel=1e-6)


def test_a_quadratic_in_uncentred_years_is_not_shrunk():
    year = np.arange(1990.0, 2025)
    y = (year - 2005) ** 2 / 50 + np.random.default_rng(0).normal(0, 0.5, len(year))
    fit = bm.fit("linear", formula="y ~ year + I(year**2)", data={"year": year, "y": y}, seed=1)
    row = fit.summary().loc["I(year ** 2)"]
    assert row["mean"] == approx(np.polyfit(year - 2005, y, 2)[0], abs=0.1 * row["sd"])
    assert_sound(fit)


def test_priors_of_several_families_apply_on_the_users_scale(data):
    priors = {"Intercept": "Normal(-3, 0.01)", "f[T.b]": "HalfNormal(1)", "x": "Uniform(0, 0.055)"}
    fit = bm.fit("poisson_regression", formula="count ~ x + f", data=data, priors=priors, seed=1)
    assert fit.draws("Intercept").mean() == approx(-3, abs=0.03)
    assert fit.draws("f[T.b]").min() > 0
    assert fit.draws("x").max() < 0.055
    assert_sound(fit)


def test_exposure_scales_predictions(data):
    fit = bm.fit("poisson_regression", formula="count ~ x", exposure="years", data=data, seed=1)
    new = fit.predict(pd.DataFrame({"x": 55, "years": [1, 10]}))
    assert list(new.iloc[1]) == approx(list(10 * new.iloc[0]), rel=1e-12)
    assert new["mean"][0] == approx(np.exp(fit.draws("Intercept") + 55 * fit.draws("x")).mean())
    assert fit.ratios().loc["x", "mean"] == approx(np.exp(fit.draws("x")).mean())
    with pytest.raises(bm.DataError, match="exposure.*'years'"):
        fit.predict({"x": [55]})


def test_a_row_is_predicted_alike_alone_and_in_the_table(data, tmp_path):
    fit = bm.fit("linear", formula="y ~ scale(x) * f + bs(years, df=4)", data=data, seed=1)
    whole = fit.predict(data)
    for some in (data[data["f"] == "c"], data.iloc[[7]]):
        pd.testing.assert_frame_equal(fit.predict(some), whole.loc[some.index])
    assert (fit.predict(data, kind="outcome")["sd"] > 2 * whole["sd"]).mean() > 0.9
    with pytest.raises(bm.DataError, match="f is 'd' at row 0, a level that was not fitted"):
        fit.predict(data.assign(f="d"))
    with pytest.raises(bm.DataError, match="x is nan at row 0, a missing value"):
        fit.predict(data.assign(x=np.nan))
    assert pickle.loads(pickle.dumps(fit)).predict(data).equals(whole)
    fit.save(tmp_path / "fit.nc")
    data.to_parquet(tmp_path / "new.parquet")
    code = "import bayes_models as bm; print(bm.load('fit.nc').predict('new.parquet').sum().sum())"
    assert float(run_python(code, cwd=tmp_path)) == approx(whole.sum().sum(), rel=1e-12)


def test_average_effects_of_a_line_are_its_slopes(data):
    fit = bm.fit("linear", formula="y ~ I(x / 10) + f", data=data, seed=1)
    effects, summary = fit.average_effects(), fit.summary()
    assert effects.loc["x", "mean"] == approx(summary.loc["I(x / 10)", "mean"] / 10)
    assert effects.loc["f: c vs a", "upper"] == approx(summary.loc["f[T.c]", "upper"])


def test_separation():
    fit = bm.fit("logistic", formula="y ~ x", data=SEPARATED, seed=1)
    assert 0 < fit.summary().loc["x", "lower"] < fit.summary().loc["x", "upper"] < 20
    assert "separation" in fit.notes[0]
    with pytest.raises(bm.PriorError, match="separated by 'x'.*improper"):
        bm.fit("logistic", formula="y ~ x", data=SEPARATED, priors=FLAT)
    rare = pd.DataFrame({"f": ["rare" if i == 1234 else "usual" for i in range(5000)], "y": 3})
    with pytest.raises(bm.PriorError, match="separated"):
        bm.fit(
            "poisson_regression",
            formula="y ~ f",
            data=rare.assign(y=3 * (rare["f"] == "usual")),
            priors=FLAT,
        )


@pytest.mark.parametrize("extra", [lambda d: 2 * d["x"], lambda d: 0.1])
def test_redundant_columns(data, extra):
    call = {"formula": "y ~ x + extra", "data": data.assign(extra=extra)}
    fit = bm.fit("linear", seed=1, **call)
    assert "'extra'" in fit.notes[0]
    assert_sound(fit)
    with pytest.raises(bm.PriorError, match="'extra'.*improper"):
        bm.fit("linear", priors=FLAT, **call)


def test_awkward_names_and_numeric_text(data):
    named = pd.DataFrame(
        {"Out come": data["y"], "temp.june": data["x"].astype(str), "a b": data["years"]}
    )
    priors = {**FLAT, "sigma2": "Power(-1)"}
    post = bm.exact(
        "linear", formula="`out come` ~ log(temp.june) + `a b`", data=named, priors=priors
    )
    plain = bm.exact("linear", formula="y ~ log(x) + years", data=data, priors=priors)
    assert post.labels[1:3] == ["log(temp.june)", "a b"]
    assert post.summary().to_numpy() == approx(plain.summary().to_numpy())


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ open('made', 'w')", "Unknown transform 'open'"),
        ("y ~ I(x.__class__)", "Unknown column"),
        ("y ~ I(log(x).sum())", "Unknown transform"),
        ("y ~ I(x + 9**9**9)", "not allowed"),
        ("y ~ {[c for c in x]}", "not allowed"),
        ("y ~ yeras", "Did you mean 'years'"),
        ("y ~ x + (1 | x | f)", "on its own"),
        ("y ~ x | f", "brackets"),
        ("y ~ log(x - 50)", "finite"),
        ("y ~ poly(x, 100000)", "limits"),
        ("y ~ C(x):C(years)", "limits"),
        ("y ~ text", "'n/a' at row 3, which is not a number"),
        ("y ~ .", "name each predictor"),
        ("y ~ one", "'one' is constant"),
        ("y ~ gap", "gap is nan at row 2"),
        ("y + x ~ f", "one outcome"),
        ("y ~ (x", "Cannot read"),
        ("x", "formula must be"),
    ],
)
def test_bad_formulas(data, formula, words):
    text, gap = data["x"].astype(str).mask(data.index == 3, "n/a"), data["x"].mask(data.index == 2)
    with pytest.raises(bm.DataError, match=words):
        bm.fit(
            "linear",
            formula=formula,
            data=data.assign(text=text, gap=gap, sigma=data["x"], one="a"),
        )


def test_incomplete_rows_are_dropped_together(data):
    gaps = data.assign(x=data["x"].mask(data.index == 2), years=data["years"].mask(data.index == 5))
    call = {"formula": "count ~ x", "exposure": "years"}
    post = bm.exact("poisson_regression", data=gaps, missing="drop", **call)
    assert post.dropped == 2
    pd.testing.assert_frame_equal(
        post.summary(), bm.exact("poisson_regression", data=gaps.dropna(), **call).summary()
    )


def test_loo_with_censoring_and_compare(data):
    waits = np.random.default_rng(1).exponential(np.exp((50 - data["x"]) / 9))
    frame = data.assign(wait=np.minimum(waits, 2), running=waits > 2)
    fits = {
        rhs: bm.fit(
            "exponential_regression",
            formula=f"wait ~ {rhs}",
            censored="running",
            data=frame,
            seed=1,
        )
        for rhs in ("years", "x")
    }
    found = bm.compare(fits)
    assert list(found.index) == ["x", "years"]
    assert found.loc["x", "p"] == approx(2, abs=0.7)
    assert found.loc["x", "log_evidence"] > found.loc["years", "log_evidence"]
    row = int(frame["running"].argmax())
    rate = np.exp(fits["x"].chains("Intercept") + fits["x"].chains("x") * frame["x"][row])
    assert fits["x"].idata["log_likelihood"]["y"][..., row].to_numpy() == approx(-2 * rate)


def test_importance_sampling_catches_a_shift(data):
    call = {"formula": "count ~ x + f", "exposure": "years", "data": data}
    fit = bm.fit("poisson_regression", seed=1, **call)
    draws = {label: fit.chains(label) for label in fit.labels}
    assert bm.validate(draws, "poisson_regression", **call).reference == "importance"
    draws["f[T.b]"] += 0.2 * draws["f[T.b]"].std()
    found = bm.validate(draws, "poisson_regression", **call)
    assert found.verdict == "fail"
    assert found.reasons[0].startswith("f[T.b]: mean")


def test_poor_importance_weights_are_inconclusive(data, monkeypatch):
    from bayes_models.validation import importance

    monkeypatch.setattr(importance, "WORST_K_HAT", -9)
    found = bm.fit("poisson_regression", formula="count ~ x + f", data=data, seed=1).validate()
    assert (found.verdict, found.reference) == ("inconclusive", "importance")
    assert "k-hat" in found.reasons[0]


def test_separation_against_the_bound_of_a_flat_prior_leaves_a_posterior():
    call = {"formula": "y ~ x", "priors": {"x": "HalfFlat()"}, "seed": 1}
    assert_sound(bm.fit("logistic", data=SEPARATED.assign(x=-SEPARATED["x"]), **call))
    with pytest.raises(bm.PriorError, match="separated by 'x'.*improper"):
        bm.fit("logistic", data=SEPARATED, **call)


@pytest.mark.parametrize(
    ("prior", "y"), [("HalfFlat()", [0, 0, 1, 1] * 3), ("Power(-1)", [0, 1] * 6)]
)
def test_an_improper_prior_on_a_group_sd(prior, y):
    call = {"formula": "y ~ 1 + (1 | g)", "data": {"y": y, "g": [*"aabbccddeeff"]}}
    with pytest.raises(bm.PriorError, match=r"sd\(Intercept\|g\).*improper"):
        bm.fit("logistic", priors={"sd(Intercept|g)": prior}, **call)

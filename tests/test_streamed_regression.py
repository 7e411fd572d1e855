"""Regression on Parquet and Dask data, with limits so low that a small table is too long."""

import os
import signal

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx

import bayes_models as bm
from bayes_models.inputs import tables
from bayes_models.inputs.merging import alike
from bayes_models.plots.kinds import KINDS, KINDS_OF_DRAWS
from bayes_models.problem import streamed_regression, streaming

ROWS = 12_000


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    monkeypatch.setattr(streaming, "MOST_KEPT", 1000)
    monkeypatch.setattr(streamed_regression, "MOST_HELD", 3000)
    monkeypatch.setattr(tables, "BATCH_ROWS", 700)


@pytest.fixture(scope="module")
def visits():
    """Sorted by country, so that levels arrive late. The baseline, AT, comes last."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {
            "country": np.repeat(["US", "FR", "DE", "AT"], ROWS // 4),
            "arm": rng.choice(["old", "new"], ROWS),
            "tier": pd.Categorical(rng.choice(["low", "high"], ROWS), ["low", "high"]),
            "days": rng.integers(1, 4, ROWS),
            "before": rng.normal(1e6, 2, ROWS),
            "unused": rng.random(ROWS),
        }
    )
    lift = 0.4 * (data["arm"] == "new") + 0.3 * (data["country"] == "FR")
    data["bought"] = np.where(rng.logistic(lift - 1) > 0, "yes", "no")
    data["clicks"] = rng.poisson(0.3 * data["days"] * np.exp(lift))
    data["stars"] = np.digitize(rng.logistic(lift), [-1, 0, 1])
    data["spend"] = rng.normal(lift + 0.5 * data["before"] + data["days"])
    data.loc[700:1500, "arm"] = None
    return data


def source(kind, data, folder):
    if kind == "dask":
        import dask.dataframe

        return dask.dataframe.from_pandas(data, npartitions=5)
    data.to_parquet(folder / "data", partition_cols=["country"] if kind == "folder" else None)
    return folder / "data" if kind == "folder" else (folder / "data").rename(folder / "d.parquet")


def assert_same_posterior(fit, whole):
    assert (fit.priors, fit.dropped) == (whole.priors, whole.dropped)
    ours, theirs = fit.summary(), whole.summary()
    assert list(ours.index) == list(theirs.index)
    error = np.hypot(ours["mcse_mean"], theirs["mcse_mean"])
    assert ((ours["mean"] - theirs["mean"]).abs() < 5 * error).all()
    assert list(ours["sd"]) == approx(list(theirs["sd"]), rel=0.15)


def test_alike_numbers_sets_as_pandas_groups_them(visits):
    columns = ["arm", "tier", "country", "days"]
    first, sets = alike(visits[name] for name in columns)
    groups = visits.groupby(columns, sort=False, dropna=False, observed=True)
    assert np.array_equal(sets, groups.ngroup())
    assert np.array_equal(first, np.flatnonzero(~visits.duplicated(columns)))


@pytest.mark.parametrize(
    ("kind", "model", "call"),
    [
        ("file", "logistic", {"formula": "bought ~ arm + country + tier", "success": "yes"}),
        ("dask", "logistic", {"formula": "bought ~ arm * tier", "success": "yes", "by": "country"}),
        ("folder", "poisson_regression", {"formula": "clicks ~ ARM", "exposure": "days"}),
        ("file", "ordinal", {"formula": "stars ~ arm + tier", "frequency": "days"}),
    ],
)
def test_merged_rows_give_the_answer_of_all_the_rows(visits, tmp_path, kind, model, call):
    call = {"missing": "drop", "seed": 1, **call}
    fit = bm.fit(model, data=source(kind, visits, tmp_path), **call)
    whole = bm.fit(model, data=visits, **call)
    assert fit.problem.rows.count < 100
    assert_same_posterior(fit, whole)
    ours, theirs = (each.average_predictions(at="arm") for each in (fit, whole))
    assert ((ours["mean"] - theirs["mean"]).abs() < 0.15 * theirs["sd"]).all()
    assert fit.validate().verdict == "pass"


def test_merged_rows_take_more_rows_without_a_frequency(visits, tmp_path):
    call = {"formula": "bought ~ arm", "success": "yes", "missing": "drop"}
    post = bm.exact("logistic", data=source("file", visits, tmp_path), **call)
    post = post.update(data=visits[:300]).update(data=visits[300:600])
    whole = bm.exact("logistic", data=pd.concat([visits, visits[:600]]), **call)
    assert list(post.summary()["mean"]) == approx(list(whole.summary()["mean"]), rel=1e-6)


@pytest.mark.parametrize("kind", ["file", "folder", "dask"])
def test_a_linear_model_by_qr_is_least_squares_on_all_the_rows(visits, tmp_path, kind):
    formula = "spend ~ arm * country + before + C(days > 2) + offset(days)"
    call = {"formula": formula, "missing": "drop", "frequency": "days"}
    data = source(kind, visits, tmp_path)
    flat = {"Intercept": "Flat()", "coefficients": "Flat()", "sigma2": "InverseGamma(1, 1e-9)"}
    post = bm.exact("linear", data=data, priors=flat, **call)
    repeated = visits.loc[visits.index.repeat(visits["days"])].dropna()
    least = smf.ols("I(spend - days) ~ arm * country + I(before - 1e6) + C(days > 2)", repeated)
    least = least.fit()
    assert post.problem.streamed
    assert f"{len(repeated):,} rows" in str(post)
    for ours, theirs in [("before", "I(before - 1e6)"), ("arm[T.old]", "arm[T.old]")]:
        assert post[ours].mean() == approx(least.params[theirs], rel=1e-7)
        assert post[ours].std() == approx(least.bse[theirs], rel=1e-6)
    fit, whole = (bm.fit("linear", data=each, seed=1, **call) for each in (data, visits))
    assert_same_posterior(fit, whole)


def test_a_linear_fit_by_qr_answers_as_the_whole_one_or_refuses(visits, tmp_path):
    call = {"formula": "spend ~ arm + country + before", "missing": "drop", "seed": 1}
    fit = bm.fit("linear", data=source("file", visits, tmp_path), **call)
    fit, whole = bm.load(fit.save(tmp_path / "fit.nc")), bm.fit("linear", data=visits, **call)
    assert_same_posterior(fit, whole)
    assert (fit.validate().verdict, fit.validate().density) == ("pass", "pass")
    assert "11,199 rows" in fit.report(tmp_path / "page.html").read_text()
    some = visits.dropna()[::500]
    for answer in (
        lambda each: each.predict(some),
        lambda each: each.contrast("new", "old", data=some)[:1],
        lambda each: each.average_effects(data=some),
        lambda each: each.average_predictions(data=some, by="country"),
        lambda each: each.hypothesis("before > 0.5"),
    ):
        ours, theirs = answer(fit), answer(whole)
        assert ((ours["mean"] - theirs["mean"]).abs() < 0.15 * theirs["sd"]).all()

    of_rows = ["predict", "average_predictions", "average_effects", "comparisons", "r2", "loo"]
    of_rows += ["kfold", "checks", "predictive_check", "best"]
    for name in of_rows:
        with pytest.raises(bm.DataError, match="streamed"):
            getattr(fit, name)(*["arm"] * (name == "best"))
    post = bm.exact("linear", formula="spend ~ before", data=tmp_path / "d.parquet")
    for refused in (lambda: fit.contrast("new", "old"), lambda: post.update(data=some)):
        with pytest.raises(bm.DataError, match="streamed"):
            refused()
    drawn = []
    for kind in KINDS | KINDS_OF_DRAWS:
        try:
            drawn += [kind] * bool(fit.plot(kind))
        except bm.BayesModelsError:
            continue
    assert drawn == ["posterior", "coefficients", "validation", "trace", "rank"]


@pytest.mark.parametrize(
    ("model", "call", "cause"),
    [
        ("poisson_regression", {"formula": "clicks ~ before"}, "'before' takes .* needs every row"),
        ("linear", {"formula": "spend ~ days + (1 | country)"}, "'spend' .* with group effects"),
        ("linear", {"formula": "spend ~ days", "cluster": "country"}, "with cluster="),
        ("poisson_regression", {"formula": "clicks ~ center(days)"}, r"center\(days\) depends"),
        ("linear", {"formula": "spend ~ s(before)"}, r"s\(before\) depends"),
        ("linear", {"formula": "spend ~ arm"}, "row 700, a missing value"),
        ("poisson_regression", {"formula": "clicks ~ arm"}, "row 700, a missing value"),
        ("poisson_regression", {"formula": "clicks ~ contry"}, "Did you mean 'country'"),
    ],
)
def test_a_refusal_says_why(visits, tmp_path, model, call, cause):
    with pytest.raises(bm.DataError, match=cause):
        bm.fit(model, data=source("file", visits, tmp_path), **call)


def test_a_refusal_reads_no_further_than_the_limit(visits):
    import dask
    import dask.dataframe

    read = []

    def part(i):
        read.append(i)
        return visits[1000 * i : 1000 * (i + 1)]

    frame = dask.dataframe.from_map(part, range(12), meta=visits[:0])
    with dask.config.set(scheduler="synchronous"), pytest.raises(bm.DataError, match="not reduce"):
        bm.fit("poisson_regression", formula="clicks ~ before", data=frame)
    assert read == [0, 1, 2, 3]


def test_a_cluster_that_loses_a_worker_gives_the_same_draws(visits, tmp_path):
    import dask.dataframe
    from distributed import Client, LocalCluster

    call = {"formula": "bought ~ arm + country", "success": "yes", "missing": "drop", "seed": 1}
    frame, died = dask.dataframe.from_pandas(visits, npartitions=8), tmp_path / "died"

    def die_once(part):
        if len(part) and part.index[0] == 4 * ROWS // 8 and not died.exists():
            died.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return part

    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster):
        fit = bm.fit("logistic", data=frame.map_partitions(die_once, meta=frame._meta), **call)
    assert died.exists()
    assert fit.summary().equals(bm.fit("logistic", data=frame, **call).summary())

"""Averages, contrasts and predictions against sums by hand, and against statsmodels."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy
import statsmodels.formula.api as smf
from pytest import approx
from scipy.special import expit, softmax

import bayes_models as bm
from bayes_models.analysis import averages, pooling, summing
from bayes_models.plots.sample import Sample
from tests.helpers_draws import with_draws

REGRESSIONS = [name for name in bm.models() if bm.describe(name).family]


@pytest.fixture(scope="module")
def data():
    rng, size = np.random.default_rng(3), 240
    table = pd.DataFrame(
        {
            "x": rng.normal(size=size),
            "arm": rng.choice(["a", "b", "c"], size),
            "site": rng.choice(list("PQRS"), size),
            "people": rng.integers(0, 5, size),
            "t": rng.uniform(1, 3, size),
            "grade": pd.Categorical(
                rng.choice(["lo", "mid", "hi"], size), ["lo", "mid", "hi"], True
            ),
        }
    )
    chance = expit(table["x"] + (table["arm"] == "b"))
    return table.assign(y=rng.binomial(1, chance), amount=rng.lognormal(table["x"] / 2))


def col(fit, label):
    return fit.draws(label)[:, None]


def eta(fit, rows, prefix=""):
    """Of ``~ x + arm``, and any intercepts by site, as (draw, row)."""
    total = col(fit, f"{prefix}x") * rows["x"].to_numpy()
    for label, column in {
        "Intercept": np.ones(len(rows)),
        **{f"arm[T.{each}]": rows["arm"] == each for each in "bc"},
        **{f"Intercept|site[{each}]": rows["site"] == each for each in "PQRS"},
    }.items():
        if prefix + label in fit.labels:
            total = total + col(fit, prefix + label) * np.asarray(column)
    return total


@pytest.fixture(scope="module")
def cured(data):
    return with_draws("logistic", formula="y ~ x + arm + (1 | site)", data=data)


def test_averages_within_subgroups_and_at_set_values(cured, data):
    call = {"by": "site", "at": {"arm": ["c", "a"], "x": 1.5}, "weights": data["people"]}
    table, draws = (cured.average_predictions(**call, draws=each) for each in (False, True))
    assert list(table.index) == [(arm, site) for arm in "ca" for site in "PQRS"]
    for i, (arm, site) in enumerate(table.index):
        rows = data[data["site"] == site].assign(arm=arm, x=1.5)
        assert draws[:, i] == approx(np.average(expit(eta(cured, rows)), 1, rows["people"]))
    assert table["upper"].to_numpy() == approx(np.quantile(draws, 0.975, axis=0))
    assert "x set to 1.5" in repr(table)
    assert "each row has the effects of its own site" in repr(table)


def test_poststratification_reads_a_census(cured, data, tmp_path):
    census = data.tail(30).assign(region=["north", "south"] * 15, people=np.arange(30.0))
    census.to_csv(tmp_path / "census.csv")
    found = cured.average_predictions(
        tmp_path / "census.csv", "region", weights="people", draws=True
    )
    for i, (_, rows) in enumerate(census.groupby("region")):
        assert found[:, i] == approx(np.average(expit(eta(cured, rows)), 1, rows["people"]))


def test_blocks_and_thinning_change_no_draw(cured, data, monkeypatch):
    call = {
        "by": data["people"],
        "at": {"x": np.linspace(-1, 1, 7)},
        "groups": "new",
        "draws": True,
    }
    whole = cured.average_predictions(**call), cured.average_effects(draws=True)
    monkeypatch.setattr(averages, "_DESIGN_CELLS", 700)
    monkeypatch.setattr(pooling, "_ROWS", 17)
    monkeypatch.setattr(summing, "_CELLS", 800)
    assert cured.average_predictions(**call) == approx(whole[0])
    monkeypatch.setattr(averages, "_WORK", 1)
    monkeypatch.setattr(averages, "_FEWEST_DRAWS", 100)
    assert cured.average_effects(draws=True) == approx(whole[1][::4])
    assert "100 of the 400 draws" in repr(cured.average_effects("arm"))


def test_changes(cured, data):
    def mean(rows):
        return expit(eta(cured, rows)).mean(axis=1)

    found = cured.average_effects("x", change=(-1, 2), groups="fitted", draws=True)
    assert found[:, 0] == approx(mean(data.assign(x=2)) - mean(data.assign(x=-1)))
    found = cured.average_effects("x", by="arm", change=-0.5, groups="fitted")
    rows = data[data["arm"] == "b"]
    right = mean(rows.assign(x=rows["x"] - 0.5)) - mean(rows)
    assert found.loc[("x: -0.5", "b"), "mean"] == approx(right.mean())
    b, c = mean(data.assign(arm="b")), mean(data.assign(arm="c"))
    found = cured.contrast("b", "c", groups="fitted", draws=True)
    assert found == approx(np.stack([b - c, b / c, b / c - 1], 1))
    assert cured.contrast("b", "c", "arm", groups="fitted").loc["lift", "prob_greater"] == np.mean(
        b > c
    )
    each = np.stack([mean(data.assign(arm="a")), b, c])
    assert cured.best(groups="fitted")["expected_loss"].to_numpy() == approx(
        (each.max(0) - each).mean(axis=1)
    )


def test_effects_agree_with_statsmodels_at_its_estimates(data):
    peer = smf.logit("y ~ x + t + I(arm == 'b')", data).fit(disp=False)
    table = data.assign(b=1 * (data["arm"] == "b"))
    fit = with_draws("logistic", formula="y ~ b + x + t", data=table)
    names = [
        "Intercept" if n == "Intercept" else "b" if "arm" in n else n for n in peer.params.index
    ]
    estimates = {n: np.full((2, 200), value) for n, value in zip(names, peer.params, strict=True)}
    fit = bm.Fit(fit.problem, [replace(fit.runs[0], draws=estimates)], 1)
    right = pd.Series(peer.get_margeff(dummy=True).margeff, names[1:])
    assert fit.average_effects()["mean"].to_numpy() == approx(right[["b", "x", "t"]].to_numpy())


def test_which_group_effects(data):
    fit = with_draws("linear", formula="amount ~ x + (x | site)", data=data)
    own = np.hstack([col(fit, f"x|site[{site}]") for site in data["site"]]).mean(axis=1)
    fitted, zero, new = (
        fit.average_effects(groups=each, draws=True)[:, 0] for each in ("fitted", "zero", "new")
    )
    assert zero == approx(fit.draws("x"))
    assert fitted == approx(zero + own)
    scores = (new - zero) / fit.draws("sd(x|site)")
    assert scipy.stats.kstest(scores, "norm").pvalue > 0.001
    each_row = fit.predict(data[["x"]], groups="new", draws=True)
    assert fit.average_predictions(groups="new", draws=True)[:, 0] == approx(each_row.mean(axis=1))


def test_an_offset_stays_and_an_exposure_is_a_weight(data):
    fit = with_draws("poisson_regression", formula="people ~ x + offset(log(t))", data=data)
    means = np.exp(eta(fit, data)) * data["t"].to_numpy()
    assert fit.average_effects(draws=True)[:, 0] == approx(fit.draws("x") * means.mean(axis=1))
    fit = with_draws("poisson_regression", formula="people ~ x", exposure="t", data=data)
    rate = np.average(np.exp(eta(fit, data)), axis=1, weights=data["t"])
    assert fit.average_predictions()["mean"].item() == approx(rate.mean())
    assert "per unit of t" in repr(fit.average_predictions())


def test_ordered_categories(data):
    fit = with_draws("ordinal", formula="grade ~ x + arm", frequency="people", data=data)

    def chances(rows):
        cuts = np.hstack([col(fit, "cutpoint[lo|mid]"), col(fit, "cutpoint[mid|hi]")])
        return np.diff(expit(cuts[:, None] - eta(fit, rows)[..., None]), prepend=0, append=1)

    table = fit.predict(data[:2])
    assert list(table.index) == [(i, grade) for i in (0, 1) for grade in ("lo", "mid", "hi")]
    assert table["mean"].to_numpy() == approx(chances(data[:2]).mean(axis=0).ravel())
    assert fit.predict(data[:2], kind="linear", draws=True) == approx(eta(fit, data[:2]))
    a, b = (np.average(chances(data.assign(arm=x)), 1, data["people"]) for x in "ab")
    assert fit.contrast("b", "a").loc[("hi", "ratio"), "mean"] == approx((b / a)[:, 2].mean())
    assert fit.average_effects().loc["arm: b vs a on lo", "mean"] == approx((b - a)[:, 0].mean())


def test_unordered_categories(data):
    fit = with_draws("categorical", formula="grade ~ x", data=data)
    logits = np.stack(
        [0 * eta(fit, data, "hi_"), eta(fit, data, "mid_"), eta(fit, data, "hi_")], -1
    )
    assert fit.predict(kind="linear", draws=True) == approx(logits[..., 1:].reshape(400, -1))
    chances = softmax(logits, axis=-1)
    slopes = np.hstack([0 * col(fit, "hi_x"), col(fit, "mid_x"), col(fit, "hi_x")])[:, None]
    right = chances * (slopes - (chances * slopes).sum(axis=-1, keepdims=True))
    assert fit.average_effects(draws=True) == approx(right.mean(axis=1), abs=1e-9)


def test_another_parameter(data):
    fit = with_draws("linear", formula=["amount ~ arm", "sigma ~ x"], data=data)
    log_sigma = eta(fit, data, "sigma_")
    assert fit.predict(parameter="sigma", draws=True) == approx(np.exp(log_sigma))
    assert fit.predict(parameter="sigma", kind="linear", draws=True) == approx(log_sigma)
    slope = fit.average_effects("x", parameter="sigma", draws=True)[:, 0]
    assert slope == approx(fit.draws("sigma_x") * np.exp(log_sigma).mean(axis=1))


@pytest.mark.parametrize(
    ("outcome", "mean", "median"),
    [
        ("log(amount)", lambda m, s: np.exp(m + s**2 / 2), np.exp),
        ("log2(amount + 1)", lambda m, s: 2 ** (m + np.log(2) * s**2 / 2) - 1, lambda m: 2**m - 1),
        ("sqrt(amount)", lambda m, s: m**2 + s**2, np.square),
        ("I(3 - amount / 10)", lambda m, s: 30 - 10 * m, lambda m: 30 - 10 * m),
    ],
)
def test_a_transformed_outcome_on_its_own_scale(data, outcome, mean, median):
    fit = with_draws("linear", formula=f"{outcome} ~ x", data=data)
    centre, call = eta(fit, data[:3]), {"scale": "outcome", "draws": True}
    assert fit.predict(data[:3], **call) == approx(mean(centre, col(fit, "sigma")))
    assert fit.predict(data[:3], kind="median", **call) == approx(median(centre))
    new = fit.predict(data[:3], kind="outcome", draws=True)
    assert fit.predict(data[:3], kind="outcome", **call) == approx(median(new))


def test_a_mean_that_undoing_a_transform_takes_away(data):
    for model, outcome in (("linear", "I(1 / amount)"), ("robust_linear", "log(amount)")):
        fit = with_draws(model, formula=f"{outcome} ~ x", data=data)
        with pytest.raises(bm.DataError, match='kind="median"'):
            fit.predict(scale="outcome")
        assert not np.isfinite(fit.predict(kind="outcome", scale="outcome")["mean"]).any()


def test_a_standardised_outcome_on_its_own_scale(data):
    fit = with_draws("linear", formula="scale(amount) ~ x", data=data)
    slope = fit.average_effects(scale="outcome", draws=True)[:, 0]
    assert slope == approx(fit.draws("x") * data["amount"].std())


def test_survival(data):
    fit = with_draws("weibull_regression", formula="amount ~ x", event="y", data=data)
    times = np.array([0, 0.5, 4])
    right = np.exp(-((times / np.exp(eta(fit, data))[..., None]) ** col(fit, "shape")[..., None]))
    table = fit.survival(data[["x"]][:2], times)
    assert list(table.index) == [(i, time) for i in (0, 1) for time in times]
    assert table["mean"].to_numpy() == approx(right[:, :2].mean(axis=0).ravel())
    assert fit.average_predictions(times=times, draws=True) == approx(right.mean(axis=1))
    waits = with_draws("exponential", y=[1.0, 2, 3])
    assert waits.survival(times=2, draws=True) == approx(np.exp(-2 * col(waits, "rate")))


def test_r_squared(data, cured):
    fit = with_draws("linear", formula="amount ~ x + arm", data=data)
    explained = eta(fit, data).var(axis=1, ddof=1)
    assert fit.r2(draws=True)[:, 0] == approx(explained / (explained + fit.draws("sigma") ** 2))
    p = expit(eta(cured, data))
    right = p.var(axis=1, ddof=1) / (p.var(axis=1, ddof=1) + (p * (1 - p)).mean(axis=1))
    assert cured.r2().loc["r2", "median"] == approx(np.median(right))


@pytest.mark.parametrize("model", ["hurdle_lognormal", "hurdle_gamma"])
def test_revenue_per_visitor_counts_who_buys(model):
    """B's orders are 10% smaller, but twice as many visitors buy."""
    rng, arm = np.random.default_rng(0), np.repeat(["A", "B"], 4000)
    buys = rng.random(len(arm)) < np.where(arm == "B", 0.2, 0.1)
    visits = pd.DataFrame(
        {"arm": arm, "revenue": buys * rng.gamma(8, np.where(arm == "B", 4.5, 5))}
    )
    means, errors = (visits.groupby("arm")["revenue"].agg(each) for each in ("mean", "sem"))
    for formula in ("revenue ~ arm", ["revenue ~ arm", "zero ~ arm"]):
        fit = bm.fit(model, formula=formula, data=visits, seed=1)
        gap = fit.contrast("B", "A").loc["difference"]
        assert gap["mean"] == approx(means["B"] - means["A"], abs=0.25 * np.hypot(*errors))
        assert gap["sd"] == approx(np.hypot(*errors), rel=0.1)
        best = fit.best()
        assert list(best["prob_best"]) == [0, 1]
        assert list(best["expected_loss"]) == approx([gap["mean"], 0])
        assert fit.average_effects()["mean"].item() == approx(gap["mean"])


@pytest.mark.parametrize("model", REGRESSIONS)
def test_every_family_averages_its_own_predictions(model):
    example = bm.describe(model).example
    fit = with_draws(model, data=example["data"], **example["inputs"])
    (x,), rows = fit.problem.predictors, pd.DataFrame(example["data"])
    sizes = [rows[example["inputs"][n]].sum() for n in ("n", "exposure") if n in example["inputs"]]
    moved = (rows.assign(**{x: rows[x] + step}) for step in (-1e-4, 0, 1e-4))
    totals = (fit.predict(each, draws=True).reshape(400, len(rows), -1).sum(1) for each in moved)
    low, centre, high = (total / (sum(sizes) or len(rows)) for total in totals)
    assert fit.average_predictions(draws=True) == approx(centre)
    assert fit.average_effects(draws=True) == approx((high - low) / 2e-4, rel=1e-5, abs=1e-8)
    assert 0 < fit.r2()["median"].item() < 1
    assert np.isfinite(fit.complete()["log_likelihood"]["y"]).all()


@pytest.mark.parametrize(
    ("model", "call", "name"),
    [
        ("weibull_regression", {"formula": "amount ~ x"}, "time ratio"),
        ("gamma_regression", {"formula": "amount ~ x"}, "ratio of means"),
        ("logistic", {"formula": "y ~ x", "link": "cloglog"}, "hazard ratio"),
        ("ordinal", {"formula": "grade ~ x + s(t)"}, "odds ratio"),
    ],
)
def test_ratios_say_what_they_are(data, model, call, name):
    fit = with_draws(model, data=data, **call)
    table = fit.ratios()
    assert (table.index.name, list(table.index), table.columns[0]) == (name, ["x"], "median")
    assert table.iloc[0, 0] == approx(np.median(np.exp(fit.draws("x"))))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.average_effects(0.9), "prob=0.9"),
        (lambda fit: fit.average_effects("z"), "Unknown column 'z'"),
        (lambda fit: fit.average_effects(change=1), "one predictor"),
        (lambda fit: fit.average_effects("arm", change=1), "from, to"),
        (lambda fit: fit.average_predictions(at={"arm": ["a", "d"]}), "'d'.*not fitted"),
        (lambda fit: fit.average_predictions(at="x"), "no levels"),
        (lambda fit: fit.average_predictions(by="people"), "give its values"),
        (lambda fit: fit.average_predictions(weights=[1, 2]), "each of 240 rows"),
        (lambda fit: fit.average_predictions(weights="x"), "zero or more"),
        (lambda fit: fit.average_predictions(groups="all"), "Unknown groups"),
        (lambda fit: fit.predict({"x": [0], "arm": "a"}), 'groups="zero"'),
        (lambda fit: fit.predict(parameter="sigma"), "Unknown parameter"),
        (lambda fit: fit.contrast("P", "Z", "site"), "Unknown site 'Z'"),
        (lambda fit: fit.survival(times=[1]), "model of times"),
    ],
)
def test_bad_arguments(cured, call, message):
    with pytest.raises(bm.DataError, match=message):
        call(cured)


def test_separate_fits_of_ratings_are_compared_by_their_ratings(data):
    fit = with_draws("ordinal", formula="grade ~ x", by="arm", frequency="people", data=data)

    def chances(arm):
        values = fit.flat(arm)
        below = expit(values["cutpoint"][:, None] - np.outer(values["x"], data["x"])[..., None])
        return np.average(np.diff(below, prepend=0, append=1), axis=1, weights=data["people"])

    each = np.array([chances(arm) for arm in range(3)])
    winners = (each @ np.arange(each.shape[2])).argmax(axis=0)
    assert list(fit.best()["prob_best"]) == approx(np.bincount(winners) / len(winners))
    differences = fit.contrast("b", "a").xs("difference", level=1)["mean"]
    assert list(differences) == approx((each[1] - each[0]).mean(axis=0))


def test_separate_fits_of_a_logarithm_have_a_lift_only_on_the_outcomes_scale(data):
    fit = with_draws("linear", formula="log(t) ~ 1", by="arm", data=data)
    assert fit.contrast("b", "a").loc["lift"].isna().all()
    a, b = (np.exp(fit.flat(i)["Intercept"] + fit.flat(i)["sigma2"] / 2) for i in (0, 1))
    lift = fit.contrast("b", "a", scale="outcome").loc["lift", "median"]
    assert lift == approx(np.median(b / a - 1))


def test_each_arms_own_rows_as_if_they_had_another(data):
    fit = with_draws("linear", formula="t ~ x + arm", data=data)
    found = fit.average_predictions(by="arm", at={"arm": "a"})["mean"]
    right = fit.draws("Intercept").mean() + fit.draws("x").mean() * data.groupby("arm")["x"].mean()
    assert dict(found) == approx(dict(right))


def test_a_counts_median_takes_a_step_and_an_offset_has_no_effect_of_its_own(data):
    fit = with_draws("poisson_regression", formula="people ~ x + offset(log(t))", data=data)
    assert list(fit.average_effects(kind="median").index) == ["x: +1"]


def test_a_plot_counts_weights_once_though_they_are_a_predictor_too(data):
    fit = with_draws("linear", formula="t ~ x + people", frequency="people", data=data)
    sample = Sample.of(fit, 10_000, 10_000)
    found = sample.averages(np.arange(sample.rows.count), {"x": np.zeros(1)})
    mean = np.average(data["people"], weights=data["people"])
    assert found.ravel() == approx(fit.draws("Intercept") + mean * fit.draws("people"))


def test_a_check_with_weights_that_add_up_to_one_has_all_the_rows(data):
    fit = with_draws("linear", formula="t ~ x", sampling_weights=1 / len(data), data=data)
    assert fit.predictive_check().loc["sd", "observed"] == approx(data["t"].std(ddof=0))

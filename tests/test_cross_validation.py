"""LOO against ArviZ's, refits against closed forms, and ArviZ's checks on a completed fit."""

from concurrent.futures import ThreadPoolExecutor

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scipy
from pytest import approx

import bayes_models as bm
from tests.helpers_draws import with_draws

FLAT = {"Intercept": "Flat()", "x": "Flat()", "sigma2": "Power(-1)"}


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(2)
    x, g = rng.normal(size=40), np.arange(40) % 8
    y = np.exp(x / 2 + rng.normal(0, 0.4, 40))
    return pd.DataFrame({"x": x, "g": g, "y": y, "times": rng.integers(0, 4, 40)})


@pytest.fixture(scope="module")
def line(data):
    return bm.fit("linear", formula="y ~ x", data=data, seed=1)


def student_scores(data, held):
    """The exact log predictive densities of some rows from the others, under flat priors."""
    design, y = np.column_stack([np.ones(len(data)), data["x"]]), data["y"].to_numpy()
    beta, (squares,), *_ = np.linalg.lstsq(design[~held], y[~held])
    freedom, inverse = (~held).sum() - 2, np.linalg.inv(design[~held].T @ design[~held])
    spread = squares / freedom * (1 + np.einsum("ij,jk,ik->i", design, inverse, design))
    return scipy.stats.t.logpdf(y, freedom, design @ beta, np.sqrt(spread))[held]


@pytest.mark.filterwarnings("ignore:.*Pareto")
def test_loo_has_arvizs_numbers(line):
    grouped = bm.fit("poisson", y=[3, 9, 4, 1, 4, 4, 30], by=list("abababa"), seed=1)
    for fit in (line, grouped):
        ours, theirs = fit.loo(), az.loo(fit.complete(), pointwise=True)
        for name in ("elpd", "se", "p", "good_k", "elpd_i", "pareto_k"):
            assert np.asarray(ours[name]) == approx(np.asarray(theirs[name]), rel=1e-9), name
        assert ours.warning == theirs.warning
        # Draws that are repeats of one another may take each other's smoothed weights.
        one, other = (np.sort(x.log_weights.values.reshape(-1, 4000)) for x in (ours, theirs))
        np.testing.assert_allclose(one, other, rtol=1e-9)


@pytest.mark.filterwarnings("ignore:.*Pareto")
def test_weights_count_as_repeated_rows(data):
    rows = data.loc[data.index.repeat(data["times"])].reset_index(drop=True)
    weighted, repeated = (
        {rhs: with_draws("linear", formula=f"y ~ {rhs}", **call) for rhs in ("x", "1")}
        for call in ({"data": data, "frequency": "times"}, {"data": rows})
    )
    assert weighted["x"].loo().elpd_i.to_numpy() == approx(repeated["x"].loo().elpd_i.to_numpy())
    columns = ["elpd", "se", "p", "elpd_diff", "dse", "weight"]
    assert bm.compare(weighted)[columns].to_numpy() == approx(
        bm.compare(repeated)[columns].to_numpy()
    )
    assert az.loo(weighted["x"].complete()).elpd == approx(weighted["x"].loo().elpd)


def test_kfold_against_the_closed_form(data):
    fit = bm.fit("linear", formula="y ~ x", data=data, priors=FLAT, seed=1)
    with ThreadPoolExecutor(2) as executor:
        by_group = fit.kfold(4, by=data["g"], executor=executor)
    assert (pd.Series(by_group.folds).groupby(data["g"]).nunique() == 1).all()
    for found in (fit.kfold(4), by_group):
        assert list(np.bincount(found.folds)) == [10] * 4
        for held in (found.folds == i for i in range(4)):
            assert found.elpd_i[held].to_numpy() == approx(
                student_scores(data, held), rel=0.05, abs=0.03
            )


def test_kfold_splits_a_rows_weight(data):
    fit = bm.fit("linear", formula="y ~ x", data=data, frequency="times", priors=FLAT, seed=1)
    found, rows = fit.kfold(2), data.loc[data.index.repeat(data["times"])]
    held = found.folds == 0
    assert found.elpd_i[held].to_numpy() == approx(student_scores(rows, held), rel=0.05, abs=0.03)


def test_a_group_that_is_left_out_comes_from_the_population(data):
    """With the sds all but known, a new group's row is normal about the others' mean."""
    rows = data.assign(y=np.random.default_rng(0).normal(data["g"] / 4, 1))
    priors = {"Intercept": "Flat()", "sigma": "LogNormal(0, 0.001)"}
    priors["sd(Intercept|g)"] = "LogNormal(0, 0.001)"
    fit = bm.fit("linear", formula="y ~ 1 + (1 | g)", data=rows, priors=priors, seed=1)
    found = fit.kfold(2, by="g")
    held = found.folds == 0
    right = scipy.stats.norm.logpdf(rows["y"][held], rows["y"][~held].mean(), np.sqrt(2 + 1.2 / 4))
    assert found.elpd_i[held].to_numpy() == approx(right, abs=0.1)


def test_a_hierarchical_model_leaves_out_whole_groups():
    y, priors = (
        np.array([1.0, 4, -2, 0.5]),
        {"mu": "Normal(0, 0.001)", "tau": "LogNormal(1, 0.001)"},
    )
    found = bm.fit("hierarchical_normal", y=y, sigma=2, priors=priors, seed=1).kfold(2)
    assert found.elpd_i.to_numpy() == approx(
        scipy.stats.norm.logpdf(y, 0, np.hypot(np.e, 2)), abs=0.08
    )


def test_a_row_with_a_high_k_is_refitted(data):
    rows = data.assign(x=np.append(data["x"][1:], 12), y=np.append(np.log(data["y"][1:]), 3.5))
    fit = bm.fit("linear", formula="y ~ x", data=rows, priors=FLAT, seed=1)
    with pytest.warns(UserWarning, match="1 row.*refit=True"):
        rough = fit.loo()
    found = fit.loo(refit=True)
    assert not found.warning
    assert list(found.log_weights.isnull().any(["chain", "draw"])) == [False] * 39 + [True]
    assert found.elpd_i[-1].item() == approx(student_scores(rows, rows.index == 39).item(), abs=0.3)
    assert found.elpd == approx(rough.elpd_i[:-1].sum() + found.elpd_i[-1])


@pytest.mark.filterwarnings("ignore:.*Pareto")
def test_a_logged_outcome_is_compared_as_a_lognormal(data, line):
    logged = bm.fit("linear", formula="log10(y) ~ x", data=data, seed=1)
    right = logged.loo().elpd - np.log(data["y"] * np.log(10)).sum()
    assert logged.loo(scale="outcome").elpd == approx(right)
    table = bm.compare({"plain": line, "logged": logged})
    assert table["elpd"].to_dict() == approx({"logged": right, "plain": line.loo().elpd})
    assert not {"bayes_factor", "log_evidence"} & set(table.columns)
    prior = {"joint": "NormalInverseGamma(0, 1, 2, 1)"}
    one = bm.exact("linear", formula="log(y) ~ 1", data=data, priors=prior)
    other = bm.exact("lognormal", y=data["y"], priors=prior)
    assert bm.bayes_factor(one, other) == approx(1)


@pytest.mark.filterwarnings("ignore:.*Pareto")
@pytest.mark.parametrize("by", [None, "half"])
def test_arviz_takes_a_completed_fit(data, by, tmp_path):
    rows = data.assign(half=data["g"] % 2)
    priors = {"x": "Normal(3, 0.2)"}
    fit = bm.fit("linear", formula="y ~ x", data=rows, priors=priors, by=by, draws=300, seed=1)
    fit.predictive_check(draws=20)
    tree = fit.complete()
    fit.predictive_check(draws=20)
    slopes = tree["posterior"]["x"]
    assert tree["log_prior"]["x"].to_numpy() == approx(scipy.stats.norm.logpdf(slopes, 3, 0.2))
    assert tree["prior"]["x"].std() == approx(0.2, rel=0.1)
    assert az.loo_pit(tree)["y"].shape == (40,)
    assert np.corrcoef(az.loo_expectations(tree)[0], data["x"])[0, 1] > 0.9
    assert "conflict" in az.psense_summary(tree, var_names=["x"])["diagnosis"].iloc[0]
    assert az.plot_prior_posterior(tree, var_names=["x"]).viz["figure"].item().axes
    assert az.plot_energy(tree).viz["figure"].item().axes
    plt.close("all")
    again = bm.load(fit.save(tmp_path / "fit.nc"))
    assert again.runs[-1].stats["energy"] == approx(fit.runs[-1].stats["energy"])


def test_improper_priors_have_no_draws():
    groups = set(
        bm.fit("poisson", y=[3, 9, 4], priors={"rate": "Power(-1)"}, seed=1).complete().children
    )
    assert {"log_likelihood", "log_prior", "posterior_predictive"} <= groups
    assert not {"prior", "prior_predictive"} & groups

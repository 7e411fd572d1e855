"""The reference side on its own: no test here runs NUTS."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pytest import approx
from scipy import stats

import bayes_models as bm
from bayes_models.problem.preparation import prepare
from bayes_models.reference import density
from bayes_models.reference.integration.coordinates import Coordinates
from bayes_models.reference.interface import reference_of
from bayes_models.reference.simulation import draw_prior
from bayes_models.reference.terms import term_reference
from tests.helpers import run_python


def register(name, inputs, parameters, **hooks):
    entry = {"description": name, "inputs": inputs, "parameters": parameters}
    bm.register({name: {**entry, "builder": print, "reference": SimpleNamespace(**hooks)}})
    return name


def log_determinant(function, x):
    """Of a function's Jacobian at x, by central differences."""
    steps = 1e-6 * np.eye(len(x))
    return np.linalg.slogdet((function(x + steps) - function(x - steps)) / 2e-6).logabsdet


@pytest.mark.parametrize(
    ("hooks", "words"),
    [
        ({"tail": lambda summary, priors: {}}, "has 'tail' but no 'tails'"),
        ({"summarise": lambda rows: {}}, "needs 'log_likelihood'"),
        ({"pointwise": 3}, "must be a function"),
    ],
)
def test_a_hook_that_would_go_unused_is_refused(hooks, words):
    inputs, rate = {"y": {"kind": "count"}}, {"support": "positive", "prior": "Gamma(2, 1)"}
    with pytest.raises(bm.RegistryError, match=words):
        reference_of(bm.describe(register("hooks", inputs, {"r": rate}, outcome=print, **hooks)))


def test_checking_a_classic_posterior_loads_no_distributions():
    code = """
import sys
from bayes_models.problem.preparation import prepare
from bayes_models.reference.propriety import check_posterior
for model in ("normal", "poisson", "exponential", "lognormal", "poisson_changepoint"):
    check_posterior(prepare(model, {"y": [1, 2, 4]}))
print("scipy.stats" in sys.modules)
"""
    assert run_python(code) == "False"


def with_slopes(at):
    """A problem with (1 + x + z | g), whose priors apply at x, z = at."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(20, 3)), columns=["y", "x", "z"]).assign(g=[*"abcd"] * 5)
    problem = prepare("linear", {"formula": "y ~ x + (1 + x + z | g)"}, data=data)
    term = replace(problem.design.terms[0], prior_at=at and np.array([0.0, *at]))
    design = replace(problem.design, predictors=(replace(problem.design.main, terms=(term,)),))
    return problem.with_rows(replace(problem.rows, design=design)), term


def test_the_prior_of_centred_effects_has_its_jacobian():
    (moved, term), (plain, _) = with_slopes((3.0, -2.0)), with_slopes(None)
    names = [*term.sds, *term.correlations.values()]
    reference, upper = term_reference(term), np.triu_indices(3, 1)
    shift = np.array([[1, 3, -2], [0, 1, 0], [0, 0, 1]])

    def centre(points):
        values = dict(zip(names, points.T, strict=True))
        sds = reference.sds(values)
        covariance = (
            shift @ (reference.correlation(values) * sds[:, None] * sds[..., None]) @ shift.T
        )
        sds = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))
        return np.hstack([sds, (covariance / sds[:, None] / sds[..., None])[:, *upper]])

    values = draw_prior(plain, 5, np.random.default_rng(1))
    points = np.stack([values[name] for name in names], axis=1)
    centred = {**values, **dict(zip(names, centre(points).T, strict=True))}
    centred["Intercept|g"] = values["Intercept|g"] + 3 * values["x|g"] - 2 * values["z|g"]
    right = density.log_prior(plain, centred) + [log_determinant(centre, x) for x in points]
    assert density.log_prior(moved, values) == approx(right, abs=1e-5)


def test_centring_keeps_its_digits_for_years():
    (moved, term), (plain, _) = with_slopes((2016.5, 0.3)), with_slopes(None)
    reported, centred = (draw_prior(p, 200, np.random.default_rng(1)) for p in (moved, plain))
    back, log_jacobian = term_reference(term).centred(reported)
    for name in [*term.sds, *term.correlations.values(), *term.effects]:
        assert np.median(np.abs(back[name] - centred[name])) < 1e-8
    gaps = density.log_prior(moved, reported) - log_jacobian - density.log_prior(plain, centred)
    assert np.median(np.abs(gaps)) < 1e-7


def test_effects_are_multivariate_normal():
    problem, term = with_slopes(None)
    reference, values = term_reference(term), draw_prior(problem, 3, np.random.default_rng(2))
    sds = reference.sds(values)
    covariances = reference.correlation(values) * sds[:, None] * sds[..., None]
    pairs = zip(covariances, reference.effects(values), strict=True)
    right = np.array([stats.multivariate_normal(cov=c).logpdf(b.T).sum() for c, b in pairs])
    assert reference.log_effects_prior(values) == approx(right + 6 * np.log(2 * np.pi))
    assert reference.precision(values) == approx(np.linalg.inv(covariances))
    new = reference.effects(reference.effects_from(values, np.tile(np.eye(3), (3, 1, 1))))
    assert new @ new.mT == approx(covariances)


@pytest.fixture(scope="module")
def shapes():
    """A model with a matrix, an ordered vector and a simplex."""
    labels = {"a": {"kind": "label"}, "b": {"kind": "label"}}
    parameters = {
        "mean": {"support": "real", "per": ["a", "b"], "prior": "Normal(0, 2)"},
        "cut": {"support": "ordered", "between": "b", "prior": "Normal(0, 1)"},
        "share": {"support": "simplex", "per": "b", "prior": "Dirichlet(2)"},
    }

    def outcome(rows, values):
        assert values["cut"].shape[1] == 2
        assert values["mean"].shape == values["share"].shape
        return stats.norm(values["mean"], 1)

    model = register("shapes", {"y": {"kind": "real"}, **labels}, parameters, outcome=outcome)
    return model, {"y": [3.0, -1, 0, 2, 5, 1], "a": [*"qqqppp"], "b": [*"uvwwvu"]}


def test_each_transform_has_its_jacobian(shapes):
    problem, term = with_slopes(None)
    correlations = Coordinates(problem, list(term.correlations.values()))
    for space in (correlations, Coordinates(prepare(*shapes))):

        def flat(points, space=space):
            values = space.values(points)
            return np.column_stack([x[:, :2] if n == "share" else x for n, x in values.items()])

        points = np.random.default_rng(0).normal(size=(3, len(space.labels)))
        assert space.points(space.values(points)) == approx(points)
        assert space.log_jacobian(points) == approx([log_determinant(flat, u) for u in points])


def test_matrix_ordered_and_simplex_parameters_are_validated(shapes):
    (model, inputs), rng = shapes, np.random.default_rng(0)
    by_cell = np.array([1, 5, 2, 3, -1, 0])
    draws = {
        "mean": rng.normal(0.8 * by_cell, 0.8**0.5, (4, 1000, 6)),
        "cut": np.sort(rng.normal(size=(4, 1000, 2))),
        "share": rng.dirichlet([2, 2, 2], (4, 1000)),
    }
    with pytest.raises(bm.DataError, match="no labels"):
        bm.validate(draws, model, **inputs)
    coords = {"b": [*"uvw"], "a": [*"pq"]}
    transposed = draws["mean"].reshape(4, 1000, 2, 3).swapaxes(2, 3)
    draws["mean"] = xr.DataArray(transposed, coords, ["chain", "draw", *coords])
    found = bm.validate(draws, model, **inputs)
    assert (found.verdict, found.reference) == ("pass", "importance"), found
    assert bm.validate({**draws, "cut": 1.2 * draws["cut"]}, model, **inputs).verdict == "fail"
    prior = draw_prior(prepare(model, inputs), 4000, rng)
    assert prior["mean"].shape == (4000, 6)
    assert prior["cut"].mean(axis=0) == approx(np.array([-1, 1]) / np.sqrt(np.pi), abs=0.06)


@pytest.mark.parametrize(
    ("model", "name", "logpdf"),
    [
        ("linear", "sigma", lambda y, eta, s: stats.norm.logpdf(y, eta, s)),
        (
            "negative_binomial_regression",
            "alpha",
            lambda y, eta, a: stats.nbinom.logpmf(y, a, a / (a + np.exp(eta))),
        ),
    ],
)
def test_a_second_predictor(model, name, logpdf):
    x, y = np.array([-1.0, 0, 1, 2]), np.array([1, 0, 4, 4])
    problem = prepare(model, {"formula": "y ~ x"}, data={"x": x, "y": y})
    main = problem.design.main
    design = replace(problem.design, predictors=(main, replace(main, parameter=name)))
    problem = problem.with_rows(replace(problem.rows, design=design))
    a, b, c, d = np.random.default_rng(0).normal(size=(4, 3, 1))
    values = {"Intercept": a, "x": b, f"{name}_Intercept": c, f"{name}_x": d}
    found = density.log_likelihood(problem, {key: each[:, 0] for key, each in values.items()})
    assert found == approx(logpdf(y, a + b * x, np.exp(c + d * x)).sum(axis=1))


@pytest.mark.parametrize(
    ("model", "values"),
    [
        ("logistic", {}),
        ("poisson_regression", {}),
        ("negative_binomial_regression", {"alpha": [[2.5]]}),
        ("ordinal", {"cutpoint": [[-0.7, 0.2, 1.1]]}),
    ],
)
def test_a_familys_scores_are_the_slopes_of_its_likelihood(model, values):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {"y": np.arange(12) % (2 if model == "logistic" else 4), "w": [1, 2, 3] * 4}
    )
    data["x"] = rng.normal(size=12)
    problem = prepare(model, {"formula": "y ~ x", "frequency": "w"}, data=data)
    reference, rows = reference_of(problem.spec), problem.rows
    values = {"eta": rng.normal(size=(1, 12))} | {n: np.array(x) for n, x in values.items()}
    scores = reference.scores(rows, values)
    assert "eta" in scores
    for name, found in scores.items():
        for i, step in enumerate(1e-6 * np.eye(values[name].size)):
            up, down = (
                reference.pointwise(rows, values | {name: values[name] + x}) for x in (step, -step)
            )
            assert found.flat[i] == approx((up - down) @ rows.weights / 2e-6, abs=1e-6)

"""The engine's shortcuts, each against the plain calculation that it stands for."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import sparse, stats

import bayes_models as bm
from bayes_models.builders.design_rows import DesignRows, TermRows
from bayes_models.builders.least_squares import fewest_rows
from bayes_models.problem.preparation import prepare
from bayes_models.reference.density import log_likelihood, log_prior
from bayes_models.sampling.modes import find_modes
from bayes_models.sampling.transport import Transport
from bayes_models.targets import elimination
from bayes_models.targets.choice import target_of
from tests.helpers import assert_mean


def test_fewer_rows_have_the_same_sum_of_squares():
    rng, n = np.random.default_rng(0), 5000
    x, weights, ones = rng.normal(size=(3, n)), rng.random(n), np.ones(n)
    g, h = np.append(7, rng.integers(7, size=n - 1)), rng.integers(3, size=n)
    terms = [(0 * g, x[1:]), (g, np.array([ones, x[0]])), (h, ones[None])]
    design = DesignRows(np.array([ones, x[0], g**2]), tuple(TermRows(*each) for each in terms))
    y, beta, effects = rng.normal(size=n), rng.normal(size=3), rng.normal(size=(3, 2, 8))

    def errors(design, y):
        for term, b in zip(design.terms, effects, strict=True):
            y = y - (term.columns * b[: len(term.columns), term.index]).sum(axis=0)
        return y - beta @ design.columns

    fewer = fewest_rows(design, y, weights)
    assert fewer[0].count <= 2 * 22 + 6
    assert np.sum(errors(*fewer) ** 2) == approx(weights @ errors(design, y) ** 2, rel=1e-12)


def test_the_planned_factor_is_choleskys():
    root = sparse.random_array((60, 40), density=0.06, rng=np.random.default_rng(0))
    matrix = sparse.csc_array(root.T @ root + sparse.eye_array(40))
    pattern = elimination.filled(elimination.lower_half(matrix), np.inf)
    places, right = (pattern.indices, elimination.columns_of(pattern)), matrix.toarray()
    factor, _ = elimination.factorised(pattern, elimination.updates_of(pattern), right[places], 0)
    lower = np.linalg.cholesky(right)
    assert factor == approx((lower * np.diag(lower))[places])


@pytest.mark.parametrize("ratio", [1e7, 1e9])
@pytest.mark.parametrize("terms", ["(1 | g)", "(1 | h/g)"])
def test_a_group_sd_far_above_sigma(ratio, terms):
    """So far apart, sigma has the posterior of a regression with a free mean for each group."""
    rng, g = np.random.default_rng(0), np.repeat(np.arange(8), 50)
    noise = rng.normal(size=(8, 50))
    data = {"g": g, "h": g // 2, "y": rng.normal(0, ratio, 8)[g] + noise.ravel()}
    fit = bm.fit("linear", formula=f"y ~ 1 + {terms}", data=data, seed=1)
    assert fit.diagnostics.ok, fit.diagnostics
    # Sigma's prior is flat on this scale.
    squares = 50 * noise.var(axis=1).sum()
    assert_mean(fit, "sigma", stats.invgamma(391 / 2, scale=squares / 2).expect(np.sqrt))


def test_the_transport_follows_binary_pairs_as_their_sd_grows():
    rng, pair = np.random.default_rng(0), np.arange(300) // 2
    x = rng.normal(size=300)
    y = rng.logistic(size=300) < x - 1 + rng.normal(0, 1, 150)[pair]
    problem = prepare("logistic", {"formula": "y ~ x + (1 | g)"}, data={"x": x, "y": y, "g": pair})
    with np.errstate(all="ignore"):
        target = target_of(problem)
        modes = find_modes(target)
        transport, straight = (Transport(target, modes, bend=bend) for bend in (True, False))
    assert transport.tail_force < straight.tail_force / 3
    z, steps = 1.5 * rng.normal(size=(1, target.dimension)), 1e-5 * np.eye(target.dimension)
    up, down = (transport.log_density(z + sign * steps) for sign in (1, -1))
    assert transport.density_and_gradient(z)[1][0] == approx((up - down) / 2e-5, abs=1e-6)


def sloped():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(3, 1, 90), "z": rng.random(90), "g": np.arange(90) % 9})
    return data.assign(y=rng.poisson(3, 90))


@pytest.mark.parametrize(
    ("model", "call"),
    [
        ("binomial", {"y": 0, "n": 20}),
        ("multinomial", {"y": [5, 9, 1, 3]}),
        ("normal", {"y": [1, 4, 2], "priors": {"sigma": "Uniform(0.5, 4)"}}),
        (
            "normal",
            {
                "y": [-1, 0, 1],
                "priors": {"mu": "Mixture([.5, .5], [Normal(-5, .1), Normal(5, .1)])"},
            },
        ),
        ("poisson_regression", {"formula": "y ~ x", "priors": {"x": "Uniform(-1, 1)"}}),
        ("linear", {"formula": "y ~ x + (1 + x + z | g)"}),
    ],
)
def test_lp_is_the_log_prior_plus_the_log_likelihood(model, call):
    fit = bm.fit(model, seed=1, **call, **({"data": sloped()} if "formula" in call else {}))
    right = log_prior(fit.problem, fit.flat()) + log_likelihood(fit.problem, fit.flat(), raw=True)
    gaps = fit.runs[0].stats["lp"].ravel() - right
    if correlations := [x for name, x in fit.flat().items() if name.startswith("cor(")]:
        # The reference starts from the correlations, and loses digits where they are singular.
        a, b, c = correlations
        gaps = gaps[1 + 2 * a * b * c - a**2 - b**2 - c**2 > 1e-8]
    assert len(gaps) > 3900
    assert np.ptp(gaps) < 1e-5


def rare_level(events):
    """Six of many rows have the level, so its coefficient's posterior is far from the others'."""
    rng, row = np.random.default_rng(0), np.arange(5000)
    return {"rare": 1.0 * (row < 6), "y": np.where(row < 6, row < events, rng.random(5000) < 0.4)}


def test_many_rows_take_one_step_for_each_draw_and_match_quadrature():
    call = {"formula": "y ~ rare", "data": rare_level(2)}
    fit = bm.fit("logistic", seed=1, draws=10_000, **call)
    found, statistics = fit.validate(), fit.idata["sample_stats"]
    assert (statistics["n_steps"] == 1).all()
    assert not statistics["reached_max_treedepth"].any()
    assert (found.verdict, found.reference) == ("pass", "quadrature")
    assert fit.diagnostics.min_ess > 30_000


def test_many_rows_with_a_lopsided_posterior_take_whole_trajectories():
    rng, data = np.random.default_rng(1), rare_level(0)
    data["x"] = rng.normal(size=5000)
    # With tune= only the first strategy is tried, and that is the one in question.
    fit = bm.fit("logistic", formula="y ~ rare * x", data=data, seed=1, tune=150)
    assert fit.idata["sample_stats"]["n_steps"].mean() > 2

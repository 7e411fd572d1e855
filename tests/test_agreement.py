"""Generated formulas and data, against statsmodels and patsy.

patsy spells, orders and codes some columns otherwise, so designs are compared by what they span,
and estimates by name where the names agree and through predictions everywhere.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import optimize, special
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.miscmodels.tmodel import TLinearModel

import bayes_models as bm
from bayes_models.problem.preparation import prepare
from bayes_models.registry.catalogue import built_in
from benchmarks.scipy_families import FAMILIES

ROWS = 1500
#: Terms by the column that they read, as we spell them and, where it differs, as patsy does.
TERMS = {
    "x": [
        "x",
        "center(x)",
        ("scale(x)", "standardize(x, ddof=1)"),
        "x + I(x ** 2)",
        ("poly(x, 2)", "x + I(x ** 2)"),
        "bs(x, df=4)",
        "cr(x, df=4)",
        "I(x / 10)",
    ],
    "z": [("log(z)", "np.log(z)"), ("sqrt(z)", "np.sqrt(z)"), "z", "C(z > 2)", "I(z * (z > 2))"],
    "f": ["f", "C(f)", "C(f, Treatment('b'))", ("C(f, contr.sum)", "C(f, Sum)")],
    "k": ["k", "C(k)", ("I((k > 1) + (k > 2))", "I(1 * (k > 1) + 1 * (k > 2))")],
}


@dataclass(frozen=True)
class PeerFit:
    #: Those of the columns, and then any other parameters that the expected outcome depends on.
    coefficients: np.ndarray
    covariance: np.ndarray
    #: From the linear predictor and those to the expected outcome.
    expected: object
    #: The outcome and any other column, and our arguments that name them.
    data: dict
    inputs: dict
    #: The trials or the exposure that ``expected`` is for.
    size: float = 1


def _fitted(found, width, expected, data, **inputs):
    covariance = np.asarray(found.cov_params())[:width, :width]
    return PeerFit(found.params[:width], covariance, expected, data, inputs)


def linear(matrix, eta, rng):
    y = rng.normal(eta)
    return _fitted(sm.OLS(y, matrix).fit(), matrix.shape[1], np.positive, {"y": y})


def robust_linear(matrix, eta, rng):
    y = eta + rng.standard_t(4, len(eta))
    start = np.append(sm.OLS(y, matrix).fit().params, [4, 1])
    found = TLinearModel(y, matrix).fit(start, method="bfgs", maxiter=500, disp=False)
    return _fitted(found, matrix.shape[1], np.positive, {"y": y})


def logistic(matrix, eta, rng):
    n = rng.integers(1, 5, len(eta))
    y = rng.binomial(n, special.expit(eta))
    found = sm.GLM(np.column_stack([y, n - y]), matrix, sm.families.Binomial()).fit()
    return _fitted(found, matrix.shape[1], special.expit, {"y": y, "trials": n}, n="trials")


def poisson_regression(matrix, eta, rng):
    t = rng.uniform(1, 4, len(eta))
    y = rng.poisson(t * np.exp(eta))
    found = sm.GLM(y, matrix, sm.families.Poisson(), exposure=t).fit()
    return _fitted(found, matrix.shape[1], np.exp, {"y": y, "t": t}, exposure="t")


def negative_binomial_regression(matrix, eta, rng):
    t = rng.uniform(1, 4, len(eta))
    y = rng.poisson(t * np.exp(eta) * rng.gamma(2, 1 / 2, len(eta)))
    start = np.append(sm.GLM(y, matrix, sm.families.Poisson(), exposure=t).fit().params, 0.5)
    found = sm.NegativeBinomial(y, matrix, exposure=t).fit(start, method="newton", disp=False)
    return _fitted(found, matrix.shape[1], np.exp, {"y": y, "t": t}, exposure="t")


def exponential_regression(matrix, eta, rng):
    """Its likelihood is that of a Poisson count of 0 or 1, with the time as the exposure."""
    waits = rng.exponential(np.exp(-eta))
    data = {"y": np.minimum(waits, 2), "running": waits > 2}
    found = sm.GLM(1 * (waits <= 2), matrix, sm.families.Poisson(), exposure=data["y"]).fit()
    return _fitted(found, matrix.shape[1], lambda eta: np.exp(-eta), data, censored="running")


def by_scipy(family, matrix, eta, rng):
    """The maximum of a likelihood from SciPy, where statsmodels does not have the family."""
    width, count = matrix.shape[1], len(eta)
    eta = eta + (family.size == "exposure")
    sizes = {"exposure": rng.uniform(1, 4, count), "n": rng.integers(5, 20, count), None: 1}
    if family.zeros == "hurdle":  # Its mean is not in proportion to the exposure.
        sizes["exposure"] = np.full(count, 2.5)
    size, inputs = sizes[family.size], {family.size: "size"} if family.size else {}

    def named(others):
        pairs = zip(family.parameters, others, strict=True)
        return {name: special.expit(x) if name == "zero" else np.exp(x) for name, x in pairs}

    others = [{"zero": -1, "sigma": -0.5, "shape": 0.7}.get(name, 2) for name in family.parameters]
    y = family.draw(eta, named(others), size, rng)
    running = family.censored & (y > 2)
    y, inputs = np.where(running, 2, y), inputs | ({"censored": "running"} if running.any() else {})

    def each_row(eta, others):
        return family.log_likelihood(y, eta, named(others), size, running)

    def cost(point):
        return -each_row(matrix @ point[:width], point[width:]).sum()

    def gradient(point):
        at, others, steps = matrix @ point[:width], point[width:], 1e-5 * np.eye(len(point) - width)
        by_eta = each_row(at - 1e-5, others) - each_row(at + 1e-5, others)
        by_others = [np.sum(each_row(at, others - h) - each_row(at, others + h)) for h in steps]
        return np.append(by_eta @ matrix, by_others) / 2e-5

    start = np.append(matrix.T @ eta / count, others)
    best = optimize.minimize(cost, start, jac=gradient, method="L-BFGS-B", tol=1e-10).x
    found = best, np.linalg.inv(optimize.approx_fprime(best, gradient, 1e-4))
    data = {"y": y, "size": size, "running": running}
    at = np.mean(size) if family.zeros == "hurdle" else 1
    return PeerFit(*found, lambda eta, *x: family.mean(eta, named(x), at), data, inputs, at)


PEERS = {
    peer.__name__: peer
    for peer in (
        linear,
        robust_linear,
        logistic,
        poisson_regression,
        negative_binomial_regression,
        exponential_regression,
    )
} | {model: partial(by_scipy, family) for model, family in FAMILIES.items()}
OF_CATEGORIES = ["ordinal", "categorical"]
REGRESSIONS = [n for n, spec in built_in().items() if spec.family and n not in OF_CATEGORIES]


def generated(rng):
    """A table, and a right-hand side in our spelling and in patsy's."""
    table = pd.DataFrame({"x": rng.uniform(20, 60, ROWS), "z": rng.lognormal(0.5, 0.5, ROWS)})
    table = table.assign(f=rng.choice(list("abc"), ROWS), k=rng.integers(1, 4, ROWS))
    chosen = [TERMS[name] for name in rng.permutation(list(TERMS))[: rng.integers(2, 5)]]
    terms = [each[rng.integers(len(each))] for each in chosen]
    operator, start = rng.choice([" + ", " * ", " / "]), rng.choice(["", "", "", "0 + "])

    def spelt(side):
        first, second, *rest = (f"({t if isinstance(t, str) else t[side]})" for t in terms)
        return start + " + ".join([first + operator + second, *rest])

    # Without its main effects or intercept, a polynomial spans more or less as it is centred.
    if (start or operator == " / ") and "poly" in spelt(0):
        return generated(rng)
    return table, spelt(0), spelt(1)


def basis_of(matrix):
    """Orthogonal columns that span the same, and the map to them."""
    _, values, right = np.linalg.svd(matrix, full_matrices=False)
    kept = values > 1e-10 * values[0]
    to_basis = right[kept].T / values[kept] * np.sqrt(len(matrix))
    return matrix @ to_basis, to_basis


@pytest.mark.parametrize("seed", range(60))
def test_design_columns(seed):
    table, ours, theirs = generated(np.random.default_rng(seed))
    design = prepare("linear", {"formula": f"y ~ {ours}"}, data=table.assign(y=1.0)).design
    mine, peer = design.main.fixed, patsy.dmatrix(theirs, table, return_type="dataframe")
    basis, _ = basis_of(peer.to_numpy())
    assert basis_of(mine.values)[0].shape == basis.shape, ours
    assert basis @ (basis.T @ mine.values) / ROWS == approx(mine.values, abs=1e-6), ours
    for name, column in zip(mine.columns, mine.values.T, strict=True):
        if name in peer and "cr(" not in name and "bs(" not in name:  # patsy counts those from 0
            assert column == approx(peer[name].to_numpy()), (ours, name)
    assert design.on(table[5:8]).main.fixed.values == approx(mine.values[5:8]), ours


@pytest.mark.parametrize(
    ("model", "seed"),
    [(model, seed) for model in REGRESSIONS for seed in range(1 if model in FAMILIES else 2)],
)
def test_estimates_predictions_and_effects(model, seed):
    assert model in PEERS, f"Add a peer for {model} to PEERS."
    rng = np.random.default_rng([seed, *model.encode()])
    table, ours, theirs = generated(rng)
    columns = patsy.dmatrix(theirs, table)
    basis, to_basis = basis_of(np.asarray(columns))
    eta = basis @ rng.normal(0, 0.6 / np.sqrt(basis.shape[1]), basis.shape[1])
    peer = PEERS[model](basis, eta, rng)
    data = table.assign(**peer.data)
    # The peer's chance of a zero is one number, which a prior for it asks for.
    priors = {"zero": "Beta(1, 1)"} if model.startswith("hurdle") else None
    call = {"formula": f"y ~ {ours}", "data": data, "priors": priors, **peer.inputs}
    fit = bm.fit(model, seed=seed, draws=500, **call)

    def basis_on(rows):
        return np.asarray(patsy.build_design_matrices([columns.design_info], rows)[0]) @ to_basis

    def expected(rows, estimates):
        return peer.expected(rows @ estimates[: basis.shape[1]], *estimates[basis.shape[1] :])

    def assert_agrees(row, function, what):
        """To half a standard error, and the standard error by the delta method to 15%."""
        steps = 1e-5 * np.eye(len(peer.coefficients))
        slopes = [function(peer.coefficients + h) - function(peer.coefficients - h) for h in steps]
        error = np.sqrt(slopes @ peer.covariance @ slopes) / 2e-5
        assert row["median"] == approx(function(peer.coefficients), abs=0.5 * error), (ours, what)
        assert row["sd"] == approx(error, rel=0.15), (ours, what)

    # Our columns span the peer's, so its estimates can be put in their terms.
    fixed, summary = fit.problem.design.main.fixed, fit.summary()
    if fixed.values.shape[1] == basis.shape[1]:
        in_our_terms = np.linalg.lstsq(fixed.values, basis)[0]
        for name, weights in zip(fixed.columns, in_our_terms, strict=True):
            assert_agrees(summary.loc[name], lambda b, w=weights: w @ b[: len(w)], name)

    new = table[:5]
    units = {name: peer.size for name in peer.inputs if name != "censored"}
    for (index, row), at in zip(fit.predict(new, **units).iterrows(), basis_on(new), strict=True):
        assert_agrees(row, partial(expected, at), f"row {index}")

    def average_change(before, after, step=1.0):
        low, high = basis_on(before), basis_on(after)
        return lambda b: np.mean((expected(high, b) - expected(low, b)) / step) / peer.size

    effects = fit.average_effects()
    if "x" in fit.problem.design.covariates:
        low, high = (np.clip(table.x + h, table.x.min(), table.x.max()) for h in (-1e-4, 1e-4))
        slope = average_change(table.assign(x=low), table.assign(x=high), (high - low).to_numpy())
        assert_agrees(effects.loc["x"], slope, "the slope of x")
    if "f" in fit.problem.design.covariates:
        contrast = average_change(table.assign(f="a"), table.assign(f="c"))
        assert_agrees(effects.loc["f: c vs a"], contrast, "c against a")


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("model", OF_CATEGORIES)
def test_the_chances_of_categories(model, seed):
    rng = np.random.default_rng([seed, *model.encode()])
    table, ours, theirs = generated(rng)
    columns = np.column_stack([np.ones(ROWS), patsy.dmatrix(theirs, table)])
    if model == "ordinal":
        ours, basis = ours.removeprefix("0 + "), basis_of(columns - columns.mean(axis=0))[0]
    else:
        basis = basis_of(columns[:, 1:])[0]
    eta = basis @ rng.normal(0, 0.6 / np.sqrt(basis.shape[1]), basis.shape[1])
    y = np.digitize(eta + rng.logistic(size=ROWS), [-0.7, 0.7])
    peer = OrderedModel(y, basis, distr="logit") if model == "ordinal" else sm.MNLogit(y, basis)
    best = peer.fit(method="bfgs", maxiter=500, disp=False)
    flat = best.params.T.ravel()

    def chances(point):
        return peer.predict(point.reshape(best.params.shape[::-1]).T, basis[:5]).ravel()

    slopes = np.array([chances(flat + h) - chances(flat - h) for h in 1e-5 * np.eye(len(flat))])
    errors = np.sqrt(np.diag(slopes.T @ best.cov_params() @ slopes)) / 2e-5
    found = bm.fit(model, formula=f"y ~ {ours}", data=table.assign(y=y), seed=seed).predict(
        table[:5]
    )
    assert (abs(found["median"] - chances(flat)) < 0.5 * errors).all(), ours
    assert list(found["sd"]) == approx(errors, rel=0.15), ours

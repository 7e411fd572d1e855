"""The pairs of docs/coming-from.md, here and in Bambi, on simulated rows.

``python -m benchmarks.coming_from ROWS.csv`` also writes the rows, for coming_from.R.
"""

import logging
import sys
import warnings

import arviz as az
import bambi as bmb
import numpy as np
import pandas as pd
from scipy.special import expit

import bayes_models as bm

# Our family, Bambi's, and the outcome.
FAMILIES = [
    ("robust_linear", "t", "y"),
    ("negative_binomial_regression", "negativebinomial", "count"),
    ("ordinal", "cumulative", "rating"),
    ("categorical", "categorical", "rating"),
    ("beta_regression", "beta", "share"),
    ("weibull_regression", "weibull", "time"),
    ("exponential_regression", "exponential", "time"),
    ("lognormal_regression", "lognormal", "time"),
]
WITH_ZEROS = [
    ("zero_inflated_poisson", "zero_inflated_poisson", "some"),
    ("zero_inflated_negative_binomial", "zero_inflated_negativebinomial", "some"),
    ("hurdle_poisson", "hurdle_poisson", "some"),
    ("hurdle_negative_binomial", "hurdle_negativebinomial", "some"),
    ("hurdle_gamma", "hurdle_gamma", "spend"),
    ("hurdle_lognormal", "hurdle_lognormal", "spend"),
]


def simulate(n=240):
    rng = np.random.default_rng(1)
    x, g, t = rng.normal(size=n), np.arange(n) % 8, rng.uniform(1, 5, n)
    effect, kept = rng.normal(size=8)[g], rng.random(n) < expit(1 + x)
    d = pd.DataFrame({"x": x, "g": np.array([*"abcdefgh"])[g], "t": t})
    d["k"], d["w"] = rng.choice(["u", "v"], n), rng.integers(1, 4, n)
    d["size"], d["s"] = rng.integers(5, 20, n), rng.uniform(0.2, 0.6, n)
    d["y"] = 1 + 0.5 * x + effect + rng.normal(size=n)
    d["yes"] = rng.binomial(1, expit(3 * x))
    d["hits"] = rng.binomial(d["size"], expit(x + effect - 1))
    d["count"] = rng.poisson(t * np.exp(0.5 + 0.5 * x) * rng.gamma(5, 1 / 5, n))
    d["rating"] = pd.cut(x + rng.logistic(size=n), [-99, -1, 1, 99], labels=[*"ABC"])
    d["share"] = rng.beta(10 * expit(x / 2), 10 * expit(-x / 2))
    d["time"], d["c"] = np.exp(1 + 0.5 * x) * rng.weibull(2, n), (rng.random(n) < 0.2) * 1
    d["status"] = np.where(d["c"], "right", "none")
    d["some"], d["spend"] = kept * d["count"], kept * d["time"]
    return d


def show(label, ours, theirs):
    print(f"  {label}: {np.round(ours, 3)} here, {np.round(theirs, 3)} in Bambi", flush=True)


def pair(d, family, formula, their_family, their_formula=None, bambi=None, **inputs):
    """Fit both, and print the posterior means."""
    fit = bm.fit(family, formula=formula, data=d, seed=1, **inputs)
    formulas = bmb.Formula(*(their_formula or formula).split("; "))
    model = bmb.Model(formulas, d, family=their_family, **(bambi or {}))
    idata = model.fit(
        draws=500, chains=2, cores=1, random_seed=1, inference_method="nutpie", progressbar=False
    )
    print(f"\n{family}, {formula}", *inputs)
    for name, table in ("here", fit.summary()), ("Bambi", az.summary(idata, round_to=3)):
        means = table["mean"][~table.index.str.contains(r"\|g\[|hsgp.*\[")]
        print(f"  {name}:", ", ".join(f"{row} {mean:.3f}" for row, mean in means.items()))
    return fit, model, idata


def their_draws(model, idata, name, new, **options):
    result = model.predict(idata, data=new, inplace=False, **options)
    return result["posterior_predictive" if options.get("kind") else "posterior"][name]


def show_slope_and_r2(fit, model, idata):
    try:
        slope = bmb.interpret.slopes(model, idata, "x", average_by="all").summary["estimate"][0]
    except KeyError:  # It leaves out the column of an offset.
        slope = np.nan
    show("slope", fit.average_effects("x", groups="fitted")["mean"].item(), slope)
    show("R squared", fit.r2()["mean"].item(), model.r2_score(idata)[0])


def families(d):
    for ours, theirs, y in FAMILIES:
        pair(d, ours, f"{y} ~ x", theirs)
    for ours, theirs, y in WITH_ZEROS:
        pair(d, ours, f"{y} ~ x; zero ~ x", theirs, f"{y} ~ x; psi ~ x")
    pair(d, "hurdle_poisson", "some ~ x; zero ~ 1", "hurdle_poisson", "some ~ x")
    pair(d, "gamma_regression", "time ~ x", "gamma", bambi={"link": "log"})
    pair(d, "beta_binomial_regression", "hits ~ x", "beta_binomial", "p(hits, size) ~ x", n="size")


def inputs(d):
    pair(d, "weibull_regression", "time ~ x", "weibull", "censored(time, status) ~ x", censored="c")
    pair(d, "linear", "y ~ x", "gaussian", "weighted(y, w) ~ x", frequency="w")
    pair(d, "poisson_regression", "count ~ x + offset(log(t))", "poisson")
    pair(d, "logistic", "yes ~ x", "bernoulli", bambi={"link": "probit"}, link="probit")
    pair(d, "linear", "y ~ C(w) + I(x ** 2)", "gaussian")
    pair(d, "linear", "y ~ x + (1 + x || g)", "gaussian", "y ~ x + (1 + x | g)")
    pair(d, "linear", "y ~ x; sigma ~ x", "gaussian")
    prior = {"priors": {"x": bmb.Prior("Normal", mu=0, sigma=0.1)}}
    pair(d, "linear", "y ~ x", "gaussian", bambi=prior, priors={"x": "Normal(0, 0.1)"})
    print(bm.fit("linear", formula="y ~ x", data=d, se="s", seed=1))


def smooths(d):
    new = pd.DataFrame({"x": [-1.0, 0, 1]})
    for term in "s(x)", "gp(x)":
        curve = bm.fit("linear", formula=f"y ~ {term}", data=d, seed=1).predict(new)["mean"]
        print(f"\n{term} at -1, 0 and 1:", curve.round(3).tolist())
    model = bmb.Model("y ~ hsgp(x, m=20, c=1.5, cov='Matern52')", d)
    try:
        idata = model.fit(draws=500, chains=2, cores=1, random_seed=1, progressbar=False)
    except TypeError as error:  # Bambi 0.21 passes an argument that PyMC 6.5 does not take.
        print("  Bambi fails:", error)
    else:
        theirs = their_draws(model, idata, "mu", new).mean(("chain", "draw"))
        show("curve", curve.to_numpy(), theirs.to_numpy())


def results(d):
    new = pd.DataFrame({"x": [1.0], "g": "a", "k": "u", "size": 10, "hits": 0, "t": 3.0})
    fit, model, idata = pair(d, "linear", "y ~ x + (1 | g)", "gaussian")
    show("group a", fit.group_effects()["mean"].iloc[0], idata.posterior["1|g"][..., 0].mean().data)
    for label, name, ours, theirs in [
        ("mean", "mu", {}, {}),
        ("outcome", "y", {"kind": "outcome"}, {"kind": "response"}),
        ("no group", "mu", {"groups": "zero"}, {"include_group_specific": False}),
    ]:
        here = fit.predict(new, draws=True, **ours)
        there = their_draws(model, idata, name, new, **theirs).to_numpy()
        show(f"{label}, and its sd", [here.mean(), here.std()], [there.mean(), there.std()])
    show_slope_and_r2(fit, model, idata)
    model.compute_log_likelihood(idata)
    show("elpd", fit.loo().elpd, az.loo(idata).elpd)
    model.predict(idata, kind="response")
    az.plot_ppc_dist(idata)
    fit.plot("ppc")
    fit.plot("residuals")

    other, model, other_idata = pair(d, "linear", "y ~ x * k", "gaussian")
    model.compute_log_likelihood(other_idata)
    print(bm.compare({"g": fit, "k": other}), az.compare({"g": idata, "k": other_idata}), sep="\n")
    other.plot("curve", x="x", by="k")
    bmb.interpret.plot_predictions(model, other_idata, ["x", "k"])

    show_slope_and_r2(*pair(d, "logistic", "yes ~ x", "bernoulli"))
    offset = "count ~ x + offset(log(t))"
    show_slope_and_r2(*pair(d, "poisson_regression", "count ~ x", "poisson", offset, exposure="t"))
    right = "~ x + k + (1 | g)"
    trials = pair(d, "logistic", f"hits {right}", "binomial", f"p(hits, size) {right}", n="size")
    fit, model, idata = trials
    chance = their_draws(model, idata, "p", new).mean().item()
    show("10 trials", fit.predict(new)["mean"].item(), chance)
    show_slope_and_r2(*trials)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    rows = simulate()
    rows.to_csv(sys.argv[1], index=False)
    for section in results, inputs, smooths, families:
        section(rows)

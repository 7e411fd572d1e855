"""Validation, calibration, groups, pooling and changepoints."""

import numpy as np
import pandas as pd
import pymc as pm
from scipy import stats

import bayes_models as bm
from bayes_models.testing import example_call
from benchmarks.refits import MODELS
from benchmarks.timing import efficiency, median_time, sample, show, show_efficiency, timed

#: A loop of pm.sample is timed for this many turns, and scaled to 200.
TURNS = 5


def coin(y, n):
    with pm.Model() as model:
        pm.Binomial("y", n, pm.Beta("theta", 1, 1), observed=y)
    return model


def hierarchical_binomial(y, n):
    mean, size = pm.Beta("mean", 1, 1), pm.LogNormal("concentration", 3, 2.5)
    pm.Binomial("y", n, pm.Beta("theta", mean * size, (1 - mean) * size, shape=len(y)), observed=y)


def hierarchical_poisson(y, exposure):
    mean, shape = pm.LogNormal("mean", 0, 3), pm.LogNormal("shape", 1, 1.5)
    pm.Poisson("y", exposure * pm.Gamma("rate", shape, shape / mean, shape=len(y)), observed=y)


def hierarchical_normal(y, sigma):
    mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
    pm.Normal(
        "y", pm.Deterministic("theta", mu + tau * pm.Normal("z", shape=len(y))), sigma, observed=y
    )


def poisson_changepoint(y):
    before, after = pm.Gamma("rate_before", 1, 0.05), pm.Gamma("rate_after", 1, 0.05)
    change = pm.DiscreteUniform("changepoint", 1, len(y) - 1)
    pm.Poisson("y", pm.math.switch(np.arange(len(y)) < change, before, after), observed=y)


def pooled_cases():
    rng = np.random.default_rng(0)
    n, schools = rng.integers(15, 50, 70), example_call("hierarchical_normal")
    return [
        (
            hierarchical_binomial,
            {"y": rng.binomial(n, rng.beta(2.4, 14, 70)), "n": n},
            {"mean": "Beta(1, 1)", "concentration": "LogNormal(3, 2.5)"},
        ),
        (
            hierarchical_poisson,
            {"y": rng.poisson(n * rng.gamma(4, 0.05, 70)), "exposure": n},
            {"mean": "LogNormal(0, 3)", "shape": "LogNormal(1, 1.5)"},
        ),
        (
            hierarchical_normal,
            {name: np.array(schools[name]) for name in ("y", "sigma")},
            schools["priors"],
        ),
        (
            poisson_changepoint,
            {"y": rng.poisson(np.repeat([18, 23], [45, 29]))},
            dict.fromkeys(["rate_before", "rate_after"], "Gamma(1, 0.05)"),
        ),
    ]


def ess_per_second(write, inputs, priors):
    def theirs(seed):
        with pm.Model() as model:
            write(**inputs)
        if model.discrete_value_vars:
            return pm.sample(
                1000, chains=4, model=model, random_seed=seed, progressbar=False, quiet=True
            )
        return sample(model, seed)

    def ours(seed):
        return bm.fit(write.__name__, priors=priors, seed=seed, **inputs).idata

    ours(0), theirs(0)
    show_efficiency(write.__name__, efficiency(ours), efficiency(theirs))


def many_groups():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"g": rng.integers(100_000, size=1_000_000), "n": 50})
    data["y"] = rng.binomial(50, 0.2, len(data))

    def by_hand(_):
        sums = data.groupby("g")[["y", "n"]].sum()
        return stats.beta.ppf([[0.025], [0.5], [0.975]], 1 + sums["y"], 1 + sums["n"] - sums["y"])

    ours, _ = median_time(
        lambda _: bm.exact("binomial", y="y", n="n", by="g", data=data).summary(), 3
    )
    theirs, _ = median_time(by_hand, 3)
    show("exact(by=), 100,000 groups", ours, theirs, note=f"{ours / theirs:.2f}x their time")


def main():
    for model in MODELS:
        call = example_call(model)
        fitting, fits = median_time(lambda i, m=model, c=call: bm.fit(m, seed=i, **c), 9)
        checking = np.median([timed(fit.validate)[0] for fit in fits])
        show(f"validate() against its fit: {model}", checking, fitting)
    y = np.random.default_rng(0).binomial(100, 0.3, 200)
    loop = 200 * median_time(lambda i: sample(coin(y[i], 100), i), TURNS)[0]
    # Calibration takes 2 chains of 250 draws for each simulation, and so does its peer.
    short = 200 * median_time(lambda i: sample(coin(y[i], 100), i, 250, 2), TURNS)[0]
    show("calibrate, 200 runs", timed(bm.calibrate, "binomial", n=100, seed=1)[0], short)
    show("fit(by=), 200 groups", timed(bm.fit, "binomial", y=y, n=100, by=np.arange(200))[0], loop)
    many_groups()
    for case in pooled_cases():
        ess_per_second(*case)

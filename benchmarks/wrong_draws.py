"""The draws that a mistake in a term or an input would give, judged from the draws alone."""

import numpy as np
import pandas as pd

import bayes_models as bm
from benchmarks.simulated import outcomes


def chains_of(fit):
    return {name: fit.runs[0].draws[name] for name in fit.problem.sampled}


def planted_faults(seed=1):
    """The verdict, from draws alone, on the draws that each mistake in a multilevel model gives."""
    rng = np.random.default_rng(seed)
    g, h, x = np.repeat(np.arange(8), 12), np.tile(np.arange(6), 16), rng.normal(1, 1, 96)
    y = x + rng.normal(0, 2, 8)[g] + rng.normal(size=8)[g] * x + rng.normal(size=6)[h]
    data = pd.DataFrame({"y": rng.normal(y), "x": x, "g": g, "h": h})
    sd, effects = "sd(Intercept|h)", "Intercept|h"
    priors = {sd: "Gamma(2, 1)", "cor(g)": "LKJ(1)"}
    call = {"formula": "y ~ x + (1 + x | g) + (1 | h)", "data": data, "priors": priors}

    def draws(**changes):
        return chains_of(bm.fit("linear", seed=seed, **{**call, **changes}))

    right, unused = draws(), rng.gamma(2, 1, (4, 1000))
    without = draws(formula="y ~ x + (1 + x | g)", priors={"cor(g)": "LKJ(1)"})
    centre = right[effects].mean(axis=(0, 1))
    cases = {
        "none": right,
        "missing Jacobian of a log sd": draws(priors={**priors, sd: "Gamma(1, 1)"}),
        "wrong LKJ shape": draws(priors={**priors, "cor(g)": "LKJ(3)"}),
        "variance for sd": {**right, sd: right[sd] ** 2},
        "group index off by one": draws(data=data.assign(h=(h + 1) % 6)),
        "term left out": {
            **without,
            sd: unused,
            effects: unused[..., None] * rng.normal(size=(4, 1000, 6)),
        },
        "last row dropped": draws(data=data[:-1]),
        "non-centred effects not scaled back": {
            **right,
            effects: right[effects] / right[sd][..., None],
        },
        "effects 20% too narrow": {**right, effects: centre + 0.8 * (right[effects] - centre)},
        "effects unrelated to their sd": {**right, sd: rng.permuted(right[sd])},
    }
    return {name: bm.validate(each, "linear", **call) for name, each in cases.items()}


def _mistakes():
    """For each feature: the model, the right call, and what the mistaken call changes in it."""
    rng, n = np.random.default_rng(0), 180
    x, t, g = rng.normal(size=n), rng.uniform(0, 10, n), np.arange(n) % 12
    data = pd.DataFrame({"x": x, "t": t, "g": g, "arm": np.where(g % 2, "a", "b")})
    data["w"] = rng.choice([1, 2, 4], n)
    effects = rng.normal(size=12)[g]

    def case(model, formula, eta, changes, inputs=(), **truth):
        table = data.assign(**outcomes(rng, model, eta + effects * ("g)" in str(formula)), **truth))
        right = {"formula": formula, "data": table, **dict(inputs)}
        return model, right, {**right, **(changes(table) if callable(changes) else changes)}

    def column(**changed):
        return lambda table: {"data": table.assign(**changed)}

    def priors(name, right, wrong):
        return {"changes": {"priors": {name: wrong}}, "inputs": {"priors": {name: right}}}

    grouped, wave = "y ~ x + (1 | g)", np.sin(np.pi * t / 5)
    return {
        "probit: the logit in its place": case(
            "logistic", grouped, x, {"link": "logit"}, {"link": "probit"}, link="probit"
        ),
        "cloglog: the probit in its place": case(
            "ordinal", grouped, x, {"link": "probit"}, {"link": "cloglog"}, link="cloglog"
        ),
        "frequency: its root, rounded": case(
            "poisson_regression",
            grouped,
            x / 2,
            column(w=np.round(data["w"] ** 0.5)),
            {"frequency": "w"},
        ),
        "offset: its log not taken": case(
            "poisson_regression",
            "y ~ x + offset(log(w)) + (1 | g)",
            x / 2 + np.log(data["w"].to_numpy()),
            {"formula": "y ~ x + offset(w) + (1 | g)"},
        ),
        "se: variances for errors": case(
            "linear", grouped, x, column(w=data["w"] ** 2), {"se": "w"}, se=data["w"].to_numpy()
        ),
        "second formula: rows off by one": case(
            "linear", [grouped, "sigma ~ w"], x, column(w=np.roll(data["w"], 1)), second=data["w"]
        ),
        "uncorrelated: a missing Jacobian": case(
            "linear", "y ~ x + (1 + x || g)", x, **priors("sd(x|g)", "Gamma(2, 1)", "Gamma(1, 1)")
        ),
        "smooth: a missing Jacobian": case(
            "linear", "y ~ s(t)", wave, **priors("sd(s(t))", "Gamma(2, 1)", "Gamma(1, 1)")
        ),
        "smooth by: the levels swapped": case(
            "poisson_regression",
            "y ~ s(t, by=arm)",
            wave * np.where(g % 2, 1, 0.7),
            column(arm=np.where(g % 2, "b", "a")),
        ),
        "periodic: the phase off by 2%": case(
            "linear", "y ~ s(t, period=10)", wave, column(t=(t + 0.2) % 10)
        ),
        "gp: a missing Jacobian": case(
            "linear",
            "y ~ gp(t)",
            wave,
            **priors("lengthscale(gp(t))", "InverseGamma(3, 6)", "InverseGamma(4, 6)"),
        ),
    }


def feature_faults(seed=1):
    """For each mistake, its name and the validations of the right draws and of the wrong ones."""
    for name, (model, right, wrong) in _mistakes().items():
        fits = (bm.fit(model, seed=seed, **call) for call in (right, wrong))
        yield name, *(bm.validate(fit.idata, model, **right) for fit in fits)

"""Random but correct problems across models, priors, units and data sizes."""

import numpy as np
import pandas as pd

from benchmarks.simulated import BASIC_FAMILIES, FAMILIES, SECOND_PARAMETER, outcomes, with_outcome

UNIT_PRIORS = [
    None,
    "Beta(0.5, 0.5)",
    "Beta(2, 10)",
    "Uniform(0.05, 0.9)",
    "TruncatedNormal(0.4, 0.2, 0, 1)",
    "Mixture([0.5, 0.5], [Beta(30, 10), Beta(10, 30)])",
    "Interpolated([0, 0.385, 0.485, 0.585, 1], [1, 1, 11, 1, 1])",
]


def positive_prior(rng, scale):
    return rng.choice(
        [
            None,
            f"Gamma(2, {2 / scale})",
            f"LogNormal({np.log(scale)}, 1)",
            f"HalfNormal({2 * scale})",
            f"HalfCauchy({scale})",
            f"Exponential({1 / scale})",
            f"Pareto(1.5, {scale / 4})",
        ]
    )


def real_prior(rng, centre, scale):
    return rng.choice(
        [
            None,
            f"Normal({centre + scale}, {scale})",
            f"StudentT(3, {centre - 2 * scale}, {scale})",
            f"Uniform({centre - 2 * scale}, {centre + 3 * scale})",
        ]
    )


def proportion(rng, model, n, unit):
    theta = rng.beta(1, 1.5)
    priors = {"theta": rng.choice(UNIT_PRIORS)}
    if model == "binomial":
        return {"y": rng.binomial(n, theta), "n": n}, priors
    r = {"r": 3} if model == "negative_binomial" else {}
    return {"y": rng.negative_binomial(r.get("r", 1), theta, n), **r}, priors


def rate(rng, model, n, unit):
    priors = {"rate": positive_prior(rng, 1 / unit)}
    if model == "poisson":
        exposure = rng.uniform(0.2, 3, n)
        return {"y": rng.poisson(exposure), "exposure": exposure * unit}, priors
    if model == "gamma_known_shape":
        return {"y": rng.gamma(2.5, unit, n), "shape": 2.5}, priors
    y = rng.exponential(unit, n)
    return {"y": y, "censored": (rng.random(n) < 0.3) & (np.arange(n) > 0)}, priors


def measurement(rng, model, n, unit):
    unit = 0.7 if model == "lognormal" else unit
    centre = unit * rng.choice([0, 3, 3 if model == "lognormal" else 1e4])
    y = rng.normal(centre, unit, n)
    mu, sigma = {"mu": real_prior(rng, centre, unit)}, {"sigma": positive_prior(rng, unit)}
    if model == "normal_known_sigma":
        return {"y": y, "sigma": unit}, mu
    if model == "normal_known_mu":
        return {"y": y, "mu": centre}, sigma
    joint = {"joint": f"NormalInverseGamma({centre}, 0.5, 2, {unit**2})"}
    choices = [{}, joint, {"mu": mu["mu"]}, sigma]
    return {"y": np.exp(y) if model == "lognormal" else y}, choices[rng.integers(len(choices))]


def categories(rng, model, n, unit):
    shares = rng.dirichlet(np.ones(rng.integers(2, 7)))
    return {"y": rng.multinomial(n, shares)}, {"theta": rng.choice([None, "Dirichlet(0.5)"])}


def series(rng, model, n, unit):
    n, level = min(n, 300), rng.choice([1, 10, 200])
    rates = level * np.where(np.arange(n) < rng.integers(1, n), 1, rng.choice([1, 1.3, 3]))
    prior = rng.choice([None, f"Gamma(1, {1 / level})"])
    return {"y": rng.poisson(rates)}, {"rate_before": prior, "rate_after": prior}


def pooled(rng, model, n, unit):
    groups, spread = int(np.clip(n, 5, 30)), rng.choice([0.05, 0.5, 1.5])
    effects, sizes = (
        spread * rng.normal(size=groups),
        rng.integers(5, rng.choice([20, 2000]), groups),
    )
    if model == "hierarchical_binomial":
        return {"y": rng.binomial(sizes, 1 / (1 + np.exp(1 - effects))), "n": sizes}, {}
    if model == "hierarchical_poisson":
        return {"y": rng.poisson(sizes * np.exp(effects - 1)), "exposure": sizes * unit}, {}
    errors = 3 * unit / np.sqrt(sizes)
    tau = rng.choice([None, f"HalfCauchy({unit})"])
    return {"y": rng.normal(unit * effects, errors), "sigma": errors}, {"tau": tau}


def regression(rng, model, n, unit):
    n, columns = int(np.clip(4 * n, 15, 1000)), rng.choice([1, 1, 4])
    z = rng.normal(size=(n, columns)) + rng.normal(size=(n, 1))
    eta = 0.3 + z @ rng.normal(0, 0.3, columns)
    data = pd.DataFrame((z + rng.choice([0, 100])) * unit).add_prefix("x")
    call = with_outcome(data, outcomes(rng, model, eta, unit))
    return {"formula": "y ~ " + " + ".join(data), **call}, {}


MAKERS = {
    **dict.fromkeys(["binomial", "negative_binomial", "geometric"], proportion),
    **dict.fromkeys(["poisson", "exponential", "gamma_known_shape"], rate),
    **dict.fromkeys(["normal_known_sigma", "normal_known_mu", "normal", "lognormal"], measurement),
    "multinomial": categories,
    "poisson_changepoint": series,
    **dict.fromkeys(
        ["hierarchical_binomial", "hierarchical_poisson", "hierarchical_normal"], pooled
    ),
    **dict.fromkeys(FAMILIES, regression),
}


def random_case(seed, models=tuple(MAKERS)):
    """A model, and the arguments of `bm.fit` for it."""
    rng = np.random.default_rng(seed)
    model = models[seed % len(models)]
    n, unit = int(rng.choice([3, 5, 10, 30, 100, 1000, 100_000])), float(rng.choice([1e-6, 1, 1e5]))
    inputs, priors = MAKERS[model](rng, model, n, unit)
    return model, {**inputs, "priors": {k: str(v) for k, v in priors.items() if v is not None}}


#: The terms of a formula, each with its grouping column and whether x has a slope in it.
TERMS = {
    "(1 | g)": [("g", False)],
    "(1 + x | g)": [("g", True)],
    "(1 | g) + (1 | h)": [("g", False), ("h", False)],
    "(1 | g/inner)": [("g", False), ("inner", False)],
    "(1 + x | g) + (1 | h)": [("g", True), ("h", False)],
}


def random_grouped_case(seed, models=BASIC_FAMILIES):
    """As `random_case`, with group effects: few or many groups, small or large, sds near zero."""
    rng = np.random.default_rng(seed)
    model, terms = models[seed % len(models)], rng.choice(list(TERMS))
    groups, unit = rng.choice([4, 8, 20, 60]), float(rng.choice([1e-6, 1, 1e5]))
    n = max(groups * rng.choice([2, 5, 20]), 30)
    g = np.sort(np.append(np.arange(groups), rng.integers(groups, size=n - groups)))
    data = pd.DataFrame({"g": g, "h": rng.permutation(n) % rng.choice([3, 12])})
    data["inner"] = 3 * g + rng.integers(3, size=n)
    x, z = rng.normal(size=n), rng.normal(size=groups)[g]
    eta = 0.3 + 0.4 * x - 0.3 * z
    for name, has_slope in TERMS[terms]:
        effects = rng.choice([0.02, 0.4, 1]) * rng.normal(size=(2, data[name].max() + 1))
        eta += effects[0, data[name]] + has_slope * effects[1, data[name]] * x / 2
    data = data.assign(x=(x + rng.choice([0, 2000])) * unit, z=z)
    call = with_outcome(data, outcomes(rng, model, eta, unit))
    return model, {"formula": f"y ~ x + z + {terms}", **call, "priors": {}}


#: What a formula or a call can add to a plain regression, each with the families that take it.
FEATURES = {
    **dict.fromkeys(["probit", "cloglog"], ("logistic", "ordinal")),
    "weights": FAMILIES,
    "offset": tuple(model for model in FAMILIES if model != "categorical"),
    "se": ("linear", "robust_linear"),
    **dict.fromkeys(["second formula", "second formula with a term"], tuple(SECOND_PARAMETER)),
    **dict.fromkeys(["uncorrelated", "smooth", "smooth by", "periodic", "gp"], FAMILIES),
}
_CURVES = {
    "smooth": "s(t)",
    "smooth by": "arm + s(t, by=arm)",
    "periodic": "s(t, period=10)",
    "gp": "gp(t)",
}


def random_feature_case(seed, features=tuple(FEATURES), sizes=(60, 150, 400)):
    """As `random_case`, with one of `FEATURES` in any family. A third have group effects too."""
    rng, feature = np.random.default_rng(seed), features[seed % len(features)]
    model, unit = str(rng.choice(FEATURES[feature])), float(rng.choice([1e-6, 1, 1e5]))
    n, groups = rng.choice(sizes), rng.choice([6, 20])
    x, t, g = rng.normal(size=n), rng.uniform(0, 10, n), rng.permutation(n) % groups
    data = pd.DataFrame({"x": x * unit, "t": t, "g": g, "arm": np.resize(["a", "b"], n)})
    # From a straight line, whose smooth has an sd near zero, to two full waves.
    curve = rng.choice([0, 0.5, 1]) * np.sin(np.pi * t / rng.choice([2.5, 5]) + rng.uniform(0, 6))
    effects = rng.choice([0.02, 0.4, 1]) * rng.normal(size=(2, groups))[:, g]
    eta, formula, second_formula, inputs, truth = 0.3 + 0.4 * x, "y ~ x", None, {}, {}

    if feature in ("probit", "cloglog"):
        inputs = truth = {"link": feature}
    elif feature == "weights":
        data["w"], inputs = rng.choice([1, 1, 2, 3], n), {"frequency": "w"}
    elif feature == "offset":
        data["known"] = rng.normal(0, 0.5, n)
        eta, formula = eta + data["known"].to_numpy(), formula + " + offset(known)"
        data["known"] *= unit if model in FEATURES["se"] else 1
    elif feature == "se":
        inputs, truth = {"se": "error"}, {"se": rng.uniform(0.2, 2, n)}
        data["error"] = truth["se"] * unit
    elif feature == "second formula":
        second_formula, truth = "x", {"second": 0.3 * x}
    elif feature == "second formula with a term":
        second_formula, second = [("s(t)", curve), ("(1 | g)", effects[1])][rng.integers(2)]
        truth = {"second": second / 2}
    elif feature == "uncorrelated":
        eta, formula = eta + effects[0] + effects[1] * x / 2, formula + " + (1 + x || g)"
    else:
        flipped = (feature == "smooth by") & (data["arm"] == "b")
        eta, formula = eta + np.where(flipped, -curve, curve), f"{formula} + {_CURVES[feature]}"

    if feature != "uncorrelated" and rng.random() < 1 / 3:
        eta, formula = eta + effects[0], formula + " + (1 | g)"
    if second_formula:
        formula = [formula, f"{SECOND_PARAMETER[model]} ~ {second_formula}"]
    call = with_outcome(data, outcomes(rng, model, eta, unit, **truth))
    return model, {"formula": formula, **call, **inputs, "priors": {}}

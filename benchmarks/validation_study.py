"""How often validation raises a false alarm, and how often it catches an error.

Run as ``python -m benchmarks.validation_study [FITS] [--only plain|groups]``.
"""

import argparse
import time
from collections import Counter, defaultdict

import numpy as np
import pandas as pd
from scipy.optimize import fsolve

import bayes_models as bm
from bayes_models.testing import example_call
from benchmarks.random_cases import FAMILIES, MAKERS, random_case, random_grouped_case
from benchmarks.wrong_models import MISTAKES, register_wrong
from benchmarks.wrong_transports import WRONG_TRANSPORTS

CLASSIC = ("binomial", "normal_known_sigma", "normal_known_mu", "normal", "poisson", "exponential")
ERRORS = {
    "shift of 0.15 sd": (0.15, 1),
    "sd 15% too small": (0, 0.85),
    "sd 15% too large": (0, 1.15),
}


def false_alarms(seeds, models=tuple(MAKERS), log=lambda *_: None, case=random_case):
    """The verdicts on correct default fits. A refused fit counts as one more kind."""
    verdicts = Counter()
    for seed in seeds:
        model, call = case(seed, models)
        try:
            fit = bm.fit(model, seed=seed, **call)
        except bm.ConvergenceError as error:
            verdicts["ConvergenceError"] += 1
            log(seed, model, call["priors"], error)
            continue
        found = fit.validate()
        verdicts[found.verdict] += 1
        if not (found and fit.diagnostics.ok):
            log(seed, fit.problem.title, call["priors"], *found.reasons, *fit.diagnostics.problems)
    return verdicts


def power(seeds, shift, stretch, models=CLASSIC):
    """The share of NUTS runs whose draws alone fail, once one parameter's are distorted."""
    caught = 0
    for seed in seeds:
        model = models[seed % len(models)]
        call = example_call(model)
        fit = bm.fit(model, seed=seed, **call)
        draws = {name: fit.chains(name) for name in fit.problem.sampled}
        name = fit.problem.sampled[seed // len(models) % len(draws)]
        x, sign = draws[name], (-1) ** (seed // len(models) // 2)
        draws[name] = x.mean() + stretch * (x - x.mean()) + sign * shift * x.std()
        caught += bm.validate(draws, model, **call).verdict == "fail"
    return caught / len(seeds)


def wrong_builder(mistake, seed=1):
    """The validation of a mistaken builder's fit, and of its draws without the density check."""
    call = example_call(register_wrong(mistake))
    try:
        fit = bm.fit(mistake, seed=seed, **call)
    except bm.ConvergenceError as error:
        fit = error.fit
    return fit, fit.validate(), bm.validate(fit.idata, mistake, **call)


def chains_of(fit):
    return {name: fit.runs[0].draws[name] for name in fit.problem.sampled}


def labelled(fit, draws):
    """By summary row, so that the order of the groups is beyond doubt."""
    return {
        label: column
        for name, x in draws.items()
        for label, column in zip(
            fit.problem.parameters[name].labels(), np.moveaxis(np.atleast_3d(x), 2, 0), strict=True
        )
    }


def grouped_power(seeds, log=lambda *_: None):
    """For each error in a coefficient or a log sd, whether the draws alone showed it, by seed.

    An error is made in two ways. ``alone`` changes that parameter and no other. ``coherent`` picks
    draws from a long run so that all the others follow, as under a wrong prior: the harder case.
    """
    caught = defaultdict(list)
    for seed in seeds:
        model, call = random_grouped_case(seed)
        rng, fit = np.random.default_rng(seed), bm.fit(model, seed=seed, draws=10_000, **call)
        long = chains_of(fit)
        short = {name: x[:, :1000] for name, x in long.items()}
        sds = [name for name in long if name.startswith("sd(")]
        for kind, name in (
            ("coefficient", rng.choice(["Intercept", "x", "z"])),
            ("log sd", rng.choice(sds)),
        ):
            forth, back = (np.log, np.exp) if kind == "log sd" else (np.asarray, np.asarray)
            x, sign = forth(long[name]), rng.choice([-1, 1])
            z = (x - x.mean()) / x.std()
            for error, (shift, stretch) in {
                "shift": (0.2 * sign, 1),
                "spread": (0, 1 + 0.2 * sign),
            }.items():
                moved = back(x.mean() + x.std() * (shift + stretch * z[:, :1000]))
                kept = np.arange(4)[:, None], _tilted(z, shift, stretch, rng)
                for way, draws in (
                    ("alone", {**short, name: moved}),
                    ("coherent", {key: each[kept] for key, each in long.items()}),
                ):
                    found = bm.validate(labelled(fit, draws), model, **call)
                    caught[kind, error, way].append(found.verdict == "fail")
                    if found.verdict != "fail":
                        log(
                            seed,
                            fit.problem.title,
                            call["formula"],
                            name,
                            error,
                            sign,
                            way,
                            found.verdict,
                        )
    return caught


def _tilted(z, shift, stretch, rng):
    """In each chain, the places of 1,000 draws among which z has about this mean and sd."""
    statistics = np.stack([np.clip(z, -3, 3), np.minimum(z**2, 9)], axis=-1)

    def weights(tilt):
        unscaled = np.exp(statistics @ tilt)
        return unscaled / unscaled.sum(axis=1, keepdims=True)

    def gaps(tilt):
        return [
            (weights(tilt) * f).sum() / len(z) for f in (z - shift, (z - shift) ** 2 - stretch**2)
        ]

    chances = weights(fsolve(gaps, [shift, 0]))
    # Systematic resampling keeps the draws in their order.
    return np.array(
        [np.searchsorted(p.cumsum(), (np.arange(1000) + rng.random()) / 1000) for p in chances]
    )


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


def wrong_transport(fault, seed=1):
    """The validation of a fit whose sampler has this fault."""
    planted, model, call = WRONG_TRANSPORTS[fault]
    with planted():
        try:
            return bm.fit(model, seed=seed, **call).validate()
        except bm.ConvergenceError as error:
            return error.fit.validate()


def grouped_study(fits):
    print(f"Verdicts on {fits:,} correct default fits with group effects, in every family")
    print(dict(false_alarms(range(fits), FAMILIES, print, random_grouped_case)))
    print("\nCaught from draws alone: a shift of 0.2 sd, or a spread off by 20%")
    for error, caught in grouped_power(range(fits // 10)).items():
        print(f"  {', '.join(error)}: {np.mean(caught):.1%} of {len(caught)}")
    print("\nPlanted faults, from draws alone")
    for fault, found in planted_faults().items():
        print(f"  {fault}: {found.verdict}")
    print("\nPlanted faults in the sampler's change of variables")
    for fault in WRONG_TRANSPORTS:
        found = wrong_transport(fault)
        print(f"  {fault}: {found.verdict} (density check: {found.density})")
    print("\nSeconds to validate, against the larger of one second and twice the fit")
    shares = []
    for seed in range(fits // 10):
        (model, call), start = random_grouped_case(seed), time.perf_counter()
        fit, middle = bm.fit(model, seed=seed, **call), time.perf_counter()
        fit.validate()
        shares.append((time.perf_counter() - middle) / max(1, 2 * (middle - start)))
    print(f"  median {np.median(shares):.0%}, largest {max(shares):.0%}\n")


def plain_study(fits):
    print(f"Verdicts on {fits:,} correct default fits of {len(MAKERS)} models")
    print(dict(false_alarms(range(fits), log=print)))
    print("\nCaught from draws alone")
    for name, error in ERRORS.items():
        print(f"  {name}: {power(range(fits * 3 // 10), *error):.1%} of {fits * 3 // 10}")
    print(f"\n{'Wrong builder':30}{'R-hat':>7}{'draws alone':>14}{'validate()':>12}")
    for mistake in MISTAKES:
        fit, whole, draws = wrong_builder(mistake)
        print(f"{mistake:30}{fit.diagnostics.max_r_hat:7.3f}{draws.verdict:>14}{whole.verdict:>12}")
    print("\nCalibration, 200 simulations")
    for model in ("binomial", "data_ignored"):
        runs = [bm.calibrate(model, n=20, seed=seed) for seed in range(fits // 50)]
        print(f"  {model}: {np.sum([run.verdict == 'fail' for run in runs])} of {len(runs)} fail")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fits", nargs="?", type=int, default=1000, help="half as many with groups")
    parser.add_argument("--only", choices=["plain", "groups"])
    arguments = parser.parse_args()
    if arguments.only != "plain":
        grouped_study(arguments.fits // 2)
    if arguments.only != "groups":
        plain_study(arguments.fits)

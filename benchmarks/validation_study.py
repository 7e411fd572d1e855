"""How often validation raises a false alarm, and how often it catches an error.

Run as ``python -m benchmarks.validation_study [PART[=SIZE] ...] [--seed FIRST]``.
"""

import argparse
import logging
import time
from collections import Counter, defaultdict
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import fsolve

import bayes_models as bm
from bayes_models.testing import example_call
from bayes_models.validation.draws import Draws
from bayes_models.validation.verdict import validate_draws
from benchmarks.random_cases import (
    FEATURES,
    MAKERS,
    random_case,
    random_feature_case,
    random_grouped_case,
)
from benchmarks.simulated import BASIC_FAMILIES, FAMILIES, FURTHER_FAMILIES
from benchmarks.wrong_draws import chains_of, feature_faults, planted_faults
from benchmarks.wrong_models import FAMILY_MISTAKES, MISTAKES, register_wrong
from benchmarks.wrong_transports import WRONG_TRANSPORTS

CLASSIC = ("binomial", "normal_known_sigma", "normal_known_mu", "normal", "poisson", "exponential")
ERRORS = {
    "shift of 0.15 sd": (0.15, 1),
    "sd 15% too small": (0, 0.85),
    "sd 15% too large": (0, 1.15),
}


class Judged(NamedTuple):
    """One correct default fit. ``kind`` is its model or its feature."""

    seed: int
    kind: str
    #: A fit that is refused or does not converge has its error's name.
    verdict: str
    #: CPU seconds.
    fitting: float = np.nan
    validating: float = np.nan
    remarks: str = ""


def judge(seed, kinds, case):
    (model, call), kind = case(seed, kinds), kinds[seed % len(kinds)]
    start = time.process_time()
    try:
        fit = bm.fit(model, seed=seed, **call)
    except bm.BayesModelsError as error:
        return Judged(seed, kind, type(error).__name__, remarks=f"{model} {error}")
    middle = time.process_time()
    found = fit.validate()
    remarks = [
        fit.problem.title,
        call.get("formula", ""),
        *found.reasons,
        *fit.diagnostics.problems,
    ]
    seconds = middle - start, time.process_time() - middle
    return Judged(seed, kind, found.verdict, *seconds, "; ".join(map(str, remarks)))


def false_alarms(seeds, kinds=tuple(MAKERS), case=random_case):
    """How many correct default fits get each verdict."""
    return Counter(judge(seed, kinds, case).verdict for seed in seeds)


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


def grouped_power(seeds, kinds=BASIC_FAMILIES, case=random_grouped_case, log=lambda *_: None):
    """For each error in a coefficient or a log sd, whether the draws alone showed it, by seed.

    An error is made in two ways. ``alone`` changes that parameter and no other. ``coherent`` picks
    draws from a long run so that all the others follow, as under a wrong prior: the harder case.
    """
    caught = defaultdict(list)
    for seed in seeds:
        model, call = case(seed, kinds)
        rng, fit = np.random.default_rng(seed), bm.fit(model, seed=seed, draws=5000, **call)
        long, predictors = chains_of(fit), fit.problem.design.predictors
        short = {name: x[:, :1000] for name, x in long.items()}
        choices = {
            "coefficient": [name for each in predictors for name in each.coefficients],
            "log sd": [name for name in long if name.startswith("sd(")],
        }
        for kind, name in [(kind, rng.choice(names)) for kind, names in choices.items() if names]:
            forth, back = (np.log, np.exp) if kind == "log sd" else (np.asarray, np.asarray)
            x, sign = forth(long[name]), rng.choice([-1, 1])
            z = (x - x.mean()) / x.std()
            errors = {"shift": (0.2 * sign, 1), "spread": (0, 1 + 0.2 * sign)}
            for error, (shift, stretch) in errors.items():
                moved = back(x.mean() + x.std() * (shift + stretch * z[:, :1000]))
                kept = np.arange(4)[:, None], _tilted(z, shift, stretch, rng)
                for way, draws in (
                    ("alone", {**short, name: moved}),
                    ("coherent", {key: each[kept] for key, each in long.items()}),
                ):
                    verdict = validate_draws([Draws(fit.problem, draws)]).verdict
                    caught[kind, error, way].append(verdict == "fail")
                    log(seed, model, call["formula"], name, error, sign, way, verdict)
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


def wrong_transport(fault, seed=1):
    """The validation of a fit whose sampler has this fault."""
    planted, model, call = WRONG_TRANSPORTS[fault]
    with planted():
        try:
            return bm.fit(model, seed=seed, **call).validate()
        except bm.ConvergenceError as error:
            return error.fit.validate()


def show_verdicts(kinds, case):
    """A part that judges correct fits: a line for each, and then the totals."""

    def part(seeds):
        judged = []
        for seed in seeds:
            judged.append(each := judge(seed, kinds, case))
            print(*each[:3], f"{each.fitting:.2f} {each.validating:.2f}", each.remarks, flush=True)
        table = pd.DataFrame(judged)
        print(pd.crosstab(table["kind"], table["verdict"], margins=True).to_string())
        # On two cores, a fit's CPU time is at most twice the time that it takes.
        shares = (table["validating"] / np.maximum(1, table["fitting"])).dropna()
        print(
            f"Validating takes a median of {table['validating'].median():.2f} CPU seconds. It is "
            f"within one second or the fit's CPU time in {(shares <= 1).mean():.1%}, and at most "
            f"{shares.max():.1f} times that."
        )

    return part


def show_power(kinds, case):
    """A part that distorts correct draws: a line for each validation, and then the totals."""

    def part(seeds):
        for error, caught in grouped_power(seeds, kinds, case, print).items():
            print(f"{', '.join(error)}: caught in {sum(caught)} of {len(caught)}")

    return part


def show_classic_power(seeds):
    for name, error in ERRORS.items():
        print(f"{name}: {power(seeds, *error):.1%} of {len(seeds)}")


def show_faults(seeds):
    for seed in seeds:
        for mistake in MISTAKES | FAMILY_MISTAKES:
            fit, whole, draws = wrong_builder(mistake, seed)
            r_hat = fit.diagnostics.max_r_hat
            print(f"{mistake}: {whole.verdict} (draws alone: {draws.verdict}; R-hat {r_hat:.3f})")
        for fault, found in planted_faults(seed).items():
            print(f"{fault}: {found.verdict} from draws alone")
        for fault, right, wrong in feature_faults(seed):
            print(f"{fault}: {wrong.verdict} from draws alone (without it: {right.verdict})")
        for fault in WRONG_TRANSPORTS:
            found = wrong_transport(fault, seed)
            print(f"{fault}: {found.verdict} (density check: {found.density})")


def show_calibration(seeds):
    register_wrong("data_ignored")
    for model in ("binomial", "data_ignored"):
        failed = sum(bm.calibrate(model, n=20, seed=seed).verdict == "fail" for seed in seeds)
        print(f"{model}: {failed} of {len(seeds)} fail")


#: Each part, with its number of seeds.
PARTS = {
    "groups": (show_verdicts(FAMILIES, random_grouped_case), 500),
    "features": (show_verdicts(tuple(FEATURES), random_feature_case), 240),
    # Most of these are sampled by single steps: see `bayes_models.sampling.strategies`.
    "many_rows": (
        show_verdicts(tuple(FEATURES), partial(random_feature_case, sizes=(2000, 3000))),
        60,
    ),
    "families": (show_verdicts(FURTHER_FAMILIES, random_case), 130),
    "plain": (
        show_verdicts(tuple(m for m in MAKERS if m not in FURTHER_FAMILIES), random_case),
        420,
    ),
    "groups_power": (show_power(FAMILIES, random_grouped_case), 38),
    "features_power": (show_power(tuple(FEATURES), random_feature_case), 24),
    "classic_power": (show_classic_power, 120),
    "faults": (show_faults, 1),
    "calibration": (show_calibration, 20),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"of {', '.join(PARTS)}")
    parser.add_argument("--seed", type=int, default=10_000, help="the first of each part")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    for name, _, size in (each.partition("=") for each in arguments.parts):
        if name not in PARTS:
            parser.error(f"Choose from {', '.join(PARTS)}.")
        print(f"\n## {name}", flush=True)
        part, usual = PARTS[name]
        part(range(arguments.seed, arguments.seed + int(size or usual)))

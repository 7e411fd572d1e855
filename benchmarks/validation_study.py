"""How often validation raises a false alarm, and how often it catches an error.

Run as ``python -m benchmarks.validation_study [FITS]``.
"""

import sys
from collections import Counter

import numpy as np

import bayes_models as bm
from bayes_models.testing import example_call
from benchmarks.random_cases import MAKERS, random_case
from benchmarks.wrong_models import MISTAKES, register_wrong

CLASSIC = ("binomial", "normal_known_sigma", "normal_known_mu", "normal", "poisson", "exponential")
ERRORS = {
    "shift of 0.15 sd": (0.15, 1),
    "sd 15% too small": (0, 0.85),
    "sd 15% too large": (0, 1.15),
}


def false_alarms(seeds, models=tuple(MAKERS), log=lambda *_: None):
    """The verdicts on correct default fits. A refused fit counts as one more kind."""
    verdicts = Counter()
    for seed in seeds:
        model, call = random_case(seed, models)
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


def main(fits=1000):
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
    main(*map(int, sys.argv[1:]))

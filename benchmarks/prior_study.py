"""Do the default priors leave informative data alone?

Run as ``python -m benchmarks.prior_study [CASES [MODEL ...]]``. For each model it prints the share
of cases in which every parameter's posterior is within one standard error of the maximum
likelihood, which should be at least 99%. The cases are in `benchmarks.prior_cases`.

The posterior is taken at its mean. A positive parameter, such as a rate or an sd, is compared on
the log scale at its median, since its mean may not exist.
"""

import sys
import time
import warnings

import numpy as np

import bayes_models as bm
from bayes_models.registry.catalogue import built_in
from benchmarks.prior_cases import MAKERS, SEPARATED, informative_case, separated_case

TARGET = 0.99
#: Enough for a Monte Carlo error of about 0.04 standard errors.
SAMPLING = {"chains": 2, "draws": 500, "progress": False}


def posterior(model, call, seed):
    """Exact where that is the quicker: NUTS beats quadrature in two dimensions or more."""
    spec = built_in()[model]
    if spec.family is None and not any(each.recovered for each in spec.parameters.values()):
        return bm.exact(model, **call)
    return bm.fit(model, seed=seed, **SAMPLING, **call)


def distance(model, seed):
    """The largest distance from the maximum likelihood in standard errors, and whose it is."""
    case = informative_case(model, seed)
    summary = posterior(model, case.call, seed).summary()
    distances = {}
    for label, best in case.estimates.items():
        centre = np.log(summary.loc[label, "median"]) if best.logged else summary.loc[label, "mean"]
        distances[label] = abs(centre - best.value) / best.error
    label = max(distances, key=lambda each: np.nan_to_num(distances[each], nan=np.inf))
    return distances[label], label


def is_sensible_under_separation(model, seed):
    """The slope has the right sign, and stays below 25 on the link's scale for each sd of x."""
    call, sign = separated_case(model, seed)
    row = posterior(model, call, seed).summary().loc["x"] * call["data"]["x"].std()
    return bool(sign * row["mean"] > 0 and max(-row["lower"], row["upper"]) < 25)


def study(model, cases):
    """One line of the report, and whether the model meets the target."""
    started, found, missed = time.process_time(), [], []
    for seed in range(cases):
        try:
            far, label = distance(model, seed)
        except bm.BayesModelsError as error:
            far, label = np.inf, type(error).__name__
        found.append(far)
        if not far <= 1:
            missed.append(f"seed {seed}: {label} {far:.2f}")
    share = 1 - len(missed) / cases
    line = f"{model:30}{share:7.1%}{np.median(found):8.2f}{np.max(found):8.2f}"
    holds = share >= TARGET
    if model in SEPARATED:
        tried = max(cases // 10, 1)
        sensible = sum(is_sensible_under_separation(model, seed) for seed in range(tried))
        line, holds = line + f"{sensible:>8}/{tried:<3}", holds and sensible == tried
    return f"{line:65}{time.process_time() - started:5.0f}  {'; '.join(missed[:3])}", holds


def main(cases=500, *models):
    if unstudied := built_in().keys() - MAKERS.keys():
        sys.exit(f"Add {', '.join(sorted(unstudied))} to benchmarks/prior_cases.py.")
    print(f"{f'{cases} cases each':30}{'within':>7}{'median':>8}{'worst':>8}  separation  CPU s")
    results = []
    for model in models or built_in():
        line, holds = study(model, int(cases))
        print(line.rstrip(), flush=True)
        results.append(holds)
    return all(results)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sys.exit(not main(*sys.argv[1:]))

"""The six classic models in a live process, with new data and a new prior each time."""

import tracemalloc

import numpy as np
import pymc as pm

import bayes_models as bm
from benchmarks.refits import MODELS, refitter
from benchmarks.timing import efficiency, sample, show_efficiency, timed


def case(model, rows, seed):
    """Our arguments, and a function that writes the same model in PyMC."""
    rng, a = np.random.default_rng(seed), 2 + seed / 10
    y, waits, counts = rng.normal(5, 2, rows), rng.exponential(3, rows), rng.poisson(4, rows)
    hits = rng.binomial(1, 0.3, rows)

    def normal():
        sigma2 = pm.InverseGamma("sigma2", a, 4)
        pm.Normal("y", pm.Normal("mu", 0, (sigma2 / 0.1) ** 0.5), sigma2**0.5, observed=y)

    return {
        "binomial": (
            {"y": hits, "priors": {"theta": f"Beta({a}, 2)"}},
            lambda: pm.Bernoulli("y", pm.Beta("theta", a, 2), observed=hits),
        ),
        "normal_known_sigma": (
            {"y": y, "sigma": 2, "priors": {"mu": f"Normal({a}, 9)"}},
            lambda: pm.Normal("y", pm.Normal("mu", a, 9), 2, observed=y),
        ),
        "normal_known_mu": (
            {"y": y, "mu": 5, "priors": {"sigma2": f"InverseGamma({a}, 4)"}},
            lambda: pm.Normal("y", 5, pm.InverseGamma("sigma2", a, 4) ** 0.5, observed=y),
        ),
        "normal": ({"y": y, "priors": {"joint": f"NormalInverseGamma(0, 0.1, {a}, 4)"}}, normal),
        "poisson": (
            {"y": counts, "priors": {"rate": f"Gamma({a}, 1)"}},
            lambda: pm.Poisson("y", pm.Gamma("rate", a, 1), observed=counts),
        ),
        "exponential": (
            {"y": waits, "priors": {"rate": f"Gamma({a}, 1)"}},
            lambda: pm.Exponential("y", pm.Gamma("rate", a, 1), observed=waits),
        ),
    }[model]


def by_pymc(write, seed):
    with pm.Model() as model:
        write()
    return sample(model, seed)


def compare(model):
    cases = [case(model, 50, seed) for seed in range(4)]
    refit = refitter(model)
    sides = {
        "ours": lambda i: bm.fit(model, seed=i, **cases[i][0]).idata,
        "pm.sample": lambda i: by_pymc(cases[i][1], i),
        "with_data": lambda i: refit(cases[i][0]["y"], 2 + i / 10, i),
    }
    found = {}
    for name, fit in sides.items():
        fit(0)
        found[name] = efficiency(fit)
    for peer in ("pm.sample", "with_data"):
        show_efficiency(f"{model} vs {peer}", found["ours"], found[peer])


def main():
    for model in MODELS:
        compare(model)
    for model in MODELS:
        call = case(model, 1_000_000, 0)[0]
        tracemalloc.start()
        bm.fit(model, **call)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        seconds, fit = timed(bm.fit, model, **call)
        print(
            f"{model}, 1,000,000 rows: {seconds:.3f} s, peak memory {peak / call['y'].nbytes:.2f}x "
            f"the input, validate() {timed(fit.validate)[0]:.3f} s"
        )
    # PyMC takes up to minutes on a million rows, so only its cheapest likelihood is timed.
    call, write = case("exponential", 1_000_000, 0)
    ours = efficiency(lambda seed: bm.fit("exponential", seed=seed, **call).idata)
    show_efficiency("exponential, 1,000,000 rows", ours, efficiency(lambda i: by_pymc(write, i)))

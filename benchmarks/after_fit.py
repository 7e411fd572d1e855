"""What follows a fit, in units of the fit's own time. A fit counts as at least a second."""

import contextlib
import signal
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import bayes_models as bm
from benchmarks.timing import timed

#: Each family's outcome from a linear predictor, and any further arguments.
FAMILIES = {
    "linear": lambda rng, eta: rng.normal(eta),
    "logistic": lambda rng, eta: rng.binomial(1, expit(eta)),
    "poisson_regression": lambda rng, eta: rng.poisson(np.exp(eta)),
    "negative_binomial_regression": lambda rng, eta: rng.poisson(rng.gamma(3, np.exp(eta) / 3)),
    "ordinal": lambda rng, eta: np.digitize(rng.logistic(eta), [-1.5, -0.5, 0.5, 1.5]),
    "weibull_regression": lambda rng, eta: np.exp(eta) * rng.weibull(1.5, len(eta)),
}
#: Rows, numeric columns, and groups.
SHAPES = {"long": (20_000, 4, 200), "wide": (4_000, 66, 0)}


def call_of(model, rows, columns, groups):
    """Beside the numbers there are two categories, of two and of four levels."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    eta = data.to_numpy() @ rng.normal(0, 0.6 / np.sqrt(columns), columns)
    data["arm"], data["region"] = rng.choice(["new", "old"], rows), rng.choice([*"ENSW"], rows)
    formula = f"y ~ {' + '.join(data)}" + " + (1 | site)" * bool(groups)
    data["site"] = rng.integers(max(groups, 1), size=rows)
    eta += 0.3 * (data["arm"] == "new") + rng.normal(0, 0.4, max(groups, 1))[data["site"]]
    data["y"] = FAMILIES[model](rng, eta.to_numpy())
    if model != "weibull_regression":
        return {"formula": formula, "data": data}
    end = rng.exponential(3, rows)
    data = data.assign(y=np.minimum(data["y"], end), left=data["y"] > end)
    return {"formula": formula, "data": data, "censored": "left"}


def measure(model, shape, page):
    jobs = {
        "validate": lambda fit: fit.validate(),
        "average_effects": lambda fit: fit.average_effects(),
        "report": lambda fit: fit.report(page),
    }
    for job in jobs.values():
        job(bm.fit(model, seed=1, **call_of(model, 300, 2, min(SHAPES[shape][2], 10))))
    call, found = call_of(model, *SHAPES[shape]), {}
    # A fit remembers its verdict, so each job gets one of its own.
    fits = [timed(bm.fit, model, seed=seed, **call) for seed in range(len(jobs))]
    one = np.median([seconds for seconds, _ in fits])
    for (name, job), (_, fit) in zip(jobs.items(), fits, strict=True):
        found[name] = timed(job, fit)[0] / max(one, 1)
    ratios = ", ".join(f"{name} {ratio:.2f}" for name, ratio in found.items())
    print(f"{shape}, {model}: the fit {one:.2f} s; in fits, {ratios}", flush=True)


def longest_deafness(job):
    """The longest time for which a signal, such as Ctrl-C's, would have had to wait."""
    heard = [time.perf_counter()]
    before = signal.signal(signal.SIGALRM, lambda *_: heard.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    job()
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, before)
    return np.diff([*heard, time.perf_counter()]).max()


def time_to_stop(job):
    """From an interrupt, sent half a second into the job, until control is back."""
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.5)
    start = time.perf_counter()
    with contextlib.suppress(KeyboardInterrupt):
        job()
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, before)
    return max(time.perf_counter() - start - 0.5, 0)


def whole_calls(page):
    """On 15,000 rows; and how soon each call would stop."""
    fits = {
        model: bm.fit(model, seed=1, **call_of(outcome, 15_000, 2, 0))
        for model, outcome in [*zip(FAMILIES, FAMILIES, strict=True), ("categorical", "ordinal")]
    }
    long = bm.fit("linear", seed=1, **call_of("linear", 40_000, 4, 200))
    counts = [np.random.default_rng(seed).poisson(3, 15_000) for seed in range(4)]
    bm.fit("poisson_changepoint", y=counts[0][:50])
    jobs = {
        "predict, ordinal": fits["ordinal"].predict,
        "predict, categorical": fits["categorical"].predict,
        "complete, censored": fits["weibull_regression"].complete,
        "four changepoints with no change": lambda: [
            bm.fit("poisson_changepoint", y=y, seed=seed) for seed, y in enumerate(counts)
        ],
        "kfold": fits["logistic"].kfold,
        "loo, 40,000 rows": long.loo,
        "validate, 40,000 rows": long.validate,
        "report, 40,000 rows": lambda: long.report(page),
    }
    for name, job in jobs.items():
        stop, (seconds, deaf) = time_to_stop(job), timed(longest_deafness, job)
        print(f"{name}: {seconds:.2f} s; stops within {stop + deaf:.2f} s", flush=True)


def main(models=FAMILIES):
    with tempfile.TemporaryDirectory() as folder:
        for shape in SHAPES:
            for model in models:
                measure(model, shape, Path(folder, "page.html"))
        whole_calls(Path(folder, "page.html"))


if __name__ == "__main__":
    main(sys.argv[1:] or FAMILIES)

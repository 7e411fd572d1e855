"""What is worked out from a fit: averages beside Bambi's, LOO beside ArviZ's, and K-fold."""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit

import bayes_models as bm
from benchmarks.timing import command_time, median_time, show, timed

TERMS = "age + dose + score + arm + region"

# Writing 5 to clear_refs starts Linux's peak of resident memory afresh.
MEMORY = """
import time, bayes_models as bm
from benchmarks.results import TERMS, patients

def gigabytes(key):
    return int(next(x for x in open("/proc/self/status") if key in x).split()[1]) / 1e6

fit = bm.fit("logistic", formula=f"cured ~ {TERMS}", data=patients(1_000_000), seed=1, draws=250)
for call in ("average_predictions(by='region', at='arm')", "average_effects(['dose', 'arm'])"):
    with open("/proc/self/clear_refs", "w") as file:
        file.write("5")
    before, start = gigabytes("VmRSS"), time.perf_counter()
    eval(f"fit.{call}")
    seconds, more = time.perf_counter() - start, gigabytes("VmHWM") - before
    print(f"1,000,000 rows, {call}: {seconds:.1f} s, {more:.2f} GB above the fit")
"""


def patients(rows):
    """No two rows are alike, so none can be merged."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["age", "dose", "score"])
    data["arm"] = pd.Categorical.from_codes(rng.integers(2, size=rows), ["new", "old"])
    data["region"] = pd.Categorical.from_codes(rng.integers(4, size=rows), list("ENSW"))
    data["site"] = rng.integers(40, size=rows)
    eta = 0.8 * data["dose"] - 0.3 * data["age"] + 0.5 * (data["arm"] == "new")
    eta += rng.normal(0, 0.3, 40)[data["site"]]
    return data.assign(cured=rng.binomial(1, expit(eta)), gain=rng.normal(eta))


def averages(groups):
    """Each side has fitted the model itself, with 4,000 draws.

    With groups we average over their population, and Bambi over the fitted ones.
    """
    import bambi

    data, formula = patients(5000), f"cured ~ {TERMS}" + " + (1 | site)" * groups
    fit = bm.fit("logistic", formula=formula, data=data, seed=1)
    model = bambi.Model(formula, data, family="bernoulli")
    tree = model.fit(chains=4, inference_method="nutpie", random_seed=1, progressbar=False)
    interpret = bambi.interpret
    jobs = {
        "average predictions by region": (
            lambda _: fit.average_predictions(by="region"),
            lambda _: interpret.predictions(model, tree, average_by="region"),
        ),
        "average effect of a level": (
            lambda _: fit.average_effects("arm", change=("new", "old")),
            lambda _: interpret.comparisons(model, tree, {"arm": ["new", "old"]}, average_by="all"),
        ),
        "average slope at a dose": (
            lambda _: fit.average_effects("dose", at={"dose": 0.5}),
            lambda _: interpret.slopes(model, tree, {"dose": 0.5}, average_by="all"),
        ),
    }
    for job, (ours, theirs) in jobs.items():
        (our_time, (table, *_)), (their_time, (peer,)) = median_time(ours), median_time(theirs, 1)
        note = f"{table['mean'].iloc[0]:.4f} vs {peer.summary['estimate'].iloc[0]:.4f}"
        show(job + ", with groups" * groups, our_time, their_time, note=note)


def loo():
    """ArviZ is timed with SciPy's log likelihood, and once more without it."""
    import arviz
    import scipy.stats
    import xarray as xr

    data = patients(15_000)
    small, fit = (
        bm.fit("linear", formula=f"gain ~ {TERMS}", data=rows, seed=1) for rows in (data[:50], data)
    )
    small.loo()
    tree = fit.idata.copy()
    our_time, ours = timed(fit.loo)

    def log_likelihood():
        design, shape = fit.problem.design.main, tree["posterior"]["sigma"].shape
        slopes = np.stack([fit.chains(name) for name in design.coefficients], axis=-1)
        sigma = fit.chains("sigma").reshape(*shape, 1)
        values = scipy.stats.norm.logpdf(data["gain"], slopes @ design.fixed.values.T, sigma)
        return xr.Dataset({"y": (["chain", "draw", "row"], values)})

    first, tree["log_likelihood"] = timed(log_likelihood)
    second, theirs = timed(arviz.loo, tree, pointwise=True)
    gaps = (np.abs(ours[x].values - theirs[x].values).max() for x in ("elpd_i", "pareto_k"))
    note = "az.loo alone {:.1f} s; elpd within {:.0e}, k within {:.0e}".format(second, *gaps)
    show("loo, 15,000 rows", our_time, first + second, note=note)


def kfold():
    for model, formula, rows in [
        ("logistic", f"cured ~ {TERMS}", 200),
        ("logistic", f"cured ~ {TERMS}", 5000),
        ("linear", f"gain ~ {TERMS}", 15_000),
        ("logistic", f"cured ~ {TERMS} + (1 | site)", 2000),
    ]:
        call = {"formula": formula, "data": patients(rows)}
        one, (fit, *_) = median_time(lambda seed: bm.fit(model, seed=seed, **call))  # noqa: B023
        ten, _ = median_time(lambda seed: fit.kfold(10, seed=seed), 1)  # noqa: B023
        kind = model + " with groups" * ("|" in formula)
        print(f"ten folds, {kind}, {rows:,} rows: {ten:.2f} s, or {ten / one:.1f} warm fits")


def main():
    averages(groups=False)
    averages(groups=True)
    loo()
    kfold()
    print(command_time([sys.executable, "-c", MEMORY])[1], end="")

"""A real model fitted by us, by Bambi with nutpie, and in R: 4 chains of 1,000 draws each."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pandas as pd

FAMILIES = {
    "linear": "gaussian",
    "logistic": "bernoulli",
    "poisson_regression": "poisson",
    "negative_binomial_regression": "negativebinomial",
}


def by_us(real, data, seed):
    import bayes_models as bm

    return bm.fit(real.model, seed=seed, **real.arguments(data))


def by_bambi(real, data, seed, **settings):
    import bambi

    formula, family = real.formula, FAMILIES[real.model]
    if real.size:
        formula, family = (
            formula.replace(real.outcome, f"p({real.outcome}, {real.size})", 1),
            "binomial",
        )
    return bambi.Model(formula, data, family=family).fit(
        chains=4, inference_method="nutpie", random_seed=seed, progressbar=False, **settings
    )


def r_has(package):
    """Whether Rscript is on the path, with this package."""
    check = ["Rscript", "-e", f"stopifnot(nzchar(system.file(package='{package}')))"]
    return (
        bool(shutil.which("Rscript")) and not subprocess.run(check, capture_output=True).returncode
    )


def in_r(peer, jobs, timeout=None):
    """For each (real model, seed) that "rstanarm" or "lme4" finishes in time, its results."""
    with tempfile.TemporaryDirectory() as folder:
        rows = []
        for i, (real, seed) in enumerate(jobs):
            real.data().to_csv(data := Path(folder, f"{i}.csv"), index=False)
            rows.append([peer, real.model, _r_formula(real), data, seed])
        paths = [Path(folder, name) for name in ("jobs.csv", "found.csv")]
        table = pd.DataFrame(rows, columns=["peer", "model", "formula", "data", "seed"])
        table.to_csv(paths[0], index=False)
        run_until(["Rscript", Path(__file__).with_name("peers.R"), *paths], timeout)
        found = pd.read_csv(paths[1]).groupby("job") if paths[1].exists() else []
        return [each.set_index("name") for _, each in found]


def run_until(argv, timeout, **environment):
    """What a command prints, until it ends or it and its children are stopped."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    environment = {**os.environ, **environment}
    with subprocess.Popen(argv, start_new_session=True, env=environment, **options) as process:
        try:
            out, error = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return process.communicate()[0]
    if process.returncode:
        raise RuntimeError(error[-2000:])
    return out


def _r_formula(real):
    formula = real.formula.replace("**", "^")
    if real.size and real.model == "logistic":
        return formula.replace(
            real.outcome, f"cbind({real.outcome}, {real.size} - {real.outcome})", 1
        )
    return f"{formula} + offset(log({real.size}))" if real.size else formula

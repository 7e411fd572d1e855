"""What a call must not do to the user's process, and how long work shows itself and stops."""

import contextlib
import os
import pickle
import signal
import threading

import numpy as np
import pandas as pd
import pytest

import bayes_models as bm
from bayes_models import progress
from bayes_models.analysis import log_likelihoods
from tests.helpers import run_python

EVERY_CALL = """
import logging, threading, warnings
from concurrent.futures import ThreadPoolExecutor
import matplotlib, numpy as np, pandas as pd
from threadpoolctl import threadpool_info
import bayes_models as bm

# On import, SciPy filters two warnings of its own, and JAX draws from NumPy's global generator.
import jax, scipy.sparse, scipy.special

def state():
    loggers = [logging.getLogger(name) for name in ("", "bayes_models", "pytensor.configdefaults")]
    return {
        "warnings": (list(warnings.filters), warnings.showwarning),
        "matplotlib": dict(matplotlib.rcParams),
        "logging": [(each.level, list(each.handlers), list(each.filters)) for each in loggers],
        "threads": threading.enumerate(),
        "blas": {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"},
        "numpy": (np.geterr(), np.get_printoptions(), np.random.get_state()[1].tobytes()),
    }

rng = np.random.default_rng(0)
data = pd.DataFrame({"x": rng.normal(size=60), "arm": [*"ab"] * 30, "g": [*"pqr"] * 20})
data["y"] = rng.weibull(2, 60)
call = {"formula": "y ~ x + arm + (1 | g)", "data": data, "seed": 1}
small = {"y": 3, "n": 9}
before, fit = state(), bm.fit("weibull_regression", **call)
post = bm.exact("binomial", y=[3, 5], n=9, by=[*"ab"])

def in_threads(work):
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(work, range(4)))

arguments = {
    "bayes_factor": lambda f: f(*[bm.exact("binomial", **small)] * 2),
    "bayes_rule": lambda f: f([1, 1], [0.2, 0.4]),
    "build": lambda f: f("binomial", **small),
    "calibrate": lambda f: f("binomial", n=9, simulations=20, seed=1),
    "check_model": lambda f: f("exponential"),
    "compare": lambda f: f({"one": fit, "other": bm.fit("lognormal_regression", **call)}),
    "describe": lambda f: f("binomial"),
    "elicit": lambda f: f("Beta", 0.1, 0.4),
    "exact": lambda f: f("binomial", **small),
    "fit": lambda f: in_threads(lambda seed: str(f("binomial", seed=seed, **small))),
    "load": lambda f: f(fit.save("fit.nc")),
    "register": lambda f: f({}),
    "sensitivity": lambda f: f("binomial", priors=["Beta(1, 1)", "Beta(2, 2)"], **small),
    "validate": lambda f: f({"theta": rng.beta(4, 7, (4, 500))}, "binomial", **small),
    "Fit.best": lambda f: f("arm"),
    "Fit.contrast": lambda f: f("a", "b"),
    "Fit.exact": lambda f: bm.fit("binomial", **small).exact(),
    "Fit.hypothesis": lambda f: f("x > 0"),
    "Fit.kfold": lambda f: in_threads(lambda seed: f(2, seed=seed)),
    "Fit.plot": lambda f: [f(), f("rank")],
    "Fit.report": lambda f: f("page.html"),
    "Fit.save": lambda f: f("fit.nc"),
    "Fit.survival": lambda f: f(data, [1]),
    "Fit.typical_curve": lambda f: f(data),
    "Posterior.contrast": lambda f: f("a", "b"),
    "Posterior.update": lambda f: f(y=[1], n=2, by=["a"]),
}
calls = {name: getattr(bm, name) for name in bm.__all__ if name[0].islower()}
for result in (fit, post):
    own = [name for name in vars(type(result)) if not name.startswith("_")]
    calls |= {f"{type(result).__name__}.{name}": getattr(result, name) for name in own}
for name, function in calls.items():
    if callable(function):
        arguments.get(name, lambda f: f())(function)
    after = state()
    for part in before:
        if after[part] != before[part]:
            print(name, "changed", part)
    before = after
print(len(calls) > 35)
"""


def test_no_call_leaves_the_process_changed(tmp_path):
    assert run_python(EVERY_CALL, cwd=tmp_path) == "True"


def test_a_report_needs_no_window_system_and_a_first_fit_no_compiler(tmp_path):
    code = """
import contextlib, io, sys, bayes_models as bm
with contextlib.redirect_stderr(io.StringIO()) as said:
    bm.fit("binomial", y=3, n=9).report("page.html")
print("pytensor" in sys.modules, "matplotlib.pyplot" in sys.modules, repr(said.getvalue()))
"""
    empty = {"PATH": "", "MPLBACKEND": "TkAgg", "BAYES_MODELS_CACHE": str(tmp_path / "cache")}
    assert run_python(code, cwd=tmp_path, env=os.environ | empty) == "True False ''"


def test_an_exact_posterior_can_be_pickled():
    again = pickle.loads(
        pickle.dumps(bm.exact("binomial", y=3, n=9, priors={"theta": "Beta(1, 1)"}))
    )
    assert again["theta"].mean() == pytest.approx(4 / 11)


@pytest.fixture(scope="module")
def fit():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=3000), "arm": [*"ab"] * 1500})
    data["y"] = rng.poisson(np.exp(data["x"] / 3))
    return bm.fit("poisson_regression", formula="y ~ x + arm", data=data, seed=1)


def test_after_ctrl_c_no_further_block_of_rows_is_begun(fit, monkeypatch):
    blocks, pointwise, threads = [], log_likelihoods.pointwise, threading.enumerate()

    def interrupting(*arguments):
        blocks.append(1)
        if len(blocks) == 3:
            os.kill(os.getpid(), signal.SIGINT)
        return pointwise(*arguments)

    monkeypatch.setattr(log_likelihoods, "_CELLS", 1)
    monkeypatch.setattr(log_likelihoods, "pointwise", interrupting)
    with pytest.raises(KeyboardInterrupt):
        fit.loo()
    # An interrupt that lands while a thread starts leaves that thread to finish its block alone.
    for thread in set(threading.enumerate()) - set(threads):
        thread.join(10)
    assert len(blocks) < 1500
    assert set(threading.enumerate()) <= set(threads)


@pytest.mark.parametrize(
    "name", ["loo", "kfold", "predict", "complete", "average_effects", "comparisons", "report"]
)
def test_long_work_reports_its_progress_under_one_title(fit, name, monkeypatch, tmp_path):
    shown = {}

    def recording(title, wanted):
        return contextlib.nullcontext(shown.setdefault(title, []).append)

    monkeypatch.setattr(progress, "_display", recording)
    getattr(fit, name)(*[tmp_path / "page.html"] * (name == "report"))
    (shares,) = shown.values()
    assert any(0 < share < 1 for share in shares)
    assert 0 <= min(shares) <= max(shares) <= 1 + 1e-9

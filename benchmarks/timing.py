"""Stopwatches, the measure of efficiency, and one line for each comparison."""

import os
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager

SEEDS = (1, 2, 3)


def timed(function, *arguments, **options):
    """Seconds, and the result."""
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def median_time(function, repeats=3):
    """Of ``function(i)``, after one call to warm the caches; and the results."""
    function(repeats)
    runs = [timed(function, i) for i in range(repeats)]
    return statistics.median(seconds for seconds, _ in runs), [result for _, result in runs]


def least_ess(tree):
    """The least of bulk and tail ESS, over every element of every variable, by ArviZ."""
    import arviz

    both = arviz.ess(tree, method="bulk"), arviz.ess(tree, method="tail", prob=(0.05, 0.95))
    return min(float(each.min()) for found in both for each in found.data_vars.values())


def efficiency(fit):
    """`least_ess` per second of ``fit(seed)``, and the seconds: each the median over the seeds.

    The caller has warmed the caches.
    """
    runs = [timed(fit, seed) for seed in SEEDS]
    rates = [least_ess(tree) / seconds for seconds, tree in runs]
    return statistics.median(rates), statistics.median(seconds for seconds, _ in runs)


def command_time(argv, **environment):
    """Seconds for a new process, and what it printed."""
    options = {
        "env": {**os.environ, **environment},
        "check": True,
        "capture_output": True,
        "text": True,
    }
    seconds, done = timed(subprocess.run, argv, **options)
    return seconds, done.stdout


@contextmanager
def empty_caches():
    """The environment of a process for which neither we, PyTensor nor numba have compiled yet."""
    with tempfile.TemporaryDirectory() as folder:
        yield {
            "BAYES_MODELS_CACHE": folder,
            "NUMBA_CACHE_DIR": folder,
            "PYTENSOR_FLAGS": f"base_compiledir={folder}",
        }


def sample(model, seed=None, draws=1000, chains=4, **settings):
    """PyMC as people call it, with nutpie."""
    import pymc as pm

    settings |= {"progressbar": False, "quiet": True}
    return pm.sample(
        draws, chains=chains, model=model, nuts_sampler="nutpie", random_seed=seed, **settings
    )


def show(job, ours, theirs, unit="s", note=""):
    """The ratio is above 1 where we are ahead."""
    ratio = theirs / ours if unit == "s" else ours / theirs
    print(
        f"{job:44} ours {ours:9.4g}  peer {theirs:9.4g} {unit:6} {ratio:8.1f}x  {note}", flush=True
    )


def show_efficiency(job, ours, theirs):
    """From each side's `efficiency`."""
    show(job, ours[0], theirs[0], "ESS/s", f"{ours[1]:.3g} s vs {theirs[1]:.3g} s")

"""Stopwatches, and one line for each comparison."""

import os
import statistics
import subprocess
import time


def timed(function, *arguments, **options):
    """Seconds, and the result."""
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def median_time(function, repeats=5):
    """Of ``function(i)``, after one call to warm the caches; and the results."""
    function(repeats)
    runs = [timed(function, i) for i in range(repeats)]
    return statistics.median(seconds for seconds, _ in runs), [result for _, result in runs]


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


def least_ess(tree, method="bulk"):
    """Over every element of every variable, by ArviZ."""
    import arviz

    return min(float(each.min()) for each in arviz.ess(tree, method=method).data_vars.values())


def sample(model, seed=None, **options):
    """PyMC as people call it, with nutpie."""
    import pymc as pm

    quiet = {"progressbar": False, "quiet": True}
    return pm.sample(
        1000, chains=4, model=model, nuts_sampler="nutpie", random_seed=seed, **quiet, **options
    )


def show(job, ours, theirs, unit="s", note=""):
    """The ratio is above 1 where we are ahead."""
    ratio = theirs / ours if unit == "s" else ours / theirs
    print(
        f"{job:44} ours {ours:9.4g}  peer {theirs:9.4g} {unit:6} {ratio:8.1f}x  {note}", flush=True
    )

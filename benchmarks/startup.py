"""A new process, imports included."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.timing import command_time, empty_caches, show

OURS = "import bayes_models as bm; print(bm.fit('binomial', y=437, n=980))"
PYMC = """
import pymc as pm
with pm.Model():
    pm.Binomial("y", 980, pm.Beta("theta", 1, 1), observed=437)
    pm.sample(1000, chains=4, nuts_sampler="nutpie", progressbar=False)
"""


def cold_and_warm(code):
    with empty_caches() as caches:
        return [command_time([sys.executable, "-c", code], **caches)[0] for _ in range(2)]


def demo():
    """Seconds to the first verdict and to the end, from empty caches."""
    with empty_caches() as caches:
        start, argv = time.perf_counter(), [sys.executable, "-m", "bayes_models", "demo"]
        options = {"stdout": subprocess.PIPE, "text": True, "env": {**os.environ, **caches}}
        with subprocess.Popen(argv, **options) as process:
            times = [time.perf_counter() - start for line in process.stdout if "pass" in line]
    print(f"demo: first verdict after {times[0]:.1f} s, last after {times[-1]:.1f} s")


def main():
    demo()
    runs = [(cold_and_warm(OURS), cold_and_warm(PYMC)) for _ in range(3)]
    for i, state in enumerate(("empty", "warm")):
        show(
            f"first fit, {state} cache",
            *(statistics.median(run[j][i] for run in runs) for j in (0, 1)),
        )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trial.csv")
        path.write_text("won\n" + "1\n0\n0\n" * 100)
        command = [
            str(Path(sys.executable).with_name("bayes-models")),
            "exact",
            "binomial",
            path,
            "--y",
            "won",
        ]
        imports = [sys.executable, "-c", "import pandas, scipy.stats"]
        pairs = [[command_time(argv)[0] for argv in (command, imports)] for _ in range(7)]
    ours, theirs = (statistics.median(each) for each in zip(*pairs, strict=True))
    show(
        "bayes-models exact, against the imports",
        ours,
        theirs,
        note=f"{ours / theirs:.2f}x their time",
    )

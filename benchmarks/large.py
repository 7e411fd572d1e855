"""Time and peak memory on large data, each job in a process of its own."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from benchmarks.peers import in_r, r_has
from benchmarks.real_models import LARGER
from benchmarks.timing import command_time

# VmHWM is Linux's peak resident memory. Unlike getrusage, it does not inherit the parent's.
JOB = """
import time, bayes_models as bm
{setup}
start = time.perf_counter()
{work}
peak = next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]
print(f"{{time.perf_counter() - start:.1f}} s, peak {{int(peak) / 1e6:.2f}} GB,", {result})
"""


DIAGNOSTICS = "fit.diagnostics.blocks()[0], fit.diagnostics.attempts, 'attempts'"


def nested(rows, per_class=20):
    """Pupils in classes, in schools of ten classes."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=rows), "form": np.arange(rows) // per_class})
    data["school"] = data["form"] // 10
    effects = sum(rng.normal(0, 0.5, rows)[data[name]] for name in ("form", "school"))
    return data.assign(y=rng.normal(0.3 * data["x"] + effects))


def multilevel():
    warm = "bm.fit('linear', formula='y ~ x', data=dict(x=[1, 2, 3], y=[1, 5, 2]))"
    run(
        "InstEval",
        setup=f"from benchmarks.real_models import LARGER\nd = LARGER[-1].data()\n{warm}",
        work="fit = bm.fit('linear', seed=1, **LARGER[-1].arguments(d))",
        result=DIAGNOSTICS,
    )
    if r_has("lme4"):
        print(f"InstEval by lmer: {in_r('lme4', [(LARGER[-1], 1)])[0]['seconds'].iloc[0]:.1f} s")
    sizes = [
        (100_000, 50, "(1 | form) + (1 | school)"),
        (1_000_000, 50, "(1 | form) + (1 | school)"),
    ]
    for rows, per_class, terms in [*sizes, (300_000, 3, "(1 | form)")]:
        run(
            f"{terms}, {rows:,} rows in {rows // per_class:,} classes",
            setup=f"from benchmarks.large import nested\nd = nested({rows}, {per_class})\n{warm}",
            work=f"fit = bm.fit('linear', formula='y ~ x + {terms}', data=d, seed=1)",
            result=DIAGNOSTICS,
        )


def run(title, **parts):
    print(
        f"{title}: {command_time([sys.executable, '-c', JOB.format(**parts)])[1]}",
        end="",
        flush=True,
    )


def main():
    multilevel()
    for rows in (100_000, 1_000_000):
        run(
            f"logistic, {rows:,} x 20",
            setup="from benchmarks.regression import simulated\n"
            f"f, d = simulated('logistic', {rows}, 20)\n"
            "bm.fit('logistic', formula=f, data=d[:500])",
            work="fit = bm.fit('logistic', formula=f, data=d, seed=1)",
            result=DIAGNOSTICS,
        )
    with tempfile.TemporaryDirectory() as folder:
        rng = np.random.default_rng(0)
        for part in range(10):
            table = pa.table(
                {"y": rng.normal(50, 3, 10_000_000), "site": rng.integers(5, size=10_000_000)}
            )
            parquet.write_table(table, Path(folder, f"{part}.parquet"))
        for by in (None, "site"):
            run(
                f"normal, 100,000,000 rows of Parquet, by={by}, with validation",
                setup="bm.fit('normal', y=[1, 2, 4, 8])",
                work=f"found = bm.fit('normal', y='y', by={by!r}, data={folder!r}).validate()",
                result="found.verdict",
            )

"""Time and peak memory on large data, each job in a process of its own."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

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


def run(title, **parts):
    print(
        f"{title}: {command_time([sys.executable, '-c', JOB.format(**parts)])[1]}",
        end="",
        flush=True,
    )


def main():
    for rows in (100_000, 1_000_000):
        run(
            f"logistic, {rows:,} x 20",
            setup="from benchmarks.regression import simulated\n"
            f"f, d = simulated('logistic', {rows}, 20)\n"
            "bm.fit('logistic', formula=f, data=d[:500])",
            work="fit = bm.fit('logistic', formula=f, data=d, seed=1)",
            result="'least bulk ESS', round(fit.summary().ess_bulk.min())",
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

"""Regression on 100 million rows of Parquet, beside Arrow's own group-by of the same columns."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from scipy.special import expit

from benchmarks.large import run

LEVELS = {"arm": ["new", "old"], "device": ["desktop", "phone", "tablet"]}
LEVELS |= {"country": [f"country {i}" for i in range(12)], "plan": ["free", "paid"]}
TEST = "bought ~ arm + device + country + plan"

GROUP_BY = """
keys = ["bought", "arm", "device", "country", "plan"]
scan = acero.ScanNodeOptions(dataset.dataset(folder), columns=keys)
count = acero.AggregateNodeOptions([([], "hash_count_all", None, "rows")], keys)
steps = [acero.Declaration("scan", scan), acero.Declaration("aggregate", count)]
table = acero.Declaration.from_sequence(steps).to_table()
"""


def write(folder, files=10, rows=10_000_000):
    rng = np.random.default_rng(0)
    for part in range(files):
        codes = {name: rng.integers(len(each), size=rows) for name, each in LEVELS.items()}
        eta = -2 - 0.01 * codes["arm"] + 0.2 * codes["device"] + 0.03 * codes["country"]
        columns = {name: pa.array(LEVELS[name]).take(each) for name, each in codes.items()}
        columns["bought"] = rng.random(rows) < expit(eta)
        columns["before"] = rng.normal(50, 10, rows)
        columns["spend"] = rng.normal(0.5 * columns["before"] + eta)
        parquet.write_table(pa.table(columns), Path(folder, f"{part}.parquet"))


def measure(folder):
    warm = "bm.fit('{}', formula='y ~ x', data=dict(x=[1, 2, 3, 4], y=[1, 0, 1, 0]))"
    run(
        "Arrow's group-by",
        setup=f"from pyarrow import acero, dataset\nfolder = {folder!r}",
        work=GROUP_BY,
        result="len(table), 'cells'",
    )
    for model, formula in [("logistic", TEST), ("linear", "spend ~ arm + device + before")]:
        run(
            f"{model}, {formula}",
            setup=warm.format(model),
            work=f"fit = bm.fit({model!r}, formula={formula!r}, data={folder!r}, seed=1)",
            result="fit.summary().loc['arm[T.old]', ['mean', 'sd']].tolist()",
        )
    refused = f"bm.fit('logistic', formula='bought ~ arm + before', data={folder!r})"
    run(
        "logistic, with a measurement",
        setup="",
        work=f"try: {refused}\nexcept bm.DataError as error: said = str(error)",
        result="said",
    )


def main():
    with tempfile.TemporaryDirectory() as folder:
        write(folder)
        measure(folder)

"""Every public function and command, at a usual size and at ten times that, in seconds."""

import contextlib
import io
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import bayes_models as bm
from bayes_models.cli import main as command
from benchmarks.timing import timed


def jobs(scale, folder):
    rng, n = np.random.default_rng(scale), 1500 * scale
    data = pd.DataFrame(
        {
            "x": rng.gamma(3, 9, n),
            "f": rng.choice(list("pqr"), n),
            "g": rng.integers(30 * scale, size=n),
        }
    )
    data["y"] = rng.poisson(np.exp(data["x"] / 50 + rng.normal(0, 0.2, 30 * scale)[data["g"]]))
    csv, book, saved = (str(Path(folder, name)) for name in ("a.csv", "a.xlsx", "a.nc"))
    data.to_csv(csv, index=False)
    data.to_excel(book, index=False)
    counts = {"y": "y", "data": data}
    line = {"formula": "y ~ x + f", "data": data}
    fit, post = bm.fit("poisson_regression", **line), bm.exact("poisson", by="g", **counts)
    simple, pooled = (
        bm.fit("poisson", **counts),
        bm.fit("hierarchical_poisson", group="g", **counts),
    )

    def cli(*argv):
        with contextlib.redirect_stdout(io.StringIO()):
            return command(argv)

    return {
        "fit": lambda: bm.fit("poisson", **counts),
        "fit, CSV": lambda: bm.fit("poisson", y="y", data=csv),
        "fit, Excel": lambda: bm.fit("poisson", y="y", data=book),
        "fit, by": lambda: bm.fit("poisson", by="g", **counts).summary(),
        "fit, changepoint": lambda: bm.fit("poisson_changepoint", **counts),
        "fit, regression": lambda: bm.fit("poisson_regression", **line),
        "fit, group effects": lambda: bm.fit(
            "poisson_regression", formula="y ~ x + (1 | g)", data=data
        ),
        "fit, hierarchical": lambda: bm.fit("hierarchical_poisson", group="g", **counts).summary(),
        "build": lambda: bm.build("poisson_regression", **line),
        "exact, quadrature": lambda: bm.exact(
            "poisson", priors={"rate": "HalfNormal(3)"}, **counts
        ).summary(),
        "exact, regression": lambda: bm.exact(
            "poisson_regression", formula="y ~ x", data=data
        ).summary(),
        "exact, hierarchical": lambda: bm.exact(
            "hierarchical_poisson", group="g", **counts
        ).summary(),
        "exact, changepoint": lambda: bm.exact("poisson_changepoint", **counts).summary(),
        "update": lambda: post.update(data=data).summary(),
        "best": post.best,
        "contrast": lambda: post.contrast(1, 2),
        "predictive": lambda: simple.exact().predictive(exposure=n).interval(),
        "sensitivity": lambda: bm.sensitivity(
            "poisson", priors=["Gamma(1, 1)", "HalfNormal(3)"], **counts
        ),
        "elicit": lambda: bm.elicit("Gamma", 1, 4 * scale),
        "validate, outside draws": lambda: bm.validate(simple.idata, "poisson", **counts),
        "validate, importance": fit.validate,
        "validate, hierarchical": pooled.validate,
        "calibrate": lambda: bm.calibrate(
            "poisson", priors={"rate": "Gamma(2, 1)"}, rows=n, simulations=50
        ),
        "predict": lambda: fit.predict(data),
        "predict, outcomes": lambda: fit.predict(data, kind="outcome"),
        "average_effects": fit.average_effects,
        "predictive_check": fit.predictive_check,
        "loo": fit.loo,
        "compare": lambda: bm.compare({"line": fit, "flat": simple}),
        "plot": lambda: plt.close(fit.plot()),
        "report": lambda: fit.report(Path(folder, "a.html")),
        "save": lambda: pooled.save(saved),
        "load": lambda: bm.load(saved),
        "command: exact --by": lambda: cli("exact", "poisson", csv, "--y", "y", "--by", "g"),
        "command: fit": lambda: cli("fit", "poisson_regression", csv, "--formula", "y ~ x"),
        "command: report": lambda: cli("report", saved),
    }


def main():
    plt.switch_backend("Agg")
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        usual, tenfold = jobs(1, small), jobs(10, large)
        print(f"{'':26}{'1,500 rows':>12}{'15,000 rows':>13}")
        for name, job in usual.items():
            job()
            print(f"{name:26}{timed(job)[0]:12.3f}{timed(tenfold[name])[0]:13.3f}", flush=True)

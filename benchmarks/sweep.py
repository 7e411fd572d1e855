"""Every public function and command, at a usual size and at ten times that, in seconds."""

import contextlib
import io
import tempfile
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import bayes_models as bm
from bayes_models.cli import main as command
from benchmarks.timing import timed


def cli(*argv):
    with contextlib.redirect_stdout(io.StringIO()):
        return command(argv)


def afresh(fit):
    """The same draws, with nothing worked out from them yet."""
    return bm.Fit(fit.problem, fit.runs, fit.seed)


def findings(scale, folder):
    """Of ratings with group effects, censored times, and revenue with a smooth."""
    rng, n = np.random.default_rng(scale), 1500 * scale
    data = pd.DataFrame({"age": rng.uniform(18, 80, n), "plan": rng.choice(list("abc"), n)})
    data["shop"] = rng.integers(25 * scale, size=n)
    eta = (data["age"] - 50) / 30 + 0.4 * (data["plan"] == "b")
    latent = eta + rng.normal(0, 0.5, 25 * scale)[data["shop"]] + rng.logistic(size=n)
    stays = 20 * np.exp(eta / 2) * rng.weibull(1.4, n)
    data = data.assign(stars=np.digitize(latent, [-2, -1, 0.5, 2]), left=stays < 30)
    data["months"] = np.minimum(stays, 30)
    data["spent"] = (rng.random(n) < 0.4) * rng.gamma(2, np.exp(np.sin(data["age"] / 9)))
    calls = {
        "ordinal": {"formula": "stars ~ age + plan + (1 | shop)"},
        "weibull_regression": {"formula": "months ~ age + plan", "event": "left"},
        "hurdle_gamma": {"formula": ["spent ~ s(age) + plan", "zero ~ plan"]},
    }
    fits = {name: partial(bm.fit, name, data=data, seed=1, **call) for name, call in calls.items()}
    stars, times, spent = (fit() for fit in fits.values())
    csv, saved, page = (str(Path(folder, name)) for name in ("b.csv", "b.nc", "b.html"))
    data.to_csv(csv, index=False)
    times.save(saved)

    def plot(fit, kind):
        return lambda: afresh(fit).plot(kind).savefig(io.BytesIO()) or plt.close("all")

    plots = {
        **dict.fromkeys(("curve", "coefficients", "effects", "group_effects", "ppc"), stars),
        **dict.fromkeys(("smooths", "residuals"), spent),
        "calibration": stars,
        "survival": times,
    }
    commands = {"predict": [csv], "averages": ["--at", "plan"], "contrast": ["b", "a"]}
    commands |= dict.fromkeys(("effects", "best", "ratios", "r2"), ()) | {"compare": [page + ".nc"]}
    times.save(page + ".nc")
    return {
        **{f"fit, {name}": fit for name, fit in fits.items()},
        "validate, ordinal": lambda: afresh(stars).validate(),
        "validate, smooth": lambda: afresh(spent).validate(),
        "print": lambda: str(afresh(stars)),
        "predict, ordinal": lambda: stars.predict(data),
        "average_predictions": lambda: stars.average_predictions(at="plan"),
        "average_effects, ordinal": stars.average_effects,
        "average_effects, smooth": spent.average_effects,
        "contrast, levels": lambda: spent.contrast("b", "a"),
        "best, levels": spent.best,
        "survival": lambda: times.survival(data[:100], [6, 12, 24]),
        "ratios": times.ratios,
        "r2": spent.r2,
        "loo, ordinal": lambda: afresh(stars).loo(),
        "kfold": lambda: afresh(times).kfold(10),
        "complete": lambda: afresh(times).complete(),
        "predictive_check, times": times.predictive_check,
        **{f"plot, {kind}": plot(fit, kind) for kind, fit in plots.items()},
        "report, ordinal": lambda: afresh(stars).report(page),
        "report, times": lambda: afresh(times).report(page),
        **{f"command: {name}": partial(cli, name, saved, *rest) for name, rest in commands.items()},
    }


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
        "loo": lambda: afresh(fit).loo(),
        "compare": lambda: bm.compare({"line": afresh(fit), "flat": afresh(simple)}),
        "plot": lambda: plt.close(fit.plot()),
        "report": lambda: fit.report(Path(folder, "a.html")),
        "save": lambda: pooled.save(saved),
        "load": lambda: bm.load(saved),
        "command: exact --by": lambda: cli("exact", "poisson", csv, "--y", "y", "--by", "g"),
        "command: fit": lambda: cli("fit", "poisson_regression", csv, "--formula", "y ~ x"),
        "command: report": lambda: cli("report", saved),
    }


def main(sets=(jobs, findings)):
    plt.switch_backend("Agg")
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        print(f"{'':26}{'1,500 rows':>12}{'15,000 rows':>13}")
        for make in sets:
            usual, tenfold = make(1, small), make(10, large)
            for name, job in usual.items():
                # A short job may be mostly imports, and is timed again.
                seconds = first if (first := timed(job)[0]) > 3 else timed(job)[0]
                print(f"{name:26}{seconds:12.3f}{timed(tenfold[name])[0]:13.3f}", flush=True)

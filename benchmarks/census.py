"""Do multilevel models fit at default settings, and agree with lme4?

Run as ``python -m benchmarks.census [published] [held_back] [generated]``. lme4 is used if Rscript
has it.
"""

import re
import sys
from collections import Counter

import numpy as np
import pandas as pd

import bayes_models as bm
from benchmarks.peers import in_r, r_has
from benchmarks.real_models import FIRST_FITS, HELD_BACK, LARGER, MIXED
from benchmarks.simulated import FAMILIES, outcomes, with_outcome
from benchmarks.timing import timed

#: The sampler was tuned on lower seeds.
SEEDS = range(2000, 2200)
#: Each kind of design: its group terms, and the least and most rows.
DESIGNS = {
    "nested": ("(1 | a/b/c)", 100, 1500),
    "crossed": ("(1 | a) + (1 | p) + (1 | q)", 100, 1500),
    "nested and crossed": ("(1 + x | a) + (1 | a:b) + (1 | p)", 150, 1500),
    "correlated": ("(1 + x + z | p)", 150, 1000),
    "one effect for each row": ("(1 | a) + (1 | row)", 60, 400),
    "an sd near zero": ("(1 + x | a) + (1 | p)", 60, 1000),
    "three or four groups": ("(1 | few) + (0 + x | few)", 20, 600),
    "one or two binary rows in each group": ("(1 | pair)", 100, 1000),
}


def generated(seed):
    """A kind of design, a model and its arguments. The sds run from 0.1 to 1.5."""
    rng, kind = np.random.default_rng(seed), list(DESIGNS)[seed % len(DESIGNS)]
    terms, least, most = DESIGNS[kind]
    n, model = int(np.exp(rng.uniform(*np.log([least, most])))), rng.choice(FAMILIES)
    model = {"one effect for each row": "poisson_regression"}.get(kind, model)
    model = "logistic" if "binary" in kind else model

    def labels(count):
        return rng.choice(count, n, p=rng.dirichlet(np.full(count, 3.0)))

    data = pd.DataFrame({"x": rng.normal(size=n), "z": rng.random(n) < 0.4, "row": np.arange(n)})
    counts = {"a": (5, 25), "b": (2, 5), "c": (2, 4), "p": (8, 50), "q": (4, 12), "few": (3, 5)}
    data = data.assign(**{name: labels(rng.integers(*ends)) for name, ends in counts.items()})
    data["pair"] = np.cumsum(data["row"] % 2 | (rng.random(n) < 0.4))
    eta = rng.normal(0, 0.7) + rng.normal(0, 0.4) * data["x"] + 0.3 * data["z"]
    for columns, factors in re.findall(
        r"\((.*?) \| (.*?)\)", terms.replace("a/b/c", "a) (1 | a:b) (1 | a:b:c")
    ):
        index = data.groupby(factors.split(":")).ngroup()
        for column in columns.removeprefix("0 + ").split(" + "):
            sd = np.exp(rng.uniform(*np.log([0.1, 1.5]))) * (1 if column == "1" else 0.5)
            sd *= 1e-3 if "zero" in kind else 1
            eta += rng.normal(0, sd, index.max() + 1)[index] * (
                1 if column == "1" else data[column]
            )
    unit = 10.0 ** rng.integers(-3, 4)
    log_sigma = np.log(rng.choice([0.2, 1])) if "linear" in model else 0.0
    drawn = outcomes(rng, model, eta.to_numpy(), unit, second=log_sigma)
    data["x"] = data["x"] * 10.0 ** rng.integers(-1, 3) + (
        0 if "few" in terms else rng.choice([0, 2000])
    )
    return kind, str(model), {"formula": f"y ~ x + z + {terms}", **with_outcome(data, drawn)}


def attempt(model, arguments, tally):
    """The fit, also if it cannot be trusted, and a line about it."""

    def fitted():
        try:
            return bm.fit(model, seed=1, **arguments)
        except bm.ConvergenceError as error:
            return error.fit

    seconds, fit = timed(fitted)
    if fit is None:
        tally["fits"] += 1
        return None, f"{seconds:6.1f} s, no run got through its warm-up"
    found = fit.diagnostics
    tally.update({"fits": 1, "clean": found.ok, "at once": found.ok and found.attempts == 1})
    line = f"{seconds:6.1f} s, {found.attempts} attempts, ESS {found.min_ess:5.0f}"
    return fit, " ".join([line, *found.problems])


def _plain(name):
    """Our label or R's, without the brackets and the order in which they differ."""
    parts = re.split(r"[:|]", re.sub(r"\[T\.|[\[\]() ]|^sd", "", name.replace("**", "^")))
    return name.startswith("sd("), *sorted(parts)


def against_lme4(fit, theirs):
    """The largest gap in a coefficient, in lme4's standard errors, and the sds whose estimate by
    lme4 is outside the central 99% of the posterior. An estimate of zero has no such place.
    """
    ours = {
        _plain(label): label
        for label in fit.labels
        if "]" not in label.rpartition("|")[2] or "|" not in label
    }
    gap, outside = 0.0, []
    for name, row in theirs.iterrows():
        draws = fit.draws(ours[_plain(name)])
        if np.isfinite(row["error"]):
            gap = max(gap, abs(draws.mean() - row["value"]) / row["error"])
        elif (
            row["value"] > 1e-2 * draws.std() and not 0.005 < (draws < row["value"]).mean() < 0.995
        ):
            outside.append(name)
    return gap, outside


def published(models):
    tally = Counter()
    answers = (
        in_r("lme4", [(real, 1) for real in models]) if r_has("lme4") else [None] * len(models)
    )
    for real, theirs in zip(models, answers, strict=True):
        fit, line = attempt(real.model, real.arguments(real.data()), tally)
        seconds, validation = timed(fit.validate)
        tally[validation.verdict] += 1
        line += f"; {validation.verdict} in {seconds:.1f} s"
        if theirs is not None:
            gap, outside = against_lme4(fit, theirs)
            tally["agree with lme4"] += gap < 0.5 and not outside
            line += (
                f"; {gap:.2f} errors from lme4 ({theirs['seconds'].iloc[0]:.1f} s) {outside or ''}"
            )
        print(f"{real.name:14}{line}", flush=True)
    return tally


def designs(seeds, log=print):
    tally = Counter()
    for seed in seeds:
        kind, model, arguments = generated(seed)
        fit, line = attempt(model, arguments, tally)
        if fit is None or fit.diagnostics.attempts > 1 or not fit.diagnostics.ok:
            log(f"{seed} {kind}, {model}: {line}", flush=True)
    return tally


PARTS = {
    "published": lambda: published([*FIRST_FITS[3:], *LARGER, *MIXED]),
    "held_back": lambda: published(HELD_BACK),
    "generated": lambda: designs(SEEDS),
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        print(f"\n## {part}")
        print(dict(PARTS[part]()))

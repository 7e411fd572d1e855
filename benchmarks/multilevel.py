"""Warm efficiency on ten real regressions, beside the better of Bambi and rstanarm.

A peer that takes over a minute is run on one seed only, and one that takes over ten is stopped.
"""

import json
import statistics
import sys

from benchmarks.peers import by_bambi, by_us, in_r, r_has, run_until
from benchmarks.real_models import FIRST_FITS, LARGER
from benchmarks.timing import SEEDS, efficiency, least_ess, show, timed

MODELS = {real.name: real for real in [*FIRST_FITS, *LARGER]}
SLOW, LONGEST = 60, 600


def bambi_in_this_process(name):
    real = MODELS[name]
    data = real.data()
    by_bambi(real, data, 0, draws=4, tune=1)
    for seed in SEEDS:
        seconds, tree = timed(by_bambi, real, data, seed)
        print(json.dumps([least_ess(tree), seconds]), flush=True)
        if seconds > SLOW:
            break


def bambi(real):
    """Each finished run's ESS and seconds."""
    code = f"from {__spec__.name} import bambi_in_this_process as run; run({real.name!r})"
    printed = run_until([sys.executable, "-c", code], LONGEST + SLOW)
    return [json.loads(line) for line in printed.splitlines() if line.startswith("[")]


def rstanarm(real):
    runs = []
    for seed in SEEDS if r_has("rstanarm") else ():
        found = in_r("rstanarm", [(real, seed)], LONGEST)
        runs += [list(each.loc["ess", ["value", "seconds"]]) for each in found]
        if not found or runs[-1][1] > SLOW:
            break
    return runs


def compare(real, peers=(bambi, rstanarm)):
    data = real.data()
    by_us(real, data, 0)
    rate, seconds = efficiency(lambda seed: by_us(real, data, seed).idata)
    rates, notes = [], [f"{seconds:.3g} s"]
    for peer in peers:
        if runs := peer(real):
            rates.append(statistics.median(ess / took for ess, took in runs))
            took = statistics.median(took for _, took in runs)
            notes.append(f"{peer.__name__} {rates[-1]:.3g} ESS/s in {took:.3g} s")
        else:
            notes.append(f"{peer.__name__} gave nothing")
    show(real.name, rate, max(rates, default=float("nan")), "ESS/s", "; ".join(notes))


def main():
    for real in MODELS.values():
        compare(real)

"""The further families and terms beside their peers, on real data, on many rows and at first use.

Run as ``python -m benchmarks.families [real] [large] [first] [NAME ...]``. Both sides take four
chains of equal length, and no further seed once ten seconds are spent. A peer that is stopped at
the limit gets a bound: its rate had it finished just then, with independent draws.
"""

import argparse
import logging
import multiprocessing
import statistics
import sys
import warnings

from benchmarks.family_cases import REAL, simulated
from benchmarks.simulated import FURTHER_FAMILIES
from benchmarks.timing import SEEDS, command_time, empty_caches, least_ess, show, timed

SECTIONS = ("real", "large", "first")
ROWS, ROWS_AT_FIRST_USE = 50_000, 500
ENOUGH_SECONDS, LONGEST_COMPILE = 10, 120
#: A peer is not stopped while it could still come within this ratio of us.
LEAST_BOUND = 15


def ours(case, data, seed, draws):
    import bayes_models as bm

    call = {"formula": case.formula, "data": data, **case.inputs}
    return bm.fit(case.model, seed=seed, draws=draws, **call).idata


def case_of(name, rows):
    return REAL.get(name) or simulated(rows)[name]


def runs(fit, case, data, draws, starting=lambda: None):
    """For each seed, the least ESS of any parameter, and the seconds."""
    spent = 0
    for seed in SEEDS:
        starting()
        seconds, tree = timed(fit, case, data, seed, draws)
        parameters = tree["posterior"].to_dataset().drop_dims("__obs__", errors="ignore")
        yield least_ess(parameters), seconds
        if (spent := spent + seconds) > ENOUGH_SECONDS:
            return


def _quiet():
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)


def _serve_peer(name, rows, draws, pipe):
    """Send None as each run starts, and then its result."""
    _quiet()
    case = case_of(name, rows)
    data = case.data()
    case.peer(case, data, 0, 4, tune=1)
    for run in runs(case.peer, case, data, draws, lambda: pipe.send(None)):
        pipe.send(run)


def peer_runs(name, rows, draws, limit):
    """The runs that end within the limit, in a process that can be stopped."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["bambi", "nutpie"])
    mine, theirs = context.Pipe(duplex=False)
    process = context.Process(target=_serve_peer, args=(name, rows, draws, theirs))
    process.start()
    theirs.close()
    found = []
    try:
        if not mine.poll(LONGEST_COMPILE):
            raise TimeoutError(f"Its peer had not started after {LONGEST_COMPILE} s.")
        while mine.recv() is None and mine.poll(limit):
            found.append(mine.recv())
    except EOFError:
        process.join()
        if process.exitcode:
            raise RuntimeError(f"The peer of {name} failed.") from None
    finally:
        process.kill()
    return found


def _medians(found):
    """Of ESS per second, and of seconds."""
    rates, seconds = zip(*((ess / took, took) for ess, took in found), strict=True)
    return statistics.median(rates), statistics.median(seconds)


def compare(name, rows, draws, limit):
    case = case_of(name, rows)
    if (data := case.data()) is None:
        print(f"{name}: set BAYES_MODELS_REFERENCE_DATA to the folder of public data sets")
        return
    ours(case, data[:2000], 0, 100)
    rate, seconds = _medians(runs(ours, case, data, draws))
    limit = max(limit, round(LEAST_BOUND * 4 * draws / rate))
    if found := peer_runs(name, rows, draws, limit):
        theirs, took = _medians(found)
        note = f"{took:.3g} s"
    else:
        theirs, note = 4 * draws / limit, f"over {limit:g} s, so the ratio is a lower bound"
    note = f"{seconds:.3g} s vs {case.peer.name} {note}"
    show(f"{name} ({len(data):,})", rate, theirs, "ESS/s", note)


def fit_once(name, by_peer, draws):
    _quiet()
    case = case_of(name, ROWS_AT_FIRST_USE)
    (case.peer if by_peer else ours)(case, case.data(), 1, draws)


def first_use(name, draws):
    """A whole new process with empty caches, imports included."""
    seconds = []
    for by_peer in (False, True):
        code = f"from benchmarks.families import fit_once; fit_once({name!r}, {by_peer}, {draws})"
        with empty_caches() as caches:
            seconds.append(command_time([sys.executable, "-c", code], **caches)[0])
    show(f"first use of {name}", *seconds)


def main(chosen=(), rows=ROWS, draws=1000, limit=20):
    """``chosen`` holds sections and names of cases. None of either means all."""
    names = {"real": REAL, "large": simulated(rows), "first": FURTHER_FAMILIES}
    known = [*SECTIONS, *REAL, *names["large"]]
    if not set(chosen) <= set(known):
        sys.exit(f"Choose from {', '.join(known)}.")
    cases = set(chosen) - set(SECTIONS)
    for section in [each for each in chosen if each in SECTIONS] or SECTIONS:
        print(f"# {section}", flush=True)
        for name in (each for each in names[section] if each in cases or not cases):
            try:
                if section == "first":
                    first_use(name, draws)
                else:
                    compare(name, rows, draws, limit)
            except Exception as error:  # One case must not cost the rest of a long run.
                print(f"{name}: {type(error).__name__}: {error}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chosen", nargs="*", help="sections, and names of cases")
    parser.add_argument("--rows", type=int, default=ROWS, help="of the large cases")
    parser.add_argument("--draws", type=int, default=1000, help="in each chain")
    parser.add_argument("--limit", type=float, default=20, help="seconds for one run of a peer")
    _quiet()
    main(**vars(parser.parse_args()))

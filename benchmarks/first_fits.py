"""What an analyst waits for: the first fit of each of seven real models, one after another.

"Cold" is a new process with empty caches. "New formula" follows one fit of each family with only an
intercept. Imports are in the first model's time. rstanarm comes compiled, so it has one time.
"""

import json
import sys

from benchmarks.peers import by_bambi, by_us, in_r, r_has
from benchmarks.real_models import FIRST_FITS
from benchmarks.timing import command_time, empty_caches, show, timed

SIDES = {"us": by_us, "bambi": by_bambi}


def in_this_process(side, family_used):
    from dataclasses import replace

    tables = [real.data() for real in FIRST_FITS]
    if family_used:
        for real, data in zip(FIRST_FITS, tables, strict=True):
            SIDES[side](replace(real, formula=f"{real.outcome} ~ 1"), data, 1)
    pairs = zip(FIRST_FITS, tables, strict=True)
    print(json.dumps([timed(SIDES[side], real, data, 1)[0] for real, data in pairs]))


def in_a_new_process(side, family_used):
    code = f"from {__spec__.name} import in_this_process; in_this_process({side!r}, {family_used})"
    with empty_caches() as caches:
        return json.loads(command_time([sys.executable, "-c", code], **caches)[1].splitlines()[-1])


def main():
    in_stan = {}
    if r_has("rstanarm"):
        found = in_r("rstanarm", [(real, 1) for real in FIRST_FITS])
        in_stan["rstanarm"] = [each["seconds"].iloc[0] for each in found]
    for title, family_used in (("cold", False), ("new formula", True)):
        ours = in_a_new_process("us", family_used)
        peers = {"Bambi": in_a_new_process("bambi", family_used), **in_stan}
        for i, real in enumerate(FIRST_FITS):
            note = ", ".join(f"{name} {seconds[i]:.1f}" for name, seconds in peers.items())
            show(f"{title}: {real.name}", ours[i], min(x[i] for x in peers.values()), note=note)
        note = ", ".join(f"{name} {sum(seconds):.1f}" for name, seconds in peers.items())
        show(f"{title}: all seven", sum(ours), min(map(sum, peers.values())), note=note)

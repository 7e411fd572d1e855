"""The ways of running NUTS on a target, in the order in which they are tried.

    the posterior has          first                      then
    several modes              JUMPING                    JUMPING with shorter steps
    many rows, and is normal   ONE_STEP                   as below
    effects                    EXACT_LONGER or _SHORTER   CAREFUL_WITH_EFFECTS
    one or two dimensions      LEAPFROG                   CAREFUL
    more                       EXACT_NORMAL               CAREFUL

A user's large model also gets UNAIDED, and a small one ends by covering its posterior with several
normal components. "Exact" is of the integrator, which follows the normal part without error.
"""

from collections.abc import Iterator
from dataclasses import replace

from bayes_models.sampling import covering
from bayes_models.sampling.modes import Mode, unit_normal
from bayes_models.sampling.nuts import Effort
from bayes_models.sampling.run import FIRST_TUNE
from bayes_models.sampling.transport import Transport
from bayes_models.targets.target import Target

# nutpie's mindepth would lengthen short trajectories, but it biases the draws (by over 20% in the
# variance at target_accept=0.99). Small models are padded instead: see `transport`.
LEAPFROG = Effort("ordinary steps", FIRST_TUNE)
# The transport leaves a nearly standard normal, whose motion nutpie can integrate exactly. The
# step must then be capped: at pi it would only flip signs.
_EXACT = {"exact_normal_trajectory": True, "max_step_size": 1.5, "maxdepth": 7}
EXACT_NORMAL = Effort("exact steps for the normal part", FIRST_TUNE, _EXACT)
# nutpie's first search for a step ignores the cap, and a step near 2 pi runs to the greatest depth.
EXACT_LONGER = Effort("long exact steps", FIRST_TUNE, {**_EXACT, "maxdepth": 5})
EXACT_SHORTER = Effort("shorter exact steps", FIRST_TUNE, {**_EXACT, "target_accept": 0.95})
# A quarter of an orbit carries a standard normal to an independent draw. NUTS would go on to half
# an orbit: three gradients, for a draw that helps the mean but not the spread or the tails.
ONE_STEP = Effort("one exact step", FIRST_TUNE, {**_EXACT, "max_step_size": 1.6, "maxdepth": 1})
CAREFUL = (
    Effort("shorter steps", 500, {"target_accept": 0.93, "maxdepth": 8}),
    Effort("much shorter steps, thinned", 1000, {"target_accept": 0.99}, thin=3),
)
CAREFUL_WITH_EFFECTS = (
    Effort("ordinary steps, kept short", 400, {"target_accept": 0.99, "maxdepth": 8}),
    Effort("a straight map and the shortest steps", 600, {"target_accept": 0.998}, thin=2),
)
# No step is short enough to smooth a jump between components, so adapting it would never stop.
JUMPING = tuple(
    Effort(
        f"fixed steps of {step}", FIRST_TUNE, {"step_size_adapt_method": step, "maxdepth": 7}, thin
    )
    for step, thin in (("1.0", 1), ("0.3", 3), ("0.1", 7))
)
UNAIDED = Effort("no transport, and a long warm-up", 1500, {"target_accept": 0.9})

#: Below this `Transport.misfit`, long steps do not diverge. Above the second, they may get nowhere.
NEARLY_NORMAL, FAR_FROM_NORMAL = 0.04, 1.0
#: With effects, long steps also need a `Transport.tail_force` below this.
_GENTLE_FORCE = 1.25
#: From this many rows on, a regression's gradients are most of its time.
_MANY_ROWS = 2000
#: `ONE_STEP` needs the misfit in all dimensions together, and the tail force, to be below these.
_WHOLE_MISFIT, _SLIGHT_FORCE = 0.15, 0.6


def strategies(target: Target, modes: list[Mode]) -> Iterator[tuple[Transport, Effort]]:
    """At most four, each more careful than the one before."""
    has_effects = target.shared < target.dimension
    small = 1 < target.dimension <= covering.MOST_DIMENSIONS and not has_effects
    awkward = small and (len(modes) > 1 or len(target.first_guesses()) > 1)
    transport = Transport(target, covering.cover(target, modes) if awkward else modes)
    if transport.jumps:
        yield from ((transport, effort) for effort in JUMPING)
    elif has_effects:
        yield transport, _first_effort(transport)
        yield transport, CAREFUL_WITH_EFFECTS[0]
        # A spline is fitted along one line, and can steepen a wall that lies off that line.
        yield Transport(target, modes, bend=False), CAREFUL_WITH_EFFECTS[1]
    else:
        yield transport, _first_effort(transport)
        yield transport, CAREFUL[0]
        if not small and target.problem.design is None:
            # A builder's own latent vector can have its mode at the tip of a funnel.
            blank = unit_normal(target)
            yield Transport(target, [replace(blank, log_density=0.0)], bend=False), UNAIDED
        yield transport, CAREFUL[1]
        if small and not awkward:
            yield Transport(target, covering.cover(target, modes)), JUMPING[-1]


def _first_effort(transport: Transport) -> Effort:
    """The cheapest that is likely to do, for a posterior with one mode."""
    target, problem = transport.target, transport.target.problem
    if (
        problem.design
        and problem.rows.count >= _MANY_ROWS
        and transport.misfit * transport.dimension**0.5 < _WHOLE_MISFIT
        and transport.tail_force < _SLIGHT_FORCE
    ):
        return ONE_STEP
    if target.shared < target.dimension:
        gentle = transport.misfit < NEARLY_NORMAL and transport.tail_force < _GENTLE_FORCE
        return EXACT_LONGER if gentle else EXACT_SHORTER
    return LEAPFROG if target.dimension <= 2 else EXACT_NORMAL

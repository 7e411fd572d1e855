"""From a problem to a diagnosed run, with another strategy each time that a run is poor."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from bayes_models.errors import ConvergenceError
from bayes_models.inputs.settings import MOST_VALUES
from bayes_models.problem import Problem
from bayes_models.sampling import covering
from bayes_models.sampling.diagnostics import diagnose
from bayes_models.sampling.modes import Mode, find_modes, unit_normal
from bayes_models.sampling.nuts import Effort, run_nuts
from bayes_models.sampling.probes import NO_PROBES, probe
from bayes_models.sampling.run import Run, Settings
from bayes_models.sampling.transport import Transport
from bayes_models.targets.choice import target_of
from bayes_models.targets.target import Target

logger = logging.getLogger("bayes_models")

# nutpie's mindepth would lengthen short trajectories, but it biases the draws (by over 20% in the
# variance at target_accept=0.99). Small models are padded instead: see `transport`.
LEAPFROG = Effort("ordinary steps", 150)
# The transport leaves a nearly standard normal, whose motion nutpie can integrate exactly. The
# step must then be capped: at pi it would only flip signs.
EXACT_NORMAL = Effort(
    "exact steps for the normal part",
    150,
    {"exact_normal_trajectory": True, "max_step_size": 1.5, "maxdepth": 7},
)
CAREFUL = (
    Effort("shorter steps", 500, {"target_accept": 0.93, "maxdepth": 8}),
    Effort("much shorter steps, thinned", 1000, {"target_accept": 0.99}, thin=3),
)
# No step is short enough to smooth a jump between components, so adapting it would never stop.
JUMPING = tuple(
    Effort(f"fixed steps of {step}", 150, {"step_size_adapt_method": step, "maxdepth": 7}, thin)
    for step, thin in (("0.8", 1), ("0.3", 3), ("0.1", 7))
)
UNAIDED = Effort("no transport, and a long warm-up", 1500, {"target_accept": 0.9})


def sample(
    problem: Problem,
    settings: Settings,
    seed: np.random.SeedSequence,
    report: Callable[[float], None] = lambda done: None,
    *,
    probes: bool = True,
) -> Run:
    """Sample a problem without ``by=``. ``report`` hears what share of a run is done."""
    with np.errstate(all="ignore"):
        target = target_of(problem)
        modes = find_modes(target)
        if not modes:
            raise ConvergenceError(
                "The posterior density is zero wherever it was tried. Check that the priors allow "
                "values that could have given these data."
            )
        *seeds, last_seed = seed.generate_state(5, np.uint64).tolist()
        tried: list[tuple[Run, Transport]] = []
        for each_seed, (transport, effort) in zip(
            seeds, _attempts(target, modes, settings), strict=False
        ):
            if tried and settings.values_held(target.outputs.width, effort.thin) > MOST_VALUES:
                break
            if tried:
                found = tried[-1][0].diagnostics.problems[0]
                logger.info("%s Trying again with %s.", found, effort.description)
            run, improvable = _run(transport, settings, effort, each_seed, report)
            tried.append((run, transport))
            if not improvable:
                break
        if improvable:
            run, transport = min(reversed(tried), key=lambda each: _badness(each[0]))
        run = replace(
            run,
            diagnostics=replace(run.diagnostics, attempts=len(tried)),
            probes=probe(transport) if probes else NO_PROBES,
        )
        return _with_recovered(target, run, np.random.default_rng(last_seed))


def _attempts(
    target: Target, modes: list[Mode], settings: Settings
) -> Iterator[tuple[Transport, Effort]]:
    """Ever more careful ways to run. With ``tune`` given there is only the first."""
    small = 1 < target.dimension <= covering.MOST_DIMENSIONS and target.shared == target.dimension
    awkward = small and (len(modes) > 1 or len(target.first_guesses()) > 1)
    transport = Transport(target, covering.cover(target, modes) if awkward else modes)
    efforts = (
        JUMPING
        if transport.jumps
        else (LEAPFROG if target.dimension <= 2 else EXACT_NORMAL, *CAREFUL)
    )
    if settings.tune is not None:
        yield transport, replace(efforts[0], tune=settings.tune)
        return
    yield from ((transport, effort) for effort in efforts)
    if small and not awkward:
        yield Transport(target, covering.cover(target, modes)), JUMPING[-1]
    elif target.problem.design is None and not small and not transport.jumps:
        # A builder's own latent vector can have its mode at the tip of a funnel.
        blank = replace(unit_normal(target), log_density=modes[0].log_density)
        yield Transport(target, [blank], bend=False), UNAIDED


def _run(
    transport: Transport,
    settings: Settings,
    effort: Effort,
    seed: int,
    report: Callable[[float], None],
) -> tuple[Run, bool]:
    """One run, and whether another could be better."""
    target = transport.target
    outputs, statistics = run_nuts(transport, settings, effort, seed, report)
    draws = dict(target.parameters(outputs))
    logs = {name: each for name, each in target.logs(outputs).items() if np.isfinite(each).all()}
    diagnostics, mixing, improvable = diagnose(target.problem, draws | logs, statistics)
    return Run(draws, logs, statistics, mixing, diagnostics, NO_PROBES), improvable


def _badness(run: Run) -> tuple[bool, int, int]:
    found = run.diagnostics
    return not found.trustworthy, len(found.problems), found.divergences


def _with_recovered(target: Target, run: Run, rng: np.random.Generator) -> Run:
    """Add the parameters that NUTS did not move, and put all in the problem's order."""
    parameters, logs = target.problem.parameters, dict(run.unconstrained)
    draws = {**run.draws, **target.recovered(run.draws, rng)}
    for name, parameter in parameters.items():
        if parameter.source in logs:
            logs[name] = parameter.power * logs[parameter.source]
    return replace(run, draws={name: draws[name] for name in parameters}, unconstrained=logs)

"""From a problem to a diagnosed run, with another strategy each time that a run is poor."""

import logging
import time
from dataclasses import dataclass, replace

import numpy as np

from bayes_models.errors import ConvergenceError
from bayes_models.problem import Problem
from bayes_models.sampling.diagnostics import diagnose
from bayes_models.sampling.modes import find_modes
from bayes_models.sampling.nuts import Effort, run_nuts
from bayes_models.sampling.probes import NO_PROBES, probe
from bayes_models.sampling.run import MOST_HELD, Run, Settings
from bayes_models.sampling.strategies import FAR_FROM_NORMAL, strategies
from bayes_models.sampling.transport import Transport
from bayes_models.targets.choice import target_of
from bayes_models.targets.target import Target

logger = logging.getLogger("bayes_models")
#: A retry is a warning once the fit has taken this many seconds. Before that it is information.
_PATIENCE = 10.0
#: The draws of a trial, which shows whether a whole run is worth making.
_TRIAL_DRAWS = 30
#: Up to this many dimensions, a whole run costs little more than a trial.
_QUICK_DIMENSIONS = 4


@dataclass(frozen=True)
class _Attempt:
    transport: Transport
    run: Run
    #: Whether another strategy could do better.
    improvable: bool


def sample(
    problem: Problem,
    settings: Settings,
    seed: np.random.SeedSequence,
    *,
    probes: bool = True,
) -> Run:
    """Sample a problem without ``by=``."""
    with np.errstate(all="ignore"):
        target = target_of(problem)
        *seeds, last_seed = seed.generate_state(5, np.uint64).tolist()
        attempts, count = _attempts(target, settings, seeds)
        best = min(reversed(attempts), key=_badness)
        run = replace(
            best.run,
            diagnostics=replace(best.run.diagnostics, attempts=count),
            probes=probe(best.transport) if probes else NO_PROBES,
        )
        return _with_recovered(target, run, np.random.default_rng(last_seed))


def _attempts(target: Target, settings: Settings, seeds: list[int]) -> tuple[list[_Attempt], int]:
    """The whole runs made, and the number of strategies tried. With ``tune`` given, that is one."""
    started, modes = time.monotonic(), find_modes(target)
    if not modes:
        raise ConvergenceError(
            "The posterior density is zero wherever it was tried. Check that the priors allow "
            "values that could have given these data."
        )
    attempts: list[_Attempt] = []
    count, trouble = 0, ""
    for seed, (transport, effort) in zip(seeds, strategies(target, modes), strict=False):
        if settings.tune is not None:
            return [_attempt(transport, settings, replace(effort, tune=settings.tune), seed)], 1
        if attempts and settings.values_held(target.outputs.width, effort.thin) > MOST_HELD:
            break
        if trouble:
            level = logging.WARNING if time.monotonic() - started > _PATIENCE else logging.INFO
            logger.log(
                level,
                "%s Trying again with %s.",
                trouble.partition(". ")[0].rstrip(".") + ".",
                effort.description,
            )
        count += 1
        slow = target.dimension > _QUICK_DIMENSIONS
        doubtful = slow and (trouble or transport.misfit > FAR_FROM_NORMAL)
        if doubtful and (hopeless := _trial(transport, settings, effort, seed)):
            trouble = hopeless
            continue
        attempts.append(_attempt(transport, settings, effort, seed))
        if not attempts[-1].improvable:
            break
        trouble = attempts[-1].run.diagnostics.problems[0]
    if not attempts:
        raise ConvergenceError(
            f"None of {count} ways of sampling got through its warm-up. {trouble} More draws would "
            "not help: the posterior has a funnel or a wall that NUTS cannot cross. Simplify the "
            "model, or give its scales narrower priors. With tune=1000 the draws are made anyway."
        )
    return attempts, count


def _trial(transport: Transport, settings: Settings, effort: Effort, seed: int) -> str:
    """Why a whole run would be hopeless, from a short warm-up and a few draws; else nothing."""
    short = replace(effort, tune=min(effort.tune, 200), thin=1)
    outputs, statistics = run_nuts(transport, replace(settings, draws=_TRIAL_DRAWS), short, seed)
    if not np.ptp(outputs, axis=1).any(axis=1).all():
        return "A chain froze in the warm-up."
    if statistics["diverging"].mean() > 0.5:
        return "Most trajectories diverged in the warm-up."
    if statistics["reached_max_treedepth"].mean() > 0.9 and not transport.jumps:
        return "The steps became too short to cross the posterior."
    return ""


def _attempt(
    transport: Transport,
    settings: Settings,
    effort: Effort,
    seed: int,
) -> _Attempt:
    target = transport.target
    outputs, statistics = run_nuts(transport, settings, effort, seed)
    draws = dict(target.parameters(outputs))
    logs = {n: x for n, x in target.unconstrained(outputs).items() if np.isfinite(x).all()}
    diagnostics, mixing, improvable = diagnose(target.problem, draws | logs, statistics)
    return _Attempt(
        transport, Run(draws, logs, statistics, mixing, diagnostics, NO_PROBES), improvable
    )


def _badness(attempt: _Attempt) -> tuple[bool, bool, int, int]:
    found = attempt.run.diagnostics
    return attempt.improvable, not found.trustworthy, len(found.problems), found.divergences


def _with_recovered(target: Target, run: Run, rng: np.random.Generator) -> Run:
    """Add the parameters that NUTS did not move, and put all in the problem's order."""
    parameters, logs = target.problem.parameters, dict(run.unconstrained)
    draws = {**run.draws, **target.recovered(run.draws, rng)}
    for name, parameter in parameters.items():
        if parameter.source in logs:
            logs[name] = parameter.power * logs[parameter.source]
    return replace(run, draws={name: draws[name] for name in parameters}, unconstrained=logs)

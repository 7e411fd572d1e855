"""From a problem to a diagnosed run, trying harder if the first run is poor."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from bayes_models.builders.shared.plan import make_plan
from bayes_models.errors import ConvergenceError
from bayes_models.inputs.settings import MOST_VALUES
from bayes_models.problem import Problem
from bayes_models.sampling import mixture
from bayes_models.sampling.diagnostics import diagnose, mixing_of
from bayes_models.sampling.kernel import Kernel
from bayes_models.sampling.modes import Mode, find_modes, first_guesses
from bayes_models.sampling.nuts import Effort, run_nuts
from bayes_models.sampling.probes import NO_PROBES, probe
from bayes_models.sampling.run import Run, Settings
from bayes_models.sampling.transport import Transport, fit_transport

# nutpie's mindepth would lengthen short trajectories, but it biases the draws (by over 20% in the
# variance at target_accept=0.99). Small models are padded instead: see `transport`.
_PLAIN = Effort(150)
# The transport leaves a nearly standard normal, whose motion nutpie can integrate exactly. The
# step must then be capped: at pi it would only flip signs.
_EXACT = Effort(150, {"exact_normal_trajectory": True, "max_step_size": 1.5})
_RETRIES = (Effort(500, {"target_accept": 0.93}), Effort(1000, {"target_accept": 0.99}, thin=3))
# No step is short enough to smooth a jump between charts, so adapting it would never stop.
_JUMPING = tuple(
    Effort(150, {"step_size_adapt_method": step, "maxdepth": 7}, thin)
    for step, thin in (("0.8", 1), ("0.3", 3), ("0.1", 7))
)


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
        kernel = Kernel(make_plan(problem))
        modes = find_modes(kernel)
        if not modes:
            raise ConvergenceError(
                "The posterior density is zero wherever it was tried. Check that the priors allow "
                "values that could have given these data."
            )
        probed = probe(kernel, modes) if probes else NO_PROBES
        *seeds, last_seed = seed.generate_state(len(_RETRIES) + 3, np.uint64).tolist()
        runs: list[Run] = []
        for (transport, effort), each_seed in zip(
            _attempts(kernel, modes, settings), seeds, strict=False
        ):
            if runs and effort.thin * settings.draws * settings.chains * kernel.width > MOST_VALUES:
                break
            outputs, statistics = run_nuts(transport, settings, effort, each_seed, report)
            draws = kernel.named(outputs)
            logs = {name: outputs[..., at] for name, at in kernel.log_columns.items()}
            logs = {name: each for name, each in logs.items() if np.isfinite(each).all()}
            mixing = {name: mixing_of((draws | logs)[name]) for name in problem.sampled}
            diagnostics, improvable = diagnose(problem, draws | logs, mixing, statistics)
            runs.append(Run(draws, logs, statistics, mixing, diagnostics, probed))
            if not improvable or (transport.jumps and _futile(problem, runs)):
                break
        run = min(reversed(runs), key=_badness) if improvable else runs[-1]
        return _completed(problem, kernel, run, len(runs), np.random.default_rng(last_seed))


def _attempts(
    kernel: Kernel, modes: list[Mode], settings: Settings
) -> Iterator[tuple[Transport, Effort]]:
    """Ever more careful ways to run. With ``tune`` given there is only the first."""
    coverable = 1 < kernel.dimension <= mixture.MOST_DIMENSIONS and not kernel.local
    awkward = coverable and (len(modes) > 1 or len(first_guesses(kernel)) > 1)
    transport = fit_transport(kernel, mixture.cover(kernel, modes) if awkward else modes)
    first = _JUMPING[0] if transport.jumps else _PLAIN if kernel.dimension <= 2 else _EXACT
    yield transport, first if settings.tune is None else replace(first, tune=settings.tune)
    if settings.tune is None:
        yield transport, _JUMPING[1] if transport.jumps else _RETRIES[0]
        yield transport, _JUMPING[2] if transport.jumps else _RETRIES[1]
        if coverable and not awkward:
            yield fit_transport(kernel, mixture.cover(kernel, modes)), _JUMPING[2]


def _futile(problem: Problem, runs: list[Run]) -> bool:
    """Whether shorter steps left as many divergences, where the next try would be slow.

    Those come from jumps onto a wall of the density, which no step size avoids.
    """
    if len(runs) < 2 or problem.rows.count < 2000:
        return False
    before, last = (run.diagnostics for run in runs[-2:])
    return len(last.problems) == 1 and 0 < before.divergences <= last.divergences


def _badness(run: Run) -> tuple[bool, int, int]:
    found = run.diagnostics
    return not found.trustworthy, len(found.problems), found.divergences


def _completed(
    problem: Problem, kernel: Kernel, run: Run, attempts: int, rng: np.random.Generator
) -> Run:
    """Add the parameters that NUTS did not move."""
    draws, logs = dict(run.draws), dict(run.unconstrained)
    if any(parameter.role == "recovered" for parameter in problem.parameters.values()):
        draws |= problem.spec.builder.recover(kernel.numbers, draws, rng)
    for name, parameter in problem.parameters.items():
        if parameter.source in logs:
            logs[name] = parameter.power * logs[parameter.source]
    draws = {name: draws[name] for name in problem.parameters}
    return replace(
        run,
        draws=draws,
        unconstrained=logs,
        diagnostics=replace(run.diagnostics, attempts=attempts),
    )

"""From a problem to a diagnosed run, trying harder if the first run is poor."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bayes_models.builders.shared.plan import make_plan
from bayes_models.errors import ConvergenceError
from bayes_models.problem import Problem
from bayes_models.sampling.diagnostics import diagnose, mixing_of
from bayes_models.sampling.kernel import Kernel
from bayes_models.sampling.modes import find_modes
from bayes_models.sampling.nuts import Effort, run_nuts
from bayes_models.sampling.probes import NO_PROBES, probe
from bayes_models.sampling.run import Run, Settings
from bayes_models.sampling.transport import fit_transport

# In one or two dimensions NUTS turns back after a step or two, and successive draws stay alike.
_SMALL = Effort(150, {"mindepth": 2})
# The transport leaves a nearly standard normal, whose motion nutpie can integrate exactly. The
# step must then be capped: at pi it would only flip signs.
_LARGE = Effort(150, {"exact_normal_trajectory": True, "max_step_size": 1.3})
_RETRIES = (
    Effort(500, {"target_accept": 0.93, "mindepth": 2}),
    Effort(1000, {"target_accept": 0.99, "mindepth": 2}, thin=3),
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
        transport = fit_transport(kernel, modes)
        probed = probe(kernel, modes) if probes else NO_PROBES
        first = _SMALL if transport.dimension <= 2 else _LARGE
        efforts = (
            [first, *_RETRIES] if settings.tune is None else [replace(first, tune=settings.tune)]
        )
        *seeds, last_seed = seed.generate_state(len(_RETRIES) + 2, np.uint64).tolist()

        runs = []
        for effort, each_seed in zip(efforts, seeds, strict=False):
            outputs, statistics = run_nuts(transport, settings, effort, each_seed, report)
            draws = kernel.named(outputs)
            logs = {name: outputs[..., at] for name, at in kernel.log_columns.items()}
            logs = {name: each for name, each in logs.items() if np.isfinite(each).all()}
            mixing = {name: mixing_of((draws | logs)[name]) for name in problem.sampled}
            diagnostics, improvable = diagnose(problem, draws | logs, mixing, statistics)
            runs.append(Run(draws, logs, statistics, mixing, diagnostics, probed))
            if not improvable:
                break
        run = runs[-1] if not improvable else min(reversed(runs), key=_badness)
        return _completed(problem, kernel, run, len(runs), np.random.default_rng(last_seed))


def _badness(run: Run) -> tuple[bool, int]:
    return not run.diagnostics.trustworthy, len(run.diagnostics.problems)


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

"""The tests that every registry entry inherits. Run them on your own with `check_model`."""

import tempfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bayes_models.api.calibrate import calibrate
from bayes_models.api.fit import build, fit
from bayes_models.api.fitted import Fit, load
from bayes_models.errors import RegistryError
from bayes_models.parameters import variable_name
from bayes_models.problem.streaming import merged, reduced_now, reduces
from bayes_models.reference import density, solving
from bayes_models.reference.integration.quadrature import by_quadrature, can_integrate
from bayes_models.registry import lookup
from bayes_models.sampling.run import Settings
from bayes_models.sampling.sampler import sample
from bayes_models.validation.result import Validation

type Call = Mapping[str, Any]

CHECKS: dict[str, Callable[[Fit, Call], None]] = {}


def check_model(model: str, **arguments: Any) -> list[str]:
    """Run every inherited test on a registered model, and return their names.

    ``arguments`` are data, inputs and proper priors, as for `bm.fit`. By default they come from
    the entry's ``example``.

    Raises
    ------
    AssertionError
        Listing each test that failed.
    """
    call = arguments or example_call(model)
    fitted = fit(model, seed=1, **call)
    failures = []
    for name, check in CHECKS.items():
        try:
            check(fitted, call)
        except AssertionError as error:
            failures.append(f"{name}: {error}")
    if failures:
        raise AssertionError(
            "\n".join([f"{model} fails {len(failures)} of {len(CHECKS)} checks", *failures])
        )
    return list(CHECKS)


def example_call(model: str) -> Call:
    """The arguments of `bm.fit` for an entry's example."""
    example = lookup(model).example
    if "inputs" not in example:
        raise RegistryError(f"{model!r} has no example. Add one, or pass inputs and priors.")
    return {**example["inputs"], "data": example.get("data"), "priors": example.get("priors")}


def confirmed_validation(fitted: Fit, call: Call) -> tuple[Validation, bool]:
    """A validation for use on many models at once, and whether it took a second run.

    About one correct fit in a thousand fails by chance. So an alarm from the draws alone is put to
    an independent run of four times the length, in which a real error stands out twice as far.
    """
    found = fitted.validate()
    if found.verdict != "fail" or found.density == "fail":
        return found, False
    draws = 4 * fitted.runs[0].stats["diverging"].shape[1]
    return fit(fitted.model, seed=fitted.seed + 1, draws=draws, **call).validate(), True


def _check(function: Callable[[Fit, Call], None]) -> Callable[[Fit, Call], None]:
    CHECKS[function.__name__] = function
    return function


def _require(holds: Any, message: object) -> None:
    if not holds:
        raise AssertionError(message)


def _some_draws(fitted: Fit) -> dict[str, Any]:
    return {name: each[0, :20] for name, each in fitted.runs[0].draws.items()}


@_check
def converges(fitted: Fit, call: Call) -> None:
    """The diagnostics find nothing."""
    _require(fitted.diagnostics.ok, fitted.diagnostics)


@_check
def validates(fitted: Fit, call: Call) -> None:
    """The density matches the reference's, and so do the draws where there is a reference."""
    found, _ = confirmed_validation(fitted, call)
    _require(found.density == "pass" and (found or found.reference == "none"), found)


@_check
def repeats(fitted: Fit, call: Call) -> None:
    """The same seed gives the same draws."""
    again, label = fit(fitted.model, seed=fitted.seed, **call), fitted.labels[-1]
    _require(np.array_equal(again.draws(label), fitted.draws(label)), "the draws differ")


@_check
def ignores_row_order(fitted: Fit, call: Call) -> None:
    """Shuffled rows give the density of the rows as they were."""
    problem = fitted.problem
    if not problem.spec.ordered:
        order = np.random.default_rng(0).permutation(problem.rows.count)
        _same_density(fitted, problem.with_rows(problem.rows.take(order)))


@_check
def merges_batches(fitted: Fit, call: Call) -> None:
    """Both sides' merged reductions of two batches are those of all the rows."""
    problem, rows = fitted.problem, fitted.problem.rows
    if reduces(problem.spec):
        whole = reduced_now(problem.spec, rows)[1]
        halves = (
            reduced_now(problem.spec, rows.take(part))
            for part in np.s_[: rows.count // 3, rows.count // 3 :]
        )
        for side, reduction in merged(problem.spec, *halves)[1].items():
            for name, value in reduction.items():
                _require(
                    np.allclose(value, whole[side][name], 1e-10, 0), f"{side} differ in {name}"
                )


def _same_density(fitted: Fit, other: Any) -> None:
    run = sample(other, Settings(draws=10, tune=10, chains=1), np.random.SeedSequence(0))
    found = Fit(fitted.problem, [replace(fitted.runs[0], probes=run.probes)], 0).validate()
    _require(found.density == "pass", found)


@_check
def summary_matches_rows(fitted: Fit, call: Call) -> None:
    """The reference's likelihood from its summary is that of SciPy's distribution on the rows."""
    problem, values = fitted.problem, _some_draws(fitted)
    if not any(parameter.role == "recovered" for parameter in problem.parameters.values()):
        gap = density.log_likelihood(problem, values) - density.log_likelihood(
            problem, values, raw=True
        )
        _require(np.ptp(gap) < 1e-6, f"the difference varies by {np.ptp(gap):.2g}")
    censored = any(each.kind in ("flag", "tally") for each in problem.spec.inputs.values())
    if not censored:
        plain = density.outcome(problem, problem.rows, values).logpdf(
            problem.rows[problem.spec.outcome]
        )
        _require(
            np.allclose(density.pointwise(problem, values), plain), "pointwise is not outcome's"
        )


@_check
def closed_form_matches_quadrature(fitted: Fit, call: Call) -> None:
    """To a millionth of a posterior sd, and in the evidence."""
    problem = fitted.problem
    closed = solving.closed_form(problem)
    if closed is None or not can_integrate(problem):
        return
    numeric, levels = by_quadrature(problem), np.array([0.025, 0.5, 0.975])
    for name, ours in numeric.marginals.items():
        theirs = closed.marginals[name]
        gaps = [*(ours.ppf(levels) - theirs.ppf(levels))]
        gaps += (
            [ours.mean() - theirs.mean(), ours.std() - theirs.std()]
            if theirs.std() < np.inf
            else []
        )
        unit = min(theirs.std(), np.ptp(theirs.ppf(levels)))
        _require(
            np.abs(gaps).max() < 1e-6 * unit, f"{name} is off by {np.abs(gaps).max() / unit:.1g} sd"
        )
    if closed.log_integral is not None and all(prior.proper for prior in problem.priors.values()):
        _require(abs(closed.log_integral - numeric.log_integral) < 1e-6, "the evidence differs")


@_check
def builds_plain_model(fitted: Fit, call: Call) -> None:
    """`bm.build` names every sampled parameter."""
    names = build(fitted.model, **call).named_vars
    absent = [name for name in fitted.problem.sampled if variable_name(name) not in names]
    _require(not absent, f"no variable for {absent}")


@_check
def saves_and_predicts(fitted: Fit, call: Call) -> None:
    """A loaded fit summarises and predicts as before."""
    with tempfile.TemporaryDirectory() as folder:
        loaded = load(fitted.save(Path(folder, "fit.nc")))
    _require(loaded.summary().equals(fitted.summary()), "the summaries differ")
    predicted = fitted.predict(kind="outcome")
    _require(np.isfinite(predicted).all(axis=None), "a prediction is not finite")
    _require(loaded.predict(kind="outcome").equals(predicted), "the predictions differ")


@_check
def calibrates(fitted: Fit, call: Call) -> None:
    """A short simulation-based calibration passes."""
    found = calibrate(fitted.model, simulations=60, seed=1, **call)
    _require(found, found)

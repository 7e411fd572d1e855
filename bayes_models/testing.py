"""The tests that every registry entry inherits. Run them on your own with `check_model`."""

import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np

from bayes_models.analysis.comparisons import varying_predictors
from bayes_models.analysis.telling_values import telling_values
from bayes_models.api.calibrate import calibrate
from bayes_models.api.calls import public
from bayes_models.api.fit import build, fit
from bayes_models.api.fitted import Fit, load
from bayes_models.api.preparing import reducers_of
from bayes_models.builders.interface import builder_of
from bayes_models.errors import RegistryError
from bayes_models.outcomes import outcome_of
from bayes_models.parameters import Values, variable_name
from bayes_models.problem.streaming import Reduced
from bayes_models.reference import density, solving
from bayes_models.reference.integration.quadrature import by_quadrature, can_integrate
from bayes_models.reference.interface import reference_of
from bayes_models.registry import lookup
from bayes_models.sampling.run import Settings
from bayes_models.sampling.sampler import sample
from bayes_models.validation.density import density_mismatch
from bayes_models.validation.result import Validation

#: The keyword arguments of `bm.fit`.
type Call = Mapping[str, Any]
type Status = Literal["passed", "skipped"]
#: It raises AssertionError if the model fails it.
type ModelCheck = Callable[[Fit, Call], Status]

CHECKS: dict[str, ModelCheck] = {}


@public("Checking")
def check_model(model: str, **arguments: Any) -> dict[str, Status]:
    """Run every inherited test on a registered model.

    ``arguments`` are data, inputs and proper priors, as for `bm.fit`. By default they come from
    the entry's ``example``.

    Returns
    -------
    By the name of each test, ``"passed"``, or ``"skipped"`` if it does not apply to this model.

    Raises
    ------
    AssertionError
        Listing each test that failed.
    """
    call = arguments or example_call(model)
    fitted = fit(model, seed=1, **call)
    statuses, failures = {}, []
    for name, check in CHECKS.items():
        try:
            statuses[name] = check(fitted, call)
        except AssertionError as error:
            failures.append(f"{name}: {error}")
    if failures:
        raise AssertionError(
            "\n".join([f"{model} fails {len(failures)} of {len(CHECKS)} checks", *failures])
        )
    return statuses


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
    draws = 4 * fitted.draw_shape[1]
    return fit(fitted.model, seed=fitted.seed + 1, draws=draws, **call).validate(), True


def _check(function: ModelCheck) -> ModelCheck:
    CHECKS[function.__name__] = function
    return function


def _require(holds: object, message: object) -> Status:
    if not holds:
        raise AssertionError(message)
    return "passed"


def _some_draws(fitted: Fit) -> Values:
    return {name: each[0, :20] for name, each in fitted.runs[0].draws.items()}


@_check
def converges(fitted: Fit, call: Call) -> Status:
    """The diagnostics find nothing."""
    return _require(fitted.diagnostics.ok, fitted.diagnostics)


@_check
def validates(fitted: Fit, call: Call) -> Status:
    """The density matches the reference's, and so do the draws."""
    found, _ = confirmed_validation(fitted, call)
    return _require(found.density == "pass" and found, found)


@_check
def repeats(fitted: Fit, call: Call) -> Status:
    """The same seed gives the same draws."""
    again, label = fit(fitted.model, seed=fitted.seed, **call), fitted.labels[-1]
    return _require(np.array_equal(again.draws(label), fitted.draws(label)), "the draws differ")


@_check
def ignores_row_order(fitted: Fit, call: Call) -> Status:
    """Shuffled rows give the density of the rows as they were."""
    problem = fitted.problem.split()[0]
    if problem.spec.ordered or problem.rows.count == 1:
        return "skipped"
    order = np.random.default_rng(0).permutation(problem.rows.count)
    shuffled = problem.with_rows(problem.rows.take(order))
    run = sample(shuffled, Settings(draws=10, tune=10, chains=1), np.random.SeedSequence(0))
    mismatch = density_mismatch(problem, run.probes)
    return _require(mismatch == 0, f"the log density differs from the reference's by {mismatch}")


@_check
def merges_batches(fitted: Fit, call: Call) -> Status:
    """Both sides' merged reductions of two batches are those of all the rows."""
    reducers, rows = reducers_of(fitted.problem.spec), fitted.problem.rows
    if not reducers or rows.count == 1:
        return "skipped"
    cut, whole = max(rows.count // 3, 1), Reduced.of(rows, reducers).sides
    first, second = (Reduced.of(rows.take(part), reducers) for part in np.s_[:cut, cut:])
    for side, reduction in first.merged(second, reducers).sides.items():
        for name, value in reduction.items():
            _require(np.allclose(value, whole[side][name], 1e-10, 0), f"{side} differ in {name}")
    return "passed"


@_check
def summary_matches_rows(fitted: Fit, call: Call) -> Status:
    """The reference's likelihood from its summary is that of the rows, up to a constant."""
    problem, values = fitted.problem.split()[0], _some_draws(fitted)
    summed_out = any(parameter.role == "recovered" for parameter in problem.parameters.values())
    if summed_out or not density.summary_of(problem):
        return "skipped"
    summarised, raw = (density.log_likelihood(problem, values, raw=raw) for raw in (False, True))
    varies = np.ptp(summarised - raw)
    return _require(varies < 1e-6, f"the difference varies by {varies:.2g}")


@_check
def pointwise_matches_outcome(fitted: Fit, call: Call) -> Status:
    """The reference's own ``pointwise`` is the log density of its ``outcome``.

    For a censored row it is the log probability of a larger value.
    """
    problem, values = fitted.problem.split()[0], _some_draws(fitted)
    outcome, rows = outcome_of(problem.spec), problem.rows
    censored = outcome.censored(rows)
    if not outcome.independent_rows or not (reference_of(problem.spec).pointwise or censored.any()):
        return "skipped"
    each, y = density.outcome(problem, rows, values), rows[outcome.name]
    found = density.pointwise(problem, values)
    with np.errstate(divide="ignore"):
        right = np.isclose(found, np.where(censored, np.log(each.sf(y)), each.logpdf(y)))
        if outcome.discrete:
            # A censored count may also mean "at least this many".
            right |= censored & np.isclose(found, np.log(each.sf(y - 1)))
    row = int(right.all(axis=0).argmin())
    which = "log survival function" if censored[row] else "log density"
    return _require(right.all(), f"in row {row}, pointwise is not the {which} of outcome")


@_check
def closed_form_matches_quadrature(fitted: Fit, call: Call) -> Status:
    """To a millionth of a posterior sd, and in the evidence."""
    problem = fitted.problem.split()[0]
    closed = solving.closed_form(problem)
    if closed is None or not can_integrate(problem):
        return "skipped"
    numeric, levels = by_quadrature(problem), np.array([0.025, 0.5, 0.975])
    for name, ours in numeric.marginals.items():
        theirs = closed.marginals[name]
        gaps = [*(ours.ppf(levels) - theirs.ppf(levels))]
        if theirs.std() < np.inf:
            gaps += [ours.mean() - theirs.mean(), ours.std() - theirs.std()]
        gap = np.abs(gaps).max() / min(float(theirs.std()), float(np.ptp(theirs.ppf(levels))))
        _require(gap < 1e-6, f"{name} is off by {gap:.1g} sd")
    if closed.log_integral is None or not all(prior.proper for prior in problem.priors.values()):
        return "passed"
    assert numeric.log_integral is not None
    return _require(
        np.abs(closed.log_integral - numeric.log_integral) < 1e-6, "the evidence differs"
    )


@_check
def builds_plain_model(fitted: Fit, call: Call) -> Status:
    """`bm.build` names every sampled parameter, and has an observed variable if it can have one."""
    model, spec = build(fitted.model, **call), fitted.problem.spec
    absent = [
        name for name in fitted.problem.sampled if variable_name(name) not in model.named_vars
    ]
    _require(not absent, f"no variable for {absent}")
    has_distribution = spec.family is not None or builder_of(spec).distribution is not None
    return _require(model.observed_RVs or not has_distribution, "no observed variable")


@_check
def saves_and_predicts(fitted: Fit, call: Call) -> Status:
    """A loaded fit summarises and predicts as before."""
    with tempfile.TemporaryDirectory() as folder:
        loaded = load(fitted.save(Path(folder, "fit.nc")))
    _require(loaded.summary().equals(fitted.summary()), "the summaries differ")
    predicted = fitted.predict(kind="outcome")
    quantiles = predicted[["lower", "median", "upper"]]
    _require(np.isfinite(quantiles).all(axis=None), "a prediction is not finite")
    return _require(loaded.predict(kind="outcome").equals(predicted), "the predictions differ")


@_check
def findings_agree(fitted: Fit, call: Call) -> Status:
    """A regression's average is that of its rows' predictions, and so is a contrast. The effect,
    the table of comparisons and a loaded copy give the same numbers.
    """
    problem, design = fitted.problem, fitted.problem.design
    if design is None or problem.rows.groups or not (names := varying_predictors(problem)):
        return "skipped"
    name, outcome, rows = next(iter(names)), outcome_of(problem.spec), problem.rows
    low, high = telling_values(problem, name)[0].values[:2]
    sizes = outcome.sizes(rows)
    inputs: dict[str, Any] = {outcome.size: sizes} if outcome.size else {}
    means = []
    for value in (low, high):
        table = design.table.assign(**{name: value})
        each = fitted.predict(table, groups="population", draws=True, **inputs)
        each = each.reshape(fitted.draw_count, rows.count, -1)
        means.append(rows.represented @ each / (rows.represented @ sizes))
    with tempfile.TemporaryDirectory() as folder:
        loaded = load(fitted.save(Path(folder, "fit.nc")))
    for one in (fitted, loaded):
        found = {
            "average_effects": one.average_effects(name, change=(low, high), draws=True),
            "contrast": one.contrast(high, low, name, draws=True)[:, ::3],
        }
        for what, draws in found.items():
            right = (means[1] - means[0])[:: round(fitted.draw_count / len(draws))]
            _require(np.allclose(draws, right), f"{what} is not the average of the predictions")
    return _require(loaded.comparisons().equals(fitted.comparisons()), "the comparisons differ")


@_check
def calibrates(fitted: Fit, call: Call) -> Status:
    """A short simulation-based calibration passes, or else a longer, independent one does.

    One correct model in a hundred fails the first by chance. A real fault shows more in the second.
    """
    found = calibrate(fitted.model, simulations=60, seed=1, **call)
    if found.verdict == "fail":
        found = calibrate(fitted.model, simulations=240, seed=2, **call)
    return _require(found, found)

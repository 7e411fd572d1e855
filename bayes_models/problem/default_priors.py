"""Default priors that take their scale from the data.

They are weak in the sense of Gelman et al. (2008, Annals of Applied Statistics 2): they rule out
effects that would be absurd for predictors of this spread, which keeps the posterior finite under
separation. Where the data clearly show a larger effect all the same, the prior is widened, so that
it never overrules them.
"""

from collections.abc import Collection, Sequence

import numpy as np

from bayes_models.formula.design import Predictor, RegressionRows
from bayes_models.formula.geometry import Geometry
from bayes_models.inputs.rows import Array, Rows
from bayes_models.outcomes import outcome_of
from bayes_models.priors import Prior, make_prior
from bayes_models.problem.pilot import Response, pilot_fit
from bayes_models.registry import ModelSpec
from bayes_models.registry.spec import ParameterSpec

#: A default prior's sd, as the change in the linear predictor, in units of the outcome's spread,
#: that one spread of the predictor may bring.
WIDTH = 2.5
#: A prior's sd is at least this many times the least effect that the data clearly show.
HEADROOM = 2.0
_IQR_OF_NORMAL = 1.349


def baseline(spec: ModelSpec, rows: Rows) -> float:
    """The main predictor if no column mattered: the overall mean, log odds or log rate."""
    response = _response(spec, rows)
    return 0.0 if response is None else response.baseline


def regression_priors(
    spec: ModelSpec, rows: RegressionRows, geometries: Sequence[Geometry], given: Collection[str]
) -> dict[str, Prior]:
    """For all that the formula brings, and for the family's parameters that have a unit.

    No time is spent on the data's evidence about coefficients whose priors are all ``given``.
    """
    response = _response(spec, rows)
    unit = 1.0 if response is None else response.unit
    priors = {
        name: _stretched(declared.prior, unit)
        for name, declared in spec.parameters.items()
        if declared.scaled and declared.prior
    }
    for predictor, geometry in zip(rows.design.predictors, geometries, strict=True):
        if predictor is not rows.design.main:
            declared = spec.parameters[predictor.parameter]
            priors.pop(declared.name, None)
            priors |= _parameter_priors(declared, predictor, geometry, unit)
            continue
        centre = 0.0 if response is None else response.baseline
        widths = _widths(predictor, geometry, centre, unit)
        if response is not None and any(name not in given for name in predictor.coefficients):
            widths = _widened(spec, rows, response, geometry, widths)
        priors |= _priors(predictor, centre, widths, unit)
    return priors


def _response(spec: ModelSpec, rows: Rows) -> Response | None:
    """The outcome as amounts out of sizes. None for categories, which have no overall level."""
    assert spec.family is not None
    outcome, family = outcome_of(spec), spec.family
    if outcome.name in rows.levels:
        return None
    y = rows[outcome.name]
    if family.centre == "rate":
        return Response(family.link, 1.0 - outcome.censored(rows), y)
    sizes = np.ones(rows.count) if outcome.size is None else rows[outcome.size]
    if family.link == "log" and not outcome.discrete and y.any():
        # Amounts have a unit and counts have none, so take the mean amount for one event.
        return Response(family.link, y / y.mean(), sizes / y.mean())
    return Response(family.link, y, sizes, by_median=family.centre == "median")


def _widened(
    spec: ModelSpec, rows: RegressionRows, response: Response, geometry: Geometry, widths: Array
) -> Array:
    """The prior sds of the main predictor's coefficients, wide enough for what the data show."""
    if response.by_median:
        widths = _allowing_outliers(rows.design.main, geometry, widths)
    # Least squares never gives a slope beyond the outcome's sd over the predictor's.
    if response.link != "identity" or rows.groups:
        parts, centre = rows.split() if rows.groups else [rows], response.baseline
        shown = [_clear_effects(spec, part, geometry, centre, widths) for part in parts]
        widths = np.maximum(widths, HEADROOM * np.max(shown, axis=0))
    return widths


def _clear_effects(
    spec: ModelSpec, rows: RegressionRows, geometry: Geometry, centre: float, widths: Array
) -> Array:
    """How far each coefficient is from its prior's centre, less one standard error.

    Under separation the standard error outgrows the estimate, so nothing is widened.
    """
    main, response = rows.design.main, _response(spec, rows)
    assert response is not None
    start = np.zeros(len(widths))
    start[: main.has_intercept] = response.baseline
    estimates, errors = pilot_fit(response, main.fixed.values, geometry.means, start, widths)
    estimates[: main.has_intercept] -= centre
    return np.abs(estimates) - errors


def _allowing_outliers(main: Predictor, geometry: Geometry, widths: Array) -> Array:
    """A robust family discounts wild rows, so they must not inflate a predictor's spread either."""
    lower, median, upper = np.quantile(main.fixed.values, [0.25, 0.5, 0.75], axis=0)
    bulk = (upper - lower) / _IQR_OF_NORMAL
    inflation = np.divide(geometry.spread, 2 * bulk, out=np.ones_like(bulk), where=bulk > 0)
    wider = widths * np.maximum(inflation, 1)
    if main.has_intercept:
        # Those rows also carry the means, where the intercept's prior is, away from the others.
        wider[0] = np.hypot(widths[0], np.linalg.norm((wider - widths) * (geometry.means - median)))
    return wider


def _parameter_priors(
    declared: ParameterSpec, predictor: Predictor, geometry: Geometry, outcome_unit: float
) -> dict[str, Prior]:
    """For a formula such as ``sigma ~ x``: centred on the median of the parameter's own default."""
    from bayes_models.priors.distributions import distribution

    assert declared.prior is not None
    stretch = outcome_unit if declared.scaled else 1.0
    centre = 0.0
    if declared.prior.proper:
        median = stretch * float(distribution(declared.prior).ppf(0.5))
        odds = median / (1 - median) if predictor.link == "logit" else median
        centre = median if predictor.link == "identity" else float(np.log(odds))
    unit = stretch if predictor.link == "identity" else 1.0
    return _priors(predictor, centre, _widths(predictor, geometry, centre, unit), unit)


def _widths(predictor: Predictor, geometry: Geometry, centre: float, unit: float) -> Array:
    """The usual prior sd of each coefficient."""
    # Without an intercept, the coefficients must also carry the outcome's level.
    reach = WIDTH * (unit if predictor.has_intercept else np.hypot(unit, centre))
    widths = reach / geometry.own_spread
    widths[: predictor.has_intercept] = reach
    return widths


def _priors(predictor: Predictor, centre: float, widths: Array, unit: float) -> dict[str, Prior]:
    priors = {
        name: make_prior("Normal", centre if i < predictor.has_intercept else 0, width)
        for i, (name, width) in enumerate(zip(predictor.coefficients, widths, strict=True))
    }
    for term in predictor.terms:
        priors |= term.default_priors(unit)
    return priors


def _stretched(prior: Prior, unit: float) -> Prior:
    *shapes, scale = prior.values
    assert isinstance(scale, float)
    return make_prior(prior.family, *shapes, scale * unit)

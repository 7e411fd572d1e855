"""Default priors that take their scale from the data.

They are weak in the sense of Gelman et al. (2008, Annals of Applied Statistics 2): they rule out
effects that would be absurd for predictors of this spread, which keeps the posterior finite under
separation. Where the data clearly show a larger effect all the same, the prior is widened, so that
it never overrules them.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from bayes_models.formula.design import Predictor, RegressionRows
from bayes_models.formula.geometry import Geometry
from bayes_models.inputs.rows import Array, Rows, repeats
from bayes_models.outcomes import outcome_of
from bayes_models.outcomes.base import ZERO
from bayes_models.priors import Prior, make_prior
from bayes_models.problem.pilot import Response, pilot_fit
from bayes_models.registry import ModelSpec
from bayes_models.registry.spec import ParameterSpec

#: A default prior's sd, as the change in the linear predictor, in units of the outcome's spread,
#: that one spread of the predictor may bring.
WIDTH = 2.5
#: A prior's sd is at least this many times the least effect that the data clearly show.
HEADROOM = 2.0
#: Zero inflation is seen only through the zeros, so the pilot fit understates its slopes.
_HIDDEN = 2.0
#: An ordinal's default prior is worth this many observations, or a tenth for each category.
_PRIOR_OBSERVATIONS, _LEAST_CONCENTRATION = 4, 0.1
_IQR_OF_NORMAL, _NEARLY_NONE = 1.349, 1e-3
#: A term's default priors are set on at most this many of the observations that its rows stand for.
_MOST_REPEATS = 200_000


def baseline(spec: ModelSpec, rows: Rows, main: Predictor) -> float:
    """A main predictor if no column mattered: the overall mean, log odds or log rate."""
    return _response(spec, rows, main).baseline


def informative_weights(spec: ModelSpec, rows: Rows, predictor: Predictor) -> Array:
    """The weight of each row in the means and spreads that set a predictor's priors.

    Only a zero can be a structural one, so zero inflation is measured where the zeros are.
    """
    outcome = outcome_of(spec)
    weights = outcome.observations(rows)
    if _is_inflation(spec, predictor):
        weights = weights * np.where(rows[outcome.name] == 0, 1, _NEARLY_NONE)
    return weights if weights.any() else rows.weights


def _is_inflation(spec: ModelSpec, predictor: Predictor) -> bool:
    own_zeros = predictor.parameter == ZERO and outcome_of(spec).has_own_zeros
    return own_zeros and not spec.parameters[ZERO].follows_outcome


def regression_priors(
    spec: ModelSpec, rows: RegressionRows, geometries: Sequence[Geometry], given: Collection[str]
) -> dict[str, Prior]:
    """For all that the formula brings, and for the family's parameters that have a unit.

    No time is spent on the data's evidence about coefficients whose priors are all ``given``.
    """
    unit = _response(spec, rows, rows.design.main).unit
    priors = {
        name: _stretched(declared.prior, unit)
        for name, declared in spec.parameters.items()
        if declared.scaled and declared.prior
    }
    for predictor, geometry in zip(rows.design.predictors, geometries, strict=True):
        if not predictor.is_main:
            priors.pop(predictor.parameter, None)
            priors |= _parameter_priors(spec, rows, predictor, geometry, unit)
            continue
        response = _response(spec, rows, predictor)
        centre = 0.0 if predictor.fixed.recipe.hides_intercept else response.baseline
        usual = widths = _widths(predictor, geometry, centre, unit)
        if any(name not in given for name in predictor.coefficients):
            widths = _widened(spec, rows, predictor, response, geometry, centre, usual)
        priors |= _priors(spec, rows, predictor, centre, widths, unit)
        if name := predictor.cutpoints:
            # Larger effects spread the cutpoints out with them.
            stretch = float(np.max(widths / usual, initial=1))
            priors[name] = _cutpoint_prior(spec.parameters[name], predictor, rows, stretch)
    return priors


def _cutpoint_prior(declared: ParameterSpec, main: Predictor, rows: Rows, stretch: float) -> Prior:
    """The registry's, which must end in a location and a scale, moved by the mean offset.

    Sorted independent cutpoints are worth one made-up observation in each category. With many
    categories that would spread them out, and the slopes with them, so each then gets less.
    """
    assert declared.prior is not None
    *shapes, location, scale = map(float, np.array(declared.prior.values))
    shift = 0.0 if main.offset is None else float(np.average(main.offset, weights=rows.weights))
    categories = len(rows.levels[str(declared.between)])
    if categories > _PRIOR_OBSERVATIONS:
        a = max(_PRIOR_OBSERVATIONS / categories, _LEAST_CONCENTRATION)
        return make_prior("InducedDirichlet", a, location + shift, scale * stretch)
    return make_prior(declared.prior.family, *shapes, location + shift, scale * stretch)


def _response(spec: ModelSpec, rows: Rows, main: Predictor) -> Response:
    """What a main predictor explains, or that of ``zero``, with the weights and its offset."""
    if not main.is_main:
        once = Response("logit", 1.0 * (rows[spec.outcome] == 0), np.ones(rows.count))
    elif spec.outcome in rows.levels:
        once = _of_categories(spec, rows, main)
    else:
        once = _amounts(spec, rows)
    return replace(
        once,
        amounts=once.amounts * rows.weights,
        sizes=once.sizes * rows.weights,
        offset=0.0 if main.offset is None else main.offset,
    )


def _of_categories(spec: ModelSpec, rows: Rows, main: Predictor) -> Response:
    """A category against the first (Begg and Gray 1984, Biometrika 71), if each has a predictor.

    Otherwise the upper half of the categories against the lower.
    """
    y, labels = rows[spec.outcome], rows.levels[spec.outcome]
    if main.category is not None:
        own = y == labels.index(main.category)
        return Response("logit", 1.0 * own, 1.0 * (own | (y == 0)))
    below = np.bincount(y.astype(int), rows.weights, len(labels)).cumsum()
    middle = np.abs(below[:-1] - below[-1] / 2).argmin()
    return Response("logit", 1.0 * (y > middle), np.ones(rows.count))


def _amounts(spec: ModelSpec, rows: Rows) -> Response:
    """An outcome that is a number, as amounts out of sizes."""
    assert spec.family is not None
    outcome, family = outcome_of(spec), spec.family
    y = rows[outcome.name]
    if family.centre == "rate":
        return Response(family.link, 1.0 - outcome.censored(rows), y)
    sizes = np.ones(rows.count) if outcome.size is None else rows[outcome.size]
    if outcome.has_own_zeros:
        # A zero may say nothing about this predictor. A count's excess over one is about its mean.
        y, sizes = np.maximum(y - outcome.discrete, 0), sizes * (y > 0)
    if family.link != "identity" and not outcome.discrete and y @ rows.weights > 0:
        if family.link == "log" and family.centre != "mean":
            return Response.of_times(y, 1.0 * ((y > 0) & ~outcome.censored(rows)), rows.weights)
        # Amounts and proportions are no counts of events, so take a typical row for one event.
        mean = np.average(y, weights=rows.weights * (sizes > 0))
        one_event = mean if family.link == "log" else mean * (1 - mean) or 1.0
        return Response(family.link, y / one_event, sizes / one_event)
    known = float(np.average(rows["se"] ** 2, weights=rows.weights)) if "se" in rows.values else 0.0
    return Response(
        family.link, y, sizes, by_median=family.centre == "median", known_variance=known
    )


def _widened(
    spec: ModelSpec,
    rows: RegressionRows,
    main: Predictor,
    response: Response,
    geometry: Geometry,
    centre: float,
    widths: Array,
) -> Array:
    """The prior sds of a predictor's coefficients, wide enough for what the data show."""
    if response.by_median:
        widths = _allowing_outliers(main, geometry, widths)
    # Least squares never gives a slope beyond the outcome's sd over the predictor's.
    if response.link != "identity" or rows.groups:
        parts = rows.split() if rows.groups else [rows]
        shown = [_clear_effects(spec, p, main.parameter, geometry, centre, widths) for p in parts]
        widths = np.maximum(widths, HEADROOM * np.max(shown, axis=0))
    return widths


def _clear_effects(
    spec: ModelSpec,
    rows: RegressionRows,
    parameter: str,
    geometry: Geometry,
    centre: float,
    widths: Array,
) -> Array:
    """How far each coefficient is from its prior's centre, less one standard error.

    Under separation the standard error outgrows the estimate, so nothing is widened.
    """
    main = next(each for each in rows.design.predictors if each.parameter == parameter)
    response, matrix, means = _response(spec, rows, main), main.fixed.values, geometry.means
    hidden = main.fixed.recipe.hides_intercept
    if hidden:
        matrix = np.column_stack([np.ones(rows.count), matrix])
        means, widths = np.append(0, means), np.append(WIDTH, widths)
    start = np.zeros(len(widths))
    start[: hidden or main.has_intercept] = response.baseline
    estimates, errors = pilot_fit(response, matrix, means, start, widths)
    estimates[: main.has_intercept] -= centre
    return (np.abs(estimates) - errors)[hidden:]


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
    spec: ModelSpec,
    rows: RegressionRows,
    predictor: Predictor,
    geometry: Geometry,
    outcome_unit: float,
) -> dict[str, Prior]:
    """For a formula such as ``sigma ~ x``: centred on the median of the parameter's own default."""
    from bayes_models.priors.distributions import distribution

    declared = spec.parameters[predictor.parameter]
    assert declared.prior is not None
    stretch = outcome_unit if declared.scaled else 1.0
    centre = 0.0
    if declared.prior.proper:
        median = stretch * float(distribution(declared.prior).ppf(0.5))
        odds = median / (1 - median) if predictor.link == "logit" else median
        centre = median if predictor.link == "identity" else float(np.log(odds))
    if predictor.offset is not None:
        centre -= float(predictor.offset.mean())
    unit = stretch if predictor.link == "identity" else 1.0
    widths = _widths(predictor, geometry, centre, unit)
    if declared.name == ZERO and outcome_of(spec).has_own_zeros:
        zeros = _response(spec, rows, predictor)
        widths = _widened(spec, rows, predictor, zeros, geometry, centre, widths)
        widths[predictor.has_intercept :] *= _HIDDEN if _is_inflation(spec, predictor) else 1
    return _priors(spec, rows, predictor, centre, widths, unit)


def _widths(predictor: Predictor, geometry: Geometry, centre: float, unit: float) -> Array:
    """The usual prior sd of each coefficient."""
    # Without an intercept, the coefficients must also carry the outcome's level.
    reach = WIDTH * (unit if predictor.has_intercept else np.hypot(unit, centre))
    widths = reach / geometry.own_spread
    widths[: predictor.has_intercept] = reach
    return widths


def _priors(
    spec: ModelSpec, rows: Rows, predictor: Predictor, centre: float, widths: Array, unit: float
) -> dict[str, Prior]:
    priors = {
        name: make_prior("Normal", centre if i < predictor.has_intercept else 0, width)
        for i, (name, width) in enumerate(zip(predictor.coefficients, widths, strict=True))
    }
    weights = outcome_of(spec).observations(rows)
    for term in predictor.terms:
        if np.ptp(weights) and not term.is_smooth:
            term = term.take(repeats(weights, max(_MOST_REPEATS, rows.count)))
        priors |= term.default_priors(unit)
    return priors


def _stretched(prior: Prior, unit: float) -> Prior:
    *shapes, scale = prior.values
    assert isinstance(scale, float)
    return make_prior(prior.family, *shapes, scale * unit)

"""Find the modes of the reference's posterior, from starts that owe nothing to a sampler.

A sampler that never reaches a mode shows no sign of it, so the search starts from the reference's
own guesses, from the priors, from points scattered far beyond the first mode found, and from a fit
to the rows that this mode explains worst.
"""

import numpy as np

from bayes_models.formula.design import design_of
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.priors import Prior
from bayes_models.priors.distributions import distribution
from bayes_models.reference import Guess
from bayes_models.reference.density import completed, pointwise, summary_of
from bayes_models.reference.integration.coordinates import Coordinates
from bayes_models.reference.integration.optimisers import LogDensity, Mode, newton, quasi_newton
from bayes_models.reference.interface import reference_of
from bayes_models.reference.regression import linear_predictor
from bayes_models.reference.simulation import draw_prior

#: A mode whose log mass is this far below the largest one's is left out.
NEGLIGIBLE = 30
_SCATTERED, _MOST_MODES = 8, 12


def find_modes(
    log_density: LogDensity, space: Coordinates, known: Mode | None = None
) -> list[Mode]:
    """The modes that matter, the heaviest first.

    ``known`` is a normal approximation from elsewhere, which saves finding the scale.
    """
    problem, size = space.problem, len(space.labels)
    starts, summary = reference_of(problem.spec).starts, summary_of(problem)
    # An empty summary says that the reference's short cuts do not cover these rows.
    guesses = starts(summary) if starts and summary != {} else None
    points = [_point(space, guess) for guess in guesses or [{}]]
    if known is None:
        found, points = [newton(log_density, point, np.eye(size)) for point in points], []
    else:
        found = [known]
    best = max(found, key=lambda mode: mode.height)

    found += [newton(log_density, *start) for start in starts_in_priors(space, best)]
    if problem.design:
        points.append(_point(space, _prior_medians(space)))
    if guesses is None and not _has_concave_likelihood(space, best):
        points += _scattered(space, best) + _fits_to_outliers(space, best)
    if points:
        ends, heights = quasi_newton(log_density, np.array(points), best.axes)
        for i in np.argsort(-heights):
            high = heights[i] > max(mode.height for mode in found) - NEGLIGIBLE - 2 * size
            if high and len(found) < _MOST_MODES and not _explained(ends[i], heights[i], found):
                found.append(newton(log_density, ends[i], best.axes))
    return distinct(found)


def distinct(found: list[Mode]) -> list[Mode]:
    """Without repeats or negligible modes, the heaviest first."""
    modes: list[Mode] = []
    for mode in sorted(found, key=lambda mode: -mode.height):
        same = (max(m.distance(mode.centre), mode.distance(m.centre)) < 1 for m in modes)
        if mode.height > -np.inf and not any(same):
            modes.append(mode)
    modes.sort(key=lambda mode: -mode.log_mass)
    return [mode for mode in modes if mode.log_mass > modes[0].log_mass - NEGLIGIBLE]


def _explained(point: Array, height: float, modes: list[Mode]) -> bool:
    """Whether the point lies in the bulk of a mode, and is not much higher than its centre."""
    bulk = len(point) + 3
    return any(m.distance(point) ** 2 < bulk and height < m.height + bulk / 2 for m in modes)


def _point(space: Coordinates, guess: Guess) -> Array:
    """Zero stands in for any coordinate that the guess leaves out, or puts at a bound."""
    origin = space.values(np.zeros((1, len(space.labels))))
    given = completed(space.problem, {name: np.asarray(x) for name, x in guess.items()})
    point = space.points({**origin, **given})[0]
    return np.where(np.isfinite(point), point, 0.0)


def components(prior: Prior) -> list[Prior]:
    """The simple priors that a mixture or a truncation is made of."""
    if prior.family == "Mixture":
        return [each for part in prior["comp_dists"] for each in components(part)]
    return components(prior["dist"]) if prior.family == "Truncated" else [prior]


def has_quantiles(prior: Prior) -> bool:
    """Whether a prior of one number is proper, and does not depend on another parameter."""
    return prior.proper and prior.family != "NormalGivenVariance"


def _single_numbers(space: Coordinates) -> list[str]:
    return [name for name in space.names if not space.problem.parameters[name].axes]


def _prior_medians(space: Coordinates) -> Values:
    """Priors that the data contradict can hold a mode of their own."""
    priors = {name: space.problem.priors[name] for name in _single_numbers(space)}
    return {name: distribution(p).ppf(0.5) for name, p in priors.items() if has_quantiles(p)}


def starts_in_priors(space: Coordinates, best: Mode) -> list[tuple[Array, Array]]:
    """The best mode with one parameter moved into a component of its prior, and axes for there.

    A regression can have many parameters, so it gets these only for a prior with several peaks.
    """
    starts = []
    for name in _single_numbers(space):
        i, parts = space.labels.index(name), components(space.problem.priors[name])
        one_peak = len(parts) == 1 and parts[0].family != "Interpolated"
        if one_peak and space.problem.design and best.height > -np.inf:
            continue
        for part in filter(has_quantiles, parts):
            for level in np.linspace(0.05, 0.95, 10) if part.family == "Interpolated" else [0.5]:
                quantiles = distribution(part).ppf(level + np.array([-0.04, 0, 0.04]))
                low, middle, high = space.range_of(name).position(quantiles)
                if np.isfinite(high - low) and high > low:
                    start, widths = best.centre.copy(), np.linalg.norm(best.axes, axis=1)
                    start[i], widths[i] = middle, high - low
                    starts.append((start, np.diag(widths)))
    return starts


def _has_concave_likelihood(space: Coordinates, best: Mode) -> bool:
    """Whether this is a regression whose rows' log likelihoods are concave in its one predictor.

    The coefficients then have one mode. It is tried on a grid, for some of the rows.
    """
    problem = space.problem
    if problem.design is None or len(problem.design.predictors) > 1:
        return False
    some = problem.with_rows(problem.rows.take(slice(None, None, problem.rows.count // 200 + 1)))
    values, main = space.values(best.centre[None]), design_of(some.rows).main
    # An identity link has the outcome's unit, whatever that is.
    unit = some.rows[problem.spec.outcome].std() if main.link == "identity" else 1.0
    eta = linear_predictor(main, values) + (unit or 1.0) * np.linspace(-8, 8, 33)[:, None]
    repeated = {name: np.repeat(each, len(eta), axis=0) for name, each in values.items()}
    heights = pointwise(some, repeated, {main.parameter: eta})
    return bool((np.diff(heights, 2, axis=0) <= 1e-9 * (1 + np.abs(heights[1:-1]))).all())


def _fits_to_outliers(space: Coordinates, best: Mode) -> list[Array]:
    """A heavy-tailed likelihood can have a mode for each cluster of rows, the rest as outliers."""
    problem = space.problem
    if problem.rows.count < 2 or problem.spec.ordered or summary_of(problem):
        return []
    worst_first = np.argsort(pointwise(problem, space.values(best.centre[None]))[0])
    worst, enough = worst_first[: problem.rows.count // 2], 30 * len(best.centre)
    some = Coordinates(problem.with_rows(problem.rows.take(worst[:: len(worst) // enough + 1])))
    return [newton(some.log_posterior, best.centre, best.axes).centre]


def _scattered(space: Coordinates, best: Mode) -> list[Array]:
    """Draws from the prior, and pairs of opposite points 3 to 300 standard deviations out."""
    rng = np.random.default_rng(0)
    directions = rng.standard_normal((_SCATTERED // 2, len(best.centre)))
    steps = np.geomspace(3, 300, len(directions))[:, None] * directions @ best.axes.T
    points = [*(best.centre + steps), *(best.centre - steps)]
    if all(prior.proper for prior in space.problem.priors.values()):
        points += list(space.points(draw_prior(space.problem, _SCATTERED, rng, recovered=False)))
    return [point for point in points if np.isfinite(point).all()]

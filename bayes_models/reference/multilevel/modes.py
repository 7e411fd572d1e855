"""Look for a mode of a multilevel posterior away from a given one.

A second mode needs a cause: outliers that another fit would explain, a prior with several peaks,
or a prior that the data contradict. Each cause that is present gives a start. From there x and h
climb in turn, as in Monte Carlo EM (Wei and Tanner 1990, JASA 85), since the joint maximum over
both would shrink every sd to zero.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bayes_models.inputs.rows import Array
from bayes_models.priors.distributions import distribution
from bayes_models.reference.integration.modes import components, has_quantiles
from bayes_models.reference.integration.optimisers import newton
from bayes_models.reference.multilevel.laplace import Normal, Quadratic
from bayes_models.reference.multilevel.posterior import MultilevelPosterior, Scales

_STEP_LENGTHS = np.array([0, 1 / 64, 1 / 8, 1 / 2, 1, 2, 4])
_NEWTON_STEPS, _ROUNDS = 12, 8
#: The data contradict a prior that has less than this much mass beyond the posterior's centre.
_CONFLICT = 0.005


@dataclass(frozen=True)
class Summit:
    """The most probable x for one h."""

    h: Array
    x: Array
    normal: Normal
    #: The log posterior density of h with x integrated out around here, by Laplace's method.
    log_mass: float


def other_modes(
    posterior: MultilevelPosterior, h: Array, x: Array, lower: Array, upper: Array
) -> Iterator[tuple[Array, float]]:
    """Modes beyond a region, given some points (h, x) in it.

    ``lower`` and ``upper`` bound the hyperparameters and then the coefficients. Each mode comes as
    those values, and the log of its mass over the region's own mode's.
    """
    scales, centre = posterior.scales(h, x), (np.median(h, axis=0), x.mean(axis=0))
    moves = list(_moves_into_priors(posterior, *centre))
    curvatures = np.linalg.diagonal(posterior.row_curvatures(h[:4], x[:4], scales))
    has_outliers = (curvatures.min(axis=0) < -1e-3 * np.abs(curvatures).mean(axis=0)).any()
    if not (moves or has_outliers):
        return
    home = _climb_x(posterior, *centre, scales)
    starts = [_moved(posterior, home, *move, scales) for move in moves]
    if has_outliers:
        starts.append((home.h, _fit_to_outliers(posterior, home, scales)))

    for start in starts:
        summit = _climb_x(posterior, *start, scales)
        for done in range(_ROUNDS + 1):
            place = np.append(summit.h, summit.x[posterior.first_coefficient :])
            if ((lower <= place) & (place <= upper)).all():
                break
            if done == _ROUNDS:
                yield place, summit.log_mass - home.log_mass
                break
            new_h = _climb_h(posterior, summit.h, summit.x, summit.normal, scales)
            summit = _climb_x(posterior, new_h, summit.x, scales)


def _climb_x(posterior: MultilevelPosterior, h: Array, x: Array, scales: Scales) -> Summit:
    """Newton's method with a line search."""
    for _ in range(_NEWTON_STEPS):
        normal = Normal(Quadratic.around(posterior, h[None], x[None], scales, climbing=True), h)
        tried = x + _STEP_LENGTHS[:, None] * (normal.mean - x)
        heights = posterior.log_density(np.tile(h, (len(tried), 1)), tried)
        x = tried[heights.argmax()]
        if not heights.max() > heights[0] + 0.1:
            break
    return Summit(h, x, normal, heights.max() + normal.covariance.log_determinant / 2)


def _climb_h(
    posterior: MultilevelPosterior, h: Array, x: Array, normal: Normal, scales: Scales
) -> Array:
    """The h that best suits a few draws from the normal approximation, centred on x."""
    steps = (normal.covariance.root() @ np.random.default_rng(0).normal(size=(len(x), 2))).T
    around = np.vstack([x + steps, x - steps])

    def average(points: Array) -> Array:
        pairs = np.repeat(points, len(around), axis=0), np.tile(around, (len(points), 1))
        return posterior.log_density(*pairs).reshape(len(points), -1).mean(axis=1)

    return newton(average, h, np.diag(scales.hyper)).centre


def _fit_to_outliers(posterior: MultilevelPosterior, home: Summit, scales: Scales) -> Array:
    """x for the half of the rows that are explained worst."""
    problem = posterior.problem
    worst = np.argsort(posterior.pointwise(home.h, home.x))[: (problem.rows.count + 1) // 2]
    half = MultilevelPosterior(problem.with_rows(problem.rows.take(worst)))
    return _climb_x(half, home.h, home.x, scales).x


def _moves_into_priors(
    posterior: MultilevelPosterior, h: Array, x: Array
) -> Iterator[tuple[str, float]]:
    """Parameters whose priors may hold a mode, each with a change that leads into that prior."""
    values = posterior.centred_values(h[None], x[None])
    for name, prior in posterior.problem.priors.items():
        if name not in values or values[name].ndim > 1 or not has_quantiles(prior):
            continue
        here, parts = float(values[name][0]), components(prior)
        if prior.family == "Interpolated":
            targets = distribution(prior).ppf(np.linspace(0.1, 0.9, 5))
        elif len(parts) > 1:
            targets = np.array([distribution(part).ppf(0.5) for part in parts])
        elif _CONFLICT < distribution(prior).cdf(here) < 1 - _CONFLICT:
            continue
        else:
            targets = distribution(prior).ppf(np.array([0.5]))
        position = posterior.hyper.range_of(name).position
        changes = position(targets) - position(here)
        yield from ((name, float(change)) for change in changes if np.isfinite(change))


def _moved(
    posterior: MultilevelPosterior, home: Summit, name: str, change: float, scales: Scales
) -> tuple[Array, Array]:
    """A start with one parameter changed. The rest of x follows a coefficient, and h follows x."""
    if name not in posterior.coefficients:
        return home.h + change * (np.array(posterior.hyper.labels) == name), home.x
    j = posterior.first_coefficient + posterior.coefficients.index(name)
    column = home.normal.covariance.times(np.eye(1, posterior.size, j)[0])
    x = home.x + change * column / column[j]
    return _climb_h(posterior, home.h, x, home.normal, scales), x

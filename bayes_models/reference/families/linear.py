"""Normal regression. Normal-inverse-gamma is conjugate, and predicts by the Student t."""

from collections.abc import Mapping

import numpy as np
import scipy

from bayes_models.formula.design import design_of
from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.priors import Prior
from bayes_models.reference import Guess, Summary
from bayes_models.reference.conjugate import (
    as_inverse_gamma,
    as_normal_given_variance,
    draw_given_variance,
    log_gamma_integral,
)
from bayes_models.reference.distributions.base import Closed
from bayes_models.reference.models import normal
from bayes_models.reference.solution import Solution
from bayes_models.reference.tails import (
    Given,
    Moments,
    heaviest_of,
)

_ROWS = 4096


def whole_scale(rows: Rows, values: Values) -> Array:
    """Of each row's error, of which ``se`` is the known part."""
    return np.hypot(values["sigma"], rows["se"]) if rows["se"].any() else values["sigma"]


def outcome(rows: Rows, values: Values) -> Closed:
    return Closed(scipy.stats.norm, values["eta"], whole_scale(rows, values))


def pointwise(rows: Rows, values: Values) -> Array:
    """Written out, since SciPy's checks cost several times as much as the sum."""
    sigma = whole_scale(rows, values)
    return -np.square((rows["y"] - values["eta"]) / sigma) / 2 - np.log(sigma * np.sqrt(2 * np.pi))


def expected(rows: Rows, values: Values) -> Array:
    return values["eta"]


def summarise(rows: Rows) -> Summary:
    """A square root of the cross products of [X, y], where y is taken about its first value."""
    design = design_of(rows)
    if design.terms or len(design.predictors) > 1 or rows["se"].any():
        return {}
    matrix, origin = design.main.fixed.values, rows["y"][0] * design.main.has_intercept
    left, roots = rows["y"] - origin - _offset(rows), np.sqrt(rows.weights)[:, None]
    parts = (slice(i, i + _ROWS) for i in range(0, rows.count, _ROWS))
    blocks = (roots[part] * np.column_stack([matrix[part], left[part]]) for part in parts)
    root = np.linalg.qr(np.vstack([np.linalg.qr(block, mode="r") for block in blocks]), mode="r")
    y = root[:, -1] + origin * root[:, 0]
    size = rows.weights.sum()
    return {"X": root[:, :-1], "y": y, "size": size, "names": design.main.coefficients}


def _offset(rows: Rows) -> Array:
    offset = design_of(rows).main.offset
    return np.zeros(rows.count) if offset is None else offset


def log_likelihood(summary: Summary, values: Values) -> Array:
    beta = np.stack([values[name] for name in summary["names"]], axis=-1)
    scatter = np.square(summary["y"] - beta @ summary["X"].T).sum(axis=1)
    return -(summary["size"] * np.log(values["sigma2"]) + scatter / values["sigma2"]) / 2


def _least_squares(matrix: Array, y: Array) -> tuple[Array, Array, float, int]:
    """The estimate, a square root of its unscaled covariance, the scatter left, and the rank."""
    norms = np.linalg.norm(matrix, axis=0)
    norms[norms == 0] = 1
    left, sizes, right = np.linalg.svd(matrix / norms)
    rank = int((sizes > 1e-14 * sizes[0]).sum())
    root, rotated = right[:rank].T / sizes[:rank] / norms[:, None], left.T @ y
    return root @ rotated[:rank], root, np.square(rotated[rank:]).sum(), rank


def tails(summary: Summary, priors: Mapping[str, Prior]) -> Summary:
    _, _, scatter, rank = _least_squares(summary["X"], summary["y"])
    exact_fit = scatter <= 1e-29 * np.square(summary["y"]).sum()
    flat = sum(not priors[name].proper for name in summary["names"])
    return normal.variance_tails(0.0 if exact_fit else scatter, summary["size"], rank, flat)


def tail_indexes(given: Given) -> Moments:
    if "sigma" not in given.parameters:
        return Moments()
    coefficients = {
        name: given.location(name, "sigma").plus(given.parameters[name])
        for name in given.coefficients
    }
    mean = heaviest_of([each.minus(each) for each in coefficients.values()])
    noise = given.parameters["sigma"].times_noise()
    return Moments(coefficients, expected=mean, outcome=mean.plus(noise))


def starts(summary: Summary) -> list[Guess]:
    beta, _, scatter, _ = _least_squares(summary["X"], summary["y"])
    return [
        {
            **dict(zip(summary["names"], beta, strict=True)),
            "sigma2": scatter / summary["size"] or 1.0,
        }
    ]


def posterior(summary: Summary, priors: Mapping[str, Prior]) -> Solution | None:
    names = summary.get("names", ())
    locations, spread = (
        [as_normal_given_variance(priors[n]) for n in names],
        as_inverse_gamma(priors),
    )
    if not names or None in locations or spread is None:
        return None
    # A normal prior counts as one more row for each coefficient.
    centres, kappas = np.array(locations).T
    matrix = np.vstack([summary["X"], np.diag(np.sqrt(kappas))])
    y = np.concatenate([summary["y"], np.sqrt(kappas) * centres])
    beta, root, scatter, _ = _least_squares(matrix, y)
    shape = spread[0] + (summary["size"] - np.sum(kappas == 0)) / 2
    scale = spread[1] + scatter / 2
    variance = Closed(scipy.stats.invgamma, shape, scale=scale)
    with np.errstate(divide="ignore", invalid="ignore"):
        log_integral = log_gamma_integral(shape, scale) - log_gamma_integral(*spread)
        log_integral += np.log(kappas).sum() / 2 + np.linalg.slogdet(root)[1]

    def student(x: Array, noise: float, offset: float = 0.0) -> Closed:
        spread = np.sqrt(scale / shape * (noise + np.square(x @ root).sum()))
        return Closed(scipy.stats.t, 2 * shape, loc=x @ beta + offset, scale=spread)

    def predictive(new: Rows) -> Closed | None:
        x = design_of(new).main.fixed.values[0]
        return None if new["se"].any() else student(x, 1, _offset(new)[0])

    def locate(sigma: Array, rng: np.random.Generator) -> Values:
        drawn = beta[:, None] + sigma * (root @ rng.standard_normal((len(beta), len(sigma))))
        return dict(zip(names, drawn, strict=True))

    marginals = {name: student(x, 0) for name, x in zip(names, np.eye(len(names)), strict=True)}
    return Solution(
        {**marginals, "sigma2": variance},
        log_integral=log_integral,
        sampler=draw_given_variance(variance, locate),
        predictive=predictive,
    )

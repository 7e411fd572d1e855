"""Compare how the parameters move together, which no marginal shows."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from bayes_models.inputs.rows import Array
from bayes_models.parameters import SUPPORTS, Values
from bayes_models.problem import Problem
from bayes_models.reference.integration.coordinates import Range
from bayes_models.validation.comparison import Check, gap, weighted_error

_ALL_PAIRS = 25


@dataclass(frozen=True)
class WeightedSample:
    """Weighted points that stand for the reference posterior; ``random`` ones have an error."""

    values: Values
    weights: Array
    random: bool


def compare_joint(problem: Problem, draws: Values, cloud: WeightedSample) -> list[Check]:
    """Whiten by the reference's covariance, then compare bounded functions of each pair.

    A product shows a wrong correlation, a square a wrong spread given the earlier parameters, and
    a square times another parameter a funnel that is missing or should not be there.
    """
    shape = next(iter(draws.values())).shape[:2]
    labels, ours = _columns(problem, draws, np.prod(shape))
    _, theirs = _columns(problem, cloud.values, len(cloud.weights))
    weights = cloud.weights
    if len(labels) < 2 or not (np.isfinite(ours).all() and np.isfinite(theirs).all()):
        return []
    origin = theirs[weights.argmax()]
    ours, theirs = ours - origin, theirs - origin
    # The wildest points are left out of the covariance, which may not exist.
    typical = np.abs(theirs) <= 8 * weights @ np.minimum(
        np.abs(theirs), 8 * weights @ np.abs(theirs)
    )
    core = weights * typical.all(axis=1)
    centre = core @ theirs / core.sum()
    root = np.linalg.qr((theirs - centre) * np.sqrt(core / core.sum())[:, None], mode="r")
    whiten = np.linalg.inv(root)
    a, b = (np.tanh(whiten.T @ (points - centre).T / 2) for points in (ours, theirs))

    def check(i: int, j: int, first: int, second: int) -> Check:
        mine, right = a[i] ** first * a[j] ** second, b[i] ** first * b[j] ** second
        mean = weights @ right
        extra = weighted_error(right, weights) if cloud.random else 0.0
        z, ess = gap(mine.reshape(shape), mean, weights @ (right - mean) ** 2, extra)
        if i == j:
            return Check(
                labels[i],
                "joint",
                z,
                ess,
                "joint structure: wrong spread given the other parameters",
            )
        found = np.corrcoef(ours[:, i], ours[:, j])[0, 1]
        covariance = root[:, [i, j]].T @ root[:, [i, j]]
        exact = covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])
        finding = f"correlation {found:.3f} instead of {exact:.3f}"
        if first + second > 2:
            finding = "the spread of one does not follow the other as it should"
        return Check(f"{labels[i]} and {labels[j]}", "joint", z, ess, f"joint structure: {finding}")

    size = len(labels)
    pairs = [(i, j) for i, j in combinations(range(size), 2) if size <= _ALL_PAIRS or j == i + 1]
    checks = [check(i, j, 1, 1) for i, j in pairs] + [check(i, i, 1, 1) for i in range(1, size)]
    funnels = [(i, j) for i, j in pairs if size <= 4 or j == size - 1]
    return checks + [check(i, j, *powers) for i, j in funnels for powers in ((2, 1), (1, 2))]


def _columns(problem: Problem, values: Values, count: int) -> tuple[list[str], Array]:
    """The sampled parameters on the real line, one column each."""
    labels, columns = [], []
    for name in problem.sampled:
        parameter = problem.parameters[name]
        kept = slice(-1 if parameter.support == "simplex" else None)
        labels += parameter.labels()[kept]
        each = Range(*SUPPORTS[parameter.support]).position(values[name].astype(np.float64))
        columns.append(each.reshape(count, -1)[:, kept])
    return labels, np.hstack(columns)

"""Compare how the parameters move together, which no marginal shows."""

from itertools import combinations

import numpy as np

from bayes_models.inputs.rows import Array
from bayes_models.parameters import SUPPORTS, Values
from bayes_models.problem import Problem
from bayes_models.reference.integration.coordinates import Range
from bayes_models.validation.draws import Draws
from bayes_models.validation.evidence import (
    Check,
    WeightedSample,
    variance_of_weighted_mean,
    z_of_mean,
)

#: With more parameters than this, only neighbours are compared.
_MOST_FOR_ALL_PAIRS = 25


def compare_joint(draws: Draws, reference: WeightedSample) -> list[Check]:
    """Whiten by the reference's covariance, then compare bounded functions of each pair.

    A product shows a wrong correlation, a square a wrong spread given the earlier parameters, and
    a square times another parameter a funnel that is missing or should not be there.
    """
    labels, ours = _columns(draws.problem, draws.flat)
    _, theirs = _columns(draws.problem, reference.values)
    weights = reference.weights
    if len(labels) < 2 or not (np.isfinite(ours).all() and np.isfinite(theirs).all()):
        return []
    origin = theirs[weights.argmax()]
    ours, theirs = ours - origin, theirs - origin
    centre, root = _trimmed_moments(theirs, weights)
    whiten = np.linalg.inv(root)
    a, b = (np.tanh(whiten.T @ (points - centre).T / 2) for points in (ours, theirs))

    def check(i: int, j: int, power_i: int, power_j: int) -> Check:
        seen, right = (each[i] ** power_i * each[j] ** power_j for each in (a, b))
        mean = weights @ right
        error = variance_of_weighted_mean(right, weights) if reference.random else 0.0
        z, ess = z_of_mean(seen.reshape(draws.shape), mean, weights @ (right - mean) ** 2, error)
        label = labels[i] if i == j else f"{labels[i]} and {labels[j]}"
        if i == j:
            finding = "wrong spread given the other parameters"
        elif power_i + power_j > 2:
            finding = "the spread of one does not follow the other as it should"
        else:
            found = np.corrcoef(ours[:, i], ours[:, j])[0, 1]
            exact = root[:, i] @ root[:, j] / np.linalg.norm(root[:, [i, j]], axis=0).prod()
            finding = f"correlation {found:.3f} instead of {exact:.3f}"
        return Check(label + draws.where, "joint", z, ess, f"joint structure: {finding}")

    size = len(labels)
    pairs = list(combinations(range(size), 2))
    pairs = pairs if size <= _MOST_FOR_ALL_PAIRS else [(i, j) for i, j in pairs if j == i + 1]
    checks = [check(i, j, 1, 1) for i, j in pairs] + [check(i, i, 1, 1) for i in range(1, size)]
    # Among many parameters, a scale that could make a funnel is the last.
    funnels = [(i, j) for i, j in pairs if size <= 4 or j == size - 1]
    return checks + [check(i, j, *powers) for i, j in funnels for powers in ((2, 1), (1, 2))]


def _trimmed_moments(points: Array, weights: Array) -> tuple[Array, Array]:
    """The mean, and an upper triangular root of the covariance, of points around zero.

    The covariance may not exist, so points beyond 8 typical distances are left out.
    """
    distances = np.abs(points)
    typical = weights @ np.minimum(distances, 8 * weights @ distances)
    kept = weights * (distances <= 8 * typical).all(axis=1)
    kept /= kept.sum()
    centre = kept @ points
    return centre, np.linalg.qr((points - centre) * np.sqrt(kept)[:, None], mode="r")


def _columns(problem: Problem, values: Values) -> tuple[list[str], Array]:
    """The sampled parameters on the real line, one column each, and their labels."""
    labels, columns = [], []
    for name in problem.sampled:
        parameter = problem.parameters[name]
        # The last share of a simplex follows from the others.
        kept = slice(-1 if parameter.support == "simplex" else None)
        labels += parameter.labels()[kept]
        each = Range(*SUPPORTS[parameter.support]).position(values[name])
        columns.append(each.reshape(len(each), -1)[:, kept])
    return labels, np.hstack(columns)

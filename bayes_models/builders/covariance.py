"""The covariance of a term's effects, and the parameters that users see.

Only arithmetic is used, on numbers that may be PyTensor variables, slots of a compiled tape, or
arrays of draws. Small triangular matrices are dictionaries, by (row, column).
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Protocol, Self

from bayes_models.priors import Prior, make_prior

if TYPE_CHECKING:
    from bayes_models.formula.design import Predictor
    from bayes_models.formula.terms.base import Term


class Arithmetic(Protocol):
    """What these functions need of a number."""

    def __add__(self, other: Self | float, /) -> Self: ...
    def __radd__(self, other: float, /) -> Self: ...
    def __mul__(self, other: Self | float, /) -> Self: ...
    def __rmul__(self, other: float, /) -> Self: ...
    def __pow__(self, exponent: float, /) -> Self: ...


type Triangle[X] = dict[tuple[int, int], X]


def partial_correlation_priors(term: "Term", priors: Mapping[str, Prior]) -> Triangle[Prior]:
    """Under LKJ, (1 + each partial correlation) / 2 is Beta, independently of the others.

    Lewandowski, Kurowicka and Joe (2009), J. Multivariate Analysis 100, the C-vine method.
    """
    found = {}
    for j, k in term.correlations:
        shape = priors[term.correlation_prior]["eta"] + (len(term.effects) - 2 - j) / 2
        found[k, j] = make_prior("Beta", shape, shape)
    return found


def covariance_root[X: Arithmetic](sds: Sequence[X], halves: Triangle[X]) -> Triangle[X]:
    """The Cholesky factor, from the sds and those Beta variables. Zero entries are left out."""
    root = {}
    for k, sd in enumerate(sds):
        unexplained = sd
        for j in range(k if halves else 0):
            half = halves[k, j]
            root[k, j] = unexplained * (2 * half + -1)
            unexplained = 2 * unexplained * (half * (-1 * half + 1)) ** 0.5
        root[k, k] = unexplained
    return root


def precision[X: Arithmetic](root: Triangle[X]) -> Triangle[X]:
    """The lower half of the inverse of ``root @ root.T``."""
    inverse: Triangle[X] = {}
    for k, j in sorted(root, key=lambda pair: (pair[0], -pair[1])):
        if k == j:
            inverse[k, k] = root[k, k] ** -1
        else:
            inverse[k, j] = (
                -1 * inverse[k, k] * _total([root[k, m] * inverse[m, j] for m in range(j, k)])
            )
    return {
        (a, b): _total([x * inverse[k, b] for (k, j), x in inverse.items() if j == a])
        for a, b in root
    }


def reported_term[X: Arithmetic](
    term: "Term", root: Triangle[X], effects: Sequence[X]
) -> dict[str, X]:
    """A term's effects and correlations, and any sd that moves with ``term.prior_at``."""
    found = dict(zip(term.effects, effects, strict=True))
    size = len(effects)
    rows = [{j: root[k, j] for j in range(size) if (k, j) in root} for k in range(size)]
    if term.prior_at is not None:
        weights = [1.0, *(-term.prior_at[1:]).tolist()]
        found[term.effects[0]] = _total([x * w for x, w in zip(effects, weights, strict=True)])
        rows[0] = {
            j: _total([row[j] * w for row, w in zip(rows, weights, strict=True) if j in row])
            for j in range(size)
        }

    def covariance(a: int, b: int) -> X:
        return _total([x * rows[b][j] for j, x in rows[a].items() if j in rows[b]])

    for (a, b), name in term.correlations.items():
        found[name] = covariance(a, b) * covariance(a, a) ** -0.5 * covariance(b, b) ** -0.5
    if term.prior_at is not None:
        found[term.scales[0].parameters[0]] = covariance(0, 0) ** 0.5
    return found


def reported_intercept[X: Arithmetic](
    predictor: "Predictor", coefficients: Sequence[X]
) -> dict[str, X]:
    """The intercept at zero, if the first of ``coefficients`` is that at ``prior_at``."""
    if predictor.prior_at is None or not predictor.has_intercept:
        return {}
    weights = [1.0, *(-predictor.prior_at[1:]).tolist()]
    terms = [x * weight for x, weight in zip(coefficients, weights, strict=True)]
    return {predictor.coefficients[0]: _total(terms)}


def reported_cutpoints[X: Arithmetic](
    predictor: "Predictor", at_means: X, coefficients: Sequence[X]
) -> X:
    """The cutpoints for the columns as they are, from those for the columns less ``prior_at``."""
    assert predictor.prior_at is not None
    pairs = zip(coefficients, predictor.prior_at.tolist(), strict=True)
    return _total([at_means, *(x * mean for x, mean in pairs)])


def _total[X: Arithmetic](terms: Sequence[X]) -> X:
    return sum(terms[1:], terms[0])

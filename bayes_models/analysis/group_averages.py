"""The average of a quantity over the distribution of group effects.

In each row and draw, a predictor's group effects add up to one normal variable. So the average is
an integral with one dimension for each predictor: the marginal mean of Zeger, Liang and Albert
(1988, Biometrics 44). It has a closed form under the identity and log links, and is otherwise
taken by Gauss-Hermite quadrature.
"""

import operator
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Literal, Self

import numpy as np
import scipy

from bayes_models.formula.design import Design
from bayes_models.formula.terms.base import Term
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.reference.regression import linear_predictor
from bayes_models.reference.terms import term_reference

#: A quantity, as (draw, row, category), from the linear predictors by their parameters.
type Integrand = Callable[[Mapping[str, Array]], Array]

#: The numbers of nodes to try. The first that is within `_TOLERANCE` of the last is taken.
_ORDERS, _TOLERANCE = (3, 5, 7, 11, 17, 31, 61, 121), 2e-4
#: Where the product of the predictors' nodes is larger, this many Sobol points take its place.
_MOST_NODES = 256


#: Whether an array is a mean or a variance, and its predictor's parameter.
type Moment = tuple[Literal["mean", "variance"], str]
#: Of each linear predictor, over the effects that are averaged: as (draw, row) or (draw, 1). Both
#: moments are sums over a design's terms. A predictor without such effects has no variance.
type PredictorMoments = dict[Moment, Array]


@dataclass(frozen=True)
class GroupAverage:
    """A rule for that integral. By default there is nothing to average over."""

    #: The factors whose effects are averaged over.
    factors: frozenset[str] = frozenset()
    #: The predictors whose exponential the quantity is proportional to, each with the power: 1, or
    #: -1 as for the mean time from a log rate.
    exponential: Mapping[str, int] = field(default_factory=dict)
    #: Standard normal nodes, for each predictor that needs them, and the nodes' weights.
    nodes: Mapping[str, Array] = field(default_factory=dict)
    weights: Array = field(default_factory=lambda: np.ones(1))

    @classmethod
    def of(cls, factors: Collection[str], f: Integrand, design: Design, values: Values) -> Self:
        """The cheapest rule that suits ``f`` on a few rows and draws."""
        normals = cls(frozenset(factors)).normals(design, values)
        means, exponential, orders = _means(normals), {}, {}
        for name in (name for name in means if ("variance", name) in normals):

            def along(shift: Array | float, name: str = name) -> Array:
                return f({**means, name: means[name] + shift})

            below, here, above = along(-1.0), along(0.0), along(1.0)
            if np.allclose(above + below, 2 * here, 1e-10, 1e-10 * np.abs(above - below).max()):
                continue
            for power in (1, -1):
                if np.allclose([above / np.e**power, below * np.e**power], here, 1e-10, 0):
                    exponential[name] = power
            if name not in exponential:
                orders[name] = _order(along, _sd(normals, name))
        nodes, weights = _product_rule(list(orders.values()))
        return cls(frozenset(factors), exponential, dict(zip(orders, nodes, strict=True)), weights)

    def __call__(self, f: Integrand, normals: PredictorMoments) -> Array:
        """The average of ``f`` for each draw and row."""
        means = _means(normals)
        for name, power in self.exponential.items():
            means[name] = means[name] + power * normals["variance", name] / 2
        if not self.nodes:
            return f(means)
        sds = {name: _sd(normals, name) for name in self.nodes}
        each_node = (
            weight * f(means | {n: means[n] + sds[n] * z[i] for n, z in self.nodes.items()})
            for i, weight in enumerate(self.weights)
        )
        return reduce(operator.iadd, each_node)

    def normals(
        self, design: Design, values: Values, derivative: Design | None = None
    ) -> PredictorMoments:
        """Of these rows; or their derivatives, given the ``derivative`` of the design's columns."""
        found: PredictorMoments = {}
        for own, other in zip(design.predictors, (derivative or design).predictors, strict=True):
            kept = tuple(term for term in other.terms if not self.covers(term))
            found["mean", own.parameter] = linear_predictor(replace(other, terms=kept), values)
            pairs = [(a, b) for a, b in zip(own.terms, other.terms, strict=True) if self.covers(a)]
            if pairs:
                total = reduce(np.add, (_covariance(a, b.matrix.values, values) for a, b in pairs))
                found["variance", own.parameter] = 2 * total if derivative else total
        return found

    def covers(self, term: Term) -> bool:
        """Whether it averages over this term's effects."""
        return not term.is_smooth and term.factor in self.factors


def _means(normals: PredictorMoments) -> dict[str, Array]:
    return {name: each for (moment, name), each in normals.items() if moment == "mean"}


def _sd(normals: PredictorMoments, name: str) -> Array:
    return np.sqrt(np.maximum(normals["variance", name], 0))


def _covariance(term: Term, other: Array, values: Values) -> Array:
    """``z' covariance w`` for the term's columns z and others w, as (draw, row) or (draw, 1)."""
    reference, columns = term_reference(term), term.matrix.values
    sds = reference.sds(values)
    if not term.correlations:
        products = columns * other
        return np.square(sds) @ (products[:1] if (products == products[0]).all() else products).T
    covariance = sds[:, :, None] * reference.correlation(values) * sds[:, None]
    products = columns[:, :, None] * other[:, None]
    return covariance.reshape(len(sds), -1) @ products.reshape(len(columns), -1).T


def _gauss_hermite(order: int) -> tuple[Array, Array]:
    nodes, weights = np.polynomial.hermite_e.hermegauss(order)
    return nodes, weights / weights.sum()


def _order(along: Callable[[Array], Array], sd: Array) -> int:
    """The fewest nodes that suit a typical draw."""

    def average(order: int) -> Array:
        terms = (w * along(sd * z) for z, w in zip(*_gauss_hermite(order), strict=True))
        return reduce(np.add, terms)

    *fewer, most = _ORDERS
    best = average(most)
    for order in fewer:
        errors = np.abs(average(order) - best).sum(axis=(1, 2)) / np.abs(best).sum(axis=(1, 2))
        if np.quantile(errors, 0.8) < _TOLERANCE:
            return order
    return most


def _product_rule(orders: list[int]) -> tuple[Array, Array]:
    """Nodes as (predictor, node), and their weights."""
    if not orders:
        return np.empty((0, 1)), np.ones(1)
    if np.prod(orders, dtype=float) > _MOST_NODES:
        count = max(_MOST_NODES, 4 << len(orders).bit_length())
        points = scipy.stats.qmc.Sobol(len(orders), rng=0).random(count // 2)
        half = scipy.special.ndtri(points).T
        nodes = np.hstack([half, -half])
        # Whitened, so that the rule is exact for polynomials up to the third degree.
        root = np.linalg.cholesky(nodes @ nodes.T / count)
        return np.linalg.solve(root, nodes), np.full(count, 1 / count)
    places, weights = zip(*map(_gauss_hermite, orders), strict=True)
    grid = np.reshape(np.meshgrid(*places, indexing="ij"), (len(orders), -1))
    return grid, np.prod(np.meshgrid(*weights, indexing="ij"), axis=0).ravel()

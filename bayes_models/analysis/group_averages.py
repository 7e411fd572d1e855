"""The average of a quantity over the distribution of group effects.

In each row and draw, a predictor's group effects add up to one normal variable. So the average is
an integral with one dimension for each predictor: the marginal mean of Zeger, Liang and Albert
(1988, Biometrics 44). It has a closed form under the identity and log links, and is otherwise
taken by Gauss-Hermite quadrature.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

import numpy as np
import scipy

from bayes_models.formula.design import Design, Predictor
from bayes_models.formula.terms.base import Term
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.reference.regression import linear_predictor
from bayes_models.reference.terms import term_reference

#: A quantity, as (draw, row, category), from the linear predictors by their parameters.
type Integrand = Callable[[Mapping[str, Array]], Array]

#: The numbers of nodes to try. The first that is within `_TOLERANCE` of the last is taken.
_ORDERS, _TOLERANCE = (3, 5, 7, 11, 17, 31, 61), 2e-4
#: Where the product of the predictors' nodes is larger, this many Sobol points take its place.
_MOST_NODES = 128


@dataclass(frozen=True)
class GroupAverage:
    """A rule for that integral."""

    #: The factors whose effects are averaged over.
    factors: frozenset[str]
    #: The predictors in whose exponential the quantity is linear.
    exponential: tuple[str, ...]
    #: Standard normal nodes, for each predictor that needs them, and the nodes' weights.
    nodes: Mapping[str, Array]
    weights: Array

    @classmethod
    def of(cls, factors: Collection[str], f: Integrand, design: Design, values: Values) -> Self:
        """The cheapest rule that suits ``f`` on a few rows and draws."""
        rule = cls(frozenset(factors), (), {}, np.ones(1))
        means, sds = rule._normals(design, values)
        exponential, orders = [], {}
        for name, sd in sds.items():

            def along(shift: Array | float, name: str = name) -> Array:
                return f({**means, name: means[name] + shift})

            below, here, above = along(-1.0), along(0.0), along(1.0)
            if np.allclose(above + below, 2 * here, 1e-10, 1e-10 * np.abs(above - below).max()):
                continue
            if np.allclose([above / np.e, below * np.e], here, 1e-10, 0):
                exponential.append(name)
            else:
                orders[name] = _order(along, sd)
        nodes, weights = _product_rule(list(orders.values()))
        return cls(rule.factors, tuple(exponential), dict(zip(orders, nodes, strict=True)), weights)

    def __call__(self, f: Integrand, design: Design, values: Values) -> Array:
        """The average of ``f`` for each draw and row."""
        means, sds = self._normals(design, values)
        for name in self.exponential:
            means[name] += np.square(sds[name]) / 2
        if not self.nodes:
            return f(means)
        each_node = (
            weight * f(means | {n: means[n] + sds[n] * z[i] for n, z in self.nodes.items()})
            for i, weight in enumerate(self.weights)
        )
        return reduce(np.add, each_node)

    def _normals(self, design: Design, values: Values) -> tuple[dict[str, Array], dict[str, Array]]:
        """Each predictor without those effects; and for any that has them, the sd of their sum."""
        means, sds = {}, {}
        for predictor in design.predictors:
            averaged = [term for term in predictor.terms if self.covers(term)]
            means[predictor.parameter] = linear_predictor(self._without(predictor), values)
            if averaged:
                variance = reduce(np.add, (_variance(term, values) for term in averaged))
                sds[predictor.parameter] = np.sqrt(np.maximum(variance, 0))
        return means, sds

    def covers(self, term: Term) -> bool:
        """Whether it averages over this term's effects."""
        return not term.is_smooth and term.factor in self.factors

    def _without(self, predictor: Predictor) -> Predictor:
        return replace(predictor, terms=tuple(t for t in predictor.terms if not self.covers(t)))


def _variance(term: Term, values: Values) -> Array:
    """Of the term's part in each row, ``z' covariance z``, as (draw, row) or (draw, 1)."""
    reference, columns = term_reference(term), term.matrix.values
    sds = reference.sds(values)
    if not term.correlations:
        alike = (columns == columns[0]).all()
        return np.square(sds) @ np.square(columns[:1] if alike else columns).T
    covariance = sds[:, :, None] * reference.correlation(values) * sds[:, None]
    products = columns[:, :, None] * columns[:, None]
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
        if np.quantile(errors, 0.75) < _TOLERANCE:
            break
    return order


def _product_rule(orders: list[int]) -> tuple[Array, Array]:
    """Nodes as (predictor, node), and their weights."""
    if not orders:
        return np.empty((0, 1)), np.ones(1)
    if np.prod(orders, dtype=float) > _MOST_NODES:
        points = scipy.stats.qmc.Sobol(len(orders), rng=0).random(_MOST_NODES // 2)
        half = scipy.special.ndtri(points).T
        nodes = np.hstack([half, -half])
        return nodes / nodes.std(axis=1, keepdims=True), np.full(_MOST_NODES, 1 / _MOST_NODES)
    places, weights = zip(*map(_gauss_hermite, orders), strict=True)
    grid = np.reshape(np.meshgrid(*places, indexing="ij"), (len(orders), -1))
    return grid, np.prod(np.meshgrid(*weights, indexing="ij"), axis=0).ravel()

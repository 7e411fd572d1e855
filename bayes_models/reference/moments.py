"""Which means and sds of a posterior exist.

Three things are put together: the tails of the priors; those of the likelihood, from the
reference's ``tails``; and its ``tail_indexes``, which says how the other parameters and the
outcome inherit them. A moment is declared missing only where these prove it so.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri, softmax

from bayes_models.formula.design import Design, Predictor
from bayes_models.formula.terms.base import Term
from bayes_models.inputs.rows import Array
from bayes_models.problem import Problem
from bayes_models.reference.density import log_likelihood, summary_of
from bayes_models.reference.distributions.base import Distribution, Seed, Size
from bayes_models.reference.distributions.base import Index as Selection
from bayes_models.reference.interface import reference_of
from bayes_models.reference.tails import (
    FEW_GROUPS,
    LIGHT,
    Given,
    Index,
    Moments,
    Tails,
    heaviest_of,
    prior_tails,
)

#: A posterior quantile of a parameter, by its name and the probability.
type Quantile = Callable[[str, float], Index]

_RARELY = 0.005
#: The search along the coefficients is left out beyond this many rows times columns.
_MOST_CELLS = 2_000_000
_WEAK_LIMIT = "the data set little or no limit in one direction, and the prior's tail is heavy"


def moments_of(problem: Problem, quantile: Quantile) -> Moments:
    """For a problem without ``by=``, or one whose reference takes all groups at once."""
    parameters = dict.fromkeys(problem.parameters, LIGHT)
    if problem.spec.reference_source is None:
        return Moments(parameters)
    summary, design = summary_of(problem) or {}, problem.design
    reference = reference_of(problem.spec)
    if summary and reference.tails:
        for name, powers in reference.tails(summary, problem.priors).items():
            parameters |= _positive(problem, name, *powers)
    if design is not None:
        parameters |= _coefficients(problem, design.main) | _scales(problem, design)

    found = Moments()
    if reference.tail_indexes:
        given = Given(
            summary,
            problem.priors,
            parameters,
            lambda name: quantile(name, _RARELY),
            design.main.coefficients if design else (),
            partial(_log_normal, design, quantile),
        )
        found = reference.tail_indexes(given)
    return replace(
        found,
        parameters={**parameters, **found.parameters},
        new_expected=heaviest_of([found.new_expected, found.expected]),
        new_outcome=heaviest_of([found.new_outcome, found.outcome]),
    )


def _log_normal(design: Design | None, quantile: Quantile, name: str) -> tuple[Array, float]:
    """See `Given.log_normal`. With a formula: the least and greatest median, and a typical sd."""

    def span(parameter: str) -> Array:
        return np.array([quantile(parameter, p) for p in (_RARELY, 0.5, 1 - _RARELY)], np.float64)

    width = 2 * ndtri(1 - _RARELY)
    own = [each for each in (design.predictors if design else ()) if each.parameter == name]
    if not own:
        low, median, high = np.log(span(name))
        return np.array([median]), (high - low) / width
    columns, names = own[0].fixed.values, own[0].coefficients
    low, median, high = np.transpose([span(each) for each in names])
    # A coefficient's sd times its column's spread is that of the mean row, or more if columns are
    # correlated. A typical row's variance is that times the number of columns.
    spreads = np.where(np.ptp(columns, axis=0) > 0, columns.std(axis=0), np.abs(columns[0]))
    sd = np.sqrt(len(names)) * np.min(spreads * (high - low), where=spreads > 0, initial=np.inf)
    return np.quantile(columns @ median, [0, 1]), sd / width


def _positive(problem: Problem, name: str, near_zero: Index, far_out: Index) -> dict[str, Tails]:
    """A positive parameter and its powers, from the powers that the likelihood goes as."""
    parameter = problem.parameters[name]
    source = parameter.source or name
    prior = prior_tails(problem.priors[source])
    tails = Tails(
        upper=prior.upper - far_out * parameter.power, zero=prior.zero + near_zero * parameter.power
    )
    powers = {n: tails.power(p.power) for n, p in problem.parameters.items() if p.source == source}
    return {source: tails, **powers}


def _sds(term: Term) -> Iterator[tuple[int, str]]:
    """The columns of a term whose effects have a parameter as their sd, with that parameter."""
    for column, scale in enumerate(term.scales):
        if len(scale.parameters) == 1 and not scale.constants:
            yield column, scale.parameters[0]


def _scales(problem: Problem, design: Design) -> dict[str, Tails]:
    """Each effect takes one power off the tail of its sd (Gelman 2006, Bayesian Analysis 1).

    A fixed column with a flat prior absorbs the effects' mean, which gives one power back. The
    coefficient and the effects then stray together, as far as the sd does.
    """
    found = {}
    for predictor in design.predictors:
        fixed = dict(zip(predictor.fixed.columns, predictor.coefficients, strict=True))
        for term in predictor.terms:
            sds = list(_sds(term))
            for column, sd in sds:
                twin = fixed.get(term.matrix.columns[column])
                flat = (
                    twin is not None and twin in problem.priors and not problem.priors[twin].proper
                )
                effects = len(term.levels) * sum(name == sd for _, name in sds)
                index = prior_tails(problem.priors[sd]).upper + effects - flat
                found[sd] = Tails(upper=index, cause=FEW_GROUPS)
                if twin and flat:
                    found[twin] = found[term.effects[column]] = found[sd].times_noise()
    return found


def _coefficients(problem: Problem, main: Predictor) -> dict[str, Tails]:
    """The tails of the coefficients, under a link other than identity.

    Along a ray on which the likelihood does not fall, as under separation, they keep the tail of
    their prior (Ghosh, Li and Mitra 2018, Bayesian Analysis 13).
    """
    names = main.coefficients
    own, family = dict.fromkeys(names, LIGHT), problem.spec.family
    numbers = all(name in problem.priors and not problem.parameters[name].axes for name in names)
    if not family or family.link == "identity" or not numbers:
        return {}
    for ray, prior_index in _open_rays(problem, main):
        if _rate_along(problem, main, ray) == 0:
            tails = Tails(upper=prior_index, cause=_WEAK_LIMIT)
            for k in np.flatnonzero(ray):
                own[names[k]] = own[names[k]].plus(tails if ray[k] > 0 else tails.negated())
    return own


def _open_rays(problem: Problem, main: Predictor) -> Iterator[tuple[Array, float]]:
    """The directions in which the priors fall off only as a power, each with its tail index.

    A ray moves one coefficient by 1 or -1, turning the line about zero or about the least, the
    mean or the greatest value of its column.
    """
    priors = [prior_tails(problem.priors[name]) for name in main.coefficients]
    centres = np.zeros(len(priors)) if main.prior_at is None else main.prior_at
    for j, prior in enumerate(priors):
        if np.isinf(prior.index) or main.fixed.values.size > _MOST_CELLS:
            continue
        column = main.fixed.values[:, j]
        turns = j > 0 and main.has_intercept
        for pivot in {0.0, column.min(), centres[j], column.max()} if turns else {0.0}:
            for sign in (1.0, -1.0):
                ray = np.zeros(len(priors))
                ray[0], ray[j] = -sign * pivot, sign
                index = prior.upper if sign > 0 else prior.lower
                if turns and pivot != centres[j]:
                    index = index + priors[0].index + 1
                if np.isfinite(index):
                    yield ray, float(index)


def _rate_along(problem: Problem, main: Predictor, ray: Array) -> float:
    """The slope of minus the log likelihood, so far along the ray that every row has saturated."""
    moves = np.abs(main.fixed.values @ ray)
    if not moves.any():
        return 0.0
    step = 100 / moves[moves > 0].min()
    ordinary = {"positive": 1.0, "unit": 0.5}
    values = {}
    for name in problem.sampled:
        each = problem.parameters[name]
        shape = (2, each.size) if each.axes else 2
        values[name] = np.full(shape, ordinary.get(each.support, 0.0))
    values |= dict(zip(main.coefficients, np.outer(ray, [step, 2 * step]), strict=True))
    with np.errstate(all="ignore"):
        near, far = log_likelihood(problem, values)
        rate = (near - far) / step
    return max(round(rate * step / 100, 6) * 100 / step, 0.0) if np.isfinite(rate) else np.inf


class WithTails(Distribution):
    """A distribution from quadrature, with the moments that its `Tails` allow.

    A grid may end before a heavy tail shows. It may also reach a sliver of the posterior that no
    draw would. Where the tails say so, the moments then leave out 3e-5 of the mass at each end.
    """

    def __init__(self, base: Distribution, tails: Tails) -> None:
        self.base, self.tails, self.discrete = base, tails, base.discrete

    def logpdf(self, x: ArrayLike) -> Array:
        return self.base.logpdf(x)

    def cdf(self, x: ArrayLike) -> Array:
        return self.base.cdf(x)

    def ppf(self, q: ArrayLike) -> Array:
        return self.base.ppf(q)

    def rvs(self, size: Size = None, random_state: Seed = None) -> Array:
        return self.base.rvs(size, random_state)

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        mean, variance = self.base.mean(), self.base.var()
        if not self.tails.nearly or np.isfinite(variance).all():
            return mean, variance
        scores = np.linspace(-4, 4, 161)
        weights = softmax(-(scores**2) / 2)
        x = self.base.ppf(ndtr(scores[:, None] if np.ndim(mean) else scores))
        return weights @ x, weights @ (x - weights @ x) ** 2

    def mean(self) -> Array:
        return self.tails.mean(self._moments[0])

    def var(self) -> Array:
        return self.tails.sd(np.sqrt(self._moments[1])) ** 2

    def __getitem__(self, index: Selection) -> WithTails:
        return WithTails(self.base[index], self.tails.at(index))

"""Rescale a weighted fit's draws to the covariance that its sampling design gives.

A likelihood with sampling weights has the right centre and the wrong spread, and so has one that
takes clustered rows as independent. The draws are stretched about their mean to the sandwich
covariance (Williams and Savitsky 2021, Int. Stat. Rev. 89):

    inverse(H + P) (J + P) inverse(H + P)

H is the likelihood's curvature and P the prior's. J is the design's variance of the total score,
from the clusters' totals within strata (Binder 1983, Int. Stat. Rev. 51). Since J is estimated, the
draws also get the tails of a Student t, with the clusters less the strata as degrees of freedom.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd
import scipy
from scipy.special import expit, logit

from bayes_models.errors import DataError, listing
from bayes_models.formula.design import design_of
from bayes_models.inputs.rows import (
    CLUSTER,
    FREQUENCY,
    SAMPLING_WEIGHTS,
    STRATA,
    WEIGHTS,
    Array,
    Rows,
)
from bayes_models.outcomes import outcome_of
from bayes_models.parameters import Parameter, Values
from bayes_models.problem import Problem
from bayes_models.reference.density import completed, pointwise
from bayes_models.reference.regression import linear_predictor
from bayes_models.sampling.run import Run

#: Derivatives are central differences over this many posterior sds.
_STEP = 0.1
#: The draws that it takes, for each rescaled number, to know their covariance.
_DRAWS_EACH = 4
#: A design effect below this is in a direction that only one cluster knows, and is not believed.
_LEAST_EFFECT = 0.01
#: The share of the weights' variance that may lie between the groups of a term.
_MOST_BETWEEN = 0.25
_ROWS = 20_000


def check_design(problem: Problem, draws: int) -> None:
    """Refuse, before sampling, a design that gives no variance or that the model cannot follow."""
    for part in problem.split():
        rows = part.rows.take(part.rows.weights > 0)
        units = _Units.of(_observations(part.with_rows(rows)).rows, problem.rows)
        if (lonely := units.counts < 2).any() and STRATA in rows.survey:
            raise DataError(
                f"The stratum {listing(np.array(rows.levels[STRATA])[units.strata_used[lonely]])} "
                f"has one {'cluster' if CLUSTER in rows.survey else 'row'}, which shows no "
                "variance. Merge it with a similar stratum."
            )
        if units.freedom < 2:
            raise DataError(
                f"{rows.survey[-1]}= leaves {units.freedom:g} degree of freedom for the variance. "
                "It takes at least two more clusters or rows than strata."
            )
        _refuse_weighted_groups(rows)
    if draws < (needed := _DRAWS_EACH * sum(each.size for each in _parameters_to_rescale(problem))):
        raise DataError(f"A survey's covariance needs {needed:,} draws in all here. Ask for more.")


def _refuse_weighted_groups(rows: Rows) -> None:
    """Each group counts once towards the distribution of groups, whatever its rows' weights."""
    if SAMPLING_WEIGHTS not in rows.survey or not np.ptp(rows[SAMPLING_WEIGHTS]):
        return
    weights = pd.Series(rows[SAMPLING_WEIGHTS])
    for term in (term for term in design_of(rows).terms if not term.is_smooth):
        groups = weights.groupby(term.index)
        within = ((weights - groups.transform("mean")) ** 2).sum()
        if within < (1 - _MOST_BETWEEN) * weights.var() * max(len(weights) - groups.ngroups, 1):
            raise DataError(
                f"The sampling weights differ between the groups of {term.factor}, so these are no "
                "simple sample of groups, as group effects assume. Take that term out, and give "
                f"{term.factor} as cluster= if some were sampled, or as a category if all were."
            )


def rescaled(problem: Problem, run: Run, seed: np.random.SeedSequence, sample: Rows) -> Run:
    """For one group of ``by=``, of the whole ``sample``. The run keeps its draws for validation."""
    flat = {name: each.reshape(-1, *each.shape[2:]) for name, each in run.draws.items()}
    own = _parameters_to_rescale(problem)
    effects = [problem.parameters[n] for t in design_of(problem.rows).terms for n in t.effects]
    # Group effects are not rescaled themselves, but follow the others by regression on them.
    moved = [*own, *(each for each in effects if each not in own)]
    free = {each.name: _to_real(each, flat[each.name]) for each in moved}
    means = {name: each.mean(axis=0) for name, each in free.items()}
    gaps = np.column_stack([free[each.name] - means[each.name] for each in own])
    # In these coordinates the draws have no correlation, and unit variance.
    z = np.linalg.qr(gaps)[0] * np.sqrt(len(gaps))
    axes = {
        name: np.tensordot(z, each - means[name], (0, 0)) / len(z) for name, each in free.items()
    }

    observed = _observations(problem.with_rows(problem.rows.take(problem.rows.weights > 0)))
    units = _Units.of(observed.rows, sample)
    totals, curvature = _scores_and_curvature(observed, means, axes, units)
    stretch = _stretch(units.variance(totals), curvature, len(z))
    tails = np.sqrt(units.freedom / np.random.default_rng(seed).chisquare(units.freedom, len(z)))
    shifts = tails[:, None] * (z @ stretch) - z
    shifts -= shifts.mean(axis=0)
    new = {
        each.name: _from_real(each, free[each.name] + np.tensordot(shifts, axes[each.name], 1))
        for each in moved
    }
    draws = {n: x.reshape(run.draws[n].shape) for n, x in completed(problem, new).items()}
    return replace(run, draws={**run.draws, **draws}, sampled={n: run.draws[n] for n in draws})


def _parameters_to_rescale(problem: Problem) -> list[Parameter]:
    """The coefficients, the weights of smooths, and the family's own parameters."""
    design = design_of(problem.rows)
    names = [name for each in design.predictors for name in each.coefficients]
    names += [name for term in design.terms if term.is_smooth for name in term.effects]
    names += [name for name in problem.sampled if name in problem.spec.parameters]
    return [problem.parameters[name] for name in names]


def _to_real(parameter: Parameter, values: Array) -> Array:
    if parameter.support == "ordered":
        return np.column_stack([values[:, 0], np.log(np.diff(values))])
    return {"positive": np.log, "unit": logit}.get(parameter.support, np.asarray)(values)


def _from_real(parameter: Parameter, values: Array) -> Array:
    if parameter.support == "ordered":
        return np.column_stack([values[:, 0], np.exp(values[:, 1:])]).cumsum(axis=1)
    return {"positive": np.exp, "unit": expit}.get(parameter.support, np.asarray)(values)


def _observations(problem: Problem) -> Problem:
    """Independent trials are each an observation: one row for the successes, one for the others."""
    outcome, rows = outcome_of(problem.spec), problem.rows
    if not outcome.trials or problem.spec.parameters or (rows[outcome.trials] == 1).all():
        return problem
    counts = np.append(rows[outcome.name], rows[outcome.trials] - rows[outcome.name])
    twice = rows.take(np.tile(np.arange(rows.count), 2))
    values = {
        outcome.name: np.repeat([1.0, 0.0], rows.count),
        outcome.trials: np.ones(twice.count),
        FREQUENCY: twice.frequency * counts,
        WEIGHTS: twice.weights * counts,
    }
    single = replace(twice, values={**twice.values, **values}, constants={}, weighted=True)
    return problem.with_rows(single.take(counts > 0))


@dataclass(frozen=True)
class _Units:
    """What was sampled independently: clusters, or else observations.

    A group of ``by=``, or the rows that have a weight above zero, are a domain. Clusters that have
    none of its rows still count, with a score of zero (Cochran 1977, Sampling Techniques, 5A.14).
    """

    #: Each row's unit, and what its score is multiplied by there.
    index: Array
    weights: Array
    #: For each unit, how many like it there are, and its stratum.
    copies: Array
    strata: Array
    #: For each stratum, its position among the levels of ``strata=``.
    strata_used: Array
    #: For each stratum, its units in the whole sample.
    counts: Array
    observations: float

    @classmethod
    def of(cls, rows: Rows, sample: Rows) -> _Units:
        used, strata = np.unique(_strata_of(rows), return_inverse=True)
        frequency = rows.frequency
        if CLUSTER not in rows.survey:
            index, weights = np.arange(rows.count), rows.weights / frequency
            counts = np.bincount(strata, frequency)
            return cls(index, weights, frequency, strata, used, counts, frequency.sum())
        # Clusters are often numbered afresh in each stratum. A label counts within its own.
        pairs = strata * len(rows.levels[CLUSTER]) + rows[CLUSTER]
        _, first, index = np.unique(pairs, return_index=True, return_inverse=True)
        seen = np.broadcast_to(sample.values.get(FREQUENCY, 1.0) > 0, sample.count)
        clusters = pd.Series(sample[CLUSTER][seen]).groupby(_strata_of(sample)[seen]).nunique()
        copies, counts = np.ones(len(first)), clusters[used].to_numpy(float)
        return cls(index, rows.weights, copies, strata[first], used, counts, frequency.sum())

    @property
    def freedom(self) -> float:
        """The domain's own units less its strata (Korn and Graubard 1999, section 5.4)."""
        return float(self.copies.sum() - len(self.counts))

    def variance(self, totals: Array) -> Array:
        """Of the sum of the units' scores, as if they were drawn with replacement."""
        counts, size = self.counts[self.strata], totals.shape[1]
        averaging = scipy.sparse.csr_array(
            (self.copies / counts, (self.strata, np.arange(len(counts))))
        )
        means, absent = averaging @ totals, self.counts - np.bincount(self.strata, self.copies)
        gaps = np.vstack([totals - means[self.strata], -means])
        copies, counts = np.append(self.copies, absent), np.append(counts, self.counts)
        # Residuals are smaller than errors, by the parameters that were fitted to them.
        fitted = (self.observations - 1) / max(self.observations - size, self.observations / 2)
        return fitted * gaps.T @ (gaps * (copies * counts / (counts - 1))[:, None])


def _strata_of(rows: Rows) -> Array:
    return rows[STRATA] if STRATA in rows.survey else np.zeros(rows.count, int)


def _scores_and_curvature(
    problem: Problem, means: Values, axes: Values, units: _Units
) -> tuple[Array, Array]:
    """Each unit's score at the posterior mean, and minus the Hessian of the log likelihood.

    Both are along the ``axes``: how far each parameter moves with each coordinate.
    """
    size = len(next(iter(axes.values())))
    totals, curvature = np.zeros((len(units.copies), size)), np.zeros((size, size))
    for start in range(0, problem.rows.count, _ROWS):
        some = slice(start, start + _ROWS)
        part = problem.with_rows(problem.rows.take(some))
        slopes, first, second = _derivatives(part, means, axes)
        for a, own in enumerate(slopes):
            np.add.at(totals, units.index[some], (units.weights[some] * first[a])[:, None] * own)
            mixed = sum(second[a, b, :, None] * other for b, other in enumerate(slopes))
            curvature -= own.T @ (part.rows.weights[:, None] * mixed)
    return totals, curvature


def _derivatives(problem: Problem, means: Values, axes: Values) -> tuple[list[Array], Array, Array]:
    """A row's likelihood has a few inputs: its linear predictors, and the family's parameters.

    Returns how each input moves along the axes, as (row, axis), and the first and second
    derivatives of each row's log likelihood by the inputs.
    """
    count, predictors = problem.rows.count, design_of(problem.rows).predictors
    centre = {name: np.asarray(each)[None] for name, each in means.items()}
    linear = {each.parameter: linear_predictor(each, centre) for each in predictors}
    slopes = {
        (each.parameter, 0): linear_predictor(replace(each, offsets=None), axes).T
        for each in predictors
    }
    own = [problem.parameters[name] for name in means if name in problem.spec.parameters]
    for parameter in own:
        for i, column in enumerate(axes[parameter.name].reshape(-1, parameter.size).T):
            slopes[parameter.name, i] = np.broadcast_to(column, (count, len(column)))
    inputs = list(slopes)
    steps = [_STEP * np.sqrt(np.square(each).sum(axis=1).mean()) for each in slopes.values()]

    def at(moves: Mapping[int, float]) -> Array:
        etas, point = dict(linear), {each.name: centre[each.name].copy() for each in own}
        for a, sign in moves.items():
            name, element = inputs[a]
            if name in etas:
                etas[name] = etas[name] + sign * steps[a]
            else:
                point[name].flat[element] += sign * steps[a]
        values = {each.name: _from_real(each, point[each.name]) for each in own}
        return pointwise(problem, completed(problem, values), etas)[0]

    here, (up, down) = at({}), (np.array([at({a: s}) for a in range(len(inputs))]) for s in (1, -1))
    bends, second = up + down - 2 * here, np.empty((len(inputs), len(inputs), count))
    second[np.diag_indices(len(inputs))] = bends
    for a, b in combinations(range(len(inputs)), 2):
        along_both = at({a: 1, b: 1}) + at({a: -1, b: -1}) - 2 * here
        second[a, b] = second[b, a] = (along_both - bends[a] - bends[b]) / 2
    second /= np.outer(steps, steps)[..., None]
    return list(slopes.values()), (up - down) / (2 * np.array(steps)[:, None]), second


def _stretch(score_variance: Array, curvature: Array, draws: int) -> Array:
    """The square root of the sandwich over the posterior covariance, in whitened coordinates."""
    values, vectors = np.linalg.eigh((curvature + curvature.T) / 2)
    values = np.maximum(values, 0)
    # The posterior's precision is 1 here, and what the likelihood leaves of it is the prior's. The
    # draws know it only to within the Marchenko-Pastur spread, so a smaller shortfall is noise.
    lowest = max(1 - np.sqrt(2 * len(values) / draws), 0.1) ** 2
    prior = np.maximum(1 - values / lowest, 0)
    root = vectors / np.sqrt(values + prior) @ vectors.T
    design_effects, axes = np.linalg.eigh(
        root @ (score_variance + vectors * prior @ vectors.T) @ root
    )
    return axes * np.sqrt(np.where(design_effects < _LEAST_EFFECT, 1, design_effects)) @ axes.T

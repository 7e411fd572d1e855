"""Notice a smooth whose basis is too small for the data.

If it is, rows that are close in x still miss the curve in the same direction. That is the idea of
mgcv's ``k.check`` (Wood 2017, Generalized Additive Models, section 5.9). In place of residuals it
is applied to scores, the slopes of each row's log likelihood in the smooth's predictor, which every
family and every parameter has.
"""

from collections.abc import Iterator

import numpy as np

from bayes_models.formula.design import Predictor, design_of
from bayes_models.formula.terms.smooth import Smooth
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.problem import Problem
from bayes_models.reference.density import pointwise
from bayes_models.reference.regression import linear_predictor
from bayes_models.results.sampled import SampledPosterior

#: In standard deviations of the statistic.
_SURPRISE = 4.5
#: The numbers of bins that x is cut into, as multiples of k.
_MULTIPLES = (1, 2, 4, 8, 16)


def too_small(fit: SampledPosterior) -> Iterator[tuple[Predictor, Smooth, int]]:
    """Each such smooth, in each group of ``by=``, with the k that the data seem to need."""
    for group, (_, problem, _) in enumerate(fit.parts):
        design, draws = design_of(problem.rows), fit.flat(group)
        means = {name: each.mean(axis=0, keepdims=True) for name, each in draws.items()}
        for predictor in design.predictors:
            smooths = [term for term in predictor.terms if isinstance(term, Smooth)]
            smooths = [term for term in smooths if not term.is_complete]
            scores = _scores(problem, predictor, means) if smooths else np.empty(0)
            for term in smooths:
                own = term.recipe.rows_in(design.frame)
                bins = _telling_bins(term.recipe.places(design.frame)[own], scores[own], term.k)
                if bins or term.is_too_coarse(draws):
                    yield predictor, term, max(bins, 2 * term.k)


def _scores(problem: Problem, predictor: Predictor, point: Values) -> Array:
    """Up to a common factor, by central differences."""
    predictors = design_of(problem.rows).predictors
    linear = {each.parameter: linear_predictor(each, point) for each in predictors}
    eta = linear[predictor.parameter]
    step = 1e-4 * (eta.std() if predictor.link == "identity" else 1.0)
    with np.errstate(all="ignore"):
        up, down = (
            pointwise(problem, point, {**linear, predictor.parameter: eta + sign * step})[0]
            for sign in (1, -1)
        )
        scores = np.nan_to_num(up - down, posinf=0, neginf=0)
    return scores / (np.abs(scores).max() or 1.0)


def _telling_bins(x: Array, scores: Array, k: int) -> int:
    """The number of bins of x within which the scores agree most; 0 if that could be chance."""
    distinct, ranks = np.unique(x, return_inverse=True)
    found = {k * m: _agreement(ranks * (k * m) // len(distinct), scores) for m in _MULTIPLES}
    best = max(found, key=found.__getitem__)
    return best if found[best] > _SURPRISE else 0


def _agreement(bins: Array, scores: Array) -> float:
    """The sum of the products of two scores in one bin, over its sd if their signs were random."""
    sums, squares, fourths = (np.bincount(bins, scores**power) for power in (1, 2, 4))
    variance = 2 * np.sum(squares**2 - fourths)
    return float(np.sum(sums**2 - squares) / np.sqrt(variance)) if variance > 0 else 0.0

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
            smooths = [t for t in predictor.terms if isinstance(t, Smooth) and not t.is_complete]
            if not smooths:
                continue
            scores, information = _derivatives(problem, predictor, means)
            for term in smooths:
                own, x = term.recipe.rows_in(design.frame), term.recipe.places(design.frame)
                counts = problem.rows.frequency[own]
                each = problem.rows.weights[own] / np.maximum(counts, 1)
                weighted = each * scores[own], each**2 * information[own]
                bins = _telling_bins(x[own], *weighted, counts, term.k)
                if bins or term.is_too_coarse(draws):
                    yield predictor, term, max(bins, 2 * term.k)


def _derivatives(problem: Problem, predictor: Predictor, point: Values) -> tuple[Array, Array]:
    """Each row's score and its information, by differences, in units of the step."""
    predictors, y = design_of(problem.rows).predictors, problem.rows[problem.spec.outcome]
    linear = {each.parameter: linear_predictor(each, point) for each in predictors}
    eta = linear[predictor.parameter]
    # A step that the predictor's digits can hold, so that it is the same up and down.
    step = (eta + 1e-3 * (y.std() if predictor.link == "identity" else 1.0)) - eta
    with np.errstate(all="ignore"):
        down, here, up = (
            pointwise(problem, point, {**linear, predictor.parameter: eta + sign * step})[0]
            for sign in (-1, 0, 1)
        )
        both = np.nan_to_num([(up - down) / 2, 2 * here - up - down], posinf=0, neginf=0)
    return both[0], both[1]


def _telling_bins(x: Array, scores: Array, information: Array, weights: Array, k: int) -> int:
    """The number of bins of x within which the scores agree most; 0 if that could be chance.

    The statistic is the sum of the products of two scores in one bin. Its variance is judged from
    the squared scores, or from the information if that says more, as where a fit is near perfect.
    """
    distinct, ranks = np.unique(x, return_inverse=True)
    found = {}
    for count in (k * multiple for multiple in _MULTIPLES):
        bins = ranks * count // len(distinct)
        total, *variances = (_products(bins, x, weights) for x in (scores, scores**2, information))
        found[count] = total / np.sqrt(2 * max(variances)) if max(variances) > 0 else 0.0
    best = max(found, key=found.__getitem__)
    return best if found[best] > _SURPRISE else 0


def _products(bins: Array, values: Array, weights: Array) -> float:
    """Summed over each ordered pair of observations in one bin, of which a row has its weight."""
    with_itself = weights * values**2
    return float(np.sum(np.bincount(bins, weights * values) ** 2) - with_itself.sum())

"""Fit again with a larger basis where a smooth needs one, or else say that it does."""

import logging
from collections.abc import Callable
from dataclasses import replace

from bayes_models.api.fitted import Fit
from bayes_models.formula.design import design_of
from bayes_models.formula.names import prefix_of
from bayes_models.formula.parsing import parse
from bayes_models.formula.terms.smooth import Smooth
from bayes_models.formula.terms.smooth_calls import SmoothCall, with_sizes
from bayes_models.problem import Problem
from bayes_models.problem.regression import regression_problem
from bayes_models.results.basis_size import too_small

logger = logging.getLogger("bayes_models")
#: A larger basis is slow enough that the user should choose it.
MOST_UNASKED = 128


def with_bases_large_enough(fit: Fit, refit: Callable[[Problem], Fit]) -> Fit:
    """A ``k=`` of the user's stays as it is. One that is chosen here is written in the formula."""
    first = fit.problem
    design, sizes = design_of(first.rows), dict[tuple[int, SmoothCall], int]()
    sides = [side.parameter for side in design.formula.sides]
    notes: list[str] = []
    while fit.diagnostics.trustworthy:
        larger, notes, coarse = dict(sizes), [], list(too_small(fit))
        for predictor, term, wanted in coarse:
            k = min(wanted, term.largest_k, MOST_UNASKED)
            place = 0 if predictor.is_main else sides.index(predictor.parameter), term.call
            is_users = term.call.k and place not in sizes
            if is_users or k <= term.k or wanted > 2 * MOST_UNASKED:
                notes.append(_advice(term, wanted))
            else:
                larger[place] = max(k, larger.get(place, 0))
        if larger == sizes:
            break
        formula = parse(with_sizes(design.formula.text, larger))
        logger.info("A basis was too small for the data. Fitting %s.", formula.text)
        again = refit(
            regression_problem(first.spec, first.rows, formula, design.frame, first.given)
        )
        if not again.diagnostics.trustworthy:
            notes = [_advice(term, wanted) for _, term, wanted in coarse]
            break
        fit, sizes = again, larger
    enlarged = [
        f"The basis of {prefix_of(sides[side])}{call.text} was too small for the data, so it was "
        f"enlarged to k={k}."
        for (side, call), k in sizes.items()
    ]
    all_notes = tuple(dict.fromkeys([*first.notes, *enlarged, *notes]))
    return Fit(replace(fit.problem, notes=all_notes), fit.runs, fit.seed)


def _advice(term: Smooth, wanted: int) -> str:
    larger = min(wanted, term.largest_k)
    cure = f"Try k={larger}, or add" if larger > term.k else "Add"
    return (
        f"The basis of {term.name} is too small: with k={term.k} it limits the curve's detail, "
        f"so intervals may be too narrow. {cure} a term for what else varies with {term.x.label}, "
        "such as a season or a group."
    )

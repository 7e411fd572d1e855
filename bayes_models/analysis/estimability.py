"""Which predictions the data determine, and which only the default priors do.

A row is estimable if its columns are a combination of those of the rows that were observed (Searle
1971, Linear Models, section 5.4). One in an empty cell is not. A row that is separated is bounded
by the data on one side only. A prior that the user chose counts as knowledge.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayes_models.formula.design import Design, Predictor
from bayes_models.formula.geometry import Geometry
from bayes_models.formula.names import ALL_SLOPES
from bayes_models.inputs.columns import label_text
from bayes_models.inputs.rows import Array
from bayes_models.outcomes import outcome_of
from bayes_models.outcomes.base import ZERO
from bayes_models.problem import Problem
from bayes_models.problem.assignment import JOINT
from bayes_models.reference.separation import limits_of, separating

_ROUNDING = 1e-6


@dataclass(frozen=True)
class OpenDirections:
    """Directions of one predictor's coefficients in which the data set no limit."""

    problem: Problem
    predictor: Predictor
    #: As (1 + column, direction). The first row is for a column of ones.
    directions: Array
    #: Whether they do set a limit in the opposite direction.
    separated: bool

    def reaches(self, columns: Array, constant: float = 1.0) -> Array:
        """Which rows of the fixed part move with it. For differences of rows, ``constant`` is 0."""
        first, rest = constant * self.directions[0], self.directions[1:]
        sizes = np.abs(first) + np.abs(columns) @ np.abs(rest)
        return (np.abs(first + columns @ rest) > _ROUNDING * sizes).any(axis=1)

    @property
    def coefficients(self) -> Array:
        """Which of them move."""
        return self.directions[1:].any(axis=1)

    def note(self, design: Design | None = None, row: int = 0) -> str:
        """The cause, with the cell that this row of a design is in."""
        products = self.predictor.fixed.recipe.products
        moved = (products[j] for j in np.flatnonzero(self.coefficients))
        names = list(dict.fromkeys(n for each in moved for factor in each for n in factor.columns))
        fitted, outcome = self.problem.design, outcome_of(self.problem.spec)
        assert fitted is not None
        caption = self.problem.captioned
        name = caption(self.problem.rows.columns[outcome.name])
        where = f"for some values of {' and '.join(map(caption, names))}" if names else "in any row"
        if design is not None and names and all(map(fitted.covariates.get, names)):
            cell = (f"{caption(n)} is {label_text(design.frame[n].iloc[row])}" for n in names)
            where = f"where {' and '.join(cell)}"
        if self.separated:
            return (
                f"The values of {name} are all at one extreme {where} (separation), so the data "
                "set a limit on one side only. The other end of an interval is the prior's."
            )
        needs_amounts = outcome.has_own_zeros and self.predictor.parameter != ZERO
        lack = f"no amounts (no rows with {name} above zero)" if needs_amounts else "no rows"
        return (
            f"The data have {lack} {where}. What rests on that has no mean here, and its interval "
            "is the prior's."
        )

    @classmethod
    def all_of(cls, problem: Problem) -> list[Self]:
        """For a regression without ``by=``."""
        found = []
        for predictor in problem.design.predictors if problem.design else ():
            signs, free = limits_of(problem, predictor), _have_default_priors(problem, predictor)
            if not free.any() or np.isnan(signs).all():
                continue
            if (unseen := _null_space(predictor, ~np.isnan(signs), free)).size:
                found.append(cls(problem, predictor, unseen, False))
            if (direction := separating(problem, predictor, signs, free)) is not None:
                found.append(cls(problem, predictor, direction[:, None], True))
        return found


def _have_default_priors(problem: Problem, predictor: Predictor) -> Array:
    slopes = {JOINT, predictor.prefix + ALL_SLOPES, *[ALL_SLOPES] * predictor.is_main}
    free = np.array([not problem.given.keys() & {n, *slopes} for n in predictor.coefficients], bool)
    free[: predictor.has_intercept] = True
    return free


def _null_space(predictor: Predictor, rows: Array, free: Array) -> Array:
    """See `OpenDirections.directions`: those that move none of these rows."""
    matrix = predictor.fixed.values
    matrix = matrix if rows.all() and free.all() else matrix[rows][:, free]
    hidden = predictor.fixed.recipe.hides_intercept
    if hidden:
        matrix = np.column_stack([np.ones(len(matrix)), matrix])
    null = Geometry.of(matrix, hidden or predictor.has_intercept).null_space
    directions = np.zeros((1 + len(free), null.shape[1]))
    directions[np.append(hidden, free)] = null
    return directions

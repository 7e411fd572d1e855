"""Evaluate a formula on a table, through formulaic."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayes_models.errors import DataError
from bayes_models.formula.design import INTERCEPT, MAIN, Design, Predictor
from bayes_models.formula.frame import typed_like
from bayes_models.formula.matrix import evaluate
from bayes_models.formula.parsing import Formula, factors_of
from bayes_models.formula.terms.group import GroupTerm, group_index

MOST_COLUMNS = 1_000
MOST_CELLS = 250_000_000
MOST_GROUP_COLUMNS = 6


def make_design(formula: Formula, frame: pd.DataFrame) -> Design:
    """Evaluate the right-hand side on a typed frame."""
    for factor in formula.factors:
        column = frame[factor.columns[0]]
        if column.name == INTERCEPT:
            raise DataError(
                f"The name {INTERCEPT!r} would stand for two things. Rename the column."
            )
        if factor.is_category(frame) and column.nunique() < 2:
            raise DataError(
                f"The category {column.name!r} is constant: it has only the level "
                f"{str(column.iloc[0])!r}. Leave it out of the formula."
            )
    _refuse_if_huge(formula.fixed, frame, MOST_COLUMNS)
    terms = []
    for columns, names in formula.groups:
        _refuse_if_huge(columns, frame, MOST_GROUP_COLUMNS)
        index, levels = group_index(frame, names)
        matrix = evaluate(columns, frame)
        terms.append(GroupTerm(":".join(names), levels, index, matrix, grouping=names))
    fixed = evaluate(formula.fixed, frame)
    if not all(matrix.columns for matrix in [fixed, *(term.matrix for term in terms)]):
        raise DataError(f"A part of the formula {formula.text!r} has no terms. Keep its intercept.")
    return Design(formula, frame, (Predictor(MAIN, fixed, tuple(terms)),))


def _refuse_if_huge(terms: Any, frame: pd.DataFrame, most: int) -> None:
    """Count the columns from the levels, before the matrix is allocated."""

    def width(factor: Any) -> int:
        if factor.is_category(frame):
            return max(frame[factor.columns[0]].nunique() - 1, 1)
        return factor.width

    widths = [math.prod(map(width, term)) for term in factors_of(terms)]
    total = sum(widths)
    if total > most or total * len(frame) > MOST_CELLS:
        widest = list(terms)[int(np.argmax(widths))]
        raise DataError(
            f"The design would have {len(frame):,} rows and {total:,} columns, {max(widths):,} of "
            f"them from {widest}; the limits are {most:,} columns and {MOST_CELLS:,} cells. "
            "Use fewer terms, or write a category with many levels as (1 | g)."
        )


def design_on(design: Design, table: pd.DataFrame) -> Design:
    """The same columns for new rows. Groups not seen before extend the levels."""
    frame = typed_like(design.formula, design.frame, table)
    predictors = tuple(predictor.on(frame) for predictor in design.predictors)
    return replace(design, frame=frame, predictors=predictors)

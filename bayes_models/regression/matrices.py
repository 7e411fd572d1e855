"""Evaluate a formula on a table, through formulaic."""

import math
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from formulaic.errors import DataMismatchWarning

from bayes_models.errors import DataError
from bayes_models.inputs.columns import Column
from bayes_models.inputs.rows import Array
from bayes_models.regression.design import INTERCEPT, Design, GroupTerm, Matrix
from bayes_models.regression.formula import CONTEXT, Formula, factors_of
from bayes_models.regression.frame import typed_like

MOST_COLUMNS = 1_000
MOST_CELLS = 250_000_000
MOST_GROUP_COLUMNS = 6


def make_design(formula: Formula, frame: pd.DataFrame) -> Design:
    """Evaluate the right-hand side on a typed frame."""
    for factor in formula.predictors:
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
        index, levels = _group_index(frame, names)
        terms.append(GroupTerm(":".join(names), levels, index, evaluate(columns, frame)))
    fixed = evaluate(formula.fixed, frame)
    if not all(matrix.columns for matrix in [fixed, *(term.matrix for term in terms)]):
        raise DataError(f"A part of the formula {formula.text!r} has no terms. Keep its intercept.")
    return Design(formula, frame, fixed, tuple(terms))


def evaluate(terms: Any, frame: pd.DataFrame) -> Matrix:
    """The finite float64 columns of vetted terms, or of a recipe."""
    options = {} if hasattr(terms, "encoder_state") else {"output": "numpy", "na_action": "ignore"}
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            # formulaic would code a level that it has not seen as the baseline.
            warnings.simplefilter("error", DataMismatchWarning)
            made = terms.get_model_matrix(frame, context=CONTEXT, **options)
            values = np.asarray(made, dtype=np.float64).reshape(len(frame), -1)
    except Exception as error:
        cause = error.__cause__ or error
        raise DataError(f"Cannot evaluate {getattr(terms, 'formula', terms)}: {cause}") from None
    names = tuple(name.replace("`", "") for name in made.model_spec.column_names)
    if not np.isfinite(values.sum()):
        for name, each in zip(names, values.T, strict=True):
            Column(f"The term {name}", pd.Series(each, frame.index)).refuse(
                ~np.isfinite(each), "but it must be finite. Change the transform or drop the row."
            )
    return Matrix(values, names, made.model_spec)


def _group_index(frame: pd.DataFrame, names: tuple[str, ...]) -> tuple[Array, tuple[str, ...]]:
    index, levels = Column(names[0], frame[names[0]]).labels()
    for name in names[1:]:
        inner, labels = Column(name, frame[name]).labels()
        pairs, index = np.unique(index * len(labels) + inner, return_inverse=True)
        levels = tuple(f"{levels[p // len(labels)]}:{labels[p % len(labels)]}" for p in pairs)
    if len(set(levels)) < len(levels):
        raise DataError(f"Labels with ':' make the groups of {':'.join(names)} ambiguous. Rename.")
    return index, levels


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
    terms = []
    for term, (_, names) in zip(design.terms, design.formula.groups, strict=True):
        index, labels = _group_index(frame, names)
        levels = tuple(dict.fromkeys([*term.levels, *labels]))
        index = pd.Index(levels).get_indexer(labels)[index]
        terms.append(GroupTerm(term.factor, levels, index, evaluate(term.matrix.recipe, frame)))
    fixed = evaluate(design.fixed.recipe, frame)
    return replace(design, frame=frame, fixed=fixed, terms=tuple(terms))

"""Design matrices from formulaic, and group terms as integer indexes."""

import math
import warnings
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd
from formulaic.errors import DataMismatchWarning

from bayes_models.errors import DataError
from bayes_models.inputs.columns import Column
from bayes_models.inputs.rows import Array, Rows
from bayes_models.regression.formula import CONTEXT, Formula, factors_of
from bayes_models.regression.frame import typed_like

INTERCEPT = "Intercept"
MOST_COLUMNS = 1_000
MOST_CELLS = 250_000_000
MOST_GROUP_COLUMNS = 6


@dataclass(frozen=True)
class Matrix:
    """Named columns, and formulaic's record of how to make them from new rows."""

    values: Array
    columns: tuple[str, ...]
    recipe: Any


@dataclass(frozen=True)
class GroupTerm:
    """One ``(columns | factor)``: row i adds ``matrix.values[i] @ effects[index[i]]``."""

    factor: str
    levels: tuple[str, ...]
    index: Array
    matrix: Matrix

    @property
    def effects(self) -> list[str]:
        """The parameters that hold one effect per level."""
        return [f"{column}|{self.factor}" for column in self.matrix.columns]

    @property
    def sds(self) -> list[str]:
        """Their standard deviations."""
        return [f"sd({effect})" for effect in self.effects]

    @property
    def correlations(self) -> dict[tuple[int, int], str]:
        """Their correlations, by pair of columns."""
        pairs = combinations(enumerate(self.matrix.columns), 2)
        return {(i, j): f"cor({a},{b}|{self.factor})" for (i, a), (j, b) in pairs}

    @property
    def correlation_prior(self) -> str:
        """The key of the LKJ prior on the matrix of those correlations."""
        return f"cor({self.factor})"


@dataclass(frozen=True)
class Design:
    """The right-hand side of a formula on a table."""

    formula: Formula
    frame: pd.DataFrame
    fixed: Matrix
    terms: tuple[GroupTerm, ...]
    #: The predictors' means, if the Intercept's prior is on the linear predictor there (as the
    #: default is), and None if it is on the Intercept itself.
    prior_at: Array | None = None

    @property
    def has_intercept(self) -> bool:
        """Whether the first column is the intercept."""
        return self.fixed.columns[:1] == (INTERCEPT,)

    @property
    def predictors(self) -> dict[str, list[Any] | None]:
        """The columns that the terms read, each with its levels if it is a category or binary."""
        factors = self.formula.predictors
        coded = {f.columns[0] for f in factors if f.is_category(self.frame) and len(f.columns) == 1}
        found = {}
        for name in dict.fromkeys(name for factor in factors for name in factor.columns):
            distinct = self.frame[name].drop_duplicates()
            few = name in coded or distinct.dtype.kind == "O" or len(distinct) <= 2
            found[name] = list(distinct.sort_values()) if few else None
        return found

    def take(self, index: Array | slice) -> "Design":
        """Some of the rows, with all of the columns and levels."""

        def some(matrix: Matrix) -> Matrix:
            return replace(matrix, values=matrix.values[index])

        terms = tuple(replace(t, index=t.index[index], matrix=some(t.matrix)) for t in self.terms)
        return replace(self, frame=self.frame.iloc[index], fixed=some(self.fixed), terms=terms)

    def on(self, table: pd.DataFrame) -> "Design":
        """The same columns for new rows. Groups not seen before extend the levels."""
        frame = typed_like(self.formula, self.frame, table)
        terms = []
        for term, (_, names) in zip(self.terms, self.formula.groups, strict=True):
            index, labels = _group_index(frame, names)
            levels = tuple(dict.fromkeys([*term.levels, *labels]))
            index = pd.Index(levels).get_indexer(labels)[index]
            terms.append(GroupTerm(term.factor, levels, index, evaluate(term.matrix.recipe, frame)))
        fixed = evaluate(self.fixed.recipe, frame)
        return replace(self, frame=frame, fixed=fixed, terms=tuple(terms))


@dataclass(frozen=True, kw_only=True)
class RegressionRows(Rows):
    """Checked inputs with the design beside them."""

    design: Design

    def take(self, index: Array | slice) -> Self:
        """Some of the rows."""
        return replace(super().take(index), design=self.design.take(index))


def make_design(formula: Formula, frame: pd.DataFrame) -> Design:
    """Evaluate the right-hand side on a typed frame."""
    for factor in formula.predictors:
        column = frame[factor.columns[0]]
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


def design_of(rows: Rows) -> Design:
    """The design of a regression's rows."""
    assert isinstance(rows, RegressionRows)
    return rows.design

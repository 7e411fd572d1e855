"""A design matrix, and group terms as integer indexes."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from bayes_models.inputs.rows import Array, Rows

if TYPE_CHECKING:
    from bayes_models.regression.formula import Formula

INTERCEPT = "Intercept"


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

    formula: "Formula"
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


@dataclass(frozen=True, kw_only=True)
class RegressionRows(Rows):
    """Checked inputs with the design beside them."""

    design: Design

    def take(self, index: Array | slice) -> Self:
        """Some of the rows."""
        return replace(super().take(index), design=self.design.take(index))


def design_of(rows: Rows) -> Design:
    """The design of a regression's rows."""
    assert isinstance(rows, RegressionRows)
    return rows.design

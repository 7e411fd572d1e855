"""A formula on a table: one linear predictor for each family parameter that has a formula."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from bayes_models.formula.matrix import Matrix, evaluate
from bayes_models.formula.terms.base import Term
from bayes_models.inputs.rows import Array, Rows

if TYPE_CHECKING:
    from bayes_models.formula.parsing import Formula

INTERCEPT = "Intercept"
#: What the predictor of the outcome's own formula is called.
MAIN = "eta"
#: The link of any other parameter's predictor, by the parameter's support.
LINK_OF_SUPPORT = {"real": "identity", "positive": "log", "unit": "logit"}


@dataclass(frozen=True)
class Predictor:
    """``fixed.values @ coefficients`` plus each term's effects, on the scale of a link."""

    #: `MAIN`, or the family parameter that this predictor stands in for, such as "sigma".
    parameter: str
    fixed: Matrix
    terms: tuple[Term, ...] = ()
    #: The columns' means (0 for the intercept) if the intercept's prior is on the predictor there,
    #: as the default is; None if it is on the intercept itself.
    prior_at: Array | None = None

    @property
    def prefix(self) -> str:
        """What starts its parameters' names."""
        return "" if self.parameter == MAIN else f"{self.parameter}_"

    @property
    def coefficients(self) -> list[str]:
        """The parameter that multiplies each fixed column."""
        return [self.prefix + column for column in self.fixed.columns]

    @property
    def has_intercept(self) -> bool:
        """Whether the first column is the intercept."""
        return self.fixed.columns[:1] == (INTERCEPT,)

    def take(self, index: Array | slice) -> "Predictor":
        """Some of the rows, with all of the columns and levels."""
        terms = tuple(term.take(index) for term in self.terms)
        return replace(self, fixed=self.fixed.take(index), terms=terms)

    def on(self, frame: pd.DataFrame) -> "Predictor":
        """The same columns for new rows."""
        fixed = replace(evaluate(self.fixed.recipe, frame), columns=self.fixed.columns)
        return replace(self, fixed=fixed, terms=tuple(term.on(frame) for term in self.terms))


@dataclass(frozen=True)
class Design:
    """The right-hand sides of a regression's formulas, on a table."""

    formula: "Formula"
    #: The columns that they read, each as numbers or as a category.
    frame: pd.DataFrame
    #: The main predictor first.
    predictors: tuple[Predictor, ...]

    @property
    def main(self) -> Predictor:
        """The predictor of the outcome's own formula."""
        return self.predictors[0]

    @property
    def terms(self) -> tuple[Term, ...]:
        """The terms of all the predictors."""
        return tuple(term for predictor in self.predictors for term in predictor.terms)

    @property
    def covariates(self) -> dict[str, list[Any] | None]:
        """The columns that the terms read, each with its levels if it is a category or binary."""
        factors = self.formula.factors
        coded = {f.columns[0] for f in factors if f.is_category(self.frame) and len(f.columns) == 1}
        found = {}
        for name in dict.fromkeys(name for factor in factors for name in factor.columns):
            distinct = self.frame[name].drop_duplicates()
            few = name in coded or distinct.dtype.kind == "O" or len(distinct) <= 2
            found[name] = list(distinct.sort_values()) if few else None
        return found

    def take(self, index: Array | slice) -> "Design":
        """Some of the rows, with all of the columns and levels."""
        predictors = tuple(predictor.take(index) for predictor in self.predictors)
        return replace(self, frame=self.frame.iloc[index], predictors=predictors)

    def with_main(self, main: Predictor) -> "Design":
        """With another main predictor."""
        return replace(self, predictors=(main, *self.predictors[1:]))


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

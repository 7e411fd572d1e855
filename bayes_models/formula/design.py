"""A formula on a table: one linear predictor for each family parameter that has a formula.

Every model imports these types, so nothing that this file imports may import formulaic.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import pandas as pd

from bayes_models.formula.dates import dates_in, from_days
from bayes_models.formula.frame import category_columns, typed_like
from bayes_models.formula.matrix import Matrix
from bayes_models.formula.names import INTERCEPT as INTERCEPT
from bayes_models.formula.names import MAIN as MAIN
from bayes_models.formula.names import prefix_of
from bayes_models.formula.terms.base import Term
from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Parameter

if TYPE_CHECKING:
    from bayes_models.formula.parsing import Formula

#: The link of a parameter's predictor, by the parameter's support.
LINK_OF_SUPPORT = {"real": "identity", "positive": "log", "unit": "logit"}


@dataclass(frozen=True)
class Predictor:
    """``fixed.values @ coefficients`` plus each term's effects, on the scale of a link."""

    #: `MAIN`, or the family parameter that this predictor stands in for, such as "sigma"; or
    #: `names.main_of` its ``category``.
    parameter: str
    fixed: Matrix
    terms: tuple[Term, ...] = ()
    #: The columns' means (0 for the intercept) if the intercept's prior is on the predictor there,
    #: as the default is; None if it is on the intercept itself. The prior of ``cutpoints`` is
    #: likewise on ``cutpoint - prior_at @ coefficients``.
    prior_at: Array | None = None
    #: "identity", "log", "logit", "probit" or "cloglog".
    link: str = "identity"
    #: A column for each ``offset()``.
    offsets: Matrix | None = None
    #: The outcome's category whose log odds against the first this is, if each has a predictor.
    category: str | None = None
    #: The family's ordered parameter that takes the place of the intercept, if there is one.
    cutpoints: str | None = None

    @property
    def is_main(self) -> bool:
        """Whether it comes from the outcome's own formula."""
        return self.parameter == MAIN or self.category is not None

    @property
    def offset(self) -> Array | None:
        """The part of each row's predictor that is known, if any is."""
        return None if self.offsets is None else self.offsets.values.sum(axis=1)

    @property
    def prefix(self) -> str:
        """What starts its parameters' names."""
        return prefix_of(self.parameter, self.category)

    @property
    def coefficients(self) -> list[str]:
        """The parameter that multiplies each fixed column."""
        return [self.prefix + column for column in self.fixed.columns]

    @property
    def has_intercept(self) -> bool:
        """Whether the first column is the intercept."""
        return self.fixed.has_intercept

    @property
    def parameters(self) -> list[Parameter]:
        """Its coefficients, and the parameters of its terms."""
        coefficients = [Parameter(name, "real") for name in self.coefficients]
        return coefficients + [each for term in self.terms for each in term.parameters()]

    def take(self, index: Array | slice) -> "Predictor":
        """Some of the rows, with all of the columns and levels."""
        terms = tuple(term.take(index) for term in self.terms)
        offsets = self.offsets and self.offsets.take(index)
        return replace(self, fixed=self.fixed.take(index), terms=terms, offsets=offsets)

    def on(self, frame: pd.DataFrame) -> "Predictor":
        """The same columns for new rows."""
        terms = tuple(term.on(frame) for term in self.terms)
        offsets = self.offsets and self.offsets.on(frame)
        return replace(self, fixed=self.fixed.on(frame), terms=terms, offsets=offsets)


@dataclass(frozen=True)
class SavedColumns:
    """What a saved fit keeps of one matrix: the rest follows from the formula and the frame."""

    columns: tuple[str, ...]
    prior_at: Array | None = None


@dataclass(frozen=True)
class Design:
    """The right-hand sides of a regression's formulas, on a table."""

    formula: "Formula"
    #: The columns that they read, each as numbers or as a category. If the outcome's transform is
    #: stateful, its columns are here too, so that it can be redone when more rows come.
    frame: pd.DataFrame
    #: The main predictor first.
    predictors: tuple[Predictor, ...]

    @property
    def main(self) -> Predictor:
        """The predictor of the outcome's own formula; the first, if each category has one."""
        return self.predictors[0]

    @property
    def terms(self) -> tuple[Term, ...]:
        """The terms of all the predictors."""
        return tuple(term for predictor in self.predictors for term in predictor.terms)

    @property
    def dates(self) -> Mapping[str, str]:
        """The columns that were given as dates, with their zones. ``frame`` holds them as days."""
        return dates_in(self.frame)

    @property
    def table(self) -> pd.DataFrame:
        """The frame as a user would give it, with dates as dates."""
        dates = {name: from_days(self.frame[name], zone) for name, zone in self.dates.items()}
        return self.frame.assign(**dates)

    @property
    def layout(self) -> tuple[SavedColumns, ...]:
        """For each predictor, of its fixed part and then of each of its terms."""
        found = []
        for predictor in self.predictors:
            found.append(SavedColumns(predictor.fixed.columns, predictor.prior_at))
            found += [SavedColumns(term.matrix.columns, term.prior_at) for term in predictor.terms]
        return tuple(found)

    @cached_property
    def covariates(self) -> dict[str, list[object] | None]:
        """The columns that the terms read, each with its levels; or None for an amount.

        A category has levels, and so has a number that takes at most two values.
        """
        categories = category_columns(self.formula, self.frame)
        found = {}
        for name in dict.fromkeys(name for f in self.formula.factors for name in f.columns):
            distinct = self.frame[name].drop_duplicates()
            few = name in categories or len(distinct) <= 2
            found[name] = list(distinct.sort_values()) if few else None
        return found

    def reading(self, name: str) -> "Design":
        """The part that depends on one column of the data. The rest adds to its predictors."""
        parts = []
        for each in self.predictors:
            terms = tuple(term for term in each.terms if term.matrix.reads(name).any())
            offsets = each.offsets if each.offsets and each.offsets.reads(name).any() else None
            if terms or offsets or each.fixed.reads(name).any() or each is self.main:
                fixed = each.fixed.reading(name)
                parts.append(replace(each, fixed=fixed, terms=terms, offsets=offsets))
        return replace(self, predictors=tuple(parts))

    def on(self, table: pd.DataFrame) -> "Design":
        """The same columns for new rows. Groups that were not fitted extend a term's levels."""
        return self.on_frame(typed_like(self.formula, self.frame, table))

    def on_frame(self, frame: pd.DataFrame) -> "Design":
        """As `on`, for a frame that is typed already."""
        return replace(self, frame=frame, predictors=tuple(p.on(frame) for p in self.predictors))

    def take(self, index: Array | slice) -> "Design":
        """Some of the rows, with all of the columns and levels."""
        predictors = tuple(predictor.take(index) for predictor in self.predictors)
        return replace(self, frame=self.frame.iloc[index], predictors=predictors)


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

"""Evaluate a sum of terms on a typed frame, through formulaic."""

import math
import re
import warnings
from dataclasses import dataclass
from itertools import compress

import formulaic
import numpy as np
import pandas as pd
from formulaic.errors import DataMismatchWarning
from formulaic.parser.types import Factor, Term

from bayes_models.errors import DataError
from bayes_models.formula.aliases import alias, as_written
from bayes_models.formula.expressions import Expression
from bayes_models.formula.matrix import Matrix
from bayes_models.formula.names import INTERCEPT
from bayes_models.formula.transforms import CONTEXT
from bayes_models.formula.wilkinson import Product, Sum
from bayes_models.inputs.columns import Column
from bayes_models.inputs.rows import Array

MOST_COLUMNS = 1_000
MOST_CELLS = 250_000_000


@dataclass(frozen=True)
class SumRecipe:
    """The `Recipe` of a sum of terms."""

    terms: Sum
    #: formulaic's record of the fitted levels, means and knots.
    spec: formulaic.ModelSpec
    labels: tuple[str, ...]
    #: The term that each column belongs to.
    products: tuple[Product, ...]
    hides_intercept: bool

    def values_on(self, frame: pd.DataFrame) -> Array:
        if not self.labels:
            return np.empty((len(frame), 0))
        values, _ = _materialise(self.spec, self.terms, frame)
        values = values[:, int(self.hides_intercept) :]
        _require_finite(values, self.labels, frame)
        return values

    def of_columns(self, kept: Array) -> SumRecipe:
        products = tuple(compress(self.products, kept))
        terms = Sum(self.terms.text, tuple(dict.fromkeys(products)))
        spec = self.spec.subset(list(map(_term, terms.products)), ordering="none")
        return SumRecipe(terms, spec, tuple(compress(self.labels, kept)), products, False)


def evaluate(
    terms: Sum, frame: pd.DataFrame, most_columns: int = MOST_COLUMNS, hide_intercept: bool = False
) -> Matrix:
    """The columns of some terms on the rows to be fitted.

    With ``hide_intercept``, categories are coded as beside an intercept, but it gets no column.
    """
    _refuse_if_huge(terms, frame, most_columns)
    products = {_term(product): product for product in [()] * hide_intercept + [*terms.products]}
    spec = formulaic.ModelSpec(list(products), output="numpy", na_action="ignore")
    values, spec = _materialise(spec, terms, frame)

    spelling = {factor.code: _label(factor) for factor in terms.factors}
    codes = re.compile("|".join(map(re.escape, sorted(spelling, key=len, reverse=True))) or "$^")
    labels = tuple(codes.sub(lambda code: spelling[code[0]], name) for name in spec.column_names)
    _require_finite(values, labels, frame)
    of_columns = tuple(products[each.term] for each in spec.structure for _ in each.columns)
    shown = slice(int(hide_intercept), None)
    recipe = SumRecipe(terms, spec, labels[shown], of_columns[shown], hide_intercept)
    return Matrix(values[:, shown], recipe.labels, recipe)


def values_of(expression: Expression, frame: pd.DataFrame) -> Array:
    """An expression that makes one column of numbers."""
    made = evaluate(Sum(expression.label, ((expression,),)), frame)
    if len(made.columns) != 1 or expression.is_category(frame):
        raise DataError(f"{expression.label} must be a single column of numbers.")
    return made.values[:, 0]


def count_levels(category: Expression, frame: pd.DataFrame) -> int:
    """The number of levels of a factor that is a category."""
    coded = category.coded or category
    if coded.is_column:
        return int(frame[coded.columns[0]].nunique())
    return len(pd.unique(values_of(coded, frame)))


def _label(factor: Expression) -> str:
    return f"I({INTERCEPT})" if factor.label == INTERCEPT else factor.label


def _term(product: Product) -> Term:
    factors = [Factor(f.code, eval_method="lookup" if f.is_column else "python") for f in product]
    return Term(factors or [Factor("1", eval_method="literal")])


def _materialise(
    spec: formulaic.ModelSpec, terms: Sum, frame: pd.DataFrame
) -> tuple[Array, formulaic.ModelSpec]:
    columns = {alias(name): frame[name].array for f in terms.factors for name in f.columns}
    data = pd.DataFrame(columns, pd.RangeIndex(len(frame)), copy=False)
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            # formulaic would code a level that it has not seen as the baseline.
            warnings.simplefilter("error", DataMismatchWarning)
            made = spec.get_model_matrix(data, context=CONTEXT)
            return np.asarray(made, dtype=np.float64), made.model_spec
    except Exception as error:
        cause = as_written(str(error.__cause__ or error)).partition(" They are being")[0]
        raise DataError(f"Cannot evaluate {terms.text}: {cause}") from None


def _require_finite(values: Array, columns: tuple[str, ...], frame: pd.DataFrame) -> None:
    if not np.isfinite(values.sum()):
        for name, each in zip(columns, values.T, strict=True):
            Column(f"The term {name}", pd.Series(each, frame.index)).refuse(
                ~np.isfinite(each), "but it must be finite. Change the transform or drop the row."
            )


def _refuse_if_huge(terms: Sum, frame: pd.DataFrame, most: int) -> None:
    """Count the columns from the levels, before the matrix is allocated."""
    width = {
        each: max(count_levels(each, frame) - 1, 1) if each.is_category(frame) else each.width
        for each in terms.factors
    }
    widths = [math.prod(width[factor] for factor in product) for product in terms.products]
    total = sum(widths)
    if total > most or total * len(frame) > MOST_CELLS:
        widest = ":".join(factor.label for factor in terms.products[int(np.argmax(widths))])
        raise DataError(
            f"The design would have {len(frame):,} rows and {total:,} columns, {max(widths):,} of "
            f"them from {widest or INTERCEPT}; the limits are {most:,} columns and {MOST_CELLS:,} "
            "cells. Use fewer terms, or write a category with many levels as (1 | g)."
        )

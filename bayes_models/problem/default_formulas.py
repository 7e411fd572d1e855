"""The formula of a hurdle's chance of a zero, where the user's leaves something out.

A predictor mostly acts on whether there is any outcome at all, so by default that chance has the
outcome's predictors (Zeileis, Kleiber and Jackman 2008, J. Stat. Softw. 27). It also falls as the
exposure grows, at a rate that depends on the dispersion, so the log exposure gets a slope.
"""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from bayes_models.errors import DataError
from bayes_models.formula.design import design_of
from bayes_models.formula.geometry import Geometry
from bayes_models.formula.parsing import Formula, parse, with_side
from bayes_models.inputs.columns import Column, has_column
from bayes_models.outcomes import outcome_of
from bayes_models.problem.problem import Problem
from bayes_models.registry import ModelSpec


def with_default_formulas(
    spec: ModelSpec, inputs: Mapping[str, object], table: pd.DataFrame, priors: Collection[str]
) -> tuple[dict[str, object], pd.DataFrame]:
    """The inputs with the formula written out, and the table with any column that it then needs.

    A parameter stays one number for all rows if it is given a prior, or the formula ``~ 1``.
    """
    inputs, formula = dict(inputs), parse(inputs["formula"])
    for name, declared in spec.parameters.items():
        if not declared.follows_outcome or name in priors:
            continue
        own = next((side for side in formula.sides if side.parameter == name), None)
        side = own or formula.sides[0]
        has_terms = bool(side.factors or side.terms or side.offsets)
        added = []
        if (has_terms or own is None) and (size := _varying_exposure(spec, inputs, table)):
            if size.source is None:
                inputs[size.name] = column = _unused(size.name, table)
                table = table.assign(**{column: size.series.to_numpy()})
            added = _log_of(size.source or column, formula, name)
        if added or (has_terms and own is None):
            formula = with_side(formula, name, added)
            inputs["formula"] = formula.text
    return inputs, table


def _varying_exposure(
    spec: ModelSpec, inputs: Mapping[str, object], table: pd.DataFrame
) -> Column | None:
    """None too if it does not match the rows, which the check of the inputs will say."""
    size = outcome_of(spec).size
    if size is None or inputs.get(size) is None:
        return None
    column = Column.of(size, inputs[size], table)
    aligned = len(column.series) == len(table) and (
        not column.indexed or column.series.index.equals(table.index)
    )
    return column if aligned and column.series.nunique() > 1 else None


def _unused(name: str, table: pd.DataFrame) -> str:
    while has_column(table, name):
        name += "_"
    return name


def _log_of(column: str, formula: Formula, parameter: str) -> list[str]:
    """The term, unless the side that the parameter has or will copy reads that column already."""
    side = next((each for each in formula.sides if each.parameter == parameter), formula.sides[0])
    if any(column in factor.columns for factor in (*side.factors, *side.offsets)):
        return []
    return [f"log({column})" if column.isidentifier() else f"log(`{column}`)"]


def refuse_confounded_exposure(problem: Problem) -> None:
    """Zeros that come of short exposure must be told from those that come of the predictors."""
    design, sizes = design_of(problem.rows), problem.exposure_columns
    for predictor in design.predictors:
        declared = problem.spec.parameters.get(predictor.parameter)
        if declared is None or not declared.follows_outcome:
            continue
        redundant = Geometry.of_matrix(predictor.fixed, problem.rows.weights).redundant
        products = [predictor.fixed.recipe.products[j] for j in np.flatnonzero(redundant)]
        read = {name for product in products for factor in product for name in factor.columns}
        if read & sizes and read - sizes:
            others = " and ".join(sorted(read - sizes))
            raise DataError(
                f"The exposure {min(read & sizes)} follows from {others}, so {problem.spec.name} "
                "cannot tell which of them changes the chance of a zero. "
                'Use "negative_binomial_regression" or a zero-inflated family, in which the '
                "exposure's part is known."
            )

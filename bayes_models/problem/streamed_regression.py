"""A regression on Parquet or Dask data, which are read a batch at a time.

A short table is held as it is. In a long one identical rows are merged. If it is still too long,
a linear model takes `stand_ins` for its rows, and any other is refused.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
import pandas as pd

from bayes_models import progress
from bayes_models.errors import DataError
from bayes_models.formula.evaluation import MOST_CELLS, MOST_COLUMNS
from bayes_models.formula.frame import category_columns
from bayes_models.formula.parsing import Formula, parse
from bayes_models.inputs.columns import Column, index_digest
from bayes_models.inputs.merging import hold
from bayes_models.inputs.rows import BY, FREQUENCY, Array, Rows
from bayes_models.inputs.tables import Wanted, batches, end_to_end
from bayes_models.outcomes import outcome_of
from bayes_models.priors import Prior
from bayes_models.problem import streaming
from bayes_models.problem.problem import Problem
from bayes_models.problem.regression import (
    new_regression,
    regression_rows,
    with_design,
    with_priors,
)
from bayes_models.problem.stand_ins import columns_of, sigma_points, standing_in
from bayes_models.registry import ModelSpec

#: The most rows that are held, after merging.
MOST_HELD = 10_000_000
#: The real rows that are kept beside the stand-ins: enough for the points of the widest design.
_FIRST_ROWS = 2 * MOST_COLUMNS + 100
_MOST_LEVELS, _CELLS_AT_ONCE = 100 * MOST_COLUMNS, 10_000_000


def streamed_regression(
    spec: ModelSpec,
    inputs: Mapping[str, object],
    data: object,
    missing: str,
    by: object,
    given: Mapping[str, Prior],
) -> Problem:
    """As `new_regression`. Every input must name a column or be a single value."""
    formula = parse(inputs["formula"])
    may_name_columns = (*spec.arguments, *outcome_of(spec).aliases, BY)
    named = {name: x for name, x in {**inputs, BY: by}.items() if name in may_name_columns}
    sources = [("formula", name) for name in (*formula.outcome_columns, *formula.columns)]
    sources += [(name, value) for name, value in named.items() if isinstance(value, str)]
    read = partial(batches, data, Wanted.of(column for _, column in sources))

    tables = read(packed=True)
    first = next(tables)
    for argument, column in sources:
        Column.of(argument, column, first)
    most = min(MOST_HELD, MOST_CELLS // first.shape[1])
    whole_table_terms = _set_by_all_rows(formula)
    merge_from = np.inf if whole_table_terms else min(streaming.MOST_KEPT, most)
    held = hold(chain([first], tables), merge_from, most)
    if held.is_whole:
        problem = new_regression(spec, inputs, held.table, missing, by, given, held.counts)
        # No Series of the user's can be matched to merged rows.
        digest = index_digest(held.table.index) if held.counts is None else ""
        return replace(problem, index_digest=digest)

    cure = "Fit a sample, or to hold all the rows pass them as a pandas DataFrame."
    if whole_table_terms:
        raise DataError(
            f"data has over {most:,} rows, which cannot be read in batches since "
            f"{whole_table_terms[0]} depends on all of them. Write a term with fixed numbers, "
            f"such as I(x - 40) or C(x). {cure}"
        )
    if obstacle := _obstacle_to_least_squares(spec, formula, named):
        distinct = held.table.nunique()
        raise DataError(
            f"data has over {most:,} rows that do not reduce: too few are identical, as "
            f"{distinct.idxmax()!r} takes {distinct.max():,} values in {len(held.table):,} rows, "
            f"and {obstacle}. Round or band that column. {cure}"
        )
    return _by_least_squares(spec, inputs, read, missing, given)


def _set_by_all_rows(formula: Formula) -> list[str]:
    """The terms whose centre, scale or knots would be others on the distinct rows."""
    stateful = [each.label for each in (formula.outcome, *formula.factors) if each.stateful]
    return stateful + [term.text for term in formula.terms if not term.grouping]


def _obstacle_to_least_squares(
    spec: ModelSpec, formula: Formula, inputs: Mapping[str, object]
) -> str | None:
    """Why the means and cross products of the columns would not be enough; None if they are."""
    if not (spec.family and spec.family.least_squares):
        return f"{spec.name} needs every row"
    given = [name for name, value in inputs.items() if value is not None]
    extras = [f"{name}=" for name in given if name != FREQUENCY]
    extras += ["group effects"] * bool(formula.terms)
    extras += [f"a formula for {side.parameter}" for side in formula.sides[1:]]
    return f"with {extras[0]}, {spec.name} needs every row" if extras else None


def _by_least_squares(
    spec: ModelSpec,
    inputs: Mapping[str, object],
    read: Callable[[], Iterator[pd.DataFrame]],
    missing: str,
    given: Mapping[str, Prior],
) -> Problem:
    """Two passes: one checks the rows and finds the levels, from which the design is made."""
    checked = partial(regression_rows, spec, inputs, missing=missing, earlier=Rows({}, 0))
    found: list[pd.DataFrame] = []
    dropped = 0
    with progress.part(0, 0.5):
        for batch in read():
            rows, formula, frame = checked(batch)
            dropped += rows.dropped
            if rows.count:
                both = end_to_end([*found, batch.loc[_outline(formula, frame)]])
                found = [both.loc[_outline(formula, checked(both)[2])]]
            if found and len(found[0]) > _MOST_LEVELS:
                break  # The design is then refused for its width.
    if not found:
        raise DataError(f"No rows are left: each of the {dropped:,} has a missing value.")
    outline = found[0].iloc[np.arange(max(len(found[0]), _FIRST_ROWS)) % len(found[0])]
    real = with_design(spec, *checked(outline.reset_index(drop=True)))

    def columns(batch: pd.DataFrame) -> tuple[Array, Array]:
        rows, _, frame = checked(batch, fitted=real.design)
        return columns_of(rows[spec.outcome], real.design.main.on(frame)), rows.weights

    with progress.part(0.5, 1):
        origin = columns_of(real[spec.outcome], real.design.main)[0]
        stand_ins = sigma_points(map(columns, _narrow(read(), len(origin))), origin)
    rows = standing_in(replace(real, dropped=dropped), spec.outcome, stand_ins)
    return replace(with_priors(spec, rows, given), stand_ins=stand_ins, index_digest="")


def _outline(formula: Formula, frame: pd.DataFrame) -> pd.Index:
    """The first rows, one of each level, and those with each number's least and greatest value."""
    places, categories = [np.arange(min(len(frame), _FIRST_ROWS))], category_columns(formula, frame)
    for name, column in frame.items():
        if name in categories:
            places.append(np.flatnonzero(~column.duplicated()))
        else:
            places.append(np.array([column.argmin(), column.argmax()]))
    return frame.index[np.unique(np.concatenate(places))]


def _narrow(tables: Iterator[pd.DataFrame], width: int) -> Iterator[pd.DataFrame]:
    """In pieces whose design has few enough cells."""
    size = _CELLS_AT_ONCE // width
    return (each[start : start + size] for each in tables for start in range(0, len(each), size))

"""Who an average is taken over: observations, in subgroups, with some predictors set alike.

A row stands for its trials or exposure, times its frequency and its sampling weight. So aggregated
and expanded data give one answer.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from bayes_models.analysis.row_values import size_column, with_any_group
from bayes_models.analysis.tables import index_of
from bayes_models.errors import DataError, listing
from bayes_models.formula.design import Design, design_of
from bayes_models.formula.frame import incomplete, typed_column, typed_like
from bayes_models.inputs.columns import (
    Column,
    as_series,
    find_column,
    fold,
    has_column,
    index_digest,
    label_text,
)
from bayes_models.inputs.matching import match_labels
from bayes_models.inputs.merging import alike
from bayes_models.inputs.rows import BY, FREQUENCY, SAMPLING_WEIGHTS, WEIGHTS, Array
from bayes_models.inputs.settings import refuse_if_too_many
from bayes_models.inputs.tables import Wanted, as_table
from bayes_models.outcomes import outcome_of
from bayes_models.problem import Problem
from bayes_models.problem.problem import require_rows

#: The most combinations that ``at=`` may ask for.
_MOST_SETTINGS = 100_000


@dataclass(frozen=True)
class Grid:
    """What ``at=`` sets in every row: each combination of some values, the last column fastest."""

    #: The values of each column, as they were given and as the design's frame holds them.
    given: Mapping[str, pd.Series] = field(default_factory=dict)
    typed: Mapping[str, pd.Series] = field(default_factory=dict)
    #: The columns that were given as one value, and get no level in a result's index.
    held: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        """The number of combinations."""
        return int(np.prod([len(each) for each in self.given.values()], dtype=float))

    def settings(self, combinations: Array) -> dict[str, object]:
        """The typed columns, for rows that are at these combinations."""
        return {name: self.typed[name].array[at] for name, at in self._places(combinations).items()}

    @property
    def index(self) -> pd.Index | None:
        """A label for each combination."""
        places = self._places(np.arange(self.size))
        return index_of([self.given[n].iloc[at] for n, at in places.items() if n not in self.held])

    def _places(self, combinations: Array) -> dict[str, Array]:
        shape = [len(each) for each in self.given.values()]
        return dict(zip(self.given, np.unravel_index(combinations, shape or [1]), strict=False))

    @property
    def words(self) -> str:
        """The end of a sentence."""
        each = [
            f"{name} set to {label_text(x.iloc[0]) if name in self.held else 'each value'}"
            for name, x in self.given.items()
        ]
        return f", with {' and '.join(each)} in every row" if each else ""

    def within(self, outer: Grid) -> Grid:
        """This whole grid at each combination of another."""
        given, typed = {**outer.given, **self.given}, {**outer.typed, **self.typed}
        return Grid(given, typed, outer.held + self.held)


def grid_of(design: Design, at: object) -> Grid:
    """From ``at=``: values by column. A name alone, or with None, stands for all its levels."""
    if at is None:
        return Grid()
    if isinstance(at, str | list | tuple):
        at = dict.fromkeys([at] if isinstance(at, str) else map(str, at))
    if not isinstance(at, Mapping):
        raise DataError(f'at must give values by column, as {{"dose": [10, 20]}}; got {at!r}.')
    given, typed, held = {}, {}, []
    for key, wanted in at.items():
        name = column_of(design, key, "at")
        values = levels_of(design, name) if wanted is None else wanted
        series = pd.Series([values]) if pd.api.types.is_scalar(values) else as_series(values)
        if series is None or series.empty:
            raise DataError(f"at needs one value of {name}, or a flat list of some.")
        held += [name] if pd.api.types.is_scalar(values) else []
        given[name] = series.rename(name).reset_index(drop=True)
        column = Column.of(name, name, given[name].to_frame().rename_axis("position"))
        typed[name] = pd.Series(typed_column(design.formula, design.frame, name, column), name=name)
    grid = Grid(given, typed, tuple(held))
    if grid.size > _MOST_SETTINGS:
        raise DataError(
            f"at has {grid.size:,} combinations; the limit is {_MOST_SETTINGS:,}. Give fewer."
        )
    return grid


def column_of(design: Design, name: object, purpose: str) -> str:
    """A column that the formula's right-hand sides read, as they spell it."""
    if not isinstance(name, str):
        raise DataError(f"{purpose} must name a predictor; got {name!r}.")
    return find_column(design.formula.columns, name, f"{purpose} must name a predictor")


def levels_of(design: Design, name: str) -> list[object]:
    """The fitted values of a category, of a column with two values, or of one that names groups."""
    covariates = design.covariates
    if name in covariates and not covariates[name]:
        raise DataError(
            f"{name} is a number, so it has no levels. Give its values, as at={{{name!r}: [...]}}."
        )
    return list(_whole_if_possible(design.table[name].drop_duplicates().sort_values()))


def _whole_if_possible(column: pd.Series) -> pd.Series:
    """A frame holds a 0/1 predictor as floats, which make poor labels."""
    whole = column.dtype.kind == "f" and ((column % 1 == 0) & (column.abs() < 2**53)).all()
    return column.astype(np.int64) if whole else column


@dataclass(frozen=True)
class Population:
    """Weighted rows in cells. A cell is a subgroup within one group of the fit's own ``by=``."""

    #: Typed as the design's frame is, and in the order of the cells.
    frame: pd.DataFrame
    weights: Array
    cell: Array
    #: For each cell, the position of the fit's group.
    parts: Array
    #: For each cell, its value in each of the columns that make the subgroups.
    subgroups: tuple[pd.Series, ...]
    #: Which rows these are, as a part of a sentence.
    words: str
    #: The grouping columns that the call names, in ``by=`` or as a column of ``data=``. The average
    #: is conditional on their fitted effects, and integrates over those of any others.
    named: frozenset[str]
    #: Whether each group of the fit's own ``by=`` gets all the rows, and not only its own.
    in_every_part: bool

    def where(self, kept: Array) -> Self:
        """Some of the rows."""
        return replace(
            self, frame=self.frame[kept], weights=self.weights[kept], cell=self.cell[kept]
        )

    def merged(self, columns: Sequence[str]) -> Self:
        """One row for each set of rows in a cell that are alike in these columns."""
        first, sets = alike((self.frame[name] for name in columns), self.cell)
        if len(first) == len(sets):
            return self
        weights = np.bincount(sets, self.weights)
        return replace(self, frame=self.frame.iloc[first], weights=weights, cell=self.cell[first])


def population_of(
    problem: Problem,
    data: object,
    by: object,
    weights: object,
    grid: Grid,
    groups: str,
    in_every_part: bool = False,
) -> Population:
    """The rows of ``data``, or else the fitted ones.

    With ``in_every_part``, each group of the fit's own ``by=`` gets all the rows.
    """
    design, own_by = design_of(problem.rows), problem.rows.columns.get(BY)
    grouping, part = design.formula.grouping, None
    if data is None:
        require_rows(problem, "An average with no data=")
        frame, table, digest = fitted_frame(problem), design.table, problem.index_digest
        named = set[str]()
        if not in_every_part:
            part = problem.rows[BY] if problem.rows.groups else np.zeros(len(frame), int)
    else:
        table, digest = _table(problem, data, by, weights), None
        missing = {n: x.iloc[0] for n, x in grid.given.items() if not has_column(table, n)}
        frame = typed_rows(problem, table.assign(**missing), groups)
        named = {name for name in grouping if has_column(table, name)}
        part = None if in_every_part else _parts(problem, table)
    counts, weighted = _weights(problem, weights, table, digest, is_fitted=data is None)
    # A column that is set to each of several values has a row for each already.
    varied = [name for name in grid.given if name not in grid.held]
    subgroups = subgroup_columns(by, table, digest, [*varied, *([own_by] if own_by else [])])
    if data is None:
        named |= _named_by(subgroups, frame[grouping])
    words = (
        f"the {len(frame):,} {'fitted' if data is None else 'given'} row{'s' * (len(frame) > 1)}"
    )
    words += weighted + " of all the groups" * in_every_part
    if subgroups:
        words += f" within each {' and '.join(str(each.name) for each in subgroups)}"

    places = np.arange(len(frame))
    if part is None:
        count = len(problem.rows.groups or [None])
        refuse_if_too_many(count * frame.size, "The rows, once for each group,", "Give fewer.")
        places, part = np.tile(places, count), np.repeat(np.arange(count), len(frame))
    cell = part
    for column in subgroups:
        codes, distinct = pd.factorize(column, sort=True)
        cell = np.unique(cell * len(distinct) + codes[places], return_inverse=True)[1]
    _, first, cell = np.unique(cell, return_index=True, return_inverse=True)
    labels = tuple(_whole_if_possible(column.iloc[places[first]]) for column in subgroups)
    if not (totals := np.bincount(cell, counts[places])).all():
        which = " and ".join(f"{x.name} is {label_text(x.iloc[totals.argmin()])}" for x in labels)
        raise DataError(
            f"All the weights are zero{which and ' where '}{which}. Leave those rows out."
        )
    order = np.argsort(cell, kind="stable")
    order = order[counts[places[order]] > 0]
    rows = places[order]
    in_place = np.array_equal(rows, np.arange(len(frame)))
    return Population(
        frame if in_place else frame.iloc[rows],
        counts[rows],
        cell[order],
        part[first],
        labels,
        words,
        frozenset(named),
        in_every_part,
    )


def _named_by(subgroups: Sequence[pd.Series], groups: pd.DataFrame) -> set[str]:
    """The grouping columns among the subgroups' own, and those that they are nested in."""
    names = {fold(each.name) for each in subgroups}
    own = [each for each in subgroups if fold(each.name) in map(fold, groups.columns)]
    if not own:
        return set()
    first, sets = alike(own, np.zeros(len(groups), int))
    return {
        name
        for name in groups.columns
        if fold(name) in names or len(alike([groups[name]], sets)[0]) == len(first)
    }


def fitted_frame(problem: Problem) -> pd.DataFrame:
    """The design's own frame, with any `size_column`."""
    frame, column = design_of(problem.rows).frame, size_column(problem)
    if column is None:
        return frame
    return frame.assign(**{column: outcome_of(problem.spec).sizes(problem.rows)})


def typed_rows(problem: Problem, table: pd.DataFrame, groups: str) -> pd.DataFrame:
    """New rows as `fitted_frame` has them. Without an exposure they get the fitted rows' mean."""
    design, column = design_of(problem.rows), size_column(problem)
    if column and not has_column(table, column):
        sizes = outcome_of(problem.spec).sizes(problem.rows)
        table = table.assign(**{column: np.average(sizes, weights=problem.rows.represented)})
    frame = typed_like(design.formula, design.frame, with_any_group(design, table, groups))
    if column is None:
        return frame
    exposure = Column.of(column, column, table)
    exposure.refuse(~(exposure.numbers() > 0), "but an exposure must be above zero.")
    return frame.assign(**{column: exposure.numbers()})


def _weighing_columns(problem: Problem) -> list[str]:
    """The columns that gave the fitted rows' frequencies, sampling weights, trials or exposure."""
    names = (FREQUENCY, SAMPLING_WEIGHTS, WEIGHTS, outcome_of(problem.spec).size)
    return [column for name in names if (column := problem.rows.columns.get(name or ""))]


def _table(problem: Problem, data: object, by: object, weights: object) -> pd.DataFrame:
    columns = problem.rows.columns
    labels = [*(by if isinstance(by, list | tuple) else [by]), columns.get(BY)]
    formula = design_of(problem.rows).formula.text
    table = as_table(data, Wanted.of([weights, *_weighing_columns(problem)], labels, formula))
    if table is None or not len(table):
        raise DataError("data has no rows to average over. Give at least one.")
    return table


def _parts(problem: Problem, table: pd.DataFrame) -> Array | None:
    """Each row's group of the fit's own ``by=``; None if the rows are for all of them."""
    groups, name = problem.rows.groups, problem.rows.columns.get(BY)
    if groups is None or name is None or not has_column(table, name):
        return None
    column = Column.of(BY, name, table)
    codes, _ = match_labels(column, groups)
    column.refuse((codes < 0) | (codes >= len(groups)), f"but the groups are {listing(groups)}.")
    return codes


def _weights(
    problem: Problem, given: object, table: pd.DataFrame, digest: str | None, is_fitted: bool
) -> tuple[Array, str]:
    """Each row's weight, and words for them. Those that are given take the place of all others."""
    rows, outcome, own = problem.rows, outcome_of(problem.spec), _weighing_columns(problem)
    if is_fitted and given is None:
        weights = rows.represented * outcome.sizes(rows)
        words = " and ".join(own) or "the observations that each stands for"
        return weights, f" (weighted by {words})" if np.ptp(weights) else ""
    if is_fitted and isinstance(given, str):
        inputs = {fold(column): name for name, column in rows.columns.items() if column in own}
        if fold(given) in inputs:
            return rows[inputs[fold(given)]], f" (weighted by {given})"
    weights, names = np.ones(len(table)), list[str]()
    for each in [name for name in own if has_column(table, name)] if given is None else [given]:
        column = for_each_row(WEIGHTS, each, table, digest)
        values = column.numbers()
        column.refuse(~(np.isfinite(values) & (values >= 0)), "but a weight must be zero or more.")
        weights, names = weights * values, [*names, column.source or "the weights given"]
    return weights, f" (weighted by {' and '.join(names)})" if names else ""


def subgroup_columns(
    by: object, table: pd.DataFrame, digest: str | None, skip: Sequence[str] = ()
) -> list[pd.Series]:
    """From ``by=``: a column, several, or a label for each row. Those in ``skip`` are left out."""
    if by is None:
        return []
    given = [by]
    if isinstance(by, list | tuple) and all(isinstance(each, str) for each in by):
        are_labels = len(by) == len(table) and not all(has_column(table, name) for name in by)
        given = [by] if are_labels else list(by)
    found = []
    for each in given:
        if isinstance(each, str) and fold(each) in map(fold, skip):
            continue
        column = for_each_row(BY, each, table, digest)
        incomplete([column], "Fill it in or leave the row out.")
        found.append(column.series.rename(column.source or column.series.name or BY))
    return found


def for_each_row(name: str, given: object, table: pd.DataFrame, digest: str | None) -> Column:
    """A column of the table, or values for its rows. A Series is matched by its index.

    ``digest`` is `Problem.index_digest`, if the table's own index is not the user's.
    """
    try:
        column = Column.of(name, given, table)
    except DataError as error:
        if not isinstance(given, str):
            raise
        raise DataError(
            f"{error} A fit keeps only the columns that its formula reads; for another, give its "
            f"values, as {name}=data[{given!r}]."
        ) from None
    index, is_series = column.series.index, isinstance(given, pd.Series)
    if is_series and digest is not None:
        if index_digest(index) != digest or len(index) != len(table):
            raise DataError(
                f"{name} cannot be matched to the fitted rows: this fit does not hold their index, "
                "and they are not these rows in this order. Give a value for each fitted row, in "
                "the fitted order and without any dropped rows, as a plain array."
            )
    elif is_series and not index.equals(table.index):
        if not index.is_unique or not table.index.isin(index).all():
            raise DataError(f"{name} has another index than the rows. Give it as a plain array.")
        return replace(column, series=column.series.loc[table.index])
    if column.scalar or len(index) != len(table):
        raise DataError(
            f"{name} needs a value for each of {len(table):,} rows; got {len(index):,}."
        )
    return column

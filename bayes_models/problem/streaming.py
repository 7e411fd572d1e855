"""Reduce rows as they are read, so that the data need not fit in memory.

The builder and the reference each reduce a batch in their own way. This file knows neither: it is
handed their functions, as a `Reducer` for each key of `Problem.reduced`.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pandas as pd

from bayes_models.errors import DataError
from bayes_models.inputs.rows import BY, Rows, concatenate
from bayes_models.outcomes import Outcome
from bayes_models.problem.problem import Reduction

#: Up to this many rows are kept, so that LOO and predictive checks still work.
MOST_KEPT = 2_000_000


@dataclass(frozen=True)
class Reducer:
    """One side's reduction of a batch, and of two batches' reductions to one."""

    reduce: Callable[[Rows], Reduction]
    merge: Callable[[Reduction, Reduction], Reduction]


type Reducers = Mapping[str, Reducer]


@dataclass(frozen=True)
class Reduced:
    """Rows that have lost their values, and each side's reduction of those, if there were any."""

    rows: Rows
    sides: dict[str, Reduction]

    @classmethod
    def of(cls, rows: Rows, reducers: Reducers) -> Reduced:
        """Reduce one batch."""
        sides = {side: each.reduce(rows) for side, each in reducers.items()} if rows.count else {}
        return cls(replace(rows, values={}), sides)

    def merged(self, other: Reduced, reducers: Reducers) -> Reduced:
        """Two batches as one, matching the groups of ``by=`` by their labels."""
        rows = concatenate([self.rows, other.rows])
        if not (self.sides and other.sides):
            return Reduced(rows, self.sides or other.sides)
        sides = {
            side: each.merge(self._for(rows.groups, side), other._for(rows.groups, side))
            for side, each in reducers.items()
        }
        return Reduced(rows, sides)

    def _for(self, groups: tuple[str, ...] | None, side: str) -> Reduction:
        """In the order of ``groups``, with zeros for those that this batch does not have."""
        if self.rows.groups == groups:
            return self.sides[side]
        at = pd.Index(self.rows.groups).get_indexer(groups)
        return {name: np.append(each, 0.0)[at] for name, each in self.sides[side].items()}


def stream(
    outcome: Outcome,
    reducers: Reducers,
    inputs: Mapping[str, object],
    tables: Iterable[pd.DataFrame],
    by: object,
    missing: str,
) -> tuple[Rows, dict[str, Reduction]]:
    """Check every batch. Past `MOST_KEPT` rows, keep only the reductions."""
    for name, value in {**inputs, BY: by}.items():
        if not pd.api.types.is_scalar(value):
            raise DataError(f"With streamed data, {name} must name a column or be a single value.")
    kept: list[Rows] = []
    whole: Reduced | None = None
    earlier = Rows({}, 0)
    for table in tables:
        batch, _ = outcome.read(inputs, table, by=by, missing=missing, earlier=earlier)
        # One source spells its labels one way, so they need no matching from batch to batch.
        earlier = Rows({}, earlier.count + batch.count, outcomes=batch.outcomes)
        kept.append(batch)
        if earlier.count > MOST_KEPT:
            parts = [*([whole] if whole else []), *(Reduced.of(each, reducers) for each in kept)]
            whole, kept = reduce(lambda first, second: first.merged(second, reducers), parts), []
    rows, sides = (whole.rows, whole.sides) if whole else (concatenate(kept), {})
    if not rows.count:
        raise DataError(f"No rows are left: each of the {rows.dropped:,} has a missing value.")
    outcome.check_whole(rows)
    return rows, sides

"""Hold a long table as its distinct rows, and how often each occurs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from bayes_models.inputs.rows import Array
from bayes_models.inputs.tables import end_to_end, unpacked


def alike(columns: Iterable[Array | pd.Series], within: Array | None = None) -> tuple[Array, Array]:
    """The first row of each set that agrees in ``within`` and in every column; and each row's set.

    Sets are numbered in the order in which they first occur. Missing values agree with one another.
    """
    sets, possible = np.zeros(1, np.int64), 1
    for column in chain([] if within is None else [within], columns):
        if isinstance(column.dtype, pd.CategoricalDtype):
            codes, distinct = pd.Categorical(column).codes, column.dtype.categories
        else:
            codes, distinct = pd.factorize(column)
        # The codes run from -1, for a missing value.
        sets, possible = sets * (len(distinct) + 1) + codes, possible * (len(distinct) + 1)
        if possible > len(sets):
            sets, found = pd.factorize(sets)
            if (possible := len(found)) == len(sets):
                return sets, sets
    sets = pd.factorize(sets)[0]
    return np.flatnonzero(np.diff(np.maximum.accumulate(sets), prepend=-1)), sets


@dataclass(frozen=True)
class Held:
    """The rows of a stream, or as many of them as can be held."""

    #: Indexed by the place in the stream where each row first occurs.
    table: pd.DataFrame
    #: How often each occurs, on the same index. None if no rows were merged.
    counts: pd.Series | None
    is_whole: bool = True


def hold(batches: Iterator[pd.DataFrame], merge_from: float, most: int) -> Held:
    """Read a stream, which may be packed, until it ends, or until more than ``most`` rows are held.

    Past ``merge_from`` rows, identical ones are merged for as long as at most half that number of
    distinct ones are left. If it is read no further, the table is only the last batch.
    """
    tables: list[pd.DataFrame] = []
    counts: list[Array] = []
    is_merging = merged = False
    for batch in batches:
        if is_merging:
            batch, own = _merged(batch, None)
        else:
            own = np.broadcast_to(1.0, len(batch))
        tables, counts = [*tables, unpacked(batch)], [*counts, own]
        if is_merging or sum(map(len, tables)) > merge_from:
            table, totals = _merged(end_to_end(tables), np.concatenate(counts))
            if is_merging := len(table) <= merge_from / 2:
                tables, counts, merged = [table], [totals], True
            else:
                merge_from = np.inf
        if sum(map(len, tables)) > most:
            return Held(batch, None, is_whole=False)
    table = end_to_end(tables)
    return Held(table, pd.Series(np.concatenate(counts), table.index) if merged else None)


def _merged(table: pd.DataFrame, counts: Array | None) -> tuple[pd.DataFrame, Array]:
    first, sets = alike(column for _, column in table.items())
    return table.iloc[first], np.bincount(sets, counts).astype(float)

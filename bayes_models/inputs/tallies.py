"""Counts by category, in the shapes people keep them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayes_models.errors import DataError
from bayes_models.inputs.columns import Column, label_text


def as_tally(
    names: Sequence[str], given: Mapping[str, Any], table: pd.DataFrame | None
) -> dict[str, Any]:
    """Bring the first two inputs, a count and its category, to one row for each count.

    The count may be a mapping or a labelled Series, a table with one column per category, or
    one label per observation. Categories keep the order in which counts were given.
    """
    count, category = names[:2]
    counts = given.get(count)
    if category in given:
        rows = len(Column.of(category, given[category], table).series)
        return {count: np.ones(rows), **given}
    if counts is None:
        return dict(given)
    if isinstance(counts, Mapping):
        return {**given, count: list(counts.values()), category: _in_order(list(counts))}
    try:
        wide = np.ndim(counts) == 2
    except ValueError:
        raise DataError(f"Every row of {count} needs one count for each category.") from None
    if wide:
        frame = pd.DataFrame(counts)
        labels = _in_order(list(frame.columns) * len(frame))
        return {**given, count: frame.to_numpy().ravel(), category: labels}
    series = Column.of(count, counts, table).series
    if pd.to_numeric(series.astype(object), errors="coerce").isna().all():
        return {**given, count: np.ones(len(series)), category: counts}
    if isinstance(counts, pd.Series):
        return {**given, category: _in_order(list(series.index))}
    return dict(given)


def _in_order(labels: list[Any]) -> pd.Categorical:
    names = [label_text(label) for label in labels]
    return pd.Categorical(names, list(dict.fromkeys(names)))

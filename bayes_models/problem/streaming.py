"""Reduce rows as they are read. Each side reduces and merges with its own functions."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayes_models.errors import DataError
from bayes_models.inputs.rows import BY, Rows, concatenate
from bayes_models.outcomes import outcome_of
from bayes_models.registry import ModelSpec

#: Up to this many rows are kept, so that LOO and predictive checks still work.
MOST_KEPT = 2_000_000

type Reduced = dict[str, Mapping[str, Any]]


def reduces(spec: ModelSpec) -> bool:
    """Whether both sides of a model can merge batches."""
    sides = [spec.builder, *([spec.reference] if spec.reference_source else [])]
    return all(hasattr(side, "merge") for side in sides)


def stream(
    spec: ModelSpec, inputs: Mapping[str, Any], tables: Iterable[pd.DataFrame], **options: Any
) -> tuple[Rows, Reduced]:
    """Check every batch. Past `MOST_KEPT` rows, keep only the two reductions."""
    for name, value in {**inputs, BY: options["by"]}.items():
        if not pd.api.types.is_scalar(value):
            raise DataError(f"With streamed data, {name} must name a column or be a single value.")
    waiting: list[Rows] = []
    whole: tuple[Rows, Reduced] | None = None
    outcomes: tuple[str, ...] = ()
    pending = 0
    for table in tables:
        rows, _ = outcome_of(spec).read(inputs, table, earlier=outcomes, **options)
        outcomes, pending = rows.outcomes, pending + rows.count
        waiting.append(rows)
        if pending > (0 if whole else MOST_KEPT):
            for batch in waiting:
                whole = merged(spec, whole, reduced_now(spec, batch))
            waiting, pending = [], 0
    for batch in waiting if whole else ():
        whole = merged(spec, whole, reduced_now(spec, batch))
    rows, reduced = whole or (concatenate(waiting), {})
    if not rows.count:
        raise DataError(f"No rows are left: each of the {rows.dropped:,} has a missing value.")
    outcome_of(spec).check_whole(rows)
    return rows, reduced


def reduced_now(spec: ModelSpec, rows: Rows) -> tuple[Rows, Reduced]:
    """Both reductions of a batch, and what is left of it."""
    reduced = {}
    if rows.count:
        reduced["statistics"] = spec.builder.statistics(rows)
        if spec.reference_source:
            reduced["summary"] = spec.reference.summarise(rows)
    return replace(rows, values={}), reduced


def merged(
    spec: ModelSpec, first: tuple[Rows, Reduced] | None, second: tuple[Rows, Reduced]
) -> tuple[Rows, Reduced]:
    """Two reduced batches as one, matching the groups of ``by=`` by their labels."""
    if first is None:
        return second
    rows = concatenate([first[0], second[0]])
    if not (first[1] and second[1]):
        return rows, first[1] or second[1]

    def aligned(batch: tuple[Rows, Reduced], side: str) -> Mapping[str, Any]:
        if batch[0].groups == rows.groups:
            return batch[1][side]
        at = pd.Index(batch[0].groups).get_indexer(rows.groups)
        return {name: np.append(each, 0.0)[at] for name, each in batch[1][side].items()}

    return rows, {
        side: (spec.builder if side == "statistics" else spec.reference).merge(
            aligned(first, side), aligned(second, side)
        )
        for side in first[1]
    }

"""Check the inputs of a model against their declared constraints."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayes_models.errors import DataError, unknown
from bayes_models.inputs.columns import Column, label_text, require_success
from bayes_models.inputs.kinds import KINDS, InputSpec, accepted
from bayes_models.inputs.rows import BY, Array, Rows
from bayes_models.inputs.tallies import as_tally

LARGEST = 1e150  # squares and their sums stay finite
_NAME_SUCCESS = 'For an outcome given as labels, name the one to count: success="label".'


def check_rows(
    specs: Mapping[str, InputSpec],
    given: Mapping[str, Any],
    table: pd.DataFrame | None = None,
    *,
    by: Any = None,
    missing: str = "raise",
    absent: Array | bool = False,
    earlier: tuple[str, ...] | None = None,
) -> tuple[Rows, Array]:
    """Turn the user's arguments into `Rows`, or raise `DataError` at the first fault.

    ``absent`` marks rows already known to be incomplete. For a batch of a larger whole,
    ``earlier`` holds the outcome's labels so far. Also returns which rows were kept.
    """
    if missing not in ("raise", "drop"):
        raise DataError(f'missing must be "raise" or "drop", not {missing!r}.')
    for name in given:
        if name not in accepted(specs):
            raise DataError(unknown("input", name, accepted(specs)))
    given = {name: value for name, value in given.items() if value is not None}
    success = given.pop("success", None)
    if any(spec.kind == "tally" for spec in specs.values()):
        given = as_tally(list(specs), given, table)
    if by is not None:
        specs, given = {**specs, BY: InputSpec(BY, "label")}, {**given, BY: by}

    columns = _gather(specs, given, table)
    count = _common_length(columns, next(iter(specs)))
    values: dict[str, Array] = {}
    levels: dict[str, tuple[str, ...]] = {}
    outcomes: tuple[str, ...] = ()
    keep = ~np.broadcast_to(absent, count)
    for name, spec in specs.items():
        if name not in columns:
            columns[name] = Column(name, pd.Series(np.arange(count)))
        column = columns[name]
        if spec.kind == "label":
            values[name], levels[name] = column.labels()
            absent = values[name] < 0
        elif spec.kind == "successes" and success is not None:
            values[name], outcomes = column.successes(success, earlier or ())
            if earlier is None:
                require_success(success, outcomes, column.title)
            absent = np.isnan(values[name])
        else:
            values[name] = _numbers(spec, column)
            absent = np.isnan(values[name])
        if missing == "raise":
            column.refuse(absent, 'a missing value. Fill it in, or pass missing="drop".')
        elif absent.any():
            keep &= ~absent
        values[name] = np.broadcast_to(values[name], count)
    for name, spec in specs.items():
        _check_against_others(spec, columns[name], values)

    dropped = count - int(np.count_nonzero(keep))
    if dropped == count and earlier is None:
        raise DataError(f"No rows are left: each of the {count:,} has a missing value.")
    if dropped:
        values = {name: column[keep] for name, column in values.items()}
        for name in levels:
            used, values[name] = np.unique(values[name], return_inverse=True)
            levels[name] = tuple(levels[name][i] for i in used)
    rows = Rows(
        values,
        count - dropped,
        levels,
        columns={name: c.source for name, c in columns.items() if c.source is not None},
        constants={
            name: float(column[0])
            for name, column in values.items()
            if columns[name].scalar and name not in levels and len(column)
        },
        defaulted=tuple(name for name in specs if name not in given),
        dropped=dropped,
        success=None if success is None else label_text(success),
        outcomes=outcomes,
    )
    return rows, keep


def _gather(
    specs: Mapping[str, InputSpec], given: Mapping[str, Any], table: pd.DataFrame | None
) -> dict[str, Column]:
    columns = {}
    for name, spec in specs.items():
        if name in given:
            columns[name] = Column.of(name, given[name], table)
        elif spec.required:
            how = "..." if table is None else '"column name"'
            raise DataError(f"The input {name} is missing: pass {name}={how}. {spec.description}")
        elif spec.default is not None:
            columns[name] = Column.of(name, spec.default, None)
    return columns


def _common_length(columns: Mapping[str, Column], outcome: str) -> int:
    first = columns[outcome]
    indexed = None
    for column in columns.values():
        if column.scalar:
            continue
        if len(column.series) != len(first.series):
            raise DataError(
                f"{first.title} and {column.title} differ in length: {len(first.series):,} and "
                f"{len(column.series):,}. Give one value for each row."
            )
        if column.indexed:
            indexed = indexed or column
            if not column.series.index.equals(indexed.series.index):
                raise DataError(
                    f"{indexed.title} and {column.title} have different indexes, so their rows "
                    "may not match. Align them, or pass .to_numpy() to pair them by position."
                )
    if first.series.empty:
        raise DataError(f"{first.title} has no rows. Give at least one observation.")
    return len(first.series)


def _numbers(spec: InputSpec, column: Column) -> Array:
    cure = _NAME_SUCCESS if spec.kind == "successes" else ""
    values = column.flags() if spec.kind == "flag" else column.numbers(cure=cure)
    column.refuse(
        (values > LARGEST) | (values < -LARGEST),
        f"but it must be finite (within {LARGEST:g}). Correct or remove it.",
    )
    for breaks, problem in KINDS[spec.kind]:
        column.refuse(breaks(values), problem)
    return values


def _check_against_others(spec: InputSpec, column: Column, values: Mapping[str, Array]) -> None:
    mine = values[spec.name]
    if spec.at_most and (over := mine > values[spec.at_most]).any():
        row = int(over.argmax())
        most = values[spec.at_most][row]
        cure = f"Check both, and give the number of trials as {spec.at_most}=."
        if spec.kind == "successes" and most == 1:
            cure += " For an outcome coded 1/2, name the code to count: success=2."
        column.refuse_row(row, f"more than {spec.at_most} = {label_text(most)}. {cure}")
    if spec.zero_without:
        column.refuse(
            (mine > 0) & (values[spec.zero_without] == 0),
            f"but {spec.zero_without} is 0 there, where nothing can happen. Correct one of them.",
        )

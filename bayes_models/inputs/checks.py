"""Check the inputs of a model against their declared constraints."""

from collections.abc import Iterable, Mapping, Sized

import numpy as np
import pandas as pd

from bayes_models.errors import DataError, unknown
from bayes_models.inputs.columns import Column, label_text
from bayes_models.inputs.kinds import KINDS, InputSpec
from bayes_models.inputs.matching import match_labels
from bayes_models.inputs.rows import BY, Array, Rows

LARGEST = 1e150  # squares and their sums stay finite


def refuse_unknown_inputs(given: Iterable[str], known: Iterable[str], what: str = "input") -> None:
    """Refuse the first keyword argument that is not among those ``known``."""
    known = list(known)
    for name in given:
        if name not in known:
            raise DataError(unknown(what, name, known))


def length_of(arguments: Iterable[object]) -> int | None:
    """The length of the first argument that has a value for each row; None if none has."""
    lists = (x for x in arguments if pd.api.types.is_list_like(x) and isinstance(x, Sized))
    return next(map(len, lists), None)


def check_missing(missing: object) -> None:
    """The setting of ``missing=``."""
    if missing not in ("raise", "drop"):
        raise DataError(f'missing must be "raise" or "drop", not {missing!r}. Nothing is imputed.')


def check_inputs(
    specs: Mapping[str, InputSpec],
    given: Mapping[str, object],
    table: pd.DataFrame | None = None,
    *,
    by: object = None,
    missing: str = "raise",
    absent: Array | bool = False,
    earlier: Rows | None = None,
    if_labels: str = "",
) -> tuple[Rows, Array]:
    """Turn arguments into `Rows`, or raise `DataError` at the first fault.

    A model's own inputs come here through `Outcome.read`, which first encodes the outcome.

    Parameters
    ----------
    given
        For each input a value, a sequence, the name of a column of ``table``, or a `Column`.
    absent
        Marks rows that are already known to be incomplete.
    earlier
        The rows that these follow. Labels are matched to their levels, which then come first, and
        it is no fault if every new row is dropped.
    if_labels
        What to advise if the first input seems to hold labels or codes instead of numbers.

    Returns
    -------
    The rows, and which of the user's rows they are.
    """
    check_missing(missing)
    refuse_unknown_inputs(given, specs)
    given = {name: value for name, value in given.items() if value is not None}
    if by is not None:
        specs, given = {**specs, BY: InputSpec(BY, "label")}, {**given, BY: by}
    first = next(iter(specs))
    columns = _gather(specs, given, table)
    count = _common_length(columns, first)

    values: dict[str, Array] = {}
    levels: dict[str, tuple[str, ...]] = {}
    keep = ~np.broadcast_to(absent, count)
    for name, spec in specs.items():
        if name not in columns:
            columns[name] = Column(name, pd.Series(np.arange(count)))
        if spec.kind == "label":
            fitted = earlier.levels.get(name) if earlier and name in given else None
            column = columns[name]
            values[name], levels[name] = match_labels(column, fitted) if fitted else column.labels()
            blank = values[name] < 0
        else:
            values[name] = _numbers(spec, columns[name], if_labels if name == first else "")
            blank = np.isnan(values[name])
        if missing == "raise":
            columns[name].refuse(blank, 'a missing value. Fill it in, or pass missing="drop".')
        elif blank.any():
            keep &= ~blank
        values[name] = np.broadcast_to(values[name], count)
    for name, spec in specs.items():
        _check_against_others(spec, columns[name], values, if_labels if name == first else "")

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
    )
    return rows, keep


def _gather(
    specs: Mapping[str, InputSpec], given: Mapping[str, object], table: pd.DataFrame | None
) -> dict[str, Column]:
    """A column for every input, but for labels that were left out."""
    columns = {}
    for name, spec in specs.items():
        value = given.get(name, spec.default)
        if isinstance(value, Column):
            columns[name] = value
        elif value is not None:
            columns[name] = Column.of(name, value, table)
        elif spec.required:
            how = "..." if table is None else '"column name"'
            raise DataError(f"The input {name} is missing: pass {name}={how}. {spec.description}")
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


def _numbers(spec: InputSpec, column: Column, if_labels: str) -> Array:
    values = column.flags() if spec.kind == "flag" else column.numbers(cure=if_labels)
    column.refuse(
        (values > LARGEST) | (values < -LARGEST),
        f"but it must be finite (within {LARGEST:g}). Correct or remove it.",
    )
    if spec.if_zero:
        column.refuse(values == 0, f"but it must be above zero. {spec.if_zero}")
    for breaks, problem in KINDS[spec.kind]:
        column.refuse(breaks(values), problem)
    return values


def _check_against_others(
    spec: InputSpec, column: Column, values: Mapping[str, Array], if_labels: str
) -> None:
    mine = values[spec.name]
    if spec.at_most and (over := mine > values[spec.at_most]).any():
        row = int(over.argmax())
        most = values[spec.at_most][row]
        cure = f"Check both, and give the number of trials as {spec.at_most}=."
        if most == 1 and if_labels:
            cure += f" {if_labels}"
        column.refuse_row(row, f"more than {spec.at_most} = {label_text(most)}. {cure}")
    if spec.zero_without:
        column.refuse(
            (mine > 0) & (values[spec.zero_without] == 0),
            f"but {spec.zero_without} is 0 there, where nothing can happen. Correct one of them.",
        )

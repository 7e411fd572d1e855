"""The one route by which other libraries' tables and columns become plain pandas: Arrow.

Narwhals (https://narwhals-dev.github.io/narwhals/) takes Polars and others as far as Arrow.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Protocol, runtime_checkable

import pandas as pd
import pyarrow as pa

from bayes_models.errors import DataError

_NULLABLE = {
    pa.int64(): pd.Int64Dtype(),
    pa.uint64(): pd.UInt64Dtype(),
    pa.bool_(): pd.BooleanDtype(),
}


@runtime_checkable
class ArrowStream(Protocol):
    """A table or a column that speaks Arrow's PyCapsule interface."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


def plain_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """A pandas frame with its Arrow-backed columns in pandas' own types; itself if it has none."""
    backed = [i for i, dtype in enumerate(frame.dtypes) if isinstance(dtype, pd.ArrowDtype)]
    if not backed:
        return frame
    plain = frame.copy(deep=False)
    plain.attrs = {}
    for i in backed:
        plain.isetitem(i, plain_series(frame.iloc[:, i]).array)
    return plain


def plain_series(series: pd.Series) -> pd.Series:
    """A pandas Series in pandas' own type, if it is Arrow-backed; else itself."""
    if not isinstance(series.dtype, pd.ArrowDtype):
        return series
    return _series(pa.array(series.array)).set_axis(series.index).rename(series.name)


def from_arrow(table: pa.Table | pa.RecordBatch) -> pd.DataFrame:
    """An Arrow table as a pandas frame, with its rows numbered from 0."""
    columns = dict(enumerate(map(_series, table.columns)))
    frame = pd.DataFrame(columns, index=pd.RangeIndex(table.num_rows), copy=False)
    return frame.set_axis(table.schema.names, axis=1)


def foreign_frame(data: object, choose: Callable[[list[str]], list[str]]) -> pd.DataFrame | None:
    """The chosen columns of another library's table, lazy or not. None if it is not a table."""
    import narwhals as nw

    try:
        frame = nw.from_native(data, pass_through=True)
        if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
            return _from_stream(data)
        chosen = frame.select(choose(frame.collect_schema().names()))
        table = (chosen.collect() if isinstance(chosen, nw.LazyFrame) else chosen).to_arrow()
    except (nw.exceptions.NarwhalsError, OSError) as error:
        raise DataError(f"Cannot read data: {error}") from error
    if frame.implementation.is_polars():
        table = pa.table(list(map(_without_chance_order, table.columns)), table.column_names)
    return from_arrow(table)


def _from_stream(data: object) -> pd.DataFrame | None:
    """A table that Narwhals does not know, such as an Arrow record batch or reader."""
    if not isinstance(data, ArrowStream):
        return None
    try:
        return from_arrow(pa.table(data))
    except pa.ArrowInvalid:  # the stream is of one column
        return None


def foreign_series(values: object) -> pd.Series | None:
    """Another library's column as a pandas Series. None if it is not one."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return _series(values)
    if not isinstance(values, ArrowStream):
        return None
    import narwhals as nw

    series = nw.from_native(values, allow_series=True, pass_through=True)
    if not isinstance(series, nw.Series):
        return None
    return _series(_without_chance_order(series.to_arrow()))


def _without_chance_order(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """A Polars Categorical as text, since Polars sorts it so. An Enum keeps its order."""
    if pa.types.is_dictionary(column.type) and not column.type.ordered:
        return column.cast(column.type.value_type)
    return column


def _series(column: pa.Array | pa.ChunkedArray) -> pd.Series:
    kind = column.type
    if pa.types.is_dictionary(kind) and pa.types.is_unsigned_integer(kind.index_type):
        column = column.cast(pa.dictionary(pa.int32(), kind.value_type, kind.ordered))
    elif pa.types.is_decimal(kind) and kind.scale:
        column = column.cast(pa.float64())
    elif pa.types.is_decimal(kind):
        # Databases export whole numbers so. Those beyond int64 stay Python decimals.
        with suppress(pa.ArrowInvalid):
            column = column.cast(pa.int64())
    # Beside a null, pandas would turn integers to float64, which merges ids beyond 2**53.
    return column.to_pandas(types_mapper=_NULLABLE.get if column.null_count else None)

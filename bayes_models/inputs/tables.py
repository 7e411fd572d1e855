"""The ``data=`` argument, as one pandas DataFrame or as a stream of them."""

import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd

from bayes_models.errors import DataError
from bayes_models.inputs.arrow import foreign_frame, plain_frame
from bayes_models.inputs.columns import as_series
from bayes_models.inputs.wanted import Wanted

__all__ = ["Wanted", "as_table", "batches", "can_stream", "end_to_end", "unpacked"]

BATCH_ROWS = 1_000_000
_PARQUET = (".parquet", ".pq", ".parq")


def can_stream(data: object) -> bool:
    """Whether ``data`` is a Parquet file or folder, or a Dask DataFrame."""
    if isinstance(data, str | os.PathLike):
        return Path(data).suffix.lower() in _PARQUET or os.path.isdir(os.path.expanduser(data))
    # Whoever holds a Dask frame has imported Dask, and nobody else should wait for it.
    dask = sys.modules.get("dask.dataframe")
    return dask is not None and isinstance(data, dask.DataFrame)


def as_table(data: object, wanted: Wanted) -> pd.DataFrame | None:
    """The table that ``data`` stands for, in pandas' own types. Unwanted columns may be left out.

    A plain pandas DataFrame is returned as it is. For a file, ``attrs["notes"]`` holds what the
    user should be told about how it was read.
    """
    if data is None:
        return None
    if isinstance(data, pd.DataFrame):
        return plain_frame(data)
    if can_stream(data):
        return end_to_end(list(batches(data, wanted)))
    if isinstance(data, str | os.PathLike):
        from bayes_models.inputs.files import read_file

        return read_file(_existing(data), wanted)
    if isinstance(data, Mapping):
        return _from_columns(data)
    if (table := foreign_frame(data, wanted.to_read)) is not None:
        return table
    raise DataError(
        "data must be a pandas, Polars or Dask DataFrame, an Arrow table, a mapping of columns, "
        f"or the path of a CSV, Excel or Parquet file; got {type(data).__name__}."
    )


def batches(data: object, wanted: Wanted, packed: bool = False) -> Iterator[pd.DataFrame]:
    """The wanted columns of data that `can_stream`, in batches, with rows numbered throughout.

    With ``packed`` they come several times faster, and are to be `unpacked` before they are used.
    """
    if isinstance(data, str | os.PathLike):
        from bayes_models.inputs.parquet import parquet_batches

        frames = parquet_batches(_existing(data), wanted, BATCH_ROWS, packed)
    else:
        from bayes_models.inputs.dask_frames import partitions

        frames = map(plain_frame, partitions(data, wanted))
    start = 0
    for frame in frames:
        for i in range(0, len(frame), BATCH_ROWS):
            batch = frame.iloc[i : i + BATCH_ROWS]
            yield batch.set_axis(pd.RangeIndex(start, start + len(batch)))
            start += len(batch)
    if not start:
        raise DataError("data has no rows. Give at least one observation.")


def unpacked(batch: pd.DataFrame) -> pd.DataFrame:
    """With its text as text."""
    plain = batch.astype(dict.fromkeys(batch.attrs.get("packed", ()), "str"))
    plain.attrs = {}
    return plain


def end_to_end(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Batches end to end. A category keeps its order even if some batches lack some levels."""
    table = pd.concat(frames)
    for i in range(table.shape[1]):
        parts = [frame.iloc[:, i] for frame in frames]
        lost = not isinstance(table.dtypes.iloc[i], pd.CategoricalDtype)
        if lost and all(isinstance(part.dtype, pd.CategoricalDtype) for part in parts):
            widest_first = sorted(parts, key=lambda part: -len(part.cat.categories))
            levels = dict.fromkeys(x for part in widest_first for x in part.cat.categories)
            table.isetitem(i, pd.Categorical(table.iloc[:, i], list(levels), parts[0].cat.ordered))
    return table


def _from_columns(columns: Mapping[object, object]) -> pd.DataFrame:
    def column(values: object) -> object:
        """Anything but a pandas Series gives only its values, so that lengths must agree."""
        if isinstance(values, pd.Series) or (series := as_series(values)) is None:
            return values
        return series.array

    try:
        return plain_frame(pd.DataFrame({name: column(each) for name, each in columns.items()}))
    except (ValueError, TypeError) as error:
        raise DataError(f"data is not a table: {error}.") from None


def _existing(given: str | os.PathLike[str]) -> Path:
    path = Path(os.path.expanduser(given))
    if not os.path.exists(path):
        raise DataError(f"data: there is no file {str(given)[:300]!r}. Check the path.")
    return path

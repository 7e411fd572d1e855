"""The ``data=`` argument, as one DataFrame or as a stream of them."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from bayes_models.errors import DataError
from bayes_models.inputs.columns import fold

BATCH_ROWS = 1_000_000
_PARQUET = (".parquet", ".pq", ".parq")


@dataclass(frozen=True)
class Wanted:
    """The columns that a call names. They show where a file's header is, and what to read."""

    names: frozenset[str]
    #: Those of them that hold labels, which stay as they are written.
    labels: frozenset[str] = frozenset()
    formula: str = ""

    @classmethod
    def of(cls, names: Iterable[Any], labels: Iterable[Any] = (), formula: Any = "") -> "Wanted":
        """From a call's arguments, of which only the strings name columns."""
        folded = [
            frozenset(fold(x) for x in each if isinstance(x, str)) for each in (names, labels)
        ]
        formulas = formula if isinstance(formula, list | tuple) else [formula or ""]
        return cls(folded[0] | folded[1], folded[1], fold(" ".join(map(str, formulas))))

    def __contains__(self, column: object) -> bool:
        name = fold(column)
        if name in self.names:
            return True
        word = rf"(?<![\w.]){re.escape(name)}(?![\w.(])"
        return bool(name and name in self.formula and re.search(word, self.formula))

    def is_label(self, column: object) -> bool:
        """Whether a column is a label input, or groups a formula's rows."""
        name = re.escape(fold(column))
        grouping = re.search(rf"(\|[^()]*|\bc\(\W*)(?<![\w.]){name}(?![\w.])", self.formula)
        return fold(column) in self.labels or bool(grouping)


def can_stream(data: Any) -> bool:
    """Whether ``data`` is a Parquet file or folder, or a Dask DataFrame."""
    if isinstance(data, str | os.PathLike):
        return Path(data).suffix.lower() in _PARQUET or Path(data).expanduser().is_dir()
    return type(data).__module__.startswith("dask") and hasattr(data, "columns")


def as_table(data: Any, wanted: Wanted) -> pd.DataFrame | None:
    """A DataFrame as it is, or the table that a path or a mapping of columns stands for."""
    if data is None or isinstance(data, pd.DataFrame):
        return data
    if can_stream(data):
        return pd.concat(batches(data, wanted))
    if isinstance(data, str | os.PathLike):
        from bayes_models.inputs.files import read_file

        return read_file(_existing(data), wanted)
    if isinstance(data, Mapping):
        try:
            return pd.DataFrame(data)
        except ValueError as error:
            raise DataError(f"data is not a table: {error}.") from None
    raise DataError(
        "data must be a pandas or Dask DataFrame, a mapping of columns, or the path of a CSV, "
        f"Excel or Parquet file; got {type(data).__name__}."
    )


def batches(data: Any, wanted: Wanted) -> Iterator[pd.DataFrame]:
    """The wanted columns, a batch of rows at a time, with the rows numbered throughout."""
    start = 0
    path = isinstance(data, str | os.PathLike)
    for frame in _parquet(_existing(data), wanted) if path else _partitions(data, wanted):
        for i in range(0, len(frame), BATCH_ROWS):
            batch = frame.iloc[i : i + BATCH_ROWS]
            yield batch.set_axis(pd.RangeIndex(start, start + len(batch)))
            start += len(batch)
    if not start:
        raise DataError("data has no rows. Give at least one observation.")


def _existing(given: Any) -> Path:
    path = Path(given).expanduser()
    if not os.path.exists(path):
        raise DataError(f"data: there is no file {str(given)[:300]!r}. Check the path.")
    return path


def _selected(columns: Iterable[Any], wanted: Wanted) -> list[Any]:
    """The wanted columns. If one is absent, all of them, so that the error can suggest one."""
    chosen = [column for column in columns if column in wanted]
    complete = chosen and not wanted.formula and wanted.names <= set(map(fold, chosen))
    return chosen if complete else list(columns)


def _partitions(frame: Any, wanted: Wanted) -> Iterator[pd.DataFrame]:
    for partition in frame[_selected(frame.columns, wanted)].to_delayed():
        yield partition.compute()


def _parquet(path: Path, wanted: Wanted) -> Iterator[pd.DataFrame]:
    """File by file, since a dataset's scanner reads ahead without bound."""
    import pyarrow as pa
    from pyarrow import dataset, parquet

    try:
        files = dataset.dataset(path.resolve(), format="parquet", partitioning="hive")
        columns = _selected(files.schema.names, wanted)
        for fragment in files.get_fragments():
            keys = dataset.get_partition_keys(fragment.partition_expression)
            file = parquet.ParquetFile(fragment.path, buffer_size=1 << 20, pre_buffer=False)
            stored = [name for name in columns if name in file.schema_arrow.names]
            for batch in file.iter_batches(BATCH_ROWS, columns=stored):
                frame = batch.to_pandas(ignore_metadata=True)
                yield frame.assign(
                    **{name: keys.get(name) for name in columns if name not in stored}
                )
    except (OSError, pa.ArrowException) as error:
        raise DataError(f"Cannot read {str(path)!r} as Parquet: {error}") from None

"""A Parquet file, or a folder of them, a batch of rows at a time."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import dataset, parquet

from bayes_models import progress
from bayes_models.errors import DataError
from bayes_models.inputs.arrow import from_arrow
from bayes_models.inputs.cells import numbers_if_exact
from bayes_models.inputs.wanted import Wanted

_TEXT = (pa.string(), pa.large_string())


def parquet_batches(path: Path, wanted: Wanted, rows: int, packed: bool) -> Iterator[pd.DataFrame]:
    """The wanted columns, file by file, since a dataset's scanner reads ahead without bound.

    If ``packed``, text stays as the file has it, in codes and a dictionary. It is then a
    Categorical, and ``attrs["packed"]`` names those columns.
    """
    try:
        found = dataset.dataset(path.resolve(), format="parquet")
        keys = _partition_keys([Path(file).relative_to(path.resolve()) for file in found.files])
        columns = wanted.to_read(dict.fromkeys([*found.schema.names, *keys.columns]))
        text = [x.name for x in found.schema if packed and x.name in columns and x.type in _TEXT]
        for i, name in enumerate(found.files):
            coded = [column for column in text if column in parquet.read_schema(name).names]
            options = {"buffer_size": 1 << 20, "pre_buffer": False, "read_dictionary": coded}
            with parquet.ParquetFile(name, **options) as file:
                stored = [column for column in columns if column in file.schema_arrow.names]
                for done, batch in enumerate(file.iter_batches(rows, columns=stored)):
                    within = done * rows / max(file.metadata.num_rows, 1)
                    progress.report((i + min(within, 1)) / len(found.files))
                    from_path = keys.iloc[i : i + 1].reindex(
                        columns=[column for column in columns if column not in stored]
                    )
                    frame = from_arrow(batch).assign(
                        **{key: value.array.repeat(len(batch)) for key, value in from_path.items()}
                    )
                    frame.attrs = {"packed": coded} if coded else {}
                    yield frame
    except (OSError, pa.ArrowException) as error:
        raise DataError(f"Cannot read {str(path)!r} as Parquet: {error}") from None


def _partition_keys(files: list[Path]) -> pd.DataFrame:
    """For each file, the values in its path, such as ``site=007/``.

    They are read as text, since Arrow's own guess would make one number of 007 and 7.
    """
    folders = (folder for file in files for folder in file.parent.parts)
    names = list(dict.fromkeys(folder.partition("=")[0] for folder in folders if "=" in folder))
    hive = dataset.HivePartitioning(pa.schema(dict.fromkeys(names, pa.string())))
    keys = [dataset.get_partition_keys(hive.parse(f"/{file.as_posix()}")) for file in files]
    text = pd.DataFrame(keys, range(len(files)), names, dtype=str).fillna("")
    return pd.DataFrame({name: numbers_if_exact(text[name]) for name in names}, text.index)

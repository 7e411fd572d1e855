"""CSV, TSV and Excel files as people save them: find the table, and read it as text."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from bayes_models.errors import DataError, listing
from bayes_models.inputs.cells import typed_cells
from bayes_models.inputs.columns import label_text
from bayes_models.inputs.tables import Wanted

LARGEST_FILE = 2**30
_SEPARATORS = ",;\t|"
_HEAD = 100
_TOTALS = ("total", "totals", "grand total", "sum", "total:")


def read_file(path: Path, wanted: Wanted) -> pd.DataFrame:
    """The table in a file, indexed by line number, with its wanted columns typed."""
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise DataError(f"it is over {LARGEST_FILE >> 30} GB. Convert it to Parquet.")
        excel = path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods")
        table, separator = (_read_excel(path, wanted), "") if excel else _read_text(path, wanted)
        return _tidied(table, wanted, separator)
    except UnicodeDecodeError:
        cause: Any = 'it is not UTF-8 text. Save it as "CSV UTF-8", or as .xlsx.'
    except (DataError, OSError, csv.Error, pa.ArrowException) as error:
        cause = error
    raise DataError(f"Cannot read {str(path)!r}: {cause}")


def _header_of(rows: Sequence[Sequence[str]], wanted: Wanted) -> tuple[tuple[int, bool], int]:
    """How good the best header is, and its row: the first with the most of the wanted names.

    A title can hold such a name too, but is not as wide as the table.
    """
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = Counter(count for count in filled if count).most_common(1)
    if not usual:
        return (-1, False), 0
    scores = [
        (len({cell for cell in row if cell in wanted}), count >= usual[0][0])
        for row, count in zip(rows, filled, strict=True)
    ]
    return max(scores), scores.index(max(scores))


def _read_text(path: Path, wanted: Wanted) -> tuple[pd.DataFrame, str]:
    text = path.read_text(encoding="utf-8-sig")
    if "\0" in text:
        raise UnicodeDecodeError("utf-8", b"", 0, 0, "")
    lines = list(islice(io.StringIO(text[:1_000_000]), _HEAD))
    options = []
    for separator in _SEPARATORS:
        rows = [next(csv.reader([line], delimiter=separator), []) for line in lines]
        (found, fits), at = _header_of(rows, wanted)
        if found < 0:
            raise DataError("it is empty.")
        even = all(len(row) == len(rows[at]) for row in rows[at:] if "".join(row).strip())
        options.append(((found, fits, even, len(rows[at])), separator, at, len(rows[at])))
    _, separator, at, width = max(options, key=lambda option: option[0])

    uneven = []

    def handle(row: Any) -> str:
        if row.text.strip(f"{separator} \t"):
            uneven.append(row)
        return "skip"

    names = [str(i) for i in range(width)]
    table = arrow_csv.read_csv(
        pa.BufferReader((text[sum(map(len, lines[:at])) :] + "\n").encode()),
        arrow_csv.ReadOptions(column_names=names, use_threads=False),
        arrow_csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=handle,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    ).to_pandas()
    if uneven:
        row = uneven[0]
        raise DataError(
            f"line {at + row.number} has {row.actual_columns} fields but the header has {width} "
            f"(separator {separator!r}): {row.text[:80]!r}. Correct or remove that line, and quote "
            "values that hold the separator."
        )
    table.index = pd.RangeIndex(at + 1, at + 1 + len(table), name="line")
    return table, separator if width > 1 else ""


def _read_excel(path: Path, wanted: Wanted) -> pd.DataFrame:
    try:
        sheets = pd.read_excel(path, None, header=None, dtype=object, keep_default_na=False)
    except Exception as error:
        raise DataError(f"it does not open as a workbook ({error}). Save it as .xlsx.") from None
    found = {}
    for name, sheet in sheets.items():
        # A cell with a formula's error arrives as NaN.
        cells = sheet.map(lambda cell: "#N/A" if pd.isna(cell) else label_text(cell)).astype(str)
        (score, _), at = _header_of(cells.head(_HEAD).to_numpy().tolist(), wanted)
        found[name] = score, cells.set_axis(pd.RangeIndex(1, len(cells) + 1, name="row")).iloc[at:]
    best = max(score for score, _ in found.values())
    fitting = [name for name, (score, _) in found.items() if score == best]
    if best < 0:
        raise DataError("it is empty.")
    if best and len(fitting) > 1:
        raise DataError(
            f"the sheets {listing(fitting)} all have these columns. Keep one, or pass "
            "data=pd.read_excel(path, sheet_name=...)."
        )
    return found[fitting[0]][1]


def _tidied(table: pd.DataFrame, wanted: Wanted, separator: str) -> pd.DataFrame:
    """Name the columns by the first row, and leave out blank rows."""
    table = table.apply(lambda column: column.str.strip())
    table = table.iloc[1:].set_axis(list(table.iloc[0]), axis=1)
    filled = (table != "").any(axis=1)
    # In a single column a blank line could also be a missing value.
    gaps = int((~filled[filled[::-1].cummax()[::-1]]).sum()) if table.shape[1] == 1 else 0
    table = table[filled]
    if len(table) > 1:
        for i, cell in enumerate(table.iloc[-1]):
            if cell.casefold() in _TOTALS and (table.iloc[:, i] == cell).sum() == 1:
                raise DataError(
                    f"{table.index.name} {table.index[-1]} is a {cell!r} row, which would count "
                    "everything twice. Remove it, or rename it if it is a real observation."
                )
    table = typed_cells(table, wanted, separator)
    if gaps:
        table.attrs["notes"] = (f"Skipped {gaps:,} blank line{'s' * (gaps > 1)} in the file.",)
    return table

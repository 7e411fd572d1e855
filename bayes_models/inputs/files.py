"""CSV, TSV and Excel files as people save them: from the path to a typed table."""

import csv
from pathlib import Path

import pandas as pd
import pyarrow as pa

from bayes_models.errors import DataError
from bayes_models.inputs.cells import typed_cells
from bayes_models.inputs.delimited import read_delimited
from bayes_models.inputs.totals import check_for_totals
from bayes_models.inputs.wanted import Wanted

LARGEST_FILE = 2**30
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
#: What spreadsheets show, and export, for a formula that failed. #N/A is a missing value.
_FORMULA_ERRORS = ("#REF!", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")


def read_file(path: Path, wanted: Wanted) -> pd.DataFrame:
    """The table in a file, indexed by line number, with its wanted columns typed."""
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise DataError(f"it is over {LARGEST_FILE >> 30} GB. Convert it to Parquet.")
        return _read(path, wanted)
    except (DataError, OSError, csv.Error, pa.ArrowException) as error:
        raise DataError(f"Cannot read {str(path)!r}: {error}") from None


def _read(path: Path, wanted: Wanted) -> pd.DataFrame:
    if path.suffix.lower() in _WORKBOOKS:
        from bayes_models.inputs.workbooks import read_workbook

        sheet = read_workbook(path, wanted)
        if sheet.uncomputed:
            raise DataError(sheet.uncomputed)
        cells, separator, true_points, uneven = sheet.cells, "", sheet.true_points, None
    else:
        file = read_delimited(path, wanted)
        cells, separator, true_points, uneven = file.cells, file.separator, frozenset(), file.uneven
    text, notes = _without_blank_rows(_named_by_first_row(cells))
    _refuse_formula_errors(text, wanted)
    table = typed_cells(text, wanted, separator, true_points)
    notes += check_for_totals(text, table, wanted)
    # After the totals, which matter more than the footnote under them.
    if uneven:
        raise DataError(uneven)
    table.attrs["notes"] = tuple(notes)
    return table


def _named_by_first_row(cells: pd.DataFrame) -> pd.DataFrame:
    stripped = cells.apply(lambda column: column.str.strip())
    return stripped.iloc[1:].set_axis(list(stripped.iloc[0]), axis=1)


def _without_blank_rows(text: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Also a note for a single column, where a blank line could have been a missing value."""
    filled = (text != "").any(axis=1)
    gaps = 0
    if text.shape[1] == 1 and filled.any():
        gaps = int((~filled.loc[: filled[::-1].idxmax()]).sum())
    note = f"Skipped {gaps:,} blank line{'s' * (gaps > 1)} in the file."
    return text[filled], [note] if gaps else []


def _refuse_formula_errors(text: pd.DataFrame, wanted: Wanted) -> None:
    for position, (name, column) in enumerate(text.items()):
        if name in wanted and (failed := column.isin(_FORMULA_ERRORS)).any():
            from bayes_models.inputs.workbooks import cell_address

            row = failed.idxmax()
            raise DataError(
                f"{name} is {column[row]!r} at {text.index.name} {row} (cell "
                f"{cell_address(row, position)}), where a spreadsheet formula failed. Correct the "
                "formula, or clear the cell if the value is missing."
            )

"""Excel workbooks: find the sheet and the header, and read every cell as text."""

import warnings
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import openpyxl
import pandas as pd
from openpyxl.cell.read_only import EmptyCell, ReadOnlyCell
from openpyxl.utils import get_column_letter

from bayes_models.errors import DataError, listing
from bayes_models.inputs.columns import label_text
from bayes_models.inputs.header import HEAD, find_header
from bayes_models.inputs.wanted import Wanted

type Cell = ReadOnlyCell | EmptyCell


@dataclass(frozen=True)
class Sheet:
    """What a sheet holds from its header down."""

    #: Text, indexed by row number. The first row is the header.
    cells: pd.DataFrame
    #: The columns in which a decimal point comes from a stored number, not from typed text.
    true_points: frozenset[int]
    #: What is wrong with the first wanted cell that is a formula with no value, if there is one.
    uncomputed: str | None


def read_workbook(path: Path, wanted: Wanted) -> Sheet:
    """Read the one sheet that has the wanted columns."""
    sheets = _sheets(path, _stored_value, stored_values=True)
    headers = {
        name: header
        for name, sheet in sheets.items()
        if (header := find_header(_as_text(sheet.head(HEAD)).to_numpy().tolist(), wanted))
    }
    if not headers:
        raise DataError("it is empty.")
    most = max(header.names for header in headers.values())
    fitting = [name for name, header in headers.items() if header.names == most]
    if most and len(fitting) > 1:
        raise DataError(
            f"the sheets {listing(fitting)} all have these columns. Keep one, or pass "
            "data=pd.read_excel(path, sheet_name=...)."
        )
    name = fitting[0]
    cells = sheets[name].iloc[headers[name].row :]
    true_points = frozenset(
        i for i in cells if any(isinstance(x, float) and not x.is_integer() for x in cells[i])
    )
    return Sheet(_as_text(cells), true_points, _uncomputed(path, name, cells, wanted))


def cell_address(row: object, position: int) -> str:
    """Such as B7, from the row's number and the column's position from 0."""
    return f"{get_column_letter(position + 1)}{row}"


def _as_text(values: pd.DataFrame) -> pd.DataFrame:
    return values.map(lambda value: "" if value is None else label_text(value)).astype(str)


def _stored_value(cell: Cell) -> object:
    """None where nothing is stored, which is not so for a formula whose value is empty text."""
    if cell.value is None:
        return "" if cell.data_type == "str" else None
    return cell.value


def _uncomputed(path: Path, sheet: str, cells: pd.DataFrame, wanted: Wanted) -> str | None:
    """A program that writes a formula need not store its value, and the cell then looks blank."""
    blank = cells.loc[:, [name in wanted for name in cells.iloc[0].fillna("")]].isna()
    if not blank.any(axis=None):
        return None
    kinds = _sheets(path, lambda cell: cell.data_type, stored_values=False)[sheet]
    found = (blank & (kinds.reindex_like(blank) == "f")).stack()
    if not found.any():
        return None
    row, position = found.idxmax()
    return (
        f"cell {cell_address(row, position)} (row {row}, column {cells[position].iloc[0]!r}) is a "
        "formula with no stored value. Open the workbook in a spreadsheet program and save it."
    )


def _sheets(
    path: Path, read: Callable[[Cell], object], stored_values: bool
) -> dict[str, pd.DataFrame]:
    """``read`` of every cell. Rows are numbered from 1, as in Excel, and columns from 0."""
    sheets = {}
    try:
        # openpyxl warns of styles and extensions that it skips, and raises errors of any type.
        with (
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(path, read_only=True, data_only=stored_values)) as book,
        ):
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs store a size that is too small
                rows = [list(map(read, row)) for row in sheet.rows]
                index = pd.RangeIndex(1, len(rows) + 1, name="row")
                sheets[sheet.title] = pd.DataFrame(rows, index, dtype=object)
    except Exception as error:
        raise DataError(f"it does not open as a workbook ({error}). Save it as .xlsx.") from None
    return sheets

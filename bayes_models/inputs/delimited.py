"""CSV and TSV files: find the separator and the header, and read every cell as text."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from bayes_models.errors import DataError
from bayes_models.inputs.cells import could_be_number
from bayes_models.inputs.header import HEAD, find_header
from bayes_models.inputs.wanted import Wanted

_SEPARATORS = ",;\t|"


@dataclass(frozen=True)
class Delimited:
    """What a file holds from its header down."""

    #: Text, indexed by line number. The first row is the header.
    cells: pd.DataFrame
    #: Empty for a file of one column.
    separator: str
    #: What is wrong with the first line that has too many or too few fields, if there is one.
    uneven: str | None


def read_delimited(path: Path, wanted: Wanted) -> Delimited:
    """Read a UTF-8 file. No line is lost: it is in the cells, or blank, or reported as uneven."""
    not_text = DataError('it is not UTF-8 text. Save it as "CSV UTF-8", or as .xlsx.')
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise not_text from None
    if "\0" in text:
        raise not_text
    head = list(islice(io.StringIO(text[:1_000_000]), HEAD))
    separator, skipped_lines, width = _layout(head, wanted)
    text = text[sum(map(len, head[:skipped_lines])) :]
    if not text.endswith("\n"):
        text += "\n"

    cells, left_out = _parse(text, separator, width)
    # A record is a line, unless a quoted cell runs over several.
    first_lines = np.arange(len(cells) + len(left_out)) + skipped_lines + 1
    if len(first_lines) != text.count("\n"):
        first_lines = _first_lines(text, separator, cells, skipped_lines + 1)
    kept = np.delete(first_lines, [row.number - 1 for row in left_out])
    uneven = (
        f"line {first_lines[row.number - 1]} has {row.actual_columns} fields but the header has "
        f"{width} (separator {separator!r}): {row.text[:80]!r}. Correct or remove that line, and "
        "quote values that hold the separator."
        for row in left_out
        if row.text.strip(f"{separator} \t")
    )
    return Delimited(
        cells.set_axis(pd.Index(kept, name="line")),
        separator if width > 1 else "",
        next(uneven, None),
    )


def _layout(head: list[str], wanted: Wanted) -> tuple[str, int, int]:
    """The separator that gives the best header, the lines above that header, and its width."""
    options = []
    for separator in _SEPARATORS:
        for starts, rows in _readings(head, separator):
            header = find_header(rows, wanted)
            if header is None:
                raise DataError("it is empty.")
            width = len(rows[header.row])
            even = all(len(row) == width for row in rows[header.row :] if "".join(row).strip())
            quality = header.names, header.wide, even, width
            options.append((quality, (separator, starts[header.row], width)))
    return max(options, key=lambda option: option[0])[1]


def _readings(head: list[str], separator: str) -> Iterator[tuple[list[int], list[list[str]]]]:
    """Ways to split the first lines into rows, each with the line on which every row starts."""
    # Line by line, so that a stray quote in a title hides nothing.
    yield list(range(len(head))), [next(csv.reader([x], delimiter=separator), []) for x in head]
    if any(line.count('"') % 2 for line in head):
        # Record by record, since a column's name may hold a line break.
        reader = csv.reader(head, delimiter=separator)
        ends, rows = zip(*((reader.line_num, row) for row in reader), strict=True)
        yield [0, *ends], list(rows)


def _parse(
    text: str, separator: str, width: int
) -> tuple[pd.DataFrame, list[arrow_csv.InvalidRow]]:
    """The records with ``width`` fields, and the others."""
    left_out = []

    def leave_out(row: arrow_csv.InvalidRow) -> str:
        left_out.append(row)
        return "skip"

    names, encoded = [str(i) for i in range(width)], text.encode()
    table = arrow_csv.read_csv(
        pa.BufferReader(encoded),
        # One block, so that a quote that never closes is reported by its line like any other.
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(encoded) + 1),
        arrow_csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=leave_out,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    return table.to_pandas(), left_out


def _first_lines(text: str, separator: str, cells: pd.DataFrame, offset: int) -> np.ndarray:
    """The line on which each record starts, the first being ``offset``.

    A stray quote, as in ``"12 inch``, makes one cell of the rows that follow. So a record of
    several lines is refused if its quoting is malformed, or if two of its lines read as rows.
    """
    lines = list(io.StringIO(text))
    body = cells.iloc[1:]
    numeric = [could_be_number(body[i]).all() and (body[i] != "").any() for i in body]
    seen = [set() if any(numeric) else set(body[i]) for i in body]

    def reads_as_row(line: str) -> bool:
        """It has numbers where the table does or, in a table without any, a known label."""
        fields = line.rstrip("\n").split(separator)
        if len(fields) != len(numeric):
            return False
        if any(numeric):
            return bool(could_be_number(pd.Series(fields, dtype=str)[numeric]).all())
        return any(field in known for field, known in zip(fields, seen, strict=True))

    reader = csv.reader(lines, delimiter=separator)
    starts = [0]
    try:
        for _ in reader:
            record = lines[starts[-1] : reader.line_num]
            if len(record) > 1:
                list(csv.reader(record, delimiter=separator, strict=True))
                if sum(map(reads_as_row, record)) > 1:
                    break
            starts.append(reader.line_num)
        else:
            return np.array(starts[:-1]) + offset
    except csv.Error:
        pass
    raise DataError(
        f"a quote on line {starts[-1] + offset} makes one cell of the lines after it: "
        f"{lines[starts[-1]].rstrip()[:80]!r}. Remove the quote, or write it twice inside a quoted "
        'cell, as in "12"" pipe".'
    )

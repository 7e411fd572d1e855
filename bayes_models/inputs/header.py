"""Find a table's header among the first rows of a file or a sheet."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from bayes_models.inputs.wanted import Wanted

#: How many rows are searched.
HEAD = 100


@dataclass(frozen=True)
class Header:
    """A row that may be the header."""

    #: Its position, from 0.
    row: int
    #: How many of the wanted columns it names.
    names: int
    #: Whether it is as wide as most rows. A title can hold a column's name too, but is narrower.
    wide: bool


def find_header(rows: Sequence[Sequence[str]], wanted: Wanted) -> Header | None:
    """The first row with the most of the wanted names. None if every row is blank."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        return None
    [(usual, _)] = Counter(filter(None, filled)).most_common(1)
    candidates = [
        Header(i, len({cell for cell in row if cell in wanted}), filled[i] >= usual)
        for i, row in enumerate(rows)
    ]
    return max(candidates, key=lambda header: (header.names, header.wide))

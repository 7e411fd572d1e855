"""The columns that a call names: they show where a file's header is, and what to read."""

import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Self

from bayes_models.inputs.columns import fold


@dataclass(frozen=True)
class Wanted:
    """``column in wanted`` says whether an argument or a formula names the column.

    All text is held folded (see `fold`), as columns are found whatever their letter case.
    """

    names: frozenset[str]
    #: Those of the names that hold labels, which stay as they are written.
    labels: frozenset[str] = frozenset()
    #: The text of all the formulas. It is searched, not parsed, so a column too many may be read.
    formula: str = ""

    @classmethod
    def of(
        cls, names: Iterable[object], labels: Iterable[object] = (), formula: object = ""
    ) -> Self:
        """From a call's arguments, of which only the strings name columns."""
        formulas = formula if isinstance(formula, list | tuple) else [formula or ""]
        label_names = _column_names(labels)
        return cls(
            _column_names(names) | label_names, label_names, fold(" ".join(map(str, formulas)))
        )

    def __contains__(self, column: object) -> bool:
        name = fold(column)
        if name in self.names:
            return True
        # A whole word of the formula that is not the name of a function.
        word = rf"(?<![\w.]){re.escape(name)}(?![\w.(])"
        return bool(name and name in self.formula and re.search(word, self.formula))

    def is_label(self, column: object) -> bool:
        """Whether a column is a label input, or is in a formula after a bar or alone in ``C()``.

        The x of ``C(x > 3)`` is a number.
        """
        name = re.escape(fold(column))
        grouping = rf"\|[^()]*(?<![\w.]){name}(?![\w.])"
        category = rf"\bc\(\W*{name}[` ]*[,)]"
        in_formula = re.search(f"{grouping}|{category}", self.formula)
        return fold(column) in self.labels or bool(in_formula)

    def to_read[Name: Hashable](self, columns: Iterable[Name]) -> list[Name]:
        """The wanted columns. If one may be absent, all, so that an error can suggest one."""
        available = list(columns)
        chosen = [column for column in available if column in self]
        complete = chosen and not self.formula and self.names <= set(map(fold, chosen))
        return chosen if complete else available


def _column_names(arguments: Iterable[object]) -> frozenset[str]:
    return frozenset(fold(each) for each in arguments if isinstance(each, str))

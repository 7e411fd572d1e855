"""Stand-ins for the names of columns.

formulaic and Python look up columns and functions in one namespace, and many columns (``unit
price``, ``temp.june``, ``yield``) are no Python names at all. So each column of a formula is
replaced by an alias before anything reads it, and the names are put back in labels and messages.
"""

import re

_PIECE = re.compile(
    r"""
    `(?P<quoted>[^`]*)`
    | (?P<string>'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")
    | (?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?(?![\w.])   # a number
    | [\w.]+(?=\s*(?:\(|=(?!=)))                      # a function or a keyword argument
    | (?P<word>[\w.]+)
    """,
    re.VERBOSE,
)
_ALIAS = re.compile(r"_column_([0-9a-f]*)_")
#: Words that mean something else inside an expression.
_NOT_COLUMNS = (
    *("True", "False", "None", "and", "or", "not", "in", "if", "else", "for", "."),
    *("np.pi", "contr.sum", "contr.treatment"),
)


def alias(column: str) -> str:
    """A Python name that stands for this column and for nothing else."""
    return f"_column_{column.encode().hex()}_"


def aliased_column(name: str) -> str | None:
    """The column that an alias stands for; None for any other name."""
    found = _ALIAS.fullmatch(name)
    return bytes.fromhex(found[1]).decode() if found else None


def with_aliases(text: str) -> str:
    """A formula with aliases for its columns, and with no punctuation left inside its strings."""

    def replaced(piece: re.Match[str]) -> str:
        if string := piece["string"]:
            return re.sub(r"[][(){}`~;]", lambda sign: f"\\x{ord(sign[0]):02x}", string)
        if piece["quoted"] is not None:
            return alias(piece["quoted"])
        return alias(piece[0]) if piece["word"] and piece[0] not in _NOT_COLUMNS else piece[0]

    return _PIECE.sub(replaced, text)


def as_label(text: str) -> str:
    """With the columns' own names, as in a summary."""
    return _ALIAS.sub(lambda found: str(aliased_column(found[0])), text)


def as_written(text: str) -> str:
    """With the columns' own names, in back quotes where a formula needs them."""

    def spelt(found: re.Match[str]) -> str:
        name = str(aliased_column(found[0]))
        return name if with_aliases(name) == found[0] else f"`{name}`"

    return _ALIAS.sub(spelt, text)

"""From a file's text to numbers and labels, without guessing where a spelling is ambiguous."""

import pandas as pd
import pyarrow as pa

from bayes_models.errors import DataError
from bayes_models.inputs.columns import Column, fold, label_text
from bayes_models.inputs.tables import Wanted

_ABSENT = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", ".", "<na>")
_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"


def _pattern(decimal: str) -> str:
    """A number with this decimal mark, perhaps with its thousands grouped."""
    grouping = _SPACES + ",."[decimal == ","]
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{grouping}]\d{{3}})+|\d*)"
    return rf"[+-]?{whole}(?:[{decimal}]\d*)?(?:[eE][+-]?\d+)?"


def typed_cells(table: pd.DataFrame, wanted: Wanted, separator: str) -> pd.DataFrame:
    """Type the wanted columns of a table of stripped text. What is no number stays text."""
    typed = table.copy(deep=False)
    for i, name in enumerate(table.columns):
        if name in wanted:
            text = table.iloc[:, i]
            values = _labels(text) if wanted.is_label(name) else _numbers(text, table, separator)
            typed.isetitem(i, values)
    return typed


def _plain(text: pd.Series) -> pd.Series | None:
    try:
        return pd.Series(
            pa.array(text).cast(pa.float64()).to_numpy(zero_copy_only=False), text.index
        )
    except pa.ArrowInvalid:
        return None


def _labels(text: pd.Series) -> pd.Series:
    """Numbers only where that loses nothing: 007 and 1.10 stay as they are."""
    codes, spellings = pd.factorize(text)
    tidy = spellings.str.normalize("NFC").str.replace(r"\s+", " ", regex=True)
    text = pd.Series(tidy[codes], text.index, name=text.name)
    distinct = text[text != ""].drop_duplicates()
    numbers = _plain(distinct)
    if numbers is not None and all(map(str.__eq__, map(label_text, numbers), distinct)):
        return pd.to_numeric(text.mask(text == ""))
    folded = distinct.str.normalize("NFKC").str.rstrip(".").map(fold)
    if (again := folded.duplicated().to_numpy()).any():
        first = distinct[folded == folded[again].iloc[0]].iloc[0]
        Column(str(text.name), distinct).refuse(
            again,
            f"which differs from {first!r} only in letter case or the like. Spell each label one "
            "way; if they really differ, pass the table as a DataFrame.",
        )
    return text


def _numbers(text: pd.Series, table: pd.DataFrame, separator: str) -> pd.Series:
    if separator != ";" and (plain := _plain(text)) is not None:
        return plain
    absent = text.str.lower().isin(_ABSENT)
    present = text[~absent].str.replace("\N{MINUS SIGN}", "-")
    fits = {mark: present.str.fullmatch(_pattern(mark)) for mark in ".,"}
    numeric = fits["."] | fits[","]
    if 2 * numeric.sum() <= len(present):
        words = set(present.str.lower().unique())
        yes_no = words <= {"true", "false", "yes", "no"}
        return text.str.lower().mask(absent) if yes_no else _labels(text)
    marks = [mark for mark in ".," if fits[mark][numeric].all()]
    marked = present[numeric & present.str.contains("[.,]")]
    if not marks:
        Column(str(text.name), present).refuse(
            (numeric & ~fits[max(".,", key=lambda mark: fits[mark].sum())]).to_numpy(),
            "so the column mixes decimal points and decimal commas. Use one of them.",
        )
    decimal = (
        marks[0] if len(marks) == 1 or marked.empty else _decimal_mark(marked, table, separator)
    )
    digits = present.str.replace(f"[{_SPACES}{',.'[decimal == ',']}]", "", regex=True)
    cleaned = digits.str.replace(",", ".").where(numeric, present).reindex(text.index)
    plain = _plain(cleaned)
    # With a cell that is no number the column stays text, and the input's check points at it.
    return cleaned if plain is None else plain


def _decimal_mark(marked: pd.Series, table: pd.DataFrame, separator: str) -> str:
    """For values such as 1,234: by the rest of the file, else by its separator's custom."""
    cells = pd.Series(table.head(2000).to_numpy().ravel(), dtype=str)
    point, comma = (cells.str.fullmatch(_pattern(mark)) for mark in ".,")
    shown = [mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()]
    written, custom = "," if "," in marked.iloc[0] else ".", "," if separator == ";" else "."
    if len(shown) == 1 and written == shown[0]:
        return written
    if written == custom or shown == [custom]:
        return custom
    raise DataError(
        f"{marked.name} is {marked.iloc[0]!r} at {marked.index.name} {marked.index[0]}, where "
        f"{written!r} could be a decimal mark or a thousands separator. Save the file with "
        "commas between fields, decimal points and no thousands separators, or as .xlsx."
    )

"""From a file's text to numbers and labels, without guessing where a spelling is ambiguous."""

from functools import cached_property

import pandas as pd
import pyarrow as pa

from bayes_models.errors import DataError
from bayes_models.inputs.columns import MISSING_WORDS, Column, fold, label_text
from bayes_models.inputs.wanted import Wanted

#: Among numbers, these too stand for a missing value.
_ABSENT = (*MISSING_WORDS, "none", "-")
_YES_NO = {"true", "false", "yes", "no"}
#: What groups thousands, beside whichever of the point and the comma is not the decimal mark.
_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_MARKS = (".", ",")
_OTHER_MARK = {".": ",", ",": "."}
#: The decimal mark that customarily goes with a field separator.
_CUSTOMARY_MARK = {",": ".", ";": ","}


def typed_cells(
    text: pd.DataFrame, wanted: Wanted, separator: str, true_points: frozenset[int]
) -> pd.DataFrame:
    """Type the wanted columns of a table of stripped text. What is no number stays text.

    ``separator`` is that of the file's fields, if it has one. In the columns at the positions
    ``true_points``, a point is known to be a decimal point.
    """
    typed = text.copy(deep=False)
    reader = _NumberReader(text, wanted, separator)
    for i, (name, column) in enumerate(text.items()):
        if name not in wanted:
            continue
        label = wanted.is_label(name)
        typed.isetitem(i, _labels(column) if label else reader.read(column, i in true_points))
    return typed


def could_be_number(text: pd.Series) -> pd.Series:
    """Which cells are a number, with either decimal mark, or a missing value."""
    text = text.str.strip()
    return text.str.lower().isin(_ABSENT) | _is_number(text, ".") | _is_number(text, ",")


def numbers_if_exact(text: pd.Series) -> pd.Series:
    """Labels as numbers only where that loses nothing: 007 and 1.10 stay as they are."""
    distinct = text[text != ""].drop_duplicates()
    numbers = _floats(distinct)
    if numbers is not None and list(map(label_text, numbers)) == list(distinct):
        return pd.to_numeric(text.mask(text == ""))
    return text


def _floats(text: pd.Series) -> pd.Series | None:
    """The cells as float64, or None if one of them is not a number as programs write it."""
    try:
        values = pa.array(text).cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    return pd.Series(values.to_numpy(zero_copy_only=False), text.index)


def _are_codes(text: pd.Series) -> bool:
    """Whole numbers of which some have a leading zero, as postcodes do. They stay text."""
    return bool(text.str.match(r"0\d\d").any() and text.str.isdigit().all())


def _is_number(text: pd.Series, decimal: str) -> pd.Series:
    """Which cells are a number with this decimal mark, perhaps with its thousands grouped."""
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{_SPACES}{_OTHER_MARK[decimal]}]\d{{3}})+|\d+)"
    # A digit is needed before any exponent: "+" and "E1" are labels.
    digits = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)"
    return text.str.fullmatch(rf"[+-]?{digits}(?:[eE][+-]?\d+)?")


def _points_could_group_thousands(text: pd.Series) -> bool:
    """Whether there are points, and all are placed as in 12.500. The first cells often tell."""
    if any("." in x and x[-4:-3] != "." for x in text.head(100)):
        return False
    pointed = text[text.str.contains(".", regex=False)]
    return not pointed.empty and bool(_is_number(pointed, ",").all())


def _present(text: pd.Series) -> pd.Series:
    """The cells that are not missing values, with plain minus signs."""
    return text[~text.str.lower().isin(_ABSENT)].str.replace("\N{MINUS SIGN}", "-")


def _missing_labels(labels: pd.Series) -> pd.Series:
    """Among names NA may be Namibia. Among numeric codes it is how R writes a missing value."""
    missing = labels.str.lower().isin(MISSING_WORDS)
    codes = not missing.all() and _is_number(labels[~missing], ".").all()
    return missing if codes else labels == "#N/A"


def _yes_no(present: pd.Series) -> pd.Series:
    """Answers as they are written, or in lower case if one of them is spelt in several ways."""
    lower = present.str.lower()
    return present if lower.nunique() == present.nunique() else lower


def _labels(text: pd.Series) -> pd.Series:
    """Tidied labels. The work is done once for each spelling, not for each row."""
    codes, spellings = pd.factorize(text)
    tidy = pd.Series(spellings).str.normalize("NFC").str.replace(r"\s+", " ", regex=True)
    levels = numbers_if_exact(tidy.mask(_missing_labels(tidy), ""))
    labels = pd.Series(levels.array.take(codes), text.index, name=text.name)
    if levels.dtype.kind != "O":
        return labels
    distinct = levels[levels != ""].drop_duplicates()
    folded = distinct.str.normalize("NFKC").str.rstrip(".").map(fold)
    if (again := folded.duplicated()).any():
        first, second = distinct[folded == folded[again].iloc[0]].iloc[:2]
        Column(str(text.name), labels).refuse(
            (labels == second).to_numpy(),
            f"which differs from {first!r} only in letter case or the like. Spell each label one "
            "way; if they really differ, pass the table as a DataFrame.",
        )
    return labels


class _NumberReader:
    """Reads the columns of one file, which all share its decimal mark."""

    def __init__(self, table: pd.DataFrame, wanted: Wanted, separator: str) -> None:
        self.table, self.wanted, self.separator = table, wanted, separator

    def read(self, text: pd.Series, true_points: bool) -> pd.Series:
        """Numbers, or labels if most cells are no number."""
        plain = _floats(text)
        if plain is not None and _are_codes(text):
            return text
        if plain is not None and (true_points or not _points_could_group_thousands(text)):
            return plain
        present = _present(text)
        fits = {mark: _is_number(present, mark) for mark in _MARKS}
        numeric = fits["."] | fits[","]
        if 2 * numeric.sum() <= len(present):
            if set(present.str.lower().unique()) <= _YES_NO:
                return _yes_no(present).reindex(text.index)
            return _labels(text)
        marks = [mark for mark in _MARKS if fits[mark][numeric].all()]
        if not marks:
            commoner = max(_MARKS, key=lambda mark: fits[mark].sum())
            Column(str(text.name), present).refuse(
                (numeric & ~fits[commoner]).to_numpy(),
                "so the column mixes decimal points and decimal commas. Use one of them.",
            )
        marked = present[numeric & present.str.contains("[.,]")]
        settled = len(marks) == 1 or marked.empty or true_points
        decimal = marks[0] if settled else self._decimal_mark(marked)
        digits = present.str.replace(f"[{_SPACES}{_OTHER_MARK[decimal]}]", "", regex=True)
        cleaned = digits.str.replace(",", ".").where(numeric, present).reindex(text.index)
        numbers = _floats(cleaned)
        # With a cell that is no number the column stays text, and the input's check points at it.
        return cleaned if numbers is None else numbers

    def _decimal_mark(self, marked: pd.Series) -> str:
        """For a column whose marks are all as in 1,234 or 1.234: what the other columns show."""
        written = "," if "," in marked.iloc[0] else "."
        custom = _CUSTOMARY_MARK.get(self.separator)
        in_wanted, elsewhere = self._marks_shown
        shown = in_wanted or elsewhere
        if len(shown) == 1:
            (mark,) = shown
            # An unused column of "1,2" may list answers, so it cannot overrule the custom alone.
            if in_wanted or custom in (None, mark) or mark == written:
                return mark
        elif written == (custom or ".") and not in_wanted:
            return written
        raise DataError(
            f"{marked.name} is {marked.iloc[0]!r} at {marked.index.name} {marked.index[0]}, where "
            f"{written!r} could be a decimal mark or a thousands separator. Save the file with "
            "commas between fields, decimal points and no thousands separators, or as .xlsx."
        )

    @cached_property
    def _marks_shown(self) -> tuple[set[str], set[str]]:
        """The decimal marks of columns that read only one way: the wanted ones, and the others."""
        in_wanted: set[str] = set()
        elsewhere: set[str] = set()
        for name, column in self.table.items():
            present = _present(column)
            point, comma = _is_number(present, "."), _is_number(present, ",")
            if 2 * (point | comma).sum() > len(present):
                measured = name in self.wanted and not self.wanted.is_label(name)
                only = {".": point & ~comma, ",": comma & ~point}
                (in_wanted if measured else elsewhere).update(m for m in only if only[m].any())
        return in_wanted, elsewhere

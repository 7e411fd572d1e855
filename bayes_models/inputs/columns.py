"""One input as the user gave it, and its conversion to numbers or labels."""

import hashlib
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from typing import NoReturn, Protocol, Self, runtime_checkable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayes_models.errors import DataError, listing, unknown
from bayes_models.inputs.arrow import foreign_series, plain_series

#: How files spell a missing value, in folded form (see `fold`).
MISSING_WORDS = ("", "na", "n/a", "#n/a", "nan", "null", "<na>", ".")
_TRUTH = {"true": 1.0, "false": 0.0}
_FLAGS = {**_TRUTH, "yes": 1.0, "no": 0.0, "y": 1.0, "n": 0.0, "t": 1.0, "f": 0.0}


def find_column[Name: Hashable](columns: Collection[Name], name: object, purpose: str) -> Name:
    """The column called ``name``, allowing for letter case and stray spaces."""
    matches = [column for column in columns if column == name] or [
        column for column in columns if fold(column) == fold(name)
    ]
    if not matches:
        raise DataError(f"{purpose}: {unknown('column', name, columns)}")
    if len(matches) > 1:
        raise DataError(f"{purpose}: several columns are called {name!r}. Rename all but one.")
    return matches[0]


def has_column(table: pd.DataFrame | None, name: str) -> bool:
    """Whether there is a table with this column, in any letter case."""
    return table is not None and fold(name) in map(fold, table.columns)


def label_text(value: object) -> str:
    """A label as it is printed: 71.0 and 71 are the same label."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def fold(value: object) -> str:
    """A name or label without its letter case and stray spaces."""
    return " ".join(label_text(value).split()).casefold()


def index_digest(index: pd.Index) -> str:
    """What tells one index from another, in its order, without giving its labels away."""
    return hashlib.sha256(pd.util.hash_pandas_object(index).to_numpy().tobytes()).hexdigest()


def as_series(values: object) -> pd.Series | None:
    """A flat list, array or any library's Series in pandas' own types. None for anything else."""
    if isinstance(values, pd.Series):
        return plain_series(values)
    if (series := foreign_series(values)) is not None:
        return series
    if isinstance(values, Mapping) or not pd.api.types.is_list_like(values, allow_sets=False):
        return None
    if len(_shape(values)) > 1:
        return None
    series = pd.Series(values, copy=False)
    if isinstance(values, list | tuple) and series.dtype.kind == "f" and series.abs().max() > 2**53:
        # Beside None, integers have become float64, which merges ids that are this large.
        return pd.Series(pd.array(values))
    return plain_series(series)


def _shape(values: object) -> tuple[int, ...]:
    """The shape of an array or a table. Unlike `np.shape`, it does not read through a list."""
    return tuple(values.shape) if isinstance(values, _Shaped) else ()


@runtime_checkable
class _Shaped(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...


@dataclass(frozen=True)
class Column:
    """An input as a Series, with what an error message needs to point at a row."""

    name: str
    series: pd.Series
    #: The column of ``data=`` that it came from.
    source: str | None = None
    #: A single value, which stands for every row.
    scalar: bool = False
    #: Whether the index is the user's own, so that it must agree with other indexes.
    indexed: bool = False
    #: What the user gave, where ``series`` holds codes for it. Messages show this.
    written: pd.Series | None = None

    @classmethod
    def of(cls, name: str, given: object, table: pd.DataFrame | None) -> Self:
        """Wrap a scalar, a sequence, or the name of a column of ``table``."""
        if isinstance(given, str) and table is not None:
            source = find_column(table.columns, given, name)
            return cls(name, table[source], str(source), indexed=True)
        if isinstance(given, str) and pd.isna(pd.to_numeric(given, errors="coerce")):
            raise DataError(f"{name}={given!r} names a column, so pass the table as data=.")
        if isinstance(given, np.ndarray) and given.ndim == 0:
            given = given.item()
        if pd.api.types.is_scalar(given):
            return cls(name, pd.Series([given]), scalar=True)
        if (series := as_series(given)) is None:
            got = f"{type(given).__name__} {_shape(given) or ''}".strip()
            raise DataError(f"{name} must be one value or a flat list, array or Series; got {got}.")
        return cls(name, series, indexed=isinstance(given, pd.Series))

    @property
    def title(self) -> str:
        """The input and its column, for messages."""
        named = self.source is not None and self.source != self.name
        return f"{self.name} (column {self.source!r})" if named else self.name

    def place(self, row: int) -> str:
        """Where a row is, as the user would look it up: by the index, under the index's name."""
        index = self.series.index
        return "" if self.scalar else f" at {index.name or 'row'} {index[row]}"

    def refuse(self, bad: NDArray[np.bool_], problem: str) -> None:
        """Raise for the first row where ``bad`` holds, if there is one."""
        if bad.any():
            self.refuse_row(int(bad.argmax()), problem)

    def refuse_row(self, row: int, problem: str) -> NoReturn:
        """Raise, showing the value in this row."""
        given = self.series if self.written is None else self.written
        value = given.iloc[0 if self.scalar else row]
        shown = repr(value[:80]) if isinstance(value, str) else label_text(value)[:80]
        raise DataError(f"{self.title} is {shown}{self.place(row)}, {problem}")

    def numbers(self, words: Mapping[str, float] = _TRUTH, cure: str = "") -> NDArray[np.float64]:
        """A float64 copy, with NaN where a value is missing."""
        series = self.series
        if series.dtype.kind in "biuf":
            return series.to_numpy(np.float64, copy=True, na_value=np.nan)
        if series.dtype.kind in "mMc":
            raise DataError(
                f"{self.title} holds {series.dtype} values. Convert them to plain numbers, "
                "for durations with a unit: waits / pd.Timedelta(days=1)."
            )
        codes, distinct = self._distinct()
        text = pd.Series(distinct, dtype=object).map(fold)
        values = np.array([_number(each, words) for each in text], dtype=np.float64)
        unread = np.append(np.isnan(values) & ~text.isin(["", "nan"]).to_numpy(), False)
        self.refuse(unread[codes], f"which is not a number. {cure or 'Correct or remove it.'}")
        return np.append(values, np.nan)[codes]

    def flags(self, cure: str = "Use True/False, yes/no or 1/0.") -> NDArray[np.float64]:
        """0 and 1, also from true/false and yes/no."""
        return self.numbers(_FLAGS, cure)

    def successes(
        self, success: object, earlier: tuple[str, ...]
    ) -> tuple[NDArray[np.float64], tuple[str, ...]]:
        """1 where the label is ``success``, 0 at the other and NaN at NA; and the labels so far."""
        codes, distinct = self._distinct()
        missing = set(MISSING_WORDS) - {fold(success)}
        # The last is for the code -1, which marks a value that pandas holds as missing.
        folded = ["" if label in missing else label for label in [*map(fold, distinct), ""]]
        counts = pd.Series(np.bincount(codes % len(folded), minlength=len(folded)), folded)
        commonest = counts.groupby(level=0).sum().sort_values(ascending=False, kind="stable").index
        labels = tuple(
            label for label in dict.fromkeys([*earlier, *commonest]) if label not in {"", *missing}
        )
        others = [label for label in labels if label != fold(success)]
        if len(others) > 1:
            require_success(success, labels, self.title)
            self.refuse(
                np.isin(folded, others[1:])[codes],
                f"a third label beside {success!r} and {others[0]!r}. Correct or remove such rows.",
            )
        values = np.array([label == fold(success) if label else np.nan for label in folded], float)
        return values[codes], labels

    def labels(self) -> tuple[NDArray[np.intp], tuple[str, ...]]:
        """Positions in the sorted levels, with -1 where a label is missing, and the levels."""
        codes, distinct = self._distinct(sort=True)
        if distinct.dtype.kind in "iu":
            return codes, tuple(map(str, distinct.tolist()))
        names = [label_text(each) for each in distinct.tolist()]
        if holds_nul := [i for i, name in enumerate(names) if "\0" in name]:
            self.refuse(np.isin(codes, holds_nul), "which holds a NUL character. Take that out.")
        levels = tuple(name for name in dict.fromkeys(names) if name.strip())
        if len(levels) < len(names):
            position = {name: i for i, name in enumerate(levels)}
            codes = np.array([position.get(name, -1) for name in [*names, ""]])[codes]
        return codes, levels

    def _distinct(self, sort: bool = False) -> tuple[NDArray[np.intp], pd.Index]:
        try:
            return pd.factorize(self.series, sort=sort)
        except TypeError:
            raise DataError(f"{self.title} must hold one plain value in each row.") from None


def require_success(success: object, labels: tuple[str, ...], title: str) -> None:
    """Refuse a ``success=`` label that is not among those seen: it is most likely misspelt."""
    if fold(success) not in labels:
        raise DataError(
            f"success={success!r} never occurs in {title}, which holds {listing(labels)}. Name one "
            "of those; if there really was no success, give the outcome as zeros."
        )


def _number(text: str, words: Mapping[str, float]) -> float:
    try:
        return np.nan if "_" in text else float(text)
    except ValueError:
        return words.get(text, np.nan)

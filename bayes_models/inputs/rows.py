"""Checked inputs, one value per row."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]

BY = "by"
#: The name, and the kind, of the input that multiplies each row's log likelihood.
WEIGHTS = "weights"
#: The arguments that it comes from, and those of a survey's design. See `inputs.weights`.
FREQUENCY, SAMPLING_WEIGHTS, CLUSTER, STRATA = "frequency", "sampling_weights", "cluster", "strata"


@dataclass(frozen=True)
class Rows:
    """The inputs of a model after checking. ``rows["y"]`` is an array of length ``count``.

    Numbers are float64. Labels are int64 positions in ``levels[name]``. The groups of ``by=``
    are the label input ``"by"``. Rows that were streamed have levels and a count, and no values.
    """

    values: Mapping[str, Array]
    count: int
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    #: The column that each input came from, where it came from one.
    columns: Mapping[str, str] = field(default_factory=dict)
    #: The inputs that were one number for all rows.
    constants: Mapping[str, float] = field(default_factory=dict)
    #: The inputs that were left at their default.
    defaulted: tuple[str, ...] = ()
    dropped: int = 0
    success: str | None = None
    #: With ``success``, the outcome's labels. For categories, those that were listed.
    outcomes: tuple[str, ...] = ()
    #: Whether there are frequencies or sampling weights.
    weighted: bool = False

    def __getitem__(self, name: str) -> Array:
        return self.values[name]

    def compact(self, name: str) -> Array | float:
        """An input as one number if it was given as one, which spares arithmetic a copy."""
        return self.constants.get(name, self[name])

    @property
    def weights(self) -> Array:
        """What multiplies each row's log likelihood."""
        return self[WEIGHTS] if self.weighted else np.broadcast_to(1.0, self.count)

    @property
    def frequency(self) -> Array:
        """How many times each row was observed. A row of no weight counts as never."""
        if not self.weighted:
            return self.weights
        return self.values.get(FREQUENCY, 1.0) * (self.weights > 0)

    @property
    def represented(self) -> Array:
        """How much of the population each row stands for, on any scale."""
        if self.weighted and SAMPLING_WEIGHTS in self.values:
            return self.frequency * self[SAMPLING_WEIGHTS]
        return self.weights

    @property
    def survey(self) -> list[str]:
        """The inputs of a survey's design that were given."""
        names = (SAMPLING_WEIGHTS, CLUSTER, STRATA) if WEIGHTS in self.values else ()
        return [name for name in names if name in self.values]

    def unweighted(self) -> Self:
        """The same rows, each counted once."""
        if not self.weighted:
            return self
        values = {n: x for n, x in self.values.items() if n not in (FREQUENCY, SAMPLING_WEIGHTS)}
        values[WEIGHTS] = np.broadcast_to(1.0, self.count)
        constants = {**self.constants, WEIGHTS: 1.0}
        return replace(self, values=values, constants=constants, weighted=False)

    @property
    def groups(self) -> tuple[str, ...] | None:
        """The labels of ``by=``, or None."""
        return self.levels.get(BY)

    def total(self, values: Array | float, within: str = BY) -> Any:
        """Sum over the rows: one number, or one for each level of a label input if it is there."""
        each_row = np.broadcast_to(values, self.count)
        if within not in self.levels:
            return np.float64(each_row.sum(dtype=np.float64))
        return np.bincount(self[within], each_row, len(self.levels[within]))

    def each(self, totals: Any, within: str = BY) -> Any:
        """Give every row the value of its group: the way back from `total`."""
        return totals[self[within]] if within in self.levels else totals

    def take(self, index: Array | slice) -> Self:
        """Some of the rows, with all of the levels."""
        values = {name: column[index] for name, column in self.values.items()}
        return replace(self, values=values, count=len(next(iter(values.values()))), dropped=0)

    def relabelled(self, levels: Mapping[str, tuple[str, ...]]) -> Self:
        """With other names for the levels of some label inputs."""
        return replace(self, levels={**self.levels, **levels})

    def split(self) -> list[Self]:
        """The rows of each group of ``by=``, in the order of `groups`."""
        levels = {name: each for name, each in self.levels.items() if name != BY}
        values = {name: each for name, each in self.values.items() if name != BY}
        whole = replace(self, values=values, levels=levels)
        order = np.argsort(self[BY], kind="stable")
        ends = np.cumsum(np.bincount(self[BY], minlength=len(self.levels[BY])))
        return [whole.take(index) for index in np.split(order, ends[:-1])]


def repeats(weights: Array, most: int) -> Array:
    """Each row's position, as many times as its weight: the rows one by one, for `Rows.take`.

    Weights that are not whole, or add up to more than ``most``, give a systematic sample (Madow
    1949, Ann. Math. Statist. 20).
    """
    if repeats_exactly(weights, most):
        return np.repeat(np.arange(len(weights)), weights.astype(int))
    # In random order, since evenly spaced rows could fall in step with the data's layout.
    order = np.random.default_rng(0).permutation(len(weights))
    ends = np.cumsum(weights[order])
    count = min(round(max(ends[-1], len(weights))), most)
    return np.sort(order[ends.searchsorted((np.arange(count) + 0.5) * ends[-1] / count)])


def repeats_exactly(weights: Array, most: int) -> bool:
    """Whether `repeats` gives all the observations, and not a sample."""
    return bool(weights.sum() <= most and not (weights % 1).any())


def in_order(labels: Iterable[str]) -> tuple[str, ...]:
    """Distinct labels, sorted as numbers if they all are."""
    distinct = sorted(set(labels))
    try:
        return tuple(sorted(distinct, key=float))
    except ValueError:
        return tuple(distinct)


def concatenate(batches: Sequence[Rows]) -> Rows:
    """Join batches end to end, matching labels by name. The first batch's order of labels holds
    unless others bring new ones.
    """
    first = batches[0]
    levels, values = dict(first.levels), {}
    for name, known in first.levels.items():
        if len(labels := in_order(x for batch in batches for x in batch.levels[name])) > len(known):
            levels[name] = (
                labels if known == in_order(known) else tuple(dict.fromkeys([*known, *labels]))
            )
    for name in first.values:
        parts = [batch[name] for batch in batches]
        if name in levels:
            position = {label: i for i, label in enumerate(levels[name])}
            parts = [np.array([position[x] for x in b.levels[name]], int)[b[name]] for b in batches]
        values[name] = np.concatenate(parts)
    return replace(
        first,
        values=values,
        levels=levels,
        count=sum(batch.count for batch in batches),
        constants={
            name: value
            for name, value in first.constants.items()
            if all(batch.constants.get(name) == value for batch in batches if batch.count)
        },
        columns={name: x for batch in reversed(batches) for name, x in batch.columns.items()},
        outcomes=batches[-1].outcomes,
        weighted=any(batch.weighted for batch in batches),
        dropped=sum(batch.dropped for batch in batches),
        defaulted=tuple(n for n in first.defaulted if all(n in b.defaulted for b in batches)),
    )

"""A predictor's arrays as the compiled density reads them, and ways to make their rows fewer."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from bayes_models.builders import Statistics
from bayes_models.inputs.rows import Array

if TYPE_CHECKING:
    from bayes_models.formula.design import Predictor

_SAMPLE = 2_000


@dataclass(frozen=True)
class TermRows:
    """Each row's level, and the term's columns as (column, row)."""

    index: Array
    columns: Array


@dataclass(frozen=True)
class DesignRows:
    """The fixed columns as (column, row), and each term's rows.

    An offset is the last of the columns: one whose coefficient is 1.
    """

    columns: Array
    terms: tuple[TermRows, ...] = ()
    #: Whether the first column is all ones.
    has_intercept: bool = False

    @classmethod
    def of(cls, predictor: "Predictor", centre: Array) -> "DesignRows":
        """The fixed columns less ``centre``, and each term's less its ``prior_at``."""

        def about(values: Array, point: Array | None) -> Array:
            return np.subtract(values.T, 0.0 if point is None else point[:, None], order="C")

        terms = [TermRows(t.index, about(t.matrix.values, t.prior_at)) for t in predictor.terms]
        columns = about(predictor.fixed.values, centre)
        if predictor.offset is not None:
            columns = np.vstack([columns, predictor.offset])
        return cls(columns, tuple(terms), predictor.has_intercept)

    @property
    def count(self) -> int:
        """The number of rows."""
        return self.columns.shape[1]

    def merged(self, *also: Array) -> tuple["DesignRows", "Totals"]:
        """One of each set of identical rows, and what sums a value over each set.

        Rows count as identical only if they agree in ``also`` too.
        """
        parts = [self.columns, *(x for t in self.terms for x in (t.index[None], t.columns))]
        parts += [each[None] for each in also]

        def fingerprint(some: slice) -> Array:
            rng = np.random.default_rng(0)
            return np.sum([rng.random(len(part)) @ part[:, some] for part in parts], axis=0)

        # Sorting all the rows is worth its time only if some of a sample of them repeat.
        sample = fingerprint(slice(None, None, max(self.count // _SAMPLE, 1)))
        if len(np.unique(sample)) == len(sample):
            return self, Totals(None)
        _, first, same = np.unique(fingerprint(slice(None)), return_index=True, return_inverse=True)
        if not all(np.array_equal(line[first][same], line) for part in parts for line in part):
            return self, Totals(None)
        terms = tuple(TermRows(t.index[first], t.columns.take(first, 1)) for t in self.terms)
        fewer = replace(self, columns=self.columns.take(first, 1), terms=terms)
        return fewer, Totals(same)


@dataclass(frozen=True)
class Totals:
    """Called on a value for each row, it gives the sum over each set of identical rows."""

    #: Each row's set. None if every row stays by itself.
    sets: Array | None

    def __call__(self, values: Array) -> Array:
        return np.asarray(values) if self.sets is None else np.bincount(self.sets, values)

    def first(self, values: Array) -> Array:
        """The value in the first row of each set."""
        if self.sets is None:
            return np.asarray(values)
        return values[np.unique(self.sets, return_index=True)[1]]


@dataclass(frozen=True)
class ReducedRows:
    """What a family's ``statistics`` gives. Its ``log_likelihood`` gets both kinds as ``data``.

    That is called once for each block of rows, and the results are added.
    """

    design: DesignRows
    #: Vectors with one value for each row of the design.
    each_row: Statistics
    #: Vectors for a part of the likelihood that is a sum over them, and holds no predictor.
    #: They are empty in every block but the first.
    once: Statistics = field(default_factory=dict)

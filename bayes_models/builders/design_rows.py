"""A predictor's arrays as the compiled density reads them, and ways to make their rows fewer."""

from collections.abc import Mapping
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
    #: On the same rows, the predictor of each other category, or parameter with a formula.
    others: Mapping[str, "DesignRows"] = field(default_factory=dict)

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

    def _arrays(self) -> list[Array]:
        """All that tells one row from another, each as (column, row)."""
        own = [self.columns, *(x for t in self.terms for x in (t.index[None], t.columns))]
        return own + [x for other in self.others.values() for x in other._arrays()]

    def _take(self, rows: Array) -> "DesignRows":
        terms = tuple(TermRows(t.index[rows], t.columns.take(rows, 1)) for t in self.terms)
        others = {name: other._take(rows) for name, other in self.others.items()}
        return replace(self, columns=self.columns.take(rows, 1), terms=terms, others=others)

    def merged(self, *alike: Array) -> tuple["DesignRows", "Totals"]:
        """One of each set of identical rows, and what sums a value over each set.

        Rows are merged only if they also agree in each vector of ``alike``.
        """
        parts = [*self._arrays(), *(each[None] for each in alike)]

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
        return self._take(first), Totals(same)


@dataclass(frozen=True)
class Totals:
    """Called on a value for each row, it gives the sum over each set of identical rows."""

    #: Each row's set. None if every row stays by itself.
    sets: Array | None

    def __call__(self, values: Array) -> Array:
        return np.asarray(values) if self.sets is None else np.bincount(self.sets, values)

    def common(self, values: Array) -> Array:
        """Each set's value of something that its rows agree in."""
        if self.sets is None:
            return np.asarray(values)
        found = np.empty(self.sets.max() + 1)
        found[self.sets] = values
        return found

    def means(self, values: Array, weights: Array) -> Array:
        """Each set's weighted mean. It is zero for a set with no weight."""
        sizes = self(weights)
        return self(weights * values) / np.where(sizes > 0, sizes, 1)

    def each(self, totals: Array) -> Array:
        """Give every row the value of its set."""
        return totals if self.sets is None else totals[self.sets]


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
    #: Whether these rows also serve when the parameters in ``design.others`` vary from row to row.
    allows_formulas: bool = False

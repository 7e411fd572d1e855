"""How much of each finding rests on rows that the data do not determine."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from bayes_models.analysis.estimability import OpenDirections
from bayes_models.analysis.quantities import Quantity
from bayes_models.formula.design import Design
from bayes_models.inputs.rows import Array
from bayes_models.results.sampled import SampledPosterior

#: An average loses its mean if more than this share of it is not estimable.
_NEGLIGIBLE = 0.01
_MOST_NOTES = 3
_gaps: WeakKeyDictionary[SampledPosterior, dict[int, list[OpenDirections]]] = WeakKeyDictionary()


def gaps_of(
    fit: SampledPosterior, group: int, quantity: Quantity | None = None
) -> list[OpenDirections]:
    """Those that bear on a quantity, in the group of ``by=`` at this position."""
    known = _gaps.setdefault(fit, {})
    if group not in known:
        has_reference = fit.problem.spec.reference_source is not None
        known[group] = OpenDirections.all_of(fit.parts[group][1]) if has_reference else []
    read = None if quantity is None else [each.parameter for each in quantity.predictors]
    return [gap for gap in known[group] if read is None or gap.predictor.parameter in read]


@dataclass(frozen=True)
class NotEstimable:
    """The part of each of some averages, or single rows, that the data do not determine."""

    #: The share of each that is not estimable.
    shares: Array
    on_empty_cells: list[str]
    on_separation: list[str]

    @classmethod
    def none(cls, count: int) -> Self:
        """Before any rows are added."""
        return cls(np.zeros(count), [], [])

    @property
    def notes(self) -> list[str]:
        """On a few rows of each kind."""
        return [*self.on_empty_cells, *self.on_separation]

    @property
    def lacking(self) -> Array:
        """Which are not estimable from the data."""
        return self.shares > _NEGLIGIBLE

    def add(
        self, gaps: Sequence[OpenDirections], designs: Sequence[Design], slots: Array, shares: Array
    ) -> None:
        """Rows, each with its share in the average at its slot. Two designs are a change."""
        lacking = np.zeros(len(slots), bool)
        for gap in gaps:
            place = [each.parameter for each in designs[0].predictors].index(
                gap.predictor.parameter
            )
            first, *others = (each.predictors[place].fixed.values for each in designs)
            reached = gap.reaches(first)
            for other in others:
                reached |= gap.reaches(other - first, constant=0)
            lacking |= reached & (not gap.separated)
            # The first such row of each of a few averages.
            rows = np.flatnonzero(reached)
            for row in rows[np.unique(slots[rows], return_index=True)[1][:_MOST_NOTES]]:
                note = gap.note(designs[0], row)
                own = self.on_separation if gap.separated else self.on_empty_cells
                if note not in own and len(own) < _MOST_NOTES:
                    own.append(note)
        np.add.at(self.shares, slots[lacking], shares[lacking])

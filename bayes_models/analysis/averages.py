"""Averages over rows, for each draw: the mechanism of adjusted means, effects and contrasts.

Setting a predictor in every row and averaging the predictions is direct standardisation, or the
g-formula (Hernan and Robins 2020, Causal Inference: What If, chapter 13). Averaging over the cells
of a census, by their sizes, is poststratification (Gelman and Little 1997, Survey Methodology 23).
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from bayes_models.analysis import changes
from bayes_models.analysis.populations import Grid, Population, grid_of, population_of
from bayes_models.analysis.quantities import Quantity, quantity_of
from bayes_models.analysis.row_values import (
    alike,
    in_new_group,
    predictors_of,
    unit_rows,
    with_groups,
    with_new_groups,
)
from bayes_models.analysis.tables import crossed, index_of, summarised
from bayes_models.analysis.zeros import shared_zero_notes
from bayes_models.errors import DataError
from bayes_models.formatting import ESTIMATES
from bayes_models.formula.design import Design, design_of
from bayes_models.inputs.rows import BY, Array, Rows
from bayes_models.inputs.settings import probability, refuse_if_too_many
from bayes_models.parameters import Values
from bayes_models.reference.density import count_of
from bayes_models.reference.tails import Tails
from bayes_models.results.sampled import SampledPosterior
from bayes_models.results.table import noted
from bayes_models.threads import for_each

#: Draws are thinned, to no fewer than `_FEWEST_DRAWS`, so that draws times rows stays near this.
_WORK = 100_000_000
_FEWEST_DRAWS = 500
#: The most rows times settings of their predictors.
_MOST_ROWS = 50_000_000
#: Rows times columns of a design that are made at once.
_DESIGN_CELLS = 2_000_000
#: Rows, and draws times rows, that are worked on at once: few enough for the processor's cache.
_ROWS, _CELLS = 2048, 100_000
#: Up to this many averages in those rows, a product for each is the quicker way.
_FEW_AVERAGES = 8

#: From the design of some rows, the designs of the same rows that a `Measure` needs.
type Variants = Callable[[Design], Sequence[Design]]
#: From some draws and the rows of each of those, what is averaged, as (draw, row, category).
type Measure = Callable[[Values, Sequence[Rows]], Array]


@dataclass(frozen=True)
class Averaging:
    """A quantity, the rows that it is averaged over, and the draws that are used."""

    fit: SampledPosterior
    quantity: Quantity
    population: Population
    grid: Grid
    #: See `Quantity.is_linear`.
    is_linear: bool
    #: Every so many draws are used.
    thinning: int = 1

    @classmethod
    def of(
        cls,
        fit: SampledPosterior,
        quantity: Quantity,
        data: object = None,
        by: object = None,
        at: object = None,
        weights: object = None,
    ) -> Self:
        """From a call's arguments."""
        if (design := fit.problem.design) is None:
            raise DataError(f"An average over rows needs a regression, not {fit.model}.")
        grid = grid_of(design, at)
        population = population_of(fit.problem, data, by, weights, grid, quantity.groups)
        whole = cls(fit, quantity, population, grid, quantity.is_linear(fit.flat()))
        rows = 1 if whole.is_linear else len(whole._distinct().frame) * grid.size * quantity.width
        step = fit.draw_count // max(_WORK // rows, _FEWEST_DRAWS)
        return replace(whole, thinning=max(step, 1))

    @property
    def design(self) -> Design:
        """The fitted one."""
        return design_of(self.fit.problem.rows)

    def along(self, name: str, values: Sequence[object]) -> Array:
        """The means with one more column set to each of some values, on a new first axis."""
        grid = self.grid.within(grid_of(self.design, {name: list(values)}))
        means = replace(self, grid=grid).means()
        return np.moveaxis(means.reshape(len(means), len(values), -1, *means.shape[2:]), 1, 0)

    def means(self) -> Array:
        """Of the quantity itself. See `average`."""
        return self.average(lambda design: [design], lambda v, rows: self.quantity(v, rows[0]))

    def average(self, variants: Variants, measure: Measure) -> Array:
        """As (draw, combination of the grid, cell, category).

        If the quantity is linear, ``measure`` must be linear in the columns of its rows.
        """
        fit, cells = self.fit, len(self.population.parts)
        draws = len(range(0, fit.draw_count, self.thinning))
        shape = draws, self.grid.size * cells, self.quantity.width
        refuse_if_too_many(int(np.prod(shape)), "The averages' draws", "Ask for fewer averages.")
        totals = np.zeros(shape)
        for part, design, slots, shares in self.blocks():
            values = {name: each[:: self.thinning] for name, each in fit.flat(part).items()}
            designs = [with_groups(each, self.quantity.groups) for each in variants(design)]
            if self.is_linear:
                designs, slots, shares = _pooled(designs, slots, shares)
            for start in range(0, len(slots), _ROWS):
                some = slice(start, start + _ROWS)
                rows = [unit_rows(fit.problem, each.take(some)) for each in designs]
                ready = [with_new_groups(fit.problem, each, values, fit.seed) for each in rows]
                needed, rows_ready = ready[0][1], [each for each, _ in ready]
                _add(totals, measure, needed, rows_ready, slots[some], shares[some])
        return totals.reshape(draws, self.grid.size, cells, -1)

    def blocks(self) -> Iterator[tuple[int, Design, Array, Array]]:
        """The rows at each combination of the grid, some at a time.

        Each block has a group of the fit's ``by=`` and a design; and for each row, the position
        of the average that it belongs to, in rising order, and its share in that.
        """
        population, design = self._distinct(), self.design
        if self.grid.size > 1 and (count := len(population.frame) * self.grid.size) > _MOST_ROWS:
            raise DataError(
                f"{len(population.frame):,} different rows at {self.grid.size:,} settings are "
                f"{count:,} predictions; the limit is {_MOST_ROWS:,}. Ask for fewer values, or "
                "average over a sample of the rows, as data=."
            )
        shares = (
            population.weights / np.bincount(population.cell, population.weights)[population.cell]
        )
        size = max(_DESIGN_CELLS // (10 + sum(len(each.columns) for each in design.layout)), 1)
        parts = population.parts[population.cell]
        for part in np.unique(parts):
            first, last = parts.searchsorted([part, part + 1])
            count = (last - first) * self.grid.size
            for start in range(0, count, size):
                combination, row = np.divmod(
                    np.arange(start, min(start + size, count)), last - first
                )
                row += first
                frame, settings = population.frame.iloc[row], self.grid.settings(combination)
                slots = combination * len(population.parts) + population.cell[row]
                yield part, changes.with_settings(design, frame, settings), slots, shares[row]

    def _distinct(self) -> Population:
        """Rows that differ only in what is set, or in groups that are not used, are merged."""
        formula = self.design.formula
        read, grouping = set(predictors_of(self.design)), set(formula.grouping)
        ignored = self.grid.given.keys() - (read & grouping)
        if self.quantity.groups != "fitted":
            ignored |= grouping - read
        return self.population.merged([name for name in formula.columns if name not in ignored])

    @property
    def parts(self) -> pd.Index | None:
        """Each cell's group of the fit's ``by=``."""
        rows = self.fit.problem.rows
        if rows.groups is None:
            return None
        return pd.Index(rows.groups, name=rows.columns.get(BY, "group"))[self.population.parts]

    def tails(self) -> list[Tails]:
        """Of each cell's average."""
        fit, terms = self.fit, self.design.terms
        new = bool(terms) and self.quantity.groups == "fitted" and self._has_new_groups()
        each = {part: self.quantity.tails(fit, part, new) for part in set(self.population.parts)}
        return [each[part] for part in self.population.parts]

    def _has_new_groups(self) -> bool:
        grouping = self.design.formula.grouping
        few = replace(self, population=self.population.merged(grouping))
        problem = self.fit.problem
        return any(
            in_new_group(problem, unit_rows(problem, d)).any() for _, d, _, _ in few.blocks()
        )

    def notes(self, subject: str) -> list[str]:
        """What was estimated, in a sentence that starts with ``subject``."""
        quantity, total = self.quantity, self.fit.draw_count
        own = " of each group" if self.fit.problem.rows.groups else ""
        first = (
            f"{subject}{quantity.name}{quantity.per_unit}, averaged over "
            f"{self.population.words}{own}{self.grid.words}."
        )
        notes = [first[0].upper() + first[1:], *quantity.group_notes]
        if quantity.groups == "fitted" and quantity.group_notes and self._has_new_groups():
            notes.append("Groups that were not fitted are drawn from the population of groups.")
        if self.thinning > 1:
            used = len(range(0, total, self.thinning))
            notes.append(f"With this many rows, {used:,} of the {total:,} draws are used.")
        return notes


def _pooled(
    designs: Sequence[Design], slots: Array, shares: Array
) -> tuple[list[Design], Array, Array]:
    """For a linear quantity: one row for all those of an average that are in the same groups."""
    first, sets = alike((term.index for term in designs[0].terms), slots)
    totals = np.bincount(sets, shares)
    return [changes.pooled(d, sets, shares / totals[sets]) for d in designs], slots[first], totals


def _add(
    totals: Array,
    measure: Measure,
    values: Values,
    rows: Sequence[Rows],
    slots: Array,
    shares: Array,
) -> None:
    """Add these rows' shares of the measure to their averages, a few draws at a time."""
    filled, starts = np.unique(slots, return_index=True)
    step = max(_CELLS // (len(slots) * totals.shape[2]), 1)

    def add(start: int) -> None:
        some = slice(start, start + step)
        with np.errstate(invalid="ignore"):
            found = measure({name: each[some] for name, each in values.items()}, rows)
            if len(filled) > _FEW_AVERAGES:
                totals[some, filled] += np.add.reduceat(found * shares[:, None], starts, axis=1)
                return
            for slot, first, last in zip(filled, starts, [*starts[1:], None], strict=True):
                totals[some, slot] += shares[first:last] @ found[:, first:last]

    for_each(add, range(0, count_of(values), step))


def average_predictions(
    fit: SampledPosterior,
    data: object = None,
    by: object = None,
    at: object = None,
    weights: object = None,
    *,
    kind: str = "mean",
    parameter: str | None = None,
    scale: str | None = None,
    groups: str = "fitted",
    times: object = None,
    prob: float = 0.95,
    draws: bool = False,
) -> pd.DataFrame | Array:
    """See `Fit.average_predictions`."""
    probability(prob)
    quantity = quantity_of(fit.problem, kind, parameter, scale, groups, times)
    averaging = Averaging.of(fit, quantity, data, by, at, weights)
    means = averaging.means()
    if draws:
        return means.reshape(len(means), -1)
    found, notes = summarised(means, prob), averaging.notes("")
    for cell, tails in enumerate(averaging.tails()):
        found[:, cell] = tails.corrected(found[:, cell])
        notes += tails.notes("this average")
    notes += shared_zero_notes(quantity, averaging.grid.given.keys() - averaging.grid.held)

    parts = [] if averaging.parts is None else [averaging.parts.to_series()]
    cells = index_of([*parts, *averaging.population.subgroups])
    index = crossed(crossed(averaging.grid.index, cells), quantity.inner)
    index = pd.Index(["average"]) if index is None else index
    return noted(
        pd.DataFrame(found.reshape(len(index), -1), index, ESTIMATES), dict.fromkeys(notes)
    )

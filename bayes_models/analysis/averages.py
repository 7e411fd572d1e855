"""Averages over rows, for each draw: the mechanism of adjusted means, effects and contrasts.

Setting a predictor in every row and averaging the predictions is direct standardisation, or the
g-formula (Hernan and Robins 2020, Causal Inference: What If, chapter 13). Averaging over the cells
of a census, by their sizes, is poststratification (Gelman and Little 1997, Survey Methodology 23).
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from bayes_models import progress
from bayes_models.analysis import changes
from bayes_models.analysis.pooling import Block
from bayes_models.analysis.populations import Grid, Population, grid_of, levels_of, population_of
from bayes_models.analysis.quantities import Quantity, quantity_of
from bayes_models.analysis.row_values import (
    in_new_group,
    predictors_of,
    size_column,
    unit_rows,
)
from bayes_models.analysis.summing import Change
from bayes_models.analysis.support import NotEstimable, gaps_of
from bayes_models.analysis.tables import crossed, index_of, judged
from bayes_models.errors import DataError
from bayes_models.formatting import ESTIMATES
from bayes_models.formula.design import Design, design_of
from bayes_models.inputs.columns import label_text
from bayes_models.inputs.rows import BY, Array
from bayes_models.inputs.settings import choice, probability, refuse_if_too_many
from bayes_models.reference.tails import Tails
from bayes_models.results.sampled import SampledPosterior
from bayes_models.results.table import noted
from bayes_models.threads import one_blas_thread

#: Draws are thinned, to no fewer than `_FEWEST_DRAWS`, so that draws times rows stays near this.
_WORK = 25_000_000
_FEWEST_DRAWS = 500
#: The work steps up only at every so many settings or changes, so that a mean has the same draws
#: whether it is asked for alone or with a few others.
_FEW_SETTINGS, _FEW_CHANGES = 12, 4
#: Integrating over group effects costs about this many plain evaluations.
_QUADRATURE_COST = 5
#: The most rows times settings of their predictors.
_MOST_ROWS = 50_000_000
#: Rows times columns of a design that are made at once.
_DESIGN_CELLS = 2_000_000


@dataclass(frozen=True)
class Averages:
    """The draws of some findings, and how far the data determine them."""

    #: As (draw, combination of the grid, cell, category).
    draws: Array
    #: Which are not estimable from the data, as (combination, cell).
    lacking: Array
    notes: list[str]

    def minus(self, other: Averages) -> Averages:
        """The differences."""
        notes = [*other.notes, *self.notes]
        return Averages(self.draws - other.draws, self.lacking | other.lacking, notes)

    def estimates(self, prob: float, what: str, known: Tails | None) -> tuple[Array, list[str]]:
        """`ESTIMATES` for each, in the order of the draws' other axes; and notes."""
        found, notes = judged(self.draws, prob, what, known, self.lacking[..., None])
        return found.reshape(-1, len(ESTIMATES)), [*self.notes, *notes]


@dataclass(frozen=True)
class Averaging:
    """A quantity, the observations that it is averaged over, and the draws that are used."""

    fit: SampledPosterior
    #: As it was asked for. See `quantity`.
    asked: Quantity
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
        *,
        in_every_part: bool = False,
    ) -> Self:
        """From a call's arguments."""
        design = regression_design(fit)
        grid = grid_of(design, at)
        population = population_of(
            fit.problem, data, by, weights, grid, quantity.groups, in_every_part
        )
        return cls(fit, quantity, population, grid, quantity.is_linear(fit.flat())).thinned()

    def thinned(self, changes: int = 1) -> Self:
        """With as many draws as the work allows, for this many changes at each setting."""
        columns, groups = predictors_of(self.design), self.asked.groups
        grouping = self.design.formula.grouping
        if self.is_linear or (set(columns) <= self.grid.given.keys() and not grouping):
            return replace(self, thinning=1)
        columns += grouping if groups == "fitted" else sorted(self.population.named)
        work = len(self.population.merged(columns).frame) * self.asked.width
        work *= math.ceil(self.grid.size / _FEW_SETTINGS) * math.ceil(changes / _FEW_CHANGES)
        work *= _QUADRATURE_COST if groups == "population" and grouping else 1
        return replace(
            self, thinning=max(self.fit.draw_count // max(_WORK // work, _FEWEST_DRAWS), 1)
        )

    @property
    def draw_count(self) -> int:
        """After thinning."""
        return len(range(0, self.fit.draw_count, self.thinning))

    @property
    def design(self) -> Design:
        """The fitted one."""
        return design_of(self.fit.problem.rows)

    @cached_property
    def quantity(self) -> Quantity:
        """Integrated over the group effects of each factor that the call does not name.

        Setting a numeric predictor in ``at=`` does not name it, though it may also define groups.
        """
        amounts = {name for name, levels in self.design.covariates.items() if not levels}
        named = self.population.named | (self.grid.given.keys() - amounts)
        return self.asked.over_groups(self.fit.flat(), named)

    def setting(self, name: str, values: Sequence[object]) -> Self:
        """With one more column set to each of some values, which varies slowest."""
        if name in self.grid.given:
            raise DataError(f"{name} is what is compared, so at= cannot set it too. Leave it out.")
        grid = grid_of(self.design, {name: list(values)})
        if name not in self.design.covariates:
            self._require_fitted_groups(name, grid.typed[name])
        return replace(self, grid=self.grid.within(grid))

    def _require_fitted_groups(self, name: str, groups: pd.Series) -> None:
        if self.asked.groups in ("zero", "new"):
            raise DataError(
                f"The groups of {name} differ only by their fitted effects. Leave out groups=."
            )
        known = [label_text(each) for each in levels_of(self.design, name)]
        for label in map(label_text, groups):
            choice(name, label, known)

    def each_of(self, count: int) -> list[Averages]:
        """The `means` at each of the values of a `setting`."""
        found = self.means()
        pieces = zip(
            np.split(found.draws, count, axis=1), np.split(found.lacking, count), strict=True
        )
        return [Averages(draws, lacking, found.notes) for draws, lacking in pieces]

    def means(self) -> Averages:
        """Average the quantity over the rows."""
        return self.under([None])[0]

    @one_blas_thread()
    def under(self, wanted: Sequence[Change | None]) -> list[Averages]:
        """Average the quantity, or its slope, under each change. None is no change."""
        fit, quantity, cells = self.fit, self.quantity, len(self.population.parts)
        draws = self.draw_count
        shape = len(wanted), draws, self.grid.size * cells, quantity.width
        refuse_if_too_many(int(np.prod(shape)), "The averages' draws", "Ask for fewer averages.")
        totals, supports = np.zeros(shape), [NotEstimable.none(shape[2]) for _ in wanted]
        for part, design, slots, shares in self.blocks():
            design, gaps = quantity.with_own_groups(design), gaps_of(fit, part, quantity)
            block = Block.of(quantity, fit.seed, design, wanted, slots, shares)
            for support, each, after in zip(supports, wanted, block.after, strict=True):
                if gaps:
                    support.add(gaps, _resting_on(design, each, after), slots, shares)
            values = {name: each[:: self.thinning] for name, each in fit.flat(part).items()}
            block.add_to(totals, values, self.is_linear)
        return [
            Averages(
                total.reshape(draws, self.grid.size, cells, -1),
                support.lacking.reshape(self.grid.size, cells),
                support.notes,
            )
            for total, support in zip(totals, supports, strict=True)
        ]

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
            for start in progress.steps(range(0, count, size)):
                combination, row = np.divmod(
                    np.arange(start, min(start + size, count)), last - first
                )
                row += first
                frame, settings = population.frame.iloc[row], self.grid.settings(combination)
                slots = combination * len(population.parts) + population.cell[row]
                yield part, changes.with_settings(design, frame, settings), slots, shares[row]

    def _distinct(self) -> Population:
        """Rows that differ only in what is set, or in groups that are not used, are merged."""
        formula, quantity = self.design.formula, self.quantity
        read, grouping = set(predictors_of(self.design)), set(formula.grouping)
        used = {
            name
            for term in formula.terms
            for name in term.grouping
            if quantity.groups in ("fitted", "population")
            and ":".join(term.grouping) not in quantity.averaged
        }
        columns = ((read | used) - self.grid.given.keys()) | (read & grouping)
        size = size_column(self.fit.problem)
        return self.population.merged([*sorted(columns), *([size] if size else [])])

    @property
    def parts(self) -> pd.Index | None:
        """Each cell's group of the fit's ``by=``."""
        rows = self.fit.problem.rows
        if rows.groups is None:
            return None
        return pd.Index(rows.groups, name=rows.columns.get(BY, "group"))[self.population.parts]

    @property
    def cells(self) -> pd.Index | None:
        """A label for each cell, unless there is only the one."""
        parts = [] if self.parts is None else [self.parts.to_series()]
        return index_of([*parts, *self.population.subgroups])

    def _has_new_groups(self) -> bool:
        problem, grouping = self.fit.problem, self.design.formula.grouping
        few = replace(self, population=self.population.merged(grouping))
        designs = (self.quantity.with_own_groups(design) for _, design, _, _ in few.blocks())
        return any(in_new_group(problem, unit_rows(problem, each)).any() for each in designs)

    @property
    def words(self) -> str:
        """Whom it is averaged over, as the end of a sentence."""
        is_own = self.fit.problem.rows.groups and not self.population.in_every_part
        own = " of each group" if is_own else ""
        return f"averaged over {self.population.words}{own}{self.grid.words}"

    def notes(self, subject: str) -> list[str]:
        """What was estimated, in a sentence that starts with ``subject``."""
        quantity, total = self.quantity, self.fit.draw_count
        first = f"{subject}{quantity.name}{quantity.per_unit}, {self.words}."
        notes = [first[0].upper() + first[1:], *quantity.group_notes]
        has_effects = quantity.groups == "fitted" or self.population.named or self.grid.given
        if (
            quantity.groups != "new"
            and has_effects
            and quantity.group_notes
            and self._has_new_groups()
        ):
            notes.append("Groups that were not fitted are drawn from the population of groups.")
        if self.thinning > 1:
            notes.append(
                f"With this many rows, {self.draw_count:,} of the {total:,} draws are used."
            )
        return notes


def regression_design(fit: SampledPosterior) -> Design:
    """Refuse any other model."""
    if (design := fit.problem.design) is None:
        raise DataError(f"An average over rows needs a regression, not {fit.model}.")
    return design


def _resting_on(design: Design, change: Change | None, after: Design | None) -> list[Design]:
    """The rows that an average is of; and for a slope, also those a step along it."""
    if change is None or after is None:
        return [design]
    if not change.is_slope:
        return [changes.put_back(design, after)]
    ahead = changes.columns_of(design.reading(change.name)) + changes.columns_of(after)
    return [design, changes.put_back(design, changes.with_columns(after, ahead))]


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
    groups: str = "population",
    times: object = None,
    prob: float = 0.95,
    draws: bool = False,
) -> pd.DataFrame | Array:
    """See `Fit.average_predictions`."""
    probability(prob)
    regression_design(fit)
    quantity = quantity_of(fit.problem, kind, parameter, scale, groups, times)
    averaging = Averaging.of(fit, quantity, data, by, at, weights)
    means = averaging.means()
    if draws:
        return means.draws.reshape(len(means.draws), -1)
    found, notes = means.estimates(prob, "this average", quantity.known_tails(fit))
    index = crossed(crossed(averaging.grid.index, averaging.cells), quantity.categories_or_times)
    table = pd.DataFrame(found, pd.Index(["average"]) if index is None else index, ESTIMATES)
    return noted(table, dict.fromkeys([*averaging.notes(""), *notes]))

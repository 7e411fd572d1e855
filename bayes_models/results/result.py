"""What a sampled and an exact posterior have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayes_models.errors import DataError, unknown
from bayes_models.formatting import MOST_ROWS, Block, Printable, as_text, packed, summary_cells
from bayes_models.inputs.rows import Array
from bayes_models.inputs.settings import choice
from bayes_models.problem import Problem
from bayes_models.reference.moments import moments_of
from bayes_models.reference.propriety import solves_together
from bayes_models.reference.tails import Moments, Tails, side_by_side
from bayes_models.results.conflict import conflict_notes
from bayes_models.results.description import effects_of, group_counts, group_terms, smooth_terms
from bayes_models.results.table import noted

_MOST_PRIORS = 12
_MOST_NAMED = 4


class Place(NamedTuple):
    """Where a summary row is: its parameter, and the positions of its group and its level."""

    name: str
    group: int | None
    level: int | None


class UnknownLabelError(DataError, KeyError):
    """No summary row has this label."""

    __str__ = DataError.__str__


class Result(Printable, ABC):
    """A problem with its answer. A subclass gives its summary, quantiles and heading."""

    problem: Problem

    @abstractmethod
    def summary(self, prob: float = 0.95, *, interval: str = "eti") -> pd.DataFrame:
        """One row for each parameter."""

    @abstractmethod
    def quantiles(self, label: str, levels: ArrayLike) -> Array:
        """Posterior quantiles of one summary row."""

    @abstractmethod
    def heading(self) -> str:
        """What was computed, and from what."""

    def summary_of(self, names: Sequence[str], prob: float = 0.95) -> pd.DataFrame:
        """The summary rows of some parameters."""
        return self.summary(prob).loc[self.labels_of(names)]

    def group_effects(self, factor: str | None = None, prob: float = 0.95) -> pd.DataFrame:
        """The summary rows of how far each group is from the average one; of one factor, or all."""
        terms = group_terms(self.problem)
        if not terms:
            raise DataError("There are no group effects. They come from a term such as (1 | g).")
        if factor is not None:
            choice("factor", factor, group_counts(self.problem))
        names = effects_of([term for term in terms if factor in (None, term.factor)])
        return noted(self.summary_of(names, prob), ())

    @property
    def main_parameters(self) -> list[str]:
        """All but the group effects and the weights of smooths."""
        effects = set(effects_of(group_terms(self.problem) + smooth_terms(self.problem)))
        return [name for name in self.problem.parameters if name not in effects]

    @property
    def model(self) -> str:
        """The model's name."""
        return self.problem.spec.name

    @property
    def formula(self) -> str | None:
        """A regression's formula; several are joined by semicolons."""
        design = self.problem.design
        return None if design is None else design.formula.text

    @property
    def priors(self) -> dict[str, str]:
        """The priors used, given or default."""
        return dict(self.problem.stated)

    @property
    def dropped(self) -> int:
        """How many rows ``missing="drop"`` left out."""
        return self.problem.rows.dropped

    @cached_property
    def notes(self) -> list[str]:
        """What a reader should know: dropped rows, separation, a mean that does not exist, a prior
        at odds with the data.
        """
        conflicts = conflict_notes(self.problem, self.quantiles)
        return [*self.problem.notes, *self._notes_on_moments(), *conflicts]

    @cached_property
    def labels(self) -> list[str]:
        """The rows of the summary."""
        return self.labels_of(self.problem.parameters)

    @cached_property
    def _places(self) -> Mapping[str, Place]:
        groups = self.problem.rows.groups
        places = (
            Place(name, group, level)
            for name, each in self.problem.parameters.items()
            for group, level in product(
                range(len(groups)) if groups else [None], range(each.size) if each.axes else [None]
            )
        )
        return dict(zip(self.labels, places, strict=True))

    def locate(self, label: str) -> Place:
        """The parameter, group and level of a summary row."""
        if label not in self._places:
            raise UnknownLabelError(unknown("parameter", label, self.labels[:1000]))
        return self._places[label]

    @property
    def rankable(self) -> bool:
        """Whether ``by=`` made several groups that a printed result should rank."""
        single = any(not each.axes for each in self.problem.parameters.values())
        return single and len(self.problem.rows.groups or ()) > 1 and not self.problem.spec.family

    def moments(self, group: int = 0) -> Moments:
        """Which means and sds exist. With ``by=``, in the group at this position."""
        return self._moments[0].at(group) if self._all_groups_at_once else self._moments[group]

    def tails(self, name: str | None) -> Tails:
        """Of each summary row of a parameter; or for None, of each group's expected outcome."""
        each = [m.expected if name is None else m.parameters[name] for m in self._moments]
        if self._all_groups_at_once:
            return side_by_side(each, len(self.problem.rows.groups or ()))
        return side_by_side(each, 1 if name is None else self.problem.parameters[name].size)

    @cached_property
    def _all_groups_at_once(self) -> bool:
        problem = self.problem
        return bool(
            problem.rows.groups
            and problem.spec.reference_source is not None
            and not any(each.axes for each in problem.parameters.values())
            and solves_together(problem)
        )

    @cached_property
    def _moments(self) -> list[Moments]:
        problem, groups = self.problem, self.problem.rows.groups

        def quantile(name: str, level: float, group: str | None) -> float:
            return float(self.quantiles(problem.parameters[name].labels(group)[0], level))

        def in_each_group(name: str, level: float) -> Array:
            return np.array([quantile(name, level, group) for group in groups or ()])

        if self._all_groups_at_once:
            return [moments_of(problem, in_each_group)]
        return [
            moments_of(part, partial(quantile, group=group))
            for group, part in zip(groups or [None], problem.split(), strict=True)
        ]

    @cached_property
    def _parameter_tails(self) -> dict[str, Tails]:
        return {name: self.tails(name) for name in self.problem.parameters}

    @cached_property
    def _heavy_tails(self) -> dict[str, Tails]:
        """The parameters that lack a mean or an sd in some summary row."""
        return {name: tails for name, tails in self._parameter_tails.items() if tails.missing}

    def labels_of(self, names: Iterable[str]) -> list[str]:
        """The summary rows of some parameters."""
        groups, parameters = self.problem.rows.groups or [None], self.problem.parameters
        return [x for name in names for group in groups for x in parameters[name].labels(group)]

    def _without_missing_moments(self, table: pd.DataFrame) -> pd.DataFrame:
        """A summary in which a mean or an sd that does not exist is infinite or nan."""
        for name, tails in self._heavy_tails.items():
            labels = self.labels_of([name])
            if labels[0] in table.index:
                rows = labels, ["mean", "sd"]
                table.loc[rows] = tails.corrected(table.loc[rows].to_numpy())
        return table

    def _notes_on_moments(self) -> list[str]:
        """One sentence for all the rows that lack the same moments for the same cause."""
        found: dict[Tails, list[str]] = {}
        for name, tails in self._heavy_tails.items():
            labels, index = np.array(self.labels_of([name])), np.maximum(np.ceil(tails.index), 1)
            for order in {1, 2} & set(index):
                kind = Tails(upper=order, cause=tails.cause)
                found.setdefault(kind, []).extend(labels[index == order])
        notes = []
        for kind, rows in found.items():
            more = f" and {len(rows) - _MOST_NAMED:,} more" if len(rows) > _MOST_NAMED else ""
            notes += kind.notes("each of " * (len(rows) > 1) + ", ".join(rows[:_MOST_NAMED]) + more)
        return notes

    def text(self, prob: float = 0.95, *, effects: bool = False) -> str:
        """What ``print`` shows, with intervals of another probability.

        With ``effects``, every row of the summary: group effects and a smooth's weights too.
        """
        return as_text(self.blocks(prob, effects=effects))

    def blocks(self, prob: float = 0.95, *, effects: bool = False) -> list[Block]:
        """The formula, the groups, the estimates, the priors and the notes."""
        groups = [f"{name} ({count:,})" for name, count in group_counts(self.problem).items()]
        return [
            self.heading(),
            *([f"Formula: {self.formula}"] if self.formula else []),
            *packed("Groups:", groups, ","),
            self.cells(prob, None if effects else MOST_ROWS),
            *([] if effects else self._not_shown()),
            *packed("Priors:", self._stated_priors(), ";"),
            *(f"Note: {note}" for note in self.notes),
        ]

    def cells(self, prob: float, most: int | None) -> list[list[str]]:
        """The main parameters' first rows as text, or without a limit the rows of all of them.

        Coefficients are cut short on their own, so that many of them do not crowd out the sds.
        """
        if most is None:
            everything = self.summary_of(list(self.problem.parameters), prob)
            return summary_cells(everything, prob, len(self.labels))
        predictors = self.problem.design.predictors if self.problem.design else ()
        coefficients = [name for each in predictors for name in each.coefficients]
        others = [name for name in self.main_parameters if name not in coefficients]
        first, *rest = (
            summary_cells(self.summary_of(names, prob), prob, most)
            for names in (coefficients, others)
            if names
        )
        return first + [row for table in rest for row in table[1:]]

    def _not_shown(self) -> list[str]:
        problem, lines = self.problem, []
        for terms, what, where in (
            (group_terms(problem), "group effects", '.group_effects() and .plot("group_effects")'),
            (smooth_terms(problem), "basis weights", '.plot("smooths")'),
        ):
            if count := len(self.labels_of(effects_of(terms))):
                lines.append(f"Not shown: {count:,} {what}. See {where}.")
        return lines

    def _stated_priors(self) -> list[str]:
        stated = [f"{name} ~ {prior}" for name, prior in self.priors.items()]
        if len(stated) > _MOST_PRIORS:
            stated[_MOST_PRIORS:] = [f"and {len(stated) - _MOST_PRIORS:,} more in .priors"]
        return [each if len(each) < 200 else f"{each[:190]} ...)" for each in stated]

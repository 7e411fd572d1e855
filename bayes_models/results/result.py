"""What a sampled and an exact posterior have in common."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import pandas as pd

from bayes_models.errors import DataError, unknown
from bayes_models.formatting import Block, Printable, as_text, summary_cells
from bayes_models.parameters import Parameter
from bayes_models.problem import Problem
from bayes_models.results.conflict import conflict_notes

_MOST_PRIORS = 12


class Result(Printable):
    """A problem with its answer. A subclass gives its summary, quantiles and heading."""

    problem: Problem

    def summary(self, prob: float = 0.95, *, interval: str = "eti") -> pd.DataFrame:
        """One row for each parameter."""
        raise NotImplementedError

    def quantiles(self, label: str, levels: Any) -> Any:
        """Posterior quantiles of one summary row."""
        raise NotImplementedError

    @property
    def model(self) -> str:
        """The model's name."""
        return self.problem.spec.name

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
        """What a reader should know: dropped rows, separation, a prior at odds with the data."""
        return [*self.problem.notes, *conflict_notes(self.problem, self.quantiles)]

    @cached_property
    def labels(self) -> list[str]:
        """The rows of the summary."""
        groups = self.problem.rows.groups or [None]
        parameters = self.problem.parameters.values()
        return [label for each in parameters for group in groups for label in each.labels(group)]

    def _places(self) -> Iterator[tuple[str, int | None, int | None]]:
        groups = self.problem.rows.groups
        for name, parameter in self.problem.parameters.items():
            for group in range(len(groups)) if groups else [None]:
                for level in range(len(parameter.levels)) if parameter.levels else [None]:
                    yield name, group, level

    @cached_property
    def _index(self) -> Mapping[str, tuple[str, int | None, int | None]]:
        return dict(zip(self.labels, self._places(), strict=True))

    def locate(self, label: str) -> tuple[str, int | None, int | None]:
        """The parameter, group and level of a summary row."""
        if label not in self._index:
            raise UnknownLabelError(unknown("parameter", label, self.labels[:1000]))
        return self._index[label]

    @property
    def rankable(self) -> bool:
        """Whether ``by=`` made several groups with an obvious parameter to rank them by."""
        single = any(each.levels is None for each in self.problem.parameters.values())
        return single and len(self.problem.rows.groups or ()) > 1 and not self.problem.spec.family

    def compared(self, parameter: str | None) -> tuple[Parameter, tuple[str, ...]]:
        """The parameter that differs between groups, and the groups."""
        groups, parameters = self.problem.rows.groups, self.problem.parameters
        choices = {n: p for n, p in parameters.items() if (p.levels is None) == bool(groups)}
        if not choices:
            raise DataError('There are no groups to compare. Fit with by="column".')
        if parameter is not None and parameter not in choices:
            raise DataError(unknown("parameter", parameter, choices))
        chosen = choices[parameter or next(iter(choices))]
        return chosen, groups or chosen.levels or ()

    def heading(self) -> str:
        """What was computed, and from what."""
        raise NotImplementedError

    def text(self, prob: float = 0.95) -> str:
        """What ``print`` shows, with intervals of another probability."""
        return as_text(self.blocks(prob))

    def blocks(self, prob: float = 0.95) -> list[Block]:
        """The summary, the priors and the notes."""
        stated = [f"{name} ~ {prior}" for name, prior in self.priors.items()]
        if len(stated) > _MOST_PRIORS:
            stated[_MOST_PRIORS:] = [f"and {len(stated) - _MOST_PRIORS:,} more in .priors"]
        stated = [each if len(each) < 200 else f"{each[:190]} ...)" for each in stated]
        priors = [f"Priors: {'; '.join(stated)}"]
        if len(priors[0]) > 100:
            priors = ["Priors:", *(f"  {each}" for each in stated)]
        cells = summary_cells(self.summary(prob))
        ends = {"lower": f"{50 - 50 * prob:g}%", "upper": f"{50 + 50 * prob:g}%"}
        cells[0] = [ends.get(name, name) for name in cells[0]]
        return [self.heading(), cells, *priors, *(f"Note: {note}" for note in self.notes)]


class UnknownLabelError(DataError, KeyError):
    """No summary row has this label."""

    __str__ = DataError.__str__

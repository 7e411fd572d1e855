"""The record that both the sampled side and the reference side start from."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from bayes_models.errors import DataError, NoReferenceError
from bayes_models.formula.design import Design, design_of
from bayes_models.inputs.rows import BY, Rows
from bayes_models.outcomes import outcome_of
from bayes_models.parameters import Parameter
from bayes_models.priors import Prior
from bayes_models.registry import ModelSpec

#: One side's sufficient statistics, by name. What they are is that side's own business.
type Reduction = Mapping[str, Any]


@dataclass(frozen=True)
class Problem:
    """A model, its checked rows and its priors. It holds no model maths."""

    spec: ModelSpec
    rows: Rows
    parameters: Mapping[str, Parameter]
    #: The prior of each free parameter, and of each correlation matrix.
    priors: Mapping[str, Prior]
    #: The priors that the user gave, before any default filled in.
    given: Mapping[str, Prior]
    #: The priors as users see them: what they gave, and the defaults that filled the rest.
    stated: Mapping[str, str]
    notes: tuple[str, ...] = ()
    #: Each side's own reduction of the rows, under "statistics" (builder) and "summary"
    #: (reference). Streamed problems have only these. With ``by=`` the first axis is the group.
    reduced: dict[str, Reduction] = field(default_factory=dict, compare=False)
    #: What a streamed linear model has in place of its rows. See `problem.stand_ins`.
    stand_ins: Reduction | None = field(default=None, compare=False)
    #: If the rows have lost the index of the user's table, as in a saved fit: that index's digest,
    #: or "" if it is not known. A Series is matched to the rows only if it has that index.
    index_digest: str | None = None
    #: The reader's words for columns, in plots and in the report.
    captions: Mapping[str, str] = field(default_factory=dict)

    @property
    def sampled(self) -> list[str]:
        """The parameters that the posterior density is a function of."""
        return [name for name, p in self.parameters.items() if p.role in ("free", "latent")]

    @property
    def design(self) -> Design | None:
        """A regression's predictors on these rows; None for any other model."""
        if self.spec.family is None:
            return None
        return design_of(self.rows)

    @property
    def exposure_columns(self) -> set[str]:
        """The columns that a regression reads as an offset, an exposure or a number of trials."""
        main, *_ = design_of(self.rows).formula.sides
        size = self.rows.columns.get(outcome_of(self.spec).size or "")
        return {name for each in main.offsets for name in each.columns} | {size or ""}

    @property
    def predictors(self) -> list[str]:
        """The columns whose effects a regression estimates. An exposure is not among them."""
        if self.design is None:
            return []
        main, *_ = self.design.formula.sides
        sizes = self.exposure_columns
        explained = {name for factor in main.factors for name in factor.columns}
        columns = self.design.formula.explanatory_columns
        return [name for name in columns if name in explained or name not in sizes]

    @property
    def streamed(self) -> bool:
        """Whether the rows were reduced as they were read, and not kept."""
        return not self.rows.values or self.stand_ins is not None

    @property
    def title(self) -> str:
        """The model and the size of its data."""
        rows, groups = self.rows, self.rows.groups
        by = f" in {len(groups):,} groups" if groups else ""
        count = round(self.stand_ins["count"]) if self.stand_ins else rows.count
        return f"{self.spec.name}, {count:,} row{'s' * (count != 1)}{by}"

    def captioned(self, text: str) -> str:
        """A column, or an expression in columns, in the reader's words."""
        if text in self.captions or not self.captions:
            return self.captions.get(text, text)
        names = "|".join(map(re.escape, sorted(self.captions, key=len, reverse=True)))
        return re.sub(rf"(?<![\w.])({names})(?![\w.(])", lambda x: self.captions[x[0]], text)

    def with_rows(self, rows: Rows) -> Problem:
        """The same model and priors on other rows with the same levels."""
        return replace(self, rows=rows, reduced={})

    def split(self) -> list[Problem]:
        """One problem for each group of ``by=``; without ``by=``, just this one."""
        groups = self.rows.groups
        if groups is None:
            return [self]
        if not self.streamed:
            return [replace(self, rows=rows, reduced={}, notes=()) for rows in self.rows.split()]
        levels = {name: each for name, each in self.rows.levels.items() if name != BY}
        return [
            replace(
                self,
                rows=replace(self.rows, levels=levels),
                notes=(),
                reduced={
                    side: {name: values[i] for name, values in reduction.items()}
                    for side, reduction in self.reduced.items()
                },
            )
            for i in range(len(groups))
        ]


def refuse_survey(rows: Rows, purpose: str) -> None:
    """Only a fit's draws can be rescaled to a survey's design."""
    if rows.survey:
        raise NoReferenceError(
            f"{purpose} cannot allow for {rows.survey[0]}=, so its intervals would be wrong. "
            "Use bm.fit."
        )


def require_rows(problem: Problem, purpose: str) -> None:
    """Refuse for a streamed problem."""
    if problem.streamed:
        raise DataError(f"{purpose} needs the rows, and streamed rows are not kept.")

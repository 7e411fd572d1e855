"""The levels of a regression's predictor, each with the expected outcome if everyone had it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd

from bayes_models.analysis.averages import Averages, Averaging
from bayes_models.analysis.populations import column_of, levels_of
from bayes_models.analysis.quantities import Quantity, quantity_of
from bayes_models.analysis.tables import crossed, index_of
from bayes_models.analysis.transformed import transform_of
from bayes_models.errors import DataError, listing, unknown
from bayes_models.formula.design import design_of
from bayes_models.inputs.columns import label_text
from bayes_models.inputs.rows import BY, Array
from bayes_models.inputs.settings import choice
from bayes_models.outcomes import outcome_of
from bayes_models.problem import Problem
from bayes_models.reference.tails import Tails
from bayes_models.results.sampled import SampledPosterior


@dataclass(frozen=True)
class LevelOptions:
    """The arguments of `Fit.contrast` and its like that only a regression takes."""

    data: object = None
    by: object = None
    at: object = None
    weights: object = None
    category: object = None
    kind: str = "mean"
    times: object = None
    groups: str = "population"
    scale: str | None = None

    @property
    def given(self) -> list[str]:
        """Those that are not at their defaults."""
        values = ((each, vars(self)[each.name]) for each in fields(self))
        return [
            each.name
            for each, value in values
            if value is not None and not (isinstance(value, str) and value == each.default)
        ]

    def quantity(self, problem: Problem) -> Quantity:
        """What is compared."""
        return quantity_of(problem, self.kind, None, self.scale, self.groups, self.times)


@dataclass(frozen=True)
class LevelMeans:
    """The adjusted means of some levels, within each of some strata."""

    labels: pd.Index
    #: The quantity, as a reader should see it.
    name: str
    quantity: Quantity
    #: As (draw, level, stratum).
    draws: Array
    #: Which are not estimable from the data, as (level, stratum).
    lacking: Array
    #: The settings of ``at=``, the subgroups of ``by=``, and any categories or times.
    strata: pd.Index | None
    #: What was estimated; and what the data do not determine.
    notes: list[str]
    cautions: list[str]
    #: See `Quantity.known_tails`.
    known_tails: Tails | None

    def within(self, stratum: int) -> LevelMeans:
        """In the stratum at this position alone."""
        one = slice(stratum, stratum + 1)
        return replace(self, draws=self.draws[..., one], lacking=self.lacking[:, one], strata=None)

    @property
    def no_ratio(self) -> str:
        """Why no ratio of two is given; empty if one is."""
        if self.quantity.kind == "linear":
            return "a linear predictor has no natural zero"
        if self.quantity.is_rank:
            return "a rank has no natural zero"
        is_as_fitted = self.quantity.transform is None and self.quantity.kind in ("mean", "median")
        return why_no_ratio(self.quantity.problem) if is_as_fitted else ""


def is_of_levels(problem: Problem, name: str | None) -> bool:
    """Whether a comparison of this name is of a regression's adjusted means."""
    if problem.design is None:
        return False
    if problem.rows.groups:
        return name not in problem.parameters or bool(problem.design.covariates.get(str(name)))
    return name not in problem.parameters or not problem.parameters[str(name)].axes


def what_to_compare(problem: Problem, name: str | None, labels: Sequence[object]) -> str | None:
    """By default a regression's one predictor that has these levels. Failing that it is the
    parameter that holds the first group term's effects, which are compared on the link's scale.

    None stands for the groups of the fit's own ``by=``.
    """
    design = problem.design
    if problem.rows.groups and design is not None and name == problem.rows.columns.get(BY):
        return None
    if name is not None or design is None or problem.rows.groups:
        return name
    wanted = set(map(_text, labels))
    levels = {name: set(map(_text, x)) for name, x in design.covariates.items() if x}
    levels = {name: own for name, own in levels.items() if name in problem.predictors}
    found = [name for name, own in levels.items() if wanted <= own]
    if len(found) > 1:
        call = "contrast" if labels else "best"
        shown = ", ".join(map(repr, [*labels, found[0]]))
        raise DataError(f"Name the predictor, as {call}({shown}): it could be {listing(found)}.")
    effects = [term.effects[0] for term in design.main.terms if not term.is_smooth]
    if found or effects:
        return [*found, *effects][0]
    if not levels:
        raise DataError(
            "There are no groups to compare: no predictor has levels. Name a predictor and two of "
            'its values, as contrast(20, 10, "dose"), or fit with by="column".'
        )
    known = [level for own in levels.values() for level in sorted(own)]
    if strange := wanted - set(known):
        raise DataError(unknown("level", min(strange), known))
    raise DataError(f"{listing(labels)} are levels of different predictors. Name two of one.")


def _text(level: object) -> str:
    """A design holds a column of truth values as 0 and 1."""
    text = label_text(level)
    return {"False": "0", "True": "1"}.get(text, text)


def level_means(
    fit: SampledPosterior,
    name: str | None,
    options: LevelOptions,
    values: Sequence[object] = (),
    quantity: Quantity | None = None,
) -> LevelMeans:
    """At these values of a column, or else at all its levels. See `what_to_compare` for None."""
    problem, design = fit.problem, design_of(fit.problem.rows)
    quantity = quantity or options.quantity(problem)
    whole = Averaging.of(
        fit, quantity, options.data, options.by, options.at, options.weights,
        in_every_part=name is None,
    )  # fmt: skip
    if name is None:
        averaging, (labels, each, cells) = whole, _each_part(whole)
    else:
        name = column_of(design, name, "A comparison")
        values = list(values) or levels_of(design, name)
        averaging, cells = whole.setting(name, values).thinned(), whole.cells
        labels = pd.Index([label_text(value) for value in values], name=name)
        each = averaging.each_of(len(values))
    inner, kept, words = _categories(quantity, options.category)
    draws = np.stack([level.draws[..., kept] for level in each], axis=1)
    lacking = np.stack([level.lacking for level in each])[..., None]
    _, *notes = averaging.notes("")
    return LevelMeans(
        labels,
        words or quantity.name.removeprefix("the ") + quantity.per_unit,
        quantity,
        draws.reshape(*draws.shape[:2], -1),
        np.broadcast_to(lacking, draws.shape[1:]).reshape(len(each), -1),
        crossed(crossed(whole.grid.index, cells), inner),
        [f"It is {averaging.words}.", *notes],
        each[0].notes,
        quantity.known_tails(fit),
    )


def _each_part(averaging: Averaging) -> tuple[pd.Index, list[Averages], pd.Index | None]:
    """The groups of the fit's own ``by=``, their means, and the subgroups that each has."""
    assert averaging.parts is not None
    labels, found = averaging.parts.unique(), averaging.means()
    draws, lacking = np.split(found.draws, len(labels), 2), np.split(found.lacking, len(labels), 1)
    each = [Averages(*own, found.notes) for own in zip(draws, lacking, strict=True)]
    subgroups = index_of(averaging.population.subgroups)
    return labels, each, None if subgroups is None else subgroups[: lacking[0].shape[1]]


def _categories(quantity: Quantity, category: object) -> tuple[pd.Index | None, slice, str]:
    """The labels and places of the categories or times that are kept; and words for just one."""
    problem = quantity.problem
    if category is None:
        return quantity.categories_or_times, slice(None), ""
    if quantity.categories_or_times is None or not outcome_of(problem.spec).categories(
        problem.rows
    ):
        raise DataError(f"category= is for the chances of categories, not {quantity.name}.")
    label = choice("category", label_text(category), list(quantity.categories_or_times))
    place = list(quantity.categories_or_times).index(label)
    return (
        None,
        slice(place, place + 1),
        f"probability that {quantity.categories_or_times.name} is {label}",
    )


def why_no_ratio(problem: Problem) -> str:
    """Why no ratio of expected outcomes, as they were fitted, is given; empty if one is."""
    transform = transform_of(problem)
    if transform is None or transform.is_line:
        return ""
    return f'the outcome is transformed; scale="outcome" compares {transform.column} itself'

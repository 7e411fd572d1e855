"""The levels of a regression's predictor, each with the expected outcome if every row had it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayes_models.analysis.averages import Averaging
from bayes_models.analysis.populations import column_of, fitted_table, levels_of
from bayes_models.analysis.quantities import quantity_of
from bayes_models.analysis.transformed import transform_of
from bayes_models.analysis.zeros import own_chances_of_zero, shared_zero_notes
from bayes_models.errors import DataError, listing, unknown
from bayes_models.formula.design import design_of
from bayes_models.inputs.columns import label_text
from bayes_models.inputs.rows import BY, Array
from bayes_models.inputs.settings import choice
from bayes_models.outcomes import outcome_of
from bayes_models.problem import Problem
from bayes_models.reference.tails import Tails, side_by_side
from bayes_models.results.sampled import SampledPosterior


@dataclass(frozen=True)
class LevelOptions:
    """The arguments of `Fit.contrast` and `Fit.best` that only a regression's levels take."""

    category: object = None
    groups: str = "fitted"
    scale: str | None = None


@dataclass(frozen=True)
class LevelMeans:
    """What `contrasts` needs of some levels."""

    labels: pd.Index
    name: str
    #: As (draw, level).
    draws: Array
    #: With an element for each level.
    tails: Tails
    notes: list[str]
    #: Why a ratio of two would mean nothing, if it would not.
    no_ratio: str = ""


def is_column(problem: Problem, name: str | None) -> bool:
    """Whether a comparison of this name is between values of a column that a formula reads."""
    if problem.design is None or problem.rows.groups or name is None:
        return False
    return name not in problem.parameters or not problem.parameters[name].axes


def what_to_compare(problem: Problem, name: str | None, labels: Sequence[object]) -> str | None:
    """By default a regression's one predictor with these levels, or else its group effects."""
    design = problem.design
    if name is not None or design is None or problem.rows.groups:
        return name
    wanted = set(map(_text, labels))
    levels = {name: set(map(_text, x)) for name, x in design.covariates.items() if x}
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


def for_each_category(
    problem: Problem, name: str | None, options: LevelOptions, labels: Sequence[object]
) -> list[LevelOptions]:
    """Levels are contrasted in each category of the outcome, unless one is named."""
    categories = outcome_of(problem.spec).categories(problem.rows)
    if categories is None or options.category is not None:
        return [options]
    by_group = name is None and problem.rows.groups
    if not (by_group or is_column(problem, what_to_compare(problem, name, labels))):
        return [options]
    return [replace(options, category=each) for each in categories]


def level_means(
    fit: SampledPosterior, name: str, options: LevelOptions, values: Sequence[object] = ()
) -> LevelMeans:
    """At these values of a column, or else at all its levels."""
    problem, design = fit.problem, design_of(fit.problem.rows)
    name = column_of(design, name, "A comparison")
    values = list(values) or levels_of(design, name)
    quantity = quantity_of(problem, scale=options.scale, groups=options.groups)
    averaging = Averaging.of(fit, quantity, at={name: values})
    if name not in design.covariates:
        _require_fitted_groups(averaging, name)
    means, words = _one_number(problem, averaging.means()[:, :, 0], options.category)
    zero_notes = shared_zero_notes(quantity, [name])
    if own := own_chances_of_zero(fit, name, averaging.grid.typed[name]):
        means, zero_notes = means * own.factors[:: averaging.thinning], [own.note]
    _, *notes = averaging.notes("")
    rows = f"It is averaged over {averaging.population.words}, with {name} set alike in all."
    return LevelMeans(
        pd.Index([label_text(each) for each in values], name=name),
        words or quantity.name.removeprefix("the ") + quantity.per_unit,
        means,
        side_by_side([averaging.tails()[0]], len(values)),
        [rows, *notes, *zero_notes],
        "" if quantity.transform else why_no_ratio(problem),
    )


def group_means(fit: SampledPosterior, options: LevelOptions) -> LevelMeans:
    """For each group of a regression's ``by=``, over the rows of all the groups."""
    problem, rows = fit.problem, fit.problem.rows
    quantity = quantity_of(problem, scale=options.scale, groups=options.groups)
    table = fitted_table(design_of(rows))
    averaging = Averaging.of(fit, quantity, table, weights=np.array(rows.weights))
    means, words = _one_number(problem, averaging.means()[:, 0], options.category)
    return LevelMeans(
        pd.Index(rows.levels[BY], name=rows.columns.get(BY, "group")),
        words or quantity.name.removeprefix("the ") + quantity.per_unit,
        means,
        side_by_side(averaging.tails(), 1),
        ["It is averaged over the rows of all the groups.", *averaging.notes("")[1:]],
        "" if quantity.transform else why_no_ratio(problem),
    )


def why_no_ratio(problem: Problem) -> str:
    """Why a ratio of expected outcomes, as they were fitted, would mean nothing; if it would."""
    transform = transform_of(problem)
    if transform is None or transform.is_line:
        return ""
    return f'the outcome is transformed; scale="outcome" compares {transform.column} itself'


def _require_fitted_groups(averaging: Averaging, name: str) -> None:
    if averaging.quantity.groups != "fitted":
        raise DataError(
            f"The groups of {name} differ only by their fitted effects. Leave out groups=."
        )
    known = [label_text(each) for each in levels_of(averaging.design, name)]
    for label in map(label_text, averaging.grid.typed[name]):
        choice(name, label, known)


def _one_number(problem: Problem, means: Array, category: object) -> tuple[Array, str]:
    """From (draw, level, category) to (draw, level); with words for it if there were categories."""
    outcome = outcome_of(problem.spec)
    categories, name = outcome.categories(problem.rows), problem.rows.columns.get(outcome.name)
    if categories is None:
        if category is not None:
            raise DataError(
                f"category= is for an outcome with categories, not {problem.spec.name}."
            )
        return means[..., 0], ""
    if category is not None:
        label = choice("category", label_text(category), categories)
        return means[..., categories.index(label)], f"probability that {name} is {label}"
    if design_of(problem.rows).main.cutpoints is None:
        raise DataError(
            f"Say which category of {name} should be likely, as category={categories[-1]!r}."
        )
    ranks = np.arange(1, len(categories) + 1)
    return means @ ranks, f"expected rank of {name}, from 1 for {categories[0]} to {ranks[-1]}"

"""One table for all the predictors, with the numbers of `average_predictions` and `contrast`."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayes_models import progress
from bayes_models.analysis.averages import Averaging, regression_design
from bayes_models.analysis.contrasts import contrast_of
from bayes_models.analysis.levels import LevelMeans, LevelOptions, level_means
from bayes_models.analysis.quantities import Quantity, quantity_of
from bayes_models.analysis.tables import judged
from bayes_models.analysis.telling_values import MOST_LEVELS, telling_values
from bayes_models.analysis.transformed import transform_of
from bayes_models.formatting import ESTIMATES, rounded
from bayes_models.formula.design import design_of
from bayes_models.inputs.rows import BY, Array
from bayes_models.inputs.settings import probability
from bayes_models.outcomes import outcome_of
from bayes_models.outcomes.base import ZERO
from bayes_models.problem import Problem
from bayes_models.results.sampled import SampledPosterior
from bayes_models.results.table import noted

MOST_PREDICTORS, MOST_PARTS = 12, 4
#: Up to this many ordered categories are told by their two ends, and more by their score. Of
#: categories with no order, this many are shown.
_FEW_CATEGORIES = 7
_COLUMNS = [*ESTIMATES, "prob_greater"]
_LEVELS = ["quantity", "predictor", "value", "estimate"]
#: In ``attrs``: the quantities that are probabilities, and the notes on what the data leave open.
CHANCES, CAUTIONS = "chances", "cautions"

#: A row's labels, and its `_COLUMNS`.
type _Row = tuple[tuple[str, str, str, str], list[float]]


@dataclass(frozen=True)
class _Asked:
    """A quantity, and the predictors that it is compared along."""

    quantity: Quantity
    #: A title for each of its categories or times that is shown, by position.
    titles: dict[int, str]
    predictors: list[str]


def comparisons(fit: SampledPosterior, groups: str, prob: float) -> pd.DataFrame:
    """See `Fit.comparisons`."""
    regression_design(fit)
    probability(prob)
    problem, rows, cautions, chances = fit.problem, list[_Row](), list[str](), []
    for asked in progress.steps([*_asked(problem, groups)]):
        for predictor, labels, found in _means(fit, asked):
            cautions += found.cautions
            for stratum, title in _titles(problem, asked, found):
                chances += [title] * asked.quantity.is_chance
                rows += _rows((title, predictor), labels, found, stratum, prob)
    order = {title: i for i, title in enumerate(dict.fromkeys(row[0][0] for row in rows))}
    rows.sort(key=lambda row: order[row[0][0]])
    index = pd.MultiIndex.from_tuples([labels for labels, _ in rows], names=_LEVELS)
    first = quantity_of(problem, groups=groups).over_groups(fit.flat())
    notes = [
        "An adjusted value is the prediction with the predictor set alike in all the observations, "
        "averaged over them. A difference or a lift is against the predictor's first value.",
        *first.group_notes,
        *_left_out(problem),
        *dict.fromkeys(cautions),
    ]
    table = noted(pd.DataFrame([values for _, values in rows], index, _COLUMNS), notes)
    table.attrs |= {CHANCES: list(dict.fromkeys(chances)), CAUTIONS: list(dict.fromkeys(cautions))}
    return table


def _left_out(problem: Problem) -> list[str]:
    """A note on what the table has no room for."""
    groups, categories = (
        problem.rows.groups or (),
        outcome_of(problem.spec).categories(problem.rows),
    )
    is_ordered = design_of(problem.rows).main.cutpoints is not None
    limits = [
        ("first", MOST_PREDICTORS, len(varying_predictors(problem)), "predictors"),
        ("first", MOST_LEVELS, len(groups), "groups"),
        ("commonest", _FEW_CATEGORIES, 0 if is_ordered else len(categories or ()), "categories"),
        ("predictors in the first", MOST_PARTS, len(groups) * bool(problem.predictors), "groups"),
    ]
    cut = [f"the {a} {most} of {n:,} {what}" for a, most, n, what in limits if n > most]
    return [f"It shows {' and '.join(cut)}. contrast gives any other."] if cut else []


def varying_predictors(problem: Problem) -> dict[str, list[object] | None]:
    """`Problem.predictors` with their `Design.covariates`, but for any that never varies."""
    levels = problem.design.covariates if problem.design else {}
    return {
        n: levels[n] for n in problem.predictors if levels[n] is None or len(levels[n] or ()) > 1
    }


def _asked(problem: Problem, groups: str) -> Iterator[_Asked]:
    """The outcome in the terms that suit it, and then each other parameter that has a formula."""
    design, names = design_of(problem.rows), list(varying_predictors(problem))[:MOST_PREDICTORS]
    for quantity, titles in _of_outcome(problem, groups):
        yield _Asked(quantity, titles, names)
    for side in design.formula.sides[1:]:
        read = {name for factor in side.factors for name in factor.columns}
        quantity = quantity_of(problem, parameter=side.parameter, groups=groups)
        title = quantity.name
        if side.parameter == ZERO and outcome_of(problem.spec).has_own_zeros:
            is_hurdle = problem.spec.parameters[ZERO].follows_outcome
            title = f"the chance of {'a zero' if is_hurdle else 'a structural zero'}"
        if own := [name for name in names if name in read]:
            yield _Asked(quantity, {0: title}, own)


def _of_outcome(problem: Problem, groups: str) -> list[tuple[Quantity, dict[int, str]]]:
    rows, outcome, transform = problem.rows, outcome_of(problem.spec), transform_of(problem)
    name, categories = problem.captioned(rows.columns[outcome.name]), outcome.categories(rows)
    if (censored := outcome.censored(rows)).any():
        # A mean or a median time could lie far beyond the end of follow-up.
        times = _times_of_follow_up(rows[outcome.name], censored, rows.weights)
        title = f"the chance of no event by {name} = "
        return [
            (quantity_of(problem, groups=groups, times=[t]), {0: f"{title}{t:g}"}) for t in times
        ]
    is_ordered = design_of(rows).main.cutpoints is not None
    if categories and not (is_ordered and len(categories) > _FEW_CATEGORIES):
        commonest = np.argsort(-rows.total(rows.weights, outcome.name), kind="stable")
        shown = [len(categories) - 1, 0] if is_ordered else sorted(commonest[:_FEW_CATEGORIES])
        chances = {int(j): f"the chance that {name} is {categories[j]}" for j in shown}
        return [(quantity_of(problem, groups=groups), chances)]
    kind = "score" if categories else "median" if transform and not transform.is_line else "mean"
    quantity = quantity_of(problem, kind, scale="outcome" if transform else None, groups=groups)
    return [(quantity, {0: quantity.name + quantity.per_unit})]


def _times_of_follow_up(times: Array, censored: Array, weights: Array) -> list[float]:
    """Round numbers by which about half, and nine tenths, of the events had been seen."""
    seen = weights * (censored.all() | ~censored)
    quantiles = np.quantile(times, [0.5, 0.9], method="inverted_cdf", weights=seen)
    return sorted({min(float(rounded(time, time)), float(times.max())) for time in quantiles})


def _means(fit: SampledPosterior, asked: _Asked) -> Iterator[tuple[str, list[str], LevelMeans]]:
    """Each predictor's name, its values' labels, and their means."""
    problem, quantity, options = fit.problem, asked.quantity, LevelOptions()
    if problem.rows.groups and quantity.parameter is None:
        found = level_means(fit, None, options, quantity=quantity)
        name = problem.captioned(problem.rows.columns.get(BY, "group"))
        yield name, list(found.labels[:MOST_LEVELS]), found
    elif not asked.predictors:
        averages = Averaging.of(fit, quantity).means()
        draws, lacking = averages.draws[:, 0], np.zeros((1, quantity.width), bool)
        labels = pd.Index(["all"])
        known = quantity.known_tails(fit)
        found = LevelMeans(labels, "", quantity, draws, lacking, None, [], averages.notes, known)
        yield "", ["all"], found
    for name in progress.steps(asked.predictors):
        for each in telling_values(problem, name):
            found = level_means(fit, name, options, each.values, quantity)
            yield problem.captioned(name) + each.remark, each.labels, found


def _titles(problem: Problem, asked: _Asked, found: LevelMeans) -> Iterator[tuple[int, str]]:
    """The strata that are shown. Those of a fit with ``by=`` are in each of its first groups."""
    width, groups = asked.quantity.width, problem.rows.groups or ()
    by = problem.captioned(problem.rows.columns.get(BY, "group"))
    for part in range(min(found.draws.shape[2] // width, MOST_PARTS)):
        where = f", where {by} is {groups[part]}" if found.draws.shape[2] > width else ""
        for position, title in asked.titles.items():
            yield part * width + position, title + where


def _rows(
    about: tuple[str, str], labels: list[str], found: LevelMeans, stratum: int, prob: float
) -> Iterator[_Row]:
    one = found.within(stratum)
    for i, label in enumerate(labels):
        adjusted, _ = judged(one.draws[:, i, 0], prob, "", found.known_tails, one.lacking[i, 0])
        # What the prior made is not given at all, since this table is read without its notes.
        blank = np.nan if one.lacking[i, 0] else 1.0
        yield (*about, label, "adjusted"), [*(blank * adjusted), np.nan]
        if i:
            table = contrast_of(one, one.labels[i], one.labels[0], prob)
            blank = np.nan if one.lacking[[0, i], 0].any() else 1.0
            has_lift = found.quantity.parameter is None and table["median"].notna().all()
            for name in ("difference", "lift")[: 1 + has_lift]:
                yield (*about, label, name), list(blank * table.loc[name])

"""From a fit's draws to values for its rows, or for new ones, a few rows at a time."""

import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_models.errors import DataError
from bayes_models.formula.design import Design, RegressionRows
from bayes_models.formula.terms.base import Term
from bayes_models.inputs.columns import has_column
from bayes_models.inputs.rows import BY, Array, Rows
from bayes_models.outcomes import outcome_of
from bayes_models.parameters import Values
from bayes_models.problem import Problem
from bayes_models.problem.new_rows import NEW_GROUP
from bayes_models.reference.density import count_of, for_rows, pointwise
from bayes_models.reference.interface import reference_of
from bayes_models.reference.regression import effects_from
from bayes_models.reference.simulation import draw_population, expected, simulate

#: The choices of ``groups=``, each with words for it.
GROUPS = {
    "population": "it is averaged over the distribution of the effects of {}",
    "fitted": "each row has the effects of its own {}, so this is about these groups",
    "zero": "the effects of {} are zero, so this is about the population's typical group",
    "new": "all rows are in one new group, with effects of {} drawn from the population",
}


def predictors_of(design: Design) -> list[str]:
    """The columns of the data that the terms read. One that only names groups is not among them."""
    return list(dict.fromkeys(name for f in design.formula.factors for name in f.columns))


def with_groups(design: Design, groups: str, averaged: Collection[str] = ()) -> Design:
    """The design with the group effects that ``groups`` asks for. Smooths stay as they are.

    The factors that are ``averaged`` over keep their columns, and all rows get one level.
    """
    if groups == "fitted":
        return design
    # Imported here because formulaic is slow to import, and only regressions need it.
    from bayes_models.formula.terms.group import GroupTerm, group_index

    def in_one_new_group(term: GroupTerm) -> Term:
        # In a new site, (1 | site:arm) still has an effect for each arm.
        labels: tuple[str, ...]
        index, labels = np.zeros(len(term.index), int), ("",)
        if within := tuple(name for name in term.grouping if name in predictors_of(design)):
            index, labels = group_index(design.frame, within)
        levels = (*term.levels, *(NEW_GROUP + label for label in labels))
        return replace(term, levels=levels, index=len(term.levels) + index)

    def kept(terms: tuple[Term, ...]) -> tuple[Term, ...]:
        if groups == "population":
            return tuple(
                replace(t, index=0 * t.index) if t.factor in averaged else t for t in terms
            )
        if groups == "zero":
            return tuple(term for term in terms if not isinstance(term, GroupTerm))
        return tuple(in_one_new_group(t) if isinstance(t, GroupTerm) else t for t in terms)

    predictors = tuple(replace(each, terms=kept(each.terms)) for each in design.predictors)
    return replace(design, predictors=predictors)


def with_any_group(design: Design, table: pd.DataFrame, groups: str) -> pd.DataFrame:
    """Unless the fitted effects are wanted, rows need not name their groups: fill those in."""
    read = predictors_of(design)
    unnamed = [n for n in design.formula.grouping if n not in read and not has_column(table, n)]
    if unnamed and groups == "fitted":
        raise DataError(
            f"The rows need the column {unnamed[0]!r}, for its group effects. Add it, or pass "
            'groups="population" for the average over groups, groups="zero" for a typical group or '
            'groups="new" for a new one.'
        )
    return table.assign(**{name: design.frame[name].iloc[0] for name in unnamed})


def places_by_group(rows: Rows) -> list[Array]:
    """The positions of the rows of each group of ``by=``; without it, of all the rows."""
    if rows.groups is None:
        return [np.arange(rows.count)]
    ends = np.bincount(rows[BY], minlength=len(rows.groups)).cumsum()
    return np.split(np.argsort(rows[BY], kind="stable"), ends[:-1])


def in_row_order(rows: Rows, parts: Sequence[Array]) -> Array:
    """Join an array for each group of ``by=``, whose first axis runs over its rows."""
    if len(parts) == 1:
        return parts[0]
    return np.concatenate(parts)[np.argsort(np.concatenate(places_by_group(rows)))]


def size_column(problem: Problem) -> str | None:
    """The column of a population's frame that holds a hurdle's exposure, if it needs one."""
    outcome = outcome_of(problem.spec)
    if outcome.proportional or outcome.size in problem.rows.defaulted:
        return None
    return problem.rows.columns.get(str(outcome.size), f"({outcome.size})")


def unit_rows(problem: Problem, design: Design) -> RegressionRows:
    """Rows for a design, each of one trial or unit of exposure.

    Where the outcome is not in proportion to that, each has the exposure in its `size_column`. Any
    other input is at its default, or else at the mean of the fitted rows.
    """
    outcome, count = outcome_of(problem.spec), len(design.frame)
    constants = dict.fromkeys(problem.spec.inputs, 0.0)
    for name, each in outcome.conditions.items():
        if name == outcome.size:
            constants[name] = 1.0
        elif each.kind != "label":
            constants[name] = problem.rows[name].mean() if each.default is None else each.default
    levels = {name: each for name, each in problem.rows.levels.items() if name != BY}
    values = {
        name: np.full(count, value, int if name in levels else float)
        for name, value in constants.items()
    }
    if column := size_column(problem):
        values[str(outcome.size)] = design.frame[column].to_numpy(np.float64)
        del constants[str(outcome.size)]
    return RegressionRows(values, count, levels, constants=constants, design=design)


def mean_outcomes(
    problem: Problem, values: Values, rows: Rows, linear: Mapping[str, Array] | None = None
) -> Array:
    """As (draw, row, 1), or for a categorical outcome each category's chance on the last axis.

    ``linear`` stands in for a regression's linear predictors, by the parameter of each.
    """
    outcome = outcome_of(problem.spec)
    categories = outcome.categories(rows)
    if categories is None:
        return expected(problem, values, rows, linear)[..., None]
    reference = reference_of(problem.spec)
    if reference.probabilities:
        return reference.probabilities(rows, for_rows(problem, rows, values, linear))
    chances = []
    for position in range(len(categories)):
        same = replace(rows, values={**rows.values, outcome.name: np.full(rows.count, position)})
        chances.append(np.exp(pointwise(problem.with_rows(same), values, linear)))
    return np.stack(chances, axis=-1)


def new_outcomes(problem: Problem, values: Values, rows: Rows, rng: np.random.Generator) -> Array:
    """One simulation for each draw, shaped as `mean_outcomes`: a category is a 1 among zeros."""
    outcome = outcome_of(problem.spec)
    simulated = simulate(problem, values, rng, rows)[outcome.name][..., None]
    categories = outcome.categories(rows)
    return simulated if categories is None else 1.0 * (simulated == np.arange(len(categories)))


def in_new_group(problem: Problem, rows: Rows) -> Array:
    """Which rows belong to a group that was not fitted."""
    new = np.zeros(rows.count, bool)
    for name in outcome_of(problem.spec).conditions.keys() & problem.rows.levels.keys():
        new |= rows[name] >= len(problem.rows.levels[name])
    if isinstance(rows, RegressionRows):
        for term in rows.design.terms:
            new |= term.index >= problem.parameters[term.effects[0]].size
    return new


def with_new_groups(problem: Problem, rows: Rows, values: Values, seed: int) -> tuple[Rows, Values]:
    """The rows and the values that they need, if some belong to groups that were not fitted.

    Such a group is drawn from its population, with a seed made from its label. So it is the same
    group in every chunk and in every call, whichever rows come with it.
    """
    needed = dict(values)
    if in_new_group(problem, rows).any():
        rows = _with_new_levels(problem, rows, needed, seed)
        if isinstance(rows, RegressionRows):
            rows = replace(rows, design=_with_new_effects(rows.design, needed, seed))
    return rows, needed


def _generator(seed: int, parameter: str, label: str) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(parameter.encode()), *label.encode()])


def _with_new_levels(problem: Problem, rows: Rows, values: dict[str, Array], seed: int) -> Rows:
    """Cut each recovered vector in ``values`` to these rows' levels, and draw the new ones."""
    renumbered = {}
    for name, declared in problem.spec.parameters.items():
        if declared.recovered and len(declared.per) == 1:
            (label,), fitted = declared.per, values[name]
            used, renumbered[label] = np.unique(rows[label], return_inverse=True)
            columns = [
                fitted[:, level]
                if level < fitted.shape[1]
                else draw_population(
                    problem, values, 0, _generator(seed, name, rows.levels[label][level])
                )
                for level in used
            ]
            values[name] = np.stack(columns, axis=1)
    return replace(rows, values={**rows.values, **renumbered})


def _with_new_effects(design: Design, values: dict[str, Array], seed: int) -> Design:
    """Cut each term's effects in ``values`` to these rows' levels, and draw the new ones."""

    def renumbered(term: Term) -> Term:
        used, index = np.unique(term.index, return_inverse=True)
        fitted = used < values[term.effects[0]].shape[1]
        if fitted.all():
            return term
        shape = (count_of(values), len(term.effects))
        normals = [
            _generator(seed, term.effects[0], term.levels[level]).normal(size=shape)
            for level in used[~fitted]
        ]
        new = effects_from(term, values, np.stack(normals, axis=-1))
        for name in term.effects:
            values[name] = np.hstack([values[name][:, used[fitted]], new[name]])
        return replace(term, index=index)

    predictors = [replace(p, terms=tuple(map(renumbered, p.terms))) for p in design.predictors]
    return replace(design, predictors=tuple(predictors))

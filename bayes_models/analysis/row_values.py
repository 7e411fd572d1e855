"""From a fit's draws to values for its rows, or for new ones, a few rows at a time."""

import zlib
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from bayes_models.formula.design import Design, RegressionRows
from bayes_models.formula.terms.base import Term
from bayes_models.inputs.rows import BY, Array, Rows
from bayes_models.outcomes import outcome_of
from bayes_models.parameters import Values
from bayes_models.problem import Problem
from bayes_models.reference.density import CELLS, count_of, pointwise
from bayes_models.reference.regression import effects_from
from bayes_models.reference.simulation import draw_population, expected, simulate


def places_by_group(rows: Rows) -> list[Array]:
    """The positions of the rows of each group of ``by=``; without it, of all the rows."""
    if rows.groups is None:
        return [np.arange(rows.count)]
    ends = np.bincount(rows[BY], minlength=len(rows.groups)).cumsum()
    return np.split(np.argsort(rows[BY], kind="stable"), ends[:-1])


def unit_rows(problem: Problem, design: Design) -> RegressionRows:
    """Rows for a design, each with one trial or one unit of exposure.

    Any other input is at its default, or else at the mean of the fitted rows.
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
    chances = []
    for position in range(len(categories)):
        alike = replace(rows, values={**rows.values, outcome.name: np.full(rows.count, position)})
        chances.append(np.exp(pointwise(problem.with_rows(alike), values, linear)))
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


def in_row_chunks(
    problem: Problem, rows: Rows, places: Array, values: Values, seed: int
) -> Iterator[tuple[Array, Rows, Values]]:
    """A few of ``places`` at a time, with those rows and the values that they need.

    A group that was not fitted is drawn from its population, with a seed made from its label. So
    it is the same group in every chunk and in every call, whichever rows come with it.
    """
    independent = outcome_of(problem.spec).independent_rows
    step = max(CELLS // count_of(values) if independent else len(places), 1)
    for start in range(0, len(places), step):
        at = places[start : start + step]
        part, needed = rows.take(at), dict(values)
        if in_new_group(problem, part).any():
            part = _with_new_levels(problem, part, needed, seed)
            if isinstance(part, RegressionRows):
                part = replace(part, design=_with_new_effects(part.design, needed, seed))
        yield at, part, needed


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

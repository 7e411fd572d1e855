"""Predictions from a fit's draws, a few rows at a time."""

import zlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayes_models.formatting import ESTIMATES
from bayes_models.inputs.rows import BY, Array, Rows
from bayes_models.inputs.settings import choice, probability, refuse_if_too_many, whole
from bayes_models.outcomes import outcome_of
from bayes_models.parameters import Values
from bayes_models.problem import Problem
from bayes_models.problem.new_rows import rows_to_predict
from bayes_models.problem.problem import require_rows
from bayes_models.reference.density import CELLS, count_of
from bayes_models.reference.regression import effects_from
from bayes_models.reference.simulation import draw_population, expected, simulate
from bayes_models.results.estimates import estimates
from bayes_models.results.sampled import SampledPosterior
from bayes_models.sampling.run import Run


def flat(run: Run) -> dict[str, Array]:
    """The draws with their chains end to end."""
    return {name: each.reshape(-1, *each.shape[2:]) for name, each in run.draws.items()}


def predict(
    fit: SampledPosterior,
    data: Any,
    inputs: Mapping[str, Any],
    kind: Any,
    prob: float,
    draws: bool,
    seed: Any,
) -> Any:
    """See `Fit.predict`."""
    problem, groups = fit.problem, fit.problem.rows.groups
    kind = choice(
        "kind", kind or ("mean" if problem.spec.family else "outcome"), ("mean", "outcome")
    )
    seed = fit.seed if seed is None else whole("seed", seed, 0, 2**128)
    probability(prob)
    if data is None and not inputs:
        require_rows(problem, "Predicting the fitted rows")
        design = getattr(problem.rows, "design", None)
        # An outcome is predicted as it would be without censoring.
        flags = [name for name, each in problem.spec.inputs.items() if each.kind == "flag"]
        cleared = dict.fromkeys(flags, np.zeros(problem.rows.count))
        rows = replace(problem.rows, values={**problem.rows.values, **cleared})
        index = design.frame.index if design else pd.RangeIndex(rows.count)
    else:
        rows, index = rows_to_predict(problem, data, inputs)
    if groups and BY not in rows.values:
        # Rows that name no group are predicted for each.
        which = np.repeat(np.arange(len(groups)), rows.count)
        index = pd.MultiIndex.from_product([groups, index]) if rows.count > 1 else pd.Index(groups)
        rows = rows.take(np.tile(np.arange(rows.count), len(groups)))
        rows = replace(rows, values={**rows.values, BY: which})

    size = fit.runs[0].stats["diverging"].size
    if draws:
        refuse_if_too_many(
            size * rows.count, "The predictive draws", "Predict fewer rows at a time."
        )
    result = np.empty((rows.count, size if draws else len(ESTIMATES)))
    rng = np.random.default_rng([seed, 1])
    for run, places in zip(fit.runs, places_by_group(rows, len(fit.runs)), strict=True):
        for at, part, values in in_row_chunks(problem, rows, places, flat(run), seed):
            if kind == "mean":
                made = expected(problem, values, part)
            else:
                made = simulate(problem, values, rng, part)[problem.spec.outcome]
            result[at] = made.T if draws else estimates(made[None], prob)
    return result.T if draws else pd.DataFrame(result, index, ESTIMATES)


def places_by_group(rows: Rows, groups: int) -> list[Array]:
    """The positions of each group's rows."""
    if BY not in rows.values:
        return [np.arange(rows.count)]
    ends = np.bincount(rows[BY], minlength=groups).cumsum()
    return np.split(np.argsort(rows[BY], kind="stable"), ends[:-1])


def in_row_chunks(
    problem: Problem, rows: Rows, places: Array, values: Values, seed: int
) -> Iterator[tuple[Array, Rows, Values]]:
    """Some rows, and the values that they need. A row's result does not depend on the others'."""
    spec = problem.spec
    if spec.ordered and "time" not in rows.values:
        time = np.zeros(rows.count)
        time[places] = np.arange(len(places))
        rows = replace(rows, values={**rows.values, "time": time})
    together = not outcome_of(spec).independent_rows
    step = max(len(places) if together else CELLS // count_of(values), 1)
    for start in range(0, len(places), step):
        at = places[start : start + step]
        part = rows.take(at)
        yield at, *((part, values) if together else _with_groups(problem, part, values, seed))


def _with_groups(problem: Problem, rows: Rows, values: Values, seed: int) -> tuple[Rows, Values]:
    """Keep the levels that these rows use. A new one is drawn from a seed made of its label."""
    values, size = dict(values), count_of(values)

    def generator(name: str, label: str) -> np.random.Generator:
        return np.random.default_rng([seed, zlib.crc32(name.encode()), *label.encode()])

    if design := getattr(rows, "design", None):
        terms = []
        for term in design.terms:
            used, index = np.unique(term.index, return_inverse=True)
            known = used[used < values[term.effects[0]].shape[1]]
            normals = np.empty((size, len(term.effects), len(used) - len(known)))
            for i, level in enumerate(used[len(known) :]):
                normals[..., i] = generator(term.effects[0], term.levels[level]).normal(
                    size=normals.shape[:2]
                )
            fresh = (
                effects_from(term, values, normals)
                if normals.size
                else dict.fromkeys(term.effects, normals[:, 0])
            )
            values |= {
                name: np.hstack([values[name][:, known], fresh[name]]) for name in term.effects
            }
            terms.append(replace(term, index=index))
        return replace(
            rows, design=design.with_main(replace(design.main, terms=tuple(terms)))
        ), values  # type: ignore[call-arg]
    for name, parameter in problem.parameters.items():
        if parameter.dim is not None and rows[parameter.dim].max() >= values[name].shape[1]:
            used, index = np.unique(rows[parameter.dim], return_inverse=True)
            labels = rows.levels[parameter.dim]
            columns = [
                values[name][:, level]
                if level < values[name].shape[1]
                else draw_population(problem, values, 0, generator(name, labels[level]))
                for level in used
            ]
            values[name] = np.stack(columns, axis=1)
            rows = replace(rows, values={**rows.values, parameter.dim: index})
    return rows, values

"""Draws from anywhere, as arrays in the problem's own names and order."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayes_models.errors import DataError, listing
from bayes_models.inputs.columns import label_text
from bayes_models.inputs.rows import Array
from bayes_models.parameters import variable_name
from bayes_models.problem import Problem
from bayes_models.reference.density import completed
from bayes_models.validation.verdict import Subject


def subjects_from(draws: Any, problem: Problem) -> list[Subject]:
    """Variables that the model does not have are ignored."""
    draws = getattr(draws, "idata", draws)
    if "posterior" in getattr(draws, "children", ()):
        draws = draws["posterior"]
    if not isinstance(draws, Mapping):
        raise DataError(
            "draws must be a DataTree, or a dict of arrays shaped (chain, draw); "
            f"got {type(draws).__name__}."
        )
    groups, values = problem.rows.groups, {}
    for name, parameter in problem.parameters.items():
        key = next((key for key in (name, variable_name(name)) if key in draws), None)
        if key is not None:
            values[name] = _array(name, draws[key], [x for x in (groups, parameter.levels) if x])
    if len({each.shape[:2] for each in values.values()}) > 1:
        shapes = ", ".join(f"{name} {each.shape[:2]}" for name, each in values.items())
        raise DataError(f"Every parameter needs the same chains and draws; got {shapes}.")
    with np.errstate(invalid="ignore"):
        values = completed(problem, values)
    if absent := [name for name in problem.sampled if name not in values]:
        raise DataError(
            f"draws has no {listing(absent)}; it has {listing(draws)}. Rename the variables to "
            f"those of {problem.spec.name}."
        )
    values = {name: values[name] for name in problem.parameters if name in values}
    if groups is None:
        return [Subject(problem, values)]
    return [
        Subject(part, {name: each[:, :, i] for name, each in values.items()}, group)
        for i, (group, part) in enumerate(zip(groups, problem.split(), strict=True))
    ]


def _array(name: str, given: Any, levels: list[tuple[str, ...]]) -> Array:
    if {"chain", "draw"} <= set(getattr(given, "dims", ())):
        given = given.transpose("chain", "draw", ...)
        for dim, wanted in zip(given.dims[2:], levels, strict=False):
            labels = [label_text(label) for label in given[dim].to_numpy()]
            if sorted(labels) == sorted(wanted):
                given = given.assign_coords({dim: labels}).sel({dim: list(wanted)})
    try:
        array = np.asarray(given)
        array = array if array.dtype.kind == "f" else array.astype(np.float64)
    except (TypeError, ValueError):
        raise DataError(f"The draws of {name} must be an array of numbers.") from None
    tail = tuple(map(len, levels))
    array = array[None] if array.ndim == 1 + len(tail) else array
    if array.shape[2:] != tail or array.ndim < 2 or not array.size:
        shape = ", ".join(["chain", "draw", *map(str, tail)])
        raise DataError(f"The draws of {name} must be shaped ({shape}); got {array.shape}.")
    if not np.isfinite(array).all():
        chain, draw = np.argwhere(~np.isfinite(array))[0][:2]
        raise DataError(f"{name} is not finite at chain {chain}, draw {draw}. Check the sampler.")
    return array

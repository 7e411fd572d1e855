"""A fit as the `xarray.DataTree` that ArviZ takes."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import xarray as xr

from bayes_models.inputs.rows import BY
from bayes_models.parameters import Values, variable_name
from bayes_models.problem import Problem
from bayes_models.sampling.run import Run
from bayes_models.version import __version__

ROW = "row"
SAMPLE = ("chain", "draw")


@cache
def _installed() -> tuple[tuple[str, str], ...]:
    return tuple((name, version(name)) for name in ("pymc", "nutpie", "arviz", "numpy", "scipy"))


def versions() -> dict[str, str]:
    """Of this package and the libraries that decide its numbers."""
    return {"bayes_models": __version__, **dict(_installed())}


def as_tree(problem: Problem, runs: Sequence[Run], versions: dict[str, str]) -> xr.DataTree:
    """With ``by=``, each variable has one more dimension, named after the column."""
    groups = {
        "posterior": _dataset(problem, [run.draws for run in runs]),
        "sample_stats": _dataset(problem, [run.stats for run in runs]),
    }
    if problem.rows.groups:
        # ArviZ expects one flag for each draw.
        stats = groups["sample_stats"]
        stats["diverging_in_group"] = stats["diverging"]
        stats["diverging"] = stats["diverging"].any(axis=2)
    if not problem.streamed:
        rows, outcome = problem.rows, problem.spec.outcome
        groups["observed_data"] = xr.Dataset({outcome: observed(problem, rows[outcome], [ROW])})
        groups["constant_data"] = xr.Dataset(
            {
                name: rows.constants.get(name, (ROW, rows[name]))
                for name in rows.values
                if name != outcome
            }
        )
    tree = xr.DataTree.from_dict(groups)
    tree["posterior"].attrs = {
        "inference_library": "nutpie",
        "inference_library_version": versions["nutpie"],
    }
    return tree


def observed(problem: Problem, values: Any, dims: Sequence[str]) -> tuple[Sequence[str], Any]:
    """Outcomes as a variable. ArviZ tells counts from measurements by their type."""
    counts = problem.spec.inputs[problem.spec.outcome].kind in ("count", "successes", "tally")
    return dims, values.astype(np.int64) if counts else values


def _dataset(problem: Problem, each_group: Sequence[Values]) -> xr.Dataset:
    groups = problem.rows.groups
    taken = {*SAMPLE, *problem.parameters, *(p.dim for p in problem.parameters.values())}
    by = problem.rows.columns.get(BY, "group")
    by = variable_name(f"by_{by}" if by in taken or by in each_group[0] else by)
    variables, coords = {}, {by: list(groups)} if groups else {}
    for name, first in each_group[0].items():
        dims = [*SAMPLE, by] if groups else [*SAMPLE]
        if first.ndim > 2:
            parameter = problem.parameters[name]
            dims.append(variable_name(str(parameter.dim)))
            coords[dims[-1]] = list(parameter.levels or ())
        values = np.stack([each[name] for each in each_group], axis=2) if groups else first
        variables[variable_name(name)] = dims, values
    numbered = {dim: np.arange(size) for dim, size in zip(SAMPLE, first.shape, strict=False)}
    return xr.Dataset(variables, {**numbered, **coords})

"""A fit as the `xarray.DataTree` that ArviZ takes.

In a dataset, variables and dimensions share one namespace. Parameters keep their names where they
can, and a dimension that would collide with one steps aside.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import xarray as xr

from bayes_models.inputs.rows import BY, Array
from bayes_models.outcomes import outcome_of
from bayes_models.parameters import Axis, variable_name
from bayes_models.problem import Problem
from bayes_models.sampling.run import Run

ROW = "row"
SAMPLE = ("chain", "draw")
#: With ``by=``, ArviZ's ``diverging`` says whether any group did, and this says which.
DIVERGING_IN_GROUP = "diverging_in_group"


def as_tree(problem: Problem, runs: Sequence[Run], versions: Mapping[str, str]) -> xr.DataTree:
    """With ``by=``, each variable has one more dimension, named after the column."""
    by = _by_dimension(problem, runs[0].stats)
    groups = {
        "posterior": _posterior(problem, runs, by),
        "sample_stats": _sample_stats(runs, by),
        **({} if problem.streamed else _data(problem)),
    }
    groups["posterior"].attrs = {
        "inference_library": "nutpie",
        "inference_library_version": versions["nutpie"],
    }
    return xr.DataTree.from_dict(groups)


def observed(problem: Problem, values: Array, dims: Sequence[str]) -> tuple[Sequence[str], Array]:
    """Outcomes as a variable. ArviZ tells counts from measurements by their type."""
    return dims, values.astype(np.int64) if outcome_of(problem.spec).discrete else values


def variable_names(problem: Problem) -> dict[str, str]:
    """The variable of each parameter in the group ``posterior``."""
    names: dict[str, str] = {}
    taken = set(SAMPLE)
    for name in problem.parameters:
        names[name] = _free_name(name, taken)
        taken.add(names[name])
    return names


def input_paths(problem: Problem) -> dict[str, str]:
    """The group and the variable of each input."""
    outcome = problem.spec.outcome
    return {
        name: f"{'observed' if name == outcome else 'constant'}_data/{_free_name(name, [ROW])}"
        for name in problem.rows.values
    }


def _free_name(name: str, taken: Collection[str]) -> str:
    name = variable_name(name)
    while name in taken:
        name += "_"
    return name


def _dimensions(problem: Problem) -> dict[Axis, str]:
    """Axes that have one name and different levels need different dimensions."""
    dimensions: dict[Axis, str] = {}
    taken = {*SAMPLE, *variable_names(problem).values()}
    for axis in dict.fromkeys(x for each in problem.parameters.values() for x in each.axes):
        dimensions[axis] = _free_name(axis.name, taken)
        taken.add(dimensions[axis])
    return dimensions


def _by_dimension(problem: Problem, statistics: Collection[str]) -> dict[str, list[str]]:
    """Its name and labels; or without ``by=``, nothing."""
    if not problem.rows.groups:
        return {}
    taken = {*SAMPLE, *variable_names(problem).values(), *_dimensions(problem).values()}
    taken |= {*statistics, DIVERGING_IN_GROUP}
    name = variable_name(problem.rows.columns.get(BY, "group"))
    return {_free_name(f"by_{name}" if name in taken else name, taken): list(problem.rows.groups)}


def _joined(each_group: Sequence[Array], by: Collection[str]) -> Array:
    return np.stack(each_group, axis=2) if by else each_group[0]


def _numbered(run: Run) -> dict[str, Array]:
    return dict(zip(SAMPLE, map(np.arange, run.stats["diverging"].shape), strict=True))


def _posterior(problem: Problem, runs: Sequence[Run], by: dict[str, list[str]]) -> xr.Dataset:
    dimensions, variables = _dimensions(problem), {}
    for name, variable in variable_names(problem).items():
        parameter = problem.parameters[name]
        values = _joined([run.draws[name] for run in runs], by)
        variables[variable] = (
            [*SAMPLE, *by, *(dimensions[axis] for axis in parameter.axes)],
            values.reshape(*values.shape[: 2 + len(by)], *parameter.shape),
        )
    levels = {name: list(axis.levels) for axis, name in dimensions.items()}
    return xr.Dataset(variables, {**_numbered(runs[0]), **by, **levels})


def _sample_stats(runs: Sequence[Run], by: dict[str, list[str]]) -> xr.Dataset:
    variables = {
        name: ([*SAMPLE, *by], _joined([run.stats[name] for run in runs], by))
        for name in runs[0].stats
    }
    stats = xr.Dataset(variables, {**_numbered(runs[0]), **by})
    if by:
        stats[DIVERGING_IN_GROUP] = stats["diverging"]
        stats["diverging"] = stats["diverging"].any(list(by))
    return stats


def _data(problem: Problem) -> dict[str, xr.Dataset]:
    rows, groups = problem.rows, {"observed_data": xr.Dataset(), "constant_data": xr.Dataset()}
    for name, path in input_paths(problem).items():
        group, variable = path.split("/")
        if name == problem.spec.outcome:
            groups[group][variable] = observed(problem, rows[name], [ROW])
        else:
            groups[group][variable] = rows.constants.get(name, (ROW, rows[name]))
    return groups

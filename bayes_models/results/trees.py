"""A fit as the `xarray.DataTree` that ArviZ takes.

In a dataset, variables and dimensions share one namespace. Parameters keep their names where they
can, and a dimension that would collide with one steps aside.
"""

from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np
import xarray as xr

from bayes_models.inputs.rows import BY, Array
from bayes_models.outcomes import outcome_of
from bayes_models.parameters import Axis, Values, variable_name
from bayes_models.problem import Problem
from bayes_models.sampling.run import Run

ROW = "row"
SAMPLE = ("chain", "draw")
#: With ``by=``, these statistics are of all the groups as one model, which is how ArviZ takes them.
_JOINED: dict[str, Callable[..., Array]] = {"diverging": np.any, "energy": np.sum, "lp": np.sum}
#: After the name of such a statistic, this names each group's own.
IN_GROUP = "_in_group"


def as_tree(problem: Problem, runs: Sequence[Run], versions: Mapping[str, str]) -> xr.DataTree:
    """With ``by=``, each variable has one more dimension, named after the column."""
    by = by_dimension(problem, runs[0].stats)
    groups = {
        "posterior": parameter_dataset(problem, [run.draws for run in runs], by),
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
        for name in (() if problem.streamed else problem.rows.values)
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


def by_dimension(problem: Problem, statistics: Collection[str]) -> dict[str, list[str]]:
    """Its name and labels; or without ``by=``, nothing."""
    if not problem.rows.groups:
        return {}
    taken = {*SAMPLE, *variable_names(problem).values(), *_dimensions(problem).values()}
    taken |= {*statistics, *(name + IN_GROUP for name in _JOINED)}
    name = variable_name(problem.rows.columns.get(BY, "group"))
    return {_free_name(f"by_{name}" if name in taken else name, taken): list(problem.rows.groups)}


def _joined(each_group: Sequence[Array], by: Collection[str]) -> Array:
    return np.stack(each_group, axis=2) if by else each_group[0]


def _numbered(draws: Array) -> dict[str, Array]:
    return dict(zip(SAMPLE, map(np.arange, draws.shape[:2]), strict=True))


def row_dataset(problem: Problem, values: Array) -> xr.Dataset:
    """Numbers shaped (chain, draw, row), under the outcome's name."""
    return xr.Dataset({problem.spec.outcome: ([*SAMPLE, ROW], values)}, _numbered(values))


def outcome_dataset(problem: Problem, values: Array) -> xr.Dataset:
    """Simulated outcomes, shaped (chain, draw, row)."""
    return row_dataset(problem, observed(problem, values, [])[1])


def scalar_dataset(each_group: Sequence[Values], by: dict[str, list[str]]) -> xr.Dataset:
    """Named numbers, each shaped (chain, draw)."""
    variables = {
        variable_name(name): ([*SAMPLE, *by], _joined([each[name] for each in each_group], by))
        for name in each_group[0]
    }
    return xr.Dataset(variables, {**_numbered(next(iter(each_group[0].values()))), **by})


def parameter_dataset(
    problem: Problem, each_group: Sequence[Values], by: dict[str, list[str]]
) -> xr.Dataset:
    """Draws of all the parameters, shaped as those of a `Run`."""
    dimensions, variables = _dimensions(problem), {}
    for name, variable in variable_names(problem).items():
        parameter = problem.parameters[name]
        values = _joined([draws[name] for draws in each_group], by)
        variables[variable] = (
            [*SAMPLE, *by, *(dimensions[axis] for axis in parameter.axes)],
            values.reshape(*values.shape[: 2 + len(by)], *parameter.shape),
        )
    levels = {name: list(axis.levels) for axis, name in dimensions.items()}
    return xr.Dataset(variables, {**_numbered(values), **by, **levels})


def _sample_stats(runs: Sequence[Run], by: dict[str, list[str]]) -> xr.Dataset:
    stats = scalar_dataset([run.stats for run in runs], by)
    for name, join in _JOINED.items():
        if by and name in stats:
            stats[name + IN_GROUP] = stats[name]
            stats[name] = stats[name].reduce(join, list(by))
    return stats


def _data(problem: Problem) -> dict[str, xr.Dataset]:
    rows, groups = problem.rows, {"observed_data": xr.Dataset(), "constant_data": xr.Dataset()}
    for name, path in input_paths(problem).items():
        group, variable = path.split("/")
        if name == problem.spec.outcome:
            groups[group][variable] = observed(problem, rows[name], [ROW])
        else:
            groups[group][variable] = rows.constants.get(name, (ROW, rows[name]))
    if (censored := outcome_of(problem.spec).censored(rows)).any():
        # Where ArviZ's Kaplan-Meier curve looks for the events.
        groups["constant_data"][problem.spec.outcome] = (ROW, 1 * ~censored)
    return groups

"""Draws from anywhere, as arrays in the problem's own names and order."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import permutations
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
import pandas as pd
import xarray as xr

from bayes_models.errors import DataError, listing
from bayes_models.inputs.columns import label_text
from bayes_models.inputs.rows import BY, Array, in_order
from bayes_models.parameters import Axis, Parameter, variable_name
from bayes_models.problem import Problem
from bayes_models.reference.density import completed
from bayes_models.validation.draws import Draws


@runtime_checkable
class _Fit(Protocol):
    @property
    def idata(self) -> xr.DataTree: ...


class _Dimension(NamedTuple):
    """An axis of a parameter's draws, beyond chain and draw."""

    axis: Axis
    #: Whether another program could reasonably have put the levels in another order.
    ambiguous: bool


def read_draws(given: object, problem: Problem) -> list[Draws]:
    """The draws of each group of ``by=``. Variables that the model does not have are ignored."""
    if isinstance(given, _Fit):
        given = given.idata
    if isinstance(given, xr.DataTree) and "posterior" in given.children:
        given = given["posterior"]
    if not isinstance(given, Mapping):
        raise DataError(
            "draws must be a DataTree, or a dict of arrays shaped (chain, draw); "
            f"got {type(given).__name__}."
        )
    found = {name: _find(given, p, problem) for name, p in problem.parameters.items()}
    values = {name: each for name, each in found.items() if each is not None}
    _require_same_shape(values)
    with np.errstate(invalid="ignore"):
        values = completed(problem, values)
    if absent := [name for name in problem.sampled if name not in values]:
        raise DataError(
            f"draws has no {listing(absent)}; it has {listing(given)}. Rename the variables to "
            f"those of {problem.spec.name}."
        )
    values = {name: values[name] for name in problem.parameters if name in values}
    if (groups := problem.rows.groups) is None:
        return [Draws(problem, values)]
    return [
        Draws(part, {name: each[:, :, i] for name, each in values.items()}, group)
        for i, (group, part) in enumerate(zip(groups, problem.split(), strict=True))
    ]


def _require_same_shape(values: Mapping[str, Array]) -> None:
    first = next(iter(values), "")
    for name, each in values.items():
        if each.shape[:2] != values[first].shape[:2]:
            raise DataError(
                "Every parameter needs the same chains and draws; got "
                f"{first} {values[first].shape[:2]}, {name} {each.shape[:2]}."
            )


def _find(given: Mapping[str, object], parameter: Parameter, problem: Problem) -> Array | None:
    """As (chain, draw), then any groups of ``by=``, then any elements. None if it is absent."""
    groups = problem.rows.groups
    tail = ((len(groups),) if groups else ()) + ((parameter.size,) if parameter.axes else ())
    labels = [label for group in groups or [None] for label in parameter.labels(group)]
    key = next((k for k in (parameter.name, variable_name(parameter.name)) if k in given), None)
    if key is not None:
        axes = [*([Axis(BY, groups)] if groups else []), *parameter.axes]
        dimensions = [_Dimension(axis, _is_ambiguous(axis, parameter, problem)) for axis in axes]
        array = _array(parameter.name, given[key], dimensions, tail, example=labels[0])
    elif any(label in given for label in labels):
        if absent := [label for label in labels if label not in given]:
            raise DataError(f"draws has some rows of {parameter.name}, but no {listing(absent)}.")
        rows = {label: _array(label, given[label], [], (), label) for label in labels}
        _require_same_shape(rows)
        array = np.stack(list(rows.values()), axis=-1)
    else:
        return None
    return array.reshape(*array.shape[:2], *tail)


def _is_ambiguous(axis: Axis, parameter: Parameter, problem: Problem) -> bool:
    """Programs number labels by sorting them, or as they first appear. Do the two differ here?

    They cannot be mistaken if the user set an order, or if the labels are themselves an index.
    """
    terms = problem.design.terms if problem.design else ()
    codes = next((term.index for term in terms if parameter.name in term.effects), None)
    if codes is None:
        if axis.name not in problem.rows.levels or parameter.support == "ordered":
            return False
        codes = problem.rows.values.get(axis.name)
    count = len(axis.levels)
    if count == 1 or (axis.levels != in_order(axis.levels) and ":" not in axis.levels[0]):
        return False
    if codes is None:
        return True
    an_index = any(axis.levels == tuple(map(str, range(i, i + count))) for i in (0, 1))
    return not (an_index and len(codes) > count) and bool((np.diff(pd.unique(codes)) < 0).any())


def _array(
    name: str, given: object, dimensions: list[_Dimension], flat: tuple[int, ...], example: str
) -> Array:
    """Finite numbers in the problem's order. A matrix may come with both axes, or ``flat``."""
    unlabelled = dimensions
    if isinstance(given, xr.DataArray) and {"chain", "draw"} <= set(given.dims):
        given, unlabelled = _by_labels(name, given.transpose("chain", "draw", ...), dimensions)
    try:
        array = np.asarray(given)
        array = array if array.dtype.kind == "f" else array.astype(np.float64)
    except TypeError, ValueError:
        raise DataError(f"The draws of {name} must be an array of numbers.") from None
    shape = tuple(len(each.axis.levels) for each in dimensions)
    if array.ndim == 1 + len(flat) and array.shape[1:] == flat:
        array = array[None]  # One chain.
    if array.shape[2:] not in (shape, flat) or array.ndim < 2 or not array.size:
        wanted = ", ".join(["chain", "draw", *map(str, shape)])
        raise DataError(f"The draws of {name} must be shaped ({wanted}); got {array.shape}.")
    for axis, ambiguous in unlabelled:
        if ambiguous:
            raise DataError(
                f"The draws of {name} have no labels, so their order is unclear: the data do not "
                f"list {axis.name} in the sorted order, {listing(axis.levels, 4)}. Give each row "
                f'by its name, as {{"{example}": ...}}, or with xarray coordinates; or, if they '
                "are in the sorted order, sort the data's rows too."
            )
    if not np.isfinite(array).all():
        chain, draw = np.argwhere(~np.isfinite(array))[0][:2]
        raise DataError(f"{name} is not finite at chain {chain}, draw {draw}. Check the sampler.")
    return array


def _by_labels(
    name: str, given: xr.DataArray, dimensions: list[_Dimension]
) -> tuple[xr.DataArray, list[_Dimension]]:
    """Order the axes and levels by their coordinates. Also gives the dimensions that have none."""
    dims: Sequence[Hashable] = given.dims[2:]
    if len(dims) != len(dimensions):
        return given, dimensions
    labels = {dim: [label_text(x) for x in given[dim].to_numpy()] for dim in dims}

    def matches(dim: Hashable, axis: Axis) -> bool:
        return sorted(labels[dim]) == sorted(axis.levels)

    def agreement(order: Sequence[Hashable]) -> int:
        pairs = zip(order, (each.axis for each in dimensions), strict=True)
        return sum(2 * matches(dim, axis) + (dim == axis.name) for dim, axis in pairs)

    dims, unlabelled = max(permutations(dims), key=agreement), []
    for dim, each in zip(dims, dimensions, strict=True):
        if matches(dim, each.axis):
            given = given.isel({dim: pd.Index(labels[dim]).get_indexer(each.axis.levels)})
        elif labels[dim] == list(map(str, range(len(labels[dim])))):
            # What xarray and ArviZ give an axis that has no coordinates.
            unlabelled.append(each)
        else:
            raise DataError(
                f"The draws of {name} are labelled {listing(labels[dim], 6)}, but the data's "
                f"{each.axis.name} has {listing(each.axis.levels, 6)}. Give both the same labels."
            )
    return given.transpose("chain", "draw", *dims), unlabelled

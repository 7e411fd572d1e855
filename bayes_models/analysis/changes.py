"""What becomes of a design's columns when one column of the data changes."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import scipy
from pandas.api.extensions import ExtensionArray

from bayes_models.analysis.row_values import predictors_of
from bayes_models.formula.design import Design
from bayes_models.formula.matrix import Matrix
from bayes_models.inputs.rows import Array

#: The slopes on either side of a point must agree to this share for it to have a derivative.
_AGREEMENT = 1e-4
#: The first step, as a share of the data's range, and the last, as a share of the value itself.
_FIRST_STEP, _LAST_STEP = 1e-5, 1e-13


def at_values(design: Design, name: str, values: Array | ExtensionArray) -> Design:
    """With other values in one column. Rows keep their groups, even if that column names them."""
    frame = design.frame.assign(**{name: values})
    return replace(with_columns(design, _columns(design, frame)), frame=frame)


def with_settings(design: Design, frame: pd.DataFrame, settings: Mapping[str, object]) -> Design:
    """The design on a typed frame in which some columns are replaced.

    If such a predictor also defines groups, as ``arm`` does in ``(1 | site:arm)``, a row moves to
    the group that its new value puts it in, provided that this group was fitted.
    """
    moved = design.on_frame(frame.assign(**settings))
    if not settings.keys() & set(design.formula.grouping) & set(predictors_of(design)):
        return moved
    predictors = []
    for fitted, before, after in zip(
        design.predictors, design.on_frame(frame).predictors, moved.predictors, strict=True
    ):
        terms = []
        for known, old, new in zip(fitted.terms, before.terms, after.terms, strict=True):
            stays = (new.index >= len(known.levels)) & (old.index < len(known.levels))
            terms.append(replace(new, index=np.where(stays, old.index, new.index)))
        predictors.append(replace(after, terms=tuple(terms)))
    return replace(moved, predictors=tuple(predictors))


def pooler(
    frame: pd.DataFrame, first: Array, sets: Array, shares: Array
) -> Callable[[Design], Design]:
    """What gives a design on this frame one row for each set: the weighted mean of its rows.

    ``shares`` add up to one in each set, and the rows of a set must be in the same groups.
    """
    averaging = scipy.sparse.csr_array((shares, (sets, np.arange(len(sets)))))
    fewer = frame.iloc[first]

    def pooled(design: Design) -> Design:
        predictors = tuple(each.take(first) for each in design.predictors)
        taken = replace(design, frame=fewer, predictors=predictors)
        return with_columns(taken, averaging @ columns_of(design))

    return pooled


def among(whole: Design, part: Design, some: slice) -> Design:
    """Some rows of a `Design.reading`, with their groups numbered as ``whole`` has those rows'."""
    indexes, predictors = {term.effects[0]: term.index for term in whole.terms}, []
    for each in part.predictors:
        own = each.take(some)
        terms = tuple(replace(term, index=indexes[term.effects[0]]) for term in own.terms)
        predictors.append(replace(own, terms=terms))
    # Nothing reads the frame after this, and a wide one is slow to take rows from.
    return replace(whole, frame=pd.DataFrame(index=whole.frame.index), predictors=tuple(predictors))


def put_back(whole: Design, part: Design) -> Design:
    """With the frame and the fixed columns of a `Design.reading` that has changed."""
    changed, predictors = {each.parameter: each.fixed for each in part.predictors}, []
    for each in whole.predictors:
        values = each.fixed.values.copy()
        if own := changed.get(each.parameter):
            values[:, np.isin(each.fixed.columns, own.columns)] = own.values
        predictors.append(replace(each, fixed=replace(each.fixed, values=values)))
    return replace(whole, frame=part.frame, predictors=tuple(predictors))


def differentiator(fitted: Design, name: str) -> Callable[[Design], Design | None]:
    """What makes the design whose columns are the derivatives of some rows' by one column of data.

    That is None if some row has none, as at the kink of ``abs(x)`` or the zero of ``sqrt(x)``.
    """
    whole = fitted.frame[name].to_numpy(np.float64)
    # What counts as a negligible slope, for a column such as x ** 2 that is flat in some row.
    negligible = _AGREEMENT * np.ptp(columns_of(fitted), axis=0) / np.ptp(whole)
    ends, smallest = (whole.min(), whole.max()), np.abs(whole[whole != 0]).min()
    return lambda design: _derivative(design, name, ends, smallest, negligible)


def _derivative(
    design: Design, name: str, ends: tuple[float, float], smallest: float, negligible: Array
) -> Design | None:
    """No step leaves the fitted range, outside which a spline or a logarithm may be undefined."""
    lowest, highest = ends
    x = design.frame[name].to_numpy(np.float64)
    read = {n for m in _matrices(design) for p in m.recipe.products for f in p for n in f.columns}
    frame = design.frame[[each for each in design.frame if each in read | {name}]]
    last_step = _LAST_STEP * np.maximum(np.abs(x), smallest)
    slopes = np.empty((len(x), len(negligible)))
    # No one step suits both ends of a column that spans many decades. So each row's step shrinks
    # until the secants between three points agree, and the parabola through them gives the slope.
    pending, largest = np.arange(len(x)), _FIRST_STEP * (highest - lowest)
    while len(pending):
        here, step = x[pending], np.maximum(largest, last_step[pending])
        # At an end of the range both other points lie on the inner side.
        shift = 1 * (here - step < lowest) - 1 * (here + step > highest)
        a, b, c = (here + step * (shift + i) for i in (-1, 0, 1))
        thrice = frame.iloc[np.tile(pending, 3)].assign(**{name: np.concatenate([a, b, c])})
        at_a, at_b, at_c = np.split(_columns(design, thrice), 3)
        left, right = (at_b - at_a) / (b - a)[:, None], (at_c - at_b) / (c - b)[:, None]
        slopes[pending] = left + (right - left) * (((here - a) + (here - b)) / (c - a))[:, None]
        rough = (np.abs(right - left) > _AGREEMENT * np.abs(left) + negligible).any(axis=1)
        if (rough & (step <= last_step[pending])).any():
            return None
        pending, largest = pending[rough], largest / 100
    return with_columns(design, slopes)


def same_columns(first: Design, second: Design) -> bool:
    """Whether two designs on the same rows give every row the same predictors."""
    return np.array_equal(columns_of(first), columns_of(second))


def _matrices(design: Design) -> list[Matrix]:
    return [
        matrix
        for predictor in design.predictors
        for matrix in (predictor.fixed, predictor.offsets, *(t.matrix for t in predictor.terms))
        if matrix is not None
    ]


def columns_of(design: Design) -> Array:
    """All the design's matrices, side by side."""
    return np.hstack([matrix.values for matrix in _matrices(design)])


def _columns(design: Design, frame: pd.DataFrame) -> Array:
    """Those columns on another typed frame."""
    return np.hstack([matrix.on(frame).values for matrix in _matrices(design)])


def with_columns(design: Design, columns: Array) -> Design:
    """The way back from `columns_of`."""
    ends = np.cumsum([len(matrix.columns) for matrix in _matrices(design)])
    blocks = iter(np.split(columns, ends[:-1], axis=1))
    predictors = []
    for predictor in design.predictors:
        fixed = replace(predictor.fixed, values=next(blocks))
        offsets = predictor.offsets and replace(predictor.offsets, values=next(blocks))
        terms = [replace(t, matrix=replace(t.matrix, values=next(blocks))) for t in predictor.terms]
        predictors.append(replace(predictor, fixed=fixed, offsets=offsets, terms=tuple(terms)))
    return replace(design, predictors=tuple(predictors))

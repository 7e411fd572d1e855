"""What becomes of a design's columns when one column of the data changes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_models.formula.design import Design
from bayes_models.formula.matrix import Matrix
from bayes_models.inputs.rows import Array

#: The slopes on either side of a point must agree to this share for it to have a derivative.
_AGREEMENT = 1e-4
#: The first step, as a share of the data's range, and the last, as a share of the value itself.
_FIRST_STEP, _LAST_STEP = 1e-5, 1e-13
#: Rows times columns that are differentiated at once.
_CELLS = 4_000_000


def at_values(design: Design, name: str, values: Array) -> Design:
    """With other numbers in one column. Rows keep their groups, even if that column names them."""
    return _with_columns(design, _columns(design, design.frame.assign(**{name: values})))


def at_level(design: Design, name: str, level: object) -> Design:
    """With one level of a column in every row.

    If the column also defines groups, as ``arm`` does in ``(1 | site:arm)``, a row moves to the
    group that the level puts it in, provided that this group was fitted.
    """
    column = pd.Series(level, design.frame.index, design.frame[name].dtype)
    moved = design.on(design.frame.assign(**{name: column}))
    predictors = []
    for before, after in zip(design.predictors, moved.predictors, strict=True):
        terms = [
            replace(old, matrix=new.matrix, index=np.where(fitted, new.index, old.index))
            for old, new in zip(before.terms, after.terms, strict=True)
            for fitted in [new.index < len(old.levels)]
        ]
        predictors.append(replace(after, terms=tuple(terms)))
    return replace(moved, predictors=tuple(predictors))


def derivative(design: Design, name: str, whole: pd.Series) -> Design | None:
    """The design whose columns are the derivatives of these by one column of the data.

    It is None if some row has none, as at the kink of ``abs(x)`` or the zero of ``sqrt(x)``.
    ``whole`` is that column in all the fitted rows. No step leaves its range, since a spline or a
    logarithm need not be defined outside.
    """
    # What counts as a negligible slope, for a column such as x ** 2 that is flat in some row.
    heights = np.concatenate([np.ptp(matrix.values, axis=0) for matrix in _matrices(design)])
    negligible = _AGREEMENT * heights / np.ptp(whole)
    slopes, rows = np.empty((len(design.frame), len(heights))), max(_CELLS // len(heights), 1)
    for start in range(0, len(slopes), rows):
        block = slice(start, start + rows)
        found = _slopes(design.take(block), name, whole, negligible)
        if found is None:
            return None
        slopes[block] = found
    return _with_columns(design, slopes)


def _slopes(design: Design, name: str, whole: pd.Series, negligible: Array) -> Array | None:
    """Of all the columns, as (row, column).

    No one step suits both ends of a column that spans many decades. So each row's step shrinks
    until the secants between three points agree, and the parabola through them gives the slope.
    """
    x = design.frame[name].to_numpy(np.float64)
    lowest, highest = float(whole.min()), float(whole.max())
    last_step = _LAST_STEP * np.maximum(np.abs(x), whole[whole != 0].abs().min())
    slopes = np.empty((len(x), len(negligible)))
    pending, largest = np.arange(len(x)), _FIRST_STEP * (highest - lowest)
    while len(pending):
        here, step = x[pending], np.maximum(largest, last_step[pending])
        # At an end of the range both other points lie on the inner side.
        shift = 1 * (here - step < lowest) - 1 * (here + step > highest)
        a, b, c = (here + step * (shift + i) for i in (-1, 0, 1))
        frame = design.frame.iloc[pending]
        at_a, at_b, at_c = (_columns(design, frame.assign(**{name: each})) for each in (a, b, c))
        left, right = (at_b - at_a) / (b - a)[:, None], (at_c - at_b) / (c - b)[:, None]
        slopes[pending] = left + (right - left) * (((here - a) + (here - b)) / (c - a))[:, None]
        rough = (np.abs(right - left) > _AGREEMENT * np.abs(left) + negligible).any(axis=1)
        if (rough & (step <= last_step[pending])).any():
            return None
        pending, largest = pending[rough], largest / 100
    return slopes


def same_columns(first: Design, second: Design) -> bool:
    """Whether two designs on the same rows give every row the same predictors."""
    pairs = zip(_matrices(first), _matrices(second), strict=True)
    return all(np.array_equal(one.values, other.values) for one, other in pairs)


def _matrices(design: Design) -> list[Matrix]:
    return [
        matrix
        for predictor in design.predictors
        for matrix in (predictor.fixed, *(term.matrix for term in predictor.terms))
    ]


def _columns(design: Design, frame: pd.DataFrame) -> Array:
    """All the design's matrices on a typed frame, side by side."""
    return np.hstack([matrix.on(frame).values for matrix in _matrices(design)])


def _with_columns(design: Design, columns: Array) -> Design:
    """The way back from `_columns`."""
    ends = np.cumsum([len(matrix.columns) for matrix in _matrices(design)])
    blocks = iter(np.split(columns, ends[:-1], axis=1))
    predictors = []
    for predictor in design.predictors:
        fixed = replace(predictor.fixed, values=next(blocks))
        terms = [replace(t, matrix=replace(t.matrix, values=next(blocks))) for t in predictor.terms]
        predictors.append(replace(predictor, fixed=fixed, terms=tuple(terms)))
    return replace(design, predictors=tuple(predictors))

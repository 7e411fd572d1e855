"""Few rows that have the same sum of squared errors as many, whatever the coefficients and effects.

They are the triangle of a QR decomposition. Rows that share the level of every term make a *cell*,
and each cell keeps a row for each of its terms' independent columns, by modified Gram-Schmidt
(Bjorck 1996, Numerical Methods for Least Squares Problems, section 2.4). What that leaves of the
other columns makes one small triangle for all the cells.
"""

import numpy as np

from bayes_models.builders.design_rows import DesignRows, TermRows
from bayes_models.inputs.rows import Array

_BLOCK = 2048
#: A column that has lost all but this share of its length in a cell depends on the earlier ones.
_DEPENDENT = 1e-12


def fewest_rows(design: DesignRows, y: Array, weights: Array) -> tuple[DesignRows, Array]:
    """A design and an outcome in which every row has a weight of 1."""
    grouped = [term for term in design.terms if term.index.any()]
    single = [term for term in design.terms if not term.index.any()]
    parts = [*(term.columns for term in grouped + single), design.columns, y[None]]
    roots, width = np.sqrt(weights), sum(len(term.columns) for term in grouped)
    if grouped:
        table = np.vstack(parts)
        table *= roots
        found, sources = _by_cell(table, width, grouped)
        rest = _triangle([table[width:]], np.ones(len(y)))
        found = np.hstack([found, np.pad(rest, ((width, 0), (0, 0)))])
        sources = np.pad(sources, (0, rest.shape[1]))
    else:
        found = _triangle(parts, roots)
        sources = np.zeros(found.shape[1], np.int64)

    *of_terms, columns, outcome = np.split(found, np.cumsum([len(part) for part in parts[:-1]]))
    reduced = {
        id(term): TermRows(term.index[sources], own)
        for term, own in zip(grouped + single, of_terms, strict=True)
    }
    return DesignRows(columns, tuple(reduced[id(term)] for term in design.terms)), outcome[0]


def _triangle(parts: list[Array], roots: Array) -> Array:
    """As (column, row), with at most a row for each column however many went in."""
    triangle = np.empty((0, sum(map(len, parts))))
    for start in range(0, len(roots), _BLOCK):
        some = slice(start, start + _BLOCK)
        block = np.vstack([part[:, some] for part in parts]) * roots[some]
        triangle = np.linalg.qr(np.vstack([triangle, block.T]), mode="r")
    return np.ascontiguousarray(triangle.T)


def _by_cell(table: Array, width: int, terms: list[TermRows]) -> tuple[Array, Array]:
    """The cells' rows as (column, row), and for each of them a row of ``table`` in its cell.

    The terms have the first ``width`` columns of ``table``. The others are left as residuals.
    """
    cell = np.zeros(table.shape[1], np.int64)
    for term in terms:
        combined = cell * (int(term.index.max()) + 1) + term.index
        _, first, cell = np.unique(combined, return_index=True, return_inverse=True)

    def length(column: Array) -> Array:
        return np.sqrt(np.bincount(cell, column**2))

    rows, cells = [np.empty((len(table), 0))], [np.empty(0, np.int64)]
    for k, whole in enumerate([length(column) for column in table[:width]]):
        left = length(table[k])
        kept = np.flatnonzero(left > _DEPENDENT * whole)
        if not len(kept):
            continue
        inverse, found = np.zeros(len(first)), np.zeros((len(table), len(kept)))
        inverse[kept] = 1 / left[kept]
        direction = table[k] * inverse[cell]
        for j in range(k, len(table)):
            along = np.bincount(cell, direction * table[j])
            table[j] -= direction * along[cell]
            found[j] = along[kept]
        rows.append(found)
        cells.append(kept)
    return np.hstack(rows), first[np.concatenate(cells)]

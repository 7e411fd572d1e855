"""The linear predictor that every regression family shares."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_models.builders import Statistics, pt
from bayes_models.builders.shared import groups
from bayes_models.inputs.rows import Array

if TYPE_CHECKING:
    from bayes_models.builders.shared.model import Model
    from bayes_models.formula.design import RegressionRows

_SAMPLE = 2_000


def design_statistics(rows: "RegressionRows", kept: Array | slice = slice(None)) -> dict[str, Any]:
    """The design's arrays: ``X``, transposed and centred if there is an intercept, and groups."""
    design = rows.design
    matrix = design.main.fixed.values[kept]
    means = np.zeros(matrix.shape[1])
    if design.main.has_intercept:
        means[1:] = matrix.mean(axis=0)[1:]
    statistics = {"X": np.subtract(matrix.T, means[:, None], order="C"), "means": means}
    if design.main.prior_at is not None:
        statistics["prior_at"] = design.main.prior_at
    return statistics | groups.statistics(design, kept)


def collapsed(rows: "RegressionRows") -> tuple[dict[str, Any], Callable[[Any], Array]]:
    """`design_statistics` with identical rows merged, and a function that sums over them."""
    design = rows.design
    parts = [design.main.fixed.values]
    parts += [each for t in design.terms for each in (t.index[:, None], t.matrix.values)]

    def fingerprint(some: slice) -> Any:
        rng = np.random.default_rng(0)
        return sum(part[some] @ rng.random(part.shape[1]) for part in parts)

    sample = fingerprint(slice(None, None, max(rows.count // _SAMPLE, 1)))
    if len(np.unique(sample)) < len(sample):
        _, first, same = np.unique(fingerprint(slice(None)), return_index=True, return_inverse=True)
        if all(np.array_equal(column[first][same], column) for part in parts for column in part.T):
            return design_statistics(rows, first), lambda values: np.bincount(same, values)
    return design_statistics(rows), np.asarray


def linear_predictor(model: "Model", data: Statistics, dispersion: Any = 1.0) -> Any:
    """``eta = X beta + group effects``, with the priors of all that it holds.

    ``dispersion`` divides the weights from the family's ``working`` function.
    """
    design = vars(model.problem.rows)["design"]
    columns = design.main.fixed.columns
    beta = pt.zeros_like(data["means"])
    at_means = design.main.prior_at is not None
    for block in model.plan.blocks:
        name = block.names[0]
        if block.vector:
            beta = beta[data[f"{block.key}.columns"]].set(model.variable(block, block.key))
        elif name in columns:
            label = f"{name}_at_means" if at_means and name == columns[0] else name
            beta = beta[columns.index(name)].set(model.variable(block, label))
    centred = beta
    if at_means:
        centred = beta[0].inc(pt.sum((data["means"] - data["prior_at"]) * beta))
        beta = beta[0].inc(-pt.sum(data["prior_at"] * beta))
        model.record(columns[0], beta[0])
    elif design.main.has_intercept:
        centred = beta[0].inc(pt.sum(data["means"] * beta))
    model.values |= {columns[0]: beta, **dict.fromkeys(columns[1:])}
    eta = model.dot(centred, data["X"])
    for i, term in enumerate(design.terms):
        eta += groups.contribution(model, data, f"group{i}", term, centred, dispersion)
    return eta

"""Poisson and negative binomial counts, in the parts that their families put together.

A count's log probability is ``log p(0) + log(p(y) / p(0))``. Zero inflation and hurdles change
only what is done with the first term.
"""

from dataclasses import dataclass, replace

import numpy as np

from bayes_models.builders import Statistics, Tensor, Tensors, pt
from bayes_models.builders.design_rows import DesignRows, ReducedRows, Totals
from bayes_models.builders.special import log_rising
from bayes_models.builders.zeros import count_zeros
from bayes_models.inputs.rows import Rows


@dataclass(frozen=True)
class CountTerms:
    """The two terms of the log likelihood, up to a constant."""

    #: ``log p(0)`` for each row.
    log_none: Tensor
    #: The sum of ``log(p(y) / p(0))`` over all the outcomes.
    rest: Tensor


def mean_count(data: Tensors, values: Tensors) -> Tensor:
    """Before any zeros are added or cut off."""
    return data["exposure"] * pt.exp(values["eta"])


def _merged_counts(rows: Rows, total: Totals) -> Statistics:
    events, exposure = total(rows.weights * rows["y"]), total.common(rows["exposure"])
    return {"events": events, "exposure": exposure, **count_zeros(rows, total)}


def poisson_rows(rows: Rows, design: DesignRows) -> ReducedRows:
    """Rows with one mean are merged."""
    design, total = design.merged(rows["exposure"])
    return ReducedRows(design, _merged_counts(rows, total), allows_formulas=True)


def poisson_terms(data: Tensors, values: Tensors) -> CountTerms:
    """On the rows of `poisson_rows`."""
    return CountTerms(-mean_count(data, values), pt.sum(data["events"] * values["eta"]))


def negative_binomial_rows(rows: Rows, design: DesignRows) -> ReducedRows:
    """With one alpha for all rows, each distinct count needs its gamma functions only once."""
    y = rows["y"]
    if "alpha" in design.others:
        design, total = design.merged(rows["exposure"], y)
        ways = {"counts": total.common(y), "times": total(rows.weights)}
        return ReducedRows(design, {**_merged_counts(rows, total), **ways}, allows_formulas=True)
    counts, which = np.unique(y, return_inverse=True)
    once = {"counts": counts, "times": np.bincount(which, rows.weights)}
    return replace(poisson_rows(rows, design), once=once)


def negative_binomial_terms(data: Tensors, values: Tensors) -> CountTerms:
    """On the rows of `negative_binomial_rows`."""
    alpha, counts = values["alpha"], data["counts"]
    ways = data["times"] * (log_rising(alpha, counts) - counts * pt.log(alpha))
    excess = pt.log1p(mean_count(data, values) / alpha)
    return CountTerms(
        -alpha * excess, pt.sum(ways) + pt.sum(data["events"] * (values["eta"] - excess))
    )

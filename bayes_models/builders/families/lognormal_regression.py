"""y ~ LogNormal(eta, sigma), right-censored."""

import numpy as np

from bayes_models.builders import Tensor, Tensors, amounts, pm, pt
from bayes_models.builders.design_rows import DesignRows, ReducedRows
from bayes_models.builders.normal_rows import normal_log_likelihood
from bayes_models.builders.special import censor, log_normal_tail
from bayes_models.inputs.rows import Rows


def distribution(data: Tensors, values: Tensors) -> Tensor:
    return censor(pm.LogNormal.dist(values["eta"], values["sigma"]), data["y"], data["censored"])


def statistics(rows: Rows, design: DesignRows) -> ReducedRows:
    """Events are merged whatever their times, and censored rows only if they have one time."""
    y, censored = rows["y"], rows["censored"]
    ends = censored * np.log(y)
    design, total = design.merged(ends)
    each_row = amounts.lognormal_statistics(y, rows.weights * (1 - censored), total)
    if censored.any():
        cut_short = {"censored": total(rows.weights * censored), "log_end": total.common(ends)}
        each_row = {**each_row, **cut_short}
    return ReducedRows(design, each_row, allows_formulas=True)


def log_likelihood(data: Tensors, values: Tensors) -> Tensor:
    events = normal_log_likelihood(data, values)
    if "censored" not in data:
        return events
    z = (data["log_end"] - values["eta"]) / values["sigma"]
    return events + pt.sum(data["censored"] * log_normal_tail(z))

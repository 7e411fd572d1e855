"""y ~ Weibull(shape, scale exp(eta)), right-censored."""

import numpy as np

from bayes_models.builders import Tensor, Tensors, pm, pt
from bayes_models.builders.design_rows import DesignRows, ReducedRows
from bayes_models.builders.special import censor
from bayes_models.inputs.rows import Rows


def distribution(data: Tensors, values: Tensors) -> Tensor:
    times = pm.Weibull.dist(values["shape"], pt.exp(values["eta"]))
    return censor(times, data["y"], data["censored"])


def statistics(rows: Rows, design: DesignRows) -> ReducedRows:
    logs = np.log(rows["y"])
    design, total = design.merged(logs)
    each_row = {
        "log_time": total.common(logs),
        "at_risk": total(rows.weights),
        "events": total(rows.weights * (1 - rows["censored"])),
    }
    return ReducedRows(design, each_row, allows_formulas=True)


def log_likelihood(data: Tensors, values: Tensors) -> Tensor:
    """Each event's log hazard, less each row's cumulative hazard, which is exp(z)."""
    z = values["shape"] * (data["log_time"] - values["eta"])
    return pt.sum(data["events"] * (pt.log(values["shape"]) + z) - data["at_risk"] * pt.exp(z))

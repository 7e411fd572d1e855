"""y ~ Poisson(exposure * exp(eta))"""

from bayes_models.builders import Tensor, Tensors, pm, pt
from bayes_models.builders.design_rows import DesignRows, ReducedRows
from bayes_models.inputs.rows import Rows


def distribution(data: Tensors, values: Tensors) -> Tensor:
    return pm.Poisson.dist(data["exposure"] * pt.exp(values["eta"]))


def statistics(rows: Rows, design: DesignRows) -> ReducedRows:
    design, total = design.merged()
    events, exposure = (total(rows.weights * rows[name]) for name in ("y", "exposure"))
    return ReducedRows(design, {"events": events, "exposure": exposure})


def log_likelihood(data: Tensors, values: Tensors) -> Tensor:
    return pt.sum(data["events"] * values["eta"] - data["exposure"] * pt.exp(values["eta"]))

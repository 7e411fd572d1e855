"""y ~ Exponential(rate exp(eta)): the likelihood of the uncensored events over the time at risk."""

from bayes_models.builders import Tensor, Tensors, pm, pt
from bayes_models.builders.design_rows import DesignRows, ReducedRows
from bayes_models.builders.families import poisson_regression
from bayes_models.builders.special import censor
from bayes_models.inputs.rows import Rows

log_likelihood = poisson_regression.log_likelihood


def distribution(data: Tensors, values: Tensors) -> Tensor:
    return censor(pm.Exponential.dist(pt.exp(values["eta"])), data["y"], data["censored"])


def statistics(rows: Rows, design: DesignRows) -> ReducedRows:
    design, total = design.merged()
    events = total(rows.weights * (1 - rows["censored"]))
    return ReducedRows(design, {"events": events, "exposure": total(rows.weights * rows["y"])})

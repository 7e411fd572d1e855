"""y ~ Gamma with mean exp(eta) and variance mean**2 / shape."""

from bayes_models.builders import Tensor, Tensors, amounts, pm, pt
from bayes_models.builders.design_rows import DesignRows, ReducedRows
from bayes_models.inputs.rows import Rows

log_likelihood = amounts.gamma_log_likelihood


def distribution(data: Tensors, values: Tensors) -> Tensor:
    return pm.Gamma.dist(values["shape"], values["shape"] * pt.exp(-values["eta"]))


def statistics(rows: Rows, design: DesignRows) -> ReducedRows:
    design, total = design.merged()
    each_row = amounts.gamma_statistics(rows["y"], rows.weights, total)
    return ReducedRows(design, each_row, allows_formulas=True)

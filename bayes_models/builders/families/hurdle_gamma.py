"""y is zero with the chance ``zero``, and else gamma with mean exp(eta)."""

from bayes_models.builders import Tensor, Tensors, amounts, pm, pt
from bayes_models.builders.design_rows import DesignRows, ReducedRows
from bayes_models.builders.zeros import count_zeros, hurdle
from bayes_models.inputs.rows import Rows


def distribution(data: Tensors, values: Tensors) -> Tensor:
    rate = values["shape"] * pt.exp(-values["eta"])
    return pm.HurdleGamma.dist(1 - values["zero"], values["shape"], rate)


def statistics(rows: Rows, design: DesignRows) -> ReducedRows:
    design, total = design.merged()
    above = amounts.gamma_statistics(rows["y"], rows.weights * (rows["y"] > 0), total)
    return ReducedRows(design, {**above, **count_zeros(rows, total)}, allows_formulas=True)


def log_likelihood(data: Tensors, values: Tensors) -> Tensor:
    return hurdle(data, values) + amounts.gamma_log_likelihood(data, values)

"""y is zero with the chance ``zero``, and else LogNormal(eta, sigma)."""

from bayes_models.builders import Tensor, Tensors, amounts, pm
from bayes_models.builders.design_rows import DesignRows, ReducedRows
from bayes_models.builders.normal_rows import normal_log_likelihood
from bayes_models.builders.zeros import count_zeros, hurdle
from bayes_models.inputs.rows import Rows


def distribution(data: Tensors, values: Tensors) -> Tensor:
    return pm.HurdleLogNormal.dist(1 - values["zero"], values["eta"], values["sigma"])


def statistics(rows: Rows, design: DesignRows) -> ReducedRows:
    design, total = design.merged()
    above = amounts.lognormal_statistics(rows["y"], rows.weights * (rows["y"] > 0), total)
    return ReducedRows(design, {**above, **count_zeros(rows, total)}, allows_formulas=True)


def log_likelihood(data: Tensors, values: Tensors) -> Tensor:
    return hurdle(data, values) + normal_log_likelihood(data, values)

"""y ~ StudentT(nu, eta, sqrt(sigma**2 + se**2))"""

from bayes_models.builders import Tensor, Tensors, pm, pt
from bayes_models.builders.design_rows import DesignRows, ReducedRows
from bayes_models.builders.normal_rows import error_scale
from bayes_models.builders.special import log_rising
from bayes_models.inputs.rows import Rows


def distribution(data: Tensors, values: Tensors) -> Tensor:
    return pm.StudentT.dist(values["nu"], mu=values["eta"], sigma=error_scale(data, values))


def statistics(rows: Rows, design: DesignRows) -> ReducedRows:
    """Without known errors, the rows share one scale."""
    known = {"se": rows["se"]} if rows["se"].any() else {}
    each_row = {"y": rows["y"], "weights": rows.weights, **known}
    return ReducedRows(design, each_row, allows_formulas=True)


def log_likelihood(data: Tensors, values: Tensors) -> Tensor:
    """In PyMC's, two log-gamma functions cancel, which leaves only rounding for a large nu."""
    nu, sigma = values["nu"], error_scale(data, values)
    peak = log_rising(nu / 2, 0.5) - pt.log(nu) / 2 - pt.log(sigma)
    squares = (data["y"] - values["eta"]) ** 2 * (1 / (nu * sigma**2))
    return pt.sum(data["weights"] * (peak - (nu + 1) / 2 * pt.log1p(squares)))

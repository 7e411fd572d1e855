"""y ~ Binomial(n, logistic(eta))"""

from bayes_models.builders import Tensor, Tensors, pm, pt
from bayes_models.builders.design_rows import DesignRows, ReducedRows
from bayes_models.inputs.rows import Rows


def distribution(data: Tensors, values: Tensors) -> Tensor:
    return pm.Binomial.dist(data["n"].astype("int64"), logit_p=values["eta"])


def statistics(rows: Rows, design: DesignRows) -> ReducedRows:
    design, total = design.merged()
    return ReducedRows(design, {"y": total(rows["y"]), "n": total(rows["n"])})


def log_likelihood(data: Tensors, values: Tensors) -> Tensor:
    return pt.sum(data["y"] * values["eta"] - data["n"] * pt.softplus(values["eta"]))

"""P(y <= k) = F(cutpoint[k] - eta): the cumulative model of McCullagh (1980), JRSS B 42."""

from bayes_models.builders import Tensor, Tensors, pm, pt
from bayes_models.builders.design_rows import DesignRows, ReducedRows
from bayes_models.builders.links import log_between
from bayes_models.inputs.rows import Rows

#: Stands for the infinite ends of the scale, whose gradients would be undefined.
_END = 1e30


def _log_chance(y: Tensor | int, values: Tensors, link: str) -> Tensor:
    cutpoints, lower, upper = values["cutpoint"], -_END, _END
    for k in range(pt.get_vector_length(cutpoints)):
        upper = pt.switch(pt.eq(y, k), cutpoints[k], upper)
        lower = pt.switch(pt.eq(y, k + 1), cutpoints[k], lower)
    return log_between(link, lower - values["eta"], upper - values["eta"])


def distribution(data: Tensors, values: Tensors, link: str) -> Tensor:
    ends = pt.concatenate([[-_END], values["cutpoint"], [_END]]) - values["eta"][:, None]
    return pm.Categorical.dist(logit_p=log_between(link, ends[:, :-1], ends[:, 1:]))


def statistics(rows: Rows, design: DesignRows) -> ReducedRows:
    design, total = design.merged(rows["y"])
    return ReducedRows(design, {"y": total.common(rows["y"] * 1.0), "weights": total(rows.weights)})


def log_likelihood(data: Tensors, values: Tensors, link: str) -> Tensor:
    return pt.sum(data["weights"] * _log_chance(data["y"], values, link))

"""P(y = k) is proportional to exp(eta[k]), with 0 for the first category: the multinomial logit."""

from functools import reduce

from bayes_models.builders import Tensor, Tensors, pm, pt
from bayes_models.builders.design_rows import DesignRows, ReducedRows
from bayes_models.formula.names import of_each_category
from bayes_models.inputs.rows import Rows


def distribution(data: Tensors, values: Tensors) -> Tensor:
    etas = of_each_category(values)
    return pm.Categorical.dist(logit_p=pt.stack([pt.zeros_like(etas[0]), *etas], axis=-1))


def statistics(rows: Rows, design: DesignRows) -> ReducedRows:
    design, total = design.merged(rows["y"])
    each_row = {"y": total.common(rows["y"] * 1.0), "weights": total(rows.weights)}
    return ReducedRows(design, each_row, allows_formulas=True)


def log_likelihood(data: Tensors, values: Tensors) -> Tensor:
    from pytensor.gradient import disconnected_grad

    etas = of_each_category(values)
    own = pt.add(0, *(pt.eq(data["y"], k) * eta for k, eta in enumerate(etas, 1)))
    # The largest is taken out, so that nothing overflows. Its own term is then the 1 of log1p.
    top = disconnected_grad(reduce(pt.maximum, etas, 0))
    rest = pt.add(-1, pt.exp(-top), *(pt.exp(eta - top) for eta in etas))
    return pt.sum(data["weights"] * (own - top - pt.log1p(rest)))

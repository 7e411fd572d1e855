"""y ~ Binomial(n, p), where each row's p is beta with mean logistic(eta)."""

import numpy as np

from bayes_models.builders import Tensor, Tensors, pm, pt
from bayes_models.builders.design_rows import DesignRows, ReducedRows
from bayes_models.builders.special import beta_shapes, log_rising
from bayes_models.inputs.rows import Rows


def distribution(data: Tensors, values: Tensors) -> Tensor:
    return pm.BetaBinomial.dist(*beta_shapes(values), n=data["n"].astype("int64"))


def statistics(rows: Rows, design: DesignRows) -> ReducedRows:
    """With one concentration, each distinct number of trials needs its gamma functions once."""
    design, total = design.merged(rows["y"], rows["n"])
    y, n, weight = total.common(rows["y"]), total.common(rows["n"]), total(rows.weights)
    each_row = {"successes": y, "failures": n - y, "weight": weight}
    if "concentration" in design.others:
        return ReducedRows(design, {**each_row, "trials": n, "times": weight}, allows_formulas=True)
    trials, which = np.unique(n, return_inverse=True)
    return ReducedRows(design, each_row, {"trials": trials, "times": np.bincount(which, weight)})


def log_likelihood(data: Tensors, values: Tensors) -> Tensor:
    a, b = beta_shapes(values)
    above = log_rising(a, data["successes"]) + log_rising(b, data["failures"])
    below = log_rising(values["concentration"], data["trials"])
    return pt.sum(data["weight"] * above) - pt.sum(data["times"] * below)

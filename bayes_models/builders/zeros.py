"""The parts of the families in which ``zero`` is the chance of a zero of its own.

Their rows are merged, so ``data["zeros"]`` and ``data["nonzeros"]`` count the outcomes in each.
"""

from bayes_models.builders import Statistics, Tensor, Tensors, pt
from bayes_models.builders.design_rows import Totals
from bayes_models.inputs.rows import Rows


def count_zeros(rows: Rows, total: Totals) -> Statistics:
    """How many outcomes of each merged row are zero, and how many are not."""
    is_zero = rows["y"] == 0
    return {"zeros": total(rows.weights * is_zero), "nonzeros": total(rows.weights * ~is_zero)}


def hurdle(data: Tensors, values: Tensors) -> Tensor:
    """The log likelihood of which outcomes are zero."""
    zero = values["zero"]
    return pt.sum(data["zeros"] * pt.log(zero) + data["nonzeros"] * pt.log1p(-zero))


def hurdle_counts(data: Tensors, values: Tensors, log_none: Tensor) -> Tensor:
    """The log likelihood of counts above a hurdle, but for each one's ``log(p(y) / p(0))``.

    ``log_none`` is log p(0). See Mullahy (1986), Journal of Econometrics 33.
    """
    log_odds = log_none - pt.log1mexp(log_none)
    return hurdle(data, values) + pt.sum(data["nonzeros"] * log_odds)


def inflated_counts(data: Tensors, values: Tensors, log_none: Tensor) -> Tensor:
    """The same where a zero may come from either source (Lambert 1992, Technometrics 34)."""
    zero = values["zero"]
    by_chance = pt.softplus(log_none + pt.log1p(-zero) - pt.log(zero))
    return hurdle(data, values) + pt.sum(data["zeros"] * by_chance + data["nonzeros"] * log_none)

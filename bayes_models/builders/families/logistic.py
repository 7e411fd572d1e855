"""y ~ Binomial(n, F(eta)), where F is the inverse link"""

from bayes_models.builders import Tensor, Tensors, pm, pt
from bayes_models.builders.design_rows import DesignRows, ReducedRows
from bayes_models.builders.links import log_cdf, log_sf
from bayes_models.inputs.rows import Rows


def distribution(data: Tensors, values: Tensors, link: str) -> Tensor:
    eta = values["eta"]
    log_odds = eta if link == "logit" else log_cdf(link, eta) - log_sf(link, eta)
    return pm.Binomial.dist(data["n"].astype("int64"), logit_p=log_odds)


def statistics(rows: Rows, design: DesignRows) -> ReducedRows:
    design, total = design.merged()
    return ReducedRows(design, {name: total(rows.weights * rows[name]) for name in ("y", "n")})


def log_likelihood(data: Tensors, values: Tensors, link: str) -> Tensor:
    y, n, eta = data["y"], data["n"], values["eta"]
    if link == "logit":
        return pt.sum(y * eta - n * pt.softplus(eta))
    return pt.sum(y * log_cdf(link, eta) + (n - y) * log_sf(link, eta))

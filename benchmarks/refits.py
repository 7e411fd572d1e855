"""The strongest peer for refits: nutpie's ``with_data``, on a model of sufficient statistics.

It is compiled beforehand, takes the prior's numbers as data too, and makes no checks of its draws.
"""

import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.traversal import graph_inputs


def binomial(a, count, total, squares):
    theta = pm.Beta("theta", a, 2)
    return total * pt.log(theta) + (count - total) * pt.log1p(-theta)


def normal_known_sigma(a, count, total, squares):
    return -count * (total / count - pm.Normal("mu", a, 9)) ** 2 / 8


def _normal(mu, sigma2, count, total, squares):
    return -(count * pt.log(sigma2) + (squares - 2 * mu * total + count * mu**2) / sigma2) / 2


def normal_known_mu(a, *statistics):
    return _normal(5, pm.InverseGamma("sigma2", a, 4), *statistics)


def normal(a, *statistics):
    sigma2 = pm.InverseGamma("sigma2", a, 4)
    return _normal(pm.Normal("mu", 0, (sigma2 / 0.1) ** 0.5), sigma2, *statistics)


def poisson(a, count, total, squares):
    rate = pm.Gamma("rate", a, 1)
    return total * pt.log(rate) - count * rate


def exponential(a, count, total, squares):
    return poisson(a, total, count, squares)


MODELS = {
    each.__name__: each
    for each in (binomial, normal_known_sigma, normal_known_mu, normal, poisson, exponential)
}


def refitter(model):
    """A function of the data, the prior's first number and a seed."""
    names = ("a", "count", "total", "squares")
    with pm.Model() as written:
        pm.Potential("likelihood", MODELS[model](*(pm.Data(name, 2.0) for name in names)))
    compiled = nutpie.compile_pymc_model(written)
    used = {variable.name for variable in graph_inputs([written.logp()])}

    def refit(y, a, seed):
        values = map(np.float64, (a, len(y), y.sum(), y @ y))
        given = zip(names, values, strict=True)
        made = compiled.with_data(**{name: x for name, x in given if name in used})
        return nutpie.sample(made, draws=1000, chains=4, seed=seed, progress_bar=False)

    return refit

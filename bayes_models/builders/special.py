"""Pieces that several builders share."""

from bayes_models.builders import Tensor, Tensors, pm, pt

_LARGE = 1e5


def log_rising(x: Tensor, steps: Tensor | float) -> Tensor:
    """``lgamma(x + steps) - lgamma(x)``. For a large x the two cancel, so Stirling's series."""
    end = x + steps
    series = (x - 0.5) * pt.log1p(steps / x) + steps * (pt.log(end) - 1 - 1 / (12 * x * end))
    return pt.switch(x > _LARGE, series, pt.gammaln(end) - pt.gammaln(x))


def censor(distribution: Tensor, times: Tensor, censored: Tensor) -> Tensor:
    """Waits that are seen only up to their time, in the rows that are ``censored``."""
    return pm.Censored.dist(distribution, None, pt.switch(censored, times, float("inf")))


def log_normal_tail(z: Tensor) -> Tensor:
    """The log chance that a standard normal exceeds z, however far out z is."""
    above = z > 0
    scaled = pt.erfcx(pt.switch(above, z, -z) * 0.5**0.5) / 2
    exponent = -(z**2) / 2
    inner = pt.switch(above, scaled, 1 - scaled * pt.exp(exponent))
    return pt.log(inner) + pt.switch(above, exponent, 0)


def beta_shapes(values: Tensors) -> tuple[Tensor, Tensor]:
    """Of the beta distribution with the mean ``logistic(eta)`` and this ``concentration``."""
    eta, concentration = values["eta"], values["concentration"]
    return concentration * pt.sigmoid(eta), concentration * pt.sigmoid(-eta)

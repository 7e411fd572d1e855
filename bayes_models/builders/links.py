"""The log probabilities behind each link of a probability, in forms that hold far into the tails.

F is the inverse link: the logistic, normal or Gumbel (minimum) distribution function.
"""

from bayes_models.builders import Tensor, pt
from bayes_models.builders.special import log_normal_tail

#: Beyond this the Gumbel distribution function is taken from its asymptote.
_FAR = 30.0


def log_cdf(link: str, x: Tensor) -> Tensor:
    """``log F(x)``"""
    if link != "cloglog":
        return log_sf(link, -x)
    # Far to the left, F(x) is exp(x).
    return pt.log1mexp(-pt.exp(pt.minimum(pt.maximum(x, -_FAR), _FAR))) + pt.minimum(x + _FAR, 0)


def log_sf(link: str, x: Tensor) -> Tensor:
    """``log(1 - F(x))``"""
    if link == "logit":
        return -pt.softplus(x)
    if link == "cloglog":
        return -pt.exp(pt.minimum(x, 600))
    return log_normal_tail(x)


def log_between(link: str, lower: Tensor, upper: Tensor) -> Tensor:
    """``log(F(upper) - F(lower))``"""
    if link == "probit":
        # By symmetry, in whichever tail keeps the digits.
        lower, upper = pt.maximum(lower, -upper), pt.maximum(upper, -lower)
    beyond = log_sf(link, lower)
    return beyond + pt.log1mexp(log_sf(link, upper) - beyond)

"""Each link of a probability, as the distribution of a latent error (Agresti 2013, section 7.1)."""

import numpy as np
import scipy
from scipy.special import log_expit, log_ndtr

from bayes_models.inputs.rows import Array


def log_below(link: str, x: Array) -> Array:
    """The log probability that the error is less than x."""
    if link == "cloglog":
        # Further left, SciPy's underflows, and the answer is x to the last digit.
        return np.where(x < -700, x, scipy.stats.gumbel_l.logcdf(x))
    return log_expit(x) if link == "logit" else log_ndtr(x)


def log_above(link: str, x: Array) -> Array:
    """The log probability that it is greater."""
    return -np.exp(x) if link == "cloglog" else log_below(link, -x)

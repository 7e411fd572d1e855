"""An exact posterior."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from bayes_models.inputs.rows import Array, Rows
from bayes_models.parameters import Values
from bayes_models.reference.distributions.base import Distribution


@dataclass(frozen=True)
class Solution:
    """The marginals of a posterior, and what else is known of it."""

    #: By parameter. One with levels, or with ``by=``, has an array of distributions.
    marginals: Mapping[str, Distribution]
    method: str = "conjugate"
    #: The log of the integral of the prior times the reference's ``log_likelihood``.
    log_integral: Array | float | None = None
    #: Joint draws of the sampled parameters. None if they are independent.
    sampler: Callable[[int, np.random.Generator], Values] | None = None
    #: Points and weights that integrate smooth functions of the sampled parameters.
    rule: Callable[[], tuple[Values, Array]] | None = None
    #: The closed-form distribution of a new outcome, given its other inputs.
    predictive: Callable[[Rows], Distribution | None] | None = None
    #: The estimated error in a probability.
    error: float = 0.0

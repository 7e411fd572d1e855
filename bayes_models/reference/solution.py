"""An exact posterior."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values


@dataclass(frozen=True)
class Solution:
    """The marginals of a posterior, and what else is known of it."""

    #: By parameter. One with levels, or with ``by=``, has an array of distributions.
    marginals: Mapping[str, Any]
    method: str = "conjugate"
    #: The log of the integral of the prior times the reference's ``log_likelihood``.
    log_integral: Any = None
    #: Joint draws of the sampled parameters. None if they are independent.
    sampler: Callable[[int, np.random.Generator], Values] | None = None
    #: Points and weights that integrate smooth functions of the sampled parameters.
    rule: Callable[[], tuple[Values, Array]] | None = None
    #: The closed-form distribution of a new outcome, given its other inputs.
    predictive: Callable[[Any], Any] | None = None
    #: The estimated error in a probability.
    error: float = 0.0

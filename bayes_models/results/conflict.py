"""Notice a prior that the data contradict."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from bayes_models.formatting import number
from bayes_models.priors.distributions import distribution
from bayes_models.problem import Problem
from bayes_models.reference.density import marginal_prior

_SURPRISE = 3.0
_MOST_GROUPS = 50


def conflict_notes(problem: Problem, quantiles: Callable[[str, Any], Any]) -> list[str]:
    """In the prior's normal scores, a posterior of variance v should be within about
    ``sqrt(1 - v)`` of zero. A flat stretch of prior is no conflict, however far out.
    """
    notes = []
    groups = problem.rows.groups or [None]
    for name in problem.priors if len(groups) <= _MOST_GROUPS else ():
        prior = marginal_prior(problem, name)
        if prior is None or not prior.proper or problem.parameters[name].levels:
            continue
        before = distribution(prior)
        for group in groups:
            (label,) = problem.parameters[name].labels(group)
            x = quantiles(label, ndtr(np.array([-1.0, 0.0, 1.0])))
            low, middle, high = ndtri(np.clip(before.cdf(x), 1e-15, 1 - 1e-15))
            if abs(middle) < _SURPRISE * np.sqrt(max(1 - (high - low) ** 2 / 4, 0.1)):
                continue
            first, centre, last = before.ppf(np.array([0.025, 0.5, 0.975]))
            if before.logpdf(x[1]) < before.logpdf(centre) - 0.5 and first > -np.inf:
                ends = (number(end, last - first) for end in (first, last))
                notes.append(
                    f"The prior and the data conflict over {label}: the prior expects "
                    f"{' to '.join(ends)}, and the data pull it to {number(x[1], x[2] - x[0])}. "
                    "Check the prior and its unit, or see bm.sensitivity."
                )
    return notes[:3]

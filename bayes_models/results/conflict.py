"""Notice a prior that the data contradict."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr, ndtri

from bayes_models.formatting import number
from bayes_models.inputs.rows import Array
from bayes_models.priors import Prior
from bayes_models.priors.distributions import distribution
from bayes_models.problem import Problem
from bayes_models.reference.density import marginal_prior

#: In standard deviations.
_SURPRISE = 3.0
_MOST_GROUPS, _MOST_NOTES = 50, 3


def conflict_notes(problem: Problem, quantiles: Callable[[str, Array], Array]) -> list[str]:
    """A sentence on each conflict, from the posterior quantiles of the summary's rows."""
    groups, notes = problem.rows.groups or [None], []
    # A curve that turns often lies far out in its default priors, whose tails allow for that.
    terms = problem.design.terms if problem.design else ()
    of_smooths = {each.name for term in terms if term.is_smooth for each in term.parameters()}
    for name in problem.priors if len(groups) <= _MOST_GROUPS else ():
        if name in of_smooths and name not in problem.given:
            continue
        prior = marginal_prior(problem, name)
        if prior is None or _is_flat(prior) or problem.parameters[name].axes:
            continue
        for group in groups:
            (label,) = problem.parameters[name].labels(group)
            notes += _conflict(label, prior, quantiles(label, ndtr(np.array([-1.0, 0.0, 1.0]))))
    return notes[:_MOST_NOTES]


def _is_flat(prior: Prior) -> bool:
    uniform = prior.family == "Uniform" or (prior.family, prior.values) == ("Beta", (1, 1))
    return uniform or not prior.proper


def _conflict(label: str, prior: Prior, posterior: Array) -> list[str]:
    """``posterior`` is the median, between the quantiles at one normal sd on either side of it.

    Measured in the prior's normal scores, a posterior of variance v is expected within about
    ``sqrt(1 - v)`` of zero, by the law of total variance.
    """
    before, (below, median, above) = distribution(prior), posterior
    low, middle, high = ndtri(np.clip(before.cdf(posterior), 1e-15, 1 - 1e-15))
    variance = ((high - low) / 2) ** 2
    if abs(middle) < _SURPRISE * np.sqrt(max(1 - variance, 0.1)):
        return []
    first, centre, last = before.ppf(np.array([0.025, 0.5, 0.975]))
    # A flat stretch of the prior is no conflict, however far out.
    if not (before.logpdf(median) < before.logpdf(centre) - 0.5 and first > -np.inf):
        return []
    expected = " to ".join(number(end, last - first) for end in (first, last))
    return [
        f"The prior and the data conflict over {label}: the prior expects {expected}, and the "
        f"data pull it to {number(median, above - below)}. Check the prior and its unit, or see "
        "bm.sensitivity."
    ]

"""Default priors for counts in groups or categories, where no fixed prior suits all data.

The registry marks these parameters as ``scaled``. For regressions, see `default_priors`.
"""

import numpy as np

from bayes_models.inputs.rows import Array, Rows
from bayes_models.outcomes import outcome_of
from bayes_models.priors import Prior, make_prior
from bayes_models.registry import ModelSpec

#: A Dirichlet prior is never weakened to fewer observations than this, over all its categories.
FEWEST_PRIOR_COUNTS = 10
#: Beyond that, it may pull a large share down by this many standard errors.
MOST_PULL = 0.5


def count_priors(spec: ModelSpec, rows: Rows) -> dict[str, Prior]:
    """For the ``scaled`` parameters of a model that is not a regression."""
    priors = {}
    for name, declared in spec.parameters.items():
        if not (declared.scaled and declared.prior and rows.values):
            continue
        parts = rows.split() if rows.groups else [rows]
        if declared.prior.family == "Dirichlet":
            counts = [part.total(part[spec.outcome], *declared.per) for part in parts]
            priors[name] = _shares_prior(declared.prior, counts)
        elif declared.prior.family == "LogNormal" and outcome_of(spec).size:
            priors[name] = _likeness_prior(spec, declared.prior, parts)
    return priors


def _shares_prior(prior: Prior, counts: list[Array]) -> Prior:
    """One made-up observation in each of very many categories would swamp the large ones."""
    categories = len(counts[0])
    total = prior["a"][0] * categories
    allowed = total
    for each in counts:
        size = max(each.sum(), 1.0)
        shares = (each + 0.5) / (size + 1)
        # A prior worth A observations moves a share by A / (size + A) of its way to the average.
        way = np.maximum(shares - 1 / categories, 1e-300) / np.sqrt(shares * (1 - shares) / size)
        if (fraction := MOST_PULL / way.max()) < 1:
            allowed = min(allowed, size * fraction / (1 - fraction))
    allowed = max(allowed, FEWEST_PRIOR_COUNTS)
    return prior if allowed >= total else make_prior("Dirichlet", allowed / categories)


def _likeness_prior(spec: ModelSpec, prior: Prior, parts: list[Rows]) -> Prior:
    """For how alike the groups are: the shape of a Gamma, or the concentration of a Beta.

    The registry's prior is for the shape, which has no unit. A Beta with a small mean is nearly a
    Gamma of shape ``concentration * mean``, so a concentration's prior is divided by the overall
    ``p (1 - p)``. Either is moved up if the groups are plainly more alike than it expects.
    """
    outcome = outcome_of(spec)
    each_group = next(each for each in spec.parameters.values() if each.per)
    is_proportion = each_group.support == "unit"
    centres = []
    for part in parts:
        events, sizes = (
            part.total(part[str(name)], *each_group.per) for name in (outcome.name, outcome.size)
        )
        events, sizes = events[sizes > 0], sizes[sizes > 0]
        if not len(sizes):
            continue
        rate = (events.sum() + 0.5) / (sizes.sum() + is_proportion)
        noise = rate * (1 - rate) if is_proportion else rate
        # The spread of the observed rates overstates that of the true ones.
        variance = (sizes @ (events / sizes - rate) ** 2 + len(sizes) * noise) / sizes.sum()
        at_least = np.log((noise if is_proportion else rate**2) / variance)
        usual = prior["mu"] - (np.log(noise) if is_proportion else 0.0)
        centres.append(max(usual, at_least - prior["sigma"]))
    if not centres:
        return prior
    # The groups of by= share one prior, which must reach them all. It leans to the high side, since
    # too low a concentration lets the mean run far above the data.
    third = (max(centres) - min(centres)) / 3
    return make_prior("LogNormal", max(centres) - third, max(prior["sigma"], third))

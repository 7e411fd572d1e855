"""Hand a fit's draws to the independent check."""

from bayes_models.results.sampled import SampledPosterior
from bayes_models.validation.draws import Draws
from bayes_models.validation.result import Validation
from bayes_models.validation.verdict import validate_draws


def validate_fit(fit: SampledPosterior) -> Validation:
    """See `Fit.validate`."""
    return validate_draws(
        [
            Draws(part, run.draws, group, run.unconstrained, run.probes)
            for group, part, run in fit.as_sampled.parts
        ]
    )

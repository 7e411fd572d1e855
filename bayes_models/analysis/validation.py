"""Hand a fit's draws to the independent check."""

from dataclasses import replace

from bayes_models.results.sampled import SampledPosterior
from bayes_models.validation.draws import Draws
from bayes_models.validation.result import Validation
from bayes_models.validation.verdict import validate_draws

_OF_SURVEY = "These are the draws as sampled, before they were rescaled to the survey's design."


def validate_fit(fit: SampledPosterior) -> Validation:
    """See `Fit.validate`."""
    found = validate_draws(
        [
            Draws(part, run.draws, group, run.unconstrained, run.probes)
            for group, part, run in fit.as_sampled.parts
        ]
    )
    return replace(found, notes=(_OF_SURVEY,)) if fit.problem.rows.survey else found

"""`validate`."""

from collections.abc import Mapping
from typing import Any

from bayes_models.problem.preparation import prepare
from bayes_models.reference.propriety import check_posterior
from bayes_models.validation.outside import subjects_from
from bayes_models.validation.result import Validation
from bayes_models.validation.verdict import validate_subjects


def validate(
    draws: Any,
    model: str,
    *,
    data: Any = None,
    priors: Mapping[str, Any] | None = None,
    by: Any = None,
    missing: str = "raise",
    **inputs: Any,
) -> Validation:
    """Check anyone's draws against the reference posterior of a model.

    Parameters
    ----------
    draws
        A DataTree from PyMC, NumPyro or Stan, or a dict of arrays shaped (chain, draw), under the
        model's parameter names. The other arguments are those of `bm.fit`.
    """
    problem = prepare(model, inputs, data=data, priors=priors, by=by, missing=missing)
    check_posterior(problem)
    return validate_subjects(subjects_from(draws, problem))

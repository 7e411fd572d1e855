"""`validate`."""

from collections.abc import Mapping
from typing import Any

from bayes_models.api.calls import public
from bayes_models.api.preparing import problem_of
from bayes_models.reference.propriety import check_posterior
from bayes_models.validation.outside import read_draws
from bayes_models.validation.result import Validation
from bayes_models.validation.verdict import validate_draws


@public("Validating")
def validate(
    draws: object,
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
        model's parameter names. A vector's elements are matched by their xarray coordinates, or
        given one by one as ``theta[A]``. Without labels, their order must be beyond doubt.

    The other arguments are those of `bm.fit`.
    """
    problem = problem_of(model, inputs, data=data, priors=priors, by=by, missing=missing)
    check_posterior(problem)
    return validate_draws(read_draws(draws, problem))

"""`exact`: the posterior without sampling."""

from collections.abc import Mapping
from typing import Any

from bayes_models.api.calls import public
from bayes_models.api.posterior import Posterior
from bayes_models.api.preparing import problem_of


@public("Solving {model}")
def exact(
    model: str,
    *,
    data: Any = None,
    priors: Mapping[str, Any] | None = None,
    by: Any = None,
    missing: str = "raise",
    **inputs: Any,
) -> Posterior:
    """The posterior without sampling: in closed form, by enumeration or by quadrature.

    The arguments are those of `bm.fit`. docs/validation.md says which models have one, `linear`
    with small group terms among them.

    Raises
    ------
    NoReferenceError
        If there is no closed form and there are more than three parameters to integrate.
    """
    return Posterior(problem_of(model, inputs, data=data, priors=priors, by=by, missing=missing))

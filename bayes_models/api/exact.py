"""`exact` and `sensitivity`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from bayes_models.errors import NoReferenceError, PriorError
from bayes_models.inputs.settings import probability
from bayes_models.problem.assignment import read_priors
from bayes_models.problem.preparation import prepare
from bayes_models.registry import lookup
from bayes_models.results.posterior import Posterior

if TYPE_CHECKING:
    from bayes_models.analysis.sensitivity import Sensitivity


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

    The arguments are those of `bm.fit`.

    Raises
    ------
    NoReferenceError
        If there is no closed form and there are more than three parameters to integrate.
    """
    return Posterior(prepare(model, inputs, data=data, priors=priors, by=by, missing=missing))


def sensitivity(
    model: str,
    *,
    priors: Sequence[Any],
    prob: float = 0.95,
    seed: int | None = None,
    **arguments: Any,
) -> "Sensitivity":
    """The posterior under each of several priors: exact where it can be, else by NUTS.

    Parameters
    ----------
    priors
        A list of ``priors=`` mappings. For a model with one parameter, a list of priors will do.
    **arguments
        The data and inputs, as for `bm.exact`.
    """
    from bayes_models.analysis.sensitivity import Sensitivity
    from bayes_models.api.fit import fit

    probability(prob)
    if not isinstance(priors, list | tuple) or not priors:
        raise PriorError('priors must be a list, such as ["Beta(1, 1)", "Beta(2, 10)"].')
    spec = lookup(model)
    only = [name for name, each in spec.parameters.items() if each.prior]
    alone = len(only) == 1 and spec.family is None
    choices = [
        read_priors({only[0]: x} if alone and not isinstance(x, Mapping | None) else x)
        for x in priors
    ]
    results: dict[str, Any] = {}
    for given in choices:
        title = "; ".join(str(p) if alone and n in only else f"{n} ~ {p}" for n, p in given.items())
        try:
            results[title or "default"] = exact(model, priors=given, **arguments)
        except NoReferenceError:
            results[title or "default"] = fit(model, priors=given, seed=seed, **arguments)
    return Sensitivity(results, prob)

"""`elicit` and `bayes_rule`."""

import warnings
from collections.abc import Callable, Hashable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayes_models.api.calls import public
from bayes_models.errors import DataError, PriorError, listing, unknown
from bayes_models.inputs.checks import check_inputs
from bayes_models.inputs.kinds import InputSpec
from bayes_models.inputs.settings import probability
from bayes_models.priors import as_prior, make_prior
from bayes_models.priors.distributions import distribution

type Weights = Mapping[Hashable, float] | ArrayLike

# How each family's arguments follow a change of unit, x -> shift + unit * x. PreliZ's search
# works near 1, so the belief is moved there and the answer moved back.
_RESCALED: dict[str, Callable[..., tuple[float, ...]]] = {
    "Beta": lambda a, b, shift, unit: (a, b),
    "Gamma": lambda a, b, shift, unit: (a, b / unit),
    "InverseGamma": lambda a, b, shift, unit: (a, b * unit),
    "LogNormal": lambda mu, sigma, shift, unit: (mu + np.log(unit), sigma),
    "Normal": lambda mu, sigma, shift, unit: (shift + unit * mu, unit * sigma),
    "HalfNormal": lambda sigma, shift, unit: (unit * sigma,),
    "Exponential": lambda lam, shift, unit: (lam / unit,),
}


@public("Eliciting")
def elicit(family: str, lower: float, upper: float, prob: float = 0.9) -> str:
    """The least informative prior of a family with ``prob`` of its mass between two values.

    It is PreliZ's maximum-entropy fit, as text for ``priors=``. The families are Beta, Gamma,
    InverseGamma, LogNormal, Normal, HalfNormal and Exponential.
    """
    import matplotlib

    # On import PreliZ changes Matplotlib's settings.
    with matplotlib.rc_context():
        import preliz

    probability(prob)
    if family not in _RESCALED:
        raise PriorError(unknown("family", family, _RESCALED))
    least, most = {"Normal": (-np.inf, np.inf), "Beta": (0, 1)}.get(family, (0, np.inf))
    if not (least <= lower < upper <= most and np.isfinite(upper - lower)):
        raise PriorError(
            f"lower must be below upper, both within {least:g} to {most:g} for {family}."
        )
    shift = (lower + upper) / 2 if family == "Normal" else 0.0
    unit = 1.0 if family == "Beta" else upper - shift
    fitted = getattr(preliz, family)()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        preliz.maxent(fitted, (lower - shift) / unit, (upper - shift) / unit, prob, plot=False)
    arguments = _RESCALED[family](*as_prior(fitted).values, shift, unit)
    for digits in range(4, 17):
        prior = make_prior(family, *(float(f"{each:.{digits}g}") for each in arguments))
        if abs(np.diff(distribution(prior).cdf([lower, upper]))[0] - prob) < 1e-3:
            return str(prior)
    raise PriorError(
        f"No {family} has {prob:.0%} between {lower:g} and {upper:g}. Try another family."
    )


def bayes_rule(prior: Weights, likelihood: Weights) -> pd.DataFrame:
    """Bayes' rule over a finite set of hypotheses.

    Parameters
    ----------
    prior
        A weight for each hypothesis, as a mapping or a list. Weights are scaled to sum to 1.
    likelihood
        The probability of the data under each.

    Returns
    -------
    ``prior``, ``likelihood`` and ``posterior`` by hypothesis. ``posterior`` can be the next prior.
    """
    given = {"prior": prior, "likelihood": likelihood}
    named = {k: pd.Series(x) for k, x in given.items() if isinstance(x, Mapping | pd.Series)}
    index = next((each.index for each in named.values()), None)
    for name, each in named.items():
        if index is not None and set(each.index) != set(index):
            raise DataError(
                f"{name} must cover the hypotheses {listing(index)}; got {listing(each.index)}."
            )
        given[name] = each[index]
    rows, _ = check_inputs({name: InputSpec(name, "nonnegative") for name in given}, given)
    joint = rows["prior"] * (rows["likelihood"] / (rows["likelihood"].max() or 1))
    if not joint.sum():
        raise DataError("The data are impossible under every hypothesis that has prior weight.")
    table = {"prior": rows["prior"] / rows["prior"].sum(), "likelihood": rows["likelihood"]}
    return pd.DataFrame({**table, "posterior": joint / joint.sum()}, index)

"""Priors given as frozen SciPy or PreliZ distributions."""

from collections.abc import Callable
from math import log
from typing import Any

from bayes_models.errors import PriorError
from bayes_models.priors.families import FAMILIES, make_prior
from bayes_models.priors.prior import Prior

# SciPy's name -> the family and arguments, from SciPy's shapes, loc and scale.
_SHIFTED: dict[str, Callable[..., tuple[Any, ...]]] = {
    "cauchy": lambda loc, scale: ("Cauchy", loc, scale),
    "laplace": lambda loc, scale: ("Laplace", loc, scale),
    "logistic": lambda loc, scale: ("Logistic", loc, scale),
    "norm": lambda loc, scale: ("Normal", loc, scale),
    "t": lambda df, loc, scale: ("StudentT", df, loc, scale),
    "triang": lambda c, loc, scale: ("Triangular", loc, loc + scale, loc + c * scale),
    "truncnorm": lambda a, b, loc, s: ("TruncatedNormal", loc, s, loc + a * s, loc + b * s),
    "uniform": lambda loc, scale: ("Uniform", loc, loc + scale),
}
# The same, for families that PyMC has only with loc = 0.
_FROM_ZERO: dict[str, Callable[..., tuple[Any, ...]]] = {
    "beta": lambda a, b, scale: ("Beta", a, b),
    "chi2": lambda df, scale: ("Gamma", df / 2, 0.5 / scale),
    "expon": lambda scale: ("Exponential", 1 / scale),
    "gamma": lambda a, scale: ("Gamma", a, 1 / scale),
    "halfcauchy": lambda scale: ("HalfCauchy", scale),
    "halfnorm": lambda scale: ("HalfNormal", scale),
    "invgamma": lambda a, scale: ("InverseGamma", a, scale),
    "lognorm": lambda s, scale: ("LogNormal", log(scale), s),
    "pareto": lambda b, scale: ("Pareto", b, scale),
    "weibull_min": lambda c, scale: ("Weibull", c, scale),
}
_CURE = 'Write it as a string, or tabulate it: "Interpolated([x, ...], [density, ...])".'


def from_object(given: Any) -> Prior:
    """Translate a distribution object, or say why it cannot be a prior."""
    library = type(given).__module__.partition(".")[0]
    try:
        if library == "preliz" and getattr(given, "is_frozen", False):
            return _from_preliz(given)
        if library == "scipy" and hasattr(given, "dist"):
            return _from_scipy(given)
        if type(given).__name__ == "dirichlet_frozen":
            return make_prior("Dirichlet", given.alpha.tolist())
    except TypeError:
        raise PriorError("A distribution object needs one number for each argument.") from None
    raise PriorError(
        'A prior is a string such as "Beta(2, 10)", or a frozen SciPy or PreliZ distribution; '
        f"got {type(given).__name__}."
    )


def _from_scipy(frozen: Any) -> Prior:
    name = frozen.dist.name
    names = [*(frozen.dist.shapes or "").replace(",", " ").split(), "loc", "scale"]
    given = {"loc": 0, "scale": 1, **dict(zip(names, frozen.args, strict=False)), **frozen.kwds}
    *shapes, loc, scale = (float(given[each]) for each in names)
    if not scale > 0:
        raise PriorError(f"The scale of scipy.stats.{name} must be positive, not {scale:g}.")
    if name in _SHIFTED:
        return make_prior(*_SHIFTED[name](*shapes, loc, scale))
    if name not in _FROM_ZERO:
        raise PriorError(f"scipy.stats.{name} is not a supported prior. {_CURE}")
    if loc != 0 or (name == "beta" and scale != 1):
        raise PriorError(
            f"scipy.stats.{name} with loc={loc:g}, scale={scale:g} is not supported. "
            f"(SciPy's arguments are {', '.join(names)}; it has no rate.) {_CURE}"
        )
    return make_prior(*_FROM_ZERO[name](*shapes, scale))


def _from_preliz(dist: Any) -> Prior:
    family = type(dist).__name__
    if family == "Truncated":
        return make_prior(family, from_object(dist.dist), float(dist.lower), float(dist.upper))
    if family == "Mixture":
        return make_prior(family, list(dist.weights), [from_object(d) for d in dist.dist])
    if family == "Dirichlet":
        return make_prior(family, dist.alpha.tolist())
    # PreliZ shares PyMC's argument names, and keeps them whichever spelling built the object.
    names = {"TruncatedNormal": ("mu", "sigma", "lower", "upper"), "ChiSquared": ("nu",)}
    if family not in names and family not in FAMILIES:
        raise PriorError(f"preliz.{family} is not a supported prior. {_CURE}")
    arguments = names.get(family) or FAMILIES[family].arguments
    return make_prior(family, *(float(getattr(dist, name)) for name in arguments))

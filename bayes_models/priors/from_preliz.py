"""Priors given as PreliZ distributions, which share PyMC's names for families and arguments."""

from typing import TYPE_CHECKING

from bayes_models.priors.families import FAMILIES, make_prior, unsupported
from bayes_models.priors.prior import Prior

if TYPE_CHECKING:
    from preliz.distributions.distributions import Distribution

#: The arguments of each family that both libraries have. An object holds them all as attributes,
#: whichever parametrisation built it.
_ARGUMENTS = {
    **{name: tuple(family.arguments) for name, family in FAMILIES.items()},
    "TruncatedNormal": ("mu", "sigma", "lower", "upper"),
    "ChiSquared": ("nu",),
}


def from_preliz(given: "Distribution") -> Prior | None:
    """The prior that a PreliZ object stands for. None if it is no distribution with its numbers."""
    import preliz

    if not isinstance(given, preliz.distributions.distributions.Distribution):
        return None
    family = type(given).__name__
    # PreliZ does not count a TruncatedNormal as frozen unless both of its bounds were given.
    one_sided = family == "TruncatedNormal" and given.mu is not None and given.sigma is not None
    if not (given.is_frozen or one_sided):
        return None
    if family == "Truncated":
        return make_prior(family, from_preliz(given.dist), float(given.lower), float(given.upper))
    if family == "Mixture":
        return make_prior(family, list(given.weights), [from_preliz(part) for part in given.dist])
    if family == "Dirichlet":
        return make_prior(family, given.alpha.tolist())
    if family not in _ARGUMENTS:
        raise unsupported(f"preliz.{family}")
    return make_prior(family, *(float(getattr(given, name)) for name in _ARGUMENTS[family]))

"""Priors given as SciPy distributions: frozen ones, and random variables such as ``Normal()``.

SciPy does not export the classes of these objects, so they are typed ``Any`` and told apart by
the names of their classes.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import log
from typing import Any

import numpy as np
import scipy

from bayes_models.errors import PriorError
from bayes_models.priors.distributions import distribution
from bayes_models.priors.families import make_prior, unsupported
from bayes_models.priors.prior import Prior

#: From SciPy's name, shapes, loc and scale to the prior.
_SHIFTED: dict[str, Callable[..., Prior]] = {
    "cauchy": lambda loc, scale: make_prior("Cauchy", loc, scale),
    "laplace": lambda loc, scale: make_prior("Laplace", loc, scale),
    "logistic": lambda loc, scale: make_prior("Logistic", loc, scale),
    "norm": lambda loc, scale: make_prior("Normal", loc, scale),
    "t": lambda df, loc, scale: make_prior("StudentT", df, loc, scale),
    "triang": lambda c, loc, scale: make_prior("Triangular", loc, loc + scale, loc + c * scale),
    "truncnorm": lambda a, b, loc, scale: make_prior(
        "TruncatedNormal", loc, scale, loc + a * scale, loc + b * scale
    ),
    "uniform": lambda loc, scale: make_prior("Uniform", loc, loc + scale),
}
#: The same, for families that PyMC has only with loc = 0.
_FROM_ZERO: dict[str, Callable[..., Prior]] = {
    "beta": lambda a, b, scale: make_prior("Beta", a, b),
    "chi2": lambda df, scale: make_prior("Gamma", df / 2, 0.5 / scale),
    "expon": lambda scale: make_prior("Exponential", 1 / scale),
    "gamma": lambda a, scale: make_prior("Gamma", a, 1 / scale),
    "halfcauchy": lambda scale: make_prior("HalfCauchy", scale),
    "halfnorm": lambda scale: make_prior("HalfNormal", scale),
    "invgamma": lambda a, scale: make_prior("InverseGamma", a, scale),
    "lognorm": lambda s, scale: make_prior("LogNormal", log(scale), s),
    "pareto": lambda b, scale: make_prior("Pareto", b, scale),
    "weibull_min": lambda c, scale: make_prior("Weibull", c, scale),
}
#: The families that ``exp(x)``, ``abs(x)`` or ``1 / x`` can make of a family.
_TRANSFORMED: dict[str, list[Callable[..., Prior]]] = {
    "Normal": [
        lambda mu, sigma: make_prior("LogNormal", mu, sigma),
        lambda mu, sigma: make_prior("HalfNormal", sigma),
    ],
    "Cauchy": [lambda alpha, beta: make_prior("HalfCauchy", beta)],
    "StudentT": [lambda nu, mu, sigma: make_prior("HalfStudentT", nu, sigma)],
    "Gamma": [lambda alpha, beta: make_prior("InverseGamma", alpha, beta)],
}


@dataclass(frozen=True)
class _Frozen:
    """A distribution in the terms of ``scipy.stats.<name>(*shapes, loc, scale)``."""

    name: str
    shapes: tuple[float, ...] = ()
    loc: float = 0.0
    scale: float = 1.0

    def prior(self) -> Prior:
        name, loc, scale = self.name, self.loc, self.scale
        if not scale > 0:
            raise PriorError(f"The scale of scipy.stats.{name} must be positive, not {scale:g}.")
        if name in _SHIFTED:
            return _SHIFTED[name](*self.shapes, loc, scale)
        if name not in _FROM_ZERO:
            raise unsupported(f"scipy.stats.{name}")
        if loc != 0 or (name == "beta" and scale != 1):
            arguments = ", ".join([*_shape_names(getattr(scipy.stats, name)), "loc", "scale"])
            raise unsupported(
                f"scipy.stats.{name} with loc={loc:g}, scale={scale:g} (SciPy's arguments are "
                f"{arguments}; it has no rate)"
            )
        return _FROM_ZERO[name](*self.shapes, scale)


def from_scipy(given: Any) -> Prior | None:
    """The prior that a SciPy object stands for. None if it is no distribution with its numbers."""
    classes = _class_names(given)
    if "rv_frozen" in classes:
        names = [*_shape_names(given.dist), "loc", "scale"]
        values = {"loc": 0, "scale": 1, **dict(zip(names, given.args, strict=False)), **given.kwds}
        *shapes, loc, scale = (float(values[name]) for name in names)
        return _Frozen(given.dist.name, tuple(shapes), loc, scale).prior()
    if "dirichlet_frozen" in classes:
        return make_prior("Dirichlet", given.alpha.tolist())
    if "_ProbabilityDistribution" in classes:
        return _from_random_variable(given)
    return None


def _from_random_variable(variable: Any) -> Prior:
    """The first reading of the variable that has its quantiles.

    SciPy has no public way to ask what a transformed variable is made of, so no reading is taken
    on trust.
    """
    float(variable.median())  # a TypeError for an array of distributions
    for prior in _readings(variable):
        if _same_quantiles(prior, variable):
            return prior
    raise unsupported(f"SciPy's {' '.join(str(variable).split())}")


def _readings(variable: Any) -> Iterator[Prior]:
    classes = _class_names(variable)
    if "Mixture" in classes:
        parts = [_from_random_variable(part) for part in variable.components]
        yield make_prior("Mixture", variable.weights.tolist(), parts)
    elif "TruncatedDistribution" in classes:
        lower, upper = map(float, variable.support())
        yield make_prior("Truncated", _from_random_variable(variable._dist), lower, upper)
    elif classes & {"MonotonicTransformedDistribution", "FoldedDistribution"}:
        inner = _from_random_variable(variable._dist)
        yield from (make(*inner.values) for make in _TRANSFORMED.get(inner.family, []))
    else:
        for frozen in _as_frozen(variable):
            try:
                yield frozen.prior()
            except PriorError:
                continue


def _as_frozen(variable: Any) -> Iterator[_Frozen]:
    """The frozen distributions that a plain, shifted or scaled variable may be."""
    classes = _class_names(variable)
    if "Normal" in classes:
        yield _Frozen("norm", (), float(variable.mu), float(variable.sigma))
    elif "Uniform" in classes:
        yield _Frozen("uniform", (), float(variable.a), float(variable.b - variable.a))
    elif "ShiftedScaledDistribution" in classes:
        loc, scale = float(variable.loc), float(variable.scale)
        for inner in _as_frozen(variable._dist):
            yield replace(inner, loc=loc + scale * inner.loc, scale=abs(scale) * inner.scale)
    else:
        # What `make_distribution` makes keeps the names of its shapes, but not its family.
        for name in (*_SHIFTED, *_FROM_ZERO):
            shapes = _shape_names(getattr(scipy.stats, name))
            if all(hasattr(variable, shape) for shape in shapes):
                yield _Frozen(name, tuple(float(getattr(variable, shape)) for shape in shapes))


def _same_quantiles(prior: Prior, variable: Any) -> bool:
    levels = np.array([0.001, 0.1, 0.3, 0.5, 0.7, 0.9, 0.999])
    with np.errstate(all="ignore"):
        ours, theirs = distribution(prior).ppf(levels), variable.icdf(levels)
        return bool(np.allclose(ours, theirs, rtol=1e-9, atol=1e-7 * (theirs[4] - theirs[2])))


def _shape_names(family: scipy.stats.rv_continuous) -> list[str]:
    return (family.shapes or "").replace(",", " ").split()


def _class_names(given: object) -> set[str]:
    return {each.__name__ for each in type(given).__mro__}

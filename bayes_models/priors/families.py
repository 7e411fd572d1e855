"""The prior families: their arguments, in PyMC's order, and their supports."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from numbers import Real
from typing import Literal

from bayes_models.errors import PriorError, unknown
from bayes_models.priors.prior import Argument, Prior

INF = math.inf
REAL, POSITIVE, UNIT = (-INF, INF), (0.0, INF), (0.0, 1.0)
NOT_SCALAR = ("Dirichlet", "InducedDirichlet", "LKJ", "NormalInverseGamma", "NormalGivenVariance")

type Bounds = tuple[float, float]
#: What an argument may be. A bound may be infinite, and a plural is a list of its singular.
type Kind = Literal["real", "positive", "bound", "prior", "reals", "positives", "priors"]


@dataclass(frozen=True)
class PriorFamily:
    """A family of prior distributions, such as Gamma."""

    arguments: Mapping[str, Kind]
    #: The bounds, or a function of the arguments that checks them together and gives the bounds.
    support: Bounds | Callable[..., Bounds]
    defaults: Mapping[str, float] = field(default_factory=dict)


def _require(holds: bool, need: str) -> None:
    if not holds:
        raise PriorError(need)


def _interval(lower: float, upper: float, c: float | None = None) -> Bounds:
    _require(lower < upper, "lower must be below upper")
    _require(c is None or lower <= c <= upper, "the peak c must lie between lower and upper")
    return lower, upper


def _truncated(dist: Prior, lower: float, upper: float) -> Bounds:
    _require(dist.proper, "an improper prior cannot be truncated; use Uniform(lower, upper)")
    lower, upper = _interval(lower, upper)
    lower, upper = max(lower, dist.support[0]), min(upper, dist.support[1])
    _require(lower < upper, f"{dist} has no mass between these bounds")
    return lower, upper


def _mixture(w: tuple[float, ...], comp_dists: tuple[Prior, ...]) -> Bounds:
    _require(len(w) == len(comp_dists), "give one weight for each component")
    _require(abs(sum(w) - 1) < 1e-6, f"the weights must sum to 1, not {sum(w):g}")
    _require(all(part.proper for part in comp_dists), "every component must be proper")
    return min(p.support[0] for p in comp_dists), max(p.support[1] for p in comp_dists)


def _tabulated(x_points: tuple[float, ...], pdf_points: tuple[float, ...]) -> Bounds:
    _require(len(x_points) == len(pdf_points) > 1, "give two lists of the same length, 2 or more")
    _require(all(a < b for a, b in pairwise(x_points)), "x_points must increase")
    _require(min(pdf_points) >= 0 < max(pdf_points), "pdf_points must be 0 or more, and not all 0")
    mass = [i for i, height in enumerate(pdf_points) if height > 0]
    return x_points[max(mass[0] - 1, 0)], x_points[min(mass[-1] + 1, len(x_points) - 1)]


_SHAPES: dict[str, Kind] = {"alpha": "positive", "beta": "positive"}
_LOCATION: dict[str, Kind] = {"mu": "real", "sigma": "positive"}
_STANDARD = {"mu": 0.0, "sigma": 1.0}
_ENDS: dict[str, Kind] = {"lower": "real", "upper": "real"}

FAMILIES = {
    "Beta": PriorFamily(_SHAPES, UNIT),
    "Cauchy": PriorFamily({"alpha": "real", "beta": "positive"}, REAL),
    "Dirichlet": PriorFamily({"a": "positives"}, UNIT),
    "Exponential": PriorFamily({"lam": "positive"}, POSITIVE),
    "Flat": PriorFamily({}, REAL),
    "Gamma": PriorFamily(_SHAPES, POSITIVE),
    "HalfCauchy": PriorFamily({"beta": "positive"}, POSITIVE),
    "HalfFlat": PriorFamily({}, POSITIVE),
    "HalfNormal": PriorFamily({"sigma": "positive"}, POSITIVE, {"sigma": 1.0}),
    "HalfStudentT": PriorFamily({"nu": "positive", "sigma": "positive"}, POSITIVE, {"sigma": 1.0}),
    # For cutpoints: the shares that they cut from Logistic(mu, s) are Dirichlet(a, ..., a).
    "InducedDirichlet": PriorFamily(
        {"a": "positive", "mu": "real", "s": "positive"}, REAL, {"mu": 0.0, "s": 1.0}
    ),
    "Interpolated": PriorFamily({"x_points": "reals", "pdf_points": "reals"}, _tabulated),
    "InverseGamma": PriorFamily(_SHAPES, POSITIVE),
    "LKJ": PriorFamily({"eta": "positive"}, (-1.0, 1.0)),
    "Laplace": PriorFamily({"mu": "real", "b": "positive"}, REAL),
    "LogNormal": PriorFamily(_LOCATION, POSITIVE, _STANDARD),
    "Logistic": PriorFamily({"mu": "real", "s": "positive"}, REAL, {"mu": 0.0, "s": 1.0}),
    "Mixture": PriorFamily({"w": "positives", "comp_dists": "priors"}, _mixture),
    "Normal": PriorFamily(_LOCATION, REAL, _STANDARD),
    # The second half of NormalInverseGamma: Normal with mean mu and variance sigma2 / kappa.
    "NormalGivenVariance": PriorFamily({"mu": "real", "kappa": "positive"}, REAL),
    "NormalInverseGamma": PriorFamily({"mu": "real", "kappa": "positive", **_SHAPES}, REAL),
    "Pareto": PriorFamily({"alpha": "positive", "m": "positive"}, lambda alpha, m: (m, INF)),
    # Improper, with density proportional to x ** exponent: the priors that have no unit.
    "Power": PriorFamily({"exponent": "real"}, POSITIVE),
    "StudentT": PriorFamily({"nu": "positive", **_LOCATION}, REAL, _STANDARD),
    "Triangular": PriorFamily(
        {**_ENDS, "c": "real"}, _interval, {"lower": 0, "upper": 1, "c": 0.5}
    ),
    "Truncated": PriorFamily(
        {"dist": "prior", "lower": "bound", "upper": "bound"},
        _truncated,
        {"lower": -INF, "upper": INF},
    ),
    "Uniform": PriorFamily(_ENDS, _interval, {"lower": 0.0, "upper": 1.0}),
    "Weibull": PriorFamily(_SHAPES, POSITIVE),
}


def _truncated_normal(*args: object, **kwargs: object) -> Prior:
    bounds = {name: kwargs.pop(name) for name in _ENDS if name in kwargs}
    return make_prior("Truncated", make_prior("Normal", *args[:2], **kwargs), *args[2:], **bounds)


def _chi_squared(*args: object, **kwargs: object) -> Prior:
    (nu,) = _bind_numbers({"nu": "positive"}, args, kwargs)
    return make_prior("Gamma", nu / 2, 0.5)


_SHORTHANDS = {"TruncatedNormal": _truncated_normal, "ChiSquared": _chi_squared}

# PyMC's other spelling of these families, by mean and standard deviation.
_FROM_MOMENTS: dict[str, Callable[[float, float], tuple[float, float]]] = {
    "Beta": lambda m, s: (m * (m * (1 - m) / s**2 - 1), (1 - m) * (m * (1 - m) / s**2 - 1)),
    "Gamma": lambda m, s: (m**2 / s**2, m / s**2),
    "InverseGamma": lambda m, s: (2 + m**2 / s**2, m * (1 + m**2 / s**2)),
}


def make_prior(family: str, /, *args: object, **kwargs: object) -> Prior:
    """Check the arguments of a family and return the prior."""
    if family in _SHORTHANDS:
        return _SHORTHANDS[family](*args, **kwargs)
    if family not in FAMILIES:
        raise PriorError(unknown("prior family", family, sorted([*FAMILIES, *_SHORTHANDS])))
    entry = FAMILIES[family]
    try:
        if family in _FROM_MOMENTS and not args and kwargs.keys() == _LOCATION.keys():
            moments = _bind_numbers(_LOCATION, (), kwargs)
            args, kwargs = _FROM_MOMENTS[family](*moments), {}
        values = _bind(entry, args, kwargs)
        support = entry.support(*values) if callable(entry.support) else entry.support
    except PriorError as error:
        raise PriorError(f"In {family}({', '.join(entry.arguments)}), {error}.") from None
    return Prior(family, tuple(entry.arguments), values, support)


def unsupported(what: str) -> PriorError:
    """The error for another library's distribution that none of these families matches."""
    return PriorError(
        f"{what} is not a supported prior. Write it as a string, or tabulate it: "
        '"Interpolated([x, ...], [density, ...])".'
    )


def _bind_numbers(
    kinds: Mapping[str, Kind], args: Sequence[object], kwargs: Mapping[str, object]
) -> list[float]:
    """`_bind` for arguments that are all single numbers, and belong to no family of ours."""
    return [x for x in _bind(PriorFamily(kinds, REAL), args, kwargs) if isinstance(x, float)]


def _bind(
    entry: PriorFamily, args: Sequence[object], kwargs: Mapping[str, object]
) -> tuple[Argument, ...]:
    """Match arguments to their names as Python would, and check each."""
    _require(len(args) <= len(entry.arguments), f"{len(args)} arguments are too many")
    given = dict(zip(entry.arguments, args, strict=False))
    for name, value in kwargs.items():
        _require(name in entry.arguments, f"there is no argument {name!r}")
        _require(name not in given, f"{name} is given twice")
        given[name] = value
    given = {**entry.defaults, **{k: v for k, v in given.items() if v is not None}}
    for name in entry.arguments:
        _require(name in given, f"{name} is missing")
    return tuple(_checked(name, kind, given[name]) for name, kind in entry.arguments.items())


def _checked(name: str, kind: Kind, value: object) -> Argument:
    if kind == "prior":
        return _scalar_prior(name, value)
    if kind in ("real", "positive", "bound"):
        return _number(name, kind, value)
    items = value if isinstance(value, list | tuple) else [value]
    _require(len(items) > 0, f"{name} is empty")
    if kind == "priors":
        return tuple(_scalar_prior(name, item) for item in items)
    return tuple(_number(name, "real" if kind == "reals" else "positive", item) for item in items)


def _scalar_prior(name: str, value: object) -> Prior:
    if not isinstance(value, Prior) or value.family in NOT_SCALAR:
        raise PriorError(f"{name} must be a distribution of one number, such as Normal(0, 1)")
    return value


def _number(name: str, kind: Kind, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or math.isnan(value):
        raise PriorError(f"{name} must be a number, not {value!r}")
    number = float(value)
    _require(kind == "bound" or math.isfinite(number), f"{name} must be finite")
    _require(kind != "positive" or number > 0, f"{name} must be positive, not {number:g}")
    return number

"""What can be said of a prior without PyMC: its structure, its numbers and its peaks.

Priors with the same structure share compiled code, to which their numbers are passed as data.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayes_models.priors import Prior

_LOCATED = ("Normal", "StudentT", "Cauchy", "Laplace", "Logistic")


def bounds_kind(prior: Prior) -> str:
    """Which change of variables maps the real line to the prior's support."""
    lower, upper = prior.support
    if lower == 0 and upper in (1, math.inf):
        return "unit" if upper == 1 else "positive"
    return "lower" * math.isfinite(lower) + "upper" * math.isfinite(upper) or "real"


def parts_of(prior: Prior) -> Sequence[Prior]:
    """The priors inside a mixture or a truncation."""
    if prior.family == "Mixture":
        return prior["comp_dists"]
    return [prior["dist"]] if prior.family == "Truncated" else []


def structure_of(prior: Prior) -> str:
    """The families in a prior, and its kind of bounds."""
    return f"{prior.family}:{bounds_kind(prior)}({','.join(map(structure_of, parts_of(prior)))})"


def numbers_of(prior: Prior) -> dict[str, ArrayLike]:
    """Its arguments by name, its bounds as "from" and "to", and its parts' under "0.", "1."..."""
    plain = [name for name in prior.names if name not in ("dist", "comp_dists")]
    numbers = {name: prior[name] for name in plain}
    numbers["from"], numbers["to"] = prior.support
    for i, part in enumerate(parts_of(prior)):
        numbers |= {f"{i}.{name}": value for name, value in numbers_of(part).items()}
    return numbers


def is_rough(prior: Prior) -> bool:
    """Whether the density may have several peaks, kinks or jumps."""
    return prior.family in ("Mixture", "Interpolated") or any(map(is_rough, parts_of(prior)))


def peaks(prior: Prior, *, inside: bool = False) -> list[float]:
    """Values where the prior could raise a mode of its own. They only guide a search."""
    v: Any = prior.values
    if prior.family == "Interpolated":
        x, height = np.array(v[0]), np.pad(v[1], 1)
        tops = (height[1:-1] > height[:-2]) & (height[1:-1] >= height[2:])
        found = list(x[tops][np.argsort(-height[1:-1][tops])][:16])
    elif parts_of(prior):
        inside |= prior.family == "Mixture"
        found = [peak for part in parts_of(prior) for peak in peaks(part, inside=inside)]
    elif prior.family in _LOCATED:
        found = [v[-2]]
    elif not inside:
        found = []
    else:
        typical = {
            "Beta": lambda: v[0] / (v[0] + v[1]),
            "Exponential": lambda: 1 / v[0],
            "Gamma": lambda: v[0] / v[1],
            "InverseGamma": lambda: v[1] / v[0],
            "LogNormal": lambda: math.exp(v[0]),
            "Pareto": lambda: v[1] * 2 ** (1 / v[0]),
            "Uniform": lambda: (v[0] + v[1]) / 2,
        }
        found = [typical.get(prior.family, lambda: v[-1])()]
    return [peak for peak in found if prior.support[0] < peak < prior.support[1]]


def typical_value(prior: Prior) -> float:
    """A value well inside the prior's mass, if it has such a place."""
    return next(iter(peaks(prior, inside=True)), 0.0) if prior.proper else 0.0


def position_of(prior: Prior, value: float) -> float:
    """The point of the real line that `priors.transform` maps to a value; 0 if there is none."""
    lower, upper = prior.support
    if not lower < value < upper:
        return 0.0
    if bounds_kind(prior) == "real":
        return value
    gaps = [math.log(gap) for gap in (value - lower, upper - value) if gap < math.inf]
    return gaps[0] - gaps[1] if len(gaps) == 2 else gaps[0]

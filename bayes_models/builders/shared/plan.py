"""A problem as a structure, which is compiled, and numbers, which are passed in."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_models.builders import Statistics
from bayes_models.inputs.rows import BY, Array
from bayes_models.priors import Prior
from bayes_models.problem import Problem

COMPOUND = ("Mixture", "Truncated", "Interpolated")
_LOCATED = ("Normal", "StudentT", "Cauchy", "Laplace", "Logistic")


@dataclass(frozen=True)
class Block:
    """Parameters that are one PyMC variable: a vector of coefficients, or any other alone."""

    key: str
    names: tuple[str, ...]
    prior: Prior
    vector: bool = False


@dataclass(frozen=True)
class Plan:
    """Problems with equal ``structure`` share compiled code, whatever their ``numbers``."""

    problem: Problem
    blocks: tuple[Block, ...]
    numbers: dict[str, Array]
    structure: str

    def block_of(self, name: str) -> Block:
        """The block that holds a parameter."""
        return next(block for block in self.blocks if name in block.names)


def statistics_of(problem: Problem) -> Statistics:
    """The builder's reduction of the rows, computed once."""
    if "statistics" not in problem.reduced:
        builder, rows = problem.spec.builder, problem.rows
        if hasattr(builder, "statistics"):
            problem.reduced["statistics"] = builder.statistics(rows)
        else:
            problem.reduced["statistics"] = {n: v for n, v in rows.values.items() if n != BY}
    return problem.reduced["statistics"]


def make_plan(problem: Problem, *, vectors: bool = True) -> Plan:
    """Without ``vectors``, each regression coefficient is a variable of its own."""
    design = getattr(problem.rows, "design", None)
    columns = design.main.fixed.columns if design else ()
    slopes = columns[design.main.has_intercept :] if design else ()
    families: dict[str, list[str]] = {}
    blocks: list[Block] = []
    for name in sorted(problem.priors, key=_order(problem)):
        prior = problem.priors[name]
        if vectors and name in slopes and prior.family not in COMPOUND:
            families.setdefault(_shape(prior), []).append(name)
        else:
            blocks.append(Block(f"prior{len(blocks)}", (name,), prior))
    for _, names in sorted(families.items()):
        blocks.append(Block(f"prior{len(blocks)}", tuple(names), problem.priors[names[0]], True))

    numbers = dict(statistics_of(problem))
    for block in blocks:
        each = [_numbers(block.key, problem.priors[name]) for name in block.names]
        numbers |= {k: [one[k] for one in each] for k in each[0]} if block.vector else each[0]
        if block.vector:
            numbers[f"{block.key}.columns"] = np.array([columns.index(n) for n in block.names])
    for name, parameter in problem.parameters.items():
        if parameter.levels and name in problem.priors:
            numbers[f"{name}.levels"] = np.zeros(len(parameter.levels))
    numbers = {name: as_input(value) for name, value in numbers.items()}

    def role(block: Block) -> object:
        name = block.names[0]
        if block.vector or name in problem.spec.parameters:
            return block.vector or name
        return columns.index(name) if name in columns else "group"

    structure = [
        [(role(block), _shape(block.prior)) for block in blocks],
        [(name, value.ndim, value.dtype.kind) for name, value in numbers.items()],
        [(name, p.support, p.per) for name, p in problem.spec.parameters.items()],
        [problem.parameters[name].role for name in problem.spec.parameters],
        design and (design.main.has_intercept, design.main.prior_at is None),
    ]
    return Plan(problem, tuple(blocks), numbers, repr(structure))


def as_input(value: Any) -> Array:
    """Contiguous float64; int64 only for an integer array, which may be an index."""
    array = np.asarray(value)
    index = array.dtype.kind in "iu" and array.ndim > 0
    return np.asarray(array, np.int64 if index else np.float64, order="C")


def _order(problem: Problem) -> Any:
    position = {name: i for i, name in enumerate([*problem.priors, *problem.parameters])}
    return position.__getitem__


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


def _shape(prior: Prior) -> str:
    return f"{prior.family}:{bounds_kind(prior)}({','.join(map(_shape, parts_of(prior)))})"


def _numbers(key: str, prior: Prior) -> dict[str, Any]:
    numbers: dict[str, Any] = {
        f"{key}.{name}": value
        for name, value in zip(prior.names, prior.values, strict=True)
        if name not in ("dist", "comp_dists")
    }
    numbers[f"{key}.from"], numbers[f"{key}.to"] = prior.support
    numbers[f"{key}.centre"], numbers[f"{key}.precision"] = _normal_approximation(prior)
    for i, part in enumerate(parts_of(prior)):
        numbers |= _numbers(f"{key}.{i}", part)
    return numbers


def _normal_approximation(prior: Prior) -> tuple[float, float]:
    """Centre and precision. Heavier tails give way to the data, so they count as flat."""
    return (prior["mu"], prior["sigma"] ** -2) if prior.family == "Normal" else (0.0, 0.0)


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

"""The way back from a transformed outcome, such as ``log(y)``, to the column it was made from."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayes_models.errors import DataError
from bayes_models.formula.aliases import aliased_column
from bayes_models.formula.design import design_of
from bayes_models.inputs.columns import Column
from bayes_models.inputs.rows import Array
from bayes_models.outcomes import outcome_of
from bayes_models.problem import Problem

_UNCHANGED = ("I", "_number")
_STANDARDISING = ("center", "scale", "standardize")


@dataclass(frozen=True)
class _Step:
    """One monotone function, with its inverse and the log of the size of its derivative."""

    forward: Callable[[Array], Array]
    inverse: Callable[[Array], Array]
    log_slope: Callable[[Array], Array]
    #: "line", "power", "log", or "pole" if its inverse is infinite or undefined at some value.
    shape: str


@dataclass(frozen=True)
class Transform:
    """A monotone function of one column."""

    column: str
    #: The innermost first.
    steps: tuple[_Step, ...]

    def has(self, shape: str) -> bool:
        """Whether some step is of this `_Step.shape`."""
        return any(step.shape == shape for step in self.steps)

    @property
    def is_line(self) -> bool:
        """Whether it only shifts and rescales."""
        return all(step.shape == "line" for step in self.steps)

    def inverse(self, transformed: Array) -> Array:
        """The column's values."""
        for step in reversed(self.steps):
            transformed = step.inverse(transformed)
        return transformed

    def log_jacobian(self, transformed: Array) -> Array:
        """Added to a log density of the transformed outcome, it gives that of the column."""
        total = np.zeros(transformed.shape)
        for step in reversed(self.steps):
            transformed = step.inverse(transformed)
            with np.errstate(divide="ignore"):
                total += step.log_slope(transformed)
        return total


def transform_of(problem: Problem) -> Transform | None:
    """None if the outcome is a column as it stands, or a function of it that cannot be undone."""
    design = problem.design
    if design is None or design.formula.outcome.is_column:
        return None
    if outcome_of(problem.spec).categories(problem.rows) is not None:
        return None
    column, *others = design.formula.outcome.columns
    node = ast.parse(design.formula.outcome.code, mode="eval").body
    standardised = isinstance(node, ast.Call) and ast.unparse(node.func) in _STANDARDISING
    steps = _steps(node.args[0] if isinstance(node, ast.Call) and standardised else node)
    if others or steps is None or (standardised and column not in design.frame):
        return None
    if standardised:
        before, after = design.frame[column].to_numpy(float), problem.rows[problem.spec.outcome]
        for step in steps:
            before = step.forward(before)
        scale = after.std() / before.std()
        steps.append(_line(after.mean() - scale * before.mean(), scale))
    return Transform(column, tuple(steps))


def required_transform(problem: Problem) -> Transform | None:
    """As `transform_of`, but a transform that cannot be undone is refused."""
    design, transform = problem.design, transform_of(problem)
    if design is not None and not design.formula.outcome.is_column and transform is None:
        raise DataError(
            f"The outcome {design.formula.outcome.label} cannot be undone: that needs one column, "
            "under logs, roots and arithmetic with numbers. Leave out scale=, or transform the "
            "draws yourself."
        )
    return transform


def log_jacobians(problem: Problem) -> Array:
    """What turns each row's log likelihood into that of the untransformed column."""
    transform, outcome, rows = required_transform(problem), outcome_of(problem.spec), problem.rows
    if transform is None or outcome.discrete:
        return np.zeros(rows.count)
    # A censored row, or the zero of a hurdle, has a probability, which no transform changes.
    y = rows[outcome.name]
    has_density = ~outcome.censored(rows) & ~((y == 0) & outcome.has_own_zeros)
    terms = np.where(has_density, transform.log_jacobian(y), 0.0)
    Column(transform.column, pd.Series(transform.inverse(y), design_of(rows).frame.index)).refuse(
        ~np.isfinite(terms),
        f"where {rows.columns[outcome.name]} has an infinite slope, so the model gives it no "
        "density. Add a small number to the column inside the transform.",
    )
    return terms


def untransformed(problems: Sequence[Problem]) -> list[Problem]:
    """Each with its outcome on its own scale. Those that differ only by rounding become equal."""
    found: list[Problem] = []
    for problem in problems:
        name, transform = problem.spec.outcome, transform_of(problem)
        y = transform.inverse(problem.rows[name]) if transform else problem.rows[name]
        first = found[0].rows[found[0].spec.outcome] if found else y
        if len(y) == len(first) and np.allclose(y, first, 1e-10, 1e-12 * np.abs(first).max()):
            y = first
        found.append(
            problem.with_rows(replace(problem.rows, values={**problem.rows.values, name: y}))
        )
    return found


def _line(shift: float, scale: float) -> _Step:
    return _Step(
        lambda y: shift + scale * y,
        lambda z: (z - shift) / scale,
        lambda y: np.full(y.shape, np.log(abs(scale))),
        "line",
    )


def _power(exponent: float) -> _Step:
    """A root is undone by a power of the absolute value, as a square root is by squaring."""
    return _Step(
        lambda y: y**exponent,
        lambda z: (z if exponent == -1 else np.abs(z)) ** (1 / exponent),
        lambda y: np.log(abs(exponent)) + (exponent - 1) * np.log(np.abs(y)),
        "power" if exponent > 0 else "pole",
    )


_LOG = _Step(np.log, np.exp, lambda y: -np.log(y), "log")
_FUNCTIONS = {
    "log": [_LOG],
    "log2": [_LOG, _line(0, 1 / np.log(2))],
    "log10": [_LOG, _line(0, 1 / np.log(10))],
    "log1p": [_Step(np.log1p, np.expm1, lambda y: -np.log1p(y), "log")],
    "sqrt": [_power(0.5)],
    **{name: [] for name in _UNCHANGED},
}


def _steps(node: ast.expr) -> list[_Step] | None:
    """From the column outwards; None if some operation has no inverse."""
    own: list[_Step] | None
    match node:
        case ast.Name(id=name) if aliased_column(name) is not None:
            return []
        case ast.Call(args=[inner]):
            own = _FUNCTIONS.get(ast.unparse(node.func).removeprefix("np."))
        case ast.UnaryOp(operand=inner):
            own = [_line(0, -1)] if isinstance(node.op, ast.USub) else []
        case ast.BinOp(left=inner) if (number := _constant(node.right)) is not None:
            own = _with_number(node.op, number, number_first=False)
        case ast.BinOp(right=inner) if (number := _constant(node.left)) is not None:
            own = _with_number(node.op, number, number_first=True)
        case _:
            return None
    before = _steps(inner)
    return None if own is None or before is None else [*before, *own]


def _with_number(operator: ast.operator, number: float, number_first: bool) -> list[_Step] | None:
    match operator:
        case ast.Add():
            return [_line(number, 1)]
        case ast.Sub():
            return [_line(number, -1) if number_first else _line(-number, 1)]
        case ast.Mult() if number:
            return [_line(0, number)]
        case ast.Div() if number:
            return [_power(-1), _line(0, number)] if number_first else [_line(0, 1 / number)]
        # A whole power may have lost the column's sign.
        case ast.Pow() if not number_first and (number % 1 or number == -1):
            return [_power(number)]
    return None


def _constant(node: ast.expr) -> float | None:
    """The value of a number, its negative, or a fraction such as 1 / 3."""
    match node:
        case ast.Constant(value=int() | float() as value):
            return float(value)
        case ast.UnaryOp(op=ast.USub()) if (number := _constant(node.operand)) is not None:
            return -number
        case ast.BinOp(op=ast.Div()):
            above, below = _constant(node.left), _constant(node.right)
            return above / below if above is not None and below else None
    return None

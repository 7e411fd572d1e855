"""Read a call such as ``s(x, k=20, by=g)`` from one summand of a formula."""

import ast
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from bayes_models.errors import DataError, unknown
from bayes_models.formula.aliases import as_written, with_aliases
from bayes_models.formula.expressions import Expression, read_expression
from bayes_models.inputs.rows import Array

SMALLEST_K, LARGEST_K = 3, 200
#: What to write for the arguments of mgcv and brms.
_INSTEAD = {
    "bs": "The basis is a cubic spline. For a cyclic one give period=, for groups write (1 | g).",
    "df": "Give the size of the basis as k=.",
    "m": "Give the size of the basis as k=.",
    "period": "For a curve that repeats itself, write s(x, period=12).",
}


@dataclass(frozen=True)
class SmoothCall:
    """The vetted arguments."""

    function: str
    x: Expression
    by: Expression | None
    period: float | None
    #: None if it is left to the data.
    k: int | None = field(compare=False)
    #: As the formula has it, with `aliases` for the columns; and so x and ``by`` as fixed terms.
    source: str = field(compare=False)
    x_as_term: str = field(compare=False)
    by_as_term: str = field(compare=False)

    @property
    def text(self) -> str:
        """As the user would write it."""
        return as_written(self.source)

    @property
    def name(self) -> str:
        """What its parameters are named after. That does not change with k."""
        period = f", period={self.period:g}" if self.period else ""
        return f"{self.function}({self.x.label}{period})"

    @property
    def factors(self) -> tuple[Expression, ...]:
        """x, and any ``by``."""
        return (self.x,) if self.by is None else (self.x, self.by)

    def places(self, x: Array) -> Array:
        """x, or with a period the share of it that has gone by since the least x."""
        return x if self.period is None else np.round((x - x.min()) / self.period % 1, 9) % 1

    def is_like(self, other: SmoothCall) -> bool:
        """Whether the two would give their parameters the same names."""
        return (self.name, self.by) == (other.name, other.by)


def with_sizes(formula: str, sizes: Mapping[tuple[int, SmoothCall], int]) -> str:
    """A formula's text, with ``k=`` added to some calls, each known by its side's position."""
    sides = [each for each in with_aliases(formula).split(";") if each.strip()]
    for (side, call), k in sizes.items():
        before, after = re.split(rf"(?<![\w.]){re.escape(call.source)}", sides[side])
        sides[side] = f"{before}{call.source[:-1].rstrip(', ')}, k={k}){after}"
    return as_written(";".join(sides))


def read_call(summand: str, function: str, arguments: tuple[str, ...]) -> SmoothCall | None:
    """None if the summand is no call of ``function``, which takes x and these named arguments."""
    call = _as_call(summand) if summand.startswith(function) else None
    if call is None or ast.unparse(call.func) != function:
        return None
    if len(call.args) != 1:
        raise DataError(
            f"Cannot read {summand}: {function}() is a curve in one variable, and takes the rest "
            f"by name. Write {function}(x) + {function}(z), {function}(x, by=g) or "
            f"{function}(x, k=20)."
        )
    given = {str(each.arg): each.value for each in call.keywords}
    for name in given:
        if name not in arguments:
            cure = _INSTEAD.get(name, "")
            raise DataError(f"In {summand}: {unknown('argument', name, arguments)} {cure}".strip())
    if len(given) < len(call.keywords):
        raise DataError(f"{summand} has an argument twice. Leave one out.")
    (x,), by = call.args, given.get("by")
    return SmoothCall(
        function,
        read_expression(x_as_term := _as_term(x)),
        by=None if by is None else _category(by, summand),
        period=_period(given["period"], summand) if "period" in given else None,
        k=_size(given["k"], summand) if "k" in given else None,
        source=summand,
        x_as_term=x_as_term,
        by_as_term="" if by is None else ast.unparse(by),
    )


def _as_call(summand: str) -> ast.Call | None:
    try:
        tree = ast.parse(summand, mode="eval").body
    except SyntaxError:
        return None
    return tree if isinstance(tree, ast.Call) else None


def _as_term(node: ast.expr) -> str:
    text = ast.unparse(node)
    return text if isinstance(node, ast.Name | ast.Call) else f"I({text})"


def _category(node: ast.expr, summand: str) -> Expression:
    by = read_expression(ast.unparse(node)) if isinstance(node, ast.Name | ast.Call) else None
    if by is None or not (by.coded or by).is_column:
        raise DataError(f"In {summand}, by= names one column, without quotes: by=g or by=C(g).")
    return by


def _size(node: ast.expr, summand: str) -> int:
    k = _number(node)
    if not (SMALLEST_K <= k <= LARGEST_K and k.is_integer()):
        raise DataError(
            f"In {summand}, k is the size of the basis. Give a whole number from {SMALLEST_K} to "
            f"{LARGEST_K}, or leave it out."
        )
    return int(k)


def _period(node: ast.expr, summand: str) -> float:
    period = _number(node)
    if not 0 < period < math.inf:
        raise DataError(
            f"In {summand}, period must be a number above zero, in the unit of x: 12 for months, "
            "or for dates a number of days, as 365.25."
        )
    return period


def _number(node: ast.expr) -> float:
    """The value of a number, or of a product or quotient such as ``2 * np.pi``; else nan."""
    match node:
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            return float(min(value, math.inf if isinstance(value, float) else 2**1000))
        case ast.Attribute(value=ast.Name(id="np"), attr="pi"):
            return math.pi
        case ast.BinOp(left, ast.Mult(), right):
            return _number(left) * _number(right)
        case ast.BinOp(left, ast.Div(), right):
            return _number(left) / (_number(right) or math.nan)
    return math.nan

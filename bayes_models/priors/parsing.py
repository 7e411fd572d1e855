"""Read a prior from text, with Python's parser and without evaluating anything."""

import ast
import math
from typing import Any

from bayes_models.errors import PriorError
from bayes_models.priors.families import make_prior
from bayes_models.priors.foreign import from_object
from bayes_models.priors.prior import Prior

LONGEST = 1_000_000
_FORM = 'Write a family and plain numbers, such as "Beta(2, 10)".'


def as_prior(given: object) -> Prior:
    """The prior that a string, or a frozen SciPy or PreliZ distribution, stands for."""
    if isinstance(given, Prior):
        return given
    if not isinstance(given, str):
        return from_object(given)
    if len(given) > LONGEST:
        raise PriorError(f"A prior can be at most {LONGEST:,} characters long.")
    try:
        prior = _read(ast.parse(given.strip(), mode="eval").body)
    except PriorError:
        raise
    except (SyntaxError, ValueError, TypeError, ArithmeticError, RecursionError, MemoryError):
        prior = None
    if not isinstance(prior, Prior):
        raise PriorError(f"Cannot read {given[:200]!r}. {_FORM}")
    return prior


def _read(node: ast.expr) -> Any:
    match node:
        case ast.Constant(value=None):
            return None
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            return float(value)
        case ast.Name(id="inf"):
            return math.inf
        case ast.UnaryOp(op=ast.USub()):
            return -_read(node.operand)
        case ast.UnaryOp(op=ast.UAdd()):
            return +_read(node.operand)
        case ast.BinOp(op=ast.Div()):
            return _read(node.left) / _read(node.right)
        case ast.List() | ast.Tuple():
            return [_read(item) for item in node.elts]
        case ast.Call(func=ast.Name(id=family) | ast.Attribute(ast.Name(id="pm"), family)):
            keywords = {str(keyword.arg): _read(keyword.value) for keyword in node.keywords}
            return make_prior(family, *map(_read, node.args), **keywords)
    raise ValueError

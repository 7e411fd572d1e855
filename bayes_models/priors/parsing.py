"""Read a prior from text, with Python's parser and without evaluating anything."""

import ast
import math

from bayes_models.errors import PriorError
from bayes_models.priors.families import make_prior
from bayes_models.priors.from_preliz import from_preliz
from bayes_models.priors.from_scipy import from_scipy
from bayes_models.priors.prior import Prior

LONGEST = 1_000_000
_TRANSLATORS = {"scipy": from_scipy, "preliz": from_preliz}
_FORM = 'Write a family and plain numbers, such as "Beta(2, 10)".'


def as_prior(given: object) -> Prior:
    """The prior that a string, or a SciPy or PreliZ distribution, stands for."""
    if isinstance(given, Prior):
        return given
    if not isinstance(given, str):
        return _from_object(given)
    if len(given) > LONGEST:
        raise PriorError(f"A prior can be at most {LONGEST:,} characters long.")
    try:
        prior = _read(ast.parse(given.strip(), mode="eval").body)
    except PriorError:
        raise
    except SyntaxError, ValueError, TypeError, ArithmeticError, RecursionError, MemoryError:
        prior = None
    if not isinstance(prior, Prior):
        raise PriorError(f"Cannot read {given[:200]!r}. {_FORM}")
    return prior


def _from_object(given: object) -> Prior:
    library = type(given).__module__.partition(".")[0]
    try:
        prior = _TRANSLATORS[library](given) if library in _TRANSLATORS else None
    except TypeError:
        raise PriorError("A distribution object needs one number for each argument.") from None
    if prior is None:
        raise PriorError(
            'A prior is a string such as "Beta(2, 10)", or a SciPy or PreliZ distribution with '
            f"all of its arguments; got {type(given).__name__}."
        )
    return prior


def _number(node: ast.expr) -> float:
    if not isinstance(value := _read(node), float):
        raise ValueError
    return value


def _read(node: ast.expr) -> object:
    """A number, None, a list or a prior. Any other expression is a ValueError."""
    match node:
        case ast.Constant(value=None):
            return None
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            return float(value)
        case ast.Name(id="inf"):
            return math.inf
        case ast.UnaryOp(op=ast.USub()):
            return -_number(node.operand)
        case ast.UnaryOp(op=ast.UAdd()):
            return _number(node.operand)
        case ast.BinOp(op=ast.Div()):
            return _number(node.left) / _number(node.right)
        case ast.List() | ast.Tuple():
            return [_read(item) for item in node.elts]
        case ast.Call(func=ast.Name(id=family) | ast.Attribute(ast.Name(id="pm"), family)):
            keywords = {str(keyword.arg): _read(keyword.value) for keyword in node.keywords}
            return make_prior(family, *map(_read, node.args), **keywords)
    raise ValueError

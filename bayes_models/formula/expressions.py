"""One factor of a term, such as ``x``, ``log(dose)`` or ``I((x > 3) + (z > 3))``.

formulaic runs a factor as Python. So Python's own parser reads it first, and anything but
arithmetic on columns and the listed transforms is refused.
"""

import ast
from collections import Counter
from dataclasses import dataclass
from typing import NoReturn

import pandas as pd

from bayes_models.errors import DataError, unknown
from bayes_models.formula.aliases import alias, aliased_column, as_label
from bayes_models.formula.transforms import (
    BASES,
    CONTRASTS,
    ELEMENTWISE,
    INSTEAD,
    STATEFUL,
    TRANSFORMS,
)

_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.Mod, ast.FloorDiv)
_COMPARISONS = (ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE)
#: These are no transforms but whole terms: see `terms.smooth`.
_SMOOTHS = ("s", "gp")
_OF_ONE_ARGUMENT = (*ELEMENTWISE, *(f"np.{name}" for name in ELEMENTWISE), "I", "center")


@dataclass(frozen=True)
class Expression:
    """A vetted factor."""

    #: How a summary spells it.
    label: str
    #: What formulaic evaluates, with `aliases` for the columns.
    code: str
    columns: tuple[str, ...]
    #: In ``C(x)``, the ``x``.
    coded: Expression | None = None
    #: How many columns a basis makes of it.
    width: int = 1
    #: Whether a row's value depends on the other fitted rows, as in ``center(x)``.
    stateful: bool = False
    #: The columns in which it is a step function.
    steps: tuple[str, ...] = ()
    #: Each column that it tests against a constant, with the constant: ``arm == "new"``.
    equalities: tuple[tuple[str, object], ...] = ()

    @property
    def is_column(self) -> bool:
        """Whether it is a column as it stands."""
        return aliased_column(self.code) is not None

    @property
    def categorical(self) -> bool:
        """Whether it is wrapped in ``C()``."""
        return self.coded is not None

    def is_category(self, frame: pd.DataFrame) -> bool:
        """Whether it has a column for each level, in a typed frame."""
        return self.categorical or (self.is_column and frame[self.columns[0]].dtype.kind == "O")


def read_expression(text: str) -> Expression:
    """Vet an expression in which aliases stand for the columns."""
    text = text.strip()
    if text.isidentifier() and aliased_column(text) is None:
        text = alias(text)  # a word such as "in", which on its own can only be a column
    return _expression(ast.parse(text, mode="eval").body)


def _expression(tree: ast.expr) -> Expression:
    source, columns = ast.unparse(tree), _columns(tree)
    code = ast.unparse(_Vetting(source).value(tree))
    if not columns:
        raise DataError(f"The term {source} uses no column.")
    nodes = list(ast.walk(tree))
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    coded = tree.args[0] if isinstance(tree, ast.Call) and _name(tree) == "C" else None
    if sum(_name(call) == "C" for call in calls) > (coded is not None):
        raise DataError(f"In {source}, C() must be the outermost function.")
    return Expression(
        as_label(source),
        code,
        columns,
        coded=None if coded is None else _expression(coded),
        width=max([1, *(_width(call) for call in calls if _name(call) in BASES)]),
        stateful=any(_name(call) in STATEFUL for call in calls),
        steps=tuple(name for node in nodes if _is_step(node) for name in _columns(node)),
        equalities=tuple(pair for node in nodes if (pair := _equality(node))),
    )


class _Vetting:
    """Rebuilds an expression from the allowed parts, with comparisons counting as 0 or 1."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.stateful_calls: Counter[str] = Counter()

    def value(self, node: ast.expr) -> ast.expr:
        match node:
            case ast.Name(id=name) if aliased_column(name) is not None:
                return node
            case ast.Constant() | ast.Attribute(value=ast.Name(id="np"), attr="pi"):
                return node
            case ast.Call():
                return self.call(node)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd()):
                return ast.UnaryOp(node.op, self.number(node.operand))
            case ast.BinOp(op=ast.BitXor()):
                raise DataError(f"Write a power with **: {_inside_i(node, self.source)}.")
            case ast.BinOp(op=ast.BitAnd() | ast.BitOr()):
                left, right = (_call("_truth", self.value(x)) for x in (node.left, node.right))
                return ast.BinOp(left, node.op, right)
            # Python would work out 9**9**9 in full.
            case ast.BinOp(op=ast.Pow()) if not _columns(node):
                self.refuse()
            case ast.BinOp() if isinstance(node.op, _ARITHMETIC):
                return ast.BinOp(self.number(node.left), node.op, self.number(node.right))
            case ast.Compare(ops=[operator]) if isinstance(operator, _COMPARISONS):
                return ast.Compare(self.value(node.left), node.ops, [self.value(*node.comparators)])
            case ast.BoolOp() | ast.Compare():
                raise DataError(
                    f"In {self.source}, put each comparison in brackets, and join them with & for "
                    "'and' or | for 'or': I((x > 1) & (x < 3))."
                )
        self.refuse()

    def number(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.Constant) and not isinstance(node.value, int | float):
            self.refuse()
        return _call("_number", self.value(node)) if _columns(node) else self.value(node)

    def call(self, node: ast.Call) -> ast.expr:
        name = _name(node)
        if name in _SMOOTHS:
            raise DataError(
                f"Add {ast.unparse(node)} on its own, not in an interaction or another term. For a "
                f"curve at each level of a category, write {name}(x, by=g)."
            )
        if name in INSTEAD:
            raise DataError(f"A formula has no {name}(). {INSTEAD[name]}")
        if name not in (*TRANSFORMS, *_OF_ONE_ARGUMENT):
            raise DataError(f"In the formula: {unknown('transform', name, TRANSFORMS, 20, 1)}")
        if not node.args or (name in _OF_ONE_ARGUMENT and len(node.args + node.keywords) > 1):
            raise DataError(f"In {self.source}, {name}() takes one column or expression.")
        first, *others = node.args
        argument = self.value(first) if name in ("C", "I") else self.number(first)
        if name in STATEFUL:
            # formulaic keeps the state of only one of two calls that read the same.
            if earlier := self.stateful_calls[ast.unparse(node)]:
                argument = _call("_repeated", argument, ast.Constant(earlier))
            self.stateful_calls[ast.unparse(node)] += 1
        for setting in [*others, *(keyword.value for keyword in node.keywords)]:
            self.setting(setting, name)
        if any(each.arg is None or each.arg.startswith("_") for each in node.keywords):
            self.refuse()
        return ast.Call(node.func, [argument, *others], node.keywords)

    def setting(self, node: ast.expr, function: str) -> None:
        """Any argument but the first is a constant, a list of constants, or a contrast."""
        if _columns(node) and function == "C":
            raise DataError(
                f"In {self.source}, {_columns(node)[0]} is not a contrast that C() has. Those are "
                f"{', '.join(CONTRASTS)}; give levels as numbers or quoted text."
            )
        if _columns(node):
            raise DataError(
                f"In {self.source}, only the first argument of {function}() may use a column. "
                "Give the others as numbers or quoted text, or write a term for each column."
            )
        if isinstance(node, ast.List | ast.Tuple):
            parts = node.elts
        elif isinstance(node, ast.Call) and _name(node) in CONTRASTS:
            parts = [*node.args, *(keyword.value for keyword in node.keywords)]
        else:
            parts = []
            if ast.unparse(node) not in CONTRASTS:
                self.value(node)
        for part in parts:
            self.setting(part, function)

    def refuse(self) -> NoReturn:
        raise DataError(
            f"The term {self.source} is not allowed: a formula holds columns, numbers, arithmetic "
            f"on columns and the transforms {', '.join(TRANSFORMS)}. Put a name with spaces in "
            "`back quotes`."
        )


def _inside_i(node: ast.expr, source: str) -> str:
    """The whole expression, as it should have been written."""
    mended = source.replace("^", "**")
    return f"I({mended})" if source == ast.unparse(node) else mended


def _call(function: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(function), list(arguments), [])


def _name(call: ast.Call) -> str:
    return ast.unparse(call.func)


def _columns(tree: ast.AST) -> tuple[str, ...]:
    """In the order in which they are written."""
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    found = (aliased_column(node.id) for node in sorted(names, key=lambda node: node.col_offset))
    return tuple(dict.fromkeys(name for name in found if name is not None))


def _width(basis: ast.Call) -> int:
    width = 1
    for size in [*basis.args[1:], *(k.value for k in basis.keywords if k.arg in ("df", "degree"))]:
        if not (isinstance(size, ast.Constant) and isinstance(size.value, int)):
            raise DataError(
                f"In {ast.unparse(basis)}, give df and degree as whole numbers, the rest by name."
            )
        width = max(width, size.value)
    return width


def _is_step(node: ast.AST) -> bool:
    match node:
        case ast.Compare() | ast.BinOp(op=ast.Mod() | ast.FloorDiv() | ast.BitAnd() | ast.BitOr()):
            return True
        case ast.Call() if _name(node) == "bs":
            return any(k.arg == "degree" and ast.unparse(k.value) == "0" for k in node.keywords)
    return isinstance(node, ast.Call) and _name(node) == "C"


def _equality(node: ast.AST) -> tuple[str, object] | None:
    match node:
        case ast.Compare(
            ast.Name(id=name), [ast.Eq() | ast.NotEq()], [ast.Constant(value=value)]
        ) | ast.Compare(ast.Constant(value=value), [ast.Eq() | ast.NotEq()], [ast.Name(id=name)]):
            return str(aliased_column(name)), value
    return None

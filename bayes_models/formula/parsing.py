"""Split a formula into its outcome, fixed part and group terms, and vet what it would run."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from formulaic import Formula as Terms
from formulaic.errors import FormulaicError
from formulaic.parser.algos.tokenize import tokenize
from formulaic.utils.code import sanitize_variable_names

from bayes_models.errors import DataError, unknown

LONGEST = 20_000
#: Transforms that formulaic does not bring itself.
CONTEXT = {name: getattr(np, name) for name in ("abs", "cos", "log1p", "sin", "sqrt")}
BASES = ("bs", "cc", "cr", "poly")
_OF_NUMPY = (*CONTEXT, "exp", "log", "log10", "log2")
TRANSFORMS = (*_OF_NUMPY, *BASES, "C", "I", "center", "scale", "standardize")
_CONTRASTS = ("contr.treatment", "contr.sum", "Treatment")
_CALLABLE = (*TRANSFORMS, *_CONTRASTS, *(f"np.{name}" for name in _OF_NUMPY))
_PLAIN = (ast.BinOp, ast.UnaryOp, ast.Compare, ast.List, ast.Tuple, ast.keyword)
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.Mod, ast.FloorDiv)


@dataclass(frozen=True)
class Factor:
    """What one factor of a term reads, and how many columns it can become."""

    columns: tuple[str, ...]
    #: Whether it is wrapped in ``C()``.
    categorical: bool = False
    width: int = 1

    def is_category(self, frame: Any) -> bool:
        """Whether it stands for the levels of its column, in a typed frame."""
        return self.categorical or frame[self.columns[0]].dtype.kind == "O"


@dataclass(frozen=True)
class Formula:
    """``outcome ~ fixed + (terms | factor:factor) + ...``"""

    text: str
    outcome: Terms
    fixed: Terms
    groups: tuple[tuple[Terms, tuple[str, ...]], ...]

    @property
    def factors(self) -> list[Factor]:
        """Every factor on the right-hand side, but for the grouping columns."""
        parts = [self.fixed, *(terms for terms, _ in self.groups)]
        return [factor for part in parts for term in factors_of(part) for factor in term]

    @property
    def grouping(self) -> list[str]:
        """The columns that define groups."""
        return list(dict.fromkeys(name for _, names in self.groups for name in names))

    @property
    def outcome_columns(self) -> tuple[str, ...]:
        """The columns that the outcome is made of."""
        return factors_of(self.outcome)[0][0].columns


def parse(text: object, columns: Iterable[object] = ()) -> Formula:
    """Parse with formulaic, which lacks only group terms: those are cut out by its tokens."""
    if not isinstance(text, str) or len(text) > LONGEST or text.count("~") != 1:
        raise DataError(
            f'formula must be text such as "y ~ x + (1 | g)", of at most {LONGEST:,} characters; '
            f"got {str(text)[:200]!r}."
        )
    if re.search(r"[~+]\s*\.\s*($|[+-])", text):
        raise DataError(f"In the formula {text!r}, name each predictor in place of the dot.")
    left, right = _quote_dotted(text, columns).split("~")
    try:
        fixed, groups = _cut_groups(right)
        formula = Formula(text, _terms(f"0 + {left}"), _terms(fixed), groups)
        if [len(term) for term in factors_of(formula.outcome)] != [1]:
            raise DataError("formula needs exactly one outcome to the left of ~.")
        formula.factors  # noqa: B018 (vets every expression before any is run)
    except (FormulaicError, SyntaxError, RecursionError) as error:
        reason = re.sub(r"\x1b\[[\d;]*m", "", str(error)).partition("\n")[0]
        raise DataError(f"Cannot read the formula {text!r}: {reason}") from None
    return formula


def factors_of(terms: Terms) -> list[list[Factor]]:
    """The factors of each term."""
    return [
        [
            Factor((f.expr,)) if f.eval_method.value == "lookup" else _vet(f.expr)
            for f in term.factors
            if f.eval_method.value != "literal"
        ]
        for term in terms
    ]


def _terms(text: str) -> Terms:
    terms = Terms(text)
    if not isinstance(terms, Iterable) or hasattr(terms, "_structure"):
        raise DataError(f"Cannot read {text.strip()!r}: a group term needs brackets, as (1 | g).")
    return terms


def _quote_dotted(text: str, columns: Iterable[object]) -> str:
    """Put back quotes around names such as temp.june, which Python would read as attributes."""
    dotted = {str(name).strip().casefold() for name in columns if "." in str(name)}
    return re.sub(
        r"""`[^`]*`|'[^']*'|"[^"]*"|[^\W\d][\w.]*""",
        lambda found: f"`{found[0]}`" if found[0].casefold() in dotted else found[0],
        text,
    )


def _cut_groups(text: str) -> tuple[str, tuple[tuple[Terms, tuple[str, ...]], ...]]:
    groups: list[tuple[Terms, tuple[str, ...]]] = []
    kept, done, depth, opened = "", 0, 0, 0
    bars: list[int] = []
    for token in tokenize(text):
        kind, at = token.kind.value, token.source_start
        if kind == "context" and token.token == "(":
            depth += 1
            opened, bars = (at, []) if depth == 1 else (opened, bars)
        elif kind == "operator" and "|" in token.token and depth == 1:
            bars += [at + i for i, sign in enumerate(token.token) if sign == "|"]
        elif kind == "context" and token.token == ")":
            depth -= 1
            if depth == 0 and bars:
                before, after = text[done:opened].rstrip(), text[at + 1 :].lstrip()
                if len(bars) > 1 or before[-1:] not in "+" or after[:1] not in "+-":
                    raise DataError(
                        f"Cannot read {text[opened : at + 1]!r}: add each group term on its own, "
                        "as + (1 | g) or + (1 + x | g); uncorrelated ones as (1 | g) + (0 + x | g)."
                    )
                terms = _terms(text[opened + 1 : bars[0]])
                groups += [(terms, names) for names in _grouping(text[bars[0] + 1 : at])]
                kept, done = kept + before.removesuffix("+"), at + 1
    return (kept + text[done:]).strip() or "1", tuple(groups)


def _grouping(text: str) -> list[tuple[str, ...]]:
    """``a/b`` is ``a + a:b``, which formulaic expands."""
    terms = list(_terms(f"0 + {text}"))
    if not terms or any(f.eval_method.value != "lookup" for t in terms for f in t.factors):
        raise DataError(f"Groups are named by columns, as g, a:b or a/b; got {text.strip()!r}.")
    return [tuple(factor.expr for factor in term.factors) for term in terms]


def _vet(expression: str) -> Factor:
    """Refuse anything but arithmetic on columns and the listed transforms."""
    aliases: dict[str, str] = {}
    tree = ast.parse(sanitize_variable_names(expression, {}, aliases).strip(), mode="eval").body
    columns = tuple(dict.fromkeys(aliases.get(name, name) for name in _reads(tree, expression)))
    if not columns:
        raise DataError(f"The term {expression!r} uses no column.")
    if not isinstance(tree, ast.Call):
        return Factor(columns)
    name, width = ast.unparse(tree.func), 1
    for call in ast.walk(tree):
        if isinstance(call, ast.Call) and ast.unparse(call.func) in BASES:
            sizes = [*call.args[1:], *(k.value for k in call.keywords if k.arg in ("df", "degree"))]
            width = max([width, *(_size(size, expression) for size in sizes)])
    return Factor(columns, name == "C", width)


def _size(node: ast.expr, expression: str) -> int:
    if not (isinstance(node, ast.Constant) and isinstance(node.value, int)):
        raise DataError(
            f"In {expression!r}, give df and degree as whole numbers, the rest by name."
        )
    return node.value


def _reads(node: ast.AST, expression: str) -> list[str]:
    match node:
        case ast.Name(id=name):
            return [name]
        case ast.Constant():
            return []
        case ast.Attribute() if ast.unparse(node) in _CONTRASTS:
            return []
        case ast.Call(func=function, args=arguments, keywords=keywords):
            if (name := ast.unparse(function)) not in _CALLABLE:
                raise DataError(f"In the formula: {unknown('transform', name, TRANSFORMS)}")
            return [name for part in [*arguments, *keywords] for name in _reads(part, expression)]
        case ast.BinOp(op=operator, left=left, right=right):
            # Python would work out 9**9**9 or "a" * 10**12 in full.
            names = _reads(left, expression) + _reads(right, expression)
            numeric = not any(
                isinstance(side, ast.List | ast.Tuple) or isinstance(getattr(side, "value", 0), str)
                for side in (left, right)
            )
            known = isinstance(operator, (*_ARITHMETIC, ast.BitAnd, ast.BitOr))
            if known and numeric and (names or not isinstance(operator, ast.Pow)):
                return names
        case _ if isinstance(node, _PLAIN):
            parts = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
            return [name for part in parts for name in _reads(part, expression)]
    raise DataError(
        f"The term {expression!r} is not allowed: a formula holds columns, numbers, arithmetic on "
        f"columns and the transforms {', '.join(TRANSFORMS)}. Put a name with spaces in `quotes`."
    )

"""Sums of terms, such as ``a * b + log(x)`` (Wilkinson and Rogers 1973, Applied Statistics 22).

formulaic parses and expands them. The notation is an algebra of sets, in which ``x ** 2`` is ``x``
and ``x - z`` is ``x``. Someone who writes those means arithmetic, so each step of the expansion is
checked, and one that would lose a written term is refused.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NoReturn

from formulaic.parser import DefaultFormulaParser
from formulaic.parser.algos.tokenize import tokenize
from formulaic.parser.types import ASTNode, OrderedSet, Term, Token

from bayes_models.errors import DataError
from bayes_models.formula.aliases import as_written
from bayes_models.formula.expressions import Expression, read_expression

MOST_TERMS = 100_000
_PARSER = DefaultFormulaParser()

type Product = tuple[Expression, ...]
type _Node = ASTNode | Token


@dataclass(frozen=True)
class Sum:
    """Terms, each a product of factors. The intercept is the empty product, and comes first."""

    text: str = field(compare=False)
    products: tuple[Product, ...]

    @property
    def factors(self) -> list[Expression]:
        """The factors of all the terms, each once."""
        return list(dict.fromkeys(factor for product in self.products for factor in product))


def read_sum(text: str) -> Sum:
    """Expand text in which aliases stand for the columns. It has an intercept unless it says 0."""
    names: dict[Expression, str] = {}
    sources: dict[str, str] = {}
    pieces = []
    for token in tokenize(text):
        piece = "%in%" if token.token == "in" and token.kind is Token.Kind.OPERATOR else token.token
        if piece == ".":
            raise DataError("In a formula, name each predictor in place of the dot.")
        if token.kind is Token.Kind.VALUE and piece[0] in "'\"":
            raise DataError(f"In a formula, name a column in `back quotes`, not as {piece}.")
        if token.kind in (Token.Kind.NAME, Token.Kind.PYTHON):
            piece = names.setdefault(read_expression(token.token), f"factor{len(names)}")
            sources[piece] = token.token
        elif token.kind is Token.Kind.OPERATOR and "|" in piece:
            raise DataError(
                f"Cannot read {text.strip()}: add each group term on its own and in brackets, as "
                "+ (1 | g) or + (1 + x | g)."
            )
        pieces.append(piece)
    factors = {name: expression for expression, name in names.items()}
    terms = _expand(_PARSER.get_ast(" ".join(pieces)), sources)
    products = (tuple(factors[f.expr] for f in t.factors if f.expr != "1") for t in terms)
    # (1 + a):b holds 1:b, which is b.
    distinct = {frozenset(product): product for product in products}
    return Sum(as_written(text.strip()), tuple(sorted(distinct.values(), key=len)))


def summands(text: str) -> Iterator[tuple[str, str]]:
    """The parts between the plus and minus signs outside brackets, each after its sign."""
    depth, sign, start = 0, "", 0
    for token in tokenize(text):
        if token.kind is Token.Kind.CONTEXT:
            depth += 1 if token.token in "([" else -1
        elif depth == 0 and token.kind is Token.Kind.OPERATOR and not token.token.strip("+-"):
            yield sign, text[start : token.source_start].strip()
            sign, start = token.token, token.source_end + 1
    yield sign, text[start:].strip()


def _expand(root: _Node, sources: Mapping[str, str]) -> OrderedSet[Term]:
    """Apply the operators from the leaves up, without recursion, since a sum may be long."""
    nodes = [root]
    for node in nodes:
        nodes.extend(node.args if isinstance(node, ASTNode) else ())
    terms: dict[int, OrderedSet[Term]] = {}
    for node in reversed(nodes):
        if isinstance(node, ASTNode):
            operands = [terms[id(each)] for each in node.args]
            _check(node, operands, sources)
            terms[id(node)] = node.operator.to_terms(*operands)
        else:
            terms[id(node)] = node.to_terms()
    return terms[id(root)]


def _check(node: ASTNode, operands: list[OrderedSet[Term]], sources: Mapping[str, str]) -> None:
    """Refuse an operation that would lose a term, or that only makes sense as arithmetic."""

    def refuse(reason: str) -> NoReturn:
        raise DataError(
            f"In a formula, {reason}. For the arithmetic, write I({_arithmetic(node, sources)})."
        )

    symbol = node.operator.symbol
    left, right = operands if len(operands) == 2 else (OrderedSet(), operands[0])
    numbers = [str(term) for side in operands for term in side if term.degree == 0]
    if symbol in ("+", "-"):
        if set(numbers) - {"1"}:
            refuse("the only numbers that stand alone are 1 and 0, for an intercept or none")
        if symbol == "-" and any(term.degree and term not in left for term in right):
            refuse("a minus sign takes away a term, and this one is not there")
        return
    if symbol in ("**", "^"):
        if len(left) < 2 or len(right) != 1 or len(numbers) != 1 or not numbers[0].isdecimal():
            refuse(f"{symbol} crosses several terms, as in (a + b + c) ** 2, and takes no powers")
        count = len(left) ** min(int(numbers[0]), 20)
    else:
        shared = set.intersection(*({f for t in side for f in t.factors} for side in operands))
        if any(all(term.degree == 0 for term in side) for side in operands):
            refuse(f"{symbol} makes an interaction of terms, and takes no number")
        if shared and min(len(left), len(right)) == 1:
            refuse("the interaction of a term with itself is just that term")
        count = len(left) * len(right)
    if count > MOST_TERMS:
        raise DataError(
            f"The formula expands to over {MOST_TERMS:,} terms. Use fewer interactions."
        )


def _arithmetic(node: _Node, sources: Mapping[str, str], nested: bool = False) -> str:
    """A part of the formula, spelt as Python's arithmetic."""
    if isinstance(node, Token):
        return sources.get(node.token, node.token)
    symbol = {"^": "**", ":": "*"}.get(node.operator.symbol, node.operator.symbol)
    *before, last = node.args
    if before and not nested and symbol in ("+", "-"):
        # Of a whole sum, only the term before the sign; and not the intercept that was put first.
        if isinstance(before[0], ASTNode) and before[0].operator.symbol in ("+", "-"):
            before = list(before[0].args)[-1:]
        if isinstance(before[0], Token) and before[0].token == "1":
            before = []
    parts = [_arithmetic(each, sources, nested=True) for each in [*before, last]]
    text = f" {symbol} ".join(parts) if before else symbol + parts[0]
    return f"({text})" if nested else text

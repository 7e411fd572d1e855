"""The formulas of fits saved in format 1, respelt so that they mean the same today.

Those fits were made when formulaic read the whole formula, and it read some things otherwise:

- ``post - pre ~ x`` fitted ``post``; ``x ** 2`` and ``x:x`` were ``x``; ``x - z`` was ``x``.
- ``(x > 3) + (z > 3)`` was a logical or.
- ``cr`` and ``cc`` kept every column beside an intercept, and ``cc`` joined the least value to the
  greatest.
"""

import ast
import re
from collections.abc import Iterable, Sequence

import formulaic
import pandas as pd
from formulaic.parser.types import Factor

from bayes_models.errors import DataError
from bayes_models.formula.aliases import alias, aliased_column, as_written, with_aliases
from bayes_models.formula.building import restore_design
from bayes_models.formula.design import Design, SavedColumns
from bayes_models.formula.evaluation import values_of
from bayes_models.formula.expressions import read_expression
from bayes_models.formula.parsing import parse
from bayes_models.formula.terms.group import split_at_bars
from bayes_models.formula.wilkinson import summands
from bayes_models.inputs.rows import Array
from bayes_models.registry import ModelSpec


def design_v1(
    spec: ModelSpec,
    text: str,
    frame: pd.DataFrame,
    columns: Sequence[str],
    prior_at: Array | None,
    parameter_names: Iterable[str],
) -> Design:
    """The design of a format 1 fit, from its record. Its columns keep their saved labels."""
    text = upgraded(text, frame)
    layout = [SavedColumns(tuple(columns), prior_at)]
    # Format 1 has the labels of a group term's columns only in its parameters, such as sd(x|g).
    effects = [name[3:-1] for name in parameter_names if re.fullmatch(r"sd\(.*\|.*\)", name)]
    for written in parse(text).terms:
        (term,) = written.make(frame, "")
        own, effects = effects[: len(term.effects)], effects[len(term.effects) :]
        layout.append(SavedColumns(tuple(name.removesuffix(f"|{term.factor}") for name in own)))
    return restore_design(spec, text, frame, layout)


def upgraded(text: str, frame: pd.DataFrame) -> str:
    """What was really fitted, in today's language: ``text`` itself if that means the same."""
    left, right = with_aliases(text).split("~")
    fixed, groups = [], []
    for sign, summand in summands(right):
        if parts := split_at_bars(summand):
            grouping = " + ".join(_terms(f"0 + {parts[1]}", frame))
            groups.append(f"({_sum(parts[0], frame)} | {grouping})")
        else:
            fixed.append(f"{sign} {summand}")
    (outcome,) = _terms(f"0 + {left}", None)
    summed = " + ".join([_sum(" ".join(fixed).strip().removeprefix("+"), frame), *groups])
    respelt = as_written(f"{outcome} ~ {summed}")
    return text if _meaning(text) == _meaning(respelt) else respelt


def _meaning(text: str) -> object:
    """The outcome and the terms as they are read today; None if the formula is now refused."""
    try:
        formula = parse(text)
    except DataError:
        return None
    terms = [(term.grouping, term.factors) for term in formula.terms]
    return formula.outcome, formula.sides[0].fixed.products, terms


def _sum(text: str, frame: pd.DataFrame) -> str:
    terms = _terms(text.strip() or "1", frame)
    return " + ".join((terms[1:] or terms) if terms[0] == "1" else ["0", *terms])


def _terms(text: str, frame: pd.DataFrame | None) -> list[str]:
    """The terms that formulaic makes of a sum."""
    found = []
    for term in formulaic.Formula(text):
        factors = [_factor(each, frame) for each in term.factors if each.expr != "1"]
        numbers = [each for each in factors if re.fullmatch(r"[\d.]+", each)]
        factors = [each for each in factors if each not in numbers]
        if numbers:  # 2:x was the column 2 * x
            factors[0] = f"I({' * '.join(numbers)} * {factors[0]})"
        found.append(":".join(factors) or "1")
    return found


def _factor(factor: Factor, frame: pd.DataFrame | None) -> str:
    if factor.eval_method is not Factor.EvalMethod.PYTHON:
        is_word = factor.eval_method is Factor.EvalMethod.LOOKUP and not aliased_column(factor.expr)
        return alias(factor.expr) if is_word else factor.expr
    tree = _OldReading(frame).visit(ast.parse(factor.expr, mode="eval").body)
    text = ast.unparse(tree)
    return text if isinstance(tree, ast.Call) else f"{{{text}}}"


class _OldReading(ast.NodeTransformer):
    """Spells out what an expression did. ``frame`` is None for the outcome, which is stored."""

    def __init__(self, frame: pd.DataFrame | None) -> None:
        self.frame = frame

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.op, ast.Add) and self.is_truth(node.left) and self.is_truth(node.right):
            return ast.BinOp(node.left, ast.BitOr(), node.right)
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        name, given = ast.unparse(node.func), [keyword.arg for keyword in node.keywords]
        if name == "cc" and "upper_bound" not in given and self.frame is not None:
            values = values_of(read_expression(ast.unparse(node.args[0])), self.frame)
            node.keywords.append(ast.keyword("upper_bound", ast.Constant(float(values.max()))))
        if name in ("cc", "cr") and "constraints" not in given:
            node.keywords.append(ast.keyword("spans_intercept", ast.Constant(False)))
        return node

    def is_truth(self, node: ast.expr) -> bool:
        """Whether NumPy held it as truth values."""
        match node:
            case ast.BinOp(op=ast.BitAnd() | ast.BitOr() | ast.Mult()):
                return self.is_truth(node.left) and self.is_truth(node.right)
            case ast.Call(args=[inner]) if ast.unparse(node.func) in ("I", "abs", "np.abs"):
                return self.is_truth(inner)
            case ast.Name(id=name) if self.frame is not None:
                return bool(self.frame[aliased_column(name)].dtype == bool)
        return isinstance(node, ast.Compare)
